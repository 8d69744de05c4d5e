"""The headline of a bisection. Only a confirmation can put a commit in it."""

from collections.abc import Iterator

from csperf.analysis.bisection.sizes import unexplained_by_largest
from csperf.model.bisection import Bisection, Culprit, short
from csperf.model.text import counted

_STOPS = {"interrupted": "was interrupted", "failed": "failed"}
_LIMITS = "--max-rounds and --max-time"


def statement_of(bisection: Bisection) -> str:
    return " ".join((_finding(bisection), *(_caveats(bisection) if bisection.finding else ())))


def _caveats(bisection: Bisection) -> Iterator[str]:
    rest = unexplained_by_largest(bisection)
    if bisection.rest_confirmed is False:
        yield (
            f"The ends differed by {'more' if rest > 0 else 'less'}, but the other commits were "
            "not shown to make that difference. The ratio may vary with the machine's load."
        )
    elif rest < 0:
        yield (
            "The ends differ by less, so another commit made up for some or all of it, and what "
            "is left may have another cause."
        )
    for one in bisection.reverted:
        yield f"{short(one.commit)} made such a change, but {short(one.reverted_by)} reverts it."
    if bisection.merge_base and bisection.finding in ("no_change", "unclear", "opposite"):
        base, good = short(bisection.merge_base), short(bisection.good)
        yield (
            f"{good} itself was not measured: it is no ancestor of {short(bisection.bad)}, so "
            f"their merge base took its place. A change of its own would lie in {base}..{good}."
        )


def _finding(bisection: Bisection) -> str:
    ends, finding = bisection.ends, bisection.finding
    if finding is None or ends is None:
        stop = _STOPS.get(bisection.status, "is unfinished")
        when = f"after {counted(len(bisection.steps), 'step')}" if bisection.steps else "early"
        if ends is None:
            when = "before its ends were judged"
        return f"No commit is named: the bisection {stop} {when}."
    if culprit := bisection.leading:
        return (
            _candidates(bisection, culprit) if culprit.candidates else _commit(bisection, culprit)
        )
    if finding == "no_change":
        return f"The ends do not differ, so there is nothing to find: {ends.statement}"
    limits = "--repeat" if "repeat" in bisection.invocation.options else _LIMITS
    if finding == "unclear":
        fix = f"Raise {limits} to look for a smaller change."
        if ends.identical_builds:
            fix = "Both were built into the same program; check that it holds the changed code."
        return f"The ends were not shown to differ, so nothing was searched: {ends.statement} {fix}"
    if finding == "opposite":
        fix = "Leave out" if bisection.improvement else "Add"
        return (
            f"The ends differ the other way, so nothing was searched: {ends.statement} {fix} "
            "--improvement to find that commit."
        )
    return (
        f"No commit was confirmed, although {ends.statement} The change may have come in many "
        f"small steps, or the machine is too noisy; raise {limits}."
    )


def _commit(bisection: Bisection, culprit: Culprit) -> str:
    parent = short(culprit.baseline)
    measured = culprit.comparison.statement.replace(parent, f"its parent {parent}", 1)
    sentences = [f"{_several_steps(bisection) or 'One commit is confirmed'}: {measured}"]
    if len(bisection.commit(culprit.commit).parents) > 1:
        sentences.append("It is a merge, and what it merged has no such change by itself.")
    if culprit.merged_by:
        sentences.append(f"It was merged by {short(culprit.merged_by)}.")
    return " ".join(sentences)


def _candidates(bisection: Bisection, culprit: Culprit) -> str:
    return (
        f"{_several_steps(bisection) or 'The change'} is in one of "
        f"{counted(len(culprit.candidates), 'commit')}, which could not be told apart: "
        f"{culprit.comparison.statement}"
    )


def _several_steps(bisection: Bisection) -> str:
    if not bisection.several_steps:
        return ""
    count = len(bisection.culprits)
    which = f"largest of the {count} that were" if count > 1 else "only one that was"
    return f"The change came in several steps. The {which} confirmed"

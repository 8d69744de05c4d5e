"""The headline of a bisection. Only a confirmation can put a commit in it."""

from csperf.model.bisection import Bisection, Culprit, short
from csperf.model.text import counted

_STOPS = {"interrupted": "was interrupted", "failed": "failed"}


def statement_of(bisection: Bisection) -> str:
    ends, finding = bisection.ends, bisection.finding
    if finding is None or ends is None:
        stop = _STOPS.get(bisection.status, "is unfinished")
        when = f"after {counted(len(bisection.steps), 'step')}" if bisection.steps else "early"
        if ends is None:
            when = "before its ends were judged"
        return f"No commit is named: the bisection {stop} {when}."
    if bisection.culprits:
        return f"{_steps(bisection)}{culprit_statement(bisection, bisection.culprits[0])}"
    if finding == "no_change":
        return f"The ends do not differ, so there is nothing to find: {ends.statement}"
    if finding == "unclear":
        return (
            f"The ends were not shown to differ, so nothing was searched: {ends.statement} Raise "
            "--max-rounds and --max-time to look for a smaller change."
        )
    if finding == "opposite":
        fix = "Leave out" if bisection.improvement else "Add"
        return (
            f"The ends differ the other way, so nothing was searched: {ends.statement} {fix} "
            "--improvement to find that commit."
        )
    return (
        f"No commit was confirmed, although {ends.statement} The change may have come in many "
        "small steps, or the machine is too noisy; raise --max-rounds and --max-time."
    )


def culprit_statement(bisection: Bisection, culprit: Culprit) -> str:
    measured = culprit.comparison.statement
    if culprit.candidates:
        return (
            f"The change is in one of {counted(len(culprit.candidates), 'commit')}, which could "
            f"not be told apart: {measured}"
        )
    is_merge = len(bisection.commit(culprit.commit).parents) > 1
    what = f"the merge {short(culprit.commit)}" if is_merge else short(culprit.commit)
    merged = f", merged by {short(culprit.merged_by)}" if culprit.merged_by else ""
    alone = " What it merged has no such change by itself." * is_merge
    lead = "The commit is" if not bisection.several_steps else "It is"
    return f"{lead} {what}{merged}: against its parent, {measured}{alone}"


def _steps(bisection: Bisection) -> str:
    if not bisection.several_steps:
        return ""
    count = len(bisection.culprits)
    if count > 1:
        return f"The change came in several steps, and this is the largest of {count} confirmed. "
    return "The change came in several steps, and only this one was confirmed. "

"""The exit code of a comparison, and its warnings."""

from collections.abc import Iterable, Iterator, Sequence

from csperf.model.comparison import Pair
from csperf.model.criteria import Criteria, OutputRules
from csperf.model.errors import ExitCode, worst_exit_code
from csperf.model.record import Notice
from csperf.model.text import counted


def exit_code(pairs: Sequence[Pair], criteria: Criteria) -> int:
    flaws, gates = {pair.flaw for pair in pairs}, {pair.gate for pair in pairs}
    is_open = "undecided" in gates
    if criteria.fail_above is None:
        is_open = any(pair.verdict == "inconclusive" for pair in pairs)
    outcomes = (
        (not pairs or "failed" in flaws or "no_ratio" in flaws, ExitCode.FAILED),
        ("unproven" in flaws, ExitCode.UNPROVEN),
        ("mismatch" in flaws, ExitCode.OUTPUTS_DIFFER),
        ("fail" in gates, ExitCode.REGRESSION),
        (criteria.strict and is_open, ExitCode.INCONCLUSIVE),
    )
    return worst_exit_code(code for applies, code in outcomes if applies)


def pair_warnings(pairs: Sequence[Pair], criteria: Criteria, rules: OutputRules) -> list[Notice]:
    """One of each code, about the first pair that it fits."""
    return first_of_each_code(found for pair in pairs for found in _warnings(pair, criteria, rules))


def first_of_each_code(notices: Iterable[Notice]) -> list[Notice]:
    first: dict[str, Notice] = {}
    for notice in notices:
        first.setdefault(notice.code, notice)
    return list(first.values())


def _warnings(pair: Pair, criteria: Criteria, rules: OutputRules) -> Iterator[Notice]:
    both, output = f"{pair.baseline} and {pair.candidate}", pair.output
    if pair.flaw in ("failed", "unproven"):
        return
    if output.outcome == "mismatch" and not output.enforced:
        yield Notice(
            "outputs_differ",
            f"{both} gave different outputs ({output.detail}). Add --check-output to make that an "
            "error, or --no-check-output if it is meant.",
        )
    is_expected = rules.check or rules.files or output.source
    if output.outcome == "unchecked" and is_expected:
        yield Notice(
            "outputs_unchecked", f"The outputs of {both} were not checked: {output.detail}."
        )
    if output.unsteady_tokens and output.outcome == "mismatch":
        yield Notice(
            "unsteady_output",
            f"{counted(output.unsteady_tokens, 'token')} varied between the launches of only one "
            f"of {both}. Look for a race, or mask what is no result with --ignore-output.",
        )
    if pair.identical_builds:
        yield Notice(
            "identical_builds",
            f"{both} were built into byte-identical programs. Check that what differs between "
            "them is meant to leave the code as it is.",
        )
    is_open = pair.gate == "undecided" and "fixed_time" not in pair.caveats
    if is_open and criteria.fail_above is not None:
        more = (
            "Raise --max-rounds and --max-time"
            if pair.interleaved
            else "Settle it with `csperf compare`"
        )
        yield Notice(
            "gate_undecided",
            f"The interval for {pair.subject} is not clear of the limit of "
            f"{criteria.fail_above * 100:g}%. {more}; --strict makes this exit 6.",
        )

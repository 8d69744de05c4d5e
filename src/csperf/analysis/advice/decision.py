"""The verdict and its reason. Break-even decides where it is known, and else the checklist."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from csperf.analysis.advice.checklist import DEPENDENCE, ITEMS, LAYOUT, WORKING_SET
from csperf.model.advice import BreakEven, ChecklistRow, Rating
from csperf.model.text import factor

_GAIN_FOR_GO = 2
_PROGRAM_GAIN_FOR_GO = 1.1
# What a kernel needs to reach its roof.
_ASSUMED = {
    ITEMS: "there are enough items",
    WORKING_SET: "the data fits",
    LAYOUT: "it is contiguous",
    DEPENDENCE: "the work is parallel",
}

Decision = tuple[Rating | None, str]


class Provenance(NamedTuple):
    """What saved runs and a profile say about how far break-even can be trusted.

    Each of `reservations` is a sentence that withholds any verdict but no-go. `end_to_end_gain` is
    the CPU run's host time over the device run's.
    """

    reservations: Sequence[str] = ()
    end_to_end_gain: float | None = None


def decide(
    rows: Sequence[ChecklistRow], balance: BreakEven, is_estimate: bool, provenance: Provenance
) -> Decision:
    """With `is_estimate`, the kernel was taken to reach its roof."""
    if balance.pays is None:
        return _by_checklist(rows, balance.needs)
    verdict, reason = _by_break_even(rows, balance, is_estimate)
    if provenance.reservations:
        return verdict if verdict == "no-go" else None, " ".join((reason, *provenance.reservations))
    observed = provenance.end_to_end_gain
    if observed is not None and verdict == ("no-go" if observed > 1 else "go"):
        speed = "less" if observed > 1 else "no less"
        return (
            "marginal",
            f"{reason} But end to end, the device run took {speed} time than the CPU run.",
        )
    return verdict, reason


def _by_checklist(rows: Sequence[ChecklistRow], needs: Sequence[str]) -> Decision:
    """It can speak against a port, but never for one."""
    unknown = f"Break-even is unknown; give {', '.join(needs)}."
    ratings: tuple[Rating, ...] = ("no-go", "marginal")
    for rating in ratings:
        if names := [row.name for row in rows if row.rating == rating]:
            return rating, f"Because of: {', '.join(names)}. {unknown}"
    known = sum(row.rating != "unknown" for row in rows)
    start = f"No known row ({known} of {len(rows)}) speaks against it. " if known else ""
    return None, start + unknown


def _by_break_even(rows: Sequence[ChecklistRow], balance: BreakEven, is_estimate: bool) -> Decision:
    gain, whole = balance.speedup, balance.program_speedup
    if not (balance.pays and gain and whole):
        return "no-go", "Transfer, launch and kernel time together are no less than the CPU's time."
    claim = f"Break-even gives {'at best ' if is_estimate else ''}{factor(gain)}"
    if factor(whole) != factor(gain):
        claim += f" for the part that moves, and {factor(whole)} for the program"
    obstacles = dict(_obstacles(rows)) if is_estimate else {}
    if fatal := [text for text, rating in obstacles.items() if rating == "no-go"]:
        return "no-go", f"Break-even's estimate cannot hold: {_listed(fatal)}."
    if obstacles:
        return "marginal", f"{claim}, but {_listed([*obstacles])}."
    if gain < _GAIN_FOR_GO or whole < _PROGRAM_GAIN_FOR_GO:
        return "marginal", f"{claim}, which is little for a port."
    unchecked = [row for row in rows if row.name in _ASSUMED and row.rating == "unknown"]
    if is_estimate and unchecked:
        return "go", f"{claim}. It assumes that {_listed([_ASSUMED[r.name] for r in unchecked])}."
    return "go", f"{claim}."


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))


def _obstacles(rows: Sequence[ChecklistRow]) -> Iterator[tuple[str, Rating]]:
    """What keeps a kernel from its roof. Break-even itself covers the other rows."""
    for row in rows:
        if row.name == DEPENDENCE and row.rating == "no-go":
            yield "the work is serial", "no-go"
        elif row.name == ITEMS and row.rating in ("no-go", "marginal"):
            yield "there are too few items to fill a GPU", row.rating
        elif row.name == WORKING_SET and row.rating == "no-go":
            if isinstance(row.value, float) and row.value > 1:
                yield "the data does not fit in the device's memory", "no-go"
            else:
                yield "the data barely fits in the device's memory", "marginal"
        elif row.name == LAYOUT and row.rating == "no-go":
            yield "the layout wastes bandwidth", "marginal"

"""The sentences of history.json."""

from collections.abc import Sequence
from typing import NamedTuple

from csperf.model.history import Change, Mark, Point, Series
from csperf.model.text import counted, factor
from csperf.model.units import is_time

SHORT_HASH = 10
_LONGEST_WHOLE = 80
_LEAST_FACTOR = 3


def day(point: Point) -> str:
    return (point.committed_utc or point.time_utc)[:10]


def percent(ratio: float) -> str:
    return factor(ratio) if ratio >= _LEAST_FACTOR else f"{ratio - 1:+.1%}"


def share(value: float) -> str:
    return f"{value:.1%}" if value >= 0.001 else "0.1%"


def interval_words(change: Change) -> str:
    """In the form that its ratio has."""
    is_factor = change.ratio >= _LEAST_FACTOR
    return " to ".join(factor(it) if is_factor else f"{it - 1:+.1%}" for it in change.ratio_ci)


def direction(worse: bool, unit: str) -> str:
    return (("better", "worse"), ("faster", "slower"))[is_time(unit)][worse]


def commit_range(change: Change) -> str:
    ends = change.from_commit, change.to_commit
    return "..".join(end[:SHORT_HASH] for end in dict.fromkeys(ends) if end)


def mark_words(mark: Mark) -> str:
    before, after = mark_sides(mark)
    return f"{mark.field} from {before} to {after}"


def mark_sides(mark: Mark) -> tuple[str, str]:
    """Of long texts, such as a build's flags, only the words in which they differ."""
    before, after = mark.before or "none", mark.after or "none"
    if max(len(before), len(after)) > _LONGEST_WHOLE and mark.before and mark.after:
        old, new = dict.fromkeys(before.split()), dict.fromkeys(after.split())
        if old.keys() != new.keys():
            before = " ".join(["...", *(word for word in old if word not in new)])
            after = " ".join(["...", *(word for word in new if word not in old)])
    return _clipped(before), _clipped(after)


def _clipped(text: str) -> str:
    return text if len(text) <= _LONGEST_WHOLE else f"{text[: _LONGEST_WHOLE - 3]}..."


def when(change: Change, points: Sequence[Point]) -> str:
    first, last = day(points[change.index]), day(points[change.last_index])
    days = f"on {first}" if first == last else f"from {first} to {last}"
    return f"gradually {days}" if change.kind == "creep" else days


def change_caveats(change: Change) -> list[str]:
    """Why the code may not be the cause."""
    caveats = []
    if fields := list(dict.fromkeys(mark.field for mark in change.marks)):
        only = mark_words(change.marks[0]) if len(change.marks) == 1 else ", ".join(fields)
        caveats.append(f"This changed too, and may be the cause: {only}.")
    if change.from_commit and change.from_commit == change.to_commit:
        caveats.append("The commit is the same on both sides, so no commit is the cause.")
    return caveats


def change_statement(change: Change, points: Sequence[Point], unit: str, is_confirmed: bool) -> str:
    lead = direction(change.worse, unit)
    lead = lead.capitalize() if is_confirmed else f"Not yet confirmed: {lead}"
    has_range = change.from_commit and change.to_commit and change.from_commit != change.to_commit
    where = f", in {commit_range(change)}" if has_range else ""
    size = f"{percent(change.ratio)} ({interval_words(change)})"
    return " ".join([f"{lead} {when(change, points)}: {size}{where}.", *change_caveats(change)])


def series_title(series: Series) -> str:
    return f"{series.name} ({series.metric})" if series.metric != "host_time" else series.name


class Statement(NamedTuple):
    """Up to three sentences. `change` is the one that matters most."""

    counts: str
    change: str = ""
    unjudged: str = ""

    def __str__(self) -> str:
        return " ".join(filter(None, self))


def statement_of(series: Sequence[Series]) -> Statement:
    """They are in the document's order."""
    changes = [change for one in series for change in one.changes]
    unjudged = sum(one.resolution is None and not one.changes for one in series)
    if unjudged == len(series):
        return Statement("There are too few results as yet to confirm a change.")
    total = f"{len(series):,} series"
    rest = f"{unjudged:,} series had too few results to judge." * bool(unjudged)
    if not changes:
        return Statement(f"No confirmed change in {total}.", unjudged=rest)
    worse = sum(change.worse for change in changes)
    counts = f"{counted(len(changes), 'confirmed change')} in {total}, {worse:,} for the worse."
    change = max(series[0].changes, key=importance)
    lead = "Recently," if change.recent else "None is recent. Earlier,"
    said = change.statement[0].lower() + change.statement[1:]
    return Statement(counts, f"{lead} {series_title(series[0])} got {said}", rest)


def importance(change: Change) -> tuple[bool, bool, bool, float]:
    return change.recent and change.worse, change.recent, change.worse, _magnitude(change.ratio)


def _magnitude(ratio: float) -> float:
    return max(ratio, 1 / ratio)

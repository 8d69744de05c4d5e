"""What the terminal, the Markdown summary and the page all say of a history."""

import math
from collections import Counter
from collections.abc import Sequence

from csperf.analysis.history.wording import importance, percent, series_title
from csperf.model.history import Change, History, Series
from csperf.model.text import counted, shown_value

_MOST_REASONS = 5


def titles(history: History) -> list[str]:
    """One for each series, and no two alike."""
    names = [series_title(series) for series in history.series]
    numbers = _machine_numbers(history)
    every = (
        (f"on machine {numbers[it.machine]}", f"({it.basis})", f"in {it.unit}")
        for it in history.series
    )
    for details in zip(*every, strict=True):
        kinds = Counter(name for name, _ in set(zip(names, details, strict=True)))
        names = [
            f"{name} {own}" if kinds[name] > 1 else name
            for name, own in zip(names, details, strict=True)
        ]
    return names


def _machine_numbers(history: History) -> dict[str, int]:
    machines = sorted({series.machine for series in history.series})
    return {machine: number for number, machine in enumerate(machines, 1)}


def machine_lines(history: History) -> list[str]:
    """With the numbers that titles use, if there are several."""
    numbers = _machine_numbers(history)
    with_most_hosts = {it.machine: it for it in sorted(history.series, key=lambda it: it.hosts)}
    return [
        f"{number}: " * (len(numbers) > 1) + machine_words(with_most_hosts[machine])
        for machine, number in numbers.items()
    ]


def ranked_changes(history: History) -> list[tuple[int, Change, bool]]:
    """Each with its series' position, and whether it is confirmed. Recent and worse come first."""
    found = [
        (at, change, change is not series.unconfirmed)
        for at, series in enumerate(history.series)
        for change in (*series.changes, *filter(None, [series.unconfirmed]))
    ]
    return sorted(found, key=lambda it: (it[1].recent, it[2], importance(it[1])), reverse=True)


def value_words(series: Series, value: float | None) -> str:
    if value is None:
        return "no value"
    return f"{value:.3f}x" if series.basis == "ratios" else shown_value(value, series.unit)


def net_change(series: Series) -> str:
    """That of all its confirmed changes together."""
    ratio = math.prod(change.ratio for change in series.changes)
    return percent(ratio) if series.changes else "none" if series.resolution else "too few"


def count_words(series: Series) -> str:
    gaps = sum(point.value is None for point in series.points)
    return f"{len(series.points) - gaps:,}" + f" + {counted(gaps, 'gap')}" * bool(gaps)


def machine_words(series: Series) -> str:
    return series.machine + f" ({series.hosts:,} hosts)" * (series.hosts > 1)


def period(history: History) -> str:
    days = {point.time_utc[:10] for series in history.series for point in series.points}
    return f"{counted(history.results, 'result')}, " + " to ".join(sorted({min(days), max(days)}))


def gate_lines(history: History, names: Sequence[str]) -> list[str]:
    """The outcome, and then each reason with the series that it holds for."""
    criteria = history.criteria
    if criteria.fail_above is None:
        return []
    limit = (
        f"over {criteria.fail_above * 100:g}% worse in the last {counted(criteria.recent, 'value')}"
    )
    reasons: dict[str, list[str]] = {}
    for name, series in zip(names, history.series, strict=True):
        if series.gate == history.gate and series.gate_reason:
            reasons.setdefault(series.gate_reason, []).append(name)
    lines = [f"{_and_more(own)}: {reason}" for reason, own in reasons.items()]
    if len(lines) > _MOST_REASONS:
        lines[_MOST_REASONS:] = [f"and {counted(len(lines) - _MOST_REASONS, 'more reason')}"]
    ended = [name for name, it in zip(names, history.series, strict=True) if it.gate is None]
    if history.gate == "undecided" and not lines and len(ended) < len(names):
        lines = ["some results are damaged, and may be recent"]
    if ended:
        lines.append(f"{_and_more(ended)}: not judged, since no longer measured")
    if history.gate == "fail":
        return [f"failed: {limit}", *lines]
    if history.gate == "pass":
        judged = f" in {len(names) - len(ended):,} of {len(names):,} series" * bool(ended)
        return [f"passed{judged}: nothing got {limit}", *lines]
    return [f"undecided: something may be {limit}", *lines]


def _and_more(names: Sequence[str]) -> str:
    return names[0] + f" and {len(names) - 1:,} more" * (len(names) > 1)

"""A history in the terminal, and in Markdown."""

import itertools
from collections.abc import Iterator, Sequence
from statistics import median

from csperf.analysis.history.wording import day, mark_words, statement_of
from csperf.model.history import History, Series
from csperf.model.text import counted
from csperf.report import history_words as words
from csperf.report.layout import bold, columns, dim, labelled, styled, wrapped
from csperf.report.markdown import escaped, markdown_table
from csperf.report.names import named_table
from csperf.report.shell_words import command_lines

_BARS, _GAP = "▁▂▃▄▅▆▇█", "x"
_SPARKLINE_WIDTHS = (12, 40)
_MOST_CHANGES, _MOST_MARKS = 10, 5
_GATE_STYLES = {"fail": "red", "pass": "green", "undecided": "yellow"}
# A sparkline spans at least this share of its values, so that a steady series looks flat.
_LEAST_SPAN = 0.05


def sparkline(series: Series, width: int) -> str:
    """Where points share a place it shows their median, and a gap only if all of them failed."""
    values = [point.value for point in series.points]
    count = min(width, len(values))
    edges = [at * len(values) // count for at in range(count + 1)]
    for change in (*series.changes, *filter(None, [series.unconfirmed])):
        # A place starts at each step, so that no median hides a recent one.
        nearest = min(max(round(change.index * count / len(values)), 1), count - 1)
        if nearest and edges[nearest - 1] < change.index < edges[nearest + 1]:
            edges[nearest] = change.index
    parts = (values[start:stop] for start, stop in itertools.pairwise(edges))
    known = ([value for value in part if value is not None] for part in parts)
    middles = [median(part) if part else None for part in known]
    shown = [value for value in middles if value is not None] or [0.0]
    low = min(shown)
    span = max(max(shown) - low, abs(low) * _LEAST_SPAN) or 1
    return "".join(
        _GAP if value is None else _BARS[round((value - low) / span * (len(_BARS) - 1))]
        for value in middles
    )


def history_lines(history: History) -> Iterator[str]:
    names = words.titles(history)
    yield f"{bold('history')}  {dim(words.period(history))}"
    yield from wrapped(statement_of(history.series).counts, "  ")
    yield ""
    width = min(max(columns() // 4, _SPARKLINE_WIDTHS[0]), _SPARKLINE_WIDTHS[1])
    yield from named_table(series_rows(history, names, width), left=2)
    changes = words.ranked_changes(history)
    for at, change, is_confirmed in changes[:_MOST_CHANGES]:
        colour = ("green", "red")[change.worse] if is_confirmed else "yellow"
        yield ""
        yield from (styled(line, colour, "bold") for line in wrapped(names[at], "  "))
        yield from wrapped(change.statement, "    ")
        yield from command_lines("  settle with", change.bisect)
    if len(changes) > _MOST_CHANGES:
        more = counted(len(changes) - _MOST_CHANGES, "more change")
        yield from ("", dim(f"  And {more}; --output and --json have them all."))
    yield ""
    for label, lines in (
        ("machine", words.machine_lines(history)),
        ("changed too", _marks(history)),
    ):
        for at, line in enumerate(lines):
            yield from labelled(label * (at == 0), line)
    if any(series.basis == "ratios" for series in history.series):
        yield from labelled("ratios", "a value like 1.020x is relative to the first base commit")
    for at, line in enumerate(words.gate_lines(history, names)):
        style = None if at else _GATE_STYLES[history.gate or "undecided"]
        yield from (styled(part, style) for part in labelled("gate" * (at == 0), line))


def history_markdown(history: History) -> str:
    names = words.titles(history)
    lines = [f"### csperf history: {words.period(history)}", "", escaped(history.statement), ""]
    if gate := words.gate_lines(history, names):
        lines += [f"**Gate** {escaped(gate[0])}", "", *(f"- {escaped(it)}" for it in gate[1:]), ""]
    for at, change, _ in words.ranked_changes(history)[:_MOST_CHANGES]:
        lines += [f"**{escaped(names[at])}**: {escaped(change.statement)}", ""]
        if change.bisect:
            lines += [*(f"    {line}" for line in change.bisect.splitlines()), ""]
    heading, *rows = series_rows(history, names, _SPARKLINE_WIDTHS[1])
    lines += [*markdown_table(heading, rows, left=2), ""]
    notes = [*words.machine_lines(history), *(warning.message for warning in history.warnings)]
    return "\n".join([*lines, *(f"- {escaped(note)}" for note in notes), ""])


def series_rows(history: History, names: Sequence[str], width: int) -> list[list[str]]:
    return [
        ["series", "trend", "values", "last", "change"],
        *(
            [
                *(name, sparkline(series, width), words.count_words(series)),
                *(words.value_words(series, series.points[-1].value), words.net_change(series)),
            ]
            for name, series in zip(names, history.series, strict=True)
        ),
    ]


def _marks(history: History) -> list[str]:
    """The latest, each once however many series it is on."""
    marks = sorted(
        {
            f"{day(it.points[mark.index])}: {mark_words(mark)}"
            for it in history.series
            for mark in it.marks
        }
    )
    earlier = len(marks) - _MOST_MARKS
    return [*marks[: -_MOST_MARKS - 1 : -1], *[f"and {earlier:,} earlier"] * (earlier > 0)]

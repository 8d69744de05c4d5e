"""The tables of a tuning: its ranking, and the resources that --build-only lists."""

from collections.abc import Sequence
from dataclasses import dataclass

from csperf.analysis.tuning_search import measured
from csperf.model.kernel_names import short_names as short_kernel_names
from csperf.model.metrics import is_exact
from csperf.model.text import shown_value
from csperf.model.tuning import Axes, Finalist, Tuning
from csperf.report.comparison_words import interval_text, ratio_text
from csperf.report.kernel_tables import RESOURCE_HEADING, resource_cells, unknown_reasons
from csperf.report.tuning_words import short_names, value_text, varied_axes

_MOST_BUILT = 200
_MOST_RANKED = 10


@dataclass(frozen=True)
class Row:
    """`cells` are all but its rank and its axes."""

    axes: Axes
    cells: Sequence[str]


def ranking_heading(tuning: Tuning) -> list[str]:
    interval = f"{tuning.confidence * 100:g}% interval" if tuning.confidence else "interval"
    return ["median", *(("race ratio", interval) if tuning.finalists else ()), "note"]


def ranking_note(tuning: Tuning) -> str:
    """How to read the ranking, or why resources are unknown."""
    if tuning.status == "built":
        return " ".join(unknown_reasons(k for one in tuning.configurations for k in one.kernels))
    has_estimates = any(row.cells[0].startswith("~") for row in ranked_rows(tuning))
    notes = (
        tuning.finalists and "A race ratio is over the race's winner.",
        has_estimates and "A median with ~ is the search's quick estimate.",
    )
    legend = " ".join(note for note in notes if isinstance(note, str))
    return legend and f"{legend} The best of many is optimistic, so only the headline is a claim."


def ranked_rows(tuning: Tuning) -> list[Row]:
    """The finalists as they raced, then the rest by their estimates. None that failed is here."""
    unit, estimates = tuning.objective.unit, measured(tuning)
    working = [one.axes for one, _ in estimates]
    raced = [one for one in tuning.finalists if one.axes in working and one.median is not None]
    rows = [_raced_row(one, tuning) for one in raced]
    blank, listed = ("", "") if tuning.finalists else (), [one.axes for one in raced]
    # The default races whatever its place, so a last place in the race is not its rank.
    is_outclassed = (
        bool(raced) and listed[-1] == tuning.default.axes and raced[-1].verdict == "slower"
    )
    default = rows.pop() if is_outclassed else None
    for one, value in estimates:
        if default and one.axes == default.axes:
            rows.append(default)
        elif one.axes not in listed:
            note = _note(tuning, one.axes, None) or "stopped early" * one.stopped_early
            rows.append(Row(one.axes, (f"~{shown_value(value, unit)}", *blank, note)))
    return rows


def _raced_row(one: Finalist, tuning: Tuning) -> Row:
    median = shown_value(one.median, tuning.objective.unit)
    interval = "" if one is tuning.finalists[0] else interval_text(one)
    if interval and is_exact(tuning.objective.name, tuning.objective.unit):
        interval = "exact"
    return Row(one.axes, (median, ratio_text(one), interval, _note(tuning, one.axes, one)))


def _note(tuning: Tuning, axes: Axes, raced: Finalist | None) -> str:
    notes = {
        "best": tuning.best is not None and axes == tuning.best.axes,
        "tie": any(axes == one.axes for one in tuning.ties),
        "default": axes == tuning.default.axes,
    }
    is_behind = raced is not None and raced.verdict == "slower"
    return ", ".join(note for note, applies in notes.items() if applies) or "worse" * is_behind


def _resource_rows(tuning: Tuning) -> tuple[list[str], list[Row]]:
    """Of --build-only, with their heading. Empty if the compiler reported none."""
    kernels = [(one.axes, kernel) for one in tuning.configurations for kernel in one.kernels]
    names = short_kernel_names({kernel.name: None for _, kernel in kernels}, 24)
    is_named = any(len(one.kernels) > 1 for one in tuning.configurations)
    rows = [
        Row(axes, [*[names[kernel.name]] * is_named, *resource_cells(kernel)])
        for axes, kernel in kernels
    ]
    return [*["kernel"] * is_named, *RESOURCE_HEADING], rows


def tabled_axes(tuning: Tuning) -> list[str]:
    return varied_axes([one.axes for one in tuning.configurations]) or list(tuning.default.axes)


def axes_table(
    tuning: Tuning, heading: Sequence[str], rows: Sequence[tuple[int, Row]]
) -> list[list[str]]:
    """With the heading first. The figures come before the axes, which may be many."""
    names = short_names(tuning.default.axes)
    varied = tabled_axes(tuning)
    cells = [
        [str(rank), *row.cells, *(value_text(row.axes[axis]) for axis in varied)]
        for rank, row in rows
    ]
    return [["#", *heading, *(names[axis] for axis in varied)], *cells] if rows else []


def leading_rows(tuning: Tuning) -> tuple[list[str], list[tuple[int, Row]], int]:
    """The heading, the rows with their ranks, and how many are left out.

    They are the first few, every finalist, and the default wherever it lies.
    """
    if tuning.status == "built":
        (heading, rows), count = _resource_rows(tuning), _MOST_BUILT
    else:
        heading, rows = ranking_heading(tuning), ranked_rows(tuning)
        count = max(_MOST_RANKED, len(tuning.finalists))
    numbered = enumerate(rows, 1)
    shown = [(at, row) for at, row in numbered if at <= count or row.axes == tuning.default.axes]
    return heading, shown, len(rows) - len(shown)


def leading_table(tuning: Tuning) -> list[list[str]]:
    heading, rows, _ = leading_rows(tuning)
    return axes_table(tuning, heading, rows)

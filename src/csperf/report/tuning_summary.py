"""A tuning, for a terminal and as Markdown."""

from collections.abc import Iterator, Sequence

from csperf.model.text import printable
from csperf.model.tuning import Tuning
from csperf.report import tuning_tables as tables
from csperf.report import tuning_words as words
from csperf.report.layout import (
    clipped,
    columns,
    dim,
    labelled,
    path_line,
    styled,
    table,
    title_lines,
    wrapped,
)
from csperf.report.markdown import escaped, markdown_table
from csperf.report.shell_words import command_lines
from csperf.report.tuning_failures import failure_groups
from csperf.store.saved import SavedRun

_MOST_CAUSES, _CAUSE_LENGTH = 6, 220
_COLOURS = {"faster": "green", "failed": "red", "warning": "yellow", "interrupted": "yellow"}


def tuning_summary(
    tuning: Tuning, best: SavedRun | None = None, width: int | None = None
) -> list[str]:
    """`best` is the winner's run on fresh rounds. `width` is for tables, if not the terminal's."""
    colour = _COLOURS.get(words.outcome_of(tuning))
    pasted = words.settings_to_paste(tuning, best)
    sections = [
        title_lines(tuning.name, words.extent_text(tuning)),
        [styled(line, colour, "bold") for line in wrapped(tuning.statement, "  ")],
        [line for fact in words.winner_facts(tuning) for line in labelled(*fact)],
        _leading_table(tuning, width or columns()),
        list(_failures(tuning)),
        [
            *(line for fact in words.evidence_facts(tuning) for line in labelled(*fact)),
            *(line for setting in pasted for line in command_lines(*setting)),
            *path_line("folder", tuning.folder),
            *command_lines("to finish it", words.resuming_command(tuning)),
        ],
    ]
    return "\n\n".join("\n".join(section) for section in sections if section).split("\n")


def _leading_table(tuning: Tuning, width: int) -> list[str]:
    heading, shown, left_out = tables.leading_rows(tuning)
    more = f"{left_out:,} more are in tuning.json." * bool(left_out)
    note = " ".join(filter(None, (more, tables.ranking_note(tuning))))
    return [*_axes_table(heading, shown, width), *map(dim, wrapped(note, "  ") if note else ())]


def _axes_table(
    heading: Sequence[str], rows: Sequence[tuple[int, tables.Row]], width: int
) -> list[str]:
    """No value is cut short: where the axes do not fit as columns, each row has them below it."""
    if not rows:
        return []
    first = rows[0][1].axes
    varied = words.varied_axes([row.axes for _, row in rows]) or list(first)
    names = words.short_names(first)

    def laid_out(axes: Sequence[str]) -> list[str]:
        cells = [["#", *(names[axis] for axis in axes), *heading]]
        for rank, row in rows:
            values = (words.value_text(row.axes[axis]) for axis in axes)
            cells.append([printable(cell) for cell in (str(rank), *values, *row.cells)])
        return table(cells, left=1 + len(axes), width=width)

    lines = laid_out(varied)
    if any("\n" in line for line in lines):
        top, *figures = laid_out(())
        lines = [top]
        for line, (_, row) in zip(figures, rows, strict=True):
            changed = [axis for axis in varied if row.axes[axis] != first[axis]]
            lead = f"as {rows[0][0]}, but " * bool(changed)
            name = words.configuration_name(row.axes, changed or varied)
            lines += (line, *wrapped(lead + name, " " * 6))
    if fixed := words.configuration_name(first, [axis for axis in first if axis not in varied]):
        lines += map(dim, wrapped(f"All of these have {fixed}.", "  "))
    return lines


def _failures(tuning: Tuning) -> Iterator[str]:
    groups = failure_groups(tuning)
    for group in groups[:_MOST_CAUSES]:
        yield from wrapped(", ".join(filter(None, (group.title, group.shared))), "  ", "    ")
        if group.cause:
            yield from map(dim, wrapped(clipped(group.cause, _CAUSE_LENGTH), "    "))
    if rest := sum(len(group.configurations) for group in groups[_MOST_CAUSES:]):
        more = f"{rest:,} more failed for other causes; `csperf visualize` lists them."
        yield from map(dim, wrapped(more, "  "))


def tuning_notes(tuning: Tuning) -> list[str]:
    """What goes under its ranking, where there is no room for more."""
    facts = (*words.winner_facts(tuning), *words.evidence_facts(tuning))
    return [
        *(f"{label.capitalize()}: {text}." for label, text in facts),
        *(f"{label.capitalize()}: {text}" for label, text in words.settings_to_paste(tuning, None)),
        *(
            ", ".join(
                filter(None, (group.title, group.shared, clipped(group.cause, _CAUSE_LENGTH)))
            )
            for group in failure_groups(tuning)[:_MOST_CAUSES]
        ),
        *filter(None, [tables.ranking_note(tuning)]),
        *(["Error: " + tuning.error.message.partition("\n")[0]] if tuning.error else []),
        *(f"Warning: {warning.message}" for warning in tuning.warnings),
    ]


def tuning_markdown(tuning: Tuning) -> str:
    lines = [f"### csperf: {escaped(tuning.name)} ({words.extent_text(tuning)})", ""]
    lines += (f"**{escaped(tuning.statement)}**", "")
    if rows := tables.leading_table(tuning):
        lines += (*markdown_table([*map(escaped, rows[0])], rows[1:], left=1), "")
    return "\n".join([*lines, *(f"- {escaped(note)}" for note in tuning_notes(tuning)), ""])

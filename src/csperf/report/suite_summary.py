"""A suite, for a terminal and as Markdown."""

import itertools
import shlex
from collections.abc import Iterator, Sequence

from csperf.model.suite import Suite
from csperf.model.text import printable
from csperf.report.comparison_summary import coloured
from csperf.report.layout import dim, labelled, name_room, path_line, table, title_lines, wrapped
from csperf.report.markdown import escaped, markdown_table
from csperf.report.names import Rows, ShortNames, named_table, note_lines, shorten
from csperf.report.suite_words import headline, run_rows, suite_facts, verdict_rows

_INDENT = "    "


def suite_summary(suite: Suite) -> Iterator[str]:
    yield from (*title_lines(suite.name, headline(suite)), "")
    if suite.status == "planned":
        commands = (member.command or "" for member in suite.members)
        yield from (printable(line) for command in commands for line in command.split("\n"))
        yield ""
    else:
        runs = run_rows(suite)
        for lines in (_verdict_table(suite), named_table(runs, left=2) if runs else []):
            yield from [*lines, ""] if lines else []
    for label, text in suite_facts(suite):
        yield from labelled(label, text)
    yield from path_line("folder", suite.folder)
    if suite.status == "unfinished" and suite.folder:
        yield from path_line("to finish it", f"csperf suite --resume {shlex.quote(suite.folder)}")


def _verdict_table(suite: Suite) -> list[str]:
    """Each candidate stands under its benchmark and baseline, so that 80 columns are enough."""
    if not (found := verdict_rows(suite)):
        return []
    heading = ["", "median", "ratio", "interval", "verdict"]
    groups: dict[tuple[str, str], list[list[str]]] = {}
    last = None
    for name, baseline, candidate, metric, before, after, ratio, interval, verdict in found[1:]:
        own = groups.setdefault((name, metric), [])
        if (name, metric, baseline) != last:
            own.append([baseline, before, "", "", dim("baseline")])
            last = name, metric, baseline
        own.append([candidate, after, ratio, interval, coloured(verdict)])
    room = name_room([heading, *(row for own in groups.values() for row in own)], _INDENT)
    names = _short_names(list(groups.values()), room)
    rows = [
        [short.of[name], *figures]
        for own, short in zip(groups.values(), names, strict=True)
        for name, *figures in own
    ]
    top, *body = table([heading, *rows], indent=_INDENT)
    lines, left = [top], iter(body)
    is_one_note = len({short.note for short in names}) == 1
    for ((name, metric), own), short in zip(groups.items(), names, strict=True):
        lines += (*wrapped(f"{name}, by {metric}", "  "), *itertools.islice(left, len(own)))
        lines += [] if is_one_note else note_lines(short, _INDENT)
    return lines + (note_lines(names[0]) if is_one_note else [])


def _short_names(groups: Sequence[Rows], room: int) -> list[ShortNames]:
    """Benchmarks that share a part of their variants' names all leave out the same."""
    together = shorten((row[0] for own in groups for row in own), room)
    if together.shared:
        return [together] * len(groups)
    return [shorten((row[0] for row in own), room) for own in groups]


def suite_errors(suite: Suite) -> list[str]:
    failed = (m for m in suite.members if m.status != "interrupted")
    return [f"{member.name}: {member.error.message}" for member in failed if member.error]


def suite_markdown(suite: Suite) -> str:
    lines = [f"### csperf: {escaped(suite.name)} ({headline(suite)})", ""]
    for rows, left in ((verdict_rows(suite), 4), (run_rows(suite), 2)):
        if rows:
            lines += (*markdown_table([cell.capitalize() for cell in rows[0]], rows[1:], left), "")
    notes = [
        *(f"{label.capitalize()}: {text}" for label, text in suite_facts(suite)),
        *(f"Error: {message.splitlines()[0]}" for message in suite_errors(suite)),
        *(f"Warning: {warning.message}" for warning in suite.warnings),
    ]
    return "\n".join([*lines, *(f"- {escaped(note)}" for note in notes), ""])

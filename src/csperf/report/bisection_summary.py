"""A bisection, for a terminal and as Markdown."""

from collections.abc import Iterator

from csperf.model.bisection import Bisection, short
from csperf.model.text import printable
from csperf.report import bisection_words as words
from csperf.report.explanation_summary import function_lines
from csperf.report.layout import bold, clipped, dim, labelled, path_line, styled, table, wrapped
from csperf.report.markdown import escaped, function_markdown, markdown_table
from csperf.report.names import named_table
from csperf.report.shell_words import command_lines

_MOST_SKIPS = 5


def bisection_summary(bisection: Bisection) -> list[str]:
    """The answer comes last, where the eye rests after a long run."""
    colour = "red" if bisection.status == "failed" else None if bisection.first_bad else "yellow"
    steps, culprits = words.step_rows(bisection), words.culprit_rows(bisection)
    extent = printable(words.extent_text(bisection))
    facts = (*_skips(bisection), *words.search_facts(bisection))
    sections = [
        [f"{bold(clipped(bisection.name, 30))} {dim(f'({extent})')}"],
        table(steps, left=2) if steps else [],
        [line for fact in facts for line in labelled(*fact)],
        named_table([[name, clipped(function, 24), *rest] for name, function, *rest in culprits], 2)
        if culprits
        else [],
        [styled(line, colour, "bold") for line in wrapped(bisection.statement, "  ")],
        [line for fact in _answer_facts(bisection) for line in labelled(*fact)],
        function_lines(bisection.leading.comparison) if bisection.leading else [],
        [
            *path_line("folder", bisection.folder),
            *(line for it in words.next_commands(bisection) for line in command_lines(*it)),
        ],
    ]
    return "\n\n".join("\n".join(section) for section in sections if section).split("\n")


def _answer_facts(bisection: Bisection) -> list[tuple[str, str]]:
    return [*words.culprit_facts(bisection), *words.ratio_facts(bisection)]


def _skips(bisection: Bisection) -> Iterator[tuple[str, str]]:
    skipped = [step for step in bisection.steps if step.reason]
    for step in skipped[:_MOST_SKIPS]:
        yield "skipped", f"{short(step.commit)}: {words.skip_reason(step)}"
    if len(skipped) > _MOST_SKIPS:
        yield "skipped", f"{len(skipped) - _MOST_SKIPS} more; bisect.json says why"


def _notes(bisection: Bisection) -> list[str]:
    facts = (*_answer_facts(bisection), *words.search_facts(bisection), *_skips(bisection))
    return [
        *(f"{(label or 'or').capitalize()}: {text.rstrip('.')}." for label, text in facts),
        *(["Error: " + bisection.error.message.partition("\n")[0]] if bisection.error else []),
        *(f"Warning: {warning.message}" for warning in bisection.warnings),
    ]


def bisection_markdown(bisection: Bisection) -> str:
    lines = [f"### csperf: {escaped(f'{bisection.name} ({words.extent_text(bisection)})')}", ""]
    lines += (f"**{escaped(bisection.statement)}**", "")
    lines += (*(f"- {escaped(note)}" for note in _notes(bisection)), "")
    if bisection.leading and bisection.leading.comparison.explanation:
        lines += function_markdown(bisection.leading.comparison)
    for rows in filter(None, (words.culprit_rows(bisection), words.step_rows(bisection))):
        lines += (*markdown_table(rows[0], rows[1:], left=2), "")
    return "\n".join(lines)

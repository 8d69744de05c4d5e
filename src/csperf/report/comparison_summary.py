"""A comparison, for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence

from csperf.model.comparison import Comparison, Difference, Pair, Sweep
from csperf.model.text import printable, shown_value
from csperf.report.benchmark_summary import benchmark_tables
from csperf.report.build_words import build_notes, resource_rows
from csperf.report.comparison_words import (
    DIFFERENT_ANSWER,
    crossover_text,
    ending_text,
    first_calls_text,
    gate_text,
    geomean_text,
    interval_text,
    kernel_only_times,
    launch_counts_text,
    leading_pairs,
    masked_text,
    needs_statement,
    output_text,
    ratio_text,
    repetitions_text,
    statement_text,
    throughput_texts,
    verdict_text,
)
from csperf.report.explanation_summary import explanation_lines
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
from csperf.report.layout_words import layout_notes
from csperf.report.names import names_for, note_lines, renamed_table, shorten
from csperf.report.placement_words import placement_text, settle_text
from csperf.report.scaling_summary import scaling_lines
from csperf.report.shell_words import command_lines

_COLOURS = {
    "faster": "green",
    "slower": "red",
    "smaller": "green",
    "larger": "red",
    "invalid": "red",
    "inconclusive": "yellow",
    DIFFERENT_ANSWER: "yellow",
}
_LEAST_VALUE_WIDTH = 16
_MOST_STATEMENTS = 6


def comparison_summary(comparison: Comparison) -> list[str]:
    title = title_lines(comparison.name, ending_text(comparison))
    if comparison.build_only:
        return _joined([title, list(_builds(comparison))])
    shown = leading_pairs(comparison)
    has_contenders = comparison.sweep and any(it.comparisons for it in comparison.sweep.points)
    sweep = comparison.sweep if has_contenders else None
    sections = [
        title,
        *_tables([pair for pair in shown if pair.benchmark is None], comparison),
        *benchmark_tables(shown, comparison, coloured),
        scaling_lines(comparison.scaling, comparison.criteria.confidence),
        list(_statements(comparison, sweep)),
        explanation_lines(comparison),
        difference_table(comparison.differences) if comparison.criteria.drift is not None else [],
        list(_facts(comparison)),
    ]
    return _joined(sections)


def _joined(sections: Sequence[Sequence[str]]) -> list[str]:
    return "\n\n".join("\n".join(section) for section in sections if section).split("\n")


def _builds(comparison: Comparison) -> Iterator[str]:
    rows = resource_rows(comparison, max(12, columns() // 3 - 14))
    names = names_for([rows])
    yield from (*renamed_table(rows, names, left=3), *note_lines(names), "")
    for note in build_notes(comparison):
        yield from wrapped(note, "  ")
    yield from path_line("folder", comparison.folder)


def difference_table(differences: Sequence[Difference], *headings: str) -> list[str]:
    if not differences:
        lines = wrapped("Nothing recorded of machine, toolchain, flags or source differs.", "  ")
        return list(map(dim, lines))
    fields = shorten((found.field for found in differences), max(columns() // 4, 20))
    room = max((columns() - max(map(len, fields.of.values())) - 6) // 2, _LEAST_VALUE_WIDTH)
    rows = [["what differs", *(headings or ("baseline", "candidate"))]]
    rows += ([fields.of[found.field], *_both_values(found, room)] for found in differences)
    return [*table(rows, left=3), *note_lines(fields)]


def _both_values(found: Difference, room: int) -> list[str]:
    """Long ones keep the parts in which they differ."""
    values = [value or "none" for value in (found.baseline, found.candidate)]
    short = shorten(values, room)
    if any(value.endswith(" #2") for value in short.of.values()):
        # Such as flags that one side repeats more often, which no single word tells apart.
        ours, theirs = (Counter(value.split()) for value in values)
        if ours != theirs:
            own = (" ".join(it.elements()) for it in (ours - theirs, theirs - ours))
            return [clipped(f"… {words}".strip(), room) for words in own]
    if short.shared:
        short = shorten(values, room - 2)
    return ["… " * bool(short.shared) + short.of[value] for value in values]


def coloured(verdict: str) -> str:
    return styled(verdict, _COLOURS.get(verdict), "bold")


def _tables(pairs: Sequence[Pair], comparison: Comparison) -> list[list[str]]:
    """One for each metric."""
    if not pairs:
        return []
    metrics = dict.fromkeys(pair.metric for pair in pairs)
    rows = [_rows([p for p in pairs if p.metric == name], comparison) for name in metrics]
    names = names_for(rows)
    *others, last = (renamed_table(own, names) for own in rows)
    return [*others, [*last, *note_lines(names)]]


def _rows(pairs: Sequence[Pair], comparison: Comparison) -> list[list[str]]:
    confidence = f"{comparison.criteria.confidence * 100:g}% interval"
    rows = [
        [printable(pairs[0].metric.replace("_", " ")), "median", "ratio", confidence, "verdict"]
    ]
    baseline = None
    for pair in pairs:
        if pair.baseline != baseline:
            baseline = pair.baseline
            value = shown_value(pair.baseline_median, pair.unit)
            rows.append([baseline, value, "", "", dim("baseline")])
        figures = (
            shown_value(pair.candidate_median, pair.unit),
            ratio_text(pair),
            interval_text(pair),
        )
        rows.append([pair.candidate, *figures, coloured(verdict_text(pair))])
    return rows


def _statements(comparison: Comparison, sweep: Sweep | None) -> Iterator[str]:
    pairs = comparison.all_pairs()
    if sweep or len(pairs) > _MOST_STATEMENTS:  # the table says enough of the others
        pairs = list(filter(needs_statement, pairs))
    for statement in dict.fromkeys(map(statement_text, pairs)):
        yield from wrapped(statement, "  ")
    for crossover in sweep.crossovers if sweep else ():
        yield from wrapped(crossover_text(crossover, sweep.axis if sweep else ""), "  ")
    if sweep and not sweep.crossovers:
        yield from wrapped("No variant was shown to overtake another in this range.", "  ")


def _facts(comparison: Comparison) -> Iterator[str]:
    if times := kernel_only_times(comparison):
        yield from labelled("kernels only", f"{times}, by the device clock")
    for at, text in enumerate(throughput_texts(comparison)):
        yield from labelled("" if at else "throughput", text)
    if first_calls := first_calls_text(comparison):
        yield from labelled("first call", first_calls)
    for mean in comparison.geomeans:
        yield from labelled("geomean", geomean_text(mean))
    if placement := placement_text(comparison):
        yield from labelled("placement", placement)
    for note in layout_notes(leading_pairs(comparison), with_doubts=False):
        yield from labelled("layouts", note)
    if repetitions := repetitions_text(comparison.all_pairs()):
        yield from labelled("repetitions", repetitions)
    yield from labelled("outputs", output_text(comparison))
    if masked := masked_text(comparison):
        yield from labelled("masked", masked)
    if launches := launch_counts_text(leading_pairs(comparison)):
        yield from labelled("launches", f"per trial, {launches}")
    if gate := gate_text(comparison):
        yield from labelled("gate", gate)
    if comparison.criteria.drift is not None:
        drift = f"{comparison.criteria.drift * 100:g}%"
        yield from labelled(
            "note",
            f"These runs were not interleaved, so times allow for a drift of {drift} (--drift).",
        )
    if settle := settle_text(comparison):
        yield from labelled("to settle it", settle)
    yield from command_lines("settle it", comparison.settle_with)
    yield from path_line("folder", comparison.folder)

"""Markdown fit for a pull request or a job summary."""

import re
from collections.abc import Iterable, Iterator, Sequence

from csperf.model.comparison import Comparison, Pair
from csperf.model.text import printable, shown_value
from csperf.report.build_words import build_notes, resource_rows
from csperf.report.comparison_words import (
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
from csperf.report.explanation_summary import (
    explained_pairs,
    function_notes,
    function_rows,
    source_text,
    title_of,
)
from csperf.report.layout_words import layout_notes
from csperf.report.placement_words import placement_text, settle_text
from csperf.report.scaling_words import scaling_notes, scaling_rows

_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", "|": "&#124;", "@": "@&#8203;"}


def escaped(text: str) -> str:
    """Text that cannot become markup, a cell's end, a link or a mention."""
    text = re.sub(r"[\\`*_\[\]#~$]", r"\\\g<0>", printable(text))
    return re.sub("[&<>|@]", lambda match: _ENTITIES[match[0]], text).replace("://", ":&#8203;//")


def markdown_table(heading: Sequence[str], rows: Iterable[Sequence[str]], left: int) -> list[str]:
    alignment = [":--" if at < left else "--:" for at in range(len(heading))]
    cells = (heading, alignment, *([escaped(cell) for cell in row] for row in rows))
    return [f"| {' | '.join(row)} |" for row in cells]


def comparison_markdown(comparison: Comparison) -> str:
    heading, *rows = comparison_table(comparison)
    return "\n".join(
        [
            f"### csperf: {escaped(comparison.name)} ({ending_text(comparison)})",
            "",
            *markdown_table(heading, rows, left=word_columns(comparison)),
            "",
            *_scaling_table(comparison),
            *(f"- {escaped(note)}" for note in comparison_notes(comparison)),
            "",
            *(line for pair in explained_pairs(comparison) for line in function_markdown(pair)),
        ]
    )


def function_markdown(pair: Pair) -> list[str]:
    rows, notes = function_rows(pair), filter(None, (*function_notes(pair), source_text(pair)))
    table = [*markdown_table([it.capitalize() for it in rows[0]], rows[1:], 1), ""] if rows else []
    title = f"#### Functions: {escaped(title_of(pair))}"
    return [title, "", *table, *(f"- {escaped(note)}" for note in notes), ""]


def _scaling_table(comparison: Comparison) -> list[str]:
    rows = scaling_rows(comparison.scaling, comparison.criteria.confidence)
    return [*markdown_table(rows[0], rows[1:], left=2), ""] if rows else []


def word_columns(comparison: Comparison) -> int:
    """How many of its table's first columns hold words."""
    return 4 + any(pair.benchmark is not None for pair in comparison.comparisons)


def comparison_table(comparison: Comparison) -> list[Sequence[str]]:
    """The heading comes first."""
    if comparison.build_only:
        return [*resource_rows(comparison, 60)]
    confidence = f"{comparison.criteria.confidence * 100:g}% interval"
    heading = ("Baseline", "Candidate", "Metric", "Verdict", "Before", "After", "Ratio", confidence)
    rows = (
        (
            *(pair.baseline, pair.candidate),
            pair.metric.replace("_", " ") + " (self-reported)" * pair.self_reported,
            verdict_text(pair),
            *(
                shown_value(value, pair.unit)
                for value in (pair.baseline_median, pair.candidate_median)
            ),
            *(ratio_text(pair), interval_text(pair)),
        )
        for pair in comparison.all_pairs()
    )
    if any(pair.benchmark is not None for pair in comparison.comparisons):
        named = zip(comparison.all_pairs(), rows, strict=True)
        return [("Benchmark", *heading), *((pair.benchmark or "", *row) for pair, row in named)]
    return [heading, *rows]


def comparison_notes(comparison: Comparison) -> list[str]:
    if comparison.build_only:
        return [*build_notes(comparison), *_troubles(comparison)]
    pairs, sweep = comparison.all_pairs(), comparison.sweep
    gate, kernels = gate_text(comparison), kernel_only_times(comparison)
    masked, launches = masked_text(comparison), launch_counts_text(leading_pairs(comparison))
    drift, first_calls = comparison.criteria.drift, first_calls_text(comparison)
    placement, settle = placement_text(comparison), settle_text(comparison)
    notes = [
        gate and f"Gate {gate}.",
        *(f"Geometric mean {geomean_text(mean)}." for mean in comparison.geomeans),
        *dict.fromkeys(
            statement_text(p)
            for p in pairs
            if needs_statement(p) or (p.verdict == "inconclusive" and p.benchmark is None)
        ),
        *(found.statement for found in comparison.unjudged_benchmarks),
        *([crossover_text(found, sweep.axis) for found in sweep.crossovers] if sweep else []),
        *scaling_notes(comparison.scaling),
        kernels and f"Kernels only, by the device clock: {kernels}.",
        *(f"Throughput of {text}." for text in throughput_texts(comparison)),
        first_calls and f"First call: {first_calls}.",
        settle and f"To settle it: {settle}.",
        placement and f"Placement: {placement}.",
        *(
            f"Layouts: {note}."
            for note in layout_notes(leading_pairs(comparison), with_doubts=False)
        ),
        (length := repetitions_text(comparison.all_pairs())) and f"Repetitions: {length}.",
        f"Outputs: {output_text(comparison)}.",
        masked and f"Masked: {masked}.",
        launches and f"Kernel launches per trial, {launches}.",
        drift is not None
        and f"The runs were not interleaved; times allow for a drift of {drift:.0%}.",
        *_troubles(comparison),
    ]
    return [note for note in notes if isinstance(note, str) and note]


def _troubles(comparison: Comparison) -> Iterator[str]:
    if comparison.error:
        yield f"Error: {comparison.error.message.splitlines()[0]}"
    yield from (f"Warning: {warning.message}" for warning in comparison.warnings)

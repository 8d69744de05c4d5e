"""A comparison, for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from csperf.model.comparison import Comparison, Difference, Pair, Sweep
from csperf.model.text import printable, shown_value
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
    statement_text,
    throughput_texts,
    verdict_text,
)
from csperf.report.layout import (
    bold,
    clipped,
    dim,
    labelled,
    path_line,
    styled,
    table,
    wrapped,
)
from csperf.report.layout_words import layout_notes
from csperf.report.placement_words import placement_text, settle_text
from csperf.report.shell_words import command_lines

_COLOURS = {
    "faster": "green",
    "slower": "red",
    "invalid": "red",
    "inconclusive": "yellow",
    DIFFERENT_ANSWER: "yellow",
}
_NAME_WIDTH, _NARROW_NAME_WIDTH = 24, 19
_MOST_STATEMENTS = 6


def comparison_summary(comparison: Comparison) -> list[str]:
    title = f"{bold(clipped(comparison.name, 30))} {dim(f'({ending_text(comparison)})')}"
    if comparison.build_only:
        return [title, "", *_builds(comparison)]
    shown = leading_pairs(comparison)
    metrics = dict.fromkeys(pair.metric for pair in shown)
    sweep = comparison.sweep if comparison.sweep and len(comparison.sweep.contenders) > 1 else None
    sections = [
        [title],
        *(_table([p for p in shown if p.metric == name], comparison) for name in metrics),
        list(_statements(comparison, sweep)),
        difference_table(comparison.differences) if comparison.criteria.drift is not None else [],
        list(_facts(comparison)),
    ]
    return "\n\n".join("\n".join(section) for section in sections if section).split("\n")


def _builds(comparison: Comparison) -> Iterator[str]:
    rows = [[shortened(name), *cells] for name, *cells in resource_rows(comparison, 12)]
    yield from (*table(rows, left=3), "")
    for note in build_notes(comparison):
        yield from wrapped(note, "  ")
    yield from path_line("folder", comparison.folder)


def difference_table(differences: Sequence[Difference], *headings: str) -> list[str]:
    rows = [["what differs", *(headings or ("baseline", "candidate"))]]
    for found in differences:
        values = (clipped(value or "none", 27) for value in (found.baseline, found.candidate))
        rows.append([shortened(found.field, 20), *values])
    return (
        table(rows, left=3)
        if differences
        else [dim("  Nothing recorded of machine, toolchain, flags or source differs.")]
    )


def _heading(pair: Pair, comparison: Comparison) -> list[str]:
    confidence = f"{comparison.criteria.confidence * 100:g}% interval"
    return [
        clipped(pair.metric.replace("_", " "), _NAME_WIDTH),
        "median",
        "ratio",
        confidence,
        "verdict",
    ]


def name_width(verdicts: Iterable[str]) -> int:
    """Names give way to a long verdict, so that 80 columns are enough."""
    return _NARROW_NAME_WIDTH if DIFFERENT_ANSWER in verdicts else _NAME_WIDTH


def _row(pair: Pair, width: int) -> list[str]:
    value = shown_value(pair.candidate_median, pair.unit)
    figures = value, ratio_text(pair), interval_text(pair)
    return [shortened(pair.candidate, width), *figures, coloured(verdict_text(pair))]


def coloured(verdict: str) -> str:
    return styled(verdict, _COLOURS.get(verdict), "bold")


def shortened(name: str, width: int = _NAME_WIDTH) -> str:
    """Variants tend to differ at their ends."""
    name = printable(name)
    return name if len(name) <= width else f"{name[:7]}...{name[10 - width :]}"


def _table(pairs: Sequence[Pair], comparison: Comparison) -> list[str]:
    rows, baseline = [_heading(pairs[0], comparison)], None
    width = name_width(map(verdict_text, pairs))
    for pair in pairs:
        if pair.baseline != baseline:
            baseline = pair.baseline
            value = shown_value(pair.baseline_median, pair.unit)
            rows.append([shortened(baseline, width), value, "", "", dim("baseline")])
        rows.append(_row(pair, width))
    return table(rows)


def _statements(comparison: Comparison, sweep: Sweep | None) -> Iterator[str]:
    pairs = comparison.all_pairs()
    if sweep or len(pairs) > _MOST_STATEMENTS:  # the table says enough of the others
        pairs = list(filter(needs_statement, pairs))
    for statement in dict.fromkeys(map(statement_text, pairs)):
        yield from wrapped(statement, "  ")
    for crossover in sweep.crossovers if sweep else ():
        yield from wrapped(crossover_text(crossover, sweep.axis if sweep else ""), "  ")
    if sweep and not sweep.crossovers:
        yield "  No variant overtakes another in this range."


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

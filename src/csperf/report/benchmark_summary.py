"""The benchmarks inside a comparison's programs, for a terminal."""

from collections.abc import Callable, Iterator, Sequence

from csperf.model.comparison import Comparison, Pair
from csperf.model.text import shown_value
from csperf.report.comparison_words import interval_text, ratio_text, verdict_text
from csperf.report.layout import dim, wrapped
from csperf.report.names import named_table


def benchmark_tables(
    pairs: Sequence[Pair], comparison: Comparison, coloured: Callable[[str], str]
) -> Iterator[list[str]]:
    """One for each baseline, candidate and metric. Pairs of whole programs are left out."""
    groups: dict[tuple[str, str, str], list[Pair]] = {}
    for pair in (pair for pair in pairs if pair.benchmark is not None):
        groups.setdefault((pair.baseline, pair.candidate, pair.metric), []).append(pair)
    confidence = f"{comparison.criteria.confidence * 100:g}% interval"
    for (baseline, candidate, metric), group in groups.items():
        rows = [["benchmark", "before", "after", "ratio", confidence, "verdict"]]
        for pair in group:
            medians = (pair.baseline_median, pair.candidate_median)
            figures = (*(shown_value(it, pair.unit) for it in medians), ratio_text(pair))
            verdict = coloured(verdict_text(pair))
            rows.append([pair.benchmark or "", *figures, interval_text(pair), verdict])
        rows += (
            [found.benchmark, "", "", "", "", dim(found.reason)]
            for found in comparison.unjudged_benchmarks
            if (found.baseline, found.candidate) == (baseline, candidate)
        )
        title = f"{candidate} against {baseline}, by {metric.replace('_', ' ')} per iteration"
        yield [*wrapped(title, "  "), *named_table(rows)]

"""Adds to a comparison's pairs the functions that changed beyond the noise."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from csperf.analysis.explain.breakdown import (
    Breakdown,
    VariantEvidence,
    breakdown_of,
)
from csperf.analysis.explain.statement import notes, statement
from csperf.model.comparison import Comparison, Pair
from csperf.model.explanation import Explanation, FunctionChange
from csperf.model.metrics import EXPLAINED_METRICS

# Of the whole change. Less explains nothing, and may be the sampler's own doing.
_SMALLEST_PART = 0.02


def level_of(comparison: Comparison) -> float:
    """All the functions of all the pairs share the comparison's chance of an error."""
    count = sum(pair.metric in EXPLAINED_METRICS for pair in comparison.all_pairs())
    return (1 - comparison.criteria.confidence) / max(count, 1)


def with_explanations(
    comparison: Comparison, evidence: Mapping[str, VariantEvidence]
) -> Comparison:
    """`evidence` is by the variants' names."""
    level, threshold = level_of(comparison), comparison.criteria.threshold
    done = {
        pair: explained(pair, breakdown_of(pair, evidence, level), threshold)
        for pair in comparison.all_pairs()
        if comparison.criteria.explain and pair.metric in EXPLAINED_METRICS
    }

    def of(pairs: Sequence[Pair]) -> tuple[Pair, ...]:
        return tuple(done.get(pair) or unexplained(pair) for pair in pairs)

    if sweep := comparison.sweep:
        points = (replace(point, comparisons=of(point.comparisons)) for point in sweep.points)
        sweep = replace(sweep, points=tuple(points))
    return replace(comparison, comparisons=of(comparison.comparisons), sweep=sweep)


def unexplained(pair: Pair) -> Pair:
    return replace(pair, functions=(), explanation=None)


def explained(pair: Pair, found: Breakdown | str, threshold: float) -> Pair:
    if isinstance(found, str):
        explanation = Explanation(statement=f"Nothing is named, since {found.rstrip('.')}.")
        return replace(pair, functions=(), explanation=explanation)
    named = tuple(it for it in found.changes if _stands_out(it, pair, found, threshold))
    explanation = Explanation(
        statement=statement(pair, found, named),
        sampler=found.sampler,
        rounds=found.rounds,
        baseline_ms=found.whole.baseline_ms,
        candidate_ms=found.whole.candidate_ms,
        notes=tuple(notes(pair, found, named)),
    )
    return replace(pair, functions=named, explanation=explanation)


def _stands_out(change: FunctionChange, pair: Pair, found: Breakdown, threshold: float) -> bool:
    """Unless the whole differs, a function's change must by itself exceed the threshold."""
    differs = pair.verdict in ("faster", "slower")
    least_ms = 0 if differs else threshold * found.whole.baseline_ms
    low, high = change.change_ci_ms
    is_large = abs(change.change_ms) >= _SMALLEST_PART * abs(found.whole.change_ms)
    return is_large and (low > least_ms or high < -least_ms)

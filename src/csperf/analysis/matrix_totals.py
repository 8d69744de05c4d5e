"""What follows from a matrix's pairs together: the means of --by, and the curves over threads."""

from collections.abc import Sequence

from msgspec.structs import replace

from csperf.analysis.geomeans import geomeans_by_change, with_changes
from csperf.analysis.scaling import with_curves
from csperf.model.comparison import Comparison
from csperf.model.run_record import Run


def with_matrix_totals(comparison: Comparison, runs: Sequence[Run]) -> Comparison:
    """The benchmarks inside a program have means of their own, which stay."""
    pairs = comparison.comparisons
    if not any(pair.benchmark for pair in pairs):
        changed = with_changes(pairs if comparison.by else (), comparison.changes)
        means = geomeans_by_change(changed, comparison.criteria.threshold)
        of_several = (it for it in means if it.count + it.left_out + it.different_answers > 1)
        comparison = replace(comparison, geomeans=tuple(of_several))
    return with_curves(comparison, runs)

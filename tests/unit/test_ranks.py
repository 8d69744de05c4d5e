"""The rank statistics, against SciPy's tests: an interval is the shifts that a test accepts."""

import numpy as np
import pytest
from scipy import stats

from csperf.analysis import ranks
from csperf.analysis.replicates import student_quantile
from csperf.analysis.samples import median_interval

LEVELS = (0.05, 0.01, 0.001)
NUDGE = 1e-9


def skewed(count, seed=0):
    return np.random.default_rng([count, seed]).lognormal(size=count)


def assert_is_what_is_accepted(interval, p_value, level):
    low, high = interval
    assert max(p_value(low - NUDGE), p_value(high + NUDGE)) <= level
    assert min(p_value(low + NUDGE), p_value(high - NUDGE)) > level


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("count", "method"),
    [
        (11, "exact"),
        (15, "exact"),
        (50, "exact"),
        (200, "exact"),
        (201, "approx"),
        (1500, "approx"),
    ],
)
def test_the_paired_interval_inverts_wilcoxons_test(count, method, level):
    values = skewed(count)
    shift = ranks.paired_shift(values, level)
    assert_is_what_is_accepted(
        shift.interval,
        lambda by: stats.wilcoxon(values - by, method=method, correction=True).pvalue,
        level,
    )
    averages = np.add.outer(values, values)[np.triu_indices(count)] / 2
    assert shift.estimate == pytest.approx(np.median(averages))


@pytest.mark.parametrize("level", LEVELS)
def test_with_fewer_pairs_no_test_could_reject(level):
    fewest = ranks.fewest_pairs(level)
    enough, too_few = (
        stats.wilcoxon(skewed(n), method="exact").pvalue for n in (fewest, fewest - 1)
    )
    assert enough <= level < too_few
    assert ranks.paired_shift(skewed(fewest), level).interval is not None
    assert ranks.paired_shift(skewed(fewest - 1), level).interval is None


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize(
    ("counts", "method"),
    [((15, 15), "exact"), ((10, 40), "exact"), ((100, 100), "exact"), ((1100, 1000), "asymptotic")],
)
def test_the_unpaired_interval_inverts_mann_and_whitneys_test(counts, method, level):
    first, second = skewed(counts[0]), skewed(counts[1], seed=1)
    shift = ranks.unpaired_shift(first, second, level)
    assert_is_what_is_accepted(
        shift.interval,
        lambda by: stats.mannwhitneyu(second - by, first, method=method).pvalue,
        level,
    )
    assert shift.estimate == pytest.approx(np.median(np.subtract.outer(second, first)))


@pytest.mark.parametrize("level", [0.2, 0.1, *LEVELS])
def test_for_few_samples_it_is_no_narrower_than_the_exact_test_allows(level):
    for sizes in ((a, b) for a in range(1, 13) for b in (*range(a, 13), 30)):
        first, second = skewed(sizes[0]), skewed(sizes[1], seed=1)
        if interval := ranks.unpaired_shift(first, second, level).interval:
            outside = second - interval[0] + NUDGE
            assert stats.mannwhitneyu(outside, first, method="exact").pvalue <= level + NUDGE, sizes


@pytest.mark.parametrize("count", [6, 7, 15, 100, 300])
def test_the_medians_interval_is_that_of_the_sign_test(count):
    values = skewed(count)
    expected = stats.quantile_test(values).confidence_interval(0.95)
    assert median_interval(list(values)) == tuple(expected)


@pytest.mark.parametrize("count", [301, 1000, 5000])
def test_for_many_samples_it_is_at_most_one_rank_wider(count):
    values = np.arange(count, dtype=float)
    exact = stats.quantile_test(values).confidence_interval(0.95)
    low, high = median_interval(list(values))
    assert {exact.low - low, high - exact.high} <= {0, 1}


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("freedom", [1, 2, 3, 4, 11, 12, 252])
def test_students_quantile_is_scipys(level, freedom):
    assert student_quantile(level, freedom) == pytest.approx(stats.t.isf(level / 2, freedom))

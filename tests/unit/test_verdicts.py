import itertools
import math
from statistics import fmean

import numpy as np
import pytest

from csperf.analysis import ranks
from csperf.analysis.alpha_spending import AlphaSpending
from csperf.analysis.verdict import Ratio
from csperf.model.criteria import DEFAULT_DRIFT, Criteria

from support.fakes import FakeClock, FakeTarget
from support.replay import NOISE, Replayed, compare, drift_rates, rates, replays, suite_rates

each_noise = pytest.mark.parametrize("noise", NOISE)


@each_noise
def test_identical_code_is_seldom_called_different(noise):
    found = rates(noise, 1)
    assert found.different <= 0.05
    assert found.covered >= 0.95


@each_noise
def test_a_5_percent_gate_passes_identical_code(noise):
    assert rates(noise, 1, fail_above=0.05).gate_failed <= 0.001


@each_noise
def test_a_5_percent_slowdown_is_found_soon(noise):
    found = rates(noise, 1.05)
    assert found.slower >= 0.99
    assert found.median_rounds <= 20
    assert found.covered >= 0.95


@each_noise
def test_a_2_percent_slowdown_is_found(noise):
    found = rates(noise, 1.02)
    assert found.slower >= 0.90
    assert found.covered >= 0.95


def test_the_rate_holds_for_several_candidates_together():
    comparisons = replays("quiet", (1,) * 5, 300, max_rounds=50)
    assert (
        fmean(any(p.verdict in ("faster", "slower") for p in pairs) for pairs in comparisons)
        <= 0.05
    )


def test_a_machine_that_slows_steadily_picks_no_winner():
    def verdict(seed):
        times = itertools.count(100.0)
        return compare([Replayed(times, 1), Replayed(times, 1)], Criteria(), seed)[0].verdict

    assert fmean(verdict(seed) in ("faster", "slower") for seed in range(200)) <= 0.05


def test_time_never_runs_out_before_a_verdict_is_possible():
    clock = FakeClock()
    targets = FakeTarget([60_000], clock), FakeTarget([90_000], clock)
    (pair,) = compare(targets, Criteria(), 0, max_time_s=30, clock=clock)
    assert (pair.rounds, pair.verdict, pair.ratio) == (6, "slower", pytest.approx(1.5))


def test_the_checkpoints_together_spend_what_they_may():
    spending = AlphaSpending(0.05, 200)
    sums = np.random.default_rng(0).standard_normal((40_000, 200)).cumsum(axis=1)
    levels = {rounds: spending.checkpoint_level(rounds) for rounds in spending.checkpoints} | {
        200: spending.final_level(200)
    }
    tails = {n: np.vectorize(math.erfc)(abs(sums[:, n - 1]) / math.sqrt(2 * n)) for n in levels}
    crossed = np.any([tails[rounds] < level for rounds, level in levels.items()], axis=0)
    assert crossed.mean() == pytest.approx(0.04, abs=0.003)


def test_the_interval_is_wilcoxons():
    # Darwin's maize, in eighths of an inch. 25 is the tabulated critical value for 15 pairs.
    differences = [49, -67, 8, 16, 6, 23, 28, 41, 14, 29, 56, 24, 75, 60, -48]
    averages = sorted(
        (a + b) / 2 for a, b in itertools.combinations_with_replacement(differences, 2)
    )
    assert ranks.paired_shift(differences, 0.05) == ranks.Shift(25, (averages[25], averages[-26]))
    assert ranks.paired_shift(differences[:5], 0.05).interval is None


def test_long_series_give_the_same_by_bisection(monkeypatch):
    values = np.random.default_rng(1).standard_normal((2, 301)).tolist()
    shifts = []
    for limit in (10**6, 0):
        monkeypatch.setattr(ranks, "_MOST_TO_SORT", limit)
        both = ranks.paired_shift(values[0], 0.05), ranks.unpaired_shift(*values, 0.05)
        shifts.append([number for shift in both for number in (shift.estimate, *shift.interval)])
    assert shifts[1] == pytest.approx(shifts[0], abs=1e-12)


@pytest.mark.parametrize(
    ("interval", "lower_is_better", "verdict", "gate"),
    [
        ((1.002, 1.008), True, "same", "pass"),
        ((0.98, 1.06), True, "inconclusive", "undecided"),
        ((1.02, 1.04), True, "slower", "pass"),
        ((1.06, 1.20), True, "slower", "fail"),
        ((1.06, 1.20), False, "faster", "pass"),
        ((0.49, 0.51), False, "slower", "fail"),
        (None, True, "inconclusive", "undecided"),
    ],
)
def test_verdict_and_gate(interval, lower_is_better, verdict, gate):
    ratio = Ratio(1, interval, lower_is_better)
    assert (ratio.verdict(0.01), ratio.gate(0.05)) == (verdict, gate)


@each_noise
def test_the_default_drift_covers_the_recorded_drift_and_is_needed(noise):
    found = drift_rates(NOISE[noise], DEFAULT_DRIFT, launches_apart=900)
    assert found.beyond_allowance <= 0.06
    assert (
        found.different <= 0.05 < 0.3 < drift_rates(NOISE[noise], 0, launches_apart=900).different
    )


def test_the_rate_of_false_alarms_holds_for_a_whole_suite():
    """Were the chance not shared out, a third of these suites would have one."""
    any_member, the_mean = suite_rates("quiet", members=10, count=60)
    assert (any_member <= 0.05, the_mean) == (True, 0)

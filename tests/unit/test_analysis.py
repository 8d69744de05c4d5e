import math
import random

import pytest

from csperf.analysis.run_warnings import run_warnings
from csperf.analysis.samples import median_interval
from csperf.analysis.summary import summarise
from csperf.model.launch import Launch

from support.fakes import fake_run

STEADY = [100, 101, 99, 100.5, 99.5, 100, 101, 99, 100.2, 99.8, 100, 100.7, 99.3, 100, 100.1]


def codes(run):
    return {notice.code for notice in run_warnings(run)}


@pytest.mark.parametrize("count", [6, 15, 100, 301, 1000])
def test_the_interval_holds_the_true_median_of_skewed_times(count):
    generator = random.Random(count)
    intervals = [
        median_interval([generator.expovariate(1) for _ in range(count)]) for _ in range(1500)
    ]
    held = sum(low <= math.log(2) <= high for low, high in intervals) / len(intervals)
    assert 0.94 <= held <= 0.985


def test_the_interval_of_15_is_the_4th_and_the_12th():
    assert median_interval(range(1, 16)) == (4, 12)
    assert median_interval(range(5)) is None


def test_the_summary_is_of_successful_timed_trials_only():
    launches = (
        Launch(role="warmup", wall_time_ms=50.0, peak_rss_bytes=900),
        Launch(role="trial", wall_time_ms=1.0, peak_rss_bytes=10),
        Launch(role="trial", wall_time_ms=70.0, peak_rss_bytes=800, timed=False),
        Launch(role="trial", wall_time_ms=2.0, peak_rss_bytes=30),
        Launch(role="trial", wall_time_ms=6.0, peak_rss_bytes=20),
        Launch(role="trial", wall_time_ms=1000.0, outcome="timeout"),
    )
    summary = summarise(fake_run([], launches=launches))
    assert (summary.mean_ms, summary.median_execution_time_ms, summary.first_ms) == (3, 2, 50)
    assert (summary.min_ms, summary.max_ms, summary.peak_rss_bytes) == (1, 6, 30)
    assert summary.stdev_ms == pytest.approx(math.sqrt(7))


def test_what_one_trial_cannot_give_is_null_with_a_reason():
    summary = summarise(fake_run([5]))
    assert summary.stdev_ms is summary.median_ci_ms is summary.device is None
    assert {"stdev_ms", "median_ci_ms", "device"} <= {gap.field for gap in summary.unmeasured}


@pytest.mark.parametrize(
    ("run", "expected"),
    [
        (fake_run(STEADY), set()),
        (fake_run([100, 130, 80, 105, 95, 120, 75, 110, 90, 100, 125, 85]), {"high_spread"}),
        (fake_run(range(100, 130, 2)), {"drift"}),
        (fake_run(time * (1 + at % 2) for at, time in enumerate(STEADY)), {"two_modes"}),
        (fake_run(STEADY, method={"other_busy_cpus": 1.0}), {"busy_machine"}),
        (fake_run(STEADY, governors=("powersave",)), {"power_saving"}),
        (fake_run(STEADY, governors=("powersave/performance",)), set()),
        (fake_run(time / 100 for time in STEADY), {"near_launch_cost"}),
        (fake_run(STEADY[:4], method={"stop_reason": "max_time"}), {"out_of_time"}),
    ],
)
def test_each_doubt_is_raised_by_its_cause_alone(run, expected):
    assert codes(run) == expected


def test_plain_noise_seldom_raises_a_doubt():
    generator = random.Random(0)
    runs = (fake_run(generator.gauss(100, 3) for _ in range(15)) for _ in range(500))
    assert sum(bool(codes(run)) for run in runs) <= 10

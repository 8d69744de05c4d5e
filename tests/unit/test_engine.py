import random

import pytest

from csperf.analysis.samples import relative_margin
from csperf.engine.loop import Engine
from csperf.engine.rules import stopping_rule, warmup_rule
from csperf.model.errors import LaunchError
from csperf.model.plan import Schedule
from csperf.model.progress import Display

from support.fakes import FakeClock, FakeTarget


def engine_for(*targets, clock=None, seed=0, display=None, **schedule):
    schedule = Schedule(**schedule)
    rules = warmup_rule(schedule), stopping_rule(schedule)
    clock = clock or FakeClock()
    return Engine(
        targets, *rules, seed=seed, max_time_s=schedule.max_time_s, clock=clock, display=display
    )


def test_warm_ups_come_first_and_are_kept_apart():
    engine = engine_for(FakeTarget([9, 8, 1, 2, 3, 99]), warmup=2, repeat=3)
    assert engine.run() == "repeat"
    assert (engine.samples[0].warmups, engine.samples[0].trials) == ([9, 8], [1, 2, 3])


def test_traced_twins_never_count_as_host_times():
    engine = engine_for(FakeTarget([1], traced_launches=3), warmup=1, repeat=3)
    engine.run()
    assert engine.samples[0].trials == [1, 1, 1]
    assert len(engine.samples[0].launches) == 7


def test_a_crash_keeps_the_earlier_trials_and_reruns_nothing():
    target = FakeTarget([1, 2, None, 4])
    engine = engine_for(target, warmup=0, repeat=9)
    with pytest.raises(LaunchError):
        engine.run()
    assert engine.samples[0].trials == [1, 2]
    assert len(target.calls) == len(engine.samples[0].launches) == 3


def test_auto_warm_up_waits_for_falling_times_to_level():
    falling = [100 * 0.8**step for step in range(10)]
    engine = engine_for(FakeTarget([*falling, 10]), warmup="auto", repeat=5)
    engine.run()
    assert engine.samples[0].trials == [10] * 5
    assert engine.warmup_ended_by == "level"


def test_auto_warm_up_gives_up_on_times_that_never_level():
    engine = engine_for(FakeTarget(1e9 * 0.9**step for step in range(400)), warmup="auto", repeat=3)
    engine.run()
    assert engine.warmup_ended_by == "limit"


@pytest.mark.parametrize("slow_launches", [7, 10, 14, 20])
def test_trials_before_a_late_step_become_warm_ups_and_are_replaced(slow_launches):
    engine = engine_for(FakeTarget([50] * slow_launches + [10]), warmup="auto", repeat=15)
    engine.run()
    samples = engine.samples[0]
    assert (samples.warmups, samples.trials) == ([50] * slow_launches, [10] * 15)
    assert sum(launch.demoted for launch in samples.launches) == slow_launches - 6


def test_the_only_traced_twin_survives_a_demotion():
    engine = engine_for(FakeTarget([50] * 10 + [10], traced_launches=1), warmup="auto", repeat=15)
    engine.run()
    assert [launch.role for launch in engine.samples[0].launches if not launch.timed] == ["trial"]


def test_a_fixed_warm_up_demotes_nothing():
    engine = engine_for(FakeTarget([50] * 8 + [10]), warmup=3, repeat=15)
    engine.run()
    assert engine.samples[0].trials == [50] * 5 + [10] * 10


def uniform_times():
    generator = random.Random(1)
    return [generator.uniform(8, 12) for _ in range(20_000)]


def test_precision_converges_although_the_spread_never_falls():
    engine = engine_for(FakeTarget(uniform_times()), warmup=0, precision=0.02)
    assert engine.run() == "precision"
    assert relative_margin(engine.samples[0].trials) <= 0.02
    assert 100 < len(engine.samples[0].trials) < 1000


def test_precision_stops_when_the_time_is_spent_and_says_so():
    clock = FakeClock()
    target = FakeTarget(uniform_times(), clock)
    engine = engine_for(target, clock=clock, warmup=0, precision=0.0001, max_time_s=2)
    assert engine.run() == "max_time"
    assert 2 <= clock.now < 2.013


def test_each_round_has_every_target_once_in_a_seeded_order():
    def orders(seed):
        calls = []
        targets = [FakeTarget([1], calls=calls) for _ in range(3)]
        engine_for(*targets, warmup=0, repeat=60, seed=seed).run()
        flat = [targets.index(target) for target, _ in calls]
        return [tuple(flat[start : start + 3]) for start in range(0, len(flat), 3)]

    assert {tuple(sorted(order)) for order in orders(1)} == {(0, 1, 2)}
    assert len(set(orders(1))) == 6
    assert orders(1) == orders(1) != orders(2)


def test_a_failed_target_drops_out_and_the_others_go_on():
    targets = FakeTarget([1]), FakeTarget([1, None]), FakeTarget([2])
    schedule = Schedule(warmup=0, repeat=4)
    rules = warmup_rule(schedule), stopping_rule(schedule)
    engine = Engine(targets, *rules, seed=0, on_failure=lambda position, failure: position == 1)
    assert engine.run() == "repeat"
    assert [len(samples.trials) for samples in engine.samples] == [4, 1, 4]


def test_progress_is_shown_between_launches_with_an_estimate():
    clock, calls = FakeClock(), []

    class Recorder(Display):
        def is_due(self):
            return True

        def progress(self, progress):
            calls.append(progress)

    target = FakeTarget([1000], clock, calls=calls)
    engine_for(target, clock=clock, warmup=1, repeat=2, display=Recorder()).run()
    assert [call[1] for call in calls[1::2]] == ["warmup", "trial", "trial"]
    assert [(shown.done, shown.total, shown.remaining_s) for shown in calls[::2]] == [
        (0, 3, None),
        (1, 3, 2),
        (2, 3, 1),
    ]

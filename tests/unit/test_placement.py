"""Where the rounds run, and when shared launches may be believed."""

import itertools
import math
import random

import pytest
from msgspec.structs import replace

from csperf.analysis.core_use import is_parallel, keeps_to_one_core, mostly_waits
from csperf.analysis.paired_test import PairedTest, VariantSamples
from csperf.analysis.shared_core import are_similar, for_placement
from csperf.engine.loop import Engine
from csperf.engine.placement import placer_for
from csperf.engine.rules import FixedRepeat, FixedWarmup
from csperf.model.comparison import Parity
from csperf.model.criteria import Criteria
from csperf.model.errors import LaunchError
from csperf.model.launch import Launch
from csperf.model.layouts import RunLayouts
from csperf.model.metrics import CPU_TIME, PEAK_MEMORY
from csperf.model.placement import Activity, Core


def launch(cpu_ms, wall_ms=None, role="trial", seen=None, **fields):
    activity = seen and Activity(samples=20, running_share=seen[0], parallel_share=seen[1])
    times = {"wall_time_ms": wall_ms or cpu_ms, "user_time_ms": cpu_ms, "system_time_ms": 0.0}
    fields = {"minor_faults": 100, "peak_rss_bytes": 1 << 20} | fields
    return Launch(role=role, activity=activity, **times, **fields)


def shared(cpu_ms, **fields):
    return launch(cpu_ms, 2 * cpu_ms, timed=False, shared=True, **fields)


@pytest.mark.parametrize(
    ("one", "keeps_to_one", "parallel", "waits"),
    [
        pytest.param(launch(50, seen=(1, 0)), True, False, False, id="one thread"),
        pytest.param(launch(50, 200, seen=(1, 0)), True, False, False, id="on a busy machine"),
        pytest.param(launch(90, 50, seen=(1, 0.9)), False, True, False, id="two threads"),
        pytest.param(launch(90, 200, seen=(1, 0.9)), False, True, False, id="two, busy machine"),
        pytest.param(launch(520, 500, seen=(1, 0.04)), False, False, False, id="briefly two"),
        pytest.param(launch(2, 50, seen=(0.05, 0)), True, False, True, id="a client"),
        pytest.param(launch(0.4, 0.5), True, False, False, id="too short to watch"),
    ],
)
def test_the_use_of_cores_is_told_from_load(one, keeps_to_one, parallel, waits):
    found = (judge([one] * 3) for judge in (keeps_to_one_core, is_parallel, mostly_waits))
    assert tuple(found) == (keeps_to_one, parallel, waits)


class Placed:
    """Its ordinary launches take 10 ms, and the given CPU times in turn; then the last again."""

    can_start_unconfined = True

    def __init__(self, cpu_ms=(10,), fails_to_prepare=False):
        self._cpu_ms = itertools.chain(cpu_ms, itertools.repeat(cpu_ms[-1]))
        self._fails = fails_to_prepare
        self.sample, self.turns = None, []

    def sample_on(self, role, core, watched):
        yield launch(next(self._cpu_ms), 10, role, (1, 0) if watched else None, core=core)

    def prepare_shared(self, count):
        if self._fails:
            raise LaunchError("--prepare failed")

    def start_shared(self, core, turn):
        self._core = core
        self.turns.append(turn)

    def finish_shared(self):
        yield shared(next(self._cpu_ms), core=self._core)


def placed(choice, *targets, warmups=2, rounds=12, cores=(0, 3, 5)):
    placer = placer_for(choice, targets, cores, seed=1)
    rules = FixedWarmup(warmups), FixedRepeat(rounds)
    engine = Engine(targets, *rules, seed=1, placer=placer, on_failure=lambda *_: True)
    assert engine.run() == "repeat"
    return [samples.launches for samples in engine.samples]


def test_a_round_has_one_core_and_the_next_has_another():
    first, second = ([x.core for x in it] for it in placed("same-core", Placed(), Placed()))
    assert first == second
    assert {(core.number, core.confined) for core in first} == {(0, True), (3, True), (5, True)}
    assert all(before != after for before, after in itertools.pairwise(first))


def test_auto_watches_free_warm_ups_and_never_confines():
    first, _ = placed("auto", Placed(), Placed())
    assert [(x.core, bool(x.activity)) for x in first[:2]] == [(None, True)] * 2
    assert {(x.core.confined, x.activity) for x in first[2:]} == {(False, None)}


def test_auto_is_free_with_one_parallel_warm_up_or_with_none_at_all():
    assert not any(x.core for x in placed("auto", Placed(), Placed([19, 10]))[0])
    assert not any(x.core for x in placed("auto", Placed(), Placed(), warmups=0)[0])


def test_auto_stops_placing_once_a_trial_is_parallel():
    first, _ = placed("auto", Placed(), Placed([10, 10, 10, 19, 10]), rounds=5)
    assert [bool(x.core) for x in first[2:]] == [True, True, False, False, False]


@pytest.mark.parametrize(
    ("warmups", "ordinary"),
    [(0, [1, 2, 3, 4, 20]), (1, [1, 2, 3, 4, 20]), (2, [1, 2, 3, 16, 20]), (5, [1, 2, 12, 16, 20])],
)
def test_every_round_is_shared_and_a_quarter_have_ordinary_launches_too(warmups, ordinary):
    target = Placed()
    first, _ = placed("shared-core", target, Placed(), warmups=warmups, rounds=20)
    expected = "".join("os" if number in ordinary else "s" for number in range(1, 21))
    assert "".join("s" if x.shared else "o" for x in first[warmups:]) == expected
    assert all(x.core.confined == x.shared for x in first)
    assert set(target.turns) == {0, 1}


def test_variants_that_differ_much_are_checked_in_every_round():
    first, _ = placed("shared-core", Placed([5]), Placed([10]))
    assert [x.shared for x in first[2:]] == [False, True] * 12


def test_a_variant_that_fails_before_a_shared_launch_leaves_the_others():
    found = placed("shared-core", Placed(), Placed(fails_to_prepare=True), Placed())
    assert [sum(x.shared for x in it) for it in found] == [12, 0, 12]


def rounds_of(alone_ms, shared_ms, chance, noise=0.03, wall_ms=None, **fields):
    """Twenty rounds, each with both launches."""
    launches = [
        launch(alone_ms, wall_ms, "warmup", (alone_ms / (wall_ms or alone_ms), 0), **fields)
    ]
    for _ in range(20):
        luck = math.exp(chance.gauss(0, noise))
        launches.append(launch(alone_ms * luck, (wall_ms or alone_ms) * luck, **fields))
        launches.append(shared(shared_ms * math.exp(chance.gauss(0, 0.003)), **fields))
    return launches


def judged(*candidate, seed=0, metric=CPU_TIME, last=(), **fields):
    """Against a baseline that takes 100 ms alone, and 110 ms when it shares."""
    chance = random.Random(seed)
    old = VariantSamples("old", [*rounds_of(100, 110, chance), *last])
    new = VariantSamples("new", rounds_of(*candidate, chance, **fields))
    test = for_placement(PairedTest(old, new, metric), "shared-core")
    return test.judge(Criteria(threshold=0.003, fail_above=0.05), 0.04, Parity(outcome="match"))


def test_the_ratio_is_of_the_shared_launches_and_the_medians_are_not():
    pair = judged(101, 111.1)
    assert (pair.verdict, pair.rounds, pair.metric) == ("slower", 20, "cpu_time")
    assert 1.005 < pair.ratio_ci[0] < 1.01 < pair.ratio_ci[1] < 1.015
    assert (pair.baseline_median, pair.candidate_median) == pytest.approx((100, 101), abs=2.5)
    assert "by CPU time on a shared core" in pair.statement


@pytest.mark.parametrize(
    ("candidate", "fields", "words"),
    [
        ((100, 121), {}, "by CPU time when each runs alone"),
        ((90, 111), {}, "by CPU time when each runs alone"),
        ((100, 110), {"wall_ms": 103, "noise": 0.1}, "by host clock when each runs alone"),
        ((100, 110), {"wall_ms": 300}, "new mostly waits"),
        ((100, 110), {"wall_ms": 60}, "new uses several cores"),
    ],
)
def test_there_is_no_verdict_where_sharing_misleads(candidate, fields, words):
    pair = judged(*candidate, **fields)
    assert (pair.verdict, pair.ratio, pair.gate) == ("invalid", None, None)
    assert words in pair.statement


@pytest.mark.parametrize(("shared_ms", "fields"), [(112, {"minor_faults": 900}), (117, {})])
def test_a_bias_that_noise_hides_gives_unlike_variants_no_narrow_interval(shared_ms, fields):
    low, high = judged(100, shared_ms, noise=0.2, **fields).ratio_ci
    assert low < 1 < shared_ms / 110 < high


def test_a_bias_of_sharing_is_not_reported_as_the_ratio_of_a_layout():
    def variant(name, shared_ms):
        launches = rounds_of(100, shared_ms, random.Random(0), noise=0.2)
        # The check cannot see the bias through this noise.
        for at, one in enumerate(launches[1:]):
            luck = 1 if one.shared or name == "old" else (0.7, 1, 1 / 0.7, 1, 1)[at // 8]
            times = {
                "wall_time_ms": one.wall_time_ms * luck,
                "user_time_ms": one.user_time_ms * luck,
            }
            launches[at + 1] = replace(one, layout=at // 2 % 4, **times)
        return VariantSamples(name, launches, layouts=RunLayouts())

    test = PairedTest(variant("old", 110), variant("new", 119), CPU_TIME)
    pair = for_placement(test, "shared-core").judge(Criteria(), 0.04, Parity(outcome="match"))
    assert pair.ratio == pytest.approx(1)
    assert [pair.layouts.as_linked_ratio, *(it.ratio for it in pair.layouts.ratios)] == [1] * 5


def test_placed_warm_ups_complete_the_check_of_a_short_comparison():
    def variant(name, shared_ms):
        warmups = [launch(ms, role="warmup", core=Core(0, False)) for ms in (300, 100, 100)]
        return VariantSamples(
            name, [*warmups, *[launch(100), shared(shared_ms)] * 2, *[shared(shared_ms)] * 6]
        )

    test = PairedTest(variant("old", 110), variant("new", 113), CPU_TIME)
    pair = for_placement(test, "shared-core").judge(Criteria(), 0.04, Parity(outcome="match"))
    assert pair.verdict == "invalid"
    assert "about 1.000 times by CPU time when each runs alone" in pair.statement


def test_variants_that_are_level_only_on_average_are_not_similar():
    old = [shared(100)] * 4
    assert are_similar(old, [shared(ms) for ms in (98, 103, 98, 103)])
    assert not are_similar(old, [shared(ms) for ms in (80, 125, 80, 125)])


def test_agreeing_launches_are_seldom_refused():
    assert sum(judged(100, 110, seed=seed).verdict == "invalid" for seed in range(100)) <= 2


def test_a_round_that_was_interrupted_before_its_shared_launch_is_left_out():
    assert judged(101, 111.1, last=[launch(100)]) == judged(101, 111.1)


def test_memory_needs_no_check():
    pair = judged(100, 110, wall_ms=300, metric=PEAK_MEMORY, peak_rss_bytes=2 << 20)
    assert (pair.verdict, pair.ratio) == ("slower", pytest.approx(2))

"""Replays recorded noise through the real engine and the real stopping rule."""

import random
from dataclasses import dataclass
from statistics import fmean, median

from csperf.analysis.geomeans import geomeans
from csperf.analysis.paired_test import PairedTest, VariantSamples
from csperf.engine.loop import Engine
from csperf.engine.rules import FixedWarmup
from csperf.engine.verdict_rule import VerdictRule
from csperf.model.comparison import Parity
from csperf.model.criteria import Criteria
from csperf.model.launch import Launch
from csperf.model.metrics import HOST_TIME
from csperf.model.plan import Plan
from csperf.workflows.compare.request import Request
from csperf.workflows.suite.tasks import Task, bonferroni

from support import FIXTURES


def recording(name):
    return [float(line) for line in (FIXTURES / f"noise/{name}.txt").read_text().split()]


NOISE = {name: recording(name) for name in ("quiet", "busy")}


@dataclass
class Replayed:
    """Whichever variant the engine launches next gets the recording's next time."""

    times: object
    factor: float

    def sample(self, role):
        yield Launch(role=role, wall_time_ms=next(self.times) * self.factor)


def compare(targets, criteria, seed, **options):
    """Each candidate's Pair against the first target."""
    return pairs_and_level(targets, criteria, seed, **options)[0]


def pairs_and_level(targets, criteria, seed, fixed_rounds=30, **options):
    """The level is the chance of a miss that was left to each interval."""

    def paired_tests():
        first, *others = (VariantSamples(str(at), launches) for at, launches in enumerate(taken))
        return [PairedTest(first, other, HOST_TIME) for other in others]

    taken = [[] for _ in targets]
    rule = VerdictRule(paired_tests, criteria, fixed_rounds=fixed_rounds)
    fewest = rule.fewest_rounds
    engine = Engine(targets, FixedWarmup(0), rule, seed=seed, fewest_rounds=fewest, **options)
    taken = [samples.launches for samples in engine.samples]
    reason = engine.run()
    level = rule.level(len(taken[0]), reason)
    return [
        paired_test.judge(criteria, level, Parity(outcome="unchecked"))
        for paired_test in paired_tests()
    ], level


def replays(noise, factors, count, **criteria):
    generator = random.Random(f"{noise} {factors}")
    for seed in range(count):
        start = generator.randrange(len(NOISE[noise]) - 200 * len(factors))
        times = iter(NOISE[noise][start:])
        yield compare([Replayed(times, factor) for factor in factors], Criteria(**criteria), seed)


@dataclass
class Rates:
    different: float
    slower: float
    gate_failed: float
    covered: float
    median_rounds: float


def rates(noise, factor, count=1000, **criteria):
    pairs = [pair for (pair,) in replays(noise, (1, factor), count, **criteria)]
    return Rates(
        different=fmean(pair.verdict in ("faster", "slower") for pair in pairs),
        slower=fmean(pair.verdict == "slower" for pair in pairs),
        gate_failed=fmean(pair.gate == "fail" for pair in pairs),
        covered=fmean(pair.ratio_ci[0] <= factor <= pair.ratio_ci[1] for pair in pairs),
        median_rounds=median(pair.rounds for pair in pairs),
    )


def suite_rates(noise, members, count):
    """For suites of identical code: how often any verdict, and the mean's, is a difference."""
    tasks = [Task("", Request((), Plan(name="", backend="")), "", "")] * members
    confidence = bonferroni(tasks)[0].work.criteria.confidence
    pairs = [pair for (pair,) in replays(noise, (1, 1), members * count, confidence=confidence)]
    suites = [pairs[at::count] for at in range(count)]
    different = ("faster", "slower")
    return (
        fmean(any(pair.verdict in different for pair in suite) for suite in suites),
        fmean(next(geomeans(suite, 0.01)).verdict in different for suite in suites),
    )


@dataclass
class DriftRates:
    different: float
    # Called different, and with no word of drift in the claim.
    unqualified: float
    beyond_allowance: float
    drift_of_one_in_twenty: float


def judged_apart(first, later, allowance):
    """Two runs' times, as `diff` judges them."""
    runs = (
        VariantSamples(name, [Launch(role="trial", wall_time_ms=time) for time in times])
        for name, times in (("first", first), ("later", later))
    )
    test = PairedTest(*runs, HOST_TIME)
    return test.judge(Criteria(drift=allowance), 0.05, Parity(outcome="match"))


def drift_rates(times, allowance, launches_apart=None):
    """For pairs of 15-trial runs of the same program, 10 s apart."""
    generator, gap = random.Random(0), launches_apart or round(10_000 / fmean(times))
    starts = [generator.randrange(len(times) - gap - 15) for _ in range(1000)]
    runs = [(times[at : at + 15], times[at + gap : at + gap + 15]) for at in starts]
    drifts = sorted(abs(median(later) / median(first) - 1) for first, later in runs)
    pairs = (judged_apart(*both, allowance) for both in runs)
    different = [pair for pair in pairs if pair.verdict in ("faster", "slower")]
    return DriftRates(
        different=len(different) / len(runs),
        unqualified=sum("may_be_drift" not in pair.caveats for pair in different) / len(runs),
        beyond_allowance=fmean(drift > allowance for drift in drifts),
        drift_of_one_in_twenty=drifts[-len(drifts) // 20],
    )

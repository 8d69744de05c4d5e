"""Runs tune's own search, race and confirmation on Targets that give known times with noise."""

import itertools
import random
from statistics import median

from msgspec.structs import replace

from csperf.analysis.paired_test import PairedTest, VariantSamples, judge_together
from csperf.analysis.search.searcher import Search
from csperf.analysis.tuning import concluded
from csperf.engine.loop import Engine
from csperf.engine.rules import FixedWarmup
from csperf.engine.verdict_rule import VerdictRule
from csperf.model.comparison import Parity
from csperf.model.criteria import Criteria
from csperf.model.launch import Launch
from csperf.model.metrics import HOST_TIME
from csperf.options.table import DEFAULT_SEARCH_TRIALS, MOST_SEARCH_JOBS
from csperf.report.tuning_words import configuration_name
from csperf.workflows.tune.giving_up import GiveUpRule
from csperf.workflows.tune.procedure import run_finals, search
from csperf.workflows.tune.request import Budget

from support.tunings import broke, raced, searched, tile, worked

# For the fields of a comparison that no time decides.
_COMPARISON = raced((tile(1), 1), (tile(2), 2))


class NoisyTarget:
    def __init__(self, time, noise, rng):
        self._draw = lambda: time * rng.lognormvariate(0, noise)

    def sample(self, role):
        yield Launch(role=role, wall_time_ms=self._draw())


class ReplayedBench:
    """`time_of` gives a configuration's true time, or None if it fails."""

    batch_size = MOST_SEARCH_JOBS

    def __init__(self, time_of, noise, seed):
        self._time_of, self._noise, self._seed = time_of, noise, seed
        self._rng = random.Random(seed)

    def searched(self, space, default, budget):
        done = list(self.evaluate([default], None))
        search(self, Search(space, self._seed, budget), searched(done), Budget(budget), done.append)
        return searched(done)

    def concluded(self, tuning):
        configurations, race, confirmation = run_finals(self, tuning, Criteria())
        return concluded(replace(tuning, configurations=configurations), race, confirmation)

    def evaluate(self, batch, best):
        return [self._evaluated(axes, best) for axes in batch]

    def compare(self, stage, entrants, criteria):
        names, launches = list(map(configuration_name, entrants)), [[] for _ in entrants]
        samples = map(VariantSamples, names, launches)
        tests = [PairedTest(*two, HOST_TIME) for two in itertools.combinations(samples, 2)]
        rule = VerdictRule(lambda: tests, criteria, criteria.max_rounds)
        reason = self._run(entrants, rule, launches)
        level = rule.level(len(launches[0]), reason)
        pairs = judge_together([(test, Parity(outcome="match")) for test in tests], criteria, level)
        medians = ({HOST_TIME.name: median(HOST_TIME.series(each))} for each in launches)
        variants = (
            replace(_COMPARISON.variants[0], name=name, axes=axes, medians=found)
            for name, axes, found in zip(names, entrants, medians, strict=True)
        )
        return replace(
            _COMPARISON,
            criteria=criteria,
            rounds=len(launches[0]),
            variants=tuple(variants),
            comparisons=tuple(pairs),
        )

    def _evaluated(self, axes, best):
        if self._time_of(axes) is None:
            return broke(axes, "failed", "it failed in the recording")
        launches = []
        rule = GiveUpRule(lambda: HOST_TIME.series(launches), DEFAULT_SEARCH_TRIALS, best)
        self._run([axes], rule, [launches])
        return worked(axes, median(HOST_TIME.series(launches)), stopped_early=rule.gave_up)

    def _run(self, configurations, rule, launches):
        return Engine(
            [NoisyTarget(self._time_of(axes), self._noise, self._rng) for axes in configurations],
            FixedWarmup(0),
            rule,
            seed=self._rng.getrandbits(32),
            on_launch=lambda at, launch: launches[at].append(launch),
        ).run()

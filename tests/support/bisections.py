"""Histories, and races on them that take no time."""

import itertools
import math
import random
from statistics import NormalDist, fmean

import msgspec

from csperf.analysis.bisection.conclusion import Replay, concluded
from csperf.analysis.bisection.search import Search
from csperf.analysis.bisection.stopping import LEVEL, is_side_clear
from csperf.analysis.verdict import Ratio
from csperf.model.bisection import Bisection, Commit, Race
from csperf.model.comparison import Pair, Parity
from csperf.model.criteria import Criteria
from csperf.model.metrics import HOST_TIME
from csperf.model.record import Notice
from csperf.model.tuning import Invocation, Objective


def linear(count):
    """c0 is the good end, and the last is the bad one."""
    return {"c0": (), **{f"c{n}": (f"c{n - 1}",) for n in range(1, count + 1)}}


class FakeRaces:
    """`changes` give the ratio that each commit brings. `noise` is that of one launch.

    `lies` give a commit another ratio in the race of that number, as a disturbance would.
    """

    def __init__(self, parents, changes, broken=(), noise=0.002, seed=0, lies=None, rate=False):
        self.parents, self.broken, self.lies, self.rate = parents, {*broken}, lies or {}, rate
        self.noise, self.random = noise, random.Random(seed)
        self.launches, self.requests = 0, []
        has = {}
        for commit, own in parents.items():
            has[commit] = {commit}.union(*(has[parent] for parent in own))
        self.levels = {
            commit: sum(math.log(ratio) for it, ratio in changes.items() if it in has[commit])
            for commit in parents
        }

    def __call__(self, request):
        lies = self.lies.get(len(self.requests), {})
        self.requests.append(request)
        stage, commits, folder = request.stage, request.commits, f"race{len(self.requests)}"
        if broken := self.broken.intersection(commits):
            error = Notice("build_failed", f"{min(broken)}: it does not build")
            return Race(stage=stage, commits=commits, folder=folder, comparisons=(), error=error)
        samples, most = {commit: [] for commit in commits}, min(request.most_rounds or 200, 200)
        for rounds in (*(n for n in (10, 15, 20, 30, 50, 80, 128) if n < most), most):
            for commit, own in samples.items():
                level = self.levels[commit] + math.log(lies.get(commit, 1))
                own += (self.random.gauss(level, self.noise) for _ in range(rounds - len(own)))
            # A tenth of the chance of a miss for each look, much as the real rule spends it.
            ratios = self._ratios(samples, (1 - request.confidence) / (len(commits) - 1) / 10)
            if request.gap and is_side_clear(request.gap, *self._ratios(samples, LEVEL)):
                break
            if all(ratio.is_clear(Criteria(threshold=request.threshold)) for ratio in ratios):
                break
        self.launches += rounds * len(commits)
        pairs = (
            self._pair(*commits[at : at + 2], ratio, request.threshold, rounds)
            for at, ratio in enumerate(ratios)
        )
        return Race(stage=stage, commits=commits, folder=folder, comparisons=tuple(pairs))

    def _ratios(self, samples, level):
        rounds = min(map(len, samples.values()))
        margin = NormalDist().inv_cdf(1 - level / 2) * self.noise * math.sqrt(2 / rounds)
        means = itertools.pairwise(map(fmean, samples.values()))
        return [
            Ratio(math.exp(it), (math.exp(it - margin), math.exp(it + margin)), not self.rate)
            for it in (after - before for before, after in means)
        ]

    def _pair(self, baseline, candidate, ratio, threshold, rounds):
        return Pair(
            baseline=baseline,
            candidate=candidate,
            metric="host_time",
            unit="ms",
            clock="host",
            self_reported=False,
            higher_is_better=self.rate,
            baseline_median=10.0,
            candidate_median=10 * ratio.estimate,
            ratio=ratio.estimate,
            ratio_ci=ratio.interval,
            rounds=rounds,
            interleaved=True,
            output_parity="match",
            output=Parity(outcome="match"),
            identical_builds=False,
            verdict=ratio.verdict(threshold),
            flaw=None,
            gate=None,
            statement=f"{candidate} is {ratio.estimate:.3f} times {baseline}.",
        )

    def bisect(self, saved=(), outside=("c0",), reverts=None, tool_version="0", **fields):
        """`reverts` give the commit that each revert names in its subject."""
        subjects = {it: f'Revert "{undone}"' for it, undone in (reverts or {}).items()}
        outline = Bisection(
            schema_version=1,
            tool_version=tool_version,
            name="fake",
            started_utc="",
            status="complete",
            exit_code=0,
            range="good..bad",
            good="c0",
            bad=list(self.parents)[-1],
            invocation=Invocation(variant="fake", options={}),
            seed=0,
            objective=Objective.of(HOST_TIME),
            threshold=0.01,
            confidence=0.95,
            commits=tuple(
                Commit(
                    commit=it,
                    parents=() if it in outside else own,
                    outside=it in outside,
                    subject=subjects.get(it, it),
                )
                for it, own in self.parents.items()
            ),
            **fields,
        )
        replay = Replay(saved, self)
        Search(outline, replay).run()
        return concluded(msgspec.structs.replace(outline, races=tuple(replay.races)))

"""Judges variants that ran at once on one core, and checks that against their ordinary launches.

Programs that share a core evict each other's data from its caches. That costs similar programs
the same, and cancels in their ratio; for others it does not.
"""

import math
import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import cycle, pairwise
from statistics import median

import msgspec

from csperf.analysis.core_use import is_parallel, mostly_waits
from csperf.analysis.paired_test import PairedTest, VariantSamples
from csperf.analysis.replicates import replicated_shift
from csperf.analysis.verdict import Ratio
from csperf.model.comparison import Pair, Parity
from csperf.model.criteria import Criteria, InvalidReason
from csperf.model.launch import Launch
from csperf.model.layouts import PairLayouts
from csperf.model.metrics import CPU_TIME, HOST_TIME, NAMED, Metric
from csperf.model.placement import PlacementChoice

# Sharing leaves the counts as they are. It changes the CPU time, which is therefore checked.
UNSPOILED_METRICS = (CPU_TIME.name, "peak_memory", "instruction_count", "branch_instructions")

_SIMILAR_TIME, _SIMILAR_ROUND = 0.04, 0.06
_SIMILAR_MEMORY = 0.1
# Where its pages land changes these by so much from launch to launch.
_FAULT_SLACK, _RESIDENT_SLACK_BYTES = 8, 256 << 10
# The chance, at each test, that a clock's ordinary launches disagree by luck.
_CHECK_LEVEL = 0.01
# A smaller bias is no disagreement. A launch's fixed costs weigh differently on the two clocks.
_LEAST_BIAS, _LEAST_BIAS_OF_EFFECT = 0.005, 0.1
_MOST_WARMUPS_CHECKED = 2
_INSTEAD = "so --placement shared-core gives no verdict; leave that option out"


def for_placement(test: PairedTest, placement: PlacementChoice) -> PairedTest:
    if placement != "shared-core" or test.baseline.harness:  # which refuses that placement
        return test
    return replace(
        SharedCoreTest(**vars(test)),
        baseline=_whole_rounds(test.baseline),
        candidate=_whole_rounds(test.candidate),
        metric=of_shared_launches(test.metric),
    )


class SharedCoreTest(PairedTest):
    """Its medians are always those of the ordinary launches.

    Only similar variants get the ratio of their shared launches. Others get the ordinary ratio,
    with an interval that spans both, since noise may hide a bias from the check.
    """

    def ratio(self, level: float, drift: float | None = None) -> Ratio | InvalidReason:
        shared = super().ratio(level)
        if not isinstance(shared, Ratio) or self.metric.name != CPU_TIME.name:
            return shared
        if reason := self._misfit() or self._disagreement(shared):
            return "no_ratio", f"{reason}, {_INSTEAD}"
        if self._is_trusted():
            return shared
        ordinary = PairedTest.ratio(replace(self, metric=CPU_TIME), level)
        if not isinstance(ordinary, Ratio):
            return ordinary
        if shared.interval is None or ordinary.interval is None:
            return replace(ordinary, interval=None)
        ends = (*shared.interval, *ordinary.interval)
        return replace(ordinary, interval=(min(ends), max(ends)))

    def judge(self, criteria: Criteria, level: float, parity: Parity) -> Pair:
        alone = NAMED[self.metric.name]
        first, second = (alone.series(variant.launches) for variant in self._variants())
        label = f"{alone.label} on a shared core" if self._is_trusted() else alone.label
        labelled = replace(self, metric=msgspec.structs.replace(self.metric, label=label))
        return msgspec.structs.replace(
            PairedTest.judge(labelled, criteria, level, parity),
            baseline_median=float(median(first)) if first else None,
            candidate_median=float(median(second)) if second else None,
        )

    def _layouts(self, ratio: Ratio | None, criteria: Criteria) -> tuple[PairLayouts | None, str]:
        """The ratios of the layouts come from the same launches as the ratio itself."""
        judged = self if self._is_trusted() else replace(self, metric=CPU_TIME)
        return PairedTest._layouts(judged, ratio, criteria)

    def _is_trusted(self) -> bool:
        launches = (variant.launches for variant in self._variants())
        return self.metric.name != CPU_TIME.name or are_similar(*launches)

    def _misfit(self) -> str | None:
        for variant in self._variants():
            if is_parallel(variant.launches):
                return f"{variant.name} uses several cores at once"
            if mostly_waits(variant.launches):
                return f"{variant.name} mostly waits, which its CPU time does not show"
        return None

    def _disagreement(self, shared: Ratio) -> str | None:
        """Compares the ratios round by round, so that each is of the same code layout.

        Host time is set against the CPU time of the very same launches, whose noise it shares.
        """
        both = (_checked_rounds(variant.launches) for variant in self._variants())
        rounds = list(zip(*both, strict=False))
        together = [_log_ratio(self.metric, old, new) for (_, old), (_, new) in rounds]
        by_cpu, by_host = (
            [_log_ratio(metric, old, new) for (old, _), (new, _) in rounds]
            for metric in (CPU_TIME, HOST_TIME)
        )
        least = _LEAST_BIAS + _LEAST_BIAS_OF_EFFECT * abs(math.log(shared.estimate))
        checks = (CPU_TIME, together, by_cpu), (HOST_TIME, by_cpu, by_host)
        for metric, claimed, found in checks if rounds else ():
            biases = map(operator.sub, claimed, found)
            bias = replicated_shift(biases, range(len(rounds)), _CHECK_LEVEL)
            if bias.interval and (bias.interval[0] > least or bias.interval[1] < -least):
                alone = shared.estimate / math.exp(bias.estimate)
                return (
                    f"{self.candidate.name} measures {shared.estimate:.3f} times "
                    f"{self.baseline.name} when they share a core, but about {alone:.3f} times by "
                    f"{metric.label} when each runs alone"
                )
        return None


def are_similar(first: Sequence[Launch], second: Sequence[Launch]) -> bool:
    """Whether two variants' shared launches took about the same time and memory."""
    both = ([launch for launch in it if launch.shared] for it in (first, second))
    shared = [
        pair for pair in zip(*both, strict=False) if pair[0].outcome == pair[1].outcome == "ok"
    ]
    metric = of_shared_launches(CPU_TIME)
    changes = [_log_ratio(metric, *pair) for pair in shared] or [0]
    # Programs that react differently to the machine's state can be level on average only.
    return (
        abs(median(changes)) <= math.log1p(_SIMILAR_TIME)
        and median(map(abs, changes)) <= math.log1p(_SIMILAR_ROUND)
        and use_similar_memory(first, second)
    )


def may_be_similar(pair: Pair) -> bool:
    """Whether its interval leaves room for a ratio at which sharing a core gains anything."""
    low, high = pair.ratio_ci or (1, 1)
    return low <= 1 + _SIMILAR_TIME and high >= 1 / (1 + _SIMILAR_TIME)


def use_similar_memory(first: Sequence[Launch], second: Sequence[Launch]) -> bool:
    """Huge pages hide memory from the faults, and a large program hides it from the peak."""
    faults = ([launch.minor_faults or 0 for launch in it] for it in (first, second))
    peaks = ([launch.peak_rss_bytes or 0 for launch in it] for it in (first, second))
    for series, slack in ((faults, _FAULT_SLACK), (peaks, _RESIDENT_SLACK_BYTES)):
        less, more = sorted(median(values or [0]) for values in series)
        if more > less * (1 + _SIMILAR_MEMORY) + slack:
            return False
    return True


def warmups_for_check(launches: Sequence[Launch]) -> list[Launch]:
    """The last warm-ups serve as ordinary launches, if they were placed like them.

    That leaves a short comparison more time for shared rounds. The very first launch never serves.
    """
    later = [it for it in launches if it.role == "warmup" and it.outcome == "ok"][1:]
    return [launch for launch in later[-_MOST_WARMUPS_CHECKED:] if launch.core]


def of_shared_launches(metric: Metric) -> Metric:
    def read(launch: Launch) -> float | None:
        return metric.read(msgspec.structs.replace(launch, timed=True)) if launch.shared else None

    return msgspec.structs.replace(metric, read=read)


def _whole_rounds(variant: VariantSamples) -> VariantSamples:
    """An interruption may come between a round's ordinary launch and its shared one."""
    ends = (at + 1 for at, launch in enumerate(variant.launches) if launch.shared)
    return replace(variant, launches=variant.launches[: max(ends, default=0)])


def _checked_rounds(launches: Sequence[Launch]) -> Iterator[tuple[Launch, Launch]]:
    """Each ordinary launch with the shared one of its round. A warm-up gets one as linked."""
    as_linked = [it for it in launches if it.shared and it.outcome == "ok" and not it.layout]
    yield from zip(warmups_for_check(launches), cycle(reversed(as_linked)), strict=False)
    for ordinary, shared in pairwise(launches):
        if ordinary.timed and ordinary.role == "trial" and shared.shared and shared.outcome == "ok":
            yield ordinary, shared


def _log_ratio(metric: Metric, baseline: Launch, candidate: Launch) -> float:
    first, second = metric.read(baseline), metric.read(candidate)
    return math.log(second / first) if first and second else 0.0

"""--explain: samples the variants in shuffled rounds, once all the timed launches are over."""

import contextlib
import itertools
import random
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from csperf.analysis.explain.breakdown import (
    VariantEvidence,
    breakdown_of,
    why_not_sampled,
)
from csperf.analysis.explain.explaining import with_explanations
from csperf.engine.target import Target
from csperf.model.comparison import Comparison, Pair
from csperf.model.criteria import DEFAULT_CONFIDENCE
from csperf.model.errors import CsperfError, LaunchError
from csperf.model.function_samples import Profile
from csperf.model.launch import Launch
from csperf.model.metrics import CPU_TIME, HOST_TIME
from csperf.store.files import reason
from csperf.store.function_samples import write_profiles
from csperf.targets.function.profiler import FunctionProfiler
from csperf.targets.function.target import FunctionTarget
from csperf.targets.process_target import ProcessTarget
from csperf.targets.profilers import ProgramProfiler, Sampling
from csperf.workflows.run.measurement import Measurement

_MOST_SECONDS = 6.0
_FEWEST_ROUNDS, _MOST_ROUNDS = 6, 300
# With this many rounds and samples of each variant, more would add little.
_ENOUGH_ROUNDS, _ENOUGH_SAMPLES = 16, 10_000
_MOST_BENCHMARKS = 3
# The largest change may be within its noise, and the next then comes first.
_FUNCTIONS_LISTED = 2

Profiler = ProgramProfiler | FunctionProfiler
# A variant's name, and the benchmark inside it.
_Key = tuple[str, str | None]


class Explainer:
    """`judge` gives the pairs as they stand. No failure here costs a verdict."""

    def __init__(self, judge: Callable[[], Sequence[Pair]]) -> None:
        self._judge = judge
        self._measurements: dict[str, Measurement] = {}
        self._profilers: dict[_Key, Profiler] = {}
        self._profiles: dict[_Key, Profile] = {}
        self._stored: dict[str, list[Profile]] = {}

    def sample(self, prepared: Sequence[tuple[Measurement, Target]]) -> None:
        self._measurements = {it.job.plan.name: it for it, _ in prepared}
        targets = {it.job.plan.name: target for it, target in prepared}
        pairs = _to_sample(self._judge())
        if not pairs:
            return
        first = prepared[0][0].job
        first.display.stage("Sampling functions")
        seconds = min(_MOST_SECONDS, first.plan.schedule.max_time_s or _MOST_SECONDS)
        with tempfile.TemporaryDirectory(prefix="csperf-samples-") as scratch:
            sampling = Sampling(Path(scratch))
            for key in dict.fromkeys(key for pair in pairs for key in _keys(pair)):
                with self._noting_failure(key):
                    self._profilers[key] = self._profiler(key, targets[key[0]], sampling)
            self._agree_on_returns()
            self._take_rounds(time.monotonic() + seconds, random.Random(first.plan.seed))
        for key, profiler in self._profilers.items():
            self._profiles[key] = replace(profiler.profile(), benchmark=key[1])
        self._add_code(pairs)
        self._store()

    def explained(self, comparison: Comparison, measurements: Sequence[Measurement]) -> Comparison:
        by_name = {it.job.plan.name: it for it in measurements}
        return with_explanations(comparison, _evidence(by_name, self._stored))

    def _profiler(self, key: _Key, target: Target, sampling: Sampling) -> Profiler:
        measurement = self._measurements[key[0]]
        if isinstance(target, FunctionTarget):
            return FunctionProfiler(target, measurement.job.plan.seed)
        # Another package's subclass may launch something other than its invocation.
        if isinstance(target, ProcessTarget) and type(target).sample is ProcessTarget.sample:
            timed = _trials(measurement)
            return ProgramProfiler(measurement.job, target, timed, sampling, key[1])
        raise LaunchError("it has no host code of its own that csperf starts")

    @contextlib.contextmanager
    def _noting_failure(self, key: _Key) -> Iterator[None]:
        try:
            yield
        except (CsperfError, OSError) as error:
            text = reason(error) if isinstance(error, OSError) else str(error).partition("\n")[0]
            secrets = self._measurements[key[0]].job.folder.secrets
            self._profiles[key] = Profile(benchmark=key[1], failure=secrets.in_message(text))
            self._profilers.pop(key, None)

    def _agree_on_returns(self) -> None:
        functions = {k: it for k, it in self._profilers.items() if isinstance(it, FunctionProfiler)}
        can_all = True
        for key, profiler in functions.items():
            with self._noting_failure(key):
                can_all = can_all and profiler.can_see_returns()
        for profiler in functions.values():
            profiler.sees_returns = can_all

    def _take_rounds(self, deadline: float, order: random.Random) -> None:
        """They go through the layouts that the verdict is about."""
        trials = (it for variant in self._measurements.values() for it in _trials(variant))
        layouts = itertools.cycle(sorted({launch.layout or 0 for launch in trials}))
        for done in range(_MOST_ROUNDS):
            is_late = done >= _FEWEST_ROUNDS and time.monotonic() > deadline
            has_enough = done >= _ENOUGH_ROUNDS and all(map(_has_enough, self._profilers.values()))
            if is_late or has_enough or len(self._profilers) < 2:
                return
            layout = next(layouts)
            for key in order.sample(list(self._profilers), len(self._profilers)):
                with self._noting_failure(key):
                    self._profilers[key].sample(layout)

    def _add_code(self, pairs: Sequence[Pair]) -> None:
        """It is listed before the programs are removed."""
        evidence = _evidence(self._measurements, self._by_variant())
        wanted: defaultdict[_Key, list[str]] = defaultdict(list)
        for pair in pairs:
            found = breakdown_of(pair, evidence, 1 - DEFAULT_CONFIDENCE)
            changes = () if isinstance(found, str) else found.changes
            names = [it.name for it in changes if it.kind == "function"][:_FUNCTIONS_LISTED]
            for key in _keys(pair):
                wanted[key] += names
        for key, profiler in self._profilers.items():
            if isinstance(profiler, ProgramProfiler):
                names = list(dict.fromkeys(wanted[key]))
                self._profiles[key] = profiler.with_code(self._profiles[key], names)

    def _store(self) -> None:
        """Nothing is claimed from samples that `verify` would not find."""
        for name, profiles in self._by_variant().items():
            with contextlib.suppress(OSError):
                write_profiles(self._measurements[name].job.folder, profiles)
                self._stored[name] = profiles

    def _by_variant(self) -> dict[str, list[Profile]]:
        profiles: defaultdict[str, list[Profile]] = defaultdict(list)
        for (name, _), profile in self._profiles.items():
            profiles[name].append(profile)
        return profiles


def _to_sample(pairs: Sequence[Pair]) -> list[Pair]:
    """A device's kernels are known from the traces."""
    on_host = (HOST_TIME.name, CPU_TIME.name)
    sound = [pair for pair in pairs if pair.metric in on_host and not why_not_sampled(pair)]
    changed = sorted(
        (pair for pair in sound if pair.benchmark and pair.verdict in ("faster", "slower")),
        key=lambda pair: (pair.verdict != "slower", -max(pair.ratio or 1, 1 / (pair.ratio or 1))),
    )
    benchmarks = list(dict.fromkeys(pair.benchmark for pair in changed))[:_MOST_BENCHMARKS]
    return [pair for pair in sound if pair.benchmark in (None, *benchmarks)]


def _trials(measurement: Measurement) -> list[Launch]:
    return [it for it in measurement.samples.launches if it.role == "trial" and it.timed]


def _keys(pair: Pair) -> tuple[_Key, _Key]:
    return (pair.baseline, pair.benchmark), (pair.candidate, pair.benchmark)


def _has_enough(profiler: Profiler) -> bool:
    counts = (sum(it.cpu_ms.values()) / it.period_ms for it in profiler.launches)
    return sum(counts) >= _ENOUGH_SAMPLES


def _evidence(
    measurements: Mapping[str, Measurement], profiles: Mapping[str, Sequence[Profile]]
) -> dict[str, VariantEvidence]:
    return {
        name: VariantEvidence(measurement.samples.launches, profiles.get(name, ()))
        for name, measurement in measurements.items()
    }

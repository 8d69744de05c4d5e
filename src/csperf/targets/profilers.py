"""Samples a whole program in launches that are not timed."""

import os
import random
import shutil
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import median

import msgspec

from csperf.analysis.benchmarks import repetition_ms
from csperf.model.errors import LaunchError, MissingError
from csperf.model.explanation import Sampler
from csperf.model.function_samples import Profile
from csperf.model.launch import Launch
from csperf.model.text import signal_name
from csperf.native.parts import SAMPLER
from csperf.system.launcher import Finished, Invocation
from csperf.system.native_cache import native_path
from csperf.system.profiling.address_space import Binaries
from csperf.system.profiling.collecting import Collector
from csperf.system.profiling.records import (
    Event,
    Kind,
    read_events,
    sampled_ms,
    without_system_calls,
)
from csperf.targets.google_benchmark.target import BenchmarkTarget
from csperf.targets.job import Job
from csperf.targets.process_target import ProcessTarget

_SHORTEST_PERIOD_MS = 0.2
_USUAL_STACK_PERIOD_MS = 0.8
_MOST_SAMPLES, _MOST_STACKS, _FEWEST_STACKS = 5000, 400, 4
_RATE_LIMIT = Path("/proc/sys/kernel/perf_event_max_sample_rate")
# A benchmark's last run lasts at least this long, and comes after all of its set-up.
_BENCHMARK_S = 0.1
# These fix its length, and in a shorter one the samples are mostly of the process's start and end.
_OWN_LENGTHS, _SHORTEST_OWN_MS = ("/iterations:", "/min_time:"), 10
# The kernel splits CPU time into user and system by its ticks, which takes a few of them.
_LEAST_CHECKED_MS = 40
_LEAST_SAMPLED_SHARE = 0.25
_TIMEOUT_FACTOR = 3
# The two clocks differ a little, as in whether time stolen from a virtual machine counts.
_MOST_WATCHED_SHARE = 1.25


class Sampling:
    """What the variants share, so that all are sampled alike."""

    def __init__(self, scratch: Path) -> None:
        self.samplers: list[Sampler] = ["perf_event", "ptrace"]
        self.refusals: list[str] = []
        self.binaries = Binaries()
        self.output = scratch / "samples"


class ProgramProfiler:
    def __init__(
        self,
        job: Job,
        target: ProcessTarget,
        timed: Sequence[Launch],
        sampling: Sampling,
        benchmark: str | None = None,
    ) -> None:
        """It is launched as the `timed` launches were."""
        if shutil.which("readelf") is None:
            raise MissingError("readelf is missing; install binutils")
        if benchmark and "/manual_time" in benchmark:
            raise LaunchError("the benchmark reports a time of its own")
        self._job, self._target, self._sampling = job, target, sampling
        self._benchmark = benchmark
        self._last_ms = _last_run_ms(benchmark, timed) if benchmark else None
        self._program = str(native_path(SAMPLER))
        self._collector = Collector(sampling.binaries)
        self.launches = self._collector.launches
        self._random = random.Random(job.plan.seed)
        self._core = next((it.core for it in timed if it.core and it.core.confined), None)
        self._sampler: Sampler | None = None
        self._launches_with_unreaped = 0
        cpu_ms = median((it.user_time_ms or 0) + (it.system_time_ms or 0) for it in timed)
        cpu_ms = max(cpu_ms, _BENCHMARK_S * 1e3) if benchmark else cpu_ms
        self._period_ms = max(_shortest_period_ms(), cpu_ms / _MOST_SAMPLES)
        usual_ms = min(_USUAL_STACK_PERIOD_MS, cpu_ms / _FEWEST_STACKS)
        self._stack_period_ms = max(self._period_ms, usual_ms, cpu_ms / _MOST_STACKS)

    def sample(self, layout: int) -> None:
        layout, invocation = self._target.return_to_layout(layout)
        if self._benchmark and isinstance(self._target, BenchmarkTarget):
            invocation = self._target.invocation_for(self._benchmark, _BENCHMARK_S)
        # With one period, each launch would be sampled at the same points.
        stretch = self._random.uniform(1, 1.2)
        finished, events = self._launch(invocation, stretch)
        if finished.outcome != "ok":
            raise LaunchError(self._failure(finished))
        if not events or events[0].kind != Kind.END:
            raise LaunchError("its samples could not be written; make room in TMPDIR")
        user_ms, system_ms, watched_ms = (time_ns / 1e6 for time_ns in events[0].values)
        events = without_system_calls(events, user_ms / (user_ms + system_ms or 1))
        if user_ms > _LEAST_CHECKED_MS and sampled_ms(events) < _LEAST_SAMPLED_SHARE * user_ms:
            raise LaunchError(
                "most of its time gave no samples, as when a program is set-user-ID, or sleeps "
                "every few microseconds under ptrace"
            )
        cpu_ms = user_ms + system_ms
        if watched_ms > _MOST_WATCHED_SHARE * cpu_ms:  # nobody waited for some child
            cpu_ms = watched_ms
            self._launches_with_unreaped += 1
        self._collector.add(events, cpu_ms, self._period_ms * stretch, layout, self._last_ms)

    def profile(self) -> Profile:
        return msgspec.structs.replace(
            self._collector.profile(),
            sampler=self._sampler,
            has_unreaped_child=self._launches_with_unreaped > len(self.launches) / 2,
        )

    def with_code(self, profile: Profile, names: Iterable[str]) -> Profile:
        """Adds the machine code of these functions, unless their file holds a secret."""
        secrets = self._job.folder.secrets.sought_in_files(self._job.plan.compiler_flags)

        def may_show(path: str) -> bool:
            try:
                return not (secrets and any(map(Path(path).read_bytes().__contains__, secrets)))
            except OSError:
                return False

        listings = (it for name in names for it in self._collector.listings(name, may_show))
        return msgspec.structs.replace(profile, listings=tuple(listings))

    def _launch(self, invocation: Invocation, stretch: float) -> tuple[Finished, list[Event]]:
        sampling = self._sampling
        periods = [round(ms * stretch * 1e6) for ms in (self._period_ms, self._stack_period_ms)]
        while sampling.samplers:
            self._sampler = sampler = sampling.samplers[0]
            words = (sampler, str(sampling.output), *map(str, periods), invocation.program)
            sampled = replace(
                invocation,
                program=self._program,
                arguments=[self._program, *words, *invocation.arguments],
                timeout_s=invocation.timeout_s and invocation.timeout_s * _TIMEOUT_FACTOR,
                keep_all_output=False,
            )
            sampling.output.write_bytes(b"")
            finished = self._target.run_untimed(sampled, self._core)
            events = read_events(sampling.output.read_bytes())
            if not events or events[0].kind != Kind.DENIED:
                return finished, events
            reason = os.strerror(events[0].values[0])
            sampling.refusals.append(f"{sampling.samplers.pop(0)}: {reason}")
        raise LaunchError(
            f"neither perf_event_open nor ptrace is allowed here ({'; '.join(sampling.refusals)}); "
            "allow one of them"
        )

    def _failure(self, finished: Finished) -> str:
        code = finished.returncode
        ending = f"exited with code {code}" if code > 0 else f"got {signal_name(-code)}"
        if finished.outcome == "timeout":
            return "a sampled launch ran out of time; raise --timeout"
        if self._sampler == "ptrace":
            return f"a launch under ptrace {ending}; allow perf_event_open, which disturbs less"
        return f"a sampled launch {ending}"


def _last_run_ms(benchmark: str, timed: Sequence[Launch]) -> float:
    """How much of the end of a sampled launch lies in the benchmark's loop."""
    if not any(mark in benchmark for mark in _OWN_LENGTHS):
        return _BENCHMARK_S * 1e3
    length_ms = repetition_ms(it.benchmarks[benchmark] for it in timed if it.benchmarks)
    if length_ms < _SHORTEST_OWN_MS:
        raise LaunchError(
            f"the benchmark's own Iterations() or MinTime() ends it within {_SHORTEST_OWN_MS} ms; "
            "raise or remove that"
        )
    return min(length_ms, _BENCHMARK_S * 1e3)


def _shortest_period_ms() -> float:
    """Beyond its limit on the rate, the kernel would leave samples out without a count."""
    try:
        return max(_SHORTEST_PERIOD_MS, 2e3 / int(_RATE_LIMIT.read_text()))
    except (OSError, ValueError):
        return _SHORTEST_PERIOD_MS

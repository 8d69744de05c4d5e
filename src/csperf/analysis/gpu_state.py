"""The state of the GPU during the trials, from its sensors' samples."""

import bisect
from collections.abc import Iterable, Iterator, Sequence
from statistics import median
from typing import TypeVar

from csperf.model.launch import Launch
from csperf.model.record import Notice, Unmeasured
from csperf.model.run_record import Run
from csperf.model.sensors import GpuSample, GpuState
from csperf.model.text import counted

# The counter moves in steps of up to 100 ms.
_SHORTEST_FOR_ENERGY_MS = 1000
_IDLE = 0x1
_APPLICATION_CLOCKS = 0x2
# A card that has boosted as high as its voltage allows; the usual state of a healthy one.
_RELIABILITY = 0x400
_REASONS = {
    0x4: "power cap",
    0x8: "hardware slowdown",
    0x10: "sync boost",
    0x20: "thermal slowdown",
    0x40: "hardware thermal slowdown",
    0x80: "power brake",
    0x100: "display clock",
    0x200: "board limit",
}

Value = TypeVar("Value")


def gpu_state(run: Run) -> GpuState | None:
    samples = run.gpu_samples
    if not samples:
        return None
    during = list(_during_trials(samples, run.launches))
    loaded = [(trial, sample) for trial, sample in during if _is_under_load(sample)]
    busy = [sample for _, sample in loaded]
    masks = [(trial, _throttling(sample)) for trial, sample in loaded]
    bits = {1 << at for _, mask in masks for at in range(64) if mask >> at & 1}
    knows_reasons = any(sample.clock_reasons is not None for sample in busy)
    return GpuState(
        samples=len(samples),
        samples_under_load=len(busy),
        clock_mhz=_median(sample.clock_mhz for sample in busy),
        memory_clock_mhz=_median(sample.memory_clock_mhz for sample in busy),
        max_temperature_c=max(_known(sample.temperature_c for sample in busy), default=None),
        power_w=_median(sample.power_w for sample in busy),
        throttled=bool(bits) if knows_reasons else None,
        throttle_reasons=tuple(_REASONS.get(bit, f"reason {bit:#x}") for bit in sorted(bits)),
        throttled_trials=tuple(sorted({trial for trial, mask in masks if mask})),
        other_processes=_other_processes(run, [sample for _, sample in during]),
        energy_j=_energy_j(run),
    )


def sensor_warnings(run: Run) -> Iterator[Notice]:
    state = gpu_state(run)
    if state and state.throttled:
        yield Notice(
            "throttled",
            f"The GPU was throttled ({', '.join(state.throttle_reasons)}) in "
            f"{counted(len(state.throttled_trials), 'trial')}, which are kept and listed in "
            "gpu.throttled_trials. Let it cool, or lock its clocks lower.",
        )
    if state and state.other_processes:
        yield Notice(
            "gpu_shared",
            f"{counted(state.other_processes, 'other process')} used the GPU, and time spent "
            "waiting for them counts as kernel time. Stop them, or choose another --device.",
        )


def sensor_gaps(state: GpuState) -> Iterator[Unmeasured]:
    if state.throttled is None:
        reason = "The driver gives no throttle reasons."
        yield Unmeasured(
            "gpu.throttled",
            reason if state.samples_under_load else "No sample fell while the GPU was under load.",
        )
    if state.other_processes is None:
        yield Unmeasured(
            "gpu.other_processes", "The driver lists none, or under MIG those of every instance."
        )
    if state.energy_j is None:
        yield Unmeasured(
            "gpu.energy_j", "It needs an energy counter, and trials of a second or more."
        )


def _during_trials(
    samples: Sequence[GpuSample], launches: Sequence[Launch]
) -> Iterator[tuple[int, GpuSample]]:
    """Each sample that fell in a trial or its traced launch, after that trial's position."""
    times = [sample.time_ns for sample in samples]
    trial = -1
    for launch in launches:
        if launch.role == "trial" and launch.outcome == "ok":
            trial += launch.timed
            first, last = (
                bisect.bisect(times, launch.start_ns),
                bisect.bisect(times, _end_ns(launch)),
            )
            yield from ((trial, sample) for sample in samples[first:last])


def _end_ns(launch: Launch) -> float:
    return launch.start_ns + launch.wall_time_ms * (launch.calls or 1) * 1e6


def _is_under_load(sample: GpuSample) -> bool:
    if sample.clock_reasons is None:
        return bool(sample.busy_percent)
    return not sample.clock_reasons & _IDLE and sample.busy_percent != 0


def _throttling(sample: GpuSample) -> int:
    return (sample.clock_reasons or 0) & ~(_IDLE | _APPLICATION_CLOCKS | _RELIABILITY)


def _other_processes(run: Run, during: Sequence[GpuSample]) -> int | None:
    """By counting, since in a container the driver's process ids are not ours."""
    counts = _known([run.gpu_samples[0].processes])  # taken before the first launch
    if options := run.plan.function:
        # Our own stopped workers hold the GPU too, except before the baseline's has started.
        return max(counts, default=None) if options.seed in (None, run.plan.seed) else None
    ours = max((launch.trace.processes for launch in run.launches if launch.trace), default=0)
    if ours:
        counts += (max(0, count - ours) for count in _known(sample.processes for sample in during))
    return max(counts, default=None)


def _energy_j(run: Run) -> float | None:
    readings = [(s.time_ns, s.energy_mj) for s in run.gpu_samples if s.energy_mj is not None]
    trials = [x for x in run.launches if x.role == "trial" and x.timed and x.outcome == "ok"]
    if not trials or min(trial.wall_time_ms for trial in trials) < _SHORTEST_FOR_ENERGY_MS:
        return None

    def counter_at(time_ns: float) -> float | None:
        after = bisect.bisect(readings, time_ns, key=lambda reading: reading[0])
        if not 0 < after < len(readings):
            return None
        (early_ns, early), (late_ns, late) = readings[after - 1 : after + 1]
        return early + (late - early) * (time_ns - early_ns) / (late_ns - early_ns)

    spans = ((counter_at(trial.start_ns), counter_at(_end_ns(trial))) for trial in trials)
    return _median(
        (end - start) / 1e3
        for start, end in spans
        if start is not None and end is not None and end > start
    )


def _known(values: Iterable[Value | None]) -> list[Value]:
    return [value for value in values if value is not None]


def _median(values: Iterable[float | None]) -> float | None:
    known = _known(values)
    return float(median(known)) if known else None

"""`csperf advise`: gathers figures from saved runs, a profile and the command line."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from csperf.analysis.advice.assembly import advice_from
from csperf.analysis.advice.decision import Provenance
from csperf.analysis.advice.findings import Work, findings, typical_items
from csperf.analysis.advice.occupancy import occupancies, published_fp64_cost, warp_size
from csperf.model.advice import (
    Advice,
    Figure,
    Figures,
    Finding,
    Layout,
    Parallelism,
    Source,
)
from csperf.model.device import Device
from csperf.model.errors import CsperfError, StorageError, UnprovenError, UsageError
from csperf.model.limits import MIB
from csperf.model.profile import DeviceProfile
from csperf.model.text import duration
from csperf.store.profiles import read_profile
from csperf.store.saved import Loaded, SavedRun
from csperf.tracing.archive import UNREADABLE, unpack
from csperf.tracing.trace import DIRECTIONS, UNKNOWN_BYTES, Kind
from csperf.workflows.saved.loading import load

_DEFAULTS = {"launches": Figure(1, "estimated"), "launch_latency": Figure(0.01, "estimated")}


@dataclass(frozen=True)
class AdviceRequest:
    """`given` figures win over any others."""

    results: Sequence[Path] = ()
    given: dict[str, float] = field(default_factory=dict)
    profile: Path | None = None
    phase: str | None = None
    fp64: bool = False
    layout: Layout | None = None
    parallelism: Parallelism | None = None


def advise(question: AdviceRequest) -> Advice:
    results = [load(path) for path in question.results]
    on_cpu, on_device = _runs(results)
    if question.phase and on_cpu is None:
        raise UsageError(
            "--phase names a phase of a saved CPU run; give one, or use --phase-share in its place"
        )
    figures, notes = dict(_DEFAULTS), list[str]()
    profile = read_profile(question.profile) if question.profile else None
    if on_cpu:
        figures |= _of_cpu_run(on_cpu, question.phase, notes)
    device = on_device.run.devices[on_device.run.device or 0] if on_device else None
    kernels, copies = _work(on_device, notes) if on_device else ([], [])
    if on_device and device:
        figures |= _of_device_run(on_device, device, kernels)
    if profile:
        figures |= _of_profile(profile, question.fp64)
    elif question.fp64:
        raise UsageError(
            "--fp64 picks a profile's FP64 rate; give --device-profile, or leave it out and give "
            "that rate as --peak-flops"
        )
    notes += _caveats(device, profile)
    if on_cpu and on_device:
        before, after = (
            duration(s.summary.median_execution_time_ms or 0) for s in (on_cpu, on_device)
        )
        notes.append(
            f"Break-even leaves out start-up and host code. End to end, the CPU run took {before} "
            f"and the device run {after}; `csperf compare` judges that."
        )
    figures |= _marked("given", **question.given)
    if question.given.keys() & {"transfer_bytes", "link_bandwidth"}:
        figures.pop("transfer_time", None)  # it is then worked out from what was given
    found: list[Finding] = []
    if on_device and device and kernels:
        warp = warp_size(device.architecture) if device.type == "gpu" else None
        found += findings(on_device.summary, kernels, copies, figures["launch_latency"].value, warp)
    occupied = []
    if on_device and device and device.architecture:
        build = on_device.run.build
        occupied = occupancies(kernels, device.architecture, build.kernels if build else ())
    provenance = Provenance(
        [*_not_a_gpu(figures, device, profile), *_unlike_work(results, on_device)],
        _end_to_end_gain(on_cpu, on_device)
        if on_cpu and on_device and "cpu_time" not in question.given
        else None,
    )
    return advice_from(
        figures, question.layout, question.parallelism, found, occupied, notes, provenance
    )


def _not_a_gpu(
    figures: Figures, device: Device | None, profile: DeviceProfile | None
) -> Iterator[str]:
    """Of the device behind the kernel's time, be that measured or estimated from its ceilings."""
    source = "run"
    if device is None and profile is not None:
        ceilings = (figures[name].source for name in ("peak_flops", "memory_bandwidth"))
        device, source = profile.device if "measured" in ceilings else None, "profile"
    if device and device.type != "gpu":
        yield f"That is on {device.name}, which is not a GPU; give a GPU's {source} in its place."


def _unlike_work(results: Sequence[Loaded], on_device: SavedRun | None) -> Iterator[str]:
    if on_device and on_device.run.proof.refused:
        yield "But the device refused some launches, so its time may not be of all the work."
    pairs = (pair for it in results if it.comparison for pair in it.comparison.comparisons)
    if any(pair.output_parity == "mismatch" for pair in pairs):
        yield "But the two runs gave different answers, so their times are not of the same work."


def _end_to_end_gain(on_cpu: SavedRun, on_device: SavedRun) -> float | None:
    """None for a kernel file, whose host time is one launch and not a whole program."""
    before, after = (saved.summary.median_execution_time_ms for saved in (on_cpu, on_device))
    return before / after if before and after and on_device.run.kernel is None else None


def _runs(results: Sequence[Loaded]) -> tuple[SavedRun | None, SavedRun | None]:
    runs = [saved for result in results for saved in result.runs]
    for run in (saved.run for saved in runs):
        if run.status == "unverified":
            raise UnprovenError(
                f"{run.plan.name} has no proof of its device, so its times advise nothing"
            )
        if run.status != "ok":
            raise CsperfError(
                f"{run.plan.name} has the status {run.status}; give a run that succeeded"
            )
    on_cpu, on_device = (
        [s for s in runs if (s.summary.device is not None) == has] for has in (False, True)
    )
    if len(on_cpu) > 1 or len(on_device) > 1:
        raise UsageError("give at most one CPU run and one device run")
    return next(iter(on_cpu), None), next(iter(on_device), None)


def _marked(source: Source, **values: float | None) -> Figures:
    return {
        name: Figure(float(value), source) for name, value in values.items() if value is not None
    }


def _of_cpu_run(saved: SavedRun, name: str | None, notes: list[str]) -> Figures:
    summary = saved.summary
    figures = _marked("estimated", working_set=summary.peak_rss_bytes)
    phase = next((phase for phase in summary.phases if name in (None, phase.name)), None)
    if phase is None and name is not None:
        known = ", ".join(phase.name for phase in summary.phases) or "it has none"
        raise StorageError(f"{summary.name} has no phase {name!r}; {known}")
    if phase is None:
        notes.append(
            "The CPU run has no phases, so all of it is taken to move. Mark its hot part with NVTX."
        )
        return figures | _marked("measured", cpu_time=summary.median_execution_time_ms)
    notes.append(
        f"The part that moves is the phase {phase.name}, {phase.share:.0%} of the CPU run "
        "(--phase)."
    )
    wall_ms = phase.share * (summary.median_execution_time_ms or 0)
    return figures | _marked("measured", cpu_time=wall_ms, phase_share=phase.share)


def _of_device_run(saved: SavedRun, device: Device, kernels: Sequence[Work]) -> Figures:
    clock = saved.summary.device
    assert clock is not None
    is_timed = not clock.h2d_untimed_bytes and clock.h2d_ms is not None and clock.d2h_ms is not None
    return _marked("estimated", fp64_cost=published_fp64_cost(device.architecture)) | _marked(
        "measured",
        kernel_time=clock.time_ms,
        transfer_time=(clock.h2d_ms or 0) + (clock.d2h_ms or 0) if is_timed else None,
        transfer_bytes=clock.h2d_bytes + clock.d2h_bytes,
        launches=saved.summary.proof.kernel_launches,
        items=typical_items(kernels),
        working_set=(saved.run.kernel.buffer_bytes or None) if saved.run.kernel else None,
        device_memory=device.total_memory_mb and device.total_memory_mb * MIB,
    )


def _of_profile(profile: DeviceProfile, fp64: bool) -> Figures:
    if fp64 and profile.fp64_flops is None:
        raise CsperfError(f"{profile.device.name} has no FP64; leave out --fp64")
    links = [rate for rate in (profile.upload_bandwidth, profile.download_bandwidth) if rate]
    return _marked(
        "measured",
        peak_flops=profile.fp64_flops if fp64 else profile.fp32_flops,
        memory_bandwidth=profile.memory_bandwidth,
        link_bandwidth=min(links, default=None),
        launch_latency=profile.launch_latency_ms,
        device_memory=(profile.device.total_memory_mb or 0) * MIB or None,
        fp64_cost=profile.fp32_flops / profile.fp64_flops if profile.fp64_flops else None,
    )


def _caveats(device: Device | None, profile: DeviceProfile | None) -> Iterator[str]:
    for known in dict.fromkeys(
        d.name for d in (device, profile and profile.device) if d and d.type != "gpu"
    ):
        yield f"{known} is not a GPU, so its figures say nothing about a GPU's speed."
    if device and profile and device.name != profile.device.name:
        yield f"The run was on {device.name}, but the profile is of {profile.device.name}."


def _work(saved: SavedRun, notes: list[str]) -> tuple[list[Work], list[Work]]:
    """The kernels and the copies of the median trial."""
    traced = [x for x in saved.run.launches if x.role == "trial" and x.trace and x.trace_records]
    traced.sort(key=lambda launch: (launch.trace.time_ms or 0) if launch.trace else 0)
    extent = traced[len(traced) // 2].trace_records if traced else None
    try:
        trace = unpack((saved.read(extent) if extent else None) or b"")
    except UNREADABLE:
        fix = "`csperf verify` checks the folder" if saved.folder else "Give the run's folder"
        notes.append(f"The raw trace could not be read, so it was not examined. {fix}.")
        return [], []
    timed = trace.timed()
    columns = ["kind", "name", "host_ns", "start_ns", "end_ns", "amount", "group_size"]
    columns += ["registers", "shared_bytes"]
    rows = zip(
        trace.records[columns][timed].tolist(), trace.host_offsets()[timed].tolist(), strict=True
    )
    kernels, copies = [], []
    for (kind, name, issued, start, end, amount, group, registers, shared), offset in rows:
        times = (issued / 1e6, (start + offset) / 1e6, (end + offset) / 1e6)
        if kind == Kind.KERNEL:
            known = None if shared == UNKNOWN_BYTES else shared
            kernels.append(Work(trace.names[name], *times, amount, group, registers, known))
        elif kind in DIRECTIONS:
            copies.append(Work("copy", *times, 0, 0))
    return sorted(kernels, key=lambda work: work.start_ms), copies

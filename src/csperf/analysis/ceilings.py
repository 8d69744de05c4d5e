"""A device's ceilings, from a run of the calibration kernels."""

from collections.abc import Iterator

from csperf.model.device import Device
from csperf.model.errors import NoMetricError
from csperf.model.launch import Launch
from csperf.model.metrics import self_reported
from csperf.model.profile import DeviceProfile
from csperf.model.run_record import Run

# What the programs print: each kernel's bytes or operations, and the milliseconds of a launch.
WORK = ("memory", "fp32", "fp64", "upload", "download", "latency")
_RELEVANT_WARNINGS = ("busy_machine", "power_saving", "throttled", "gpu_shared", "runtime_kernels")
_DIRECTIONS = {"h2d": "upload", "d2h": "download"}


def device_profile(run: Run, device: Device) -> DeviceProfile:
    best: dict[str, float] = {}
    for name, rate in (found for launch in run.launches for found in _rates(launch)):
        best[name] = max(rate, best.get(name, 0))
    latencies = self_reported("latency").series(run.launches)  # of the untraced launches
    if not ({"memory", "fp32"} <= best.keys() and latencies):
        raise NoMetricError("the kernels' times were not collected; see `csperf doctor`")
    return DeviceProfile(
        schema_version=1,
        tool_version=run.tool_version,
        started_utc=run.started_utc,
        device=device,
        clock="host" if run.proof.outcome == "not_applicable" else "device",
        memory_bandwidth=best["memory"],
        fp32_flops=best["fp32"],
        fp64_flops=best.get("fp64"),
        upload_bandwidth=best.get("upload"),
        download_bandwidth=best.get("download"),
        launch_latency_ms=min(latencies),
        warnings=tuple(warning for warning in run.warnings if warning.code in _RELEVANT_WARNINGS),
    )


def _rates(launch: Launch) -> Iterator[tuple[str, float]]:
    trace, work = launch.trace, launch.reported or {}
    if trace is None or launch.outcome != "ok":
        return
    times = {kernel.name: kernel.total_ms for kernel in trace.kernels}
    times |= {phase.name: phase.total_ms for phase in trace.phases}
    yield from ((name, work[name] / ms * 1e3) for name, ms in times.items() if ms and name in work)
    for copies in trace.operations:
        if copies.direction and copies.total_ms:
            yield _DIRECTIONS[copies.direction], copies.bytes / copies.total_ms * 1e3

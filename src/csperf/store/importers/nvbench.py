"""NVBench's --json, of format 1 and from before it had a version. A state is a benchmark.

Its GPU times come from the program's own CUDA events, which is no proof, so they are self-reported.
"""

from collections.abc import Iterator
from typing import Any

import msgspec

from csperf.model.device import Device
from csperf.model.launch import Launch
from csperf.model.metrics import HOST_TIME
from csperf.model.plan import MetricChoice, StoredPlan
from csperf.model.record import Notice
from csperf.store.importers.common import (
    SKIPPED,
    Aggregates,
    Imported,
    imported_run,
    machine,
    scaled,
)

_NEWEST_MAJOR_VERSION = 1
_COVERS = "is that of one launch and the wait for it"
# The patterns are of the lines that NVBench prints.
_COLD = MetricChoice("gpu_time", r"Cold: ([0-9.]+ms) GPU")
_BATCH = MetricChoice("batch_gpu_time", r"Batch: ([0-9.]+ms) GPU")
_TAGS_OF_OLD_NAMES = {
    "Number of Samples (Cold)": "nv/cold/sample_size",
    "Average CPU Time (Cold)": "nv/cold/time/cpu/mean",
    "CPU Relative Standard Deviation (Cold)": "nv/cold/time/cpu/stdev/relative",
    "Average GPU Time (Cold)": "nv/cold/time/gpu/mean",
    "GPU Relative Standard Deviation (Cold)": "nv/cold/time/gpu/stdev/relative",
    "Number of Samples (Batch)": "nv/batch/sample_size",
    "Average GPU Time (Batch)": "nv/batch/time/gpu/mean",
}


class _Value(msgspec.Struct):
    name: str = ""
    value: Any = None


class _Summary(msgspec.Struct):
    tag: str = ""
    data: list[_Value] = []


class _OldSummary(msgspec.Struct):
    value: _Value = msgspec.field(default_factory=_Value)


class _State(msgspec.Struct):
    name: str = ""
    device: int | None = None
    summaries: list[_Summary] | dict[str, _OldSummary] | None = None
    is_skipped: bool = False
    skip_reason: str = ""

    def values(self) -> dict[str, Any]:
        """By tag."""
        if isinstance(self.summaries, dict):
            old = self.summaries.items()
            return {_TAGS_OF_OLD_NAMES.get(name, name): found.value.value for name, found in old}
        summaries = self.summaries or ()
        return {one.tag: it.value for one in summaries for it in one.data if it.name == "value"}


class _Benchmark(msgspec.Struct):
    name: str
    states: list[_State] | dict[str, _State] | None = None

    def named_states(self) -> Iterator[tuple[str, _State]]:
        if isinstance(self.states, dict):
            return iter(self.states.items())
        return ((state.name, state) for state in self.states or ())


class _Device(msgspec.Struct):
    id: int
    name: str
    number_of_sms: int | None = None
    ptx_version: int | None = None
    ecc_state: bool | None = None


class _Version(msgspec.Struct):
    major: int = 0
    string: str | None = None


class _Versions(msgspec.Struct):
    """The commit beside these is NVBench's own, not the benchmark's."""

    json: _Version = msgspec.field(default_factory=_Version)
    nvbench: _Version = msgspec.field(default_factory=_Version)


class _Meta(msgspec.Struct):
    version: _Versions = msgspec.field(default_factory=_Versions)


class _File(msgspec.Struct):
    devices: list[_Device] | None
    benchmarks: list[_Benchmark] | None
    meta: _Meta = msgspec.field(default_factory=_Meta)


def read_nvbench(content: Any) -> list[Imported]:
    file = msgspec.convert(content, _File, strict=False)
    if (major := file.meta.version.json.major) > _NEWEST_MAJOR_VERSION:
        raise msgspec.ValidationError(f"its format {major} is newer than csperf knows")
    return [
        _benchmark(f"{benchmark.name} {name}".strip(), state, file)
        for benchmark in file.benchmarks or ()
        for name, state in benchmark.named_states()
    ]


def _benchmark(name: str, state: _State, file: _File) -> Imported:
    values = state.values()
    host = _aggregates(values, "cold", "cpu") or _aggregates(values, "cpu_only", "cpu")
    on_gpu = {
        choice.name: found
        for choice, kind in ((_COLD, "cold"), (_BATCH, "batch"))
        if host and (found := _aggregates(values, kind, "gpu"))
    }
    errors = {
        metric: error
        for metric, found in {HOST_TIME.name: host, **on_gpu}.items()
        if found and (error := found.standard_error(found.stdev_ms))
    }
    # A batch has no spread, so it could never settle a gate.
    metrics = (_COLD,) if _COLD.name in on_gpu else ()
    run = imported_run(
        StoredPlan(name=name, backend="cuda" if on_gpu else "cpu", metrics=metrics),
        [_launch(host, on_gpu)] if host else [],
        "",
        machine(),
        None if host else state.skip_reason or "it has no isolated launches",
        [host.notice(bool(errors), "NVBench's JSON keeps no more.")] if host else [],
    )
    # NVBench also marks a state that threw as skipped.
    if state.is_skipped and not state.skip_reason.startswith("Unexpected error"):
        run = msgspec.structs.replace(run, error=Notice(SKIPPED, state.skip_reason or SKIPPED))
    used = next((device for device in file.devices or () if device.id == state.device), None)
    if used:
        gpu = Device(
            backend="cuda", index=None, name=used.name, type="gpu", compute_units=used.number_of_sms
        )
        run = msgspec.structs.replace(run, devices=(gpu,), device=0)
    return Imported(
        run,
        "NVBench",
        _COVERS,
        facts={
            ("toolchain", "NVBench"): file.meta.version.nvbench.string,
            ("flags", "PTX version"): str(used.ptx_version) if used and used.ptx_version else None,
            ("machine", "ECC"): "on" if used and used.ecc_state else None,
        },
        aggregates=host,
        reported_aggregates=on_gpu,
        standard_errors=errors,
    )


def _aggregates(values: dict[str, Any], kind: str, clock: str) -> Aggregates | None:
    """Only newer files have a median. It is left out, so that a mean always meets a mean."""
    mean, least, most = (
        scaled(values.get(f"nv/{kind}/time/{clock}/{figure}"), 1e3)
        for figure in ("mean", "min", "max")
    )
    stdev = scaled(values.get(f"nv/{kind}/time/{clock}/stdev/relative"), mean)
    count = scaled(values.get(f"nv/{kind}/sample_size"), 1)
    return Aggregates.of(int(count) if count else None, (None, mean, stdev, least, most))


def _launch(host: Aggregates, on_gpu: dict[str, Aggregates]) -> Launch:
    return Launch(
        role="trial",
        wall_time_ms=host.typical[1],
        reported={name: found.typical[1] for name, found in on_gpu.items()},
        reported_units=dict.fromkeys(on_gpu, "ms"),
    )

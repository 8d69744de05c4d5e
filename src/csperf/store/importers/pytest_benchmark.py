"""pytest-benchmark's JSON, from --benchmark-json or --benchmark-save. A round is a sample."""

import datetime
from typing import Any

import msgspec

from csperf.model.launch import Launch
from csperf.model.machine import GitState
from csperf.model.metrics import HOST_TIME
from csperf.model.plan import StoredPlan
from csperf.model.record import Notice
from csperf.store.importers.common import (
    Aggregates,
    Amount,
    Imported,
    imported_run,
    iso_time,
    machine,
    scaled,
)

_COVERS = "is that of one call, and all rounds shared one process"
_WALL_CLOCKS = ("perf_counter", "monotonic", "time", "default_timer")
_NO_COMMIT = ("", "unknown", "unversioned")
# For a normal spread, the standard error of a median over that of a mean.
_MEDIAN_PENALTY = 1.2533
_QUARTILES_TO_SIGMA = 1 / 1.349


class _Cpu(msgspec.Struct):
    """py-cpuinfo renamed `brand` in version 6."""

    brand_raw: str | None = None
    brand: str | None = None
    count: int | None = None


class _Machine(msgspec.Struct):
    node: str = ""
    system: str = ""
    release: str = ""
    machine: str = ""
    python_implementation: str | None = None
    python_version: str | None = None
    python_compiler: str | None = None
    cpu: _Cpu = msgspec.field(default_factory=_Cpu)


class _Commit(msgspec.Struct):
    id: str = ""
    time: str | None = None
    branch: str | None = None
    dirty: bool = False

    def state(self) -> GitState | None:
        if self.id in _NO_COMMIT:
            return None
        time = iso_time(self.time or "") or None
        return GitState(self.id, self.branch, self.dirty, committed_utc=time)


class _Stats(msgspec.Struct):
    """In seconds. --benchmark-save leaves `data` out."""

    rounds: int | None = None
    data: list[Amount] | None = None
    median: Any = None
    mean: Any = None
    stddev: Any = None
    min: Any = None
    max: Any = None
    iqr: Any = None


class _Options(msgspec.Struct):
    timer: str = _WALL_CLOCKS[0]
    disable_gc: bool = False


class _Benchmark(msgspec.Struct):
    name: str
    stats: _Stats
    fullname: str | None = None
    options: _Options = msgspec.field(default_factory=_Options)


class _File(msgspec.Struct):
    machine_info: _Machine
    benchmarks: list[_Benchmark]
    commit_info: _Commit = msgspec.field(default_factory=_Commit)
    datetime: str = ""


def read_pytest_benchmark(content: Any) -> list[Imported]:
    file = msgspec.convert(content, _File, strict=False)
    return [_benchmark(found, file) for found in file.benchmarks]


def _benchmark(found: _Benchmark, file: _File) -> Imported:
    host, timer = file.machine_info, found.options.timer
    launches = [Launch(role="trial", wall_time_ms=s * 1e3) for s in found.stats.data or ()]
    warnings, errors = [], {}
    if aggregates := None if launches else _aggregates(found.stats):
        launches = [aggregates.as_sample()[0]]
        # With over half the rounds on one tick of the timer, the quartiles coincide.
        spread_ms = scaled(found.stats.iqr, 1e3 * _QUARTILES_TO_SIGMA) or aggregates.stdev_ms
        if error := aggregates.standard_error(spread_ms and spread_ms * _MEDIAN_PENALTY):
            errors[HOST_TIME.name] = error
        warnings.append(aggregates.notice(bool(errors), "Add --benchmark-save-data."))
    is_wall_clock = timer.rpartition(".")[2] in _WALL_CLOCKS
    if not is_wall_clock:
        message = f"Its times are by {timer}, which may leave out waiting. Use the default timer."
        warnings.append(Notice("other_timer", message))
    run = imported_run(
        StoredPlan(name=found.fullname or found.name, backend="cpu"),
        launches,
        iso_time(file.datetime, datetime.UTC),
        machine(
            host.node,
            "-".join(filter(None, (host.system, host.release, host.machine))),
            host.cpu.brand_raw or host.cpu.brand,
            host.cpu.count,
        ),
        warnings=warnings,
        git=file.commit_info.state(),
    )
    return Imported(
        run,
        "pytest-benchmark",
        _COVERS if is_wall_clock else f"{_COVERS}, by {timer}",
        facts={
            ("toolchain", "Python implementation"): host.python_implementation,
            ("toolchain", "Python"): host.python_version,
            ("toolchain", "Python's compiler"): host.python_compiler,
            ("toolchain", "timer"): timer,
            ("workload", "garbage collection"): "off" if found.options.disable_gc else "on",
        },
        aggregates=aggregates,
        standard_errors=errors,
    )


def _aggregates(stats: _Stats) -> Aggregates | None:
    figures = (stats.median, stats.mean, stats.stddev, stats.min, stats.max)
    return Aggregates.of(stats.rounds, [scaled(seconds, 1e3) for seconds in figures])

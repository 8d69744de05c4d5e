"""pyperf's JSON, in every layout since perf 0.5. Each worker process is one replicate."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

import msgspec

from csperf.model.launch import Launch
from csperf.model.machine import GitState
from csperf.model.metrics import PEAK_MEMORY
from csperf.model.plan import MetricChoice, StoredPlan
from csperf.store.importers.common import (
    Amount,
    Area,
    Imported,
    imported_run,
    iso_time,
    machine,
    scaled,
)

Metadata = dict[str, Any]

_COVERS = "is that of one call, as the mean over a loop"
_COVERS_A_WORKER = "is that of a whole worker process"
_FACTS: dict[str, tuple[Area, str]] = {
    "python_implementation": ("toolchain", "Python implementation"),
    "python_version": ("toolchain", "Python"),
    "python_compiler": ("toolchain", "Python's compiler"),
    "python_cflags": ("flags", "Python's flags"),
    "python_config_args": ("flags", "Python's configuration"),
    "performance_version": ("workload", "pyperformance"),
    "timeit_stmt": ("workload", "statement"),
    "timeit_setup": ("workload", "set-up"),
    "command": ("workload", "command"),
    "cpu_affinity": ("workload", "CPU affinity"),
    "aslr": ("machine", "ASLR"),
}
# There is no output to read it from; a pattern is what marks a metric as self-reported.
_COUNT = MetricChoice("value", r"^(\d+)$")


class _Worker(msgspec.Struct):
    """One that only calibrated the loop has no values."""

    values: list[Amount] = []
    samples: list[Amount] = []  # their name before version 6
    metadata: Metadata = {}


class _Benchmark(msgspec.Struct):
    """Before version 3 a run was a bare list of whole loops, which began with `warmups` of them."""

    runs: list[_Worker | list[Amount]]
    metadata: Metadata = {}
    common_metadata: Metadata = {}
    name: str | None = None
    warmups: int = 0
    loops: int | None = None
    inner_loops: int | None = None

    def workers(self) -> Iterator[_Worker]:
        calls = max(self.loops or 1, 1) * max(self.inner_loops or 1, 1)
        for run in self.runs:
            if isinstance(run, list):
                yield _Worker([value / calls for value in run[self.warmups :]])
            elif values := run.values or run.samples:
                yield _Worker(values, metadata=run.metadata)


class _File(msgspec.Struct):
    version: Literal[1, 2, 3, 4, 5, 6, "1.0"]
    metadata: Metadata | None = None
    benchmarks: list[_Benchmark] | dict[str, _Benchmark] = []
    benchmark: _Benchmark | None = None


@dataclass(frozen=True)
class _Described:
    """A worker's values, with the metadata of every level above it."""

    values: list[float]
    metadata: Metadata

    def text(self, key: str) -> str | None:
        return str(self.metadata[key]) if key in self.metadata else None


def read_pyperf(content: Any) -> list[Imported]:
    file = msgspec.convert(content, _File)
    if isinstance(file.benchmarks, dict):
        named = list(file.benchmarks.items())
    else:
        found = filter(None, (file.benchmark, *file.benchmarks))
        named = [(benchmark.name or "benchmark", benchmark) for benchmark in found]
    return [_benchmark(found, {"name": name, **(file.metadata or {})}) for name, found in named]


def _benchmark(found: _Benchmark, of_file: Metadata) -> Imported:
    shared = of_file | found.common_metadata | found.metadata
    workers = [_Described(worker.values, shared | worker.metadata) for worker in found.workers()]
    first = workers[0] if workers else _Described([], shared)
    unit = first.text("unit") or "second"
    metrics = {"second": (), "byte": (MetricChoice(PEAK_MEMORY.name),)}.get(unit, (_COUNT,))
    launches = [x for at, worker in enumerate(workers) for x in _launches(worker, at, unit)]
    is_unreadable = bool(workers) and not launches and unit != "second"
    cpus = scaled(first.text("cpu_count"), 1)
    run = imported_run(
        StoredPlan(name=first.text("name") or "", backend="cpu", metrics=metrics),
        launches,
        iso_time(first.text("date") or ""),
        machine(
            first.text("hostname") or "",
            first.text("platform") or "",
            first.text("cpu_model_name"),
            int(cpus) if cpus else None,
        ),
        f"its values are of the unit {unit}, with no duration" if is_unreadable else None,
        git=_git_state(first),
    )
    return Imported(
        run,
        "pyperf",
        _COVERS if unit == "second" else _COVERS_A_WORKER,
        facts={fact: first.text(key) for key, fact in _FACTS.items()},
    )


def _git_state(worker: _Described) -> GitState | None:
    """pyperformance adds these."""
    commit, time = worker.text("commit_id"), iso_time(worker.text("commit_date") or "") or None
    return (
        GitState(commit, worker.text("commit_branch"), False, committed_utc=time)
        if commit
        else None
    )


def _launches(worker: _Described, replicate: int, unit: str) -> Iterator[Launch]:
    duration_ms = scaled(worker.metadata.get("duration"), 1e3)
    for value in worker.values:
        if unit == "second":
            yield Launch(role="trial", wall_time_ms=value * 1e3, replicate=replicate)
        elif duration_ms is not None:
            yield Launch(
                role="trial",
                wall_time_ms=duration_ms,
                replicate=replicate,
                peak_rss_bytes=round(value) if unit == "byte" else None,
                reported=None if unit == "byte" else {_COUNT.name: value},
                reported_units=None if unit == "byte" else {_COUNT.name: ""},
            )

"""Google Benchmark's JSON. Each repetition is one sample, of the time of one iteration."""

import shlex
from collections.abc import Sequence
from typing import Any

import msgspec

from csperf.model.benchmark_filter import filter_argument
from csperf.model.launch import Launch
from csperf.model.plan import StoredPlan
from csperf.model.record import Notice
from csperf.model.text import counted, size
from csperf.store.importers.common import (
    SKIPPED,
    Aggregates,
    Area,
    Command,
    Imported,
    imported_run,
    machine,
)
from csperf.store.importers.google_benchmark_rows import Row, read_rows

_COVERS = "is that of one iteration, and all repetitions shared one process"
_FACTS: dict[str, tuple[Area, str]] = {
    "executable": ("workload", "executable"),
    "library_build_type": ("toolchain", "library build type"),
    "library_version": ("toolchain", "library version"),
    "mhz_per_cpu": ("machine", "clock rate, MHz"),
    "cpu_scaling_enabled": ("machine", "CPU scaling"),
    "aslr_enabled": ("machine", "ASLR"),
}
# These say nothing of the conditions, or have a place in a run's own record.
_NOT_FACTS = ("date", "host_name", "num_cpus", "json_schema_version")


class _Cache(msgspec.Struct):
    size: int = 0


class _Context(msgspec.Struct):
    date: str = ""
    host_name: str = ""
    executable: str | None = None
    num_cpus: int | None = None
    caches: list[_Cache] = []


class _File(msgspec.Struct):
    context: _Context
    benchmarks: list[Any]


def read_google_benchmark(content: Any) -> list[Imported]:
    file = msgspec.convert(content, _File, strict=False)
    rows = read_rows(file.benchmarks)
    groups: dict[object, list[Row]] = {}
    for row in rows:
        groups.setdefault((row.benchmark, row.instance), []).append(row)
    facts = _facts(content["context"], file.context)
    return [_benchmark(group, file.context, facts, len(groups) == 1) for group in groups.values()]


def _facts(fields: dict[str, Any], context: _Context) -> dict[tuple[Area, str], str | None]:
    """With whatever --benchmark_context added."""
    facts: dict[tuple[Area, str], str | None] = {
        _FACTS.get(key, ("workload", key)): ("off", "on")[value]
        if isinstance(value, bool)
        else str(value)
        for key, value in fields.items()
        if key not in _NOT_FACTS and isinstance(value, str | int | float)
    }
    facts["machine", "caches"] = ", ".join(size(cache.size) for cache in context.caches) or None
    return facts


def _benchmark(
    rows: Sequence[Row],
    context: _Context,
    facts: dict[tuple[Area, str], str | None],
    is_alone: bool,
) -> Imported:
    name = rows[0].benchmark
    repetitions = [row for row in rows if row.aggregate is None]
    ran = [row for row in repetitions if not (row.error or row.skip)]
    launches = [_launch(row.real_ms, row.cpu_ms) for row in ran if row.real_ms is not None]
    warnings = []
    if launches and (lost := len(repetitions) - len(launches)):
        message = f"{name}: {counted(lost, 'repetition')} gave no time, so check the benchmark."
        warnings.append(Notice("unusable_rows", message))
    if aggregates := None if repetitions else _aggregates(rows):
        sample, warning = aggregates.as_sample()
        cpu_ms = next(row.cpu_ms for row in rows if row.aggregate == aggregates.typical[0])
        launches, warnings = [_launch(sample.wall_time_ms, cpu_ms)], [warning]
    error = next((row.error for row in rows if row.error), None)
    skip = None if error or launches or ran else next((r.skip for r in rows if r.skip), None)
    if not (error or launches):
        error = skip or next((row.problem for row in rows if row.problem), _no_time(rows))
    host = machine(context.host_name, cpus=context.num_cpus)
    run = imported_run(
        StoredPlan(name=name, backend="cpu"), launches, context.date, host, error, warnings
    )
    return Imported(
        msgspec.structs.replace(run, error=Notice(SKIPPED, skip)) if skip else run,
        "Google Benchmark",
        _COVERS,
        facts=facts,
        aggregates=aggregates,
        command=_command(context.executable, name * is_alone) if context.executable else None,
    )


def _launch(real_ms: float, cpu_ms: float | None) -> Launch:
    """The file has only the sum of the two CPU times, so neither may be shown alone."""
    system_ms = None if cpu_ms is None else 0.0
    return Launch(role="trial", wall_time_ms=real_ms, user_time_ms=cpu_ms, system_time_ms=system_ms)


def _aggregates(rows: Sequence[Row]) -> Aggregates | None:
    times = {row.aggregate: row.real_ms for row in rows}
    figures = [times.get(kind) for kind in ("median", "mean", "stddev", "min", "max")]
    return Aggregates.of(rows[0].repetitions, figures)


def _no_time(rows: Sequence[Row]) -> str:
    kinds = ", ".join(dict.fromkeys(row.aggregate or "unnamed" for row in rows))
    return f"it has only aggregates that are neither a median nor a mean ({kinds})"


def _command(executable: str, only: str) -> Command:
    """`compare` judges each benchmark of the program, so only a lone one needs a filter."""
    words = [executable, filter_argument(only)] if only else [executable]
    return Command(shlex.join(words), "google-benchmark")

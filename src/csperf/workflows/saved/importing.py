"""Opens the result file of another tool."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from csperf.analysis.summary import summarise
from csperf.model.errors import StorageError
from csperf.store import documents
from csperf.store.importers import hyperfine
from csperf.store.importers.common import Imported
from csperf.store.importers.csperf_0_2 import read_csperf_0_2
from csperf.store.importers.google_benchmark import read_google_benchmark
from csperf.store.importers.nvbench import read_nvbench
from csperf.store.importers.pyperf import read_pyperf
from csperf.store.importers.pytest_benchmark import read_pytest_benchmark
from csperf.store.saved import SavedRun
from csperf.system.environment import secrets_of


class UnknownFormatError(StorageError):
    """The file is JSON, but no tool's result."""


@dataclass(frozen=True)
class _ImportFormat:
    name: str
    keys: tuple[str, ...]
    newest_version: int
    read: Callable[[Any], list[Imported]]


_FORMATS = (
    _ImportFormat("csperf 0.2.0", ("backend", "execution", "metrics"), 1, read_csperf_0_2),
    _ImportFormat("hyperfine", ("results",), hyperfine.NEWEST_VERSION, hyperfine.read_hyperfine),
    _ImportFormat("Google Benchmark", ("context", "benchmarks"), 1, read_google_benchmark),
    _ImportFormat("pytest-benchmark", ("machine_info", "benchmarks"), 1, read_pytest_benchmark),
    _ImportFormat("NVBench", ("devices", "benchmarks"), 1, read_nvbench),
    _ImportFormat("pyperf", ("version", "benchmarks"), 1, read_pyperf),
    _ImportFormat("pyperf", ("version", "benchmark"), 1, read_pyperf),
)


def imported_runs(content: Any, path: Path) -> tuple[SavedRun, ...]:
    keys = set(content) if isinstance(content, dict) else set()
    known = next((known for known in _FORMATS if keys >= set(known.keys)), None)
    if known is None:
        raise UnknownFormatError(
            f"{path} is not a result of csperf, hyperfine, Google Benchmark, pyperf, "
            "pytest-benchmark or NVBench; check the path"
        )
    documents.require_version(content, path, known.newest_version)
    try:
        imported = known.read(content)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise StorageError(f"{path} is not as {known.name} writes it: {error}") from None
    if not imported:
        raise StorageError(f"{path} holds no benchmark; check how it was made")
    return tuple(_saved(_without_secrets(found)) for found in imported)


def _without_secrets(found: Imported) -> Imported:
    """Pages and summaries get published, so a file's secrets are withheld like our own."""
    given = found.run.plan
    secrets = secrets_of(given)
    plan = msgspec.structs.replace(secrets.in_plan(given), name=secrets.in_message(given.name))
    return replace(
        found,
        run=msgspec.structs.replace(found.run, plan=plan),
        facts={key: text and secrets.in_message(text) for key, text in found.facts.items()},
        bare_name=found.bare_name and secrets.in_message(found.bare_name),
        parameters={name: secrets.in_message(text) for name, text in found.parameters.items()},
        command=found.command if plan.arguments == given.arguments else None,
    )


def _saved(found: Imported) -> SavedRun:
    summary = summarise(found.run)
    if given := found.aggregates:  # the one sample that stands for them is none of these
        summary = msgspec.structs.replace(
            summary,
            execution_time_ms=given.mean_ms,
            mean_ms=given.mean_ms,
            median_execution_time_ms=given.median_ms,
            stdev_ms=given.stdev_ms,
            first_ms=None,
            min_ms=given.min_ms,
            max_ms=given.max_ms,
        )
    return SavedRun(None, found.run, summary, found)

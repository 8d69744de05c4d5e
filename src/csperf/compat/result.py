"""The rest of 0.2.0's result file, and the files that went with it."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from csperf.compat.experiments import Experiment
from csperf.compat.listings import cpu_keys, tooling
from csperf.compat.result_builder import build_result
from csperf.compat.result_records import ResultFile
from csperf.compat.run_csv import run_csv
from csperf.compat.vendors import ANY
from csperf.model.errors import CsperfError, UsageError
from csperf.store import documents
from csperf.store.files import is_stream
from csperf.store.saved import SavedRun
from csperf.workflows.saved.output_file import claim_output, refuse_input, write_output

Document = dict[str, Any]
MEASURES = {
    "steady_state": "kernel_execution_ms",
    "setup": "program_compile_ms",
    "end_to_end": "end_to_end_ms",
}


@dataclass(frozen=True)
class Destination:
    """Where a run's one-file result goes, and what else it must say."""

    output: Path | None = None
    build_dir: Path | None = None
    experiment: Experiment = field(default_factory=Experiment)
    measure: str = "steady_state"
    vendor: str = ANY

    @property
    def csv(self) -> Path | None:
        if self.output is None or is_stream(self.output):
            return None
        return self.output.with_suffix(".csv" if self.output.suffix != ".csv" else ".fields.csv")

    @contextlib.contextmanager
    def claiming(
        self, values: Mapping[str, Any], files: Sequence[str] = (), arguments: Sequence[str] = ()
    ) -> Iterator[None]:
        """Clears the files once the block has checked the run's options, unless they are inputs.

        No failure may leave an older success there, but wrong usage touches nothing.
        """
        words = (*values["arguments"], *arguments, values["prepare"] or "")
        parts = (part for word in words for part in re.split(r"[\s<=]", word))
        named = (*values["sources"], values["stdin_file"], values["expect"], *files)
        inputs = [*named, *words, *parts]
        try:
            yield
        except CsperfError as error:
            if not isinstance(error, UsageError):
                self._claim(inputs)
            raise
        self._claim(inputs)

    def _claim(self, inputs: list[str | None]) -> None:
        paths = list(filter(None, (self.output, self.csv)))
        for path in paths:
            refuse_input(path, inputs)
        for path in paths:
            claim_output(path, inputs)

    def document(self, saved: SavedRun) -> Document:
        return result_document(saved, self)

    def encoded(self, document: Document) -> bytes:
        return documents.encode_as(ResultFile, document)

    def write(self, document: Document) -> None:
        if self.output:
            write_output(self.output, self.encoded(document))
        if self.csv:
            write_output(self.csv, run_csv(document).encode())


def result_document(saved: SavedRun, destination: Destination) -> Document:
    document: Document = msgspec.to_builtins(build_result(saved, destination.output))
    run, experiment = saved.run, destination.experiment
    execution, metrics = document["execution"], document["metrics"]
    has_counts = any(saved.summary.counters.values())
    status = (
        "collected"
        if has_counts
        else "unavailable_execution_succeeded"
        if run.plan.counters
        else "disabled"
    )
    levels = [flag[1:] for flag in run.plan.compiler_flags if re.fullmatch(r"-O\w*", flag)]
    execution |= {
        "perf_status": status,
        "profiling_status": status,
        "papi_enabled": False,
        "runner": "csperf",
    }
    execution["metrics_availability"]["profiling_status"] = status
    execution["measurement"] = {
        "wall_time_source": "launcher",
        "perf_source": "perf_event_open",
        "same_execution": True,
        "status": status,
    }
    execution |= {"opt_level": levels[-1]} if levels else {}
    document["hardware"] |= cpu_keys(run.machine.cpu) | {
        "tooling": tooling(),
        "devices": msgspec.to_builtins(run.devices),
    }
    document["power"] = _power(saved)
    document["artifacts"] |= {"csv": str(destination.csv)} if destination.csv else {}
    if experiment != Experiment():
        _add_experiment(document, experiment)
    if run.proof.outcome != "not_applicable":
        execution |= {
            "backend": run.plan.backend,
            "vendor_policy": None if destination.vendor == ANY else destination.vendor,
        }
    if run.kernel and (primary := MEASURES[destination.measure]) in metrics:
        mode = dict.fromkeys(("measure_mode", "measurement_mode"), destination.measure)
        metrics |= mode | {"primary_metric": primary, "primary_metric_ms": metrics[primary]}
        read = next((run.kernel.arguments[at].split(":")[1] for at in run.kernel.readbacks), "none")
        timings = {
            name: value
            for name, value in metrics.items()
            if name.endswith("_ms") and isinstance(value, float)
        }
        execution |= metrics | {
            "readback_dtype": read,
            "timings_ms": timings,
            "trials": execution["trial_results"],
        }
    if destination.build_dir and saved.folder:
        _copy_build(saved.folder, destination.build_dir, document, run.plan.sources)
    return document


def _add_experiment(document: Document, experiment: Experiment) -> None:
    config = experiment.config
    document["experiments"] = list(experiment.names)
    document["metrics"] |= {"tile_size": experiment.tile_size} if experiment.tile_size else {}
    document["metrics"] |= {"opt_config": msgspec.to_builtins(config)} if config else {}
    document["execution"] |= {
        "experiment_applied": bool(experiment.flags),
        "opt_config_applied": config is not None,
        "experiment_application": {
            "experiments": list(experiment.names),
            "access_order": experiment.access_order,
            "tile_size": experiment.tile_size,
            "opt_config_compiler_flags": (config and config.compiler_flags) or [],
        },
    }


def _power(saved: SavedRun) -> Document:
    summary = saved.summary
    seconds = (summary.median_execution_time_ms or 0) / 1e3
    readings = (
        ("cpu", "rapl", summary.cpu_energy_j),
        ("gpu", "driver", summary.gpu.energy_j if summary.gpu else None),
    )
    domains = [
        {"domain": domain, "backend": source, "source": source, "same_execution": True}
        | {"energy_j": joules, "avg_power_w": joules / seconds, "runtime_s": seconds}
        for domain, source, joules in readings
        if joules and seconds
    ]
    return {
        "status": "collected"
        if domains
        else "unavailable"
        if saved.run.plan.energy
        else "disabled",
        "sources": [domain["source"] for domain in domains],
        "domains": domains,
        "availability": {domain["domain"]: True for domain in domains},
        "errors": [gap.reason for gap in summary.unmeasured if "energy" in gap.field],
    }


def _copy_build(
    folder: Path, directory: Path, document: Document, sources: tuple[str, ...]
) -> None:
    """The folder keeps the originals, so a copy that cannot be made costs nothing."""
    execution = document["execution"]
    stem = os.path.splitext(os.path.basename(sources[0]))[0] if sources else ""
    for key, suffix in (("binary", ""), ("ir", ".ll")):
        if stem and Path(execution.get(key, "")).is_relative_to(folder):
            copy = directory / (stem + suffix)
            with contextlib.suppress(OSError):
                directory.mkdir(parents=True, exist_ok=True)
                copy.unlink(missing_ok=True)
                execution[key] = str(shutil.copy(execution[key], copy))
                execution["build_dir"] = str(directory)
    document["artifacts"] |= {"binary": execution["binary"]} if "binary" in execution else {}

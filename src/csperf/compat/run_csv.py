"""The CSV beside --output: blocks of `field,value,unit`, each under a title."""

import json
import os
from collections.abc import Iterable, Iterator
from typing import Any

from csperf.compat.figures import unit_of
from csperf.report.csv_text import Cell, csv_text

Fields = Iterable[tuple[str, Any]]
_EXECUTION = (
    "compiler_flags terminated_by returncode warmup_runs repeat_runs stdout perf_status error"
)


def run_csv(document: dict[str, Any]) -> str:
    rows: list[list[Cell]] = [["field", "value", "unit"]]
    for title, fields in _blocks(document):
        known = [
            (name, value)
            for name, value in fields
            if value is not None and not isinstance(value, dict)
        ]
        if known:
            rows += [[], [title, "", ""]]
            rows += (
                [name, json.dumps(v) if isinstance(v, list | tuple) else v, unit_of(name)]
                for name, v in known
            )
    return csv_text(rows)


def _blocks(document: dict[str, Any]) -> Iterator[tuple[str, Fields]]:
    execution, metrics, path = document["execution"], document["metrics"], document["input_file"]

    def picked(source: dict[str, Any], names: str) -> list[tuple[str, Any]]:
        return [(name, source.get(name)) for name in names.split()]

    def timing(trial_key: str, summary_key: str, unit: str = "ms") -> Fields:
        trials = enumerate(execution["trial_results"], 1)
        yield from ((f"trial_{number}_{unit}", trial.get(trial_key)) for number, trial in trials)
        for name, value in metrics.get(summary_key, {}).items():
            yield "runs" if name == "count" else f"{name}_{unit}", value

    yield (
        "INPUT",
        [
            ("file", path and os.path.basename(path)),
            ("path", path),
            ("type", document["input_type"]),
        ],
    )
    yield (
        "RUN",
        [
            *picked(document, "schema_version tool_version backend status"),
            *picked(execution, "compiler compiler_version"),
            ("executable", execution.get("binary")),
            *picked(document, "timestamp_utc generated_at_utc"),
            ("proof", document["timing_summary"]["proof"]["outcome"]),
        ],
    )
    yield "PROFILING", execution["measurement"].items()
    yield "EXECUTION", [*picked(execution, _EXECUTION), ("ir_path", execution.get("ir"))]
    yield "TIMING", timing("wall_time_ms", "execution_time_summary_ms")
    yield "KERNEL TIMING", timing("kernel_time_ms", "kernel_time_summary_ms")
    yield "THROUGHPUT", timing("memory_throughput_gb_s", "throughput_summary_gb_s", "gb_s")
    yield "METRICS", metrics.items()
    energy = (
        (f"{domain['domain']}_energy_j", domain["energy_j"])
        for domain in document["power"]["domains"]
    )
    yield "POWER", [("status", document["power"]["status"]), *energy]
    yield "HARDWARE", picked(document["hardware"], "cpu_model cpu_vendor cpu_architecture platform")
    yield "PIPELINE", document["pipeline"].items()
    steps = len((document["run"]["build"] or {}).get("steps", ()))
    commands = enumerate(document["commands"], 1)
    yield (
        "COMMANDS",
        [(f"compile_command_{n}" if n <= steps else "run_command", line) for n, line in commands],
    )
    yield "ARTIFACTS", document["artifacts"].items()

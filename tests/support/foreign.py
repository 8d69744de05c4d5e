"""Small results in the layouts of other tools."""

from pathlib import Path

from csperf.store.saved import Loaded
from csperf.workflows.saved.importing import imported_runs


def old_csperf(times, backend="cpu", status="executed", flags=("-O2",), **metrics):
    trials = [
        {"wall_time_ms": time, "returncode": 0, "stdout": "ok", "stderr": ""} for time in times
    ]
    return {
        "schema_version": 1,
        "tool_version": "0.2.0",
        "status": status,
        "input_file": "w/sum.cpp",
        "input_type": "cpp",
        "backend": backend,
        "metrics": {"execution_time_ms": times[-1], "execution_time_summary_ms": {}, **metrics},
        "execution": {"compiler": "clang++", "compiler_flags": flags, "trial_results": trials},
    }


def hyperfine_2(**seconds_by_command):
    def measurement(seconds):
        return {
            "time_wall_clock": {"value": seconds, "unit": "second"},
            "memory_peak_resident": {"value": 3e6, "unit": "byte"},
            "instructions": {"value": 500.0},
            "exit_code": 0,
        }

    results = [
        {"command": command, "measurements": list(map(measurement, seconds))}
        for command, seconds in seconds_by_command.items()
    ]
    return {"schema_version": 2, "metadata": {"hyperfine_version": "2.0.0"}, "results": results}


def hyperfine_1(*results):
    """Each result is a command, its seconds, and its other keys."""
    return {
        "results": [
            {"command": command, "times": [seconds * (1 + n / 1e4) for n in range(9)], **rest}
            for command, seconds, rest in results
        ]
    }


def google_benchmark(*rows, **context):
    return {"context": context, "benchmarks": list(rows)}


def row(name, nanoseconds, **fields):
    """As before 1.5, unless `fields` say more."""
    return {"name": name, "iterations": 100, "real_time": nanoseconds, "time_unit": "ns"} | fields


def repetitions(name, nanoseconds, **fields):
    return [row(name, nanoseconds * (1 + n / 1e4), **fields) for n in range(9)]


def opened(content):
    """As `load` gives it."""
    return Loaded(imported_runs(content, Path("r.json")))

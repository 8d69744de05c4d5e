"""What a run of a function adds to its summary, its warnings and its differences from another."""

from collections.abc import Iterator, Sequence
from statistics import median_low

import msgspec

from csperf.model.function import FunctionSetup, FunctionSummary
from csperf.model.limits import FEWEST_REPLICATES
from csperf.model.metrics import HOST_TIME
from csperf.model.record import Notice, Unmeasured
from csperf.model.run_record import Run

_MOST_SETTINGS_NAMED = 4


def summarise_function(run: Run) -> FunctionSummary | None:
    if run.function is None:
        return None
    calls = [x.calls for x in run.launches if x.calls and x.timed and x.role == "trial"]
    return FunctionSummary(
        **msgspec.structs.asdict(run.function),
        processes=_processes(run),
        calls_per_sample=median_low(calls) if calls else None,
    )


def _processes(run: Run) -> int:
    return len(set(HOST_TIME.replicates(run.launches)))


def unmeasured_of_function(run: Run) -> Iterator[Unmeasured]:
    for name in ("counters", "cpu_energy_j", "peak_rss_bytes"):
        yield Unmeasured(name, "A function is not a process.")
    if _processes(run) < FEWEST_REPLICATES:
        yield Unmeasured("median_ci_ms", f"An interval needs {FEWEST_REPLICATES} processes.")


def gpus_on_cpu_backend(run: Run) -> tuple[str, ...]:
    """The runtimes through which a function held a GPU that no collector watched."""
    is_on_host = run.proof.outcome == "not_applicable"
    return run.function.gpu_runtimes if run.function and is_on_host else ()


def function_warnings(run: Run) -> Iterator[Notice]:
    if runtimes := gpus_on_cpu_backend(run):
        backend = next((name for name in runtimes if name != "xpu"), None)
        yield Notice(
            "gpu_on_cpu_backend",
            f"The function's process held a GPU through {' and '.join(runtimes)}, so these may not "
            "be a CPU's times. The clock waited for the GPU. "
            + (f"For proof, use --backend {backend}." if backend else "No backend can trace it."),
        )
    if run.function and run.function.simulators:
        yield Notice(
            "simulator",
            f"{' and '.join(run.function.simulators)} makes kernels run in a simulator on the "
            "CPU, whose times say nothing of a GPU. Unset it to time them.",
        )


def _switches(setup: FunctionSetup) -> dict[str, str]:
    return {
        **{f"{name} threads": str(count) for name, count in setup.threads.items()},
        **setup.precision,
        "garbage collector": "on" if setup.garbage_collector else "off",
        "cache": setup.cache,
    }


def differing_settings(first: FunctionSetup, second: FunctionSetup) -> list[tuple[str, str, str]]:
    """Each with its name and both values. A library that only one loads is no difference."""
    one, other = (
        {"Python": setup.python_version, **setup.libraries, **_switches(setup)}
        for setup in (first, second)
    )
    return [
        (name, one[name], other[name]) for name in one if other.get(name, one[name]) != one[name]
    ]


def function_pair_warnings(runs: Sequence[Run]) -> Iterator[Notice]:
    functions = [(run.plan.name, run.function) for run in runs if run.function]
    if functions and any(run.plan.function is None for run in runs):
        yield Notice(
            "unlike_host_times",
            "A function's host time is one call, without the interpreter's start-up or the "
            "imports, so its ratio to another kind of variant is not end to end.",
        )
    for name, setup in functions[1:]:
        if found := differing_settings(functions[0][1], setup):
            listed = [f"{key} ({one} and {other})" for key, one, other in found]
            yield Notice(
                "settings_differ",
                f"{functions[0][0]} and {name} differ in {', '.join(listed[:_MOST_SETTINGS_NAMED])}"
                f"{' and more' * (len(listed) > _MOST_SETTINGS_NAMED)}. Unless that is the change "
                "to be measured, make them equal.",
            )
            return

"""The warnings about a run's figures, each with advice."""

from collections.abc import Iterator, Sequence
from statistics import fmean, median

from msgspec.structs import replace

from csperf.analysis.function_summary import function_warnings
from csperf.analysis.gpu_state import sensor_warnings
from csperf.analysis.samples import relative_margin, robust_deviation, sample_deviation
from csperf.analysis.shape import find_drift, find_modes
from csperf.model.limits import DEFERRED_OUTPUT_BYTES
from csperf.model.metrics import COMPILE_TIME, CPU_TIME, DEVICE_TIME, HOST_TIME, Metric, metric_for
from csperf.model.record import Notice
from csperf.model.run_record import Method, Run
from csperf.model.text import counted, duration, size
from csperf.model.trace import PROVEN

_HIGH_SPREAD = 0.10
_FEWEST_FOR_SPREAD = 3
_BUSY_SHARE = 0.2
_LAUNCH_COST_SHARE = 0.2
_ROUND_TIMES_MS = (100, 200, 250, 300, 500, 1500, 2500)
# A start and an exit add this much to the time that a program sets itself.
_START_UP_MS = 3
_SAVING_GOVERNORS = ("powersave", "conservative", "ondemand")

# So that `verify` sees one that was added to a run which gives no reason for it.
WARNING_CODES = frozenset(
    {
        *("drift", "two_modes", "high_spread", "busy_machine", "power_saving"),
        *("near_launch_cost", "not_level", "out_of_time", "precision_not_reached"),
        *("leftover_processes", "heavy_output", "readback_varies"),
        *("gpu_on_cpu_backend", "simulator", "benchmarks_left_out", "round_time"),
    }
)


def run_warnings(run: Run) -> Iterator[Notice]:
    times = HOST_TIME.series(run.launches)
    if run.method is None or not times:
        return
    if run.plan.metrics and all(metric_for(choice).of_build for choice in run.plan.metrics):
        if compile_times := COMPILE_TIME.series(run.launches):
            yield from series_warnings(COMPILE_TIME, compile_times, can_warm=False)
            yield from _machine_warnings(run, run.method)
        return
    can_warm = run.plan.schedule.warmup != "auto"
    yield from series_warnings(HOST_TIME, times, can_warm)
    if run.proof.outcome in PROVEN:
        has_clock = run.has_device_clock
        kernels = DEVICE_TIME if has_clock else replace(DEVICE_TIME, label="kernels' host clock")
        yield from series_warnings(kernels, kernels.series(run.launches), can_warm)
    yield from _machine_warnings(run, run.method)
    yield from sensor_warnings(run)
    yield from _method_warnings(run, run.method, times)
    yield from _program_warnings(run)
    yield from function_warnings(run)
    yield from _benchmark_warnings(run)
    yield from _round_time_warnings(run, times)


def series_warnings(metric: Metric, times: Sequence[float], can_warm: bool) -> Iterator[Notice]:
    """Drift or two modes explain a high spread, which then gets no warning of its own."""
    subject = "Compile times" if metric.of_build else f"Times by the {metric.label}"
    drift = find_drift(times)
    if drift is not None:
        advice = "Look for heat, other load, or state that launches leave behind (see --prepare)."
        if drift < 0 and can_warm:
            advice = "Use --warmup auto."
        way = "rose" if drift > 0 else "fell"
        yield Notice(
            "drift",
            f"{subject} {way} by {abs(drift):.0%} during the trials, so the interval is too "
            f"narrow. {advice}",
        )
    modes = find_modes(times)
    if modes is not None:
        yield Notice(
            "two_modes",
            f"{subject} fall into two groups, near {duration(modes[0])} and {duration(modes[1])}, "
            "and one median hides that. Pin the program with --cpu-affinity, or look for a cache "
            "that only some launches hit.",
        )
    if drift is None and modes is None and len(times) >= _FEWEST_FOR_SPREAD and any(times):
        spread = (sample_deviation(times) or 0) / fmean(times)
        if spread > _HIGH_SPREAD:
            yield Notice(
                "high_spread",
                f"{subject} vary by {spread:.0%} of their mean. Rely on the median, close other "
                "programs, or take more trials with --precision 1%.",
            )


def _machine_warnings(run: Run, method: Method) -> Iterator[Notice]:
    cpu = run.machine.cpu
    cpus = cpu.logical_cpus or cpu.usable_cpus
    if method.other_busy_cpus and method.other_busy_cpus >= max(0.5, _BUSY_SHARE * cpus):
        yield Notice(
            "busy_machine",
            f"Other work kept {method.other_busy_cpus:.1f} of {counted(cpus, 'CPU')} busy during "
            "the trials. Stop it, or measure on a quieter machine.",
        )
    saving = [
        governor
        for governor in cpu.governors
        if governor.startswith(_SAVING_GOVERNORS) and not governor.endswith("/performance")
    ]
    if saving:
        yield Notice(
            "power_saving",
            f"The CPU governor is {saving[0]}, so clock speed follows load. Fix it with "
            "`sudo cpupower frequency-set -g performance`.",
        )


def _method_warnings(run: Run, method: Method, times: Sequence[float]) -> Iterator[Notice]:
    schedule = run.plan.schedule
    if method.launch_cost_ms and method.launch_cost_ms > _LAUNCH_COST_SHARE * median(times):
        yield Notice(
            "near_launch_cost",
            f"The median of {duration(median(times))} is close to the "
            f"{duration(method.launch_cost_ms)} that an empty launch takes. Give it more work.",
        )
    if method.warmup_ended_by == "limit":
        yield Notice(
            "not_level",
            "Times had not levelled when the warm-up reached its limit. Give a larger count with "
            "--warmup N, or look for state that launches leave behind.",
        )
    if method.stop_reason not in ("max_time", "max_trials"):
        return
    if schedule.precision is None:
        yield Notice(
            "out_of_time",
            f"--max-time ended the run after {len(times):,} of {schedule.repeat:,} trials. "
            "Raise it to take them all.",
        )
    else:
        margin = relative_margin(times, HOST_TIME.replicates(run.launches))
        reached = "has no interval yet" if margin is None else f"is known to ±{margin:.2%}"
        fix = "Raise --max-time" if method.stop_reason == "max_time" else "Ask for less"
        yield Notice(
            "precision_not_reached",
            f"After {counted(len(times), 'trial')} the median {reached}; you asked for "
            f"±{schedule.precision * 100:g}% over at least {schedule.repeat:,}. {fix}, or quieten "
            "the machine.",
        )


def _benchmark_warnings(run: Run) -> Iterator[Notice]:
    listed = run.harness.benchmarks if run.harness else ()
    if untimed := [benchmark for benchmark in listed if benchmark.outcome != "ok"]:
        named = "; ".join(f"{it.name} ({it.outcome}: {it.message})" for it in untimed[:3])
        yield Notice(
            "benchmarks_left_out",
            f"{len(untimed):,} of {len(listed):,} benchmarks gave no time: {named}. Fix them, or "
            "leave them out with --benchmark_filter=-REGEX.",
        )


def _round_time_warnings(run: Run, times: Sequence[float]) -> Iterator[Notice]:
    """A program that works until a deadline takes a round time, and prints a varying count."""
    middle, printed = median(times), {(it.stdout, it.stderr) for it in run.launches}
    if len(times) < _FEWEST_FOR_SPREAD or len(printed) == 1 or run.plan.metrics:
        return
    deadline = max(it for it in (0, *_ROUND_TIMES_MS, middle // 1000 * 1000) if it <= middle)
    slack = _START_UP_MS + deadline / 500
    is_round = deadline and middle - deadline <= slack and robust_deviation(times) <= slack / 4
    if is_round and median(CPU_TIME.series(run.launches) or [0]) > middle / 4:
        yield Notice(
            "round_time",
            f"Every launch worked for just over {deadline / 1000:g} s, and their outputs vary. If "
            "the program stops at a set time, that says nothing of its speed; judge what it prints "
            "with --metric NAME=REGEX.",
        )


def _program_warnings(run: Run) -> Iterator[Notice]:
    if left := sum(
        launch.outcome == "ok" and launch.leftover_processes > 0 for launch in run.launches
    ):
        yield Notice(
            "leftover_processes",
            f"{counted(left, 'launch')} left processes running. They were killed, and their work "
            "is not in the times. Make the program wait for its children.",
        )
    largest = max((output.size_bytes for output in run.outputs), default=0)
    if largest > DEFERRED_OUTPUT_BYTES:
        yield Notice(
            "heavy_output",
            f"A launch printed {size(largest)}, so its time may include waiting for csperf to "
            "read and hash that. Print less, or send it to a file with --shell.",
        )
    if len({tuple(r.sha256 for r in launch.readbacks) for launch in run.launches} - {()}) > 1:
        reset = run.plan.kernel is not None and run.plan.kernel.reset_buffers
        advice = (
            "Check the kernel for races."
            if reset
            else "Add --reset-buffers so that each launch starts from the same data."
        )
        yield Notice("readback_varies", f"The read-back differs between launches. {advice}")

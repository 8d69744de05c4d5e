"""The summary of a run, for a terminal."""

import os
import shlex
from collections.abc import Iterator, Sequence
from statistics import median

from msgspec.structs import replace

from csperf.analysis.samples import metric_interval
from csperf.model.metrics import DEVICE_TIME, HOST_TIME, Metric
from csperf.model.run_record import Run
from csperf.model.summary import DeviceSummary
from csperf.model.text import counted, duration, four_digits, printable, size, time_unit
from csperf.model.trace import PROVEN
from csperf.report.kernel_tables import kernel_table, phase_table, resource_table, unknown_reasons
from csperf.report.layout import (
    bold,
    clipped,
    columns,
    dim,
    labelled,
    styled,
    table,
    unstyled,
    wrapped,
)
from csperf.report.run_facts import build_facts, host_clock_covers, other_figures
from csperf.store.saved import SavedRun

BARS = " ▁▂▃▄▅▆▇█"
_MOST_BINS = 24
_FEWEST_FOR_HISTOGRAM = 5
_STOPS = {
    "precision": "the precision was reached",
    "max_time": "--max-time was spent",
    "max_trials": "the limit on trials was reached",
}


def run_summary(saved: SavedRun, among_others: bool = False) -> list[str]:
    run, device = saved.run, saved.summary.device
    clocks = [metric for metric in (HOST_TIME, DEVICE_TIME) if metric.series(run.launches)]
    if device is None and DEVICE_TIME in clocks:
        clocks.remove(DEVICE_TIME)
    if device is not None and device.clock == "host":
        clocks[-1] = replace(DEVICE_TIME, label="in kernels")
    has_samples = not (saved.imported and saved.imported.aggregates)
    sections = [
        _title(saved, among_others),
        _clock_table(run, clocks) if has_samples else _aggregates_table(saved),
        [line for metric in clocks for line in _histogram(metric, metric.series(run.launches))],
        kernel_table(device.kernels, device.clock) if device and run.kernel is None else [],
        _benchmark_table(saved),
        phase_table(saved.summary.phases),
        resource_table(run.build.kernel_figures()) if run.build and run.status == "built" else [],
        list(_facts(saved)),
    ]
    return "\n\n".join("\n".join(section) for section in sections if section).split("\n")


def _benchmark_table(saved: SavedRun) -> list[str]:
    if not saved.summary.benchmarks:
        return []
    from csperf.report.benchmark_runs import benchmark_rows  # kept out of start-up
    from csperf.report.names import named_table

    return named_table(benchmark_rows(saved))


def _title(saved: SavedRun, among_others: bool) -> list[str]:
    run, summary = saved.run, saved.summary
    facts = [run.plan.backend]
    if saved.imported and (given := saved.imported.aggregates):
        facts.append(
            f"aggregates of {counted(given.count, 'trial')}" if given.count else "aggregates"
        )
    elif saved.imported:
        facts.append(counted(len(summary.trial_wall_time_ms), "trial"))
    elif run.method:
        warmups = counted(len(summary.warmup_wall_time_ms), "warm-up")
        facts.append(f"{counted(len(summary.trial_wall_time_ms), 'trial')} after {warmups}")
    status = ""
    if run.status != "ok":
        colour = {"planned": None, "built": None, "unverified": "yellow"}.get(run.status, "red")
        status = "  " + styled(run.status.replace("_", " "), colour, "bold")
    elif saved.exclusion:
        status = "  " + styled(saved.exclusion.code.replace("_", " "), "red", "bold")
    details = f"({', '.join(facts)})"
    room = max(columns() - 1 - len(details) - len(unstyled(status)), 12)
    if among_others and len(run.plan.name) > room:  # any part may be what tells it from them
        return [*map(bold, wrapped(printable(run.plan.name))), f"{dim(details)}{status}"]
    return [f"{bold(clipped(run.plan.name, room))} {dim(details)}{status}"]


def _clock_table(run: Run, clocks: Sequence[Metric]) -> list[str]:
    if not clocks:
        return []
    rows = [["", "first", "median", "95% interval", "min", "max"]]
    for metric in clocks:
        times = metric.series(run.launches)
        unit, length = time_unit(median(times))
        interval = metric_interval(metric, run.launches)
        bounds = " - ".join(four_digits(bound / length) for bound in interval or ())
        rows.append(
            [
                metric.label.ljust(12),
                duration(metric.series(run.launches, role=None)[0]),
                bold(duration(median(times))),
                f"{bounds} {unit}" if interval else "too few trials",
                duration(min(times)),
                duration(max(times)),
            ]
        )
    return table(rows)


def _aggregates_table(saved: SavedRun) -> list[str]:
    """Only the figures that another tool's file states."""
    from csperf.report.export_figures import figures_of  # kept out of start-up

    rows = [["", "median", "mean", "stdev", "min", "max"]]
    for found in figures_of(saved):
        figures = (found.median, found.mean, found.stdev, found.least, found.most)
        rows.append([found.metric.label, *("-" if ms is None else duration(ms) for ms in figures)])
    return table(rows)


def _histogram(metric: Metric, times: Sequence[float]) -> list[str]:
    low, high = min(times), max(times)
    if len(times) < _FEWEST_FOR_HISTOGRAM or low == high:
        return []
    counts = [0] * _MOST_BINS
    for time in times:
        counts[min(int((time - low) / (high - low) * _MOST_BINS), _MOST_BINS - 1)] += 1
    tallest = max(counts)
    bars = "".join(BARS[-(-count * (len(BARS) - 1) // tallest)] for count in counts)
    return [f"  {metric.label:14}{duration(low):>8} |{styled(bars, 'cyan')}| {duration(high)}"]


def _facts(saved: SavedRun) -> Iterator[str]:
    run, summary = saved.run, saved.summary
    if run.status == "planned":
        steps = run.build.steps if run.build else ()
        for command in filter(None, (*(step.command for step in steps), run.command)):
            yield f"  {dim('would run'.ljust(14))}{printable(shlex.join(command))}"
    if run.kernel:
        yield from _kernel_facts(run)
    if summary.device:
        yield from _copies(summary.device)
    if not (saved.imported and saved.imported.reported_aggregates):  # which are in the table
        for label, text in other_figures(summary):
            yield from labelled(label, text)
    if run.plan.expect and run.status == "ok":
        yield from labelled("answer", f"as in {run.plan.expect.file}, in every launch")
    if run.build and run.status == "built":
        for reason in unknown_reasons(run.build.runtime_kernels):
            yield from labelled("note", reason)
    if run.build and run.build.cached:
        yield from labelled("build", f"from the cache, with {_toolchain(run)}")
    if run.build and run.build.compile_time_ms is not None:
        yield from labelled(
            "build", f"{duration(run.build.compile_time_ms)} with {_toolchain(run)}"
        )
    for label, text in build_facts(run):
        yield from labelled(label, text)
    if summary.stop_reason in _STOPS:
        yield from labelled("stopped", _STOPS[summary.stop_reason])
    if summary.trial_wall_time_ms:
        yield from labelled("note", host_clock_covers(saved))
        proven = run.proof.outcome in (*PROVEN, "not_applicable")
        yield from labelled("proof" if proven else "no proof", run.proof.statement)
    if saved.folder is not None:
        yield f"  {dim('folder'.ljust(14))}{printable(str(saved.folder))}"


def _kernel_facts(run: Run) -> Iterator[str]:
    assert run.kernel is not None
    kernel = run.kernel
    groups = "the driver's choice"
    if kernel.local_size:
        groups = " x ".join(map(str, kernel.local_size))
    items = " x ".join(f"{length:,}" for length in kernel.global_size)
    yield from labelled("kernel", f"{kernel.name}, {items} work items in groups of {groups}")
    if run.plan.kernel and run.plan.kernel.cache == "cold":
        yield from labelled("caches", "cold; emptied before each launch")
    if kernel.arguments_inferred and kernel.arguments:
        yield from labelled("inferred", " ".join(kernel.arguments))
    for read in run.launches[0].readbacks if run.launches else ():
        value = "is not finite" if read.first_value is None else f"is {read.first_value:.9g}"
        yield from labelled("result", f"after one launch, argument {read.argument}[0] {value}")


def _copies(device: DeviceSummary) -> Iterator[str]:
    for label, amount, time_ms, untimed in (
        ("upload", device.h2d_bytes, device.h2d_ms, device.h2d_untimed_bytes),
        ("read-back", device.d2h_bytes, device.d2h_ms, 0),
    ):
        if not amount:
            continue
        text = f"{size(amount)}, which the device did not time"
        if time_ms is not None:
            text = f"{size(amount - untimed)} in {duration(time_ms)} by the {device.clock} clock"
            text += f", and {size(untimed)} untimed" if untimed else ""
        yield from labelled(label, text)


def _toolchain(run: Run) -> str:
    assert run.build is not None
    compiler = run.build.compilers[0]
    if not compiler.command:
        return " ".join((compiler.version, *run.plan.compiler_flags))
    words = run.build.steps[0].command
    flags = [
        word
        for word in words
        if word.startswith(("-O", "-Copt-level=", "-arch=", "--offload-arch="))
        and word not in (*compiler.command, *run.plan.compiler_flags)
    ]
    named = (word if word.startswith("-") else os.path.basename(word) for word in compiler.command)
    return " ".join((*named, *flags, *run.plan.compiler_flags))

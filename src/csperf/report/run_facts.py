"""Facts about a run that several reports state."""

from collections.abc import Iterator

from csperf.model.run_record import Run
from csperf.model.sensors import GpuState
from csperf.model.summary import TimingSummary
from csperf.model.text import counted, shown_value, size
from csperf.report.function_facts import function_facts
from csperf.store.saved import SavedRun

_COUNTS = {
    "cpu_cycles": "cycles",
    "instruction_count": "instructions",
    "ipc": "per cycle",
    "cache_misses": "cache misses",
    "branch_mispredictions": "branch misses",
}


def machine_facts(run: Run) -> list[tuple[str, str]]:
    """Those that are known."""
    machine, cpu = run.machine, run.machine.cpu
    facts = [
        ("Started", run.started_utc),
        ("Host", machine.hostname),
        ("System", machine.platform),
        ("Distribution", machine.distribution),
        ("CPU", cpu.cpu_model),
        ("Usable CPUs", f"{cpu.usable_cpus} of {cpu.logical_cpus}" if cpu.usable_cpus else None),
        ("Governor", ", ".join(cpu.governors)),
        ("Hypervisor", cpu.hypervisor),
        ("Memory", size(machine.memory_bytes) if machine.memory_bytes else None),
        *(("Device", f"{d.name} ({d.type}), driver {d.driver_version}") for d in run.devices),
        *(
            ("Compiler", compiler.version)
            for compiler in (run.build.compilers if run.build else ())
        ),
        ("Flags", " ".join(run.plan.compiler_flags)),
        *((label.capitalize(), text) for label, text in build_facts(run)),
        (
            "Commit",
            f"{run.git.commit}{' with changes' * run.git.dirty}"
            if run.git and run.git.commit
            else None,
        ),
        ("csperf", run.tool_version),
    ]
    return [(label, value) for label, value in facts if value]


def build_facts(run: Run) -> Iterator[tuple[str, str]]:
    if run.executable and (code := run.executable.code_size):
        libraries = f", with {', '.join(code.libraries)}" if code.libraries else ""
        parts = f"{code.text_bytes:,} of text and {code.data_bytes:,} of data"
        yield "code size", f"{code.total_bytes:,} bytes: {parts}{libraries}"
    if run.build and (training := run.build.training):
        on = "the measured input" if training.on_measured_input else "other arguments"
        yield "profile", f"from {counted(training.runs, 'training run')}, on {on}"
    if run.project:
        from csperf.report.project_facts import project_facts  # a plain run does without

        yield from project_facts(run)


def host_clock_covers(saved: SavedRun) -> str:
    if saved.imported:
        return f"Host time {saved.imported.covers}, as {saved.imported.origin} measured it."
    if harness := saved.run.harness:
        count = len(harness.measured)
        which = harness.measured[0] if count == 1 else f"{count:,} benchmarks, as a geometric mean"
        return f"Host time is that of one iteration of {which}, by Google Benchmark's timer."
    if saved.run.function:
        return "Times are per call, until all its work has ended. The first call includes any JIT."
    if saved.run.kernel:
        return "Host time runs from the enqueue until the kernel has finished."
    if saved.run.proof.outcome == "not_applicable":
        layouts = len({launch.layout or 0 for launch in saved.run.launches})
        over = f", over {layouts} code layouts" * (layouts > 1)
        return f"Host time is the whole process, start-up included{over}."
    if saved.summary.device and saved.summary.device.clock == "host":
        return (
            "Host time is the whole process. This device has no clock, so its times are by the "
            "host's too."
        )
    return "Host time is the whole process, with runtime start-up and JIT."


def other_figures(summary: TimingSummary) -> Iterator[tuple[str, str]]:
    """Those beside the two clocks that were measured, each with a label."""
    yield from function_facts(summary)
    if summary.throughput:
        from csperf.report.throughput_words import throughput_facts  # kept out of start-up

        yield from throughput_facts(summary.throughput)
    if summary.answer and summary.answer.outcome == "match" and not summary.error:
        yield "answer", f"match, {summary.answer.detail}"
    for metric in summary.metrics:
        if metric.median is not None:
            bounds = " - ".join(shown_value(bound, metric.unit) for bound in metric.median_ci or ())
            text = f"{metric.name} {shown_value(metric.median, metric.unit)}"
            label = "self-reported" if metric.self_reported else "metric"
            yield label, f"{text} (95% interval {bounds})" if bounds else text
    for reported in summary.self_reported:
        if all(metric.name != reported.name for metric in summary.metrics):
            shown = shown_value(reported.median, reported.unit)
            yield "self-reported", f"{reported.name} {shown}, unchecked"
    if summary.gpu and (state := _gpu_state(summary.gpu)):
        yield "GPU", state
    counts = ((summary.counters.get(name), words) for name, words in _COUNTS.items())
    if text := ", ".join(f"{count:.3g} {words}" for count, words in counts if count is not None):
        yield "counters", text
    if summary.cpu_energy_j is not None:
        yield "CPU energy", f"{summary.cpu_energy_j:.4g} J per trial, of the whole package"
    if summary.peak_rss_bytes is not None:
        yield "peak memory", size(summary.peak_rss_bytes)


def _gpu_state(gpu: GpuState) -> str:
    readings = (
        (gpu.clock_mhz, "{:.0f} MHz"),
        (gpu.max_temperature_c, "up to {:.0f} C"),
        (gpu.power_w, "{:.0f} W"),
        (gpu.energy_j, "{:.4g} J per trial"),
    )
    facts = [text.format(value) for value, text in readings if value is not None]
    if gpu.throttled is not None:
        facts.append("throttled" if gpu.throttled else "not throttled")
    return ", ".join(facts)

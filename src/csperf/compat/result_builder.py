"""Derives the one-file result, in csperf 0.2.0's shape, from a saved run."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median

import msgspec

from csperf.analysis.samples import sample_deviation
from csperf.compat.result_records import (
    Availability,
    Diagnostic,
    Execution,
    Hardware,
    Metrics,
    Pipeline,
    ResultFile,
    ResultStatus,
    Routing,
    Statistics,
    Trial,
)
from csperf.model.launch import Launch
from csperf.model.limits import MAX_INLINE_OUTPUT_BYTES, MAX_INLINE_TOTAL_BYTES
from csperf.model.metrics import COUNTERS, HOST_TIME
from csperf.model.record import FOLDER_PLACEHOLDER
from csperf.model.run_record import Run, Status
from csperf.store.saved import SavedRun

_STATUS: dict[Status, ResultStatus] = {
    "ok": "executed",
    "built": "partial",
    "unverified": "partial",
    "planned": "planned",
}
_TIMEOUT_CODE = 124


def build_result(saved: SavedRun, output: Path | None = None) -> ResultFile:
    """`output` is where the result itself will be written."""
    run = saved.run
    status, trials = result_status(run), _trials(saved)
    metrics = _metrics(saved, trials)
    artifacts = {"folder": saved.folder, "json": output, "binary": _binary(saved)}
    commands = [step.command for step in run.build.steps] if run.build else []
    return ResultFile(
        schema_version=1,
        tool_version=run.tool_version,
        timestamp_utc=run.started_utc,
        generated_at_utc=run.started_utc,
        status=status,
        input_file=next(iter(run.plan.sources), None),
        input_type=run.input_type,
        backend=run.plan.backend,
        experiments=(),
        commands=tuple(
            shlex.join(_located(saved, word) for word in command)
            for command in (*commands, run.command)
            if command
        ),
        pipeline=_pipeline(run),
        artifacts={name: str(path) for name, path in artifacts.items() if path},
        hardware=Hardware(
            platform=run.machine.platform,
            python=run.machine.python,
            detected_platform="linux",
            cpu_architecture=run.machine.cpu.architecture,
            cpu_vendor=run.machine.cpu.cpu_vendor,
            cpu_model=run.machine.cpu.cpu_model,
        ),
        metrics=metrics,
        execution=_execution(saved, status, metrics, trials),
        timing_summary=saved.summary,
        run=run,
    )


def result_status(run: Run) -> ResultStatus:
    return _STATUS.get(run.status, "failed")


def result_metrics(saved: SavedRun) -> Metrics:
    return _metrics(saved, _trials(saved) if saved.run.kernel else ())


def _trials(saved: SavedRun) -> tuple[Trial, ...]:
    texts = _Texts(saved)
    return tuple(_trial(saved.run, x, texts) for x in saved.run.launches if _is_trial(x))


class _Texts:
    """Outputs as text, cut short so that a talkative program cannot bloat the document."""

    def __init__(self, saved: SavedRun) -> None:
        self._saved = saved
        self._room = MAX_INLINE_TOTAL_BYTES
        self._known: dict[int | None, tuple[str, bool]] = {None: ("", False)}

    def take(self, position: int | None) -> tuple[str, bool]:
        """The text, and whether any is left out."""
        if position is not None and position not in self._known:
            data = (self._saved.output(position) or b"")[:MAX_INLINE_OUTPUT_BYTES]
            is_cut = len(data) != self._saved.run.outputs[position].size_bytes
            self._known[position] = data.decode(errors="replace").rstrip("\n"), is_cut
        text, is_cut = self._known[position]
        self._room -= len(text)
        return ("", True) if text and self._room < 0 else (text, is_cut)


def _is_trial(launch: Launch) -> bool:
    return launch.role == "trial" and launch.timed and launch.outcome == "ok"


def _trial(run: Run, launch: Launch, texts: _Texts) -> Trial:
    (stdout, stdout_cut), (stderr, stderr_cut) = map(texts.take, (launch.stdout, launch.stderr))
    trial = Trial(
        wall_time_ms=launch.wall_time_ms,
        returncode=0,
        terminated_by="exit",
        stdout=stdout,
        stderr=stderr,
        output_truncated=stdout_cut or stderr_cut or msgspec.UNSET,
    )
    if run.kernel is None or launch.trace is None or not launch.trace.time_ms:
        return trial
    downloads = (op.total_ms or 0.0 for op in launch.trace.operations if op.direction == "d2h")
    return msgspec.structs.replace(
        trial,
        kernel_time_ms=launch.trace.time_ms,
        kernel_execution_ms=launch.trace.time_ms,
        device_to_host_transfer_ms=sum(downloads, 0.0),
        end_to_end_ms=launch.wall_time_ms + sum(read.host_time_ms for read in launch.readbacks),
        memory_throughput_gb_s=run.kernel.buffer_bytes / launch.trace.time_ms / 1e6,
    )


def _statistics(values: Sequence[float]) -> Statistics:
    figures = (min(values), max(values), fmean(values), median(values), sample_deviation(values))
    return Statistics(len(values), *(round(figure or 0.0, 6) for figure in figures))


def _metrics(saved: SavedRun, trials: Sequence[Trial]) -> Metrics:
    run, device = saved.run, saved.summary.device
    metrics: Metrics = {}

    def add(name: str, summary_name: str, values: Sequence[float]) -> None:
        if values:
            metrics[name], metrics[summary_name] = fmean(values), _statistics(values)

    def column(field: str) -> list[float]:
        values = (getattr(trial, field) for trial in trials)
        return [value for value in values if value is not msgspec.UNSET]

    add("execution_time_ms", "execution_time_summary_ms", HOST_TIME.series(run.launches))
    add("kernel_time_ms", "kernel_time_summary_ms", device.trial_time_ms if device else ())
    for counter in COUNTERS:
        if saved.summary.counters.get(counter.name) is not None:
            mean = fmean(counter.series(run.launches))
            metrics[counter.name] = mean if counter.name == "ipc" else round(mean)
    summary_names = {
        "kernel_time_ms": "kernel_time_summary_ms",
        "memory_throughput_gb_s": "throughput_summary_gb_s",
    }
    for reported in saved.summary.self_reported:
        if reported.name in summary_names and reported.name not in metrics:
            add(reported.name, summary_names[reported.name], reported.trial_values)
            metrics[f"{reported.name}_source"] = "self-reported"
    if run.kernel is None:
        return metrics
    add("kernel_execution_ms", "kernel_execution_summary_ms", column("kernel_execution_ms"))
    add("end_to_end_ms", "end_to_end_summary_ms", column("end_to_end_ms"))
    add("memory_throughput_gb_s", "throughput_summary_gb_s", column("memory_throughput_gb_s"))
    downloads = column("device_to_host_transfer_ms")
    add("device_to_host_transfer_ms", "device_to_host_transfer_summary_ms", downloads)
    if saved.summary.compile_time_ms is not None:
        add("program_compile_ms", "program_compile_summary_ms", [saved.summary.compile_time_ms])
    return metrics | {
        "context_setup_ms": run.kernel.context_time_ms,
        "kernel_creation_ms": run.kernel.kernel_creation_time_ms,
        "memory_allocation_ms": run.kernel.allocation_time_ms,
        "host_to_device_transfer_ms": run.kernel.upload_time_ms,
    }


def _pipeline(run: Run) -> Pipeline:
    compilers = run.build.compilers if run.build else ()
    frontend = next((os.path.basename(c.command[-1]) for c in compilers if c.command), None)
    steps = run.build.steps if run.build else ()
    return Pipeline(
        frontend=frontend or (compilers[0].language if compilers else "none"),
        compiler_steps=tuple(f"{step.purpose} -> {step.output}" for step in steps),
        execution_backend=run.plan.backend,
        profiler="csperf",
    )


def _located(saved: SavedRun, word: str) -> str:
    is_inside = saved.folder is not None and word.startswith(f"{FOLDER_PLACEHOLDER}/")
    return word.replace(FOLDER_PLACEHOLDER, str(saved.folder), 1) if is_inside else word


def _binary(saved: SavedRun) -> str | None:
    return _located(saved, saved.run.executable.path) if saved.run.executable else None


def _execution(
    saved: SavedRun, status: ResultStatus, metrics: Metrics, trials: tuple[Trial, ...]
) -> Execution:
    run, plan = saved.run, saved.run.plan
    compiler = run.build.compilers[0] if run.build and run.build.compilers else None
    steps = run.build.steps if run.build else ()
    ir = next((s.output for s in steps if s.output.endswith(".ll") and s.exit_code == 0), None)
    reason = "requested" if plan.requested_backend else "default backend for the input type"
    summary = metrics.get("execution_time_summary_ms")
    execution = Execution(
        mode="validated"
        if run.status == "built"
        else "executed"
        if status == "partial"
        else status,
        host_platform="linux",
        routing=Routing(run.input_type, plan.requested_backend, plan.backend, reason),
        metrics_availability=Availability(status, tuple(sorted(metrics)), len(metrics)),
        compiler=(" ".join(compiler.command) or None) if compiler else None,
        compiler_version=compiler.version if compiler else None,
        compiler_flags=plan.compiler_flags,
        program_args=plan.arguments if plan.sources else plan.arguments[1:],
        stdin_file=plan.stdin_file,
        execution_timeout_s=plan.timeout_s,
        cpu_affinity=",".join(map(str, plan.cpu_affinity or ())),
        warmup_runs=len(saved.summary.warmup_wall_time_ms)
        if plan.schedule.warmup == "auto"
        else plan.schedule.warmup,
        repeat_runs=len(trials) if run.status in ("ok", "unverified") else plan.schedule.repeat,
        binary=_binary(saved) or msgspec.UNSET,
        ir=_located(saved, f"{FOLDER_PLACEHOLDER}/{ir}") if ir else msgspec.UNSET,
        wall_time_ms=saved.summary.mean_ms or msgspec.UNSET,
        timing_summary_ms=summary if isinstance(summary, Statistics) else msgspec.UNSET,
        error=run.error.message if run.error else msgspec.UNSET,
        diagnostics=(Diagnostic(run.error.code, run.error.message),)
        if run.error
        else msgspec.UNSET,
        trial_results=trials,
    )
    return _with_device(_with_last_launch(execution, saved), run)


def _with_last_launch(execution: Execution, saved: SavedRun) -> Execution:
    launches = reversed(saved.run.launches)
    last = next((launch for launch in launches if launch.timed or launch.outcome != "ok"), None)
    if last is None:
        return execution
    texts = _Texts(saved)
    code = 128 + last.signal if last.signal else last.exit_code or 0
    return msgspec.structs.replace(
        execution,
        stdout=texts.take(last.stdout)[0],
        stderr=texts.take(last.stderr)[0],
        returncode=_TIMEOUT_CODE if last.outcome == "timeout" else code,
        terminated_by="exit" if last.outcome == "ok" else last.outcome,
    )


def _with_device(execution: Execution, run: Run) -> Execution:
    if run.device is not None:
        device = run.devices[run.device]
        execution = msgspec.structs.replace(
            execution, device=device.name, device_index=device.index
        )
    if run.kernel is None:
        return execution
    reads = next((launch.readbacks for launch in reversed(run.launches) if launch.readbacks), ())
    return msgspec.structs.replace(
        execution,
        kernel=run.kernel.name,
        global_size=_dimensions(run.kernel.global_size),
        local_size=_dimensions(run.kernel.local_size or (0,)),
        arg_count=len(run.kernel.arguments),
        readback_arg_index=next(iter(run.kernel.readbacks), None),
        sample_output=reads[0].first_value if reads else None,
    )


def _dimensions(sizes: tuple[int, ...]) -> int | tuple[int, ...]:
    return sizes[0] if len(sizes) == 1 else sizes

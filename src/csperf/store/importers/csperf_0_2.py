"""The result file of csperf 0.2.0."""

import math
import os
import re
from typing import Any, Literal

import msgspec

from csperf.model.build import Build, Compiler
from csperf.model.launch import Launch, LaunchOutcome
from csperf.model.plan import StoredPlan
from csperf.model.record import Notice
from csperf.model.run_record import Status
from csperf.model.trace import Proof
from csperf.store.importers.common import Amount, Imported, imported_run, machine

_UNPROVEN = Proof(
    "not_attached", "csperf 0.2.0 kept no proof that a device was used.", None, None, None
)
_POLLED = Notice(
    "polled_clock",
    "csperf 0.2.0 looked for the program's exit every 5 ms, so its times read up to that much too "
    "long. Measure again for short programs.",
)


class _Trial(msgspec.Struct):
    wall_time_ms: Amount | None = None
    end_to_end_ms: Amount | None = None
    kernel_time_ms: Amount | None = None
    returncode: int | None = None
    terminated_by: str = "exit"


class _Execution(msgspec.Struct):
    trial_results: list[_Trial] = []
    compiler: str | None = None
    compiler_version: str | None = None
    compiler_flags: list[str] = []
    program_args: list[str] = []
    stdin_file: str | None = None
    error: str | None = None


class _Hardware(msgspec.Struct):
    platform: str = ""
    cpu_model: str | None = None


class _File(msgspec.Struct):
    status: Literal["executed", "failed", "partial", "planned"]
    backend: str
    input_file: str
    execution: _Execution
    metrics: dict[str, Any]
    input_type: str = "unknown"
    tool_version: str = "0.2.0"
    timestamp_utc: str = ""
    hardware: _Hardware = msgspec.field(default_factory=_Hardware)


def read_csperf_0_2(content: Any) -> list[Imported]:
    file = msgspec.convert(content, _File, strict=False)
    execution, is_host = file.execution, file.backend == "cpu"
    plan = StoredPlan(
        name=os.path.splitext(os.path.basename(file.input_file))[0],
        backend=file.backend,
        sources=(file.input_file,),
        arguments=tuple(execution.program_args),
        compiler=os.path.basename(execution.compiler or "") or None,
        compiler_flags=tuple(execution.compiler_flags),
        stdin_file=execution.stdin_file or None,
    )
    launches = [launch for trial in execution.trial_results if (launch := _launch(trial))]
    error = execution.error or "it failed" if file.status == "failed" else None
    if crash := re.search(r'"returncode":(\d+)', error or ""):  # it kept the runner's whole reply
        error = f"a launch ended with code {crash[1]}"
    host = machine(platform=file.hardware.platform, model=file.hardware.cpu_model)
    run = imported_run(plan, launches, file.timestamp_utc, host, error)
    status: Status = "unverified" if run.status == "ok" and not is_host else run.status
    if file.status in ("planned", "partial") and not launches:
        status = "planned" if file.status == "planned" else "built"
    compiler = Compiler(
        file.input_type, (execution.compiler or "",), "other", execution.compiler_version or ""
    )
    run = msgspec.structs.replace(
        run,
        status=status,
        error=run.error if status == "failed" else None,
        tool_version=file.tool_version,
        input_type=file.input_type,
        build=Build((compiler,), ()) if execution.compiler else None,
        proof=run.proof if is_host else _UNPROVEN,
        warnings=(_POLLED,) if is_host and launches else (),
    )
    numbers = ((name, value) for name, value in file.metrics.items() if type(value) in (int, float))
    figures = {name: value for name, value in numbers if abs(value) < math.inf}
    origin = f"csperf {file.tool_version}"
    if file.backend == "opencl":
        return [Imported(run, origin, "is one dispatch with its read-back", figures)]
    return [Imported(run, origin, figures=figures)]


def _launch(trial: _Trial) -> Launch | None:
    """It averaged failed and timed-out trials in; here they are no samples."""
    time_ms = trial.end_to_end_ms if trial.wall_time_ms is None else trial.wall_time_ms
    if time_ms is None:
        return None
    outcome: LaunchOutcome = "exit" if trial.returncode else "ok"
    return Launch(
        role="trial",
        outcome="timeout" if trial.terminated_by == "timeout" else outcome,
        exit_code=trial.returncode,
        wall_time_ms=time_ms,
        reported=None if trial.kernel_time_ms is None else {"kernel_time_ms": trial.kernel_time_ms},
    )

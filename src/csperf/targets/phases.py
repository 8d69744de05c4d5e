"""Collects NVTX ranges, on any backend."""

from dataclasses import replace

import msgspec

from csperf.model.errors import MissingError
from csperf.model.launch import Launch
from csperf.native.parts import NVTX_COLLECTOR
from csperf.system.launcher import Invocation
from csperf.system.native_cache import native_path
from csperf.targets.job import Job
from csperf.tracing.spool import Spool

_INJECTION = "NVTX_INJECTION64_PATH"


def phase_variables(job: Job) -> dict[str, str]:
    """What makes a program load our collector; nothing if that cannot be had."""
    if job.environment.get(_INJECTION):
        job.warn("no_phases", f"Another tool has set {_INJECTION}. Unset it to collect phases.")
        return {}
    try:
        return {_INJECTION: str(native_path(NVTX_COLLECTOR))}
    except MissingError:  # the launcher's own warning says what to install
        return {}


class InlinePhases:
    """Collects phases in the timed launches themselves, where there is no device to trace."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._spool = job.own(Spool())

    def instrument(self, invocation: Invocation) -> Invocation:
        variables = phase_variables(self._job) | self._spool.variables
        return replace(invocation, environment={**invocation.environment, **variables})

    def attach(self, launch: Launch) -> Launch:
        if self._spool.is_empty():
            return launch
        _load_numpy()
        from csperf.targets.traces import keep_trace

        totals, records = keep_trace(self._job, self._spool.take(), "traces/phases.gz")
        return msgspec.structs.replace(launch, trace=totals, trace_records=records)

    def discard(self) -> None:
        if not self._spool.is_empty():
            _load_numpy()
            self._spool.take()


def _load_numpy() -> None:
    from csperf.system.quiet_numpy import load_numpy_quietly

    load_numpy_quietly()

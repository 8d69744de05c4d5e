"""Collects NVTX ranges, on any backend."""

import importlib
import os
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
        _load_numpy_quietly()
        from csperf.targets.traces import keep_trace

        totals, records = keep_trace(self._job, self._spool.take(), "traces/phases.gz")
        return msgspec.structs.replace(launch, trace=totals, trace_records=records)

    def discard(self) -> None:
        if not self._spool.is_empty():
            _load_numpy_quietly()
            self._spool.take()


def _load_numpy_quietly() -> None:
    """The threads that its BLAS starts would spin through the next launches."""
    is_ours = "OPENBLAS_NUM_THREADS" not in os.environ
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        importlib.import_module("numpy")
    finally:
        if is_ours:
            del os.environ["OPENBLAS_NUM_THREADS"]

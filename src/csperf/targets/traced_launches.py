"""Follows each trial with a traced launch, so that tracing never touches the host clock."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Protocol

import msgspec

from csperf.model.errors import MissingError, WrongDeviceError
from csperf.model.launch import Launch
from csperf.model.text import counted
from csperf.model.trace import TraceDigest
from csperf.system.launcher import Invocation
from csperf.targets.job import Job
from csperf.targets.phases import phase_variables
from csperf.targets.traces import keep_trace
from csperf.tracing.spool import Spool
from csperf.tracing.trace import Trace

_LOGGED_LAUNCHES = 50
_MOST_REPEATS = 2


class Collector(Protocol):
    """One way of seeing what a program does on its devices."""

    def instrument(self, invocation: Invocation) -> Invocation: ...

    def take(self) -> Trace:
        """What the launch that has just ended did."""
        ...


class SpoolCollector:
    """One of our own libraries, which `variables` make the program load. Phases come with it."""

    def __init__(self, job: Job, variables: Mapping[str, str]) -> None:
        self._spool = job.own(Spool())
        self._variables = {**variables, **phase_variables(job), **self._spool.variables}

    def instrument(self, invocation: Invocation) -> Invocation:
        return replace(invocation, environment={**invocation.environment, **self._variables})

    def take(self) -> Trace:
        return self._spool.take()


def traced_launches_for(
    job: Job, invocation: Invocation, collect: Callable[[Job], Collector], device_advice: str
) -> "TracedLaunches | None":
    """`collect` raises MissingError if it cannot be had; the program is then only timed."""
    if job.plan.trace == "off":
        return None
    try:
        return TracedLaunches(job, invocation, collect(job), device_advice)
    except MissingError as error:
        job.findings.untraced_because = str(error)
        return None


class TracedLaunches:
    """`device_advice` says how to make a program use the device that was asked for."""

    def __init__(
        self, job: Job, invocation: Invocation, collector: Collector, device_advice: str
    ) -> None:
        self._job = job
        self._collector = collector
        self._invocation = collector.instrument(invocation)
        self._device_advice = device_advice
        self._wanted = job.findings.device if job.plan.device is not None else None
        self._count = self._repeats = 0
        self._enough = False

    def next_invocation(self) -> Invocation | None:
        return None if self._enough else self._invocation

    def attach(self, launch: Launch) -> Launch | None:
        job = self._job
        trace = self._collector.take()
        if trace.wants_repeat and launch.outcome == "ok" and self._repeats < _MOST_REPEATS:
            self._repeats += 1
            job.findings.device_log.append(
                "a traced launch was made again, with other timing of its kernels"
            )
            return None
        self._count += 1
        totals, records = keep_trace(job, trace, f"traces/{self._count:04}.gz", keep_open=False)
        if trace.problems and not trace.processes:
            job.findings.untraced_because = trace.problems[0]
        # A problem already rules out a proof, and each further try could cost minutes.
        self._enough = job.plan.trace == "once" or bool(trace.problems or trace.gaps)
        if totals.devices and job.findings.device not in totals.devices:
            job.findings.device = totals.devices[0]
        job.findings.device_log += [
            line
            for line in (*trace.log, *trace.problems, *trace.gaps)
            if line not in job.findings.device_log
        ]
        if self._count <= _LOGGED_LAUNCHES:
            job.findings.device_log.append(_log_line(self._count, totals))
        return msgspec.structs.replace(launch, trace=totals, trace_records=records)

    def check(self, launch: Launch) -> None:
        if self._wanted is None or launch.trace is None:
            return
        devices = self._job.findings.devices
        if others := [devices[at] for at in launch.trace.devices if at != self._wanted]:
            which = others[0].index if others[0].index is not None else others[0].uuid
            raise WrongDeviceError(
                f"--device {self._job.plan.device} is {devices[self._wanted].name}, but kernels "
                f"ran on {others[0].name} ({which or others[0].pci_bus_id}); {self._device_advice}"
            )


def _log_line(number: int, totals: TraceDigest) -> str:
    return (
        f"traced launch {number}: the collector attached to "
        f"{counted(totals.processes, 'process')}; kernels issued {totals.kernels_issued}, "
        f"finished {totals.kernels_finished}; records lost {totals.dropped_records}"
    )

"""Adds up a trace."""

from collections.abc import Callable

import numpy as np

from csperf.model.device import Device
from csperf.model.trace import TraceDigest
from csperf.tracing.intervals import covered_ns
from csperf.tracing.phases import phase_totals
from csperf.tracing.totals import kernel_totals, operation_totals, refused_launch_totals
from csperf.tracing.trace import Kind, Trace


def digest(trace: Trace, position_of: Callable[[Device], int]) -> TraceDigest:
    """`position_of` places a traced device in the run's list of devices."""
    records = trace.records
    timed = trace.timed()
    issued = records["kind"] == Kind.KERNEL
    finished = issued & timed
    offsets = trace.host_offsets()[finished]
    starts, ends = records["start_ns"][finished] + offsets, records["end_ns"][finished] + offsets
    durations = ends - starts
    used = np.flatnonzero(np.bincount(records["device"][finished]))
    return TraceDigest(
        processes=trace.processes,
        dropped_records=trace.dropped,
        kernels_issued=int(issued.sum()),
        kernels_finished=len(durations),
        devices=tuple(sorted({position_of(trace.devices[number]) for number in used})),
        time_ms=covered_ns(starts, ends) / 1e6 if len(durations) else None,
        summed_time_ms=int(durations.sum()) / 1e6 if len(durations) else None,
        kernels=kernel_totals(trace.names, records["name"][finished], starts, durations),
        operations=operation_totals(records, timed),
        phases=phase_totals(trace, finished, starts),
        refused=refused_launch_totals(trace.names, records),
        gaps=trace.gaps,
        lengthened=trace.lengthened,
    )

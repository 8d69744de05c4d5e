"""Stores a launch's trace, and warns of what it could not see."""

import contextlib

import numpy as np

from csperf.model.launch import Extent
from csperf.model.limits import MAX_PHASES
from csperf.model.text import counted
from csperf.model.trace import TraceDigest
from csperf.targets.devices import position_of
from csperf.targets.job import Job
from csperf.tracing.archive import pack
from csperf.tracing.digest import digest
from csperf.tracing.phases import closed_ranges
from csperf.tracing.trace import Kind, Trace


def keep_trace(
    job: Job, trace: Trace, file: str, keep_open: bool = True
) -> tuple[TraceDigest, Extent | None]:
    totals = digest(trace, lambda device: position_of(job.findings.devices, device))
    _warn(job, trace, totals)
    with contextlib.suppress(OSError):
        return totals, job.folder.append(file, pack(trace), keep_open)
    job.warn("trace_not_stored", "Raw trace records could not be stored. Free some disk space.")
    return totals, None


def _warn(job: Job, trace: Trace, totals: TraceDigest) -> None:
    if trace.dropped:
        job.warn("records_lost", f"The trace has gaps: {'. Also, '.join(trace.problems)}.")
    if trace.lengthened:
        job.warn(
            "tracing_slows_kernels",
            "Kernels of millions of threads ran in a graph or in a program with several streams. "
            "There CUPTI adds code to them, which cost a memory-bound one 7% on an H100. For "
            "exact times, launch them on one stream.",
        )
    if totals.refused:
        job.warn(
            "refused_launches",
            "The runtime refused launches, so the times leave their work out. Unless the program "
            "probes on purpose, check the result of each launch.",
        )
    if len(totals.devices) > 1:
        job.warn(
            "several_devices",
            f"Kernels ran on {len(totals.devices)} devices, and the device time is the span in "
            "which any of them was busy. See trace.json for each.",
        )
    if trace.untraced_calls:
        job.warn(
            "untraced_calls",
            f"The program looked up {', '.join(trace.untraced_calls[:3])}, which cannot be "
            "traced. If it calls that, read the device figures as a lower bound.",
        )
    if (trace.records["kind"] == Kind.RUNTIME_KERNEL).any():
        job.warn(
            "runtime_kernels",
            "The runtime did some copies or fills with kernels of its own, whose sizes are not "
            "reported. Read the bytes and times of copies as a lower bound.",
        )
    closed = closed_ranges(trace)
    if unclosed := int((trace.records["kind"] == Kind.RANGE).sum() - closed.sum()):
        job.warn(
            "open_ranges",
            f"{counted(unclosed, 'range')} never ended, and so count for no phase. End each one.",
        )
    if len(totals.phases) == MAX_PHASES < len(np.unique(trace.records["name"][closed])):
        job.warn(
            "many_phases",
            f"Only the {MAX_PHASES} longest phases of each launch are added up. Give repeated "
            "ranges the same name.",
        )

"""Traces a program on an AMD GPU by running it under rocprofv3."""

import os
import shutil
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from csperf.model.errors import MissingError
from csperf.native.parts import KFD_QUEUES, OMPT_COLLECTOR
from csperf.system.launcher import Invocation
from csperf.system.native_cache import native_path
from csperf.system.rocm import find_rocm_tool
from csperf.targets.job import Job
from csperf.targets.traced_launches import SpoolCollector
from csperf.tracing.openmp_on_amd import copies_without_direction, with_ompt
from csperf.tracing.rocprof import read_rocprof
from csperf.tracing.trace import Kind, Trace, combined

INSTALL = "install ROCm 6.2 or later with its package rocprofiler-sdk"
# The HIP calls say which kernels there should be, and in which phase each was launched.
_TRACED = ("--kernel-trace", "--memory-copy-trace", "--marker-trace", "--hip-runtime-trace")


def find_rocprof() -> str:
    if found := find_rocm_tool("rocprofv3"):
        return os.path.abspath(shutil.which(found) or found)
    raise MissingError(f"rocprofv3 was not found; {INSTALL}")


class RocprofCollector:
    """`variables` and `preloaded` bring in more of our own libraries."""

    def __init__(
        self, job: Job, variables: Mapping[str, str] | None = None, preloaded: Sequence[Path] = ()
    ) -> None:
        self._tool = find_rocprof()
        self._directory = Path(tempfile.mkdtemp(prefix="csperf-rocprof-")).absolute()
        job.own(self)
        self._results, self._queues = self._directory / "results", self._directory / "queues"
        self._queues.mkdir()
        libraries = [self._preloadable(path) for path in (native_path(KFD_QUEUES), *preloaded)]
        own = {
            "LD_PRELOAD": ":".join(filter(None, (job.environment.get("LD_PRELOAD"), *libraries))),
            "CSPERF_QUEUE_DIR": str(self._queues),
        }
        self._spool = SpoolCollector(job, {**(variables or {}), **own})
        job.findings.device_log.append("collector: rocprofv3")

    def instrument(self, invocation: Invocation) -> Invocation:
        # The format is named because the default has changed between versions.
        options = (*_TRACED, "--output-format", "json", "-d", str(self._results))
        arguments = [self._tool, *options, "--", invocation.program, *invocation.arguments[1:]]
        return replace(self._spool.instrument(invocation), program=self._tool, arguments=arguments)

    def take(self) -> Trace:
        offset_ns = time.clock_gettime_ns(time.CLOCK_BOOTTIME) - time.monotonic_ns()
        files = sorted(self._results.rglob("*_results.json"))
        makers = [int(note.name.partition("-")[0]) for note in self._queues.glob("*-*")]
        profiled = combined(read_rocprof(files, makers, offset_ns))
        for directory in (self._results, self._queues):
            shutil.rmtree(directory, ignore_errors=True)
        self._queues.mkdir(parents=True)
        return self._merge(profiled, self._spool.take())

    def close(self) -> None:
        shutil.rmtree(self._directory, ignore_errors=True)

    def _merge(self, profiled: Trace, spooled: Trace) -> Trace:
        return combined([profiled, spooled])

    def _preloadable(self, library: Path) -> str:
        """LD_PRELOAD is split at spaces, which the path of a user's cache may have."""
        link = self._directory / library.name
        link.symlink_to(library)
        return str(link if " " in str(library) else library)


class OpenMpRocprofCollector(RocprofCollector):
    def __init__(self, job: Job, ompt_variables: Mapping[str, str]) -> None:
        # rocprofiler-sdk has an OMPT tool of its own, and the runtime starts only the first.
        super().__init__(job, ompt_variables, [native_path(OMPT_COLLECTOR)])
        self._job = job

    def _merge(self, profiled: Trace, spooled: Trace) -> Trace:
        trace = with_ompt(profiled, spooled)
        told = (spooled.records["kind"] != Kind.RANGE).any()
        if not told and copies_without_direction(trace.records):
            self._job.warn(
                "copy_direction_unknown",
                "This OpenMP runtime does not say which way its copies go, so they are counted as "
                "copies on the device, and h2d and d2h are a lower bound. Build with clang 19 or "
                "later.",
            )
        return trace

"""Adds to each launch the size of its program, and the time of a fresh build of it."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from csperf.build.code_size import code_size
from csperf.model.errors import NoMetricError
from csperf.model.launch import Launch
from csperf.model.metrics import CODE_SIZE, COMPILE_TIME, metric_for
from csperf.targets.job import Job

# A cache of compiled files would be timed in place of the compiler.
_UNCACHED = {
    "CCACHE_DISABLE": "1",
    "SCCACHE_RECACHE": "1",
    "BUILDCACHE_DISABLE": "true",
    "CARGO_INCREMENTAL": "0",
}
# The size of one of these says nothing of what it is asked to run.
_STARTS_OTHERS = re.compile(
    r"(?:python|pypy|perl|ruby|lua|luajit|php)[\d.]*|node|java|julia|Rscript|(?:ba|da|z)?sh|env"
    r"|taskset|numactl|chrt|nice|timeout|time|stdbuf|setarch|valgrind|perf|make|ninja|cargo|ctest"
    r"|mpirun|mpiexec|srun|qemu-\w+"
)
_NAME_THE_PROGRAM = "name the compiled program itself, with no shell or wrapper before it"


def measure_code_size(job: Job) -> None:
    """Notes it with the job's executable, if --metric asks for it."""
    plan, executable = job.plan, job.findings.executable
    if executable is None or executable.code_size or CODE_SIZE not in map(metric_for, plan.metrics):
        return
    if not plan.sources and (plan.shell or _STARTS_OTHERS.fullmatch(plan.arguments[0])):
        starter = "the shell" if plan.shell else plan.arguments[0]
        raise NoMetricError(f"the code size would be that of {starter}; {_NAME_THE_PROGRAM}")
    program = Path(job.run_directory, *job.resolve([executable.path]))
    size = code_size(program, job.environment, job.run_directory, [job.build_directory])
    if size is None:
        name = os.path.basename(executable.path)
        raise NoMetricError(
            f"{name} is not an ELF program with sections, so it has no code size; "
            f"{_NAME_THE_PROGRAM}"
        )
    job.findings.executable = replace(executable, code_size=size)


class BuildMetrics:
    def __init__(self, job: Job) -> None:
        measure_code_size(job)
        size = job.findings.executable.code_size if job.findings.executable else None
        self._size_bytes = size.total_bytes if size else None
        self._builds = []
        if COMPILE_TIME in map(metric_for, job.plan.metrics):
            self._builds = list(filter(None, (job.work_dirs.timed_setup, job.findings.timed_build)))
            if not self._builds:
                raise NoMetricError(
                    "csperf does not build it, so it has no compile time; give its sources, or "
                    "its build command as --setup"
                )

    def attach(self, launch: Launch) -> Launch:
        """A warm-up needs no build, since the first build has filled the file system's cache."""
        if launch.outcome != "ok" or launch.role != "trial":
            return launch
        times_ms = [build(_UNCACHED) for build in self._builds]
        compile_time_ms = sum(times_ms) if times_ms else None
        return replace(launch, code_size_bytes=self._size_bytes, compile_time_ms=compile_time_ms)

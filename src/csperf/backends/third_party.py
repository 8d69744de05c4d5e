"""Calls a backend from another package as it may expect to be called.

It may read the plan's paths from the current directory. So, for it alone, csperf changes the
process's directory, and never calls it while other threads are at work.
"""

import contextlib
import functools
import os

from csperf.backends.backend import Backend
from csperf.engine.target import Target
from csperf.targets.job import Job


def is_built_in(backend: Backend) -> bool:
    return type(backend).__module__.startswith("csperf.")


def job_type(backend: Backend) -> type[Job]:
    if is_built_in(backend):
        return Job
    from csperf.backends.flat_job import FlatJob

    return FlatJob


def working_directory(backend: Backend, directory: str) -> contextlib.AbstractContextManager[None]:
    return contextlib.nullcontext() if is_built_in(backend) else contextlib.chdir(directory)


def prepare(backend: Backend, job: Job) -> Target | None:
    """It builds in the build's directory, and its Target samples in the plan's own."""
    if not is_built_in(backend) and (current := os.getcwd()) != job.base_directory:
        job.resources.on_close(functools.partial(os.chdir, current))
        os.chdir(job.base_directory)
    with working_directory(backend, job.build_directory):
        return backend.prepare(job)

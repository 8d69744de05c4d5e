"""Notes in the job what a function is made of, and what its first process found."""

import os
from typing import Any

import msgspec

from csperf.build.sources import require_file
from csperf.model.build import InputRole
from csperf.model.errors import UsageError
from csperf.model.function import FunctionOptions, FunctionSetup
from csperf.store.inputs import save_inputs
from csperf.system.checkouts import Repository
from csperf.targets.function.references import file_of, name_of
from csperf.targets.function.worker_process import Described, Loaded, Sampled
from csperf.targets.job import Job


def options_of(job: Job) -> FunctionOptions:
    return job.plan.function or FunctionOptions()


def save_named_files(job: Job) -> None:
    options = options_of(job)
    references = (*job.plan.sources, options.make_args or options.baseline or "")
    files: list[tuple[InputRole, str]] = [("source", f) for f in map(file_of, references) if f]
    for _, file in files:
        require_file(file, "Python file", job.build_directory)
    job.findings.inputs += save_inputs(job.folder, "build/sources", files, job.build_directory)


def load_request(job: Job) -> dict[str, Any]:
    options, (function,) = options_of(job), job.plan.sources
    return {
        "do": "load",
        "function": function,
        "make_args": options.make_args,
        "baseline": options.baseline or function,
        "parameters": options.parameters,
        "backend": job.plan.backend,
        "cache": options.cache,
        "root": job.build_directory,
        "moved": _repository_and_copy(job),
    }


def _repository_and_copy(job: Job) -> tuple[str, str] | None:
    if not job.work_dirs.is_checkout:
        return None
    return Repository.at(job.base_directory).top, Repository.at(job.build_directory).top


def note_first_process(job: Job, python: str, loaded: Loaded, described: Described) -> None:
    """After the first call, by which the function has imported all that it needs."""
    if described.unused_parameters:
        takers = filter(None, (loaded.make_args, *job.plan.sources))
        raise UsageError(
            f"param.{described.unused_parameters[0]} is no parameter of "
            f"{' or '.join(map(name_of, takers))}; add one of that name"
        )
    _save_imported_files(job, described.own_files)
    job.findings.function = FunctionSetup(
        python=python,
        python_version=described.python_version,
        make_args=loaded.make_args,
        cache=options_of(job).cache,
        import_ms=loaded.import_ms,
        libraries=described.libraries,
        threads=described.threads,
        precision=described.precision,
        garbage_collector=described.garbage_collector,
        simulators=described.simulators,
        synchronized_with=(),
        gpu_runtimes=(),
        arguments_on_device=False,
    )


def note_devices(job: Job, reply: Sampled) -> None:
    """A function may start a runtime in any call."""
    if setup := job.findings.function:
        job.findings.function = msgspec.structs.replace(
            setup,
            synchronized_with=tuple(sorted({*setup.synchronized_with, *reply.synchronized_with})),
            gpu_runtimes=tuple(sorted({*setup.gpu_runtimes, *reply.gpu_runtimes})),
            arguments_on_device=setup.arguments_on_device or reply.arguments_on_device,
        )


def _save_imported_files(job: Job, files: tuple[str, ...]) -> None:
    """They are named as the function's file is, so that `rerun` puts them back beside it."""
    root, inputs = job.build_directory, job.findings.inputs
    saved = {os.path.normpath(os.path.join(root, file.path)) for file in inputs}
    is_absolute = os.path.isabs(job.plan.sources[0])
    imported: list[tuple[InputRole, str]] = [
        ("header", file if is_absolute else os.path.relpath(file, root))
        for file in files
        if file not in saved and os.path.isfile(file)
    ]
    inputs += save_inputs(job.folder, "build/imported", imported, root)

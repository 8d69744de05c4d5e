"""Notes in the job what a function is made of, and what its first process found."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from csperf.build.sources import require_file
from csperf.model.build import InputRole
from csperf.model.errors import LaunchError, MissingError, UsageError
from csperf.model.function import FunctionOptions, FunctionSetup, PythonState
from csperf.store.files import file_sha256
from csperf.store.inputs import save_inputs
from csperf.system.checkouts import Repository
from csperf.targets.function.references import file_of, name_of
from csperf.targets.job import Job
from csperf.targets.worker_process import Described, Loaded, Sampled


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
        "traits": None,
        "root": job.build_directory,
        "moved": _repository_and_copy(job),
    }


def _repository_and_copy(job: Job) -> tuple[str, str] | None:
    """A saved run that is restored lies in no repository."""
    if job.work_dirs.build_in is None:
        return None
    try:
        repository, copy = (
            Repository.at(at).top for at in (job.base_directory, job.build_directory)
        )
    except MissingError:
        return None
    return None if repository == copy else (repository, copy)


def note_load(job: Job, python: str, loaded: Loaded, described: Described) -> None:
    job.findings.function = FunctionSetup(
        python=python,
        cache=options_of(job).cache,
        make_args=loaded.make_args,
        import_ms=loaded.import_ms,
        unused_parameters=loaded.unused_parameters,
        **_facts(described),
        synchronized_with=(),
        gpu_runtimes=(),
        arguments_on_device=False,
    )
    if options_of(job).seed is None:  # in a comparison, another variant may take them
        require_used_parameters([job])


def note_first_call(job: Job, described: Described) -> None:
    """It may have imported more, and set more."""
    assert job.findings.function is not None
    job.findings.function = msgspec.structs.replace(job.findings.function, **_facts(described))
    _save_imported_files(job, described.own_files)


def _facts(described: Described) -> dict[str, Any]:
    return {name: getattr(described, name) for name in PythonState.__struct_fields__}


def require_used_parameters(jobs: Sequence[Job]) -> None:
    """A value may also have filled a {NAME}, of a variable or of another kind of variant."""
    setups = [job.findings.function for job in jobs]
    first, plan = setups[0], jobs[0].plan
    for name in first.unused_parameters if first else ():
        is_unused = all(setup and name in setup.unused_parameters for setup in setups)
        if is_unused and not all(_is_filled_in(name, job) for job in jobs):
            takers = filter(None, (first.make_args if first else None, *plan.sources))
            raise UsageError(
                f"{name} is no parameter of {' or '.join(map(name_of, takers))}; add one of that "
                "name, or leave it out"
            )


def _is_filled_in(name: str, job: Job) -> bool:
    value = options_of(job).parameters[name]
    return any(value in text for text in (job.plan.prepare or "", *job.plan.env.values()))


def require_unchanged_files(job: Job) -> None:
    """Each process imports them anew, and all must time the code that the folder keeps."""
    for file in job.findings.inputs:
        path = Path(job.build_directory, file.path)
        if file.path.endswith(".py") and not (path.is_file() and file_sha256(path) == file.sha256):
            raise LaunchError(f"{file.path} changed while it was being timed; run csperf again")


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
    """Each is named as the nearest named file is, so that `rerun` puts them back together."""
    root, inputs = job.build_directory, job.findings.inputs
    named = [file.path for file in inputs if file.role == "source" and file.path.endswith(".py")]
    places = {os.path.normpath(os.path.join(root, path)): path for path in (*named, ".")}

    def as_named(file: str) -> str:
        nearest = max(places, key=lambda place: len(os.path.commonpath((place, file))))
        return file if os.path.isabs(places[nearest]) else os.path.relpath(file, root)

    imported: list[tuple[InputRole, str]] = [
        ("header", as_named(file)) for file in files if file not in places and os.path.isfile(file)
    ]
    inputs += save_inputs(job.folder, "build/imported", imported, root)

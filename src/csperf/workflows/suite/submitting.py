"""Hands tasks to Slurm through submitit."""

import importlib
import math
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

from csperf.model.errors import CsperfError, MissingError, UsageError
from csperf.model.quantities import parse_seconds
from csperf.model.suite_file import Slurm
from csperf.store.resumable import ResumableFolder
from csperf.system import slurm

_DEFAULT_MINUTES = 60

Task = TypeVar("Task")


def submitit_library() -> Any:
    try:
        library = importlib.import_module("submitit")
    except ImportError:
        raise MissingError(
            "--executor slurm needs submitit; install csperf's `slurm` extra, "
            "or `pip install submitit`"
        ) from None
    for command in ("sbatch", "srun", "squeue", "scancel"):
        if not shutil.which(command):
            raise MissingError(f"Slurm's {command} was not found; run this on a login node")
    return library


def minutes(limit: int | str | None, source: str = "[slurm]") -> int:
    """A bare number is minutes, as it is for Slurm."""
    if limit is None:
        return _DEFAULT_MINUTES
    text = str(limit).strip()
    if clock := re.fullmatch(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)", text, re.ASCII):
        days, hours, whole, seconds = (int(part or 0) for part in clock.groups())
        text = f"{((days * 24 + hours) * 60 + whole) * 60 + seconds}s"
    try:
        return math.ceil(parse_seconds(f"{text}m" if text[-1:].isdigit() else text) / 60)
    except ValueError:
        raise UsageError(
            f'`time_limit` in {source} cannot be {limit!r}; write it like 90, "2h" or "01:30:00"'
        ) from None


def submit(
    on_node: Callable[[Task], None],
    tasks: Sequence[Task],
    directory: str,
    folder: ResumableFolder,
    settings: Slurm,
    name: str,
    source: str = "[slurm] in the file",
) -> Iterator[tuple[str, Task]]:
    """Gives the id of each task's job. `source` is where the user gave the settings."""
    library = submitit_library()
    executor = library.SlurmExecutor(work_directory(folder), max_num_timeout=0)
    executor.update_parameters(
        job_name=name,
        partition=settings.partition,
        time=minutes(settings.time_limit),
        gpus_per_node=settings.gpus or None,
        exclusive=settings.exclusive or None,
        cpus_per_task=settings.cpus,
        account=settings.account,
        qos=settings.qos,
        constraint=settings.constraint,
        array_parallelism=settings.max_parallel,
        wckey=None,
        stderr_to_stdout=True,
        # With no job step, the warning signal that submitit asks for reaches no benchmark.
        use_srun=False,
    )
    # The nodes may not have the directory that csperf was started in.
    more = {"no-requeue": True, "chdir": directory}
    if settings.memory:
        more["mem"] = settings.memory
    size = slurm.largest_array()
    # Slurm limits each array by itself, so the later ones wait to keep within max_parallel.
    at_once = (
        max(settings.max_parallel // size, 1) if len(tasks) > settings.max_parallel else len(tasks)
    )
    arrays: list[str] = []
    for start in range(0, len(tasks), size):
        some = tasks[start : start + size]
        after = {"dependency": f"afterany:{arrays[-at_once]}"} if len(arrays) >= at_once else {}
        executor.update_parameters(additional_parameters=more | after)
        try:
            jobs = executor.map_array(on_node, some)
        except library.core.utils.FailedJobError as error:
            said = " ".join(str(error).replace("sbatch: error: ", "").split())
            raise CsperfError(f"Slurm refused the jobs: {said}; check {source}") from None
        arrays.append(jobs[0].job_id.partition("_")[0])
        yield from zip((job.job_id for job in jobs), some, strict=True)


def work_directory(folder: ResumableFolder) -> Path:
    """Its pickles hold every --env value, so it does not outlive the work."""
    return folder.progress / "slurm"

"""Where a tuning's configurations run."""

import contextlib
import os
from collections.abc import Iterator
from typing import Protocol

import msgspec

from csperf.model.progress import Display
from csperf.model.suite_file import Slurm
from csperf.model.tuning import Tuning
from csperf.options import table
from csperf.options.errors import OptionError
from csperf.store.tuning_folder import TuningFolder
from csperf.workflows.project.checkouts import Checkouts
from csperf.workflows.suite.sbatch_variables import check_variables
from csperf.workflows.suite.submitting import minutes, submitit_library
from csperf.workflows.tune.local_bench import DefaultResult, LocalBench
from csperf.workflows.tune.node_bench import NodeBench, control_of
from csperf.workflows.tune.planning import TuningJob
from csperf.workflows.tune.procedure import Evaluator, Finals
from csperf.workflows.tune.request import TuneRequest
from csperf.workflows.tune.slurm_bench import SlurmBench


class Executor(Evaluator, Protocol):
    def evaluate_default(self, unit: str | None = None) -> DefaultResult:
        """Comes first, also when a search is resumed."""
        ...

    def finals(self, tuning: Tuning) -> Finals:
        """Comes last. All of their rounds run on one machine."""
        ...


def check_executor(request: TuneRequest, is_resumed: bool) -> None:
    """A search that is resumed on this machine keeps its Slurm settings for later."""
    if request.values[table.EXECUTOR] == "slurm":
        minutes(_slurm_settings(request, Display()).time_limit, table.SLURM.flag)
        check_variables(os.environ)
        submitit_library()
    elif request.values[table.SLURM] and not is_resumed:
        raise OptionError("{slurm} is for a cluster; add {executor} slurm, or leave it out")


def check_cleanup(job: TuningJob) -> None:
    plan, is_spread = job.typical, job.request.values[table.EXECUTOR] == "slurm"
    if is_spread and plan.cleanup and Checkouts(job.request.directory).builds_in_place(plan):
        raise OptionError(
            "all nodes share what {setup} makes in the working tree, so {cleanup} would take it "
            "from the others; leave it out, and run it afterwards"
        )


@contextlib.contextmanager
def open_executor(job: TuningJob, folder: TuningFolder, display: Display) -> Iterator[Executor]:
    if job.request.values[table.EXECUTOR] == "slurm":
        with SlurmBench(job, folder, _slurm_settings(job.request, display), display) as cluster:
            yield cluster
        return
    done = folder.read().configurations
    with LocalBench(job, folder.path, folder.progress, display) as bench:
        began_on_nodes = any(one.node for one in done)
        yield NodeBench(bench, control_of(done), None) if began_on_nodes else bench


def _slurm_settings(request: TuneRequest, display: Display) -> Slurm:
    values = request.values
    given = {key.replace("-", "_"): value for key, value in values[table.SLURM]}
    if "max_parallel" not in given and (values[table.CHECK_FILE] or values.is_set(table.PREPARE)):
        display.log("running one task at a time, since nodes share the files that it writes")
        given["max_parallel"] = "1"
    if values[table.CHECK_FILE] and given["max_parallel"] != "1":
        raise OptionError(
            "tasks would overwrite each other's {check_file}; leave max_parallel out of {slurm}"
        )
    for key, value in given.items():
        if key not in Slurm.__struct_fields__:
            known = ", ".join(Slurm.__struct_fields__)
            raise OptionError("{slurm} has no key {key}; use one of {known}", key=key, known=known)
        try:
            msgspec.convert({key: value}, Slurm, strict=False)
        except msgspec.ValidationError as error:
            problem = str(error).partition(" - at ")[0]
            raise OptionError(
                "{slurm} {key} cannot be {value} ({problem})",
                key=key,
                value=repr(value),
                problem=problem,
            ) from None
    return msgspec.convert(given, Slurm, strict=False)

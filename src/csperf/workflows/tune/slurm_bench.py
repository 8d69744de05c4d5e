"""Spreads a search over Slurm job arrays. Nothing is built or launched on this machine."""

import math
import os
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

from csperf.model.errors import CsperfError, Interrupted
from csperf.model.progress import Display
from csperf.model.record import Notice
from csperf.model.suite_file import Slurm
from csperf.model.text import counted, excerpt
from csperf.model.tuning import Axes, Configuration, ConfigurationStatus, Tuning
from csperf.options import table
from csperf.store.checksums import CHECKSUMS
from csperf.store.tuning_folder import TuningFolder
from csperf.workflows.suite import job_arrays
from csperf.workflows.suite.sbatch_variables import only_as_defaults
from csperf.workflows.suite.submitting import submit
from csperf.workflows.tune.local_bench import DefaultResult
from csperf.workflows.tune.node_bench import control_of
from csperf.workflows.tune.node_tasks import NodeTask, Outcome, TaskFailure, run_on_node
from csperf.workflows.tune.planning import TuningJob
from csperf.workflows.tune.procedure import Finals

# In the last attempt each configuration has a task to itself, which shows whether it is at fault.
_ATTEMPTS = 3
_ITS_OWN_FAULT: dict[str | None, ConfigurationStatus] = {
    "TIMEOUT": "timeout",
    "OUT_OF_MEMORY": "failed",
    "FAILED": "failed",
}
# A guided search learns between batches, and each batch waits in the queue.
_BATCHES, _SMALLEST_BATCH, _BATCH_IN_A_TIME = 8, 16, 128
_LARGEST_BATCH = 10_000


@dataclass(frozen=True)
class _Ended:
    task: NodeTask
    job: str
    state: str | None

    @property
    def is_at_fault(self) -> bool:
        """Whether its configurations, and not the cluster, may have ended it."""
        return self.task.has_begun and self.state in _ITS_OWN_FAULT


class SlurmBench:
    def __init__(
        self, job: TuningJob, folder: TuningFolder, settings: Slurm, display: Display
    ) -> None:
        self._job, self._folder, self._settings, self._display = job, folder, settings, display
        request, tuning = job.request, folder.read()
        self._template = NodeTask(
            token="",
            folder=folder,
            variant=request.variant,
            texts=request.texts,
            directory=request.directory,
        )
        self._name = job_arrays.new_job_name(folder)
        self._has_jobs = self._has_submitted = False
        spent_s = max((one.elapsed_s or 0 for one in tuning.configurations), default=0)
        self._deadline = time.monotonic() + (request.budget.seconds or math.inf) - spent_s
        self.batch_size = _batch_size(request.budget.configurations, tuning.space_size)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self._cancel()

    def evaluate_default(self, unit: str | None = None) -> DefaultResult:
        control = control_of(self._folder.read().configurations)
        found = self._outcome_of(replace(self._template, unit=unit, control=control))
        assert isinstance(found, DefaultResult)
        self._template = replace(self._template, unit=found.unit, expected=found)
        return found

    def evaluate(self, batch: Sequence[Axes], best: float | None) -> Iterator[Configuration]:
        """When the budget's time is spent, the rest of the batch is left out."""
        rest = list(batch)
        while rest and time.monotonic() < self._deadline:
            control = control_of(self._folder.read().configurations)
            size = math.ceil(max(math.sqrt(len(rest)), len(rest) / self._settings.max_parallel))
            # With no control yet, the times of two tasks could not be set against each other.
            count = len(rest) if control or self._job.request.is_build_only else size
            like = replace(self._template, control=control, best=best)
            yield from self._evaluate_all(rest[:count], size, like)
            del rest[:count]

    def finals(self, tuning: Tuning) -> Finals:
        self._display.stage("Waiting for the final rounds, on one node")
        found = self._outcome_of(replace(self._template, tuning=tuning))
        assert isinstance(found, Finals)
        return found

    def _evaluate_all(
        self, batch: list[Axes], size: int, like: NodeTask
    ) -> Iterator[Configuration]:
        """What a lost task had not finished is submitted again."""
        for attempt in range(1, _ATTEMPTS + 1):
            is_last = attempt == _ATTEMPTS
            size = 1 if is_last else size
            tasks = [
                replace(like, token=_token(), batch=batch[start : start + size])
                for start in range(0, len(batch), size)
            ]
            ended: list[_Ended] = []
            yield from self._results(tasks, ended)
            lost = [one for one in ended if one.task.unfinished()]
            if is_last:
                yield from (self._failed(one) for one in lost if one.is_at_fault)
                lost = [one for one in lost if not one.is_at_fault]
            if not lost or time.monotonic() >= self._deadline:
                return
            self._raise_or_retry(lost, is_last)
            batch = [axes for one in lost for axes in one.task.unfinished()]

    def _results(self, tasks: Sequence[NodeTask], ended: list[_Ended]) -> Iterator[Configuration]:
        """As the nodes note them. Whatever stops the wait, those that are done are given first."""
        seen = dict.fromkeys((task.token for task in tasks), 0)

        def new() -> Iterator[Configuration]:
            for task in (task for task in tasks if seen[task.token] < len(task.batch)):
                for done in task.noted()[seen[task.token] :]:
                    seen[task.token] += 1
                    yield done

        try:
            for just_ended in self._polls(tasks):
                ended += just_ended
                yield from new()
                if time.monotonic() >= self._deadline:
                    break
        except (CsperfError, Interrupted):
            self._cancel()
            yield from new()
            raise
        self._cancel()
        yield from new()

    def _outcome_of(self, like: NodeTask) -> Outcome:
        task, attempt = replace(like, token=_token()), 1
        while True:
            ended = [one for just_ended in self._polls([task]) for one in just_ended]
            if (outcome := task.outcome()) is not None:
                break
            self._raise_or_retry(ended, is_last=attempt == _ATTEMPTS)
            attempt += 1
        if isinstance(outcome, TaskFailure):
            error = CsperfError(self._job.secrets.in_message(outcome.message))
            error.code, error.exit_code = outcome.code, outcome.exit_code
            raise error
        return outcome

    def _polls(self, tasks: Sequence[NodeTask]) -> Iterator[list[_Ended]]:
        folder, settings, flag = self._folder, self._settings, table.SLURM.flag
        self._has_jobs = True
        with only_as_defaults(settings, Display() if self._has_submitted else self._display, flag):
            jobs = dict(submit(run_on_node, tasks, os.getcwd(), folder, settings, self._name, flag))
        self._has_submitted = True
        self._display.log(f"submitted {counted(len(jobs), 'task')} to Slurm as {self._name}")
        for ended in job_arrays.polls(
            self._name, jobs, lambda job: jobs[job].outcome_file.exists(), folder
        ):
            yield [_Ended(jobs[job], job, state) for job, state in ended.items()]
        self._has_jobs = False

    def _raise_or_retry(self, lost: Sequence[_Ended], is_last: bool) -> None:
        """A job that someone cancelled is not submitted again."""
        texts = {one.job: self._explained(one) for one in lost}
        cancelled = [one for one in lost if one.state == "CANCELLED"]
        if cancelled or is_last:
            one = (cancelled or lost)[0]
            fix = f" and your {table.SLURM.flag} settings, with a longer time_limit"
            fix = fix if one.state == "TIMEOUT" else ""
            first, line_break, quoted = texts[one.job].partition("\n")
            error = CsperfError(f"{first}; go on with --resume{fix}{line_break}{quoted}")
            error.code = "slurm"
            raise error
        for text in texts.values():
            self._display.log(text.partition("\n")[0] + "; submitting the rest again")

    def _explained(self, one: _Ended) -> str:
        """Also keeps its log."""
        said, outcome = job_arrays.job_output(one.job, self._folder), one.task.outcome()
        if not (self._folder.path / CHECKSUMS).exists():
            job_arrays.keep_log(one.job, self._job.secrets.in_output(said), self._folder)
        if isinstance(outcome, TaskFailure):
            text = f"Slurm job {one.job} stopped, because {outcome.message}"
        else:
            last_words = excerpt(said, 3) if one.state == "FAILED" else ""
            text = f"{job_arrays.ending_text(one.job, one.state)} before it was done{last_words}"
        return self._job.secrets.in_message(text)

    def _failed(self, one: _Ended) -> Configuration:
        return Configuration(
            axes=one.task.batch[0],
            status=_ITS_OWN_FAULT[one.state],
            error=Notice("slurm", self._explained(one)),
            slurm_job=one.job,
        )

    def _cancel(self) -> None:
        if self._has_jobs:
            self._has_jobs = False
            job_arrays.cancel_all(self._name, self._display)


def _token() -> str:
    return os.urandom(8).hex()


def _batch_size(budget: int | None, space_size: int) -> int:
    if budget is None:
        return _BATCH_IN_A_TIME
    size = budget if space_size <= budget else max(budget // _BATCHES, _SMALLEST_BATCH)
    return min(size, _LARGEST_BATCH)

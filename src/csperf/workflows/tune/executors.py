"""Where a tuning's configurations run."""

import contextlib
from typing import Protocol

from csperf.model.progress import Display
from csperf.model.tuning import Tuning
from csperf.store.tuning_folder import TuningFolder
from csperf.workflows.tune.local_bench import DefaultResult, LocalBench
from csperf.workflows.tune.planning import TuningJob
from csperf.workflows.tune.procedure import Evaluator, Finals


class Executor(Evaluator, Protocol):
    def evaluate_default(self, unit: str | None = None) -> DefaultResult:
        """Comes first, also when a search is resumed."""
        ...

    def finals(self, tuning: Tuning) -> Finals:
        """Comes last. All of their rounds run on one machine."""
        ...


def open_executor(
    job: TuningJob, folder: TuningFolder, display: Display
) -> contextlib.AbstractContextManager[Executor]:
    return LocalBench(job, folder.path, folder.progress, display)

"""What one Slurm task of a tuning does on its node."""

import contextlib
import os
import pickle
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from csperf.model.errors import CsperfError, Interrupted
from csperf.model.progress import Display
from csperf.model.record import Record
from csperf.model.tuning import Axes, Configuration, Tuning
from csperf.options.values import Texts
from csperf.store.files import write_atomically
from csperf.store.tuning_folder import TuningFolder
from csperf.system import interrupts, machine_lock
from csperf.workflows.tune.local_bench import DefaultResult, LocalBench
from csperf.workflows.tune.node_bench import Control, NodeBench
from csperf.workflows.tune.planning import plan_tuning
from csperf.workflows.tune.procedure import Finals
from csperf.workflows.tune.request import request_from

# Slurm signals the program as well as us, and the program may notice first.
_SIGNAL_DELAY_S = 0.2


class TaskFailure(Record, frozen=True):
    code: str
    exit_code: int
    message: str


# A task that evaluates configurations notes them as it goes, and its outcome is their count.
Outcome = DefaultResult | Finals | int | TaskFailure


@dataclass(frozen=True, kw_only=True)
class NodeTask:
    """It always begins with the default, for the answers. The plans are completed on the node.

    `expected` is what the default gave in the first task. With a `tuning`, it runs the finals.
    """

    token: str
    folder: TuningFolder
    variant: str
    texts: Texts
    directory: str
    unit: str | None = None
    expected: DefaultResult | None = None
    control: Control | None = None
    batch: Sequence[Axes] = ()
    best: float | None = None
    tuning: Tuning | None = None

    @property
    def outcome_file(self) -> Path:
        return self.folder.progress / f"{self.token}.outcome"

    def outcome(self) -> Outcome | None:
        with contextlib.suppress(FileNotFoundError):
            found: Outcome = pickle.loads(self.outcome_file.read_bytes())
            return found
        return None

    def noted(self) -> list[Configuration]:
        return self.folder.noted_by(self.token)

    def unfinished(self) -> list[Axes]:
        done = [one.axes for one in self.noted()]
        return [axes for axes in self.batch if axes not in done]

    @property
    def has_begun(self) -> bool:
        """Whether it got past the default, to its own configurations."""
        return self.folder.notes_of(self.token).exists()


def run_on_node(task: NodeTask) -> None:
    interrupts.install()  # submitit ignores the SIGTERM of a time limit or a cancellation
    with contextlib.suppress(Interrupted), interrupts.deferred():
        outcome: Outcome
        try:
            outcome = _outcome(task)
        except CsperfError as error:
            outcome = TaskFailure(error.code, int(error.exit_code), str(error))
        _stop_if_signalled()
        write_atomically(task.outcome_file, pickle.dumps(outcome))


def _outcome(task: NodeTask) -> Outcome:
    with _open_bench(task) as bench:
        default = bench.evaluate_default(task.unit)
        if task.expected is None:
            return default
        _require_same(default, task.expected)
        if task.tuning is not None:
            return bench.finals(task.tuning)
        task.folder.notes_of(task.token).touch()
        for done in bench.evaluate(task.batch, task.best):
            if done.error:
                _stop_if_signalled()
            task.folder.note(done, task.token)
        return len(task.batch)


@contextlib.contextmanager
def _open_bench(task: NodeTask) -> Iterator[NodeBench]:
    """Tasks that Slurm puts on one node take turns."""
    request = request_from(task.variant, task.texts, task.directory)
    with (
        machine_lock.timing(lambda: None),
        tempfile.TemporaryDirectory(prefix="csperf-tune-", ignore_cleanup_errors=True) as scratch,
    ):
        job, _ = plan_tuning(request, Path(scratch))
        with LocalBench(job, task.folder.path, task.folder.progress, Display()) as bench:
            yield NodeBench(bench, task.control, _own_job())


def _require_same(found: DefaultResult, expected: DefaultResult) -> None:
    if expected.configuration.error:
        return
    node = os.uname().nodename
    if error := found.configuration.error:
        raise CsperfError(f"the default configuration fails on {node}: {error.message}")
    if found.fingerprint != expected.fingerprint:
        raise CsperfError(f"the sources or inputs on {node} are not those of the search's start")


def _own_job() -> str | None:
    if array := os.environ.get("SLURM_ARRAY_JOB_ID"):
        return f"{array}_{os.environ.get('SLURM_ARRAY_TASK_ID')}"
    return os.environ.get("SLURM_JOB_ID")


def _stop_if_signalled() -> None:
    with interrupts.allowed():
        time.sleep(_SIGNAL_DELAY_S)

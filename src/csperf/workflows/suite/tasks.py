"""What a suite is asked to do."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from csperf.model.criteria import DEFAULT_CONFIDENCE, DEFAULT_THRESHOLD
from csperf.model.errors import UsageError
from csperf.model.plan import Draft
from csperf.model.suite import Selection
from csperf.model.suite_file import Slurm
from csperf.workflows.compare.request import Request


@dataclass(frozen=True)
class Task:
    """One benchmark. Its plans are drafts, since only the node that runs it can complete them.

    `commit` pins what its `against` meant when the suite began.
    """

    name: str
    work: Draft | Request
    command: str
    fingerprint: str
    setup: str | None = None
    commit: str | None = None


@dataclass(frozen=True)
class SuitePlan:
    """`tasks` are those that the filters chose, of all shards."""

    name: str
    file: Path
    selection: Selection
    tasks: Sequence[Task]
    slurm: Slurm

    @property
    def confidence(self) -> float:
        chances = [1 - request.criteria.confidence for request in _requests(self.tasks)]
        return round(1 - sum(chances), 9) if chances else DEFAULT_CONFIDENCE

    @property
    def threshold(self) -> float:
        thresholds = (request.criteria.threshold for request in _requests(self.tasks))
        return min(thresholds, default=DEFAULT_THRESHOLD)

    def own_tasks(self) -> Sequence[Task]:
        index, count = self.selection.shard or (1, 1)
        return self.tasks[index - 1 :: count]


def is_chosen(name: str, filters: Sequence[str]) -> bool:
    try:
        return not filters or any([*(re.search(pattern, name) for pattern in filters)])
    except re.error as error:
        raise UsageError(
            f"--filter {error.pattern!r} is no regular expression ({error.msg}); write * as .*"
        ) from None


def bonferroni(tasks: Sequence[Task]) -> list[Task]:
    """Divides the chance of a false alarm among the comparisons, so that it holds for them all."""
    count = len(_requests(tasks))

    def stricter(request: Request) -> Request:
        confidence = 1 - (1 - request.criteria.confidence) / count
        return replace(
            request, criteria=msgspec.structs.replace(request.criteria, confidence=confidence)
        )

    return [replace(t, work=stricter(t.work)) if isinstance(t.work, Request) else t for t in tasks]


def _requests(tasks: Sequence[Task]) -> list[Request]:
    return [task.work for task in tasks if isinstance(task.work, Request)]

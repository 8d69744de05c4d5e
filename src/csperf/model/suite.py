"""suite.json: what became of each benchmark of a suite."""

from typing import Literal

from csperf.model.comparison import Change, Geomean, Interval, Pair, Scaling
from csperf.model.record import Count, Milliseconds, Notice, Record, Sha256
from csperf.model.run_record import Status
from csperf.model.trace import ProofOutcome

MemberStatus = Status | Literal["invalid", "pending", "lost", "cancelled"]
UNFINISHED: tuple[MemberStatus, ...] = ("planned", "pending", "interrupted", "lost", "cancelled")


class MetricMedian(Record, frozen=True, kw_only=True):
    name: str
    unit: str
    self_reported: bool
    median: float | None
    median_ci: Interval | None


class Member(Record, frozen=True, kw_only=True):
    """A comparison has `comparisons`; a plain run has its medians. `folder` is in the suite's."""

    name: str
    status: MemberStatus
    exit_code: int
    folder: str | None = None
    node: str | None = None
    slurm_job: str | None = None
    proof: ProofOutcome | None = None
    median_ms: Milliseconds | None = None
    median_ci_ms: Interval | None = None
    device_median_ms: Milliseconds | None = None
    comparisons: tuple[Pair, ...] = ()
    # Only for one that is planned: the command that would measure it alone.
    command: str | None = None
    error: Notice | None = None
    warnings: tuple[Notice, ...] = ()
    # Those that a plain run declares.
    metrics: tuple[MetricMedian, ...] = ()
    changes: tuple[Change, ...] = ()
    scaling: Scaling | None = None

    @property
    def has_different_answer(self) -> bool:
        return self.status == "ok" and any(pair.has_different_answer for pair in self.comparisons)

    @property
    def is_finished(self) -> bool:
        return self.status not in UNFINISHED


class Selection(Record, frozen=True, kw_only=True):
    """What the command line added. `shard` is I and N; `commit` is that of `against`."""

    filters: tuple[str, ...] = ()
    shard: tuple[Count, Count] | None = None
    against: str | None = None
    commit: str | None = None
    fail_above: str | None = None
    strict: bool = False


class TimeGeomean(Record, frozen=True):
    """Of the median host times of the plain runs that succeeded."""

    count: Count
    median_ms: Milliseconds
    median_ci_ms: Interval | None


class Suite(Record, frozen=True, kw_only=True):
    """`file` is relative to the folder. `confidence` is that of all the intervals together.

    `roster` has a hash of each benchmark's options, in order, and covers all shards.
    """

    schema_version: Literal[1]
    tool_version: str
    name: str
    started_utc: str
    status: Literal["complete", "unfinished", "planned"]
    exit_code: int
    file: str
    selection: Selection
    confidence: float
    threshold: float
    geomeans: tuple[Geomean, ...]
    time_geomean: TimeGeomean | None
    members: tuple[Member, ...]
    roster: dict[str, Sha256]
    warnings: tuple[Notice, ...]
    # Present in what is printed, not in what is stored.
    folder: str | None = None

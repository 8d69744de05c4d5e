"""bisect.json: the commit that changed a benchmark, and the races that led to it."""

from typing import Annotated, Literal

import msgspec

from csperf.model.comparison import Interval, Pair
from csperf.model.record import Count, Notice, Record
from csperf.model.tuning import Invocation, Objective

# `unfinished` while it runs, and after a kill.
BisectionStatus = Literal["complete", "interrupted", "failed", "unfinished"]
# `recheck` measures a range again before it is searched, and `branch` the ends of a merged one.
Stage = Literal["ends", "step", "confirmation", "recheck", "branch"]
StepOutcome = Literal["good", "bad", "skipped"]
Finding = Literal["commit", "candidates", "no_change", "opposite", "unclear", "unconfirmed"]
_SHORT_HASH = 10


def short(commit: str) -> str:
    """It also names the commit's variant in a race."""
    return commit[:_SHORT_HASH]


class Commit(Record, frozen=True, kw_only=True):
    """One that is `outside` the range is only there as a parent, and its own are left out."""

    commit: str
    parents: tuple[str, ...] = ()
    outside: bool = False
    subject: str = ""
    author: str = ""
    date: str = ""


class Race(Record, frozen=True, kw_only=True):
    """One comparison of `commits`, oldest first. `comparisons` set each against the one before.

    `error` says why it has no ratio.
    """

    stage: Stage
    commits: tuple[str, ...]
    folder: str
    comparisons: tuple[Pair, ...]
    error: Notice | None = None
    exit_code: int = 0
    warnings: tuple[Notice, ...] = ()

    def __post_init__(self) -> None:
        if len(self.commits) != (3 if self.stage == "step" else 2):
            raise ValueError("a step has three commits, and any other race has two")
        has_ratios = sum(bool(pair.ratio) for pair in self.comparisons) == len(self.commits) - 1
        if self.error is None and not has_ratios:
            raise ValueError("a race has a ratio for each commit but the first, or an error")


class Step(Record, frozen=True, kw_only=True):
    """A probed commit, raced between the ends that the range then had. It is no claim.

    `ratio` is it over `low`, and `remaining_ratio` is `high` over it. `overturned` means that the
    change was then found on its other side. `reason` says why it was skipped.
    """

    commit: str
    outcome: StepOutcome
    low: str
    high: str
    ratio: float | None = None
    remaining_ratio: float | None = None
    rounds: Count = 0
    overturned: bool = False
    reason: Notice | None = None


class Culprit(Record, frozen=True, kw_only=True):
    """A change that fresh rounds confirmed: `comparison` is of `commit` against `baseline`.

    With no `candidates`, the baseline is its parent. Otherwise the change lies in one of those.
    `merged_by` is the merge that brought it in.
    """

    commit: str
    baseline: str
    candidates: tuple[str, ...] = ()
    merged_by: str | None = None
    confirmation: str
    comparison: Pair


class Reverted(Record, frozen=True, kw_only=True):
    """A confirmed change that is no culprit, since a later commit of the range reverts it."""

    commit: str
    reverted_by: str


class Bisection(Record, frozen=True, kw_only=True):
    """All from `finding` to `steps` follows from `commits` and `races`.

    `culprits` are largest first, and `first_bad`, `candidates`, `ratio` and `function` are of the
    first. `ends` is `bad` against `good`, or against `merge_base` if `good` is not its ancestor.
    If the first culprit's ratio is not that of the ends, `rest_confirmed` says whether races of
    the other commits showed the difference.
    """

    schema_version: Literal[1]
    tool_version: str
    name: str
    started_utc: str
    status: BisectionStatus
    exit_code: int
    error: Notice | None = None
    statement: str = ""
    finding: Finding | None = None
    first_bad: str | None = None
    candidates: tuple[str, ...] = ()
    ratio: float | None = None
    ratio_ci: Interval | None = None
    function: str | None = None
    several_steps: bool = False
    rest_confirmed: bool | None = None
    culprits: tuple[Culprit, ...] = ()
    reverted: tuple[Reverted, ...] = ()
    ends: Pair | None = None
    steps: tuple[Step, ...] = ()
    # As it was typed.
    range: str
    good: str
    bad: str
    merge_base: str | None = None
    invocation: Invocation
    seed: Count
    objective: Objective
    improvement: bool = False
    threshold: float
    confidence: float
    strict: bool = False
    warnings: tuple[Notice, ...] = ()
    races: tuple[Race, ...] = ()
    # Parents come before their children.
    commits: Annotated[tuple[Commit, ...], msgspec.Meta(min_length=1)]
    # Present in what is printed, not in what is stored.
    folder: str | None = None

    def __post_init__(self) -> None:
        known: set[str] = set()
        for one in self.commits:
            if not known.issuperset(one.parents):
                raise ValueError("a commit comes before one of its parents in `commits`")
            known.add(one.commit)
        named = {self.start, self.bad, *(commit for race in self.races for commit in race.commits)}
        named.update(self.candidates, (step.commit for step in self.steps))
        named.update(one.merged_by for one in self.culprits if one.merged_by)
        named.update(commit for one in self.culprits for commit in (one.commit, *one.candidates))
        if not known >= named:
            raise ValueError("a commit that it names is not in `commits`")

    @property
    def start(self) -> str:
        return self.merge_base or self.good

    @property
    def leading(self) -> Culprit | None:
        """The culprit that the statement names."""
        return self.culprits[0] if self.finding and self.culprits else None

    def commit(self, commit: str) -> Commit:
        return next(one for one in self.commits if one.commit == commit)

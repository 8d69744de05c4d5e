"""history.json: series of saved results, and where they changed."""

from typing import Literal

from csperf.model.comparison import GateOutcome, Interval
from csperf.model.criteria import DEFAULT_THRESHOLD
from csperf.model.record import Count, Notice, Record

Basis = Literal["absolute", "ratios"]
ChangeKind = Literal["step", "creep"]


class HistoryCriteria(Record, frozen=True, kw_only=True):
    """Shares are fractions. The gate judges the last `recent` values of each series."""

    threshold: float = DEFAULT_THRESHOLD
    fail_above: float | None = None
    recent: Count
    strict: bool = False


class Point(Record, frozen=True, omit_defaults=True, gc=False):
    """One saved result. `value` is null for a gap, and `note` then says why.

    In a series of ratios, `value` is relative to the first base, `ratio` is the night's own against
    the commit `base`, and `median` is what the night measured.
    """

    time_utc: str
    commit: str | None
    value: float | None
    source: str
    value_ci: Interval | None = None
    dirty: bool = False
    note: str | None = None
    base: str | None = None
    ratio: float | None = None
    median: float | None = None
    # Only in a series that was measured out of its commits' order. Reports then give this date.
    committed_utc: str | None = None


class Mark(Record, frozen=True):
    """Something other than the code is not as it was at the value before `index`."""

    index: Count
    field: str
    before: str | None
    after: str | None


class Change(Record, frozen=True, kw_only=True):
    """`index` is the first point after a step, or the first of a creep, which ends at `last_index`.

    `ratio` is after over before. The change came after `from_commit`, and by `to_commit`: a range
    that allows for doubt about its place. `marks` lie in that range, and may be its cause.
    """

    index: Count
    ratio: float
    ratio_ci: Interval
    kind: ChangeKind
    last_index: Count
    worse: bool
    recent: bool
    from_commit: str | None
    to_commit: str | None
    marks: tuple[Mark, ...]
    statement: str
    bisect: str | None = None


class Series(Record, frozen=True, kw_only=True):
    """One benchmark's variant, by one metric, on one kind of machine.

    `unit` is that of the metric, also where the values are ratios. `noise` is the deviation of one
    value, and `resolution` the smallest recent step that would be confirmed, both as shares.
    `changes` are confirmed; `unconfirmed` is a recent jump that needs more results.
    `missing_links` counts the places where no ratio spans the commits between two nights.
    """

    name: str
    metric: str
    machine: str
    unit: str
    higher_is_better: bool
    basis: Basis
    hosts: Count
    noise: float | None
    resolution: float | None
    missing_links: Count
    changes: tuple[Change, ...]
    unconfirmed: Change | None
    marks: tuple[Mark, ...]
    # Null without --fail-above, and for a series that is no longer measured.
    gate: GateOutcome | None = None
    gate_reason: str | None = None
    points: tuple[Point, ...]


class History(Record, frozen=True, kw_only=True):
    """`results` counts the folders and files that were read. The worst recent change is first."""

    schema_version: Literal[1]
    tool_version: str
    exit_code: int
    statement: str
    criteria: HistoryCriteria
    gate: GateOutcome | None
    results: Count
    warnings: tuple[Notice, ...]
    series: tuple[Series, ...]

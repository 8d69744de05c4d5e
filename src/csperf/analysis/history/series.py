"""From the observations of one series to its points, changes and gate."""

import datetime
import itertools
import math
from collections.abc import Callable, Sequence
from statistics import median

from msgspec.structs import replace

from csperf.analysis.history.chains import Z_95, Chain, chain_of
from csperf.analysis.history.gate import judge
from csperf.analysis.history.grouping import Group
from csperf.analysis.history.marks import marks_of
from csperf.analysis.history.schedule import Standing
from csperf.analysis.history.shifts import Fit, Shift, find_shifts
from csperf.analysis.history.wording import SHORT_HASH, change_statement
from csperf.model.history import Change, HistoryCriteria, Mark, Point, Series
from csperf.model.metrics import is_exact
from csperf.model.observation import Observation

# Gives the command that would settle a change, from the observation after it.
Settler = Callable[[Change, Observation], str | None]

# A slow night or two is usual on a shared machine.
FEWEST_TO_CONFIRM = 3
# A float cannot hold the exponential of much more.
_LARGEST_LOG = 300


def series_of(
    group: Group, criteria: HistoryCriteria, standing: Standing, settle: Settler
) -> Series:
    """A series that has ended has no recent changes, and no gate."""
    return _SeriesBuilder(group, criteria, standing, settle).build()


class _SeriesBuilder:
    """A position counts only the observations that can be judged; an index counts all."""

    def __init__(
        self, group: Group, criteria: HistoryCriteria, standing: Standing, settle: Settler
    ) -> None:
        self._group, self._criteria, self._settle = group, criteria, settle
        self._is_current, self._is_overdue = standing != "ended", standing == "overdue"
        self._indices = [at for at, it in enumerate(group.members) if _has_ratios(it)]
        self._measured = [group.members[at] for at in self._indices]
        self._recent_from = len(self._measured) - criteria.recent
        threshold = math.log1p(criteria.threshold)
        self._chain = Chain()
        self._fit: Chain | Fit
        if group.is_ratio:
            self._fit = self._chain = chain_of(self._measured, threshold, criteria.recent)
        else:
            self._fit = self._absolute_fit(threshold)
        self._points = self._all_points()
        self._marks = sorted(
            [*marks_of(list(zip(self._indices, self._measured, strict=True))), *self._base_marks()],
            key=lambda mark: mark.index,
        )

    def build(self) -> Series:
        group, fit = self._group, self._fit
        shown = self._measured or group.members
        labels = {(it.host_kind, it.device): it.label for it in (x.setting.hardware for x in shown)}
        series = Series(
            name=group.name,
            metric=group.quantity.metric,
            machine="; ".join(labels.values()),
            unit=group.quantity.unit,
            higher_is_better=group.quantity.higher_is_better,
            basis="ratios" if group.is_ratio else "absolute",
            hosts=len({it.host for it in shown} - {""}),
            noise=fit.noise and _exp(fit.noise) - 1,
            resolution=fit.resolution and max(_exp(fit.resolution) - 1, self._criteria.threshold),
            missing_links=len(self._chain.unmeasured),
            changes=tuple(self._change(shift, True) for shift in fit.shifts),
            unconfirmed=self._change(fit.unconfirmed, False) if fit.unconfirmed else None,
            marks=tuple(self._marks),
            points=self._points,
        )
        limit = self._criteria.fail_above
        if limit is None or not self._is_current:
            return series
        has_missing_link = any(at >= self._recent_from for at in self._chain.unmeasured)
        gate, reason = judge(series, limit, has_missing_link)
        if gate == "pass" and group.members[-1] is not self._measured[-1]:
            gate, reason = "undecided", "its last value is not positive, and so has no ratio"
        if gate == "pass" and self._is_overdue:
            last = _utc(max(it.time for it in group.members))[:10]
            gate, reason = "undecided", f"it has had no result since {last}, though others have"
        return replace(series, gate=gate, gate_reason=reason)

    def _absolute_fit(self, threshold: float) -> Fit:
        logs = [math.log(it.value) for it in self._measured if it.value]
        quantity = self._group.quantity
        if is_exact(quantity.metric, quantity.unit):
            return find_shifts(logs, 0, 1, threshold)
        reaches = [
            (math.log(it.interval[0] / it.value), math.log(it.interval[1] / it.value))
            for it in self._measured
            if it.value and it.interval and min(it.interval) > 0
        ]
        # Nights cannot agree better than each one's own trials allow.
        floor = median(high - low for low, high in reaches) / (2 * Z_95) if reaches else 0.0
        known = reaches if len(reaches) == len(logs) else ()
        return find_shifts(logs, floor, FEWEST_TO_CONFIRM, threshold, known)

    def _all_points(self) -> tuple[Point, ...]:
        chain = self._chain
        levels = dict(
            zip(self._indices, zip(chain.levels, chain.errors, strict=True), strict=False)
        )
        members = self._group.members
        is_backfilled = any(a.time > b.time for a, b in itertools.pairwise(members))
        return tuple(_point(it, levels.get(at), is_backfilled) for at, it in enumerate(members))

    def _base_marks(self) -> list[Mark]:
        def base(position: int) -> str | None:
            link = self._measured[position].link
            return link.base.commit[:SHORT_HASH] if link else None

        moved = self._chain.moved_bases
        return [Mark(self._indices[at], "base", base(at - 1), base(at)) for at in moved]

    def _change(self, shift: Shift, is_confirmed: bool) -> Change:
        indices, after = self._indices, self._measured[shift.latest]
        start, first = self._measured[max(shift.earliest - 1, 0)], self._measured[shift.earliest]
        from_commit = start.commit
        if first.link and shift.earliest in self._chain.from_base:
            from_commit = first.link.base.commit
        span = range(indices[shift.earliest], indices[shift.latest] + 1)
        marks: Sequence[Mark] = [mark for mark in self._marks if mark.index in span]
        if shift.earliest in self._chain.from_base:  # both sides of one ratio share the rest
            marks = [mark for mark in marks if mark.field == "answer"]
        change = Change(
            index=indices[shift.first],
            ratio=_exp(shift.size),
            ratio_ci=(_exp(shift.size - shift.margin), _exp(shift.size + shift.margin)),
            kind=shift.kind,
            last_index=indices[shift.last],
            worse=(shift.size > 0) != self._group.quantity.higher_is_better,
            recent=self._is_current and shift.last >= self._recent_from,
            from_commit=from_commit,
            to_commit=after.commit,
            marks=tuple(marks),
            statement="",
        )
        statement = change_statement(change, self._points, self._group.quantity.unit, is_confirmed)
        has_range = from_commit and after.commit and from_commit != after.commit
        if has_range and (after.is_dirty or (start.is_dirty and from_commit == start.commit)):
            statement += " The working tree had changes, which no commit holds."
        if shift.kind == "creep" and any(
            shift.first < at <= shift.last for at in self._chain.unmeasured
        ):
            statement += " It leaves out the commits that no ratio spans."
        bisect = self._settle(change, after) if has_range else None
        return replace(change, statement=statement, bisect=bisect)


def _has_ratios(observation: Observation) -> bool:
    return observation.value is not None and observation.value > 0


def _exp(logarithm: float) -> float:
    return math.exp(min(max(logarithm, -_LARGEST_LOG), _LARGEST_LOG))


def _point(it: Observation, chained: tuple[float, float] | None, is_backfilled: bool) -> Point:
    point = Point(_utc(it.time), it.commit, it.value, it.source, it.interval, it.is_dirty, it.note)
    if is_backfilled and it.revision and it.revision.time:
        point = replace(point, committed_utc=_utc(it.revision.time))
    if it.link is None or chained is None:
        return point
    level, error = chained
    interval = _exp(level - Z_95 * error), _exp(level + Z_95 * error)
    return replace(
        point,
        value=_exp(level),
        value_ci=None if it.link.error is None else interval,
        base=it.link.base.commit,
        ratio=it.link.ratio,
        median=it.value,
    )


def _utc(seconds: float) -> str:
    return datetime.datetime.fromtimestamp(seconds, datetime.UTC).isoformat()

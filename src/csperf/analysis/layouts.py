"""Judges a pair over the code layouts in which its rounds ran."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from statistics import fmean, median, variance
from typing import Protocol

from csperf.analysis.ranks import Shift, paired_shift
from csperf.analysis.replicates import replicate_medians, replicated_shift
from csperf.analysis.verdict import Ratio, ratio_of
from csperf.model.criteria import Criteria
from csperf.model.launch import Launch
from csperf.model.layouts import OFFSETS, LayoutRatio, PairLayouts, RunLayouts
from csperf.model.limits import FEWEST_REPLICATES
from csperf.model.metrics import PEAK_MEMORY, Metric

# Layout seldom makes this much of a difference, as a log ratio.
LARGE = math.log(1.5)
# A tight loop that comes to cross a cache line can take twice as long, but hardly more.
BEYOND_LAYOUT = math.log(2.5)
# Of variances. Chance alone seldom gives so much with 16 layouts.
_BEYOND_NOISE = 4
# What two functions' offsets do together does not cancel. It was 0.7% where one offset made 10%.
_LEFT_OVER, _LEFT_OVER_SHARE = 0.01, 0.2
_FEWEST_FOR_STRATA = OFFSETS + FEWEST_REPLICATES - 1


class Variant(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def launches(self) -> Sequence[Launch]: ...
    @property
    def layouts(self) -> RunLayouts | None: ...


def layout_shift(log_ratios: Sequence[float], layouts: Sequence[int], level: float) -> Shift:
    """The mean over layouts, each of which is one replicate."""
    count, offsets = len({*layouts}), [layout % OFFSETS for layout in layouts]
    if count < FEWEST_REPLICATES:
        # So few say nothing of other layouts, but the verdict can be made to hold in each of them.
        return _holding_in_each(log_ratios, layouts, level)
    is_balanced = count >= _FEWEST_FOR_STRATA and len({*offsets}) == OFFSETS
    # With one stratum it is still a mean. Ranks would miss that one slow offset cancels the rest.
    strata: dict[object, int] = {layout: layout % OFFSETS * is_balanced for layout in layouts}
    shift = replicated_shift(log_ratios, layouts, level, strata.get)
    if _excludes_zero(shift):
        return shift
    # One disturbed round can widen that interval, and must not hide what is too large for layout.
    by_offset = replicate_medians(log_ratios, offsets).values()
    if sum(abs(value) >= LARGE for value in by_offset) < OFFSETS - 1:
        return shift
    robust = _holding_in_each(log_ratios, offsets, level)
    return robust if _excludes_zero(robust) else shift


def _holding_in_each(log_ratios: Sequence[float], groups: Sequence[int], level: float) -> Shift:
    """That of all the rounds, with its interval widened to hold each group's median."""
    pooled = paired_shift(log_ratios, level)
    ends = (*replicate_medians(log_ratios, groups).values(), *(pooled.interval or ()))
    return Shift(pooled.estimate, (min(ends), max(ends)) if pooled.interval else None)


def _excludes_zero(shift: Shift) -> bool:
    return shift.interval is not None and not shift.interval[0] <= 0 <= shift.interval[1]


class LayoutRounds:
    """The rounds of one pair, whose samples must be sound, with the layout of each."""

    def __init__(self, baseline: Variant, candidate: Variant, metric: Metric) -> None:
        self._variants, self._metric = (baseline, candidate), metric
        self._records = [variant.layouts or RunLayouts() for variant in self._variants]
        series = zip(*(metric.series(v.launches) for v in self._variants), strict=False)
        self._log_ratios = [math.log(second / first) for first, second in series]
        ours, theirs = (self._layouts_of(variant) for variant in self._variants)
        # If only one of the two was relinked, no layout is the pair's.
        self._layouts = ours if ours == theirs else [0] * len(ours)
        rounds = zip(self._log_ratios, ours, theirs, strict=True)
        self._as_linked = [value for value, *layouts in rounds if not any(layouts)]
        self.medians = replicate_medians(self._log_ratios, self._layouts)

    @property
    def is_replicated(self) -> bool:
        return len(self.medians) > 1 or self._missing() > 0

    def ratio(self, level: float) -> Ratio:
        """It has no interval until every layout that --layouts asked for has had a round."""
        shift = layout_shift(self._log_ratios, self._layouts, level)
        interval = None if self._missing() else shift.interval
        return ratio_of(Shift(shift.estimate, interval), 0, self._metric.lower_is_better)

    def needs_more_layouts(self) -> bool:
        """Whether layouts at one offset differ by much more than their noise."""
        rounds: dict[int, list[float]] = defaultdict(list)
        for layout, value in zip(self._layouts, self._log_ratios, strict=True):
            rounds[layout].append(value)
        halves = [median(it[::2]) - median(it[1::2]) for it in rounds.values() if len(it) > 1]
        offsets = [
            [self.medians[layout] for layout in rounds if layout % OFFSETS == offset]
            for offset in range(OFFSETS)
        ]
        if not halves or min(map(len, offsets)) < 2:
            return False
        noise = fmean(difference**2 for difference in halves) / 4
        return fmean(map(variance, offsets)) > _BEYOND_NOISE * noise

    def record(self, ratio: Ratio, criteria: Criteria) -> PairLayouts:
        rounds, values = Counter(self._layouts), self.medians.values()
        as_linked = math.exp(median(self._as_linked)) if self._as_linked else None
        is_whole = len(self._as_linked) == len(self._log_ratios)
        return PairLayouts(
            count=len(rounds),
            as_linked_ratio=ratio.estimate if is_whole else as_linked,
            spread=math.expm1(max(values) - min(values)) if len(rounds) > 1 else None,
            ratios=tuple(
                LayoutRatio(layout, count, math.exp(self.medians[layout]))
                for layout, count in sorted(rounds.items())
                if len(rounds) > 1
            ),
            note=self._note(ratio, criteria),
        )

    def words(self, ratio: Ratio, criteria: Criteria) -> str:
        """What follows the claim in the statement."""
        count, verdict = len(self.medians), ratio.verdict(criteria.threshold)
        if missing := self._missing():
            return f", since {missing} of the {count + missing} layouts had no round"
        if count == 1 or ratio.interval is None:
            return ""
        over = f"over {count} layouts"
        if (as_linked := self._misleading_ratio(ratio, criteria)) is None:
            return f", {over}"
        factor = max(as_linked, 1 / as_linked)
        kinds = ("faster", "slower") if self._metric.is_time else ("lower", "higher")
        seen = f"as linked it is {factor:.2f}x {kinds[as_linked > 1]}"
        if verdict in ("faster", "slower"):
            return f", {over}; {seen}, and the difference is layout"
        found = "no change" if verdict == "same" else "no change was found"
        return f"; {seen}, but that is layout: {over}, {found}"

    def _layouts_of(self, variant: Variant) -> list[int]:
        series = self._metric.series
        layouts = [launch.layout or 0 for launch in variant.launches if series([launch])]
        return layouts[: len(self._log_ratios)]

    def _offset_effect(self) -> float:
        offsets = (layout % OFFSETS for layout in self._layouts)
        by_offset = replicate_medians(self._log_ratios, offsets).values()
        return max(by_offset) - min(by_offset)

    def _missing(self) -> int:
        if any(record.obstacle or not record.code for record in self._records):
            return 0
        tried = min(len(layouts_tried(variant.launches)) for variant in self._variants)
        return max((self._records[0].required or 1) - tried, 0)

    def _misleading_ratio(self, ratio: Ratio, criteria: Criteria) -> float | None:
        """The ratio as linked, if it is a clear change that the other layouts do not bear out."""
        if not (self._as_linked and ratio.interval):
            return None
        rounds = range(len(self._as_linked))
        shift = replicated_shift(self._as_linked, rounds, 1 - criteria.confidence)
        alone, estimate = ratio_of(shift, 0, True), math.exp(median(self._as_linked))
        if alone.interval is None or alone.verdict(criteria.threshold) not in ("faster", "slower"):
            return None
        is_apart = not (
            ratio.interval[0] <= estimate <= ratio.interval[1]
            or alone.interval[0] <= ratio.estimate <= alone.interval[1]
        )
        is_notable = abs(estimate / ratio.estimate - 1) > criteria.threshold
        return estimate if is_apart and is_notable else None

    def _note(self, ratio: Ratio, criteria: Criteria) -> str | None:
        is_change = ratio.verdict(criteria.threshold) in ("faster", "slower")
        if not (is_change and depends_on_layout(self._metric)):
            return None
        size = abs(math.log(ratio.estimate))
        return self._note_on_addresses(size) or self._note_on_pages(size)

    def _note_on_pages(self, size: float) -> str | None:
        first, second = self._records
        if first.fixed_pages == second.fixed_pages or size >= LARGE:
            return None
        return (
            "a file of code could not be moved to other pages of memory, as on tmpfs, so a small "
            "difference may be layout"
        )

    def _note_on_addresses(self, size: float) -> str | None:
        (first, second), count = self._records, len(self.medians)
        if not (first.code and second.code and first.code != second.code):
            return None
        unmoved = first.unmoved or second.unmoved
        # "Over 3 layouts" would vouch even for a large change, which one function's place can make.
        if count > 1 and unmoved and size < BEYOND_LAYOUT:
            doubt = "a small difference" if size < LARGE else "the difference"
            return f"the paddings did not move the function {unmoved[0]}, so {doubt} may be layout"
        if count >= OFFSETS and size < min(_LEFT_OVER, _LEFT_OVER_SHARE * self._offset_effect()):
            return "layout alone moves it far more, so a difference this small may be layout"
        if size >= LARGE or count >= OFFSETS:
            return None
        if count > 1:
            cause = f"it ran at only {count} of the {OFFSETS} offsets in a cache line"
        else:
            named = zip(self._variants, self._records, strict=True)
            causes = (f"{v.name} was not relinked ({r.obstacle})" for v, r in named if r.obstacle)
            cause = next(causes, "it was judged only as linked")
            if first.obstacle and first.obstacle == second.obstacle:
                cause = f"neither was relinked ({first.obstacle})"
        return f"{cause}, so a small difference may be layout"


def layouts_tried(launches: Sequence[Launch]) -> set[int]:
    trials = (launch for launch in launches if launch.role == "trial" and launch.outcome == "ok")
    return {launch.layout or 0 for launch in trials} or {0}


def depends_on_layout(metric: Metric) -> bool:
    unmoved = (PEAK_MEMORY.name, "instruction_count", "branch_instructions")
    return not (metric.of_build or metric.name in unmoved)

"""Takes the observations out of a run, a comparison or a suite's member."""

import functools
import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from statistics import NormalDist, median

from msgspec.structs import replace

from csperf.analysis.exclusions import exclusions
from csperf.analysis.samples import median_interval, metric_interval
from csperf.model.comparison import WORKING_TREE, Comparison, Interval, Pair, Variant
from csperf.model.metrics import HOST_TIME, NAMED, Metric, metric_for, metrics_to_judge
from csperf.model.observation import Link, Observation, Quantity, Setting
from csperf.model.record import Notice
from csperf.model.run_record import Run
from csperf.model.suite import Member
from csperf.model.trace import PROVEN
from csperf.report.export_figures import status_note, status_of
from csperf.store.saved import SavedRun
from csperf.workflows.history.settings import SettingReader, revision_of, seconds_of

_NOT_MEASURED = ("planned", "built")
_Value = tuple[Quantity, float, Interval | None]


@dataclass(frozen=True)
class Context:
    """Where a result lies. Within a suite it has the `suite`'s name, and its own `name` there."""

    inner: str = ""
    suite: str = ""
    name: str | None = None


@dataclass(frozen=True)
class Observer:
    """With no `metrics` it takes those that each result was judged by."""

    metrics: Sequence[str]
    _settings: SettingReader = field(default_factory=SettingReader)

    def of_run(self, saved: SavedRun, context: Context) -> Iterator[Observation]:
        run = saved.run
        if run.status in _NOT_MEASURED:
            return
        facts = saved.imported.facts if saved.imported else {}
        started = seconds_of(run.started_utc)
        start = Observation(
            *(context.name or run.plan.name, "", "", started or 0.0),
            self._settings.of(run, facts, {"suite": context.suite}),
            run.machine.hostname,
            revision_of(run, facts),
            inner=context.inner,
            is_dated=started is not None,
        )
        if status_of(saved) != "ok":
            note = status_note(saved) or _status_words(run.status)
            is_skipped = saved.imported is not None and saved.imported.is_skipped
            yield replace(start, note=note, is_skipped=is_skipped)
        elif run.harness:
            yield from self._of_harness(run, start)
        else:
            for metric in self._metrics_of(run):
                if found := _value_of(metric, run):
                    yield replace(start, quantity=found[0], value=found[1], interval=found[2])
                elif any(choice.name == metric.name for choice in run.plan.metrics):
                    note = f"not every trial gave its {metric.name}"
                    yield replace(start, quantity=_quantity(metric), note=note)

    def _metrics_of(self, run: Run) -> list[Metric]:
        on_device = run.proof.outcome in PROVEN and run.has_device_clock
        if not self.metrics:
            return metrics_to_judge(run.plan.metrics, on_device)
        known = NAMED | {choice.name: metric_for(choice) for choice in run.plan.metrics}
        return [known[name] for name in self.metrics if name in known]

    def _of_harness(self, run: Run, start: Observation) -> Iterator[Observation]:
        trials = [x.benchmarks for x in run.launches if x.role == "trial" and x.benchmarks]
        for benchmark in run.harness.benchmarks if run.harness else ():
            samples = [trial[benchmark.name] for trial in trials if benchmark.name in trial]
            own = replace(start, case=benchmark.name)
            if not samples:
                note = benchmark.message or _status_words(benchmark.outcome)
                yield replace(own, note=note, is_skipped=benchmark.outcome == "skipped")
                continue
            clocks = {
                "host_time": [sample.real_ms for sample in samples],
                "cpu_time": [sample.cpu_ms for sample in samples],
            }
            for metric in self._metrics_of(run):
                if times := clocks.get(metric.name):
                    value, interval = median(times), median_interval(times)
                    yield replace(own, quantity=_quantity(metric), value=value, interval=interval)

    def of_comparison(
        self, comparison: Comparison, run_of: Callable[[Variant], Run | None], context: Context
    ) -> Iterator[Observation]:
        """A variant that was raced against another commit gives ratios, and any other medians."""
        if comparison.build_only and not any(pair.ratio for pair in comparison.comparisons):
            return
        pairs, time = comparison.all_pairs(), seconds_of(comparison.started_utc) or 0.0
        variants = {variant.name: variant for variant in comparison.variants}
        runs = {name: run_of(variant) for name, variant in variants.items()}
        given = ((pair, _reference(pair, runs.get(pair.baseline))) for pair in pairs)
        references = {pair.candidate: (pair.baseline, text) for pair, text in given if text}
        olds = {name for name, _ in references.values()}
        excluded = exclusions(comparison)
        by_variant: dict[str, list[Pair]] = {name: [] for name in variants}
        for pair in pairs:
            for name in (pair.baseline, pair.candidate):
                by_variant.setdefault(name, []).append(pair)
        for name, variant in variants.items():
            if name in olds:
                continue
            run, (old_name, reference) = runs[name], references.get(name, ("", ""))
            is_alone = len(variants) - len(olds) == 1 and not variant.axes
            asked = {"suite": context.suite, "against": reference}
            start = Observation(
                *(context.name or comparison.name, "" if is_alone else name, "", time),
                self._settings.of(run, {}, asked) if run else Setting(),
                run.machine.hostname if run else "",
                revision_of(run, {}) if run else None,
                inner=context.inner,
                run_folder=variant.folder or "",
            )
            exclusion = excluded.get(name)
            if variant.status != "ok" or run is None:
                error = variant.error or comparison.error
                yield replace(start, note=_first_line(error, variant.status))
            elif exclusion and exclusion.is_invalid:
                yield replace(start, note=exclusion.message)
            elif reference:
                own = [pair for pair in by_variant[name] if pair.baseline == old_name]
                old = runs.get(old_name)
                yield from self._ratios(own, start, old, reference, comparison.level)
            else:
                yield from self._medians(variant, by_variant[name], start)

    def _ratios(
        self,
        pairs: Sequence[Pair],
        start: Observation,
        old: Run | None,
        reference: str,
        level: float,
    ) -> Iterator[Observation]:
        base = revision_of(old, {}) if old else None
        for pair in pairs:
            if self.metrics and pair.metric not in self.metrics:
                continue
            own = replace(start, case=pair.benchmark or "", quantity=_quantity_of(pair))
            if not (pair.ratio and pair.ratio > 0 and pair.candidate_median and pair.interleaved):
                yield replace(own, note=pair.statement)
            elif base is None:
                yield replace(own, note=f"the commit of {reference} is not recorded")
            else:
                if pair.has_different_answer:
                    answer = ("answer", "other than the base's")
                    setting = replace(own.setting, found=(*own.setting.found, answer))
                    own = replace(own, setting=setting, note="its answer differs from the base's")
                link = Link(base, pair.ratio, ratio_error(pair.ratio_ci, level), reference)
                yield replace(own, value=pair.candidate_median, link=link)

    def _medians(
        self, variant: Variant, pairs: Sequence[Pair], start: Observation
    ) -> Iterator[Observation]:
        medians: dict[tuple[str, Quantity], tuple[float | None, str]] = {}
        for pair in pairs:
            value = (
                pair.candidate_median if pair.candidate == variant.name else pair.baseline_median
            )
            key = pair.benchmark or "", _quantity_of(pair)
            if value is not None or key not in medians:
                medians[key] = value, pair.statement
        if self.metrics and not any(case for case, _ in medians):
            for name in NAMED.keys() & variant.medians.keys():
                medians.setdefault(("", _quantity(NAMED[name])), (variant.medians[name], ""))
        for (case, quantity), (value, statement) in medians.items():
            if not self.metrics or quantity.metric in self.metrics:
                note = statement if value is None else None
                yield replace(start, case=case, quantity=quantity, value=value, note=note)


def lost_member(member: Member, suite_time: str, commit_of: Observation | None) -> Observation:
    """For one with no folder. The suite's other members tell its commit."""
    note = _first_line(member.error, member.status)
    time, revision = seconds_of(suite_time) or 0.0, commit_of.revision if commit_of else None
    return Observation(member.name, None, "", time, Setting(), "", revision, note=note)


def _reference(pair: Pair, baseline: Run | None) -> str | None:
    """What was given to --against, if the pair is of one variant at two commits.

    An older folder tells that only by its names, which --label can imitate in a newer one. So
    does a night that failed before its commit was checked out, but that has no ratio anyway.
    """
    tree = baseline.plan.tree if baseline else None
    if baseline and not tree and baseline.status == "ok" and not _is_older(baseline):
        return None
    if tree and not (tree.against and tree.commit):
        return None
    if pair.candidate == WORKING_TREE:
        return pair.baseline
    lead = f"{pair.candidate} at "
    if pair.baseline.startswith(lead):
        return pair.baseline[len(lead) :]
    return tree.commit if tree else None


def _is_older(run: Run) -> bool:
    """Than csperf 0.7.0, the first to record its trees."""
    return re.match(r"0\.[0-6]\.", run.tool_version) is not None


def _value_of(metric: Metric, run: Run) -> _Value | None:
    metric = metric.in_unit_of(run.launches) if metric.self_reported else metric
    values = metric.series(run.launches)
    if not values or (metric.self_reported and len(values) < len(HOST_TIME.series(run.launches))):
        return None
    return _quantity(metric), float(median(values)), metric_interval(metric, run.launches)


def _quantity(metric: Metric) -> Quantity:
    return Quantity(metric.name, metric.unit, not metric.lower_is_better)


def _quantity_of(pair: Pair) -> Quantity:
    return Quantity(pair.metric, pair.unit, pair.higher_is_better)


def ratio_error(interval: Interval | None, level: float) -> float | None:
    if interval is None or not 0 < interval[0] <= interval[1] or not 1e-15 < level < 1:
        return None
    return math.log(interval[1] / interval[0]) / (2 * _deviations(level))


@functools.lru_cache(maxsize=256)
def _deviations(level: float) -> float:
    return NormalDist().inv_cdf(1 - level / 2)


def _first_line(error: Notice | None, status: str) -> str:
    return error.message.partition("\n")[0] if error else _status_words(status)


def _status_words(status: str) -> str:
    return f"its status is {status}"

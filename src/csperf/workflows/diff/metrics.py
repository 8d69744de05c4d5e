"""Chooses what `diff` judges each benchmark by, and reads printed numbers from saved outputs."""

import functools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec

from csperf.analysis.printed_numbers import Quantity
from csperf.model.launch import Launch
from csperf.model.metrics import metric_for
from csperf.model.plan import MetricChoice
from csperf.model.record import Notice
from csperf.options.metric_choice import metric_choices
from csperf.store.saved import SavedRun
from csperf.targets.reported import read_reported
from csperf.workflows.diff.matching import MatchedBenchmark


def requested(texts: Sequence[str], benchmarks: Sequence[MatchedBenchmark]) -> list[MetricChoice]:
    """Reads --metric, where the name of one that any benchmark declares is enough."""
    known = {
        choice.name: choice
        for benchmark in reversed(benchmarks)
        for saved in reversed(benchmark.runs)
        for choice in saved.run.plan.metrics
    }
    metric_choices([text for text in texts if text not in known], False)  # refuses two of one name
    return list(dict.fromkeys(known.get(t) or metric_choices([t], False)[0] for t in texts))


def choices_for(benchmark: MatchedBenchmark, asked: Sequence[MetricChoice]) -> list[MetricChoice]:
    """Those asked for; else the baseline's, and the candidate's that the baseline has too."""
    declared = [choice for saved in benchmark.runs for choice in saved.run.plan.metrics]
    first = {choice.name: choice for choice in reversed(declared)}
    if asked:  # only the benchmark knows which way is better
        return [
            msgspec.structs.replace(choice, higher_is_better=first[choice.name].higher_is_better)
            if choice.name in first
            else choice
            for choice in asked
        ]
    baseline = benchmark.baseline.run
    return [
        choice
        for choice in dict.fromkeys(first[choice.name] for choice in declared)
        if choice in baseline.plan.metrics or metric_for(choice).series(baseline.launches)
    ]


def has_two_directions(benchmark: MatchedBenchmark, name: str) -> bool:
    declared = (choice for saved in benchmark.runs for choice in saved.run.plan.metrics)
    return len({choice.higher_is_better for choice in declared if choice.name == name}) > 1


def with_printed_numbers(
    benchmark: MatchedBenchmark, asked: Sequence[MetricChoice]
) -> MatchedBenchmark:
    """Reads from the logs what a run did not keep: a metric of the other run's, or its unit."""
    declared = [choice for saved in benchmark.runs for choice in saved.run.plan.metrics]

    def completed(saved: SavedRun) -> SavedRun:
        own = saved.run.plan.metrics
        patterns = {c.name: c.pattern for c in (*declared, *own, *asked) if c.pattern}
        for name, pattern in patterns.items():
            saved = _with_printed(saved, name, pattern)
        return saved

    candidate = completed(benchmark.candidate) if benchmark.candidate else None
    return replace(benchmark, baseline=completed(benchmark.baseline), candidate=candidate)


def _with_printed(saved: SavedRun, name: str, pattern: str) -> SavedRun:
    run, compiled = saved.run, {name: re.compile(pattern, re.MULTILINE)}
    is_other = any(own.name == name and own.pattern != pattern for own in run.plan.metrics)

    @functools.cache
    def printed(*positions: int | None) -> dict[str, Quantity] | None:
        """None unless both streams were kept whole."""
        if any(at is not None and run.outputs[at].truncated for at in positions):
            return None
        streams = [data for at in positions if (data := saved.output(at)) is not None]
        return read_reported(compiled, *streams) if len(streams) == len(positions) else None

    def completed(launch: Launch) -> Launch:
        values, units = dict(launch.reported or {}), dict(launch.reported_units or {})
        if is_other:
            values.pop(name, None)
        elif name in units:
            return launch
        if quantity := (printed(launch.stdout, launch.stderr) or {}).get(name):
            values[name], units[name] = quantity
        return msgspec.structs.replace(launch, reported=values, reported_units=units)

    launches = tuple(map(completed, run.launches))
    return msgspec.structs.replace(saved, run=msgspec.structs.replace(run, launches=launches))


def metric_warnings(
    benchmark: MatchedBenchmark, judged: Sequence[MetricChoice], is_asked: bool
) -> Iterator[Notice]:
    names = {choice.name for choice in judged}
    for choice in (
        benchmark.candidate.run.plan.metrics if benchmark.candidate and not is_asked else ()
    ):
        if choice.name not in names:
            yield Notice(
                "metric_not_judged",
                f"Only the candidate has the metric {choice.name} of {benchmark.name}, so it is "
                "not judged. Measure the baseline again.",
            )
    for metric in map(metric_for, judged):
        for saved in benchmark.runs if metric.self_reported else ():
            if metric.series(saved.run.launches) and not metric.printed_units(saved.run.launches):
                yield Notice(
                    "unit_unknown",
                    f"{saved.name} kept neither the unit of {metric.name} nor its output, so both "
                    "sides are taken to print the same unit. Name its folder, or measure it again.",
                )

"""Speed-up and efficiency along a sweep over threads."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from csperf.model.comparison import Comparison, Pair
from csperf.model.metrics import COMPILE_TIME, DEVICE_TIME, HOST_TIME, PART_PREFIXES
from csperf.model.run_record import Run
from csperf.model.scaling import ScalingCurve, ScalingPoint, thread_count
from csperf.model.units import is_time


def with_curves(comparison: Comparison, runs: Sequence[Run]) -> Comparison:
    """Derives all of its `scaling` but the axis, the series and the pairs."""
    if (scaling := comparison.scaling) is None:
        return comparison
    cpus = min(len(run.plan.cpu_affinity or ()) or run.machine.cpu.usable_cpus for run in runs)
    cpu = runs[0].machine.cpu
    cores = min(cpus, (cpu.cores_per_socket or 0) * (cpu.sockets or 0) or cpus)
    threads = {
        variant.name: count
        for variant in comparison.variants
        if (count := thread_count(variant.axes.get(scaling.axis, "")))
    }
    # Its own pairs had their answers compared, so they replace others of the same variants.
    every = (*comparison.all_pairs(), *scaling.comparisons)
    latest = {(it.baseline, it.candidate, it.metric, it.benchmark): it for it in every}
    pairs = list(filter(_tells_speed, latest.values()))
    curves = (
        curve
        for name, variants in scaling.series.items()
        if variants and threads.keys() >= set(variants)
        for curve in _curves(name, {it: threads[it] for it in variants}, pairs, cores)
    )
    return replace(
        comparison, scaling=replace(scaling, cpus=cpus, cores=cores, curves=tuple(curves))
    )


def _tells_speed(pair: Pair) -> bool:
    """CPU time, memory and counters add up over the threads."""
    if pair.self_reported:
        return is_time(pair.unit) or pair.higher_is_better
    is_elapsed = pair.metric in (HOST_TIME.name, DEVICE_TIME.name, COMPILE_TIME.name)
    return is_elapsed or pair.metric.startswith(PART_PREFIXES)


def _curves(
    name: str, threads: dict[str, int], pairs: Sequence[Pair], cores: int
) -> Iterator[ScalingCurve]:
    (first, fewest), *_ = threads.items()
    found: dict[tuple[str, str | None], list[Pair]] = {}
    for pair in pairs:
        if pair.baseline == first and pair.candidate in threads:
            found.setdefault((pair.metric, pair.benchmark), []).append(pair)
    for (metric, benchmark), own in found.items():
        unity = 1.0 if any(pair.ratio for pair in own) else None
        start = ScalingPoint(
            threads=fewest,
            variant=first,
            speedup=unity,
            speedup_ci=None,
            efficiency=unity,
            efficiency_ci=None,
            more_threads_than_cores=fewest > cores,
        )
        later = [_point(pair, threads[pair.candidate], fewest, cores) for pair in own]
        points = (start, *sorted(later, key=lambda point: point.threads))
        yield ScalingCurve(name=name, metric=metric, benchmark=benchmark, points=points)


def _point(pair: Pair, threads: int, fewest: int, cores: int) -> ScalingPoint:
    speedup, interval, growth = pair.ratio, pair.ratio_ci, threads / fewest
    if not pair.higher_is_better:
        speedup = speedup and 1 / speedup
        interval = interval and (1 / interval[1], 1 / interval[0])
    return ScalingPoint(
        threads=threads,
        variant=pair.candidate,
        speedup=speedup,
        speedup_ci=interval,
        efficiency=speedup and speedup / growth,
        efficiency_ci=interval and (interval[0] / growth, interval[1] / growth),
        more_threads_than_cores=threads > cores,
        caveats=pair.caveats,
    )

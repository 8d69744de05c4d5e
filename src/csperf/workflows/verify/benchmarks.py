"""Derives again what is said of the benchmarks inside a program."""

from collections.abc import Iterator, Mapping

from msgspec.structs import replace

from csperf.analysis.benchmarks import with_benchmarks
from csperf.model.comparison import Comparison
from csperf.model.run_record import Run
from csperf.targets.google_benchmark.target import geometric_means
from csperf.workflows.verify.faults import Fault, mismatches


def benchmark_faults(file: str, run: Run) -> Iterator[Fault]:
    measured = run.harness.measured if run.harness else []
    for at, launch in enumerate(run.launches):
        samples, place = launch.benchmarks or {}, f"launches[{at}]"
        if launch.outcome != "ok":
            continue
        if list(samples) != measured or not all(it.real_ms > 0 for it in samples.values()):
            yield Fault(file, f"{place}.benchmarks", "are not the times of those in `harness`")
        elif samples:
            real_ms, cpu_ms = geometric_means(samples)
            yield from mismatches(file, f"{place}.wall_time_ms", launch.wall_time_ms, real_ms)
            yield from mismatches(file, f"{place}.user_time_ms", launch.user_time_ms, cpu_ms)


def comparison_benchmark_faults(
    file: str, comparison: Comparison, runs: Mapping[str, Run]
) -> Iterator[Fault]:
    named = {name for pair in comparison.all_pairs() for name in (pair.baseline, pair.candidate)}
    if not (named <= runs.keys() and any(run.harness for run in runs.values())):
        return
    derived = with_benchmarks(replace(comparison, unjudged_benchmarks=()), runs)
    for field in ("geomeans", "unjudged_benchmarks"):
        yield from mismatches(file, field, getattr(comparison, field), getattr(derived, field))

"""A run under a harness, as the runs of its benchmarks."""

from msgspec.structs import replace

from csperf.analysis.summary import summarise
from csperf.model.launch import Launch
from csperf.model.metrics import HOST_TIME
from csperf.model.text import shown_value
from csperf.store.saved import SavedRun


def per_benchmark(saved: SavedRun) -> list[SavedRun]:
    """Each has its own times as its host time and CPU time. Any other run stays as it is."""
    harness = saved.run.harness
    if harness is None or not HOST_TIME.series(saved.run.launches):
        return [saved]
    found = []
    for benchmark in (it for it in harness.benchmarks if it.outcome == "ok"):
        launches = tuple(_only(launch, benchmark.name) for launch in saved.run.launches)
        run = replace(
            saved.run, launches=launches, harness=replace(harness, benchmarks=(benchmark,))
        )
        label = f"{saved.name}: {benchmark.name}"
        found.append(replace(saved, run=run, summary=summarise(run), label=label))
    return found


def only_benchmark(saved: SavedRun) -> str | None:
    """Of a run that `per_benchmark` gave."""
    return saved.run.harness.benchmarks[0].name if saved.run.harness else None


def benchmark_rows(saved: SavedRun) -> list[list[str]]:
    """The heading comes first. Empty for a run without benchmarks."""
    rows = [
        [
            found.name,
            shown_value(found.median_ms, "ms"),
            " - ".join(shown_value(bound, "ms") for bound in found.median_ci_ms or ()),
            shown_value(found.cpu_median_ms, "ms"),
        ]
        for found in saved.summary.benchmarks
    ]
    return [["benchmark", "median", "95% interval", "CPU time"], *rows] if rows else []


def _only(launch: Launch, name: str) -> Launch:
    if launch.benchmarks is None:
        return launch
    sample = launch.benchmarks[name]
    return replace(
        launch,
        wall_time_ms=sample.real_ms,
        user_time_ms=sample.cpu_ms,
        system_time_ms=0.0,
        peak_rss_bytes=None,  # that of the largest benchmark
        benchmarks={name: sample},
    )

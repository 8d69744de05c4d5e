"""A saved run's figures, under 0.2.0's names."""

from csperf.compat.result_builder import result_metrics, result_status
from csperf.store.saved import SavedRun

_UNITS = {"_ms": "ms", "_gb_s": "GB/s", "_j": "J", "_pct": "%"}
_HIGHER_IS_BETTER = ("ipc", "memory_throughput_gb_s")


def unit_of(name: str) -> str:
    return next((unit for ending, unit in _UNITS.items() if name.endswith(ending)), "")


def is_higher_better(name: str) -> bool:
    return name in _HIGHER_IS_BETTER


def direction(higher_is_better: bool) -> str:
    return "higher_is_better" if higher_is_better else "lower_is_better"


def old_figures(saved: SavedRun) -> dict[str, float]:
    """Ours replace an imported file's own, whose means may include failed trials."""
    ours = {
        name: value
        for name, value in result_metrics(saved).items()
        if isinstance(value, int | float)
    }
    return (saved.imported.figures if saved.imported else {}) | ours


def identity(saved: SavedRun) -> dict[str, str | None]:
    run = saved.run
    return {
        "input_file": next(iter(run.plan.sources), None),
        "input_type": run.input_type,
        "backend": run.plan.backend,
        "status": result_status(run),
    }

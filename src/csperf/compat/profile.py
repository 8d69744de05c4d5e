"""What `profile --json` prints."""

import contextlib
from collections.abc import Sequence

from csperf.compat.expressions import evaluate
from csperf.compat.figures import direction, identity, is_higher_better, old_figures, unit_of
from csperf.model.record import Notice
from csperf.store.saved import SavedRun

_DERIVED = {
    "ipc": "instruction_count / cpu_cycles",
    "branch_miss_rate_pct": "100 * branch_mispredictions / branch_instructions",
    "cache_miss_rate_pct": "100 * cache_misses / cache_references",
    "frontend_stall_ratio_pct": "100 * frontend_stall_cycles / cpu_cycles",
    "l2_per_l1_miss_pct": "100 * l2_cache_misses / l1_cache_misses",
}
_EXPERIMENTS = {
    "-DCSPERF_ROW_MAJOR=1": "row-major",
    "-DCSPERF_COLUMN_MAJOR=1": "column-major",
    "-DCSPERF_TILE_SIZE=": "tiled",
}


def profile_document(runs: Sequence[SavedRun]) -> dict[str, object]:
    """0.2.0's keys describe the first run; `summaries` has every one."""
    first, figures, derived = runs[0], old_figures(runs[0]), {}
    for name, expression in _DERIVED.items():
        with contextlib.suppress(ValueError):
            derived[name] = evaluate(expression, figures)
    notices = (*first.run.warnings, first.run.error, first.exclusion)
    flags = first.run.plan.compiler_flags
    return {
        **identity(first),
        "experiments": [
            name for start, name in _EXPERIMENTS.items() if any(f.startswith(start) for f in flags)
        ],
        "warnings": [notice.message for notice in notices if notice],
        "quality": {
            "frontend_stall": "measured" if "frontend_stall_cycles" in figures else "unavailable"
        },
        "metrics": _described(figures),
        "derived_metrics": _described(derived),
        "refusal": first.exclusion and Notice(first.exclusion.code, first.exclusion.message),
        "timing_summary": first.summary,
        "summaries": [saved.summary for saved in runs],
    }


def _described(figures: dict[str, float]) -> dict[str, object]:
    return {
        name: {
            "value": value,
            "unit": unit_of(name),
            "direction": direction(is_higher_better(name)),
            "higher_is_better": is_higher_better(name),
        }
        for name, value in figures.items()
    }

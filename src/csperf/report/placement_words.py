"""Says where a comparison's rounds ran, and what would settle its result."""

from csperf.model.comparison import Comparison
from csperf.model.limits import MAX_TRIALS
from csperf.model.text import counted

_UNITS_S = (("hour", 3600), ("minute", 60), ("second", 1))


def placement_text(comparison: Comparison) -> str:
    """Empty if the scheduler chose."""
    if comparison.placement == "shared-core":
        return (
            "shared-core; the variants ran at once on one core, and the medians are of the "
            "ordinary launches that checked this"
        )
    if comparison.placement != "same-core":
        return ""
    how = "started on" if comparison.criteria.placement == "auto" else "were confined to"
    return f"same-core; each round's launches {how} one core"


def settle_text(comparison: Comparison) -> str:
    """Empty unless a result is open."""
    if (needed := comparison.to_settle) is None:
        return ""
    text = f"about {_more(needed.more_seconds)} (--repeat {needed.rounds}) if the ratio holds"
    if needed.rounds >= MAX_TRIALS:
        is_gate = any(pair.gate == "undecided" for pair in comparison.all_pairs())
        option = "another --fail-above" if is_gate else "a wider --threshold"
        text = f"{option}, since even {MAX_TRIALS:,} rounds may be too few"
    return text + ", or --placement shared-core" * needed.shared_core_suits


def _more(seconds: float) -> str:
    unit, size = next((unit for unit in _UNITS_S if seconds >= 2 * unit[1]), _UNITS_S[-1])
    return counted(max(int(float(f"{seconds / size:.2g}") + 0.5), 1), f"more {unit}")

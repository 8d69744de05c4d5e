"""Where a comparison's rounds ran, and what would settle a result that is still open."""

import math
from collections.abc import Sequence
from itertools import combinations

import msgspec

from csperf.analysis.core_use import is_parallel, mostly_waits
from csperf.analysis.shared_core import may_be_similar, use_similar_memory
from csperf.model.comparison import Comparison, Pair
from csperf.model.criteria import Criteria
from csperf.model.limits import MAX_SHARING_VARIANTS, MAX_TRIALS
from csperf.model.metrics import CPU_TIME, HOST_TIME
from csperf.model.placement import Placement, PlacementChoice, ToSettle
from csperf.model.run_record import Run

# An interval that is this share of the room that it has fits there about four times in five.
_NEEDED_WIDTH = 0.7
_FEWEST_ROUNDS = 10


def with_placement(comparison: Comparison, runs: Sequence[Run]) -> Comparison:
    placement = resolved_placement(comparison.criteria.placement, runs)
    return msgspec.structs.replace(
        comparison, placement=placement, to_settle=_to_settle(comparison, runs)
    )


def resolved_placement(choice: PlacementChoice, runs: Sequence[Run]) -> Placement:
    """`auto` is same-core only if every trial was."""
    if choice != "auto":
        return choice
    cores = [launch.core for run in runs for launch in run.launches if launch.role == "trial"]
    return "same-core" if cores and all(cores) else "free"


def _to_settle(comparison: Comparison, runs: Sequence[Run]) -> ToSettle | None:
    pairs, rounds = comparison.all_pairs(), comparison.rounds
    open_pairs = [pair for pair in pairs if pair.gate == "undecided"] or [
        pair for pair in pairs if pair.verdict == "inconclusive"
    ]
    # No number of rounds helps a program that fills a fixed time.
    open_pairs = [pair for pair in open_pairs if "fixed_time" not in pair.caveats]
    longest = max(runs, key=lambda run: len(run.launches), default=None)
    if not (open_pairs and rounds and longest and longest.method):
        return None
    needed = max(_rounds_needed(pair, comparison.criteria) for pair in open_pairs)
    if isinstance(layouts := comparison.criteria.layouts, int):
        needed = max(needed, layouts)  # each takes a round
    needed = min(_rounded_up(max(needed, rounds * 1.25, _FEWEST_ROUNDS)), MAX_TRIALS)
    warmups = len(HOST_TIME.series(longest.launches, "warmup"))
    round_s = longest.method.elapsed_s / (warmups + rounds)
    return ToSettle(
        more_seconds=round(max(needed - rounds, 0) * round_s, 3),
        rounds=needed,
        shared_core_suits=all(map(may_be_similar, open_pairs))
        and _shared_core_suits(comparison, runs),
    )


def _rounds_needed(pair: Pair, criteria: Criteria) -> float:
    """An interval narrows with the square root of the rounds."""
    if pair.ratio is None or pair.ratio_ci is None:
        return pair.rounds * 2
    change, (low, high) = math.log(pair.ratio), map(math.log, pair.ratio_ci)
    if pair.gate == "undecided":
        worsening = -change if pair.higher_is_better else change
        room = abs(math.log1p(criteria.fail_above or 0) - worsening)
    else:  # it must either exclude 1, or lie within the threshold
        room = max(abs(change), math.log1p(criteria.threshold) - abs(change))
    if not room:
        return MAX_TRIALS
    return min(pair.rounds * ((high - low) / 2 / (room * _NEEDED_WIDTH)) ** 2, MAX_TRIALS)


def _rounded_up(rounds: float) -> int:
    """To two digits."""
    step = int(10 ** max(math.floor(math.log10(rounds)) - 1, 0))
    return math.ceil(rounds / step) * step


def _shared_core_suits(comparison: Comparison, runs: Sequence[Run]) -> bool:
    """Whether it would be accepted, give a verdict, and narrow the interval."""
    metrics = {pair.metric for pair in comparison.comparisons}
    return (
        comparison.criteria.placement != "shared-core"
        and metrics <= {HOST_TIME.name, CPU_TIME.name}
        and len(runs) <= MAX_SHARING_VARIANTS
        and not comparison.output_rules.files
        and all(map(_is_one_busy_thread, runs))
        and all(use_similar_memory(a.launches, b.launches) for a, b in combinations(runs, 2))
    )


def _is_one_busy_thread(run: Run) -> bool:
    """A program that needs --prepare keeps state in files, on which two launches would collide."""
    is_process = run.method is not None and run.method.launcher != "worker"
    return (
        is_process
        and run.proof.outcome == "not_applicable"
        and run.plan.prepare is None
        and run.harness is None
        and bool(CPU_TIME.series(run.launches))
        and not (is_parallel(run.launches) or mostly_waits(run.launches))
    )

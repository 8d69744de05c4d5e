"""What a ratio must not be quoted without."""

from collections.abc import Iterator, Sequence
from statistics import median

from csperf.analysis.verdict import Ratio
from csperf.model.comparison import Caveat
from csperf.model.criteria import DEFAULT_DRIFT, WORST_RECORDED_DRIFT, Criteria
from csperf.model.function import FunctionSetup
from csperf.model.launch import Launch
from csperf.model.metrics import Metric

CAVEAT_WORDS: dict[Caveat, str] = {
    "unchecked_answer": "the answer was unchecked",
    "killed_children": "work was left to a child process that csperf killed",
    "slow_first_launch": "a first launch took many times the rest",
    "slowed_by_tracing": "tracing may have slowed the largest kernels",
    "transfers_left_out": "transfers to the device were left out",
    "unproven_gpu": "a process held a GPU on the cpu backend",
    "simulator": "a GPU simulator was on",
    "fixed_time": "a program seems to fill a fixed time",
    "unequal_iterations": "a benchmark ran unequal numbers of iterations",
    "empty_loop": "a benchmark's loop seems to be optimised away",
    "short_repetitions": "short repetitions may miss a rare cost",
    "unchanged_binary": "both ran the same binary",
    "may_be_drift": "the change may be the machine's drift",
}
_MANY_TIMES = 5
# Loading a small program from disk can take this long, and says nothing of its work.
_LEAST_EXCESS_MS = 25.0


def launch_caveats(name: str, launches: Sequence[Launch]) -> Iterator[tuple[Caveat, str]]:
    finished = [launch for launch in launches if launch.outcome == "ok"]
    if any(launch.leftover_processes for launch in finished):
        yield "killed_children", f"{name} left work to a child process that csperf killed"
    if any(launch.calls for launch in finished):  # a function's first call is reported apart
        return
    first, *rest = [launch.wall_time_ms for launch in finished if launch.timed] or [0.0]
    usual = median(rest) if rest else 0
    if usual and first >= max(_MANY_TIMES * usual, usual + _LEAST_EXCESS_MS):
        yield (
            "slow_first_launch",
            f"the first launch of {name} took {first / usual:,.0f} times the rest, as if it "
            "filled a cache",
        )


def function_caveats(
    pair: Sequence[tuple[str, FunctionSetup | None, Sequence[Launch]]],
) -> Iterator[tuple[Caveat, str]]:
    """For two variants, each with its name."""
    uploaded = [name for name, setup, _ in pair if setup and setup.arguments_on_device]
    if len(uploaded) == 1:
        yield "transfers_left_out", f"the transfers of {uploaded[0]} are left out"
    for name, setup, launches in pair:
        has_kernels = any(launch.trace and launch.trace.kernels_finished for launch in launches)
        if setup and setup.gpu_runtimes and not has_kernels:
            yield "unproven_gpu", f"{name} may have used a GPU, which its process held"
        if setup and setup.simulators:
            yield "simulator", f"{name} ran with a GPU simulator on"


def drift_caveats(ratio: Ratio, criteria: Criteria, metric: Metric) -> Iterator[tuple[Caveat, str]]:
    """Under the default allowance, which some shared machines exceed."""
    if criteria.drift != DEFAULT_DRIFT or metric.unit == "bytes" or ratio.interval is None:
        return
    low, high = ratio.interval
    further = (1 + WORST_RECORDED_DRIFT) / (1 + DEFAULT_DRIFT)
    is_change = ratio.verdict(criteria.threshold) in ("faster", "slower")
    if is_change and max(low, 1 / high) < further:
        yield "may_be_drift", "a shared machine can drift that far between two runs"

"""comparison.json: verdicts on variants of a benchmark."""

from typing import Annotated, Literal

import msgspec

from csperf.model.build import KernelFigures
from csperf.model.criteria import Criteria, Flaw, OutputRules
from csperf.model.explanation import Explanation, FunctionChange
from csperf.model.function import CacheState
from csperf.model.layouts import PairLayouts
from csperf.model.placement import Placement, ToSettle
from csperf.model.record import Count, Notice, Record
from csperf.model.run_record import Status, StopReason
from csperf.model.scaling import ScalingCurve
from csperf.model.throughput import Throughput
from csperf.model.trace import ProofOutcome

# What --against changes a commit into.
WORKING_TREE = "working tree"

Verdict = Literal["faster", "slower", "same", "inconclusive", "invalid"]
ParityOutcome = Literal["match", "mismatch", "unchecked"]
GateOutcome = Literal["pass", "fail", "undecided"]
Caveat = Literal[
    "different_answer",
    "unchecked_answer",
    "killed_children",
    "slow_first_launch",
    "slowed_by_tracing",
    "may_be_drift",
    "transfers_left_out",
    "unproven_gpu",
    "simulator",
    "unchanged_binary",
    "fixed_time",
    "unequal_iterations",
    "empty_loop",
    "short_repetitions",
]
Interval = tuple[float, float]


class NumberError(Record, frozen=True):
    """How far apart two numbers are, and where."""

    size: float
    place: str


class NumberErrors(Record, frozen=True, kw_only=True):
    """Of the numbers that differ, in the worst launch for each. Only finite errors are given.

    `passing_rtol` is null when no --rtol would make the outputs match.
    """

    count: Count
    largest_absolute: NumberError | None
    largest_relative: NumberError | None
    passing_rtol: float | None


class Parity(Record, frozen=True, kw_only=True):
    """`detail` is the first difference, or why nothing was checked.

    `source` is the output that `detail` is about. `required` makes `unchecked` an error.
    `launches` counts those of both variants; the other counts are of one launch's outputs, and
    `compared_tokens` are its words or array elements, less the masked. `masked` has examples.
    `unsteady_tokens` vary in only one of the two variants.
    """

    outcome: ParityOutcome
    enforced: bool = False
    file_missing: bool = False
    masked_tokens: Count = 0
    unsteady_tokens: Count = 0
    tolerated_numbers: Count = 0
    detail: str | None = None
    source: str | None = None
    required: bool = False
    launches: Count = 0
    compared_bytes: Count = 0
    compared_tokens: Count = 0
    masked: tuple[str, ...] = ()
    errors: NumberErrors | None = None


class Pair(Record, frozen=True, kw_only=True):
    """One candidate against its baseline on one metric. `ratio` is candidate over baseline.

    `faster` means better, also for memory and for rates. `flaw` says why a verdict is invalid.
    `caveats` are those that the statement makes of a ratio.
    """

    baseline: str
    candidate: str
    metric: str
    unit: str
    clock: Literal["host", "device"] | None
    self_reported: bool
    higher_is_better: bool
    baseline_median: float | None
    candidate_median: float | None
    ratio: float | None
    ratio_ci: Interval | None
    rounds: Count
    interleaved: bool
    output_parity: ParityOutcome
    output: Parity
    identical_builds: bool
    verdict: Verdict
    flaw: Flaw | None
    gate: GateOutcome | None
    statement: str
    caveats: tuple[Caveat, ...] = ()
    # Per trial, the baseline's and the candidate's. Null unless both were traced and they differ.
    kernel_launches: tuple[float, float] | None = None
    # The most in any one trial, likewise. Null if neither had any.
    refused_launches: tuple[Count, Count] | None = None
    # Null from `diff`, and in a folder that did not record it.
    layouts: PairLayouts | None = None
    # Under a harness, the benchmark inside the programs. The medians are of one iteration.
    benchmark: str | None = None
    # From --explain: those that changed beyond the noise, largest change first.
    functions: tuple[FunctionChange, ...] = ()
    explanation: Explanation | None = None

    @property
    def subject(self) -> str:
        return self.candidate if self.benchmark is None else f"{self.benchmark} in {self.candidate}"

    @property
    def has_different_answer(self) -> bool:
        """It has a ratio, which is no win whatever the verdict."""
        return self.ratio is not None and self.output_parity == "mismatch"


class UnjudgedBenchmark(Record, frozen=True, kw_only=True):
    """One that the baseline did not measure, so it has no pair, and no gate has seen it."""

    baseline: str
    candidate: str
    benchmark: str
    reason: Literal["new", "skipped", "error"]
    statement: str


class Exclusion(Record, frozen=True):
    """Why the times of a variant that ran to its end may not be shown as good.

    A `different_answer` may be meant, so it is no error. `flaw` is that of any later verdict on it.
    """

    message: str
    code: Literal["invalid", "different_answer"] = "invalid"
    flaw: Flaw = "mismatch"

    @property
    def is_invalid(self) -> bool:
        return self.code == "invalid"


class Variant(Record, frozen=True, kw_only=True):
    """`folder` is relative to the comparison's. `medians` are by metric."""

    name: str
    folder: str | None
    backend: str
    status: Status
    proof: ProofOutcome
    axes: dict[str, str]
    medians: dict[str, float]
    error: Notice | None
    # Of a function, with any JIT.
    first_call_ms: float | None = None
    # Of a function or a bare kernel.
    cache: CacheState | None = None
    kernels: tuple[KernelFigures, ...] = ()
    throughput: Throughput | None = None


class SweepPoint(Record, frozen=True):
    """`variants` has one name for each contender; `comparisons` set each against the first.

    With --by, they are those of its pairs that lie at this point.
    """

    value: float
    variants: tuple[str, ...]
    comparisons: tuple[Pair, ...]


class Crossover(Record, frozen=True, kw_only=True):
    """`winner` is behind at the first of `between`, and ahead at the second."""

    metric: str
    winner: str
    loser: str
    between: Interval
    estimate: float
    benchmark: str | None = None


class Sweep(Record, frozen=True, kw_only=True):
    axis: str
    contenders: tuple[str, ...]
    points: tuple[SweepPoint, ...]
    crossovers: tuple[Crossover, ...]


class Scaling(Record, frozen=True, kw_only=True):
    """A sweep over threads. Each of `series` lists variants, from the fewest threads up.

    `comparisons` are the pairs that only the speed-ups need, and decide no exit code. The variants
    could use `cpus`, which are at most `cores` physical cores.
    """

    axis: str
    series: dict[str, tuple[str, ...]]
    comparisons: tuple[Pair, ...]
    cpus: Count = 0
    cores: Count = 0
    curves: tuple[ScalingCurve, ...] = ()


class Change(Record, frozen=True):
    """Two variants, less the program that they share. Only ratios of one change share a mean."""

    baseline: str
    candidate: str
    before: str
    after: str


class Difference(Record, frozen=True):
    """Something other than their times in which two runs differ."""

    area: Literal["machine", "toolchain", "flags", "source", "workload"]
    field: str
    baseline: str | None
    candidate: str | None


class Geomean(Record, frozen=True, kw_only=True):
    """Of `count` ratios; `left_out` more were invalid, and `different_answers` more had one.

    With a `baseline` and a `candidate`, it is of only the pairs with those names, or that change.
    """

    metric: str
    baseline: str | None
    candidate: str | None
    count: Count
    left_out: Count
    ratio: float
    ratio_ci: Interval | None
    verdict: Verdict
    different_answers: Count = 0


class Comparison(Record, frozen=True, kw_only=True):
    """What `compare` and `diff` found. `level` is the chance of a miss left to each interval."""

    schema_version: Literal[1]
    tool_version: str
    name: str
    started_utc: str
    exit_code: int
    error: Notice | None
    seed: Count | None
    criteria: Criteria
    output_rules: OutputRules
    rounds: Count
    stop_reason: StopReason | None
    level: float
    variants: tuple[Variant, ...]
    comparisons: Annotated[tuple[Pair, ...], msgspec.Meta(min_length=1)]
    sweep: Sweep | None
    differences: tuple[Difference, ...]
    warnings: tuple[Notice, ...]
    settle_with: str | None = None
    # Where `diff` matched several benchmarks, or --by made one change in several programs.
    geomeans: tuple[Geomean, ...] = ()
    # As resolved. Null from `diff`, and in a folder that did not record it.
    placement: Placement | None = None
    # Only if a verdict or the gate is open.
    to_settle: ToSettle | None = None
    # Nothing was launched, so every verdict is invalid, and that is no failure.
    build_only: bool = False
    unjudged_benchmarks: tuple[UnjudgedBenchmark, ...] = ()
    # The axis of --by.
    by: str | None = None
    changes: tuple[Change, ...] = ()
    scaling: Scaling | None = None
    # Present in what is printed, not in what is stored.
    folder: str | None = None

    def all_pairs(self) -> list[Pair]:
        points = self.sweep.points if self.sweep else ()
        pointwise = (pair for point in points for pair in point.comparisons)
        return list(dict.fromkeys((*self.comparisons, *pointwise)))

"""tuning.json: a search over configurations, and the winner that was measured afresh."""

from typing import Literal

from csperf.model.build import KernelFigures
from csperf.model.comparison import Caveat, Interval, ParityOutcome, Verdict
from csperf.model.metrics import Metric
from csperf.model.record import Count, Notice, Record
from csperf.model.throughput import Throughput

# By the axes' names, as in a comparison.
Axes = dict[str, str]
# Only --build-only gives `built`.
ConfigurationStatus = Literal["ok", "wrong_answer", "build_failed", "failed", "timeout", "built"]
# `unfinished` while it runs, and after a kill.
TuningStatus = Literal["complete", "built", "interrupted", "failed", "unfinished"]
SearchEnd = Literal["whole_space", "budget", "time"]


class Objective(Record, frozen=True, kw_only=True):
    """The metric that a search goes by."""

    name: str
    label: str
    unit: str
    clock: Literal["host", "device"] | None
    self_reported: bool = False
    higher_is_better: bool = False

    @classmethod
    def of(cls, metric: Metric) -> "Objective":
        return cls(
            name=metric.name,
            label=metric.label,
            unit=metric.unit,
            clock=metric.clock,
            self_reported=metric.self_reported,
            higher_is_better=not metric.lower_is_better,
        )


class SearchedAxis(Record, frozen=True, kw_only=True):
    """`values` is the text of --vary after its `=`, since a range may be too long to list."""

    name: str
    values: str
    count: Count


class Configuration(Record, frozen=True, kw_only=True):
    """One evaluation of the search. The best of these medians is optimistic, and is no claim.

    `samples` are its trials, in the objective's unit. `stopped_early` means that it was clearly
    slow. `elapsed_s` is the search's time when it ended, over all attempts. On a cluster,
    every task also measures one same configuration, the default if it works. `control_median` is
    its median in this one's task, which makes nodes comparable.
    """

    axes: Axes
    status: ConfigurationStatus
    median: float | None = None
    samples: tuple[float, ...] = ()
    stopped_early: bool = False
    output_parity: ParityOutcome = "unchecked"
    error: Notice | None = None
    compile_time_ms: float | None = None
    elapsed_s: float | None = None
    kernels: tuple[KernelFigures, ...] = ()
    node: str | None = None
    slurm_job: str | None = None
    control_median: float | None = None


class Default(Record, frozen=True, kw_only=True):
    """`status` is null until it has been evaluated. `median` is from the last fresh rounds."""

    axes: Axes
    status: ConfigurationStatus | None = None
    median: float | None = None
    throughput: Throughput | None = None


class Finalist(Record, frozen=True, kw_only=True):
    """A configuration on fresh rounds, against another. `ratio` is it over that other one."""

    axes: Axes
    median: float | None
    ratio: float | None
    ratio_ci: Interval | None
    verdict: Verdict
    rounds: Count
    output_parity: ParityOutcome
    caveats: tuple[Caveat, ...] = ()
    throughput: Throughput | None = None
    layout_note: str | None = None
    error: Notice | None = None


class AnswerCheck(Record, frozen=True, kw_only=True):
    """`against` is null if no answer could be checked, and `detail` then says why.

    With a reference, `detail` names it. `caveat` says why a match proves little.
    """

    against: Literal["default", "reference"] | None = None
    detail: str | None = None
    caveat: str | None = None


class Invocation(Record, frozen=True, kw_only=True):
    """What --resume needs. `options` are as a command line holds them, with secrets concealed."""

    variant: str
    options: dict[str, tuple[str, ...]]
    # Where its paths start, relative to the folder.
    directory: str = "."
    # Of its sources and other inputs, so that a resumed search measures the same program.
    fingerprint: str | None = None


class Tuning(Record, frozen=True, kw_only=True):
    """`race` and `confirmation` are comparisons in the folder; every claim comes from them.

    `finalists` are those of the race, best first, each against its winner. `challenger` is that
    winner against the default, in the confirmation. `best` is the challenger if it was confirmed
    better, and else the default. `ties` are the finalists that were not shown worse than `best`.
    """

    schema_version: Literal[1]
    tool_version: str
    name: str
    started_utc: str
    status: TuningStatus
    exit_code: int
    error: Notice | None = None
    statement: str = ""
    invocation: Invocation
    seed: Count
    objective: Objective
    axes: tuple[SearchedAxis, ...]
    where: tuple[str, ...] = ()
    # Those that --where allows. An estimate, unless `space_size_exact`.
    space_size: Count
    space_size_exact: bool = True
    # Null while the search has not ended.
    search_ended_by: SearchEnd | None = None
    answers: AnswerCheck = AnswerCheck()
    default: Default
    best: Finalist | None = None
    challenger: Finalist | None = None
    ties: tuple[Finalist, ...] = ()
    finalists: tuple[Finalist, ...] = ()
    # Those that the fresh rounds were judged by.
    confidence: float | None = None
    threshold: float | None = None
    race: str | None = None
    confirmation: str | None = None
    warnings: tuple[Notice, ...] = ()
    # In the order of their evaluation.
    configurations: tuple[Configuration, ...] = ()
    # Present in what is printed, not in what is stored.
    folder: str | None = None

    def __post_init__(self) -> None:
        names = {axis.name for axis in self.axes}
        judged = (self.default, self.best, self.challenger, *self.ties, *self.finalists)
        if any(one and one.axes.keys() != names for one in (*judged, *self.configurations)):
            raise ValueError("a configuration does not have one value for each of `axes`")

    def configuration(self, axes: Axes) -> Configuration | None:
        return next((one for one in self.configurations if one.axes == axes), None)

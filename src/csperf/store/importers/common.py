"""What every importer builds."""

import datetime
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated, Literal

import msgspec

from csperf.model.launch import Launch
from csperf.model.limits import FEWEST_FOR_STANDARD_ERROR
from csperf.model.machine import Cpu, GitState, Machine
from csperf.model.plan import HarnessChoice, StoredPlan
from csperf.model.record import Notice
from csperf.model.run_record import Run
from csperf.model.trace import Proof

# Bounded, which also refuses NaN.
Amount = Annotated[float, msgspec.Meta(ge=0, le=1e18)]
Area = Literal["machine", "toolchain", "flags", "source", "workload"]
SKIPPED = "skipped"
NO_DEVICE = Proof("not_applicable", "No device is claimed.", None, None, None)


@dataclass(frozen=True)
class Aggregates:
    """What a file says of times that it does not list. It has a median or a mean."""

    count: int | None = None
    median_ms: float | None = None
    mean_ms: float | None = None
    stdev_ms: float | None = None
    min_ms: float | None = None
    max_ms: float | None = None

    @classmethod
    def of(cls, count: int | None, figures_ms: Sequence[float | None]) -> "Aggregates | None":
        """The figures come in the order of the fields."""
        found = cls(count, *figures_ms)
        return None if found.median_ms is None and found.mean_ms is None else found

    @property
    def typical(self) -> tuple[Literal["median", "mean"], float]:
        if self.median_ms is not None:
            return "median", self.median_ms
        assert self.mean_ms is not None
        return "mean", self.mean_ms

    def as_sample(self) -> tuple[Launch, Notice]:
        sample = Launch(role="trial", wall_time_ms=self.typical[1])
        return sample, self.notice(False, "Keep the repetitions.")

    def notice(self, has_error: bool, fix: str) -> Notice:
        effect = "and `diff` takes its interval from their spread"
        return Notice(
            "aggregates_only",
            f"The file has only aggregates, so their {self.typical[0]} is the one sample, "
            f"{effect if has_error else 'which gives no interval'}. {fix}",
        )

    def standard_error(self, spread_ms: float | None) -> float | None:
        """As a share of the typical time. None if the samples were too few to tell."""
        if not (spread_ms and self.typical[1]) or (self.count or 0) < FEWEST_FOR_STANDARD_ERROR:
            return None
        return spread_ms / self.typical[1] / math.sqrt(self.count or 1)


@dataclass(frozen=True)
class Command:
    """A shell's line that measures a benchmark again."""

    line: str
    harness: HarnessChoice = "auto"


@dataclass(frozen=True)
class Imported:
    """A run, and what its file holds that a run has no place for."""

    run: Run
    origin: str
    # What a host time spans.
    covers: str = "is the whole process, start-up included"
    # The source's own, by its names.
    figures: dict[str, float] = field(default_factory=dict)
    # What two results may differ in, by area and field.
    facts: dict[tuple[Area, str], str | None] = field(default_factory=dict)
    # With the parameters, what identifies it. The run's name may add them to this.
    bare_name: str | None = None
    parameters: dict[str, str] = field(default_factory=dict)
    aggregates: Aggregates | None = None
    # Of self-reported times, by name.
    reported_aggregates: dict[str, Aggregates] = field(default_factory=dict)
    # By metric, of the one sample that stands for aggregates, as a share of it.
    standard_errors: dict[str, float] = field(default_factory=dict)
    mean_user_ms: float | None = None
    mean_system_ms: float | None = None
    command: Command | None = None

    @property
    def is_skipped(self) -> bool:
        return self.run.error is not None and self.run.error.code == SKIPPED


def scaled(value: object, scale: float | None) -> float | None:
    """None for what is no amount, where that should not cost the whole file."""
    try:
        return None if scale is None else scale * msgspec.convert(value, Amount, strict=False)
    except msgspec.ValidationError:
        return None


def iso_time(text: str, zone: datetime.tzinfo | None = None) -> str:
    """Empty for what is no time. `zone` is that of one which names none, if it is known."""
    try:
        time = datetime.datetime.fromisoformat(text)
    except ValueError:
        return ""
    return (time if time.tzinfo else time.replace(tzinfo=zone)).isoformat()


def machine(
    hostname: str = "", platform: str = "", model: str | None = None, cpus: int | None = None
) -> Machine:
    unknown = dict.fromkeys(Cpu.__struct_fields__)
    known = {"cpu_model": model, "architecture": "", "logical_cpus": cpus, "usable_cpus": cpus or 0}
    cpu = msgspec.convert(unknown | known | {"governors": ()}, Cpu)
    return Machine(
        hostname=hostname, platform=platform, distribution=None, python="", memory_bytes=0, cpu=cpu
    )


def imported_run(
    plan: StoredPlan,
    launches: Sequence[Launch],
    started: str,
    host: Machine,
    error: str | None = None,
    warnings: Sequence[Notice] = (),
    git: GitState | None = None,
) -> Run:
    """It has failed if there is an `error`, or if any launch did."""
    failures = sum(launch.outcome != "ok" for launch in launches)
    if error is None and (failures or not launches):
        error = (
            f"{failures} of its {len(launches)} launches failed"
            if launches
            else "it has no samples"
        )
    return Run(
        schema_version=1,
        tool_version="",
        started_utc=started,
        status="failed" if error else "ok",
        error=Notice("failed", error) if error else None,
        plan=plan,
        input_type="command",
        machine=host,
        git=git,
        environment={},
        devices=(),
        device=None,
        inputs=(),
        build=None,
        executable=None,
        command=None,
        kernel=None,
        method=None,
        proof=NO_DEVICE,
        warnings=tuple(warnings),
        outputs=(),
        launches=tuple(launches),
    )

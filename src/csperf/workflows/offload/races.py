"""Races the moved loops against the CPU build, so that all figures come from one race."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from csperf.build.object_cache import ObjectCache
from csperf.model.comparison import Criteria, OutputRules
from csperf.model.errors import CsperfError, Interrupted, SkippedError, StorageError
from csperf.model.offload import Region
from csperf.model.plan import Plan, Schedule, TraceMode
from csperf.model.progress import Display
from csperf.workflows.compare.bases import Base
from csperf.workflows.compare.comparing import Compared, compare
from csperf.workflows.compare.request import Request
from csperf.workflows.compare.trees import Checkouts
from csperf.workflows.offload.loops import Directive
from csperf.workflows.offload.regions import region_of
from csperf.workflows.offload.variants import Variants

TOGETHER = "all together"
FAILS_ON_THE_CPU = "the program fails on the CPU as it is"
# Enough launches to tell what varies by itself in an answer, such as a printed time.
_SCREENING_ROUNDS = 5


@dataclass(frozen=True)
class Setting:
    plan: Plan
    criteria: Criteria
    rules: OutputRules
    display: Display
    folder: Path
    cache: ObjectCache
    on_gpu: bool


@dataclass(frozen=True)
class RaceResults:
    """`final` is the race that every time and ratio comes from."""

    final: Compared
    alone: dict[Directive, Region]
    together: Region | None


def race_loops(
    variants: Variants,
    moved: Mapping[Directive, Base],
    names: Mapping[Directive, str],
    setting: Setting,
) -> RaceResults:
    """`moved` has a build for each loop that can move. All in `names` are timed on the CPU."""
    alone: dict[Directive, Region] = {}

    def survivors(raced: Compared, loops: Sequence[Directive]) -> list[Directive]:
        alone.update({loop: region_of(names[loop], raced, setting.on_gpu) for loop in loops})
        return [loop for loop in loops if alone[loop].status == "offloaded"]

    working = list(moved)
    # Which loops go together must be known before the race that times them.
    if len(working) > 1:
        setting.display.heading("Checking each loop")
        working = survivors(_screen(variants.cpu, [*moved.values()], setting), working)
    while True:
        setting.display.heading("Racing")
        extras = _timed_and_together(variants, working, names, setting)
        final = _race([variants.cpu, *(moved[loop] for loop in working), *extras], setting)
        remaining = survivors(final, working)
        if len(working) < 2:
            return RaceResults(final, alone, None)
        if remaining == working:
            return RaceResults(final, alone, region_of(TOGETHER, final, setting.on_gpu))
        working = remaining


def _timed_and_together(
    variants: Variants,
    working: Sequence[Directive],
    names: Mapping[Directive, str],
    setting: Setting,
) -> list[Base]:
    """The timers get a build of their own, so that no ratio includes their cost."""
    together = working if len(working) > 1 else ()
    phases = {loop: (*[TOGETHER] * (loop in together), name) for loop, name in names.items()}
    builds: list[Callable[[], Base]] = [lambda: variants.timed(phases)]
    if together:
        builds.append(lambda: variants.moved(TOGETHER, together))
    setting.display.stage("Building")
    return setting.cache.commands.map(lambda build: build(), builds)


def _screen(cpu: Base, moved: Sequence[Base], setting: Setting) -> Compared:
    """A short race, for answers and proofs alone."""
    rounds = _SCREENING_ROUNDS
    if setting.criteria.max_rounds is None:
        rounds = min(rounds, setting.plan.schedule.repeat)
    schedule = Schedule(warmup=0, repeat=rounds)

    def brief(base: Base, trace: TraceMode) -> Base:
        return replace(
            base, plan=msgspec.structs.replace(base.plan, schedule=schedule, trace=trace)
        )

    plan = msgspec.structs.replace(setting.plan, name="screening", schedule=schedule)
    bases = [brief(cpu, cpu.plan.trace), *(brief(base, "once") for base in moved)]
    return _race(bases, replace(setting, plan=plan, criteria=Criteria(max_rounds=None)))


def _race(bases: Sequence[Base], setting: Setting) -> Compared:
    request = Request(
        (),
        setting.plan,
        criteria=setting.criteria,
        output_rules=setting.rules,
        name=setting.plan.name,
    )
    trees = Checkouts(build_cache=setting.cache)
    compared = compare(request, setting.folder, setting.display, bases, trees)
    for failure in compared.failures:
        if isinstance(failure, Interrupted | StorageError):
            raise failure
    # It is skipped when every other variant has failed.
    if (error := compared.runs[0].run.error) and error.code != SkippedError.code:
        raise CsperfError(f"{FAILS_ON_THE_CPU}: {error.message}")
    return compared

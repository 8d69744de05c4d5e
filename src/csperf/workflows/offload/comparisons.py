"""Compares the moved loops with the CPU build. All figures come from one comparison."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from csperf.build.object_cache import ObjectCache
from csperf.model.criteria import Criteria, OutputRules
from csperf.model.errors import CsperfError, Interrupted, SkippedError, StorageError
from csperf.model.offload import Region
from csperf.model.plan import Draft, Plan, Schedule, TraceMode
from csperf.model.progress import Display
from csperf.workflows.compare.bases import Base
from csperf.workflows.compare.comparing import Compared, compare
from csperf.workflows.compare.request import Request
from csperf.workflows.offload.loops import Directive
from csperf.workflows.offload.regions import region_of
from csperf.workflows.offload.variants import Variants
from csperf.workflows.project.checkouts import Checkouts

TOGETHER = "all together"
FAILS_ON_THE_CPU = "the program fails on the CPU as it is"
# Enough launches to tell what varies by itself in an answer, such as a printed time.
_SCREENING_ROUNDS = 5


@dataclass(frozen=True)
class OffloadContext:
    plan: Plan
    criteria: Criteria
    rules: OutputRules
    display: Display
    folder: Path
    cache: ObjectCache
    on_gpu: bool


@dataclass(frozen=True)
class LoopResults:
    """`final` is the comparison that every time and ratio comes from."""

    final: Compared
    alone: dict[Directive, Region]
    together: Region | None


def compare_loops(
    variants: Variants,
    moved: Mapping[Directive, Base],
    names: Mapping[Directive, str],
    context: OffloadContext,
) -> LoopResults:
    """`moved` has a build for each loop that can move. All in `names` are timed on the CPU."""
    alone: dict[Directive, Region] = {}

    def still_working(compared: Compared, loops: Sequence[Directive]) -> list[Directive]:
        alone.update({loop: region_of(names[loop], compared, context.on_gpu) for loop in loops})
        return [loop for loop in loops if alone[loop].status == "offloaded"]

    working = list(moved)
    # Which loops go together must be known before the comparison that times them.
    if len(working) > 1:
        context.display.heading("Checking each loop")
        working = still_working(_screen(variants.cpu, [*moved.values()], context), working)
    while True:
        context.display.heading("Racing")
        extras = _timed_and_together(variants, working, names, context)
        final = _compare([variants.cpu, *(moved[loop] for loop in working), *extras], context)
        remaining = still_working(final, working)
        if len(working) < 2:
            return LoopResults(final, alone, None)
        if remaining == working:
            return LoopResults(final, alone, region_of(TOGETHER, final, context.on_gpu))
        working = remaining


def _timed_and_together(
    variants: Variants,
    working: Sequence[Directive],
    names: Mapping[Directive, str],
    context: OffloadContext,
) -> list[Base]:
    """The timers get a build of their own, so that no ratio includes their cost."""
    together = working if len(working) > 1 else ()
    phases = {loop: (*[TOGETHER] * (loop in together), name) for loop, name in names.items()}
    builds: list[Callable[[], Base]] = [lambda: variants.timed(phases)]
    if together:
        builds.append(lambda: variants.moved(TOGETHER, together))
    context.display.stage("Building")
    return context.cache.commands.map(lambda build: build(), builds)


def _screen(cpu: Base, moved: Sequence[Base], context: OffloadContext) -> Compared:
    """A short comparison, for answers and proofs alone."""
    rounds = _SCREENING_ROUNDS
    if context.criteria.max_rounds is None:
        rounds = min(rounds, context.plan.schedule.repeat)
    schedule = Schedule(warmup=0, repeat=rounds)

    def brief(base: Base, trace: TraceMode) -> Base:
        return replace(
            base, plan=msgspec.structs.replace(base.plan, schedule=schedule, trace=trace)
        )

    plan = msgspec.structs.replace(context.plan, name="screening", schedule=schedule)
    bases = [brief(cpu, cpu.plan.trace), *(brief(base, "once") for base in moved)]
    return _compare(bases, replace(context, plan=plan, criteria=Criteria(max_rounds=None)))


def _compare(bases: Sequence[Base], context: OffloadContext) -> Compared:
    request = Request(
        (),
        context.plan.converted(Draft),
        criteria=context.criteria,
        output_rules=context.rules,
        name=context.plan.name,
    )
    checkouts = Checkouts(build_cache=context.cache)
    compared = compare(request, context.folder, context.display, bases, checkouts)
    for failure in compared.failures:
        if isinstance(failure, Interrupted | StorageError):
            raise failure
    # It is skipped when every other variant has failed.
    if (error := compared.runs[0].run.error) and error.code != SkippedError.code:
        raise CsperfError(f"{FAILS_ON_THE_CPU}: {error.message}")
    return compared

"""Decides in which code layout each round of a comparison runs, and links it in time."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from csperf.analysis.layouts import BEYOND_LAYOUT, LARGE, depends_on_layout
from csperf.analysis.paired_test import PairedTest
from csperf.backends import registry
from csperf.engine.target import Target
from csperf.model.criteria import Criteria
from csperf.model.launch import Role
from csperf.model.layouts import OFFSETS, RunLayouts
from csperf.model.plan import Plan
from csperf.options import table
from csperf.options.errors import OptionError
from csperf.targets.kinds import kind_of
from csperf.targets.layouts import ProgramLayouts, code_identity, link_layouts
from csperf.targets.process_target import ProcessTarget
from csperf.workflows.project.layouts import layouts_of
from csperf.workflows.run.measurement import Measurement

_FIRST_ROUNDS_AS_LINKED = 3
# These give the ratio as linked an interval of its own.
_LATER_ROUNDS_AS_LINKED = (10, 15, 20)
# What layout adds at some offsets it takes away at the others, so it cannot be large at three.
_FEW_LAYOUTS = OFFSETS - 1
_ROUNDS_ALL_LOOKED_AT = 20
_USUAL_LAYOUTS = 16
# After these rounds the layouts double, if they and not the noise keep an answer open.
_ROUNDS_TO_DOUBLE = (50, 128)
_MOST_NAMED = 5


class _Variant(NamedTuple):
    measurement: Measurement
    target: ProcessTarget
    # Variants that were built into the same bytes share one.
    program: ProgramLayouts


def check_layouts(plans: Sequence[Plan], criteria: Criteria) -> None:
    """Refuses a number of layouts that could not be had."""
    if criteria.layouts == "auto" or criteria.layouts == 1:
        return
    if sum(map(_is_built_for_the_cpu, plans)) < 2:
        raise OptionError(
            "{layouts} relinks the CPU programs that csperf builds, and there are no two of those; "
            "give their sources or {setup}, or leave it out"
        )
    if (rounds := criteria.max_rounds or plans[0].schedule.repeat) < criteria.layouts:
        raise OptionError(
            "each of {count} layouts needs a round, and there are only {rounds}; lower {layouts}, "
            "or raise {limit}",
            count=criteria.layouts,
            rounds=rounds,
            limit=(table.MAX_ROUNDS if criteria.max_rounds else table.REPEAT).named,
        )


def _is_built_for_the_cpu(plan: Plan) -> bool:
    backend = registry.loaded(plan.backend)
    return table.LAYOUTS.group in kind_of(plan).groups and not (backend and backend.needs_proof)


def layouts_needed(log_ratios: Sequence[float], limits: Sequence[float]) -> int | None:
    """From a pair's ratio in each layout so far. None while its answer is open.

    `limits` are the log ratios at which its verdict or its gate would change.
    """
    margin = min(max(min(log_ratios) - limit, limit - max(log_ratios)) for limit in limits)
    return 1 if margin >= BEYOND_LAYOUT else _FEW_LAYOUTS if margin >= LARGE else None


def next_layout(rounds: Counter[int], count: int, is_auto: bool) -> int:
    """`rounds` are those so far in each layout, and `count` layouts are wanted."""
    if rounds.total() + 1 in _LATER_ROUNDS_AS_LINKED and (is_auto or len(rounds) == count):
        return 0
    return min(range(count), key=rounds.__getitem__)


class LayoutSchedule:
    """Every variant that can be relinked runs a round in the same layout."""

    def __init__(
        self, paired_tests: Callable[[], Sequence[PairedTest]], criteria: Criteria, seed: int
    ) -> None:
        self._paired_tests, self._criteria, self._seed = paired_tests, criteria, seed
        self._required = None if criteria.layouts == "auto" else criteria.layouts
        self.fewest_rounds = self._required or 1
        self._variants: dict[str, _Variant] = {}
        self._done: list[int] = []
        self._rounds: Counter[int] = Counter()
        self._linked, self._most, self._can_link = 1, _USUAL_LAYOUTS, True
        self._lie_alike = functools.cache(ProgramLayouts.differs_only_in_constants)

    def begin(self, prepared: Sequence[tuple[Measurement, Target]]) -> None:
        by_code: dict[str, ProgramLayouts] = {}
        for measurement, target in prepared:
            job = measurement.job
            job.findings.layouts = RunLayouts()
            if measurement.needs_proof or not isinstance(target, ProcessTarget):
                continue
            code, obstacle = code_identity(job), None
            if code and (own := layouts_of(job, self._seed, on_request=self.fewest_rounds > 1)):
                program = by_code.setdefault(code, own)
                self._variants[job.plan.name] = _Variant(measurement, target, program)
            elif job.plan.setup and not job.plan.sources:
                obstacle = "a --setup build needs --layouts N for that"
            else:
                usual = "its backend links it" if job.plan.sources else "a ready command"
                obstacle = job.findings.why_not_relinked or usual
            job.findings.layouts = RunLayouts(
                code=code, seed=self._seed, required=self._required, obstacle=obstacle
            )

    def before_round(self, role: Role, rounds_done: int) -> None:
        if role != "trial" or not self._variants:
            return
        if demoted := len(self._done) - rounds_done:  # --warmup auto turned them into warm-ups
            del self._done[:demoted]
            self._rounds = Counter(self._done)
        count, is_auto = self._required or self._count_needed(), self._required is None
        layout = next_layout(self._rounds, count, is_auto)
        if layout >= self._linked:
            # The round after a link is noisier, so each offset gets its next layout at once.
            self._link(min(count, (layout // OFFSETS + 1) * OFFSETS))
            layout = next_layout(self._rounds, min(count, self._linked), is_auto)
        self._done.append(layout)
        self._rounds[layout] += 1
        for _, target, program in self._variants.values() if self._linked > 1 else ():
            target.use_program(str(program.path(layout)), layout)

    def note_failures(self) -> None:
        for variant in self._variants.values():
            last = variant.measurement.samples.launches[-1:]
            if last and last[0].layout and last[0].outcome != "ok":
                variant.measurement.job.warn(
                    "failed_in_layout",
                    f"It failed in layout {last[0].layout}, where its code lay at other addresses. "
                    "If it runs with --layouts 1, look for undefined behaviour.",
                )

    def _count_needed(self) -> int:
        if len(self._done) < _FIRST_ROUNDS_AS_LINKED or len(self._programs()) < 2:
            return self._linked
        if self._linked <= _FEW_LAYOUTS and self._can_link:
            # Looking costs time in proportion to the rounds, so later looks are at powers of two.
            if len(self._done) > _ROUNDS_ALL_LOOKED_AT and len(self._done).bit_count() > 1:
                return self._linked
            needed = (self._needed_by(test) or self._most for test in self._paired_tests())
            return max(self._linked, *needed)
        if len(self._done) in _ROUNDS_TO_DOUBLE:
            found = filter(None, (test.layout_rounds() for test in self._paired_tests()))
            self._most *= 2 if any(rounds.needs_more_layouts() for rounds in found) else 1
        return self._most

    def _needed_by(self, test: PairedTest) -> int | None:
        first, second = (self._variants.get(it.name) for it in (test.baseline, test.candidate))
        if not (first and second and depends_on_layout(test.metric)):
            return 1
        if first.program is second.program or not (rounds := test.layout_rounds()):
            return 1
        limits = [0.0]
        if (fail_above := self._criteria.fail_above) is not None:
            limits.append(math.log1p(fail_above) * (1 if test.metric.lower_is_better else -1))
        needed = layouts_needed(list(rounds.medians.values()), limits)
        return 1 if needed and self._lie_alike(first.program, second.program) else needed

    def _programs(self) -> list[ProgramLayouts]:
        return list(dict.fromkeys(variant.program for variant in self._variants.values()))

    def _link(self, count: int) -> None:
        if not self._can_link:
            return
        running = [v for v in self._variants.values() if not v.measurement.failure]
        programs = list(dict.fromkeys(variant.program for variant in running))
        if programs:
            link_layouts(programs, count, running[0].measurement.job)
        for variant in running:
            self._record(variant, programs)
        if self._linked == 1:  # the others go on without one that cannot be relinked
            running = [variant for variant in running if not variant.program.obstacle]
            self._variants = {variant.measurement.job.plan.name: variant for variant in running}
        self._can_link = len(running) > 1 and not any(v.program.obstacle for v in running)
        if self._can_link:
            self._linked = count

    def _record(self, variant: _Variant, programs: Sequence[ProgramLayouts]) -> None:
        job, program = variant.measurement.job, variant.program
        record = program.recorded_in(job)
        if self._linked == 1 and not program.obstacle:
            others = (other for other in programs if not other.obstacle)
            unmoved = {name for other in others for name in program.unmoved_against(other)}
            job.findings.layouts = replace(record, unmoved=tuple(sorted(unmoved)[:_MOST_NAMED]))

"""Interleaves the benchmarks inside a comparison's programs."""

import functools
import os
import random
from collections.abc import Iterator, Mapping, Sequence

from csperf.engine.loop import Placer, Samples, Step
from csperf.engine.target import Target
from csperf.model.launch import Role
from csperf.model.placement import Core, PlacementChoice
from csperf.model.plan import Plan
from csperf.options.errors import OptionError
from csperf.targets.google_benchmark.pacing import equalise
from csperf.targets.google_benchmark.target import BenchmarkTarget

_MOST_IN_A_NAME = 3


def benchmark_placer(
    choice: PlacementChoice, plans: Sequence[Plan], targets: Sequence[Target]
) -> Placer:
    """Also makes the variants run each benchmark alike. At least one of them has benchmarks."""
    programs = [target for target in targets if isinstance(target, BenchmarkTarget)]
    if len(programs) < len(targets):
        names = {
            isinstance(t, BenchmarkTarget): p.name for p, t in zip(plans, targets, strict=True)
        }
        raise OptionError(
            "{one} is a Google Benchmark program and {other} does not look like one; add "
            "{harness} google-benchmark if it is, or {harness} none to time both processes",
            one=names[True],
            other=names[False],
        )
    if choice == "shared-core":
        raise OptionError(
            "{placement} shared-core would spoil Google Benchmark's own times; leave it out"
        )
    _match_chosen_benchmarks(programs)
    _run_alike(programs)
    is_free = choice == "free" or (choice == "auto" and any(plan.cpu_affinity for plan in plans))
    is_free |= choice == "auto" and not all(it.can_start_unconfined for it in programs)
    cores = [] if is_free else plans[0].cpu_affinity or sorted(os.sched_getaffinity(0))
    return _BenchmarkPlacer(programs, cores, choice == "same-core", plans[0].seed)


def _match_chosen_benchmarks(programs: Sequence[BenchmarkTarget]) -> None:
    """Variants whose own filters each select one benchmark are meant to be set side by side."""
    is_one_each = all(len(program.harness.benchmarks) == 1 for program in programs)
    if is_one_each and len({program.flags.filter for program in programs}) > 1:
        names = list(dict.fromkeys(program.harness.benchmarks[0].name for program in programs))
        shown = " | ".join(names[:_MOST_IN_A_NAME]) + " | ..." * (len(names) > _MOST_IN_A_NAME)
        for program in programs:
            program.rename(shown)


def _run_alike(programs: Sequence[BenchmarkTarget]) -> None:
    if not all(program.harness.exact_iterations for program in programs):
        for program in programs:
            program.steer_by_time()
    lengths = {(it.flags.iterations, it.flags.seconds, it.flags.repetitions) for it in programs}
    if len(lengths) == 1:  # or else the user is comparing those
        for name in {name for program in programs for name in program.paces}:
            equalise([program.paces[name] for program in programs if name in program.paces])


class _BenchmarkPlacer(Placer):
    """The launches of one benchmark follow each other, in a new order, on the round's core."""

    def __init__(
        self, programs: Sequence[BenchmarkTarget], cores: Sequence[int], confines: bool, seed: int
    ) -> None:
        super().__init__(programs)
        self._programs, self._cores, self._confines = programs, cores, confines
        self._names = list(dict.fromkeys(name for program in programs for name in program.paces))
        self._random = random.Random(f"benchmarks {seed}")

    def steps(self, role: Role, remaining: Mapping[int, Samples]) -> Iterator[Step]:
        """A variant that fails in one step has left `remaining` by the next."""
        cores, number = [], self._random.choice(self._cores) if self._cores else None
        for name in self._random.sample(self._names, len(self._names)):
            cores.append(core := self._core_for(name, number))
            for position in self._random.sample(sorted(remaining), len(remaining)):
                if name in (program := self._programs[position]).paces:
                    yield position, functools.partial(program.launch, name, role, core)
        first = cores[0] if all(cores) else None
        for position in list(remaining):
            yield position, functools.partial(self._programs[position].finish_round, role, first)

    def _core_for(self, name: str, number: int | None) -> Core | None:
        is_parallel = any(program.is_parallel(name) for program in self._programs)
        if number is None or (is_parallel and not self._confines):
            return None
        return Core(number, self._confines)

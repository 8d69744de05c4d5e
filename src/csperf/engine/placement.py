"""Chooses the core of each round, and whether its launches take turns there or share it."""

import functools
import random
from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Protocol

from csperf.analysis.core_use import exceeds_one_core, keeps_to_one_core
from csperf.analysis.shared_core import are_similar, warmups_for_check
from csperf.engine.loop import Placer, Samples, Step
from csperf.engine.target import Target
from csperf.model.launch import Launch, Role
from csperf.model.limits import FEWEST_REPLICATES
from csperf.model.placement import Core, PlacementChoice

# While the variants look similar, and once the check has enough for its interval.
_ORDINARY_ROUND_EVERY = 4
_RECENT_LAUNCHES = 64


class Placeable(Target, Protocol):
    """A Target whose every sample is a new process on the host."""

    @property
    def can_start_unconfined(self) -> bool: ...

    def sample_on(self, role: Role, core: Core | None, watched: bool) -> Iterator[Launch]:
        """A `watched` launch has its `activity`."""
        ...

    def prepare_shared(self, count: int) -> None:
        """All that must come before `count` Targets start their shared launches."""
        ...

    def start_shared(self, core: Core, turn: int) -> None:
        """Returns at once. `turn` counts the Targets that have started before it."""
        ...

    def finish_shared(self) -> Iterator[Launch]:
        """As `sample`, once all that were started have ended."""
        ...


def placer_for(
    choice: PlacementChoice, targets: Sequence[Placeable], cores: Sequence[int], seed: int
) -> Placer:
    placers: dict[str, type[_SameCore]] = {
        "auto": _Automatic,
        "same-core": _SameCore,
        "shared-core": _SharedCore,
    }
    return placers[choice](targets, cores, seed)


class _SameCore(Placer):
    def __init__(self, targets: Sequence[Placeable], cores: Sequence[int], seed: int) -> None:
        super().__init__(targets)
        self._targets = targets
        self._cores = cores
        self._random = random.Random(f"placement {seed}")
        self._last_core: int | None = None
        self._can_start_unconfined = all(target.can_start_unconfined for target in targets)

    def steps(self, role: Role, remaining: Mapping[int, Samples]) -> Iterator[Step]:
        core = Core(self._next_core(), confined=True)
        return self._in_turn(role, remaining, core, watched=role == "warmup")

    def _next_core(self) -> int:
        others = [core for core in self._cores if core != self._last_core]
        self._last_core = self._random.choice(others or self._cores)
        return self._last_core

    def _unconfined(self, number: int) -> Core | None:
        return Core(number, confined=False) if self._can_start_unconfined else None

    def _in_turn(
        self, role: Role, remaining: Mapping[int, Samples], core: Core | None, watched: bool
    ) -> Iterator[Step]:
        for position in list(remaining):
            yield (
                position,
                functools.partial(self._targets[position].sample_on, role, core, watched),
            )


class _Automatic(_SameCore):
    """Its launches keep all their cores, so a wrong guess from the warm-ups takes none away."""

    _suits: bool | None = None

    def steps(self, role: Role, remaining: Mapping[int, Samples]) -> Iterator[Step]:
        if role == "warmup":
            return self._in_turn(role, remaining, None, watched=True)
        if self._suits is None:
            self._suits = all(keeps_to_one_core(it.launches) for it in remaining.values())
        elif self._suits:
            self._suits = not any(exceeds_one_core(it.launches[-1]) for it in remaining.values())
        core = self._unconfined(self._next_core()) if self._suits else None
        return self._in_turn(role, remaining, core, watched=False)


class _SharedCore(_SameCore):
    """Every round has a shared launch of each Target. Some first have an ordinary one too."""

    shares_cores = True
    _ordinary_rounds = 0

    def steps(self, role: Role, remaining: Mapping[int, Samples]) -> Iterator[Step]:
        if role == "warmup":
            core = self._unconfined(self._next_core())
            yield from self._in_turn(role, remaining, core, watched=True)
            return
        number, first = self._next_core(), next(iter(remaining.values()))
        if self._needs_ordinary_launches(list(remaining.values())):
            self._ordinary_rounds += 1
            is_unseen = not first.launches
            yield from self._in_turn("trial", remaining, self._unconfined(number), is_unseen)
        yield from self._at_once(remaining, Core(number, confined=True))

    def _at_once(self, remaining: Mapping[int, Samples], core: Core) -> Iterator[Step]:
        """A Target that fails in one step has left `remaining` by the next."""
        for position in list(remaining):
            yield (
                position,
                functools.partial(self._targets[position].prepare_shared, len(remaining)),
            )
        for turn, position in enumerate(self._random.sample(list(remaining), len(remaining))):
            yield position, functools.partial(self._targets[position].start_shared, core, turn)
        for position in list(remaining):
            yield position, self._targets[position].finish_shared

    def _needs_ordinary_launches(self, samples: Sequence[Samples]) -> bool:
        first = samples[0]
        from_warmups = len(warmups_for_check(first.launches[: len(first.warmups)]))
        due = (len(first.trials) + 1) // _ORDINARY_ROUND_EVERY
        if self._ordinary_rounds < max(FEWEST_REPLICATES - from_warmups, due):
            return True
        recent = (it.launches[-_RECENT_LAUNCHES:] for it in samples)
        return not all(are_similar(*pair) for pair in combinations(recent, 2))

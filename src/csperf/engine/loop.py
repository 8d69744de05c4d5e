"""The one warm-up / repeat / sync loop."""

import functools
import random
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import msgspec

from csperf.engine.rules import StoppingRule, WarmupRule
from csperf.engine.target import GetsReady, Target
from csperf.model.errors import CsperfError
from csperf.model.launch import Launch, Role
from csperf.model.limits import MAX_TRIALS
from csperf.model.progress import Display, Progress
from csperf.model.run_record import StopReason, WarmupEnd

# A Target's position, and something for it to do. That may give launches, or raise its failure.
Step = tuple[int, Callable[[], Iterable[Launch] | None]]


class Samples(msgspec.Struct):
    """All that one Target gave, in order, with its host times by role.

    `trials` has one time for each round. If the Target `shares_core`, that is its shared launch's.
    """

    launches: list[Launch] = msgspec.field(default_factory=list)
    warmups: list[float] = msgspec.field(default_factory=list)
    trials: list[float] = msgspec.field(default_factory=list)
    shares_core: bool = False

    def add(self, launch: Launch) -> None:
        self.launches.append(launch)
        counts = launch.shared if self.shares_core and launch.role == "trial" else launch.timed
        if counts and launch.outcome == "ok":
            (self.trials if launch.role == "trial" else self.warmups).append(launch.wall_time_ms)

    def demote(self, count: int) -> None:
        """Turns the first `count` trials, with their traced launches, into warm-ups."""
        # Under --trace once, the only traced launch is the run's proof.
        last_traced = next((launch for launch in reversed(self.launches) if not launch.timed), None)
        seen = 0
        for position, launch in enumerate(self.launches):
            if launch.role == "trial" and launch is not last_traced:
                seen += launch.timed
                if seen > count:
                    break
                self.launches[position] = msgspec.structs.replace(
                    launch, role="warmup", demoted=True
                )
        self.warmups += self.trials[:count]
        del self.trials[:count]


class Placer:
    """Decides where a round's launches run. This one leaves that to the scheduler."""

    shares_cores = False

    def __init__(self, targets: Sequence[Target]) -> None:
        self._sample = [target.sample for target in targets]

    def steps(self, role: Role, remaining: Mapping[int, Samples]) -> Iterator[Step]:
        """Those of one round. `remaining` is by position, in the round's order."""
        for position in list(remaining):
            yield position, functools.partial(self._sample[position], role)


class Engine:
    """Samples its Targets in rounds, each in a seeded random order.

    `samples` holds the finished work even when `run` raises. `max_time_s` never stops it short of
    `fewest_rounds`. With `on_failure`, a Target that fails drops out, and the others go on if it
    returns true. `before_round` is told the role, and how many such rounds are done; its time
    is not counted.
    """

    def __init__(
        self,
        targets: Sequence[Target],
        warmup: WarmupRule,
        stopping: StoppingRule,
        *,
        seed: int,
        max_time_s: float | None = None,
        fewest_rounds: int = 1,
        display: Display | None = None,
        on_launch: Callable[[int, Launch], None] = lambda target, launch: None,
        on_failure: Callable[[int, CsperfError], bool] | None = None,
        before_round: Callable[[Role, int], None] | None = None,
        placer: Placer | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._placer = placer or Placer(targets)
        self.samples = [Samples(shares_core=self._placer.shares_cores) for _ in targets]
        self.warmup_ended_by: WarmupEnd | None = None
        self._order = list(range(len(targets)))
        self._getting_ready = {at: it for at, it in enumerate(targets) if isinstance(it, GetsReady)}
        self._watch_remaining()
        self._warmup = warmup
        self._stopping = stopping
        self._random = random.Random(seed)
        self._max_time_s = max_time_s
        self._display = display or Display()
        self._on_launch = on_launch
        self._on_failure = on_failure
        self._before_round = before_round
        self._fewest_rounds = fewest_rounds
        self._clock = clock
        self._start = clock()

    @property
    def elapsed_s(self) -> float:
        return self._clock() - self._start

    def run(self) -> StopReason:
        while not (ended := self._warmup.ended(self._warmups, self.elapsed_s)):
            if not self._round("warmup"):
                return "failure"
        self.warmup_ended_by = ended
        while True:
            if not self._round("trial"):
                return "failure"
            reason = self._stopping.met(self._trials)
            is_late = self._max_time_s is not None and self.elapsed_s >= self._max_time_s
            if is_late and (reason or len(self._trials[0]) >= self._fewest_rounds):
                return reason or "max_time"
            if reason is None and len(self._trials[0]) >= MAX_TRIALS:
                return "max_trials"
            if reason is not None and not self._demote_unsettled():
                return reason

    def _demote_unsettled(self) -> bool:
        # The times of shared launches say nothing of whether a program has warmed up.
        count = 0 if self._placer.shares_cores else self._warmup.unsettled(self._trials)
        for position in self._order if count else ():
            self.samples[position].demote(count)
        return count > 0

    def _round(self, role: Role) -> bool:
        """Returns whether to go on."""
        if self._display.is_due():
            self._display.progress(self._progress(role))
        if self._before_round:
            paused = self._clock()
            self._before_round(role, len((self._trials if role == "trial" else self._warmups)[0]))
            self._start += self._clock() - paused
        self._random.shuffle(self._order)
        for position in self._order:
            if position in self._getting_ready:
                self._getting_ready[position].get_ready()
        remaining = {position: self.samples[position] for position in self._order}
        for position, step in self._placer.steps(role, remaining):
            try:
                for launch in step() or ():
                    self.samples[position].add(launch)
                    self._on_launch(position, launch)
            except CsperfError as failure:
                if self._on_failure is None:
                    raise
                if not self._on_failure(position, failure):
                    return False
                self._order.remove(position)
                del remaining[position]
                self._watch_remaining()
        return True

    def _watch_remaining(self) -> None:
        remaining = [self.samples[position] for position in self._order]
        self._warmups = [samples.warmups for samples in remaining]
        self._trials = [samples.trials for samples in remaining]

    def _progress(self, role: Role) -> Progress:
        warmups, trials = len(self._warmups[0]), len(self._trials[0])
        done = warmups + trials
        total = self._stopping.expected(trials)
        total += self._warmup.expected(warmups) if role == "warmup" else warmups
        remaining_s = None
        if done:
            pace = max(self.elapsed_s / done, 1e-9)
            if self._max_time_s is not None:
                total = min(total, max(done + 1, round(self._max_time_s / pace)))
            remaining_s = (total - done) * pace
        number = (warmups if role == "warmup" else trials) + 1
        return Progress(role, number, done, total, remaining_s)

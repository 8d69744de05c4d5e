"""Samples a Python function's calls, in a fresh process for each round."""

from collections import defaultdict

from msgspec.structs import replace

from csperf.function_worker.profiling import PERIOD_S
from csperf.model.function_samples import WAITING, Profile, Symbol
from csperf.system.profiling.collecting import LaunchTimes, profile_of
from csperf.targets.function.caller import derived_seed
from csperf.targets.function.target import FunctionTarget

_SECONDS_IN_A_PROCESS = 0.15


class FunctionProfiler:
    def __init__(self, target: FunctionTarget, seed: int) -> None:
        self._target, self._seed = target, seed
        self.launches: list[LaunchTimes] = []
        self._stacks: defaultdict[tuple[Symbol, ...], float] = defaultdict(float)
        self._entry: str | None = None
        # It must be the same for all the variants, or time would seem to move between functions.
        self.sees_returns = False

    def can_see_returns(self) -> bool:
        worker, pace = self._target.untimed_worker()
        return worker.profile(derived_seed(self._seed), pace, 0, None).sees_returns

    def sample(self, layout: int) -> None:
        worker, pace = self._target.untimed_worker()
        seed = derived_seed(self._seed, len(self.launches))
        reply = worker.profile(seed, pace, _SECONDS_IN_A_PROCESS, self.sees_returns)
        cpu_ms: defaultdict[Symbol, float] = defaultdict(float)
        elapsed_ms: defaultdict[Symbol, float] = defaultdict(float)
        for stack in reply.stacks:
            frames = tuple(
                Symbol(name, "function", file or None, is_library)
                for name, file, is_library in stack.frames
            ) or (WAITING,)
            cpu_ms[frames[-1]] += stack.cpu_ms
            elapsed_ms[frames[-1]] += stack.elapsed_ms
            self._stacks[frames] += stack.elapsed_ms
        self._entry = reply.entry
        self.launches.append(LaunchTimes(PERIOD_S * 1e3, cpu_ms, elapsed_ms))

    def profile(self) -> Profile:
        profile = profile_of(self.launches, self._stacks, {})
        return replace(profile, sampler="python", entry=self._entry, sees_returns=self.sees_returns)

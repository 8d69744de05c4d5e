"""Each function's share of a launch.

The machine's speed drifts between launches by more than most changes, but the drift stretches all
of a launch's functions alike, and so leaves their shares alone.
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import numpy.typing as npt

from csperf.model.function_samples import Profile, Symbol
from csperf.model.launch import Launch

Floats = npt.NDArray[np.float64]
Frames = tuple[str, ...]


@dataclass(frozen=True)
class Shares:
    """Of one variant, by name. Each column has a value for each round.

    Rounds with one label share their luck. `samples` is how many the shares were counted from.
    `added_variance` is what a share is uncertain by, beyond what its rounds show.
    """

    symbols: Mapping[str, Symbol]
    columns: Mapping[str, Floats]
    labels: Sequence[int | None]
    samples: float = math.inf
    stacks: Mapping[Frames, float] = field(default_factory=dict)
    added_variance: Mapping[str, float] = field(default_factory=dict)

    def of(self, name: str) -> Floats:
        return self.columns[name] if name in self.columns else np.zeros(len(self.labels))

    def renamed(self, symbols: Mapping[str, Symbol]) -> "Shares":
        """Those that get one name become one."""
        named = {name: symbols.get(name, symbol) for name, symbol in self.symbols.items()}
        columns: dict[str, Floats] = {}
        for name, column in self.columns.items():
            columns[named[name].name] = column + columns.get(named[name].name, 0)
        stacks: defaultdict[Frames, float] = defaultdict(float)
        for frames, weight in self.stacks.items():
            stacks[tuple(named[name].name for name in frames)] += weight
        by_name = {symbol.name: symbol for symbol in named.values()}
        return replace(self, symbols=by_name, columns=columns, stacks=stacks)


def sampled_shares(profile: Profile, rounds: int, of_cpu_time: bool) -> Shares:
    names = [symbol.name for symbol in profile.symbols]
    launches = profile.launches[:rounds]
    times = [
        [(names[it.symbol], it.cpu_ms if of_cpu_time else it.elapsed_ms) for it in launch.times]
        for launch in launches
    ]
    stacks: defaultdict[Frames, float] = defaultdict(float)
    for stack in profile.stacks:
        stacks[tuple(names[at] for at in stack.frames)] += stack.weight
    return Shares(
        dict(zip(names, profile.symbols, strict=True)),
        _columns(times),
        [launch.layout for launch in launches],
        sum(ms / it.period_ms for own, it in zip(times, launches, strict=True) for _, ms in own),
        stacks,
    )


def traced_trials(launches: Sequence[Launch]) -> list[Launch]:
    return [it for it in launches if it.trace and it.role == "trial" and it.outcome == "ok"]


def kernel_shares(trials: Sequence[Launch]) -> Shares:
    columns = _columns(
        [[(k.name, k.total_ms) for k in it.trace.kernels] if it.trace else [] for it in trials]
    )
    symbols = {name: Symbol(name, "kernel") for name in columns}
    return Shares(symbols, columns, [launch.replicate for launch in trials])


def _columns(rounds: Sequence[Sequence[tuple[str, float]]]) -> dict[str, Floats]:
    columns: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(len(rounds)))
    for at, times in enumerate(rounds):
        total = math.fsum(time_ms for _, time_ms in times) or 1
        for name, time_ms in times:
            columns[name][at] += time_ms / total
    return dict(columns)

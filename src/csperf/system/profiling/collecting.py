"""Adds up the events of one variant's sampled launches."""

import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from msgspec.structs import replace

from csperf.model.function_samples import (
    SYSTEM,
    UNKNOWN,
    Listing,
    OwnTime,
    Profile,
    SampledLaunch,
    Stack,
    Symbol,
)
from csperf.model.text import valid_unicode
from csperf.system.profiling import machine_code
from csperf.system.profiling.address_space import AddressSpace, Binaries, Place
from csperf.system.profiling.binaries import Binary, Function
from csperf.system.profiling.names import is_standard, source_names
from csperf.system.profiling.records import Event, Kind, sampled_ms, waiting_ms
from csperf.system.profiling.unwinding import Registers

_MOST_ADDRESSES_LOOKED_UP = 2000
_MOST_PARTS_LISTED = 3

Times = Mapping[Symbol, float]
_Key = TypeVar("_Key")


class LaunchTimes(NamedTuple):
    period_ms: float
    cpu_ms: Times
    elapsed_ms: Times
    layout: int = 0
    waiting_ms: float | None = None


class _Part(NamedTuple):
    """One symbol's code, in the first file that had it. `cpu_ms` is by offset."""

    place: Place
    binary: Binary
    function: Function
    cpu_ms: defaultdict[int, float]


def profile_of(
    launches: Sequence[LaunchTimes],
    stacks: Mapping[tuple[Symbol, ...], float],
    names: Mapping[str, str],
) -> Profile:
    """`names` take the place of the symbols' own. Symbols of one name become one."""
    positions: dict[str, int] = {}
    symbols: list[Symbol] = []

    def position(symbol: Symbol) -> int:
        name = names.get(symbol.name, symbol.name)
        if (at := positions.setdefault(name, len(symbols))) == len(symbols):
            is_library = symbol.is_library or is_standard(name)
            symbols.append(replace(symbol, name=name, is_library=is_library))
        elif symbols[at].module != symbol.module:
            symbols[at] = replace(symbols[at], module=None)
        return at

    def stored(launch: LaunchTimes) -> SampledLaunch:
        cpu, elapsed = (
            _summed((position(symbol), time_ms) for symbol, time_ms in times.items())
            for times in (launch.cpu_ms, launch.elapsed_ms)
        )
        own = (OwnTime(at, round(cpu[at], 4), round(elapsed[at], 4)) for at in cpu)
        return SampledLaunch(
            period_ms=launch.period_ms,
            times=tuple(own),
            layout=launch.layout,
            waiting_ms=launch.waiting_ms,
        )

    sampled = tuple(map(stored, launches))
    weighed = tuple(Stack(tuple(map(position, frames)), w) for frames, w in stacks.items() if w > 0)
    return Profile(symbols=tuple(symbols), launches=sampled, stacks=weighed)


class Collector:
    def __init__(self, binaries: Binaries) -> None:
        self.launches: list[LaunchTimes] = []
        self._binaries = binaries
        self._stacks: Counter[tuple[Symbol, ...]] = Counter()
        self._parts: dict[tuple[Symbol, str, int], _Part] = {}
        self._names: dict[str, str] = {}

    def add(
        self,
        events: Sequence[Event],
        cpu_ms: float,
        period_ms: float,
        layout: int = 0,
        last_ms: float | None = None,
    ) -> None:
        """What no sample accounts for of the launch's `cpu_ms` was spent in the kernel.

        With `last_ms`, only so much of the launch's end counts.
        """
        system_ms = max(cpu_ms - sampled_ms(events), 0)
        start_ns = 0 if last_ms is None else events[-1].time_ns - last_ms * 1e6
        waited_ms = waiting_ms(events, start_ns)
        if last_ms is not None:
            timed = (Kind.SAMPLE, Kind.STACK, Kind.LOST)
            whole_ms = sampled_ms(events)
            events = [it for it in events if it.time_ns >= start_ns or it.kind not in timed]
            # Both are too large: the first by some of the start-up, the second by waits for a CPU.
            left_ms = max(last_ms - sampled_ms(events) - (waited_ms or 0), 0)
            system_ms = min(
                system_ms * sampled_ms(events) / whole_ms if whole_ms else system_ms, left_ms
            )
        samples = list(self._samples(events))
        own = _summed((symbol, event.values[1] / 1e6) for symbol, event in samples)
        elapsed = own
        if len({event.thread for _, event in samples}) > 1:
            shares = _elapsed_ms([event for _, event in samples])
            elapsed = _summed(zip((symbol for symbol, _ in samples), shares, strict=True))
            elapsed[SYSTEM] = system_ms * sum(shares) / (sum(own.values()) or 1)
        own[SYSTEM] = system_ms
        self.launches.append(LaunchTimes(period_ms, own, elapsed, layout, waited_ms))

    def profile(self) -> Profile:
        seen = {symbol for launch in self.launches for symbol in launch.cpu_ms}
        seen.update(*self._stacks)
        self._names = source_names(symbol.name for symbol in seen)
        profile = profile_of(self.launches, self._stacks, self._names)
        sizes: Counter[str] = Counter()
        # Layouts may give one part several sizes.
        for (symbol, _), size in {key[:2]: key[2] for key in self._parts}.items():
            sizes[self._names[symbol.name]] += size
        symbols = tuple(replace(it, code_bytes=sizes[it.name]) for it in profile.symbols)
        return replace(profile, symbols=symbols, inlined=self._inlined())

    def listings(self, name: str, may_show: Callable[[str], bool]) -> Iterator[Listing]:
        """Of a function in the `profile`. `may_show` is asked about each file."""
        parts = [it for it in self._parts.values() if self._names[it.place.symbol.name] == name]
        parts.sort(key=lambda part: -sum(part.cpu_ms.values()))
        for place, binary, function, cpu_ms in parts[:_MOST_PARTS_LISTED]:
            if may_show(binary.path) and (
                found := machine_code.instructions(binary, function, cpu_ms)
            ):
                suffix = valid_unicode(function.symbol).removeprefix(place.symbol.name)
                yield Listing(function=name, part=name + suffix, instructions=found)

    def _samples(self, events: Iterable[Event]) -> Iterator[tuple[Symbol, Event]]:
        spaces: defaultdict[int, AddressSpace] = defaultdict(lambda: AddressSpace(self._binaries))
        for event in events:
            space, (first, second, third) = spaces[event.process], event.values
            if event.kind == Kind.SAMPLE:
                place = space.place(first)
                self._note_instruction(place, second / 1e6)
                yield place.symbol, event
            elif event.kind == Kind.LOST:
                yield UNKNOWN, event
            elif event.kind == Kind.STACK:
                self._stacks[space.call_stack(Registers(first, second, third), event.data)] += 1
            elif event.kind == Kind.MAP:
                space.add(first, second, third, os.fsdecode(bytes(event.data)))
            elif event.kind == Kind.FORK:
                spaces[event.process] = AddressSpace(self._binaries, spaces[first])
            elif event.kind == Kind.UNMAP:
                del spaces[event.process]

    def _note_instruction(self, place: Place, cpu_ms: float) -> None:
        """Another layout has the same function elsewhere, so it is known by its name and size."""
        if place.binary and (function := place.function):
            key = place.symbol, function.symbol, function.size
            if key not in self._parts:
                self._parts[key] = _Part(place, place.binary, function, defaultdict(float))
            self._parts[key].cpu_ms[place.address - function.address] += cpu_ms

    def _inlined(self) -> dict[str, tuple[str, ...]]:
        hits = [
            (cpu_ms, part.binary, part.function.address + offset, part.place.symbol.name)
            for part in self._parts.values()
            if part.binary.has_debug_information and not part.place.symbol.is_library
            for offset, cpu_ms in part.cpu_ms.items()
        ]
        hosts: defaultdict[Binary, dict[int, str]] = defaultdict(dict)
        hits.sort(key=lambda hit: -hit[0])
        for _, binary, address, symbol in hits[:_MOST_ADDRESSES_LOOKED_UP]:
            hosts[binary][address] = self._names[symbol]
        inlined: defaultdict[str, set[str]] = defaultdict(set)
        for binary, host_at in hosts.items():
            for address, symbols in machine_code.inlined_at(binary, host_at).items():
                inlined[host_at[address]].update(symbols)
        names = source_names(set().union(*inlined.values()))
        return {host: tuple(sorted({names[it] for it in found})) for host, found in inlined.items()}


def _summed(times: Iterable[tuple[_Key, float]]) -> dict[_Key, float]:
    total: defaultdict[_Key, float] = defaultdict(float)
    for key, time_ms in times:
        total[key] += time_ms
    return total


def _elapsed_ms(samples: Sequence[Event]) -> list[float]:
    """Each sample's time, divided by the number of threads that were running during it."""
    ends = np.array([sample.time_ns - samples[0].time_ns for sample in samples], float)
    lengths = np.array([sample.values[1] for sample in samples], float)
    starts, previous = ends - lengths, dict[int, float]()
    for at, sample in enumerate(samples):  # a thread does not run beside itself
        starts[at] = max(starts[at], previous.get(sample.thread, -np.inf))
        previous[sample.thread] = ends[at]
    edges = np.unique(np.concatenate((starts, ends)))
    begun, ended = (np.searchsorted(np.sort(it), edges[:-1], "right") for it in (starts, ends))
    shared = np.concatenate(([0], np.cumsum(np.diff(edges) / np.maximum(begun - ended, 1))))
    own = np.interp(ends, edges, shared) - np.interp(starts, edges, shared)
    parts = np.divide(own, ends - starts, out=np.ones_like(own), where=ends > starts)
    return [float(time_ns) / 1e6 for time_ns in parts * lengths]

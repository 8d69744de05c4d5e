"""The CPU's event counters, which the launcher opens for the launch that it times."""

import contextlib
import errno
import os
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from csperf.model.record import Record


class Event(NamedTuple):
    """`type` and `config` of perf_event_attr."""

    type: int
    config: int


class Reading(Record, frozen=True):
    """`value` is minus errno if the counter could not be opened."""

    value: int
    enabled_ns: int
    running_ns: int


_HARDWARE, _CACHE = 0, 3
_READ_MISSES = 1 << 16
EVENTS = {
    "cpu_cycles": Event(_HARDWARE, 0),
    "instruction_count": Event(_HARDWARE, 1),
    "cache_references": Event(_HARDWARE, 2),
    "cache_misses": Event(_HARDWARE, 3),
    "branch_instructions": Event(_HARDWARE, 4),
    "branch_mispredictions": Event(_HARDWARE, 5),
    "frontend_stall_cycles": Event(_HARDWARE, 7),
    "ref_cycles": Event(_HARDWARE, 9),
    "l1_cache_misses": Event(_CACHE, 0 | _READ_MISSES),
    "l1_icache_misses": Event(_CACHE, 1 | _READ_MISSES),
    "dtlb_load_misses": Event(_CACHE, 3 | _READ_MISSES),
    "itlb_load_misses": Event(_CACHE, 4 | _READ_MISSES),
}
ALLOW = "sudo sysctl kernel.perf_event_paranoid=2"
PMUS = Path("/sys/bus/event_source/devices")
_PMU_TYPE_SHIFT = 32
# A kind of core with less of a launch than this may pass before a counter has had its turn.
_BRIEF_SHARE = 0.01


def scaled(reading: Reading) -> int | None:
    """With more events than counters the kernel takes turns, so each saw only part of the time."""
    if reading.value < 0 or not reading.running_ns:
        return None
    return round(reading.value * reading.enabled_ns / reading.running_ns)


def core_pmus() -> list[int]:
    """The PMU type of each kind of core. With only one kind it is 0, the kernel's default."""
    types = []
    for cpus in sorted(PMUS.glob("*/cpus")):  # only a core's PMU has this file
        with contextlib.suppress(OSError, ValueError):
            if cpus.read_text().strip():
                types.append(int(cpus.with_name("type").read_text()))
    return types if len(types) > 1 else [0]


class CounterSet:
    """An event counts on one kind of core only, so a hybrid CPU needs one for each kind."""

    def __init__(self, names: Sequence[str]) -> None:
        self.names = list(names)
        self._pmus = core_pmus() if names else [0]
        self.events = [
            Event(EVENTS[name].type, EVENTS[name].config | pmu << _PMU_TYPE_SHIFT)
            for name in names
            for pmu in self._pmus
        ]

    def opened(self, readings: Sequence[Reading]) -> list[str]:
        by_name = self._by_name(readings)
        return [name for name, own in by_name.items() if any(r.value >= 0 for r in own)]

    def counts(self, readings: Sequence[Reading]) -> dict[str, int]:
        """Leaves out a counter that missed a kind of core on which the launch ran."""
        if not self.names:
            return {}
        times = self._time_on_each_kind(readings)
        found = {name: _total(own, times) for name, own in self._by_name(readings).items()}
        return {name: count for name, count in found.items() if count is not None}

    def _by_name(self, readings: Sequence[Reading]) -> dict[str, Sequence[Reading]]:
        kinds = len(self._pmus)
        return {name: readings[at * kinds : (at + 1) * kinds] for at, name in enumerate(self.names)}

    def _time_on_each_kind(self, readings: Sequence[Reading]) -> list[float]:
        """An event is enabled all the time, and runs only on its own kind and in its turn.

        The one of a kind that ran the longest shows that kind's share.
        """
        kinds = [readings[at :: len(self._pmus)] for at in range(len(self._pmus))]
        longest = [max((r.running_ns for r in kind), default=0) for kind in kinds]
        whole = max([sum(longest), *(r.enabled_ns for r in readings)])
        if blind := [at for at, kind in enumerate(kinds) if all(r.value < 0 for r in kind)]:
            longest[blind[0]] = whole - sum(longest)  # nothing shows that it was not there
        return [whole * time / (sum(longest) or 1) for time in longest]


def _total(readings: Sequence[Reading], times: Sequence[float]) -> int | None:
    counts = []
    for reading, time in zip(readings, times, strict=True):
        count = scaled(Reading(reading.value, round(time), reading.running_ns))
        if count is not None:
            counts.append(count)
        elif time > (_BRIEF_SHARE * sum(times) if reading.value >= 0 else 0):
            return None
    return sum(counts) if counts else None


def refusal(readings: Sequence[Reading]) -> str:
    """Why none of them counted."""
    code = -readings[0].value
    if code in (errno.EACCES, errno.EPERM):
        return f"This user or container may not read counters; try `{ALLOW}`."
    if code in (errno.ENOENT, errno.ENODEV, errno.EOPNOTSUPP, errno.ENOSYS):
        return "This machine offers no hardware counters, as is usual for a virtual one."
    if code > 0:
        return f"The counters could not be opened: {os.strerror(code)}."
    return "The counters never ran; another tool may hold them."

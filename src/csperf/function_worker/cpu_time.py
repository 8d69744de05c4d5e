"""The CPU time of this process and of all that it has started."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from resource import RUSAGE_CHILDREN, RUSAGE_SELF, getrusage
from time import clock_gettime

_CPUCLOCK_SCHED = 2


class CpuClock:
    """getrusage has only the children that have ended, and so misses a pool of processes."""

    def __init__(self) -> None:
        self._running: dict[int, float] = {}

    def find_processes(self) -> None:
        self._running = dict.fromkeys(_descendants(os.getpid()), 0.0)

    def read(self) -> tuple[float, float]:
        """User and system seconds. All the time of a running process counts as user time."""
        for pid in self._running:
            with contextlib.suppress(OSError):  # it has ended
                self._running[pid] = clock_gettime(~pid << 3 | _CPUCLOCK_SCHED)
        ended, own = getrusage(RUSAGE_CHILDREN), getrusage(RUSAGE_SELF)
        running = sum(self._running.values())
        return own.ru_utime + ended.ru_utime + running, own.ru_stime + ended.ru_stime


def _descendants(pid: int) -> Iterator[int]:
    children: list[int] = []
    with contextlib.suppress(OSError):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError), open(f"/proc/{pid}/task/{thread}/children") as file:
                children += map(int, file.read().split())
    for child in children:
        yield child
        yield from _descendants(child)

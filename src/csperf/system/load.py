"""Measures how much CPU other programs take while we measure."""

import contextlib
import os
import time
from collections.abc import Iterator
from pathlib import Path

# The kernel counts CPU time in ticks of 10 ms, which say little about a shorter span.
_SHORTEST_SPAN_S = 0.3
_READINGS = 5
# Only a kernel that was built with CONFIG_PROC_CHILDREN has it.
_LISTS_CHILDREN = "/proc/thread-self/children"


class LoadMeter:
    def __init__(self) -> None:
        self._runnable_before = _others_runnable()
        self._busy_before = _others_busy_s()
        self._start = time.monotonic()

    def other_busy_cpus(self) -> float | None:
        """The mean number of CPUs that others, the hypervisor included, kept busy."""
        span = time.monotonic() - self._start
        if span >= _SHORTEST_SPAN_S:
            return round(max(0.0, (_others_busy_s() - self._busy_before) / span), 2)
        runnable = _others_runnable()
        if runnable is None or self._runnable_before is None:
            return None
        return float(min(runnable, self._runnable_before, os.cpu_count() or 1))


def _others_busy_s() -> float:
    """Read from /proc here, because importing psutil would add a tenth to a short run."""
    with open("/proc/stat", "rb") as stream:
        user, nice, system, _, _, _, _, steal = map(int, stream.readline().split()[1:9])
    return (user + nice + system + steal - _own_ticks()) / os.sysconf("SC_CLK_TCK")


def _own_ticks() -> int:
    """The CPU time of this process and of its descendants, alive or waited for."""
    ticks = 0
    for pid in (os.getpid(), *descendants(os.getpid())):
        with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as stream:
            fields = stream.read().rpartition(b")")[2].split()  # from the third field of proc(5)
            ticks += sum(map(int, fields[11:15]))
    return ticks


def descendants(ancestor: int) -> list[int]:
    family = [ancestor]
    for pid in family:
        with contextlib.suppress(OSError):  # it has ended
            family += _children(pid)
    return family[1:]


def _children(pid: int) -> Iterator[int]:
    if os.path.exists(_LISTS_CHILDREN):
        for thread in os.listdir(f"/proc/{pid}/task"):
            with contextlib.suppress(OSError):  # it has ended
                yield from map(
                    int, Path(f"/proc/{pid}/task/{thread}/children").read_bytes().split()
                )
    else:
        import psutil  # it reads the whole table of processes

        with contextlib.suppress(psutil.Error):
            yield from (child.pid for child in psutil.Process(pid).children())


def _others_runnable() -> int | None:
    """Tasks that want a CPU at every one of a few readings, less this one."""
    counts = []
    try:
        for _ in range(_READINGS):
            counts.append(int(Path("/proc/loadavg").read_text().split()[3].partition("/")[0]))
            if counts[-1] <= 1:
                return 0
            time.sleep(0.002)
    except (OSError, IndexError, ValueError):
        return None
    return min(counts) - 1

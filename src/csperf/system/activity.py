"""Finds out how many threads of a running program want a core, by reading their states."""

import contextlib
import os
import time
from collections.abc import Iterator

from csperf.model.placement import Activity
from csperf.system.helper import Helper, await_replies
from csperf.system.load import descendants

_SHORTEST_PAUSE_S, _LONGEST_PAUSE_S = 0.001, 0.02
_PAUSE_GROWTH = 1.1
# Reading takes at most this share of a core, however many threads there are.
_MOST_EFFORT = 0.05


def watch(launcher: Helper) -> Activity | None:
    """Returns when the launcher has replied. None if the program was never seen."""
    samples, seen_s, running_s, parallel_s = 0, 0.0, 0.0, 0.0
    pause_s, cost_s = _SHORTEST_PAUSE_S, 0.0
    while not await_replies([launcher], time.monotonic() + max(pause_s, cost_s / _MOST_EFFORT)):
        start_s = time.thread_time()
        if (runnable := runnable_threads(launcher.pid)) is not None:
            samples += 1
            seen_s += pause_s
            running_s += pause_s * (runnable > 0)
            parallel_s += pause_s * (runnable > 1)
        cost_s = time.thread_time() - start_s
        pause_s = min(pause_s * _PAUSE_GROWTH, _LONGEST_PAUSE_S)
    if not samples:
        return None
    running, parallel = (round(part_s / seen_s, 3) for part_s in (running_s, parallel_s))
    return Activity(samples=samples, running_share=running, parallel_share=parallel)


def runnable_threads(ancestor: int) -> int | None:
    """Among its descendants. None if it has none that lives."""
    living = [state for state in _states(ancestor) if state not in (b"Z", b"X")]
    return living.count(b"R") if living else None


def _states(ancestor: int) -> Iterator[bytes]:
    for pid in descendants(ancestor):
        with contextlib.suppress(OSError):  # it has ended
            for thread in os.listdir(f"/proc/{pid}/task"):
                with (
                    contextlib.suppress(OSError),
                    open(f"/proc/{pid}/task/{thread}/stat", "rb") as stream,
                ):
                    yield stream.read().rpartition(b") ")[2][:1]

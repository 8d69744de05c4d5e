"""Shares work out among threads that a signal can stop."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from csperf.system import interrupts

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], jobs: int) -> list[Result]:
    """Returns or raises only when every thread has ended and cleaned up.

    If this thread is interrupted, so is each of them, at its next wait.
    """
    stop = threading.Event()

    def stoppable(item: Item) -> Result:
        interrupts.stop_on(stop)
        with interrupts.deferred():
            return work(item)

    with interrupts.deferred():
        threads = ThreadPoolExecutor(jobs)
        try:
            futures = [threads.submit(stoppable, item) for item in items]
            with interrupts.allowed():
                return [future.result() for future in futures]
        finally:
            stop.set()
            threads.shutdown(cancel_futures=True)

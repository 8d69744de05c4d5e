"""Shares work out among threads that a signal can stop."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from csperf.system import interrupts

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: int,
    on_progress: Callable[[int], None] = lambda finished: None,
) -> list[Result]:
    """Returns or raises only when every thread has ended and cleaned up. Calls may be nested.

    If this thread is interrupted, so is each of them, at its next wait.
    """
    from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait  # slow to load

    stop = threading.Event()

    def stoppable(item: Item) -> Result:
        interrupts.stop_on(stop)
        with interrupts.deferred():
            return work(item)

    with interrupts.deferred():
        threads = ThreadPoolExecutor(jobs)
        try:
            futures = [threads.submit(stoppable, item) for item in items]
            pending = set(futures)
            while pending:
                with interrupts.allowed():
                    _, pending = wait(pending, interrupts.longest_wait_s(), FIRST_COMPLETED)
                on_progress(len(futures) - len(pending))
            return [future.result() for future in futures]
        finally:
            stop.set()
            threads.shutdown(cancel_futures=True)

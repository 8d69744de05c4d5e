"""Shares work out among threads that a signal can stop."""

import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from csperf.system import interrupts

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")


def in_parallel(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    jobs: "int | ThreadPoolExecutor",
    on_progress: Callable[[int], None] = lambda finished: None,
) -> list[Result]:
    """Returns or raises only when all the work has ended and cleaned up. Calls may be nested.

    If this thread is interrupted, so is each of them, at its next wait. A helper process dies with
    the thread that started it, so give a pool for work whose helpers must live on.
    """
    from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait  # slow to load

    stop = threading.Event()

    def stoppable(item: Item) -> Result:
        interrupts.stop_on(stop)
        with interrupts.deferred():
            return work(item)

    with interrupts.deferred():
        threads = ThreadPoolExecutor(jobs) if isinstance(jobs, int) else jobs
        futures: list[Future[Result]] = []
        try:
            futures += (threads.submit(stoppable, item) for item in items)
            pending = set(futures)
            while pending:
                with interrupts.allowed():
                    _, pending = wait(pending, interrupts.longest_wait_s(), FIRST_COMPLETED)
                on_progress(len(futures) - len(pending))
            return [future.result() for future in futures]
        finally:
            stop.set()
            wait([future for future in futures if not future.cancel()])
            if threads is not jobs:
                threads.shutdown()

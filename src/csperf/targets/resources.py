"""What must be closed when a benchmark's measuring ends."""

import contextlib
from collections.abc import Callable, Hashable
from typing import TypeVar, cast

from csperf.system import interrupts
from csperf.system.helper import Helper
from csperf.system.launcher import Launchers

AnyHelper = TypeVar("AnyHelper", bound=Helper)


class WorkerSlot:
    """Keeps a worker process from one benchmark to the next, which saves its start."""

    def __init__(self) -> None:
        self._worker: Helper | None = None
        self._key: Hashable = None
        # The benchmarks that the present worker has been given.
        self.uses = 0

    def take(self, key: Hashable, start: Callable[[], AnyHelper]) -> AnyHelper:
        """`key` is equal for two benchmarks that would start the same process."""
        if self._worker is None or key != self._key or self._worker.has_ended:
            self.close()
            self._worker, self._key = start(), key
        self.uses += 1
        return cast(AnyHelper, self._worker)

    def close(self) -> None:
        if self._worker is not None:
            self._worker.close()
        self._worker, self.uses = None, 0


class Resources:
    """`launchers` that are given are shared with other variants, and stay open."""

    def __init__(self, launchers: Launchers | None = None) -> None:
        self._actions = contextlib.ExitStack()
        self.launchers = launchers or Launchers()
        self.worker_slot: WorkerSlot | None = None
        if launchers is None:
            self.on_close(self.launchers.close)

    def worker(self, key: Hashable, start: Callable[[], AnyHelper]) -> AnyHelper:
        """That of the `worker_slot`, or else one of its own."""
        if self.worker_slot is not None:
            return self.worker_slot.take(key, start)
        worker = start()
        self.on_close(worker.close)
        return worker

    def on_close(self, action: Callable[[], object]) -> None:
        """Actions run in reverse order."""
        self._actions.callback(action)

    def close(self) -> None:
        with interrupts.held():
            self._actions.close()

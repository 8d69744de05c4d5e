"""What must be closed when a benchmark's measuring ends."""

import contextlib
from collections.abc import Callable

from csperf.system import interrupts
from csperf.system.launcher import Launchers


class Resources:
    """`launchers` that are given are shared with other variants, and stay open."""

    def __init__(self, launchers: Launchers | None = None) -> None:
        self._actions = contextlib.ExitStack()
        self.launchers = launchers or Launchers()
        if launchers is None:
            self.on_close(self.launchers.close)

    def on_close(self, action: Callable[[], object]) -> None:
        """Actions run in reverse order."""
        self._actions.callback(action)

    def close(self) -> None:
        with interrupts.held():
            self._actions.close()

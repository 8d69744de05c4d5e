"""The progress line. It has no thread, and is redrawn only when the engine calls."""

import contextlib
import os
import sys
import time
from collections.abc import Iterator

from csperf.model.progress import Display, Progress
from csperf.model.text import printable
from csperf.report.layout import clipped, dim

_REDRAW_S = 0.1
_BAR_WIDTH = 20
_ERASE_LINE, _WRAP_OFF, _WRAP_ON = "\r\x1b[2K", "\x1b[?7l", "\x1b[?7h"
_ROLES = {"warmup": "Warm-up", "trial": "Trial"}


class PipeDisplay(Display):
    def log(self, line: str) -> None:
        _write(f"{printable(line)}\n")


class TerminalDisplay(Display):
    """Drawn here, because loading a library for it would nearly double a short run."""

    def __init__(self) -> None:
        self._heading = self._status = ""
        self._next_redraw = 0.0
        self._cells = "━─" if sys.stderr.encoding.lower().startswith("utf") else "#-"

    def stage(self, description: str) -> None:
        self._status = printable(description)
        self._draw()

    def heading(self, text: str) -> None:
        self._heading = text and f"{clipped(text, 24)}: "

    def log(self, line: str) -> None:
        self._draw(above=f"{dim(printable(line))}\n")

    def is_due(self) -> bool:
        return time.monotonic() >= self._next_redraw

    def progress(self, progress: Progress) -> None:
        filled = min(_BAR_WIDTH, _BAR_WIDTH * progress.done // max(progress.total, 1))
        bar = self._cells[0] * filled + dim(self._cells[1] * (_BAR_WIDTH - filled))
        self._status = f"{_ROLES[progress.role]} {progress.number:,} {bar}"
        if progress.remaining_s is not None:
            minutes, seconds = divmod(round(progress.remaining_s), 60)
            self._status += f" about {minutes}:{seconds:02} left"
        self._draw()
        self._next_redraw = time.monotonic() + _REDRAW_S

    def clear(self) -> None:
        self._heading = self._status = ""
        self._draw()

    def _draw(self, above: str = "") -> None:
        # A line that wrapped could not be erased, so a narrow terminal cuts it short.
        _write(f"{_ERASE_LINE}{above}{_WRAP_OFF}{self._heading}{self._status}{_WRAP_ON}")


def _write(text: str) -> None:
    if sys.stderr is not None:
        with contextlib.suppress(OSError):  # the terminal may have hung up
            sys.stderr.write(text)
            sys.stderr.flush()


@contextlib.contextmanager
def progress_display() -> Iterator[Display]:
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    if not is_terminal or os.environ.get("TERM") in ("dumb", "unknown"):
        yield PipeDisplay()
        return
    display = TerminalDisplay()
    try:
        yield display
    finally:
        display.clear()

"""Samples the Python stacks of a function's calls, with a timer signal.

Python runs a signal's handler only at certain points: as a function starts, as a loop turns, and
after a built-in returns. So each sample stands for the time since the last one, and one that comes
as a function starts belongs to its caller.
"""

from __future__ import annotations

import dis
import os
import random
import signal
import sys
import threading
import time
from collections.abc import Callable
from types import CodeType, FrameType
from typing import Any

from .timing import LOOP_FILE, now_ns

PERIOD_S = 0.0005
_OURS = os.path.dirname(__file__)
_COMPREHENSIONS = ("comp>", "<genexpr>")
_RESUME = dis.opmap.get("RESUME")
_INSTALLED = (os.path.dirname(os.__file__) + os.sep, "<frozen ")
# Of the time between two samples. A thread that ran for less was waiting.
_BUSY_SHARE = 0.1
_MOST_HOOK_TRIES, _LONGEST_HOOK_TRIAL_NS = 30, 0.3e9
_MOST_HOOK_COST = 1.2


def _at_each_return(frame: FrameType, event: str, argument: Any) -> None:
    """As a profile function it gives the handler a chance before any function returns."""


def can_see_returns(call_ns: Callable[[], int]) -> bool:
    """Whether that hook leaves the calls' speed, and so their shares, as they are."""
    plain: list[int] = []
    hooked: list[int] = []
    end_ns = now_ns() + _LONGEST_HOOK_TRIAL_NS
    while not plain or (len(plain) < _MOST_HOOK_TRIES and now_ns() < end_ns):
        plain.append(call_ns())
        sys.setprofile(_at_each_return)
        try:
            hooked.append(call_ns())
        finally:
            sys.setprofile(None)
    return min(hooked) <= _MOST_HOOK_COST * min(plain)


class StackSampler:
    """Counts only the time inside the timing loop."""

    def __init__(self, function: Any) -> None:
        while hasattr(function, "__wrapped__") or hasattr(function, "func"):
            function = getattr(function, "__wrapped__", None) or function.func
        code = getattr(function, "__code__", None)
        self._entry_file = code.co_filename if code else None
        name = getattr(function, "__name__", type(function).__name__)
        self.entry = (
            _name_of(code) if code else name,
            os.path.basename(self._entry_file or ""),
            False,
        )
        # Elapsed and CPU nanoseconds, by stack.
        self._times: dict[tuple[Any, ...], list[float]] = {}
        self._frames: dict[CodeType, tuple[str, str, bool]] = {}
        self._thread_ns: dict[int, int] = {}
        self._random = random.Random()
        self._is_on = False

    def run(self, work: Callable[[], object], seconds: float, sees_returns: bool) -> None:
        """Repeats the work for so long, and at least once."""
        previous = signal.signal(signal.SIGALRM, self._on_timer)
        end_ns, self._is_on = now_ns() + seconds * 1e9, True
        self._other_threads()
        sys.setprofile(_at_each_return if sees_returns else None)
        self._arm()
        try:
            work()
            while now_ns() < end_ns:
                work()
        finally:
            self._is_on = False
            signal.setitimer(signal.ITIMER_REAL, 0)
            sys.setprofile(None)
            signal.signal(signal.SIGALRM, previous or signal.SIG_DFL)

    def stacks(self) -> list[dict[str, Any]]:
        return [
            {"frames": frames, "elapsed_ms": elapsed_ns / 1e6, "cpu_ms": cpu_ns / 1e6}
            for frames, (elapsed_ns, cpu_ns) in self._times.items()
        ]

    def _arm(self) -> None:
        """Uneven gaps cannot keep step with a loop."""
        self._last_ns, self._last_cpu_ns = now_ns(), time.process_time_ns()
        if self._is_on:
            signal.setitimer(signal.ITIMER_REAL, PERIOD_S * (0.5 + self._random.random()))

    def _on_timer(self, _: int, frame: FrameType | None) -> None:
        elapsed_ns, cpu_ns = now_ns() - self._last_ns, time.process_time_ns() - self._last_cpu_ns
        others = [it for it in self._other_threads() if it[1] > _BUSY_SHARE * elapsed_ns]
        if (stack := self._stack(frame, is_main=True)) is not None:
            own_ns = max(cpu_ns - sum(ns for _, ns in others), 0) if others else cpu_ns
            total_ns = own_ns + sum(ns for _, ns in others)
            for frames, ns in [(stack, own_ns), *others]:
                times = self._times.setdefault(frames, [0, 0])
                times[0] += elapsed_ns * (ns / total_ns if others else 1)
                times[1] += ns
        self._arm()

    def _other_threads(self) -> list[tuple[tuple[Any, ...], int]]:
        """Each one's stack, and its CPU time since the last call."""
        if threading.active_count() == 1:
            return []
        found, frames = [], sys._current_frames()
        for thread in threading.enumerate():
            if thread is threading.main_thread() or not thread.native_id:
                continue
            try:  # Linux's clock of a thread; the C library's call may crash if it has ended
                cpu_ns = time.clock_gettime_ns(~thread.native_id << 3 | 6)
            except OSError:
                continue
            spent_ns = cpu_ns - self._thread_ns.get(thread.native_id, 0)
            self._thread_ns[thread.native_id] = cpu_ns
            if stack := self._stack(frames.get(thread.ident or 0), is_main=False):
                found.append((stack, spent_ns))
        return found

    def _stack(self, frame: FrameType | None, is_main: bool) -> tuple[Any, ...] | None:
        """From the outermost frame. It is empty while the loop waits for a device."""
        while frame and (frame.f_code is _at_each_return.__code__ or _is_starting(frame)):
            frame = frame.f_back
        frames: list[FrameType] = []
        while frame and frame.f_code.co_filename != LOOP_FILE:
            # Before Python 3.11, a comprehension does not know the function that holds it.
            frames += [] if _name_of(frame.f_code).endswith(_COMPREHENSIONS) else [frame]
            frame = frame.f_back
        if is_main and frame is None:
            return None
        if frames and frames[-1].f_code.co_filename.startswith(_OURS):
            return ()
        return tuple(map(self._described, reversed(frames))) or (self.entry,)

    def _described(self, frame: FrameType) -> tuple[str, str, bool]:
        """Its name, its file's, and whether it is a library's.

        Outside the variant's own file, a name starts with its module's.
        """
        code = frame.f_code
        if code not in self._frames:
            path, name = code.co_filename, _name_of(code)
            if path != self._entry_file:
                name = f"{frame.f_globals.get('__name__', '')}.{name}".lstrip(".")
            is_library = path.startswith(_INSTALLED) or "-packages" + os.sep in path
            self._frames[code] = name, os.path.basename(path), is_library
        return self._frames[code]


def _is_starting(frame: FrameType) -> bool:
    return frame.f_lasti < 0 or frame.f_code.co_code[frame.f_lasti] == _RESUME


def _name_of(code: CodeType) -> str:
    """A comprehension is part of the function that holds it."""
    name: str = getattr(code, "co_qualname", code.co_name)
    while name.endswith(_COMPREHENSIONS) and "." in name:
        name = name.rpartition(".")[0].replace(".<locals>", "")
    return name.replace(".<locals>", "")

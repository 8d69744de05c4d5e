"""Turns SIGINT, SIGTERM and SIGHUP into `Interrupted`, raised only where it loses nothing."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from types import FrameType
from typing import Literal

from csperf.model.errors import Interrupted

_Mode = Literal["allowed", "deferred", "held"]

_HOUR_S = 3600.0
_BETWEEN_CHECKS_S = 0.05


class _ThreadState(threading.local):
    """Python hands signals to the main thread alone. Another may be stopped through `stop`."""

    def __init__(self) -> None:
        self.modes: list[_Mode] = ["allowed"]
        self.received: int | None = None
        self.stop: threading.Event | None = None


_thread = _ThreadState()


def install() -> None:
    signal.signal(signal.SIGINT, _on_signal)
    signal.signal(signal.SIGTERM, _on_signal)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        signal.signal(signal.SIGHUP, _on_signal)


@contextlib.contextmanager
def unblocked() -> Iterator[None]:
    """Delivers the signals that start-up has blocked, and blocks them again for the way out."""
    blocked = signal.pthread_sigmask(signal.SIG_BLOCK, ())
    try:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, (signal.SIGINT, signal.SIGTERM, signal.SIGHUP))
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, blocked)


@contextlib.contextmanager
def installed() -> Iterator[None]:
    """For a caller whose own handling of Ctrl-C must come back afterwards."""
    is_usual = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not is_usual or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, _on_signal)
    try:
        with deferred():
            yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        _raise_received()
    except Interrupted:
        raise KeyboardInterrupt from None


def stop_on(stop: threading.Event) -> None:
    """In this thread, `stop` stands for a SIGTERM."""
    _thread.stop = stop


def longest_wait_s() -> float:
    """How long an `allowed` block may wait at a time. No signal ends another thread's wait."""
    return _HOUR_S if _thread.stop is None else _BETWEEN_CHECKS_S


def _on_signal(number: int, _frame: FrameType | None) -> None:
    _thread.received = _thread.received or number
    if _thread.modes[-1] == "allowed":
        _raise_received()


def _raise_received() -> None:
    if _thread.stop is not None and _thread.stop.is_set():
        _thread.received, _thread.stop = signal.SIGTERM, None
    if _thread.received is not None and "held" not in _thread.modes:
        number, _thread.received = _thread.received, None
        # Whatever unwinds from here is clean-up, which a second signal must not cut short.
        _thread.modes[-1] = "deferred"
        raise Interrupted(number)


class _Block:
    """A class, not a generator, because one is entered for every launch."""

    def __init__(self, mode: _Mode) -> None:
        self._mode = mode

    def __enter__(self) -> None:
        self._depth = len(_thread.modes)
        _thread.modes.append(self._mode)
        if self._mode == "allowed":
            _raise_received()

    def __exit__(self, *_exception: object) -> None:
        del _thread.modes[self._depth :]


def deferred() -> _Block:
    """Signals wait for the next `allowed` block."""
    return _Block("deferred")


def held() -> _Block:
    """Signals wait until after this block, even through `allowed`. Saving needs that."""
    return _Block("held")


def allowed() -> _Block:
    """Marks a wait that can be abandoned."""
    return _Block("allowed")

"""Keeps one user's suites from building while any of them is timing on this machine."""

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from csperf.system import interrupts
from csperf.system.user_cache import csperf_cache


def building(on_wait: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
    """Any number may build at once."""
    return _locked(fcntl.LOCK_SH, on_wait)


def timing(on_wait: Callable[[], None]) -> contextlib.AbstractContextManager[None]:
    return _locked(fcntl.LOCK_EX, on_wait)


@contextlib.contextmanager
def _locked(mode: int, on_wait: Callable[[], None]) -> Iterator[None]:
    # A home directory may be shared by a whole cluster.
    name = f"csperf-{os.getuid()}-{os.uname().nodename}.lock"
    with contextlib.ExitStack() as stack:
        for directory in (csperf_cache(), Path(tempfile.gettempdir())):
            with contextlib.suppress(OSError):  # read-only, or without locks
                directory.mkdir(parents=True, exist_ok=True)
                lock = os.open(directory / name, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
                stack.callback(os.close, lock)
                _take(lock, mode, on_wait)
                break
        yield


def _take(lock: int, mode: int, on_wait: Callable[[], None]) -> None:
    try:
        fcntl.flock(lock, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        import psutil

        holder = os.pread(lock, 16, 0).strip()
        if any(holder == b"%d" % parent.pid for parent in psutil.Process().parents()):
            return  # we are what it is timing
        on_wait()
        with interrupts.allowed():
            fcntl.flock(lock, mode)
    os.pwrite(lock, b"%16d" % os.getpid(), 0)

"""Runs tools such as compilers from several threads, one on each CPU at a time."""

import contextlib
import math
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from csperf.model.errors import LaunchError
from csperf.model.launch import LaunchOutcome
from csperf.system.threads import in_parallel
from csperf.system.tools import communicate

Item = TypeVar("Item")
Result = TypeVar("Result")

_MEMORY_PER_COMMAND = 1 << 30


class Completed(NamedTuple):
    """`returncode` is negative for a signal."""

    outcome: LaunchOutcome
    returncode: int
    stdout: bytes
    stderr: bytes


class ParallelCommands:
    """`scratch` takes the temporary files, which a tool that is killed leaves behind."""

    def __init__(self, scratch: str, timeout_s: float | None) -> None:
        import psutil  # slow, and a plain build needs only `Completed`

        by_memory = psutil.virtual_memory().available // _MEMORY_PER_COMMAND
        self._width = max(1, min(len(os.sched_getaffinity(0)), by_memory))
        self._slots = threading.Semaphore(self._width)
        self._environment = {**os.environ, "TMPDIR": scratch}
        self._timeout_s = timeout_s

    def map(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        on_progress: Callable[[int], None] = lambda finished: None,
    ) -> list[Result]:
        """`work` may call `run`, and `map` again. An interruption ends every command."""
        # A thread may be waiting for another's result, so there are some to spare.
        return in_parallel(work, items, 2 * self._width, on_progress)

    def run(self, command: Sequence[str], directory: str) -> Completed:
        with self._slots, self._start(command, directory) as process:
            output = None
            try:
                output = communicate(process, self._timeout_s or math.inf)
            finally:
                if output is None:
                    with contextlib.suppress(ProcessLookupError):
                        os.killpg(process.pid, signal.SIGKILL)
            if output is None:
                return Completed("timeout", -signal.SIGKILL, *process.communicate())
        code = process.returncode
        return Completed("ok" if code == 0 else "signal" if code < 0 else "exit", code, *output)

    def _start(self, command: Sequence[str], directory: str) -> subprocess.Popen[bytes]:
        try:
            return subprocess.Popen(
                command,
                cwd=directory,
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                process_group=0,
            )
        except OSError as error:
            raise LaunchError(
                f"cannot start {command[0]}: {error.strerror}; check that it runs by itself"
            ) from None

"""Runs tools such as compilers from several threads, one on each CPU at a time."""

import contextlib
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from csperf.model.errors import Interrupted, LaunchError
from csperf.model.launch import LaunchOutcome
from csperf.system import interrupts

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
        self._lock = threading.Lock()
        self._running: set[int] = set()
        self._is_cancelled = False

    def map(
        self,
        work: Callable[[Item], Result],
        items: Sequence[Item],
        on_progress: Callable[[int], None] = lambda finished: None,
    ) -> list[Result]:
        """`work` may call `run`, and `map` again. An interruption ends every command."""
        from concurrent.futures import ThreadPoolExecutor, as_completed

        # A thread may be waiting for another's result, so there are some to spare.
        with ThreadPoolExecutor(2 * self._width) as threads:
            futures = [threads.submit(work, item) for item in items]
            try:
                with interrupts.allowed():
                    for finished, _ in enumerate(as_completed(futures), 1):
                        on_progress(finished)
            except BaseException:
                self._cancel()
                raise
        return [future.result() for future in futures]

    def run(self, command: Sequence[str], directory: str) -> Completed:
        """Only for the `work` of a `map`."""
        with self._slots:
            process = self._start(command, directory)
            outcome: LaunchOutcome
            try:
                output = process.communicate(timeout=self._timeout_s)
                code = process.returncode
                outcome = "ok" if code == 0 else "signal" if code < 0 else "exit"
            except subprocess.TimeoutExpired:
                _kill_group(process.pid)
                output, outcome = process.communicate(), "timeout"
            finally:
                with self._lock:
                    self._running.remove(process.pid)
        return Completed(outcome, process.returncode, *output)

    def _start(self, command: Sequence[str], directory: str) -> subprocess.Popen[bytes]:
        with self._lock:
            if self._is_cancelled:
                raise Interrupted(signal.SIGTERM)
            try:
                process = subprocess.Popen(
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
            self._running.add(process.pid)
            return process

    def _cancel(self) -> None:
        with self._lock:
            self._is_cancelled = True
            for pid in self._running:
                _kill_group(pid)


def _kill_group(pid: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(pid, signal.SIGKILL)

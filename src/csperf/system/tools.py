"""Asks a system tool a question."""

import contextlib
import functools
import os
import subprocess
import time
from collections.abc import Callable, Iterator

from csperf.system import interrupts

PATIENCE_S = 20


def tool_output(
    *command: str, cwd: str | None = None, with_errors: bool = False, patience_s: float = PATIENCE_S
) -> str | None:
    """Its standard output in the C locale, or None if it is missing, fails or hangs."""
    with started_tool(*command, cwd=cwd, with_errors=with_errors) as output:
        return output(patience_s)


@contextlib.contextmanager
def started_tool(
    *command: str, cwd: str | None = None, with_errors: bool = False
) -> Iterator[Callable[[float], str | None]]:
    """It runs beside the block, which gets a function that waits so long for its output."""
    try:
        process = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT if with_errors else subprocess.DEVNULL,
            env={**os.environ, "LC_ALL": "C"},
            cwd=cwd,
            start_new_session=True,
        )
    except OSError:
        process = None
    if process is None:
        yield lambda _: None
        return
    with process:
        try:
            yield functools.partial(_output, process)
        finally:
            process.kill()


def communicate(
    process: "subprocess.Popen[bytes]", patience_s: float
) -> tuple[bytes, bytes] | None:
    """Waits for its output, in any thread, until a signal comes. None if it is still running."""
    deadline = time.monotonic() + patience_s
    while (left_s := deadline - time.monotonic()) > 0:
        with contextlib.suppress(subprocess.TimeoutExpired), interrupts.allowed():
            return process.communicate(timeout=min(left_s, interrupts.longest_wait_s()))
    return None


def _output(process: "subprocess.Popen[bytes]", patience_s: float) -> str | None:
    streams = communicate(process, patience_s)
    return os.fsdecode(streams[0]) if streams and process.returncode == 0 else None

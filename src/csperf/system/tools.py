"""Asks a system tool a question."""

import contextlib
import os
import subprocess
import time

from csperf.system import interrupts


def tool_output(
    *command: str, cwd: str | None = None, with_errors: bool = False, patience_s: float = 20
) -> str | None:
    """Its standard output in the C locale, or None if it is missing, fails or hangs."""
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
        return None
    deadline = time.monotonic() + patience_s
    with process:
        try:
            while (left_s := deadline - time.monotonic()) > 0:
                with contextlib.suppress(subprocess.TimeoutExpired), interrupts.allowed():
                    output, _ = process.communicate(
                        timeout=min(left_s, interrupts.longest_wait_s())
                    )
                    return os.fsdecode(output) if process.returncode == 0 else None
        finally:
            process.kill()
    return None

"""A long-lived child process that answers requests while we drain its output."""

import contextlib
import fcntl
import os
import select
import signal
import subprocess
import time
from collections.abc import Mapping, Sequence

from csperf.model.limits import MIB
from csperf.system import interrupts
from csperf.system.capture import NOTHING, Capture, Captured

_PIPE_BYTES = MIB
# A program pays for each time that its output wakes us. So we sleep for this long between
# reads, unless it has ever printed enough to risk filling the pipe.
_SLEEP_MS = 3
_EXIT_TIMEOUT_S = 3.0


class HelperDiedError(Exception):
    """`returncode` is as in subprocess: negative for a signal."""

    def __init__(self, returncode: int) -> None:
        super().__init__(returncode)
        self.returncode = returncode


class HelperTimeoutError(Exception):
    pass


class Helper:
    """Runs `command REQUEST_FD REPLY_FD` in a session of its own, out of the terminal's reach."""

    def __init__(
        self,
        command: Sequence[str],
        environment: Mapping[str, str] | None = None,
        cwd: str | None = None,
    ) -> None:
        their_requests, self._requests = os.pipe()
        self._replies, their_replies = os.pipe()
        self._stdout, their_stdout = _output_pipe()
        self._stderr, their_stderr = _output_pipe()
        # Holding the write ends keeps poll from reporting a hang-up on every turn.
        self._descriptors = [self._replies, self._stdout, self._stderr, their_stdout, their_stderr]
        try:
            self._process = subprocess.Popen(
                [*command, str(their_requests), str(their_replies)],
                stdin=subprocess.DEVNULL,
                stdout=their_stdout,
                stderr=their_stderr,
                pass_fds=(their_requests, their_replies),
                start_new_session=True,
                env=environment,
                cwd=cwd,
            )
        except OSError:
            for descriptor in (self._requests, *self._descriptors):
                os.close(descriptor)
            raise
        finally:
            os.close(their_requests)
            os.close(their_replies)
        self._captures: dict[int, Capture] = {}
        self.keeps_all_output = False
        self._buffer = memoryview(bytearray(_PIPE_BYTES))
        self._sleep_ms = _SLEEP_MS
        self._sleepless_bytes = min(map(_capacity, (self._stdout, self._stderr))) // 8
        self._reply_only = _watch(self._replies)
        self._outputs = _watch(self._stdout, self._stderr)
        self._everything = _watch(self._replies, self._stdout, self._stderr)

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def has_ended(self) -> bool:
        return self._process.returncode is not None

    def send(self, data: bytes | memoryview) -> None:
        try:
            while data:
                data = data[os.write(self._requests, data) :]
        except BrokenPipeError:
            raise self._died() from None

    def receive(self, size: int, deadline: float | None = None) -> bytes:
        """Reads `size` bytes of reply. The deadline is by `time.monotonic`."""
        reply = bytearray()
        while len(reply) < size:
            wait_ms = interrupts.longest_wait_s() * 1e3
            if deadline is not None:
                wait_ms = min((deadline - time.monotonic()) * 1e3, wait_ms)
                if wait_ms <= 0:
                    raise HelperTimeoutError
            with interrupts.allowed():
                ready = self._reply_only.poll(self._sleep_ms) or self._everything.poll(wait_ms)
            for descriptor, _ in ready:
                if descriptor != self._replies:
                    self._drain(descriptor)
                elif data := os.read(descriptor, size - len(reply)):
                    reply += data
                else:
                    raise self._died()
        return bytes(reply)

    def take_output(self) -> tuple[Captured, Captured]:
        """Standard output and error since the last call. Never waits for end of file."""
        for descriptor, _ in self._outputs.poll(0):
            self._drain(descriptor)
        stdout = self._captures.pop(self._stdout, None)
        stderr = self._captures.pop(self._stderr, None)
        return stdout.finish() if stdout else NOTHING, stderr.finish() if stderr else NOTHING

    def _drain(self, descriptor: int) -> None:
        length = os.readv(descriptor, [self._buffer])
        if descriptor not in self._captures:
            self._captures[descriptor] = Capture(self.keeps_all_output)
        self._captures[descriptor].add(self._buffer[:length])
        if self._captures[descriptor].size_bytes > self._sleepless_bytes:
            self._sleep_ms = 0

    def _died(self) -> HelperDiedError:
        self._await_exit()
        return HelperDiedError(self._process.returncode or 0)

    def _await_exit(self) -> None:
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT_S)
        if self._process.returncode != 0:
            _kill_session(self.pid)
        # A process that is stuck inside a driver cannot even be killed.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(_EXIT_TIMEOUT_S)

    def close(self) -> None:
        """Ends the helper and all that it started."""
        if not self._descriptors:
            return
        os.close(self._requests)
        if self._process.returncode is None:
            self._process.terminate()
            self._await_exit()
        while self._descriptors:
            os.close(self._descriptors.pop())


def await_replies(helpers: Sequence[Helper], deadline: float | None = None) -> bool:
    """Drains the output of them all until each can `receive`. False if the deadline came first."""
    pending = {helper._replies for helper in helpers}
    outputs = {pipe: helper for helper in helpers for pipe in (helper._stdout, helper._stderr)}
    while pending:
        wait_ms = interrupts.longest_wait_s() * 1e3
        if deadline is not None:
            wait_ms = min((deadline - time.monotonic()) * 1e3, wait_ms)
            if wait_ms <= 0:
                return False
        sleep_ms = min(wait_ms, *(helper._sleep_ms for helper in helpers))
        with interrupts.allowed():
            ready = _watch(*pending).poll(sleep_ms)
            ready = ready or _watch(*pending, *outputs).poll(wait_ms - sleep_ms)
        for descriptor, _ in ready:
            if descriptor in outputs:
                outputs[descriptor]._drain(descriptor)
            pending.discard(descriptor)
    return True


def _output_pipe() -> tuple[int, int]:
    ours, theirs = os.pipe()
    with contextlib.suppress(OSError):  # a user's pipe memory is limited
        fcntl.fcntl(theirs, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
    return ours, theirs


def _capacity(pipe: int) -> int:
    return fcntl.fcntl(pipe, fcntl.F_GETPIPE_SZ)


def _watch(*descriptors: int) -> "select.poll":
    poller = select.poll()
    for descriptor in descriptors:
        poller.register(descriptor, select.POLLIN)
    return poller


def _kill_session(session: int) -> None:
    for pid in map(int, filter(str.isdecimal, os.listdir("/proc"))):
        with contextlib.suppress(OSError):
            if os.getsid(pid) == session:
                os.kill(pid, signal.SIGKILL)

"""One process of csperf.function_worker, as csperf sees it."""

import contextlib
import os
import signal
import time
from collections.abc import Sequence
from typing import Any, TypeVar

import msgspec

from csperf import function_worker
from csperf.function_worker.channel import STACK_SIGNAL, pieces, read_message
from csperf.model.errors import CsperfError, LaunchError, MissingError, TimeLimitError
from csperf.model.function import PythonState
from csperf.model.launch import LaunchOutcome
from csperf.model.record import Record
from csperf.model.text import excerpt, signal_name
from csperf.store.files import reason
from csperf.system.capture import Captured
from csperf.system.helper import Helper, HelperDiedError, HelperTimeoutError
from csperf.system.launcher import Invocation

WORKER_SCRIPT = os.path.join(os.path.dirname(function_worker.__file__), "__main__.py")
_TRACEBACK_LINES = 60
_STACK_TIMEOUT_S = 0.3
_CLEAN_UP_TIMEOUT_S = 2.0
_EXIT_TIMEOUT_S = 300.0

Reply = TypeVar("Reply")
Blobs = list[bytearray]


class Loaded(Record, frozen=True):
    import_ms: float
    make_args: str | None
    # What later processes need not find out again.
    traits: Any
    has_own_form: bool
    unused_parameters: tuple[str, ...]


class Sampled(Record, frozen=True):
    """`total_ns` is on the clock. `checked_ns` are the ends of the batch with the checked call."""

    began_ns: int
    ended_ns: int
    total_ns: int
    making_ns: int
    calls_to_warm: int
    checked_ns: tuple[int, int]
    user_s: float
    system_s: float
    argument_bytes: int
    arguments_on_device: bool
    synchronized_with: tuple[str, ...]
    gpu_runtimes: tuple[str, ...]
    answer: dict[str, Any] | None


class Described(PythonState, frozen=True, kw_only=True):
    own_files: tuple[str, ...]


class Probed(Record, frozen=True):
    answer: dict[str, Any]


class Ending(Record, frozen=True):
    """How a request failed, as a launch records it."""

    outcome: LaunchOutcome = "exit"
    exit_code: int | None = None
    signal: int | None = None


class WorkerProcess(Helper):
    """It is stopped between requests, so that its threads take nothing from another's turn."""

    def __init__(self, invocation: Invocation, cpu_affinity: Sequence[int] | None) -> None:
        self._python = invocation.program
        command = [invocation.program, *invocation.arguments[1:], str(os.getpid())]
        try:
            super().__init__(command, invocation.environment, invocation.cwd)
        except OSError as error:
            raise MissingError(
                f"cannot start {self._python}: {reason(error)}; choose another with --python"
            ) from None
        if cpu_affinity:
            os.sched_setaffinity(self.pid, cpu_affinity)
        self.ending: Ending | None = None
        self._is_idle = False
        self._last_output: tuple[Captured, Captured] | None = None

    def ask(
        self,
        request: dict[str, Any],
        reply_type: type[Reply],
        subject: str,
        timeout_s: float | None,
        blobs: Sequence[Any] = (),
    ) -> tuple[Reply, Blobs]:
        """`subject` names the request in a message. After a CsperfError, `ending` is set."""
        deadline = None if timeout_s is None else time.monotonic() + timeout_s
        self._is_idle = False
        self._signal_all(signal.SIGCONT)
        try:
            for piece in pieces(request, blobs):
                self.send(piece)
            header, received = read_message(lambda size: self.receive(size, deadline))
        except HelperTimeoutError:
            raise self._hung(subject, timeout_s or 0) from None
        except HelperDiedError as error:
            raise self._crashed(subject, error.returncode) from None
        self._signal_all(signal.SIGSTOP)
        self._is_idle = True
        if "refusal" in header or "raised" in header:
            self.ending = Ending(exit_code=1)
            raise LaunchError(header.get("refusal") or _exception_text(subject, header))
        return msgspec.convert(header, reply_type), received

    def output(self) -> tuple[Captured, Captured]:
        """Standard output and error since the last time, with what a failure has quoted."""
        output, self._last_output = self._last_output or self.take_output(), None
        return output

    def finish(self) -> None:
        """Lets it run its exit handlers, in which collectors write their last records."""
        self._last_request("exit", _EXIT_TIMEOUT_S)

    def close(self) -> None:
        if self._is_idle:
            self._last_request("clean_up", _CLEAN_UP_TIMEOUT_S)
        self._signal_all(signal.SIGKILL)
        super().close()

    def _last_request(self, name: str, timeout_s: float) -> None:
        self._is_idle = False
        self._signal_all(signal.SIGCONT)
        try:
            with contextlib.suppress(HelperDiedError, HelperTimeoutError):
                for piece in pieces({"do": name}):
                    self.send(piece)
                self.receive(1, time.monotonic() + timeout_s)
        finally:
            with contextlib.suppress(OSError):  # what it started would outlive it
                os.killpg(self.pid, signal.SIGKILL)

    def _signal_all(self, number: int) -> None:
        """Once the process has been waited for, its number may be another's."""
        if self._process.returncode is None:
            with contextlib.suppress(OSError):
                os.killpg(self.pid, number)

    def _said(self) -> str:
        self._last_output = self.take_output()
        # Python lists the frames from the inside out, so ours come last.
        own, _, ours = self._last_output[1].kept.partition(b'  File "<csperf')
        own = (
            own if ours else own.partition(f'  File "{os.path.dirname(WORKER_SCRIPT)}'.encode())[0]
        )
        return excerpt(own, _TRACEBACK_LINES // 2)

    def _hung(self, subject: str, timeout_s: float) -> CsperfError:
        self.ending = Ending("timeout")
        with contextlib.suppress(OSError, HelperDiedError, HelperTimeoutError):
            os.kill(self.pid, STACK_SIGNAL)
            self.receive(1, time.monotonic() + _STACK_TIMEOUT_S)
        self._signal_all(signal.SIGKILL)
        return TimeLimitError(
            f"{subject} was stopped at the limit of {timeout_s:g} s; raise --timeout, or look for "
            f"a hang{self._said()}"
        )

    def _crashed(self, subject: str, code: int) -> CsperfError:
        if code >= 0:
            self.ending = Ending(exit_code=code)
            return LaunchError(
                f"{self._python} exited with code {code} in {subject}; the function must not end "
                f"its process, and --python must be Python 3.8 or later{self._said()}"
            )
        self.ending = Ending("signal", signal=-code)
        fix = "it may have run out of memory" if -code == signal.SIGKILL else "fix the crash"
        return LaunchError(f"{subject} was killed by {signal_name(-code)}; {fix}{self._said()}")


def _exception_text(subject: str, header: dict[str, Any]) -> str:
    doing, fix = header["in"], "fix the function"
    if header["raised"] == "ModuleNotFoundError":
        fix = f"install the module for {header['python']}, or choose another with --python"
    elif doing != "the call":
        fix = "fix that"
    where = subject if doing in ("the call", subject) else doing
    lines = excerpt(header["traceback"].encode(errors="replace"), _TRACEBACK_LINES)
    return f"{where} raised {header['raised']}; {fix}{lines}"

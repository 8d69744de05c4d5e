"""Starts programs through the launcher process, which times them and cleans up after them."""

import errno
import os
import statistics
import struct
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from csperf.model.errors import LaunchError, MissingError
from csperf.model.launch import LaunchOutcome
from csperf.model.placement import Activity, Core
from csperf.model.record import Record
from csperf.model.run_record import LauncherKind
from csperf.native.parts import LAUNCHER
from csperf.system import python_launcher
from csperf.system.capture import Captured
from csperf.system.counters import Event, Reading
from csperf.system.helper import Helper, HelperDiedError, await_replies
from csperf.system.native_cache import native_path

_PADDING_VARIABLE = b"CSPERF_PADDING="
_EMPTY_PROGRAMS = ("/usr/bin/true", "/bin/true")
_COST_LASTS_S = 1.0
_recent_costs: dict[tuple[str, tuple[int, ...]], tuple[float, float | None]] = {}
_COST_SAMPLES = 9
_EVENT = struct.Struct("2q")
_READING = struct.Struct("3q")
_KILLED = (
    "csperf's launcher was killed; check that the program does not signal its parent and that the "
    "machine has memory to spare"
)


@dataclass(frozen=True)
class Invocation:
    """`program` is the file to execute; `arguments` start with the name that it sees."""

    program: str
    arguments: Sequence[str]
    environment: Mapping[str, str]
    cwd: str = "."
    stdin_file: str | None = None
    timeout_s: float | None = None
    keep_leftovers: bool = False
    keep_all_output: bool = False
    ok_exit: Sequence[int] = ()

    @cached_property
    def encoded(self) -> bytes:
        strings = [
            self.program,
            os.path.abspath(self.cwd),
            os.path.abspath(self.stdin_file or os.devnull),
            *self.arguments,
            *(f"{name}={value}" for name, value in self.environment.items()),
        ]
        return b"".join(os.fsencode(string) + b"\0" for string in strings)


class Usage(Record, frozen=True, gc=False):
    """`struct reply` of native/launcher.c."""

    failed_at: int
    error: int
    start_ns: int
    wall_ns: int
    wait_status: int
    timed_out: int
    leftovers: int
    user_us: int
    system_us: int
    peak_rss_kib: int
    minor_faults: int
    major_faults: int
    voluntary_switches: int
    involuntary_switches: int
    core: int


class Finished(Record, frozen=True, gc=False):
    usage: Usage
    stdout: Captured
    stderr: Captured
    readings: Sequence[Reading] = ()
    ok_exit: Sequence[int] = ()

    @property
    def returncode(self) -> int:
        """Negative for a signal."""
        return os.waitstatus_to_exitcode(self.usage.wait_status)

    @property
    def outcome(self) -> LaunchOutcome:
        if self.usage.timed_out:
            return "timeout"
        if self.usage.wait_status == 0 or self.returncode in self.ok_exit:
            return "ok"
        return "signal" if self.returncode < 0 else "exit"


class Launcher:
    """`limitation` says why the Python stand-by is in use, if it is."""

    def __init__(self, cpu_affinity: Sequence[int] | None = None) -> None:
        self.kind: LauncherKind = "native"
        self.limitation: str | None = None
        self.counters_are_cheap: bool | None = None
        self._is_waiting = False
        try:
            self._helper = Helper([str(native_path(LAUNCHER))])
        except (MissingError, OSError) as error:
            self.kind, self.limitation = "python", str(error)
            self._helper = Helper([sys.executable, "-I", "-S", python_launcher.__file__])
        self._placement = self.kind, tuple(cpu_affinity or ())
        if cpu_affinity:
            # Children inherit it, so they start on their CPUs and are not moved while timed.
            os.sched_setaffinity(self._helper.pid, cpu_affinity)

    def run(
        self, invocation: Invocation, padding_bytes: int | None = None, events: Sequence[Event] = ()
    ) -> Finished:
        self.start(invocation, padding_bytes, events)
        return self.finish(invocation, events)

    def start(
        self,
        invocation: Invocation,
        padding_bytes: int | None = None,
        events: Sequence[Event] = (),
        core: Core | None = None,
    ) -> None:
        strings = invocation.encoded
        if padding_bytes is not None:
            strings += _PADDING_VARIABLE + b"x" * padding_bytes + b"\0"
        header = python_launcher.REQUEST.pack(
            len(strings),
            len(invocation.arguments),
            len(invocation.environment) + (padding_bytes is not None),
            max(1, round(invocation.timeout_s * 1e6)) if invocation.timeout_s else 0,
            invocation.keep_leftovers,
            len(events),
            *((core.number, core.confined) if core else (-1, False)),
        )
        for event in events:
            header += _EVENT.pack(*event)
        self._helper.keeps_all_output = invocation.keep_all_output
        try:
            self._helper.send(header + strings)
        except HelperDiedError:
            raise LaunchError(_KILLED) from None
        self._is_waiting = True

    def watch(self) -> Activity | None:
        """Waits for the started program, and reads the states of its threads meanwhile."""
        from csperf.system.activity import watch  # only comparisons need it

        return watch(self._helper)

    def finish(self, invocation: Invocation, events: Sequence[Event] = ()) -> Finished:
        """Waits for the program that was started with these."""
        reply, self._is_waiting = python_launcher.REPLY, False
        try:
            answer = self._helper.receive(reply.size + len(events) * _READING.size)
        except HelperDiedError:
            raise LaunchError(_KILLED) from None
        usage = Usage(*reply.unpack_from(answer))
        if usage.failed_at:
            raise LaunchError(_explain(invocation, usage))
        readings = [Reading(*fields) for fields in _READING.iter_unpack(answer[reply.size :])]
        stdout, stderr = self._helper.take_output()
        return Finished(usage, stdout, stderr, readings, invocation.ok_exit)

    def launch_cost_ms(self, events: Sequence[Event] = ()) -> float | None:
        """The time that a program which does nothing is reported to take."""
        if (empty := _empty_program()) is None:
            return None
        times = (self.run(empty, events=events).usage.wall_ns for _ in range(_COST_SAMPLES))
        return statistics.median(times) / 1e6

    def recent_launch_cost_ms(self) -> float | None:
        """Measuring it anew for each short benchmark of a suite would take a fifth of its time."""
        measured_at, cost = _recent_costs.get(self._placement, (None, None))
        if measured_at is None or time.monotonic() - measured_at > _COST_LASTS_S:
            cost = self.launch_cost_ms()
            _recent_costs[self._placement] = time.monotonic(), cost
        return cost

    def try_events(self, events: Sequence[Event]) -> Sequence[Reading]:
        empty = _empty_program()
        return self.run(empty, events=events).readings if empty else ()

    def close(self) -> None:
        self._helper.close()


class Launchers:
    """Lets variants share a launcher. With one each, where the scheduler keeps it would count."""

    def __init__(self) -> None:
        self._started: dict[tuple[str, Sequence[int] | None], Launcher] = {}

    def get(self, purpose: str, cpu_affinity: tuple[int, ...] | None = None) -> Launcher:
        if (purpose, cpu_affinity) not in self._started:
            self._started[purpose, cpu_affinity] = Launcher(cpu_affinity)
        return self._started[purpose, cpu_affinity]

    def await_all(self) -> None:
        """For programs that run at once: waiting for one alone would let another's pipes fill."""
        await_replies([it._helper for it in self._started.values() if it._is_waiting])

    def close(self) -> None:
        while self._started:
            self._started.popitem()[1].close()


def _empty_program() -> Invocation | None:
    found = (path for path in _EMPTY_PROGRAMS if os.access(path, os.X_OK))
    return next((Invocation(path, [path], {}) for path in found), None)


def _explain(invocation: Invocation, usage: Usage) -> str:
    reason = os.strerror(usage.error)
    if usage.failed_at == python_launcher.AT_DIRECTORY:
        return f"cannot enter {invocation.cwd}: {reason}; check --cwd"
    if usage.failed_at == python_launcher.AT_INPUT:
        return f"cannot read {invocation.stdin_file}: {reason}; check --stdin-file"
    if usage.failed_at == python_launcher.AT_CORE:
        return f"cannot start it on the round's core: {reason}; use --placement free"
    fix = {
        errno.ENOEXEC: "a script needs a first line like #!/bin/sh",
        errno.EACCES: "it needs `chmod +x` and a file system that allows execution",
        errno.E2BIG: "pass fewer or shorter arguments",
    }.get(usage.error, "check that it runs by itself")
    if usage.error == errno.ENOENT and Path(invocation.cwd, invocation.program).exists():
        fix = "its interpreter is missing; check its #! line, which must not end in CRLF"
    return f"cannot start {invocation.arguments[0]}: {reason}; {fix}"

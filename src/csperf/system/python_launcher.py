"""Stands by for native/launcher.c where there is no C compiler, and speaks its protocol.

It runs as a bare script, so it imports nothing from csperf. Its children inherit the
interpreter's peak memory, so it reports none. It is never asked for counters, nor to start a
program on a core without confining it there.
"""

import contextlib
import os
import signal
import struct
import sys
import time
from types import FrameType

REQUEST = struct.Struct("8q")
REPLY = struct.Struct("15q")
AT_DIRECTORY, AT_INPUT, AT_FORK, AT_EXEC, AT_CORE = 1, 2, 3, 4, 5

_GRACE_S = 0.5
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def _kill_children() -> int:
    killed = 0
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(OSError, IndexError), open(f"/proc/{pid}/stat", "rb") as stat:
            if int(stat.read().rpartition(b")")[2].split()[1]) == os.getpid():
                os.kill(pid, signal.SIGKILL)
                os.waitpid(pid, 0)
                killed += 1
    return killed


def _kill_leftovers() -> int:
    try:
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass
    except ChildProcessError:
        return 0
    return sum(iter(_kill_children, 0))


def _launch(
    strings: list[bytes], argument_count: int, timeout_us: int, keep_leftovers: int, core: int
) -> list[int]:
    program, directory, input_file, *rest = strings
    environment = dict(variable.split(b"=", 1) for variable in rest[argument_count:])
    child = stop_attempts = 0

    def on_alarm(_number: int, _frame: FrameType | None) -> None:
        nonlocal stop_attempts
        if child:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child, signal.SIGKILL if stop_attempts else signal.SIGTERM)
            stop_attempts += 1

    signal.signal(signal.SIGALRM, on_alarm)
    stage, usable_cores = AT_DIRECTORY, os.sched_getaffinity(0)
    try:
        os.chdir(directory)
        stage = AT_INPUT
        with open(input_file, "rb") as stdin:
            os.dup2(stdin.fileno(), 0)
        for output in (1, 2):
            os.set_blocking(output, True)
        if core >= 0:
            stage = AT_CORE
            os.sched_setaffinity(0, [core])
        stage = AT_EXEC
        signal.setitimer(signal.ITIMER_REAL, timeout_us / 1e6, _GRACE_S)
        start_ns = time.monotonic_ns()
        child = os.posix_spawn(
            program,
            rest[:argument_count],
            environment,
            setpgroup=0,
            setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),
        )
        _, status, usage = os.wait4(child, 0)
        wall_ns = time.monotonic_ns() - start_ns
    except OSError as error:
        return [stage, error.errno or 0, *[0] * 13]
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        if core >= 0:
            os.sched_setaffinity(0, usable_cores)
    leftovers = 0 if keep_leftovers and not stop_attempts else _kill_leftovers()
    return [
        *(0, 0, start_ns, wall_ns, status, stop_attempts, leftovers),
        *(round(usage.ru_utime * 1e6), round(usage.ru_stime * 1e6), -1),
        *(usage.ru_minflt, usage.ru_majflt, usage.ru_nvcsw, usage.ru_nivcsw, core),
    ]


def _serve(requests_fd: int, replies_fd: int) -> None:
    import ctypes  # csperf itself imports this module only for the protocol

    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    libc = ctypes.CDLL(None)
    libc.prctl(_PR_SET_CHILD_SUBREAPER, 1)
    libc.prctl(_PR_SET_PDEATHSIG, signal.SIGTERM)
    os.set_inheritable(requests_fd, False)
    os.set_inheritable(replies_fd, False)
    try:
        with open(requests_fd, "rb") as requests:
            while header := requests.read(REQUEST.size):
                size, argument_count, _, timeout_us, keeps, _, core, _ = REQUEST.unpack(header)
                strings = requests.read(size).split(b"\0")[:-1]
                reply = _launch(strings, argument_count, timeout_us, keeps, core)
                os.write(replies_fd, REPLY.pack(*reply))
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        _kill_leftovers()


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))

"""The entry point. It imports next to nothing until Ctrl-C can no longer give a traceback."""

import _signal  # type: ignore[import-not-found,unused-ignore]  # `signal` takes 1 ms to import
import atexit
import gc
import os
import sys


def main() -> None:
    if sys.platform == "linux":
        # They wait until the command is loaded, and can answer them like any later one.
        _signal.pthread_sigmask(
            _signal.SIG_BLOCK, (_signal.SIGINT, _signal.SIGTERM, _signal.SIGHUP)
        )
        # One of our pipes would otherwise take the place of a closed standard stream.
        while (descriptor := os.open(os.devnull, os.O_RDWR)) <= 2:
            os.set_inheritable(descriptor, True)
        os.close(descriptor)
    # Most objects are made at start-up and live to the end, so collecting early only costs time.
    gc.set_threshold(200_000)
    if sys.argv[1:] in (["--help"], ["-h"], ["--version"]):
        from csperf.cli.group import group

        group(prog_name="csperf")
    from csperf.cli.exits import run_to_exit_code

    exit_code = run_to_exit_code(sys.argv[1:])
    atexit.register(_exit_without_teardown, exit_code)
    sys.exit(exit_code)


def _exit_without_teardown(exit_code: int) -> None:
    """Freeing every module and record takes 20 ms, and the kernel does it anyway.

    Python has joined the threads by now. This is the first exit handler, and runs the others.
    """
    atexit.unregister(_exit_without_teardown)
    atexit._run_exitfuncs()
    try:
        for stream in filter(None, (sys.stdout, sys.stderr)):
            stream.flush()
    except (OSError, ValueError):
        return  # Python reports it
    os._exit(exit_code)

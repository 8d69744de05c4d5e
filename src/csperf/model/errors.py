"""Failures that the user can act on. Any other exception is a bug and keeps its traceback."""

import signal
from collections.abc import Iterable
from enum import IntEnum


class ExitCode(IntEnum):
    DONE = 0
    FAILED = 1
    USAGE = 2
    REGRESSION = 3
    UNPROVEN = 4
    OUTPUTS_DIFFER = 5
    INCONCLUSIVE = 6


class CsperfError(Exception):
    """Its message names the cause and the fix."""

    exit_code: int = ExitCode.FAILED
    code = "failed"


class UsageError(CsperfError):
    exit_code = ExitCode.USAGE
    code = "usage"


class MissingError(CsperfError):
    """A file, tool or device is not there."""

    code = "missing"


class BuildError(CsperfError):
    code = "build_failed"


class LaunchError(CsperfError):
    code = "launch_failed"


class TimeLimitError(CsperfError):
    code = "timeout"


class WrongDeviceError(CsperfError):
    code = "wrong_device"


class UnprovenError(CsperfError):
    exit_code = ExitCode.UNPROVEN
    code = "unproven"


class WrongAnswerError(CsperfError):
    """The output is not known to be that of --expect or --reference."""

    exit_code = ExitCode.OUTPUTS_DIFFER
    code = "wrong_answer"


class ReferenceFailedError(CsperfError):
    """--reference gave no usable answer, which is no fault of the kernel."""

    code = "reference_failed"


class SkippedError(CsperfError):
    code = "skipped"


class NoMetricError(CsperfError):
    code = "no_metric"


class StorageError(CsperfError):
    code = "storage"


class Interrupted(BaseException):
    """A signal asked csperf to stop. Like KeyboardInterrupt, it passes `except Exception`."""

    code = "interrupted"

    def __init__(self, signal_number: int) -> None:
        super().__init__(f"interrupted by {signal.Signals(signal_number).name}")
        self.exit_code = 128 + signal_number


def worst_exit_code(codes: Iterable[int]) -> int:
    """When several apply. One that is not listed is a signal's, and comes first."""
    order = (
        ExitCode.DONE,
        ExitCode.INCONCLUSIVE,
        ExitCode.REGRESSION,
        ExitCode.OUTPUTS_DIFFER,
        ExitCode.UNPROVEN,
        ExitCode.FAILED,
    )
    ranks = {int(code): rank for rank, code in enumerate(order)}
    return int(max(codes, key=lambda code: ranks.get(code, len(ranks)), default=ExitCode.DONE))

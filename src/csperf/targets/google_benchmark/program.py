"""Launches a Google Benchmark program: to list its benchmarks, or to time one."""

import contextlib
import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from csperf.model.benchmark_filter import exact_filter
from csperf.model.errors import CsperfError, LaunchError, TimeLimitError
from csperf.model.placement import Core
from csperf.model.text import excerpt, signal_name
from csperf.system.launcher import Finished, Invocation
from csperf.targets.google_benchmark.flags import user_flags, with_flags
from csperf.targets.google_benchmark.report import Result, UnreadableReportError, read_report
from csperf.targets.job import Job

OR_WHOLE = "or time the whole process with --harness none"
_NO_MATCH = b"Failed to match any benchmarks"
# What a library before 1.8 says of a count.
_COUNT_REFUSED = b"is expected to be a double"
# One untimed iteration, so that a first use's cost does not end the library's search for a count.
_ONE_WARM_UP = {"min_warmup_time": "1e-9"}


class Program:
    """`invocation` gives the command as it is now, since that changes with the code layout."""

    def __init__(
        self,
        job: Job,
        invocation: Callable[[], Invocation],
        run: Callable[[Invocation, Core | None], Finished],
    ) -> None:
        self._plan, self._invocation, self._run = job.plan, invocation, run
        self.flags = user_flags(invocation(), job.plan.shell)
        scratch = tempfile.TemporaryDirectory(prefix="csperf-report-", ignore_cleanup_errors=True)
        job.resources.on_close(scratch.cleanup)
        self._report = Path(scratch.name, "report.json")
        probe = run(self._with(list_tests="true", min_time="1x"), None)
        self.takes_counts = _COUNT_REFUSED not in _said(probe)

    def seconds(self, seconds: float) -> str:
        """As this version's --benchmark_min_time takes them."""
        return f"{seconds:.6g}{'s' * self.takes_counts}"

    def listing(self, pattern: str) -> list[str]:
        """The names that match, among whatever else the program prints."""
        flags = {"filter": pattern, "format": "console", "min_time": self.seconds(1e-9)}
        finished = self._run(self._with(list_tests="true", **flags), None)
        if b"Could not compile benchmark re" in _said(finished):
            raise LaunchError(f"--benchmark_filter={pattern} is no regular expression; correct it")
        if finished.outcome != "ok" and not matched_nothing(finished):
            raise self.failure("the listing of its benchmarks", finished, OR_WHOLE)
        lines = os.fsdecode(finished.stdout.searchable()).split("\n")
        return [line for line in lines if line.strip() and "\0" not in line]

    def alone(self, name: str, seconds: float) -> Invocation:
        length = self.seconds(seconds)
        return self._with(filter=exact_filter(name), min_time=length, repetitions="1")

    def time(
        self, name: str, length: str, repetitions: int, warms_up: bool, core: Core | None = None
    ) -> Finished:
        """`results` then reads its report."""
        self._report.unlink(missing_ok=True)
        flags = {
            "filter": exact_filter(name),
            "min_time": length,
            "repetitions": str(repetitions),
            "out": str(self._report),
            "out_format": "json",
        }
        defaults = _ONE_WARM_UP if warms_up and not self.flags.has_warm_up else {}
        return self._run(with_flags(self._invocation(), self._plan.shell, flags, defaults), core)

    def results(self, name: str, finished: Finished) -> list[Result]:
        content = b""
        with contextlib.suppress(FileNotFoundError):
            content = self._report.read_bytes()
        try:
            return read_report(content, name)
        except UnreadableReportError as error:
            raise LaunchError(
                f"the program {error}; let the --benchmark flags that csperf adds reach "
                f"benchmark::Initialize, {OR_WHOLE}{excerpt(finished.stderr.kept)}"
            ) from None

    def ending(self, finished: Finished) -> str:
        if finished.outcome == "timeout":
            return f"was stopped at the --timeout of {self._plan.timeout_s:g} s"
        if finished.returncode < 0:
            return f"was killed by {signal_name(-finished.returncode)}"
        return f"exited with code {finished.returncode}"

    def failure(self, subject: str, finished: Finished, or_else: str = "") -> CsperfError:
        error = TimeLimitError if finished.outcome == "timeout" else LaunchError
        fix = ", ".join(filter(None, ("fix the program or its arguments", or_else)))
        said = excerpt(finished.stderr.kept or finished.stdout.kept)
        return error(f"{subject} {self.ending(finished)}; {fix}{said}")

    def _with(self, **flags: str) -> Invocation:
        return with_flags(self._invocation(), self._plan.shell, flags)


def matched_nothing(finished: Finished) -> bool:
    return _NO_MATCH in _said(finished)


def _said(finished: Finished) -> bytes:
    return finished.stderr.kept + finished.stdout.kept

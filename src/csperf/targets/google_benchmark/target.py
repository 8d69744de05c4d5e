"""The Target for a Google Benchmark program: one sample is a launch of each of its benchmarks."""

import contextlib
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean

from msgspec.structs import replace

from csperf.model.benchmark_filter import exact_filter
from csperf.model.errors import CsperfError, LaunchError, TimeLimitError
from csperf.model.launch import BenchmarkSample, Launch, Role
from csperf.model.placement import Core
from csperf.model.run_record import Benchmark, Harness
from csperf.model.text import excerpt, signal_name
from csperf.options.errors import OptionError
from csperf.system.launcher import Finished, Invocation
from csperf.targets.google_benchmark.flags import user_flags, with_flags
from csperf.targets.google_benchmark.pacing import PILOT_S, Pace
from csperf.targets.google_benchmark.report import (
    Result,
    Timed,
    UnreadableReportError,
    Untimed,
    read_report,
)
from csperf.targets.job import Job
from csperf.targets.meters import Metered
from csperf.targets.process_target import PADDING_RANGE, ProcessTarget

_NO_MATCH = b"Failed to match any benchmarks"
# What a library before 1.8 says of a count.
_COUNT_REFUSED = b"is expected to be a double"
# One untimed iteration, so that a first use's cost does not end the library's search for a count.
_ONE_WARM_UP = {"min_warmup_time": "1e-9"}
_OR_WHOLE = "or time the whole process with --harness none"


class BenchmarkTarget(ProcessTarget):
    """It lists the benchmarks, and launches each once to learn its speed, when it is made.

    A launch selects by the name as listed. Results go by names that are made distinct.
    """

    def __init__(self, job: Job, invocation: Invocation) -> None:
        _refuse_output_checks(job)
        job.output.answers = None
        super().__init__(job, invocation)
        job.findings.launch_cost_ms = None  # the times leave the launch out
        self.flags = user_flags(invocation, job.plan.shell)
        scratch = tempfile.TemporaryDirectory(prefix="csperf-report-", ignore_cleanup_errors=True)
        job.resources.on_close(scratch.cleanup)
        self._report = Path(scratch.name, "report.json")
        # By the name of the first benchmark of each launch.
        self.paces: dict[str, Pace] = {}
        self._listed_as: dict[str, str] = {}
        self._launched_with: dict[str, list[Benchmark]] = {}
        self._parallel: set[str] = set()
        self._round: dict[str, BenchmarkSample] = {}
        self._processes: list[Finished] = []
        job.display.stage("Listing benchmarks")
        self._takes_counts = self._library_takes_counts()
        self.harness = Harness(exact_iterations=self._takes_counts, benchmarks=self._discover())
        job.findings.harness = self.harness
        if not self.paces:
            first = self.harness.benchmarks[0]
            raise LaunchError(f"no benchmark gave a time; {first.name}: {first.message}")

    def steer_by_time(self) -> None:
        """Like a variant whose library takes no count, so that both are launched alike."""
        self._job.findings.harness = self.harness = replace(self.harness, exact_iterations=False)

    def rename(self, name: str) -> None:
        """Its only benchmark."""
        (benchmark,) = self.harness.benchmarks
        renamed = replace(benchmark, name=name)
        self._job.findings.harness = self.harness = replace(self.harness, benchmarks=(renamed,))
        self.paces = {name: self.paces[benchmark.name]}
        self._listed_as = {name: self._listed_as[benchmark.name]}
        self._launched_with = {name: [renamed]}
        self._parallel = {name for _ in self._parallel}

    def is_parallel(self, name: str) -> bool:
        return name in self._parallel

    def invocation_for(self, benchmark: str, seconds: float) -> Invocation:
        """Runs only that benchmark for about so long, as a profiler needs."""
        flags = {"min_time": self._time_text(seconds), "repetitions": "1"}
        return self._with(filter=exact_filter(self._listed_as[benchmark]), **flags)

    def sample_on(self, role: Role, core: Core | None, watched: bool) -> Iterator[Launch]:
        for name in self._random.sample(list(self.paces), len(self.paces)):
            yield from self.launch(name, role, core)
        yield from self.finish_round(role, core)

    def launch(self, name: str, role: Role, core: Core | None) -> Iterator[Launch]:
        """A part of a round. It yields a launch only if that failed, and then raises."""
        pace, expected = self.paces[name], self._launched_with[name]
        is_exact = self.harness.exact_iterations
        length = f"{pace.count}x" if is_exact else self._time_text(pace.min_time())
        warms_up = not (is_exact or pace.is_slow)
        finished = self._time(self._listed_as[name], length, pace.repetitions, warms_up, core)
        if finished.outcome != "ok":
            yield self._recorded(self._invocation, role, 0, core, Metered(finished, None))[0]
            raise self._failure(name, finished)
        results = self._read(self._listed_as[name], finished)
        if len(results) != len(expected):
            raise LaunchError(f"the number of benchmarks named {name} changed; make it steady")
        counts = []
        for benchmark, result in zip(expected, results, strict=True):
            if benchmark.outcome != "ok":
                continue
            if isinstance(result, Untimed):
                raise LaunchError(
                    f"{benchmark.name} gave a time at first, and then none ({result.message}); fix "
                    "it, or leave it out with --benchmark_filter=-REGEX"
                )
            label = result.sample.label
            self._round[benchmark.name] = replace(result.sample, label=label and self._safe(label))
            counts += [result.count] if result.count else []
        if counts and not is_exact:
            pace.steer(min(counts))
        self._processes.append(finished)

    def finish_round(self, role: Role, core: Core | None) -> Iterator[Launch]:
        samples = {name: self._round[name] for name in self.harness.measured}
        usages = [finished.usage for finished in self._processes]
        self._round, self._processes = {}, []
        real_ms, cpu_ms = geometric_means(samples)
        peak_kib = max(usage.peak_rss_kib for usage in usages)
        yield Launch(
            role=role,
            start_ns=usages[0].start_ns,
            wall_time_ms=real_ms,
            # The library gives only the sum of the two.
            user_time_ms=cpu_ms,
            system_time_ms=None if cpu_ms is None else 0.0,
            peak_rss_bytes=peak_kib * 1024 if peak_kib >= 0 else None,
            exit_code=0,
            leftover_processes=sum(usage.leftovers for usage in usages),
            layout=self._layout,
            core=core,
            benchmarks=samples,
        )

    def _library_takes_counts(self) -> bool:
        finished = self._run(self._with(list_tests="true", min_time="1x"))
        return _COUNT_REFUSED not in _said(finished)

    def _discover(self) -> tuple[Benchmark, ...]:
        lines = self._list(self.flags.filter or ".")
        found: list[Benchmark] = []
        unmatched = []
        for listed in dict.fromkeys(lines):
            if (results := self._pilot(listed)) is None:
                unmatched += [listed] * lines.count(listed)
            else:
                found += self._note(listed, *results, taken=[it.name for it in found] + lines)
        # What the program prints of its own is no benchmark, and it prints as much with none.
        if unmatched and len(unmatched) > len(self._list("^$")):
            raise LaunchError(
                f"it lists {unmatched[-1]!r}, but no filter selects that; rename it, {_OR_WHOLE}"
            )
        if not found:
            fix = "check --benchmark_filter" if self.flags.filter else "register one"
            raise LaunchError(f"the program lists no benchmark; {fix}, {_OR_WHOLE}")
        return tuple(found)

    def _list(self, pattern: str) -> list[str]:
        flags = {"format": "console", "min_time": self._time_text(PILOT_S)}
        finished = self._run(self._with(list_tests="true", filter=pattern, **flags))
        if b"Could not compile benchmark re" in finished.stderr.kept:
            raise LaunchError(f"--benchmark_filter={pattern} is no regular expression; correct it")
        if finished.outcome != "ok" and _NO_MATCH not in _said(finished):
            raise self._failure("the listing of its benchmarks", finished, _OR_WHOLE)
        lines = os.fsdecode(finished.stdout.searchable()).split("\n")
        return [line for line in lines if line.strip() and "\0" not in line]

    def _pilot(self, listed: str) -> tuple[Sequence[Result], Finished] | None:
        """None if no benchmark has that name. One that crashes costs the others nothing."""
        finished = self._time(listed, self._time_text(PILOT_S), 1, warms_up=True)
        if _NO_MATCH in _said(finished):
            return None
        if finished.outcome != "ok":
            return [Untimed("error", f"it {self._ending(finished)}")], finished
        return self._read(listed, finished), finished

    def _note(
        self, listed: str, results: Sequence[Result], finished: Finished, taken: list[str]
    ) -> list[Benchmark]:
        benchmarks: list[Benchmark] = []
        for result in results:
            name = stem = self._safe(listed)
            number = 1
            while name in self._listed_as or (name != listed and name in taken):
                number += 1
                name = f"{stem} #{number}"
            self._listed_as[name] = listed
            benchmark = Benchmark(name=name, manual_time="/manual_time" in listed)
            if isinstance(result, Untimed):
                message = self._safe(result.message)
                benchmark = replace(benchmark, outcome=result.outcome, message=message)
            benchmarks.append(benchmark)
        if timed := [result for result in results if isinstance(result, Timed)]:
            name, usage = benchmarks[0].name, finished.usage
            self.paces[name] = Pace.after(timed, usage.wall_ns / 1e9, self.flags)
            self._launched_with[name] = benchmarks
            is_busy = (usage.user_us + usage.system_us) * 1e3 > 1.1 * usage.wall_ns
            if is_busy or any(result.threads > 1 for result in timed):
                self._parallel.add(name)
        return benchmarks

    def _time(
        self, listed: str, length: str, repetitions: int, warms_up: bool, core: Core | None = None
    ) -> Finished:
        self._report.unlink(missing_ok=True)
        flags = {
            "filter": exact_filter(listed),
            "min_time": length,
            "repetitions": str(repetitions),
            "out": str(self._report),
            "out_format": "json",
        }
        defaults = _ONE_WARM_UP if warms_up and not self.flags.has_warm_up else {}
        return self._run(with_flags(self._invocation, self._job.plan.shell, flags, defaults), core)

    def _read(self, listed: str, finished: Finished) -> list[Result]:
        content = b""
        with contextlib.suppress(FileNotFoundError):
            content = self._report.read_bytes()
        try:
            return read_report(content, listed)
        except UnreadableReportError as error:
            raise LaunchError(
                f"the program {error}; let the --benchmark flags that csperf adds reach "
                f"benchmark::Initialize, {_OR_WHOLE}{excerpt(finished.stderr.kept)}"
            ) from None

    def _with(self, **flags: str) -> Invocation:
        return with_flags(self._invocation, self._job.plan.shell, flags)

    def _run(self, invocation: Invocation, core: Core | None = None) -> Finished:
        self._prepare()
        self._launcher.start(invocation, self._random.randrange(PADDING_RANGE), (), core)
        return self._launcher.finish(invocation)

    def _time_text(self, seconds: float) -> str:
        return f"{seconds:.6g}{'s' * self._takes_counts}"

    def _safe(self, text: str) -> str:
        return self._job.folder.secrets.in_message(os.fsencode(text).decode(errors="replace"))

    def _ending(self, finished: Finished) -> str:
        if finished.outcome == "timeout":
            return f"was stopped at the --timeout of {self._job.plan.timeout_s:g} s"
        if finished.returncode < 0:
            return f"was killed by {signal_name(-finished.returncode)}"
        return f"exited with code {finished.returncode}"

    def _failure(self, subject: str, finished: Finished, or_else: str = "") -> CsperfError:
        error = TimeLimitError if finished.outcome == "timeout" else LaunchError
        fix = ", ".join(filter(None, ("fix the program or its arguments", or_else)))
        said = excerpt(finished.stderr.kept or finished.stdout.kept)
        return error(f"{subject} {self._ending(finished)}; {fix}{said}")


def geometric_means(samples: Mapping[str, BenchmarkSample]) -> tuple[float, float | None]:
    """Of the real times and of the CPU times. A coarse CPU clock may have shown none."""
    cpu = [sample.cpu_ms for sample in samples.values()]
    real_ms = geometric_mean(sample.real_ms for sample in samples.values())
    return real_ms, geometric_mean(cpu) if all(cpu) else None


def _said(finished: Finished) -> bytes:
    return finished.stderr.kept + finished.stdout.kept


def _refuse_output_checks(job: Job) -> None:
    if job.plan.expect or (job.output.answers and job.output.answers.has_files):
        raise OptionError(
            "a Google Benchmark program is launched once for each benchmark, and gives only "
            "times, so {expect} and {check_file} cannot apply; leave them out, or add {harness} "
            "none"
        )

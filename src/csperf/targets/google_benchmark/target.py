"""The Target for a Google Benchmark program: one sample is a launch of each of its benchmarks."""

from collections.abc import Iterator, Mapping
from statistics import geometric_mean

from msgspec.structs import replace

from csperf.model.errors import LaunchError
from csperf.model.launch import BenchmarkSample, Launch, Role
from csperf.model.placement import Core
from csperf.model.run_record import Harness
from csperf.options.errors import OptionError
from csperf.system.launcher import Finished, Invocation, Usage
from csperf.targets.google_benchmark.discovery import Selection, discover, storable
from csperf.targets.google_benchmark.pacing import Pace
from csperf.targets.google_benchmark.program import Program
from csperf.targets.google_benchmark.report import Untimed
from csperf.targets.job import Job
from csperf.targets.meters import Metered
from csperf.targets.process_target import PADDING_RANGE, ProcessTarget


class BenchmarkTarget(ProcessTarget):
    """Making it lists the benchmarks, and launches each to learn its speed."""

    def __init__(self, job: Job, invocation: Invocation) -> None:
        _refuse_output_checks(job)
        job.output.answers = None
        super().__init__(job, invocation)
        job.findings.launch_cost_ms = None  # the times leave the launch out
        job.display.stage("Listing benchmarks")
        self._program = Program(job, lambda: self._invocation, self._run)
        self.flags = self._program.flags
        self._selections = discover(self._program, job.folder.secrets)
        self._describe(self._program.takes_counts)
        if not self.paces:
            first = self.harness.benchmarks[0]
            raise LaunchError(f"no benchmark gave a time; {first.name}: {first.message}")
        self._round: dict[str, BenchmarkSample] = {}
        self._usages: list[Usage] = []

    def steer_by_time(self) -> None:
        """Like a variant whose library takes no count, so that both are launched alike."""
        self._describe(exact_iterations=False)

    def rename(self, name: str) -> None:
        """Its only benchmark."""
        (selection,) = self._selections
        selection.benchmarks = [replace(selection.benchmarks[0], name=name)]
        self._describe(self.harness.exact_iterations)

    def is_parallel(self, name: str) -> bool:
        return name in self._by_name and self._by_name[name].is_parallel

    def invocation_for(self, benchmark: str, seconds: float) -> Invocation:
        """Runs only that benchmark for about so long, as a profiler needs."""
        return self._program.alone(self._by_name[benchmark].listed, seconds)

    def sample_on(self, role: Role, core: Core | None, watched: bool) -> Iterator[Launch]:
        for name in self._random.sample(list(self.paces), len(self.paces)):
            yield from self.launch(name, role, core)
        yield from self.finish_round(role, core)

    def launch(self, name: str, role: Role, core: Core | None) -> Iterator[Launch]:
        """A part of a round. It yields a launch only if that failed, and then raises."""
        program, selection, pace = self._program, self._by_name[name], self.paces[name]
        is_exact = self.harness.exact_iterations
        length = f"{pace.count}x" if is_exact else program.seconds(pace.min_time())
        warms_up = not (is_exact or pace.is_slow)
        finished = program.time(selection.listed, length, pace.repetitions, warms_up, core)
        if finished.outcome != "ok":
            yield self._recorded(self._invocation, role, 0, core, Metered(finished, None))[0]
            raise program.failure(name, finished)
        counts = self._keep_samples(selection, finished)
        if counts and not is_exact:
            pace.steer(min(counts))
        self._usages.append(finished.usage)

    def finish_round(self, role: Role, core: Core | None) -> Iterator[Launch]:
        samples, usages = {name: self._round[name] for name in self.harness.measured}, self._usages
        self._round, self._usages = {}, []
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

    def _describe(self, exact_iterations: bool) -> None:
        named = [(benchmark, it) for it in self._selections for benchmark in it.benchmarks]
        benchmarks = tuple(benchmark for benchmark, _ in named)
        self.harness = Harness(exact_iterations=exact_iterations, benchmarks=benchmarks)
        self._job.findings.harness = self.harness
        self._by_name = {benchmark.name: selection for benchmark, selection in named}
        # One for each launch of a round, by the name of its first benchmark.
        self.paces: dict[str, Pace] = {
            it.benchmarks[0].name: it.pace for it in self._selections if it.pace
        }

    def _keep_samples(self, selection: Selection, finished: Finished) -> list[int]:
        """Returns the counts of iterations that are known."""
        results = self._program.results(selection.listed, finished)
        if len(results) != len(selection.benchmarks):
            raise LaunchError(f"the number of benchmarks named {selection.listed} varies; fix it")
        counts = []
        for benchmark, result in zip(selection.benchmarks, results, strict=True):
            if benchmark.outcome != "ok":
                continue
            if isinstance(result, Untimed):
                raise LaunchError(
                    f"{benchmark.name} gave a time at first, and then none ({result.message}); fix "
                    "it, or leave it out with --benchmark_filter=-REGEX"
                )
            label = result.sample.label and storable(result.sample.label, self._job.folder.secrets)
            self._round[benchmark.name] = replace(result.sample, label=label)
            counts += [result.count] if result.count else []
        return counts

    def _run(self, invocation: Invocation, core: Core | None) -> Finished:
        self._prepare()
        self._launcher.start(invocation, self._random.randrange(PADDING_RANGE), (), core)
        return self._launcher.finish(invocation)


def geometric_means(samples: Mapping[str, BenchmarkSample]) -> tuple[float, float | None]:
    """Of the real times and of the CPU times. A coarse CPU clock may have shown none."""
    cpu = [sample.cpu_ms for sample in samples.values()]
    real_ms = geometric_mean(sample.real_ms for sample in samples.values())
    return real_ms, geometric_mean(cpu) if all(cpu) else None


def _refuse_output_checks(job: Job) -> None:
    if job.plan.expect or (job.output.answers and job.output.answers.has_files):
        raise OptionError(
            "a Google Benchmark program is launched once for each benchmark, and gives only "
            "times, so {expect} and {check_file} cannot apply; leave them out, or add {harness} "
            "none"
        )
    if job.output.has_tolerances:
        raise OptionError(
            "a Google Benchmark program's only answers are its labels, which must be equal, so "
            "{rtol}, {atol} and {ignore_output} cannot apply; leave them out"
        )

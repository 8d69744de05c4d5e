"""The Target for whole programs: each sample is one process."""

import functools
import random
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Protocol

import msgspec

from csperf.model.answers import EXIT_CODE, STDERR, STDOUT
from csperf.model.errors import LaunchError
from csperf.model.launch import Launch, Role
from csperf.model.metrics import metric_for
from csperf.model.placement import Core
from csperf.system.launcher import Finished, Invocation, Launcher
from csperf.targets.harness import warn_of_fixed_time
from csperf.targets.job import Job
from csperf.targets.meters import Metered, Meters
from csperf.targets.phases import InlinePhases
from csperf.targets.preparation import Preparation

# Where the stack starts, and so how it is aligned, follows from the environment's size.
PADDING_RANGE = 4096


class Tracer(Protocol):
    """Adds a traced launch after each trial."""

    def next_invocation(self) -> Invocation | None:
        """None if no more launches are to be traced."""
        ...

    def attach(self, launch: Launch) -> Launch | None:
        """Adds what was traced to the launch that has just ended. None to make it again."""
        ...

    def check(self, launch: Launch) -> None:
        """Raises if the trace shows that the run is not the one asked for."""
        ...


class ProcessTarget:
    def __init__(
        self,
        job: Job,
        invocation: Invocation,
        tracer: Tracer | None = None,
        phases: InlinePhases | None = None,
    ) -> None:
        self._job = job
        self._invocation = phases.instrument(invocation) if phases else invocation
        self.as_built = self._invocation
        self.relinked_program: str | None = None
        self._layout: int | None = None
        self._in_layout = {0: self._invocation}
        self._sharing: list[Launcher] = []
        self._finish_shared: Callable[[], tuple[Launch, bytes]]
        self._phases = phases
        self._tracer = tracer
        self._random = random.Random(job.plan.seed)
        self._preparation = Preparation(job)
        self._counts: dict[Role, int] = {"warmup": 0, "trial": 0}
        self._launcher = job.resources.launchers.get("measure", job.plan.cpu_affinity)
        job.findings.launcher = self._launcher.kind
        job.findings.launch_cost_ms = self._launcher.recent_launch_cost_ms()
        self._meters = Meters(job, self._launcher)
        self._build_metrics = None
        if any(metric_for(choice).of_build for choice in job.plan.metrics):
            from csperf.targets.build_metrics import BuildMetrics  # kept out of start-up

            self._build_metrics = BuildMetrics(job)
        if self._launcher.limitation:
            job.warn(
                "python_launcher",
                "Launches were started from Python, which adds to short times and hides peak "
                f"memory, because {self._launcher.limitation}.",
            )
        untraced = functools.partial(self._try_untimed, invocation)
        if job.output.answers and (updated := job.output.answers.files_updated_in_place(untraced)):
            job.warn(
                "check_file_is_input",
                f"Each launch began with a copy of your {updated[0]}, since the baseline gave "
                "another result without it. If it is only an output, remove it first.",
            )

    @property
    def can_start_unconfined(self) -> bool:
        return self._launcher.kind == "native"

    def use_program(self, path: str, layout: int) -> None:
        """Later launches execute this file in place of the built one, in that code layout."""
        executable, original = self._job.findings.executable, self.as_built
        built = self._job.resolve([executable.path] if executable else [])
        if original.program in built:  # it keeps its name in argv[0]
            self._invocation = replace(original, program=path)
        else:  # a shell starts it
            words = [path if word in built else word for word in original.arguments]
            self._invocation = replace(original, arguments=words)
        self._layout, self._in_layout[layout] = layout, self._invocation
        self.relinked_program = path

    def return_to_layout(self, layout: int) -> tuple[int, Invocation]:
        """To one that it has run in, or else to the program as linked."""
        layout = layout if layout in self._in_layout else 0
        self._invocation = self._in_layout[layout]
        return layout, self._invocation

    def run_untimed(self, invocation: Invocation, core: Core | None) -> Finished:
        """After the last trial, and prepared like one. Nothing of it is recorded."""
        self._prepare()
        self._launcher.start(invocation, self._random.randrange(PADDING_RANGE), (), core)
        finished = self._launcher.finish(invocation)
        if self._phases:
            self._phases.discard()
        return finished

    def sample(self, role: Role) -> Iterator[Launch]:
        return self.sample_on(role, None, watched=False)

    def sample_on(self, role: Role, core: Core | None, watched: bool) -> Iterator[Launch]:
        self._counts[role] += 1
        launch, said = self._launch(self._invocation, role, core, watched)
        launch = self._phases.attach(launch) if self._phases else launch
        yield self._build_metrics.attach(launch) if self._build_metrics else launch
        self._require_success(launch, said)
        while role == "trial" and self._tracer and (traced := self._tracer.next_invocation()):
            launch, said = self._launch(traced, role)
            if traced_launch := self._tracer.attach(msgspec.structs.replace(launch, timed=False)):
                yield traced_launch
                self._require_success(traced_launch, said)
                self._tracer.check(traced_launch)
                return

    def prepare_shared(self, count: int) -> None:
        """Programs that run at once need a launcher each. Those go by turn, and not by variant."""
        launchers, cpus = self._job.resources.launchers, self._job.plan.cpu_affinity
        self._sharing = [launchers.get(f"share {turn}", cpus) for turn in range(count)]
        self._prepare()

    def start_shared(self, core: Core, turn: int) -> None:
        invocation, padding = self._invocation, self._random.randrange(PADDING_RANGE)
        if invocation.timeout_s:  # it gets only its share of the core
            invocation = replace(invocation, timeout_s=invocation.timeout_s * len(self._sharing))
        finish = self._meters.start_shared(self._sharing[turn], invocation, padding, core)
        self._finish_shared = lambda: self._recorded(invocation, "trial", padding, core, finish())

    def finish_shared(self) -> Iterator[Launch]:
        self._counts["trial"] += 1
        launch, said = self._finish_shared()
        if self._phases:
            self._phases.discard()
        # What it printed of its own speed is as stretched as its host time.
        launch = msgspec.structs.replace(
            launch, timed=False, shared=True, reported=None, reported_units=None
        )
        yield launch
        self._require_success(launch, said)

    def _prepare(self) -> None:
        if answers := self._job.output.answers:
            with answers.fresh_files():
                self._preparation.run()
        else:
            self._preparation.run()

    def _try_untimed(self, invocation: Invocation) -> bool:
        try:
            self._prepare()
            return self._launcher.run(invocation).outcome == "ok"
        except LaunchError:
            return False

    def _record_answers(self, invocation: Invocation, finished: Finished) -> None:
        """Device times come from the traced launches, so their answers count too."""
        if (answers := self._job.output.answers) and finished.outcome == "ok":
            answers.add_stream(STDOUT, finished.stdout)
            # A profiler that starts the program writes its own log there.
            if invocation.program == self._invocation.program:
                answers.add_stream(STDERR, finished.stderr)
            answers.add_files()
            if invocation.ok_exit:
                answers.answers[EXIT_CODE].add(str(finished.returncode), None)

    def _launch(
        self, invocation: Invocation, role: Role, core: Core | None = None, watched: bool = False
    ) -> tuple[Launch, bytes]:
        """Also returns what it said, for the message of a failure."""
        self._prepare()
        padding = self._random.randrange(PADDING_RANGE)
        metered = self._meters.run(invocation, padding, core, watched)
        return self._recorded(invocation, role, padding, core, metered)

    def _recorded(
        self, invocation: Invocation, role: Role, padding: int, core: Core | None, metered: Metered
    ) -> tuple[Launch, bytes]:
        finished = metered.finished
        self._record_answers(invocation, finished)
        usage, outcome, returncode = finished.usage, finished.outcome, finished.returncode
        logs, patterns = self._job.output.logs, self._job.output.reported_patterns
        launch = Launch(
            role=role,
            outcome=outcome,
            start_ns=usage.start_ns,
            wall_time_ms=usage.wall_ns / 1e6,
            user_time_ms=usage.user_us / 1e3,
            system_time_ms=usage.system_us / 1e3,
            peak_rss_bytes=usage.peak_rss_kib * 1024 if usage.peak_rss_kib >= 0 else None,
            minor_faults=usage.minor_faults,
            major_faults=usage.major_faults,
            voluntary_switches=usage.voluntary_switches,
            involuntary_switches=usage.involuntary_switches,
            exit_code=returncode if returncode >= 0 else None,
            signal=-returncode if returncode < 0 else None,
            leftover_processes=usage.leftovers,
            env_padding_bytes=padding,
            counters=metered.counts,
            cpu_energy_j=metered.joules,
            layout=self._layout,
            core=Core(usage.core, core.confined) if core and usage.core >= 0 else None,
            activity=metered.activity,
            stdout=logs.add("stdout", finished.stdout, outcome != "ok"),
            stderr=logs.add("stderr", finished.stderr, outcome != "ok"),
        )
        if outcome == "ok" and sum(self._counts.values()) == 1:
            said = finished.stderr.kept + finished.stdout.kept
            warn_of_fixed_time(self._job, said, launch.wall_time_ms)
        if patterns:
            from csperf.targets.reported import read_reported, with_reported  # rarely needed

            streams = finished.stdout.searchable(), finished.stderr.searchable()
            launch = with_reported(launch, read_reported(patterns, *streams))
        return launch, finished.stderr.kept or finished.stdout.kept

    def _require_success(self, launch: Launch, said: bytes) -> None:
        if launch.outcome != "ok":
            from csperf.targets.failures import launch_failure  # kept out of start-up

            raise launch_failure(self._job.plan, launch, self._counts[launch.role], said)

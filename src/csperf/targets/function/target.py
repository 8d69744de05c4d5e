"""The Target for a Python function: a few samples from each of a series of fresh processes."""

import sys
from collections.abc import Iterator

from csperf.model.errors import CsperfError
from csperf.model.function import is_sent
from csperf.model.launch import Launch, Role
from csperf.model.text import duration
from csperf.system.launcher import Invocation
from csperf.targets.function import setup
from csperf.targets.function.caller import Caller, Sample
from csperf.targets.function.pace import Pace, pace_for, trials_in_process
from csperf.targets.function.traced import TracedCalls
from csperf.targets.function.workers import Workers
from csperf.targets.interpreter import find_interpreter
from csperf.targets.job import Job
from csperf.targets.preparation import Preparation
from csperf.targets.program import check_surroundings
from csperf.targets.worker_process import WORKER_SCRIPT
from csperf.targets.workload import DeviceProvider, Runtime

_MOST_PACING_SAMPLES = 5
# A first call of this length, and little over the later ones, shows that there is nothing to warm.
_SLOW_CALL_NS = 250e6
_WARM_FACTOR = 1.2
# Below this, reading the clock is a visible part of a batch.
_SHORTEST_BATCH_NS = 5e3


def prepare_function(job: Job, backend: DeviceProvider) -> "FunctionTarget | None":
    setup.save_named_files(job)
    check_surroundings(job)
    # A callable that was sent is of this interpreter's version, and needs its libraries.
    given = setup.options_of(job).python or (sys.executable if is_sent(*job.plan.sources) else None)
    python = find_interpreter(given, job.base_directory, job.environment)
    job.findings.command = (python, WORKER_SCRIPT)
    job.findings.launcher = "worker"
    runtime = backend.runtime(job)
    if job.plan.mode != "measure":
        return None
    invocation = Invocation(python, [python, WORKER_SCRIPT], job.environment, job.run_directory)
    return FunctionTarget(job, invocation, runtime)


class FunctionTarget:
    def __init__(self, job: Job, invocation: Invocation, runtime: Runtime) -> None:
        self._job = job
        self._preparation = Preparation(job)
        self._traced = TracedCalls(job, invocation, runtime)
        self._workers = Workers(job, invocation)
        self._counts: dict[Role, int] = {"warmup": 0, "trial": 0}
        self._replicate = self._trials_left = 0
        # `_next_pace` suits the latest sample. It is taken up between processes, so that a pace
        # which happens to favour one variant is part of a process's luck, and not of them all.
        self._pace = self._next_pace = Pace()
        self._is_paced = False
        self._first_call_ns = self._call_ns = 0.0
        self._warm_worker: Caller | None = None
        self._failure: CsperfError | None = None
        runtime.before_launches()
        job.display.stage("Importing")
        described = self._workers.timed(self._traced.first_invocation).describe()
        setup.note_load(job, invocation.program, self._workers.loaded, described)

    @property
    def _is_worker_spent(self) -> bool:
        return self._counts["trial"] > 0 and not self._trials_left

    def code_of_spent_worker(self) -> list[str]:
        return self._workers.mapped_code() if self._is_worker_spent else []

    def end_spent_worker(self) -> None:
        if self._is_worker_spent:
            self._workers.close()

    def get_ready(self) -> None:
        """Changes process if that is due, so that it does not come between a round's samples."""
        if self._is_worker_spent:
            try:
                self._preparation.run()
                self._begin_replicate()
            except CsperfError as failure:
                self._failure = failure

    def sample(self, role: Role) -> Iterator[Launch]:
        try:
            if self._failure:
                raise self._failure
            yield from self._sample(role)
        except CsperfError:
            if launch := self._workers.failed_launch(role, self._replicate):
                yield launch
            self._workers.close()
            raise

    def untimed_worker(self) -> tuple[Caller, Pace]:
        """A fresh and warm one, in place of any other. Nothing that it does is recorded."""
        self._workers.close()
        self._preparation.run()
        worker = self._workers.timed()
        worker.sample("a first call", Pace())
        self._warm_up(worker)
        while worker.calls_to_warm and self._counts["warmup"] > 1:
            worker.sample("a warm-up", Pace())
        return worker, self._pace

    def _sample(self, role: Role) -> Iterator[Launch]:
        self._preparation.run()
        if not any(self._counts.values()):
            yield from self._very_first_call()
            if role == "warmup":
                self._counts[role] += 1
                return
        if role == "trial":
            if not self._trials_left:
                self._begin_replicate()
            self._trials_left -= 1
        self._counts[role] = number = self._counts[role] + 1
        subject = f"{'warm-up' if role == 'warmup' else 'trial'} {number}"
        worker = self._ready_worker()
        sample = self._workers.checked_sample(worker, subject, self._pace, (role, number))
        yield worker.launch(role, self._replicate, sample)
        self._workers.check(sample)
        self._learn_pace(sample)
        if role == "warmup":
            self._pace = self._next_pace
        else:
            yield from self._traced.launch_after_trial()

    def _very_first_call(self) -> Iterator[Launch]:
        """It is the first warm-up, and is kept apart even if none was asked for."""
        worker = self._warm_worker = self._workers.timed()
        sample = self._workers.checked_sample(worker, "the first call", Pace(), ("first", 0))
        self._first_call_ns = sample.call_ns
        setup.note_first_call(self._job, worker.describe())
        yield worker.launch("warmup", 0, sample)
        self._workers.check(sample)

    def _begin_replicate(self) -> None:
        if self._counts["trial"]:
            self._replicate += 1
            self._pace = self._next_pace
            self._workers.close()
        else:
            self._settle_pace()
        self._trials_left = trials_in_process(self._replicate, self._job.plan.schedule.repeat)
        self._traced.trace(
            self._workers, self._replicate, self._trials_left, self._pace, self._warm_up
        )
        worker = self._ready_worker()
        while worker.calls_to_warm and self._counts["warmup"] > 1:
            worker.sample("a warm-up", Pace())

    def _ready_worker(self) -> Caller:
        while (worker := self._workers.timed()) is not self._warm_worker:
            self._warm_worker, key = worker, ("first", self._replicate)
            first = self._workers.checked_sample(worker, "a first call", Pace(), key)
            self._warm_up(worker)
            self._workers.check(first)
        return worker

    def _warm_up(self, worker: Caller) -> None:
        """Each process gets the warm-ups of the first, of which its first call was one."""
        is_slow = _SLOW_CALL_NS < self._first_call_ns < self._call_ns * _WARM_FACTOR
        for _ in range(0 if is_slow else self._counts["warmup"] - 1):
            worker.sample("a warm-up", self._pace)

    def _learn_pace(self, sample: Sample) -> None:
        reply = sample.reply
        self._call_ns = sample.call_ns
        self._next_pace = pace_for(
            sample.call_ns,
            reply.making_ns / sample.calls,
            reply.argument_bytes if self._workers.loaded.make_args else 0,
            on_gpu=bool(reply.gpu_runtimes),
            is_cold=setup.options_of(self._job).cache == "cold",
        )
        self._is_paced = self._next_pace.is_close_to(self._pace)

    def _settle_pace(self) -> None:
        """The warm-ups have usually done it."""
        for _ in range(_MOST_PACING_SAMPLES):
            if not self._is_paced:
                self._learn_pace(self._ready_worker().sample("a warm-up", self._pace))
                self._pace = self._next_pace
        batch_ns = self._pace.batch * self._call_ns
        if batch_ns < _SHORTEST_BATCH_NS:
            self._job.warn(
                "short_batches",
                f"The clock was read every {duration(batch_ns / 1e6)}, since each call needs new "
                "arguments or empty caches, and reading it adds about 100 ns. Give the function "
                "more work, or smaller arguments.",
            )

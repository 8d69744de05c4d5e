"""The Target for a Python function: a few samples from each of a series of fresh processes."""

import sys
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import msgspec

from csperf.model.errors import CsperfError
from csperf.model.function import is_sent
from csperf.model.launch import Launch, Role
from csperf.model.text import duration
from csperf.system.launcher import Invocation
from csperf.targets.function import setup
from csperf.targets.function.answers import AnswerCheck
from csperf.targets.function.caller import Caller, Sample, derived_seed
from csperf.targets.function.interpreter import find_interpreter
from csperf.targets.function.pace import Pace, pace_for, trials_in_process
from csperf.targets.function.traced import CallCollector
from csperf.targets.function.worker_process import WORKER_SCRIPT, Blobs
from csperf.targets.job import Job
from csperf.targets.phases import phase_variables
from csperf.targets.preparation import Preparation
from csperf.targets.program import check_surroundings
from csperf.targets.traced_launches import (
    Collector,
    SpoolCollector,
    TracedLaunches,
    traced_launches_for,
)
from csperf.targets.workload import DeviceProvider, Runtime
from csperf.tracing.spool import Spool

_ONE_CALL = Pace()
_MOST_PACING_SAMPLES = 5
_MOST_TRACED_TRIES = 3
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
    job.findings.command = (python, *job.plan.sources)
    job.findings.launcher = "worker"
    runtime = backend.runtime(job)
    if job.plan.mode != "measure":
        return None
    invocation = Invocation(python, [python, WORKER_SCRIPT], job.environment, job.run_directory)
    return FunctionTarget(job, invocation, runtime)


class FunctionTarget:
    """On a device, or with phases, each timed process has a traced one beside it."""

    def __init__(self, job: Job, invocation: Invocation, runtime: Runtime) -> None:
        self._job = job
        self._invocation = invocation
        self._request = setup.load_request(job)
        self._preparation = Preparation(job)
        self._counts: dict[Role, int] = {"warmup": 0, "trial": 0}
        self._replicate = self._started = self._trials_left = 0
        self._pace, self._is_paced = _ONE_CALL, False
        self._first_call_ns = self._call_ns = 0.0
        self._tracer: TracedLaunches | None = None
        self._traced: deque[Launch] = deque()
        self._nvtx_use: Spool | None = None
        self._worker: Caller | None = None
        job.resources.on_close(self._close_worker)
        self._answers = AnswerCheck(job, self._probe)
        if collect := runtime.collector:
            self._tracer = traced_launches_for(
                job, invocation, lambda _: self._by_call(collect(invocation)), runtime.device_advice
            )
        elif job.plan.trace != "off":
            invocation = self._noticing_nvtx(invocation)
        runtime.before_launches()
        job.display.stage("Importing")
        described = self._start_worker(invocation).describe()
        setup.note_load(job, invocation.program, self._loaded, described)

    def sample(self, role: Role) -> Iterator[Launch]:
        self._counts[role] += 1
        self._in_use = self._worker
        try:
            yield from self._sample(role)
        except CsperfError:
            if self._in_use and self._in_use.has_failed:
                launch = self._in_use.failed_launch(role, self._replicate)
                yield msgspec.structs.replace(launch, timed=self._in_use is self._worker)
            self._close_worker()
            raise

    def _sample(self, role: Role) -> Iterator[Launch]:
        number = self._counts[role]
        self._preparation.run()
        if sum(self._counts.values()) == 1:
            yield from self._very_first_call()
            if role == "warmup":
                return
        if role == "trial":
            self._prepare_trial(is_first=number == 1)
        worker = self._ready_worker()
        subject = f"{'warm-up' if role == 'warmup' else 'trial'} {number}"
        sample = self._checked(worker, subject, self._pace, (role, number), core=number)
        yield worker.launch(role, self._replicate, sample)
        self._record(sample)
        if role == "warmup":
            self._adjust_pace(sample)
        elif self._tracer and self._traced and self._tracer.next_invocation():
            traced = self._tracer.attach(self._traced.popleft())
            assert traced is not None  # any repeat was of the whole process
            yield traced
            self._tracer.check(traced)

    def _very_first_call(self) -> Iterator[Launch]:
        """It is the first warm-up, and is kept apart even if none was asked for."""
        job, worker = self._job, self._live_worker()
        sample = self._checked(worker, "the first call", _ONE_CALL, ("first", 0))
        self._first_call_ns, self._is_warm = sample.call_ns, True
        setup.note_first_call(job, worker.describe())
        yield worker.launch("warmup", 0, sample)
        self._record(sample)

    def _prepare_trial(self, is_first: bool) -> None:
        if not self._trials_left:
            self._begin_replicate(is_first)
        self._trials_left -= 1

    def _begin_replicate(self, is_first: bool) -> None:
        if is_first:
            self._settle_pace()
        else:
            self._replicate += 1
            self._close_worker()
            self._in_use = None
        self._trials_left = trials_in_process(self._replicate, self._job.plan.schedule.repeat)
        if self._nvtx_use and not self._nvtx_use.is_empty():
            collector = self._by_call(SpoolCollector(self._job, {}))
            self._tracer = TracedLaunches(self._job, self._invocation, collector, "")
        self._nvtx_use = None
        if self._tracer and (invocation := self._tracer.next_invocation()):
            self._trace_process(invocation)

    def _ready_worker(self) -> Caller:
        worker = self._live_worker()
        if not self._is_warm:
            self._is_warm = True
            first = self._checked(worker, "a first call", _ONE_CALL, ("first", self._replicate))
            self._record(first)
            self._warm_up(self._live_worker())
        # Checking an answer may have cost it its process.
        return worker if worker is self._worker else self._ready_worker()

    def _live_worker(self) -> Caller:
        self._in_use = self._worker or self._start_worker(self._invocation)
        return self._in_use

    def _start_worker(self, invocation: Invocation) -> Caller:
        self._worker = self._in_use = self._new_caller(invocation)
        self._is_warm = False
        self._loaded = self._worker.load(self._request)
        self._request["traits"] = self._loaded.traits
        return self._worker

    def _new_caller(self, invocation: Invocation) -> Caller:
        setup.require_unchanged_files(self._job)
        self._started += 1
        return Caller(self._job, invocation, derived_seed(self._job.plan.seed, self._started))

    def _close_worker(self) -> None:
        if self._worker:
            self._worker.close()
        self._worker = None

    def _warm_up(self, worker: Caller) -> None:
        """Each process gets the warm-ups of the first, of which its first call was one."""
        is_slow = _SLOW_CALL_NS < self._first_call_ns < self._call_ns * _WARM_FACTOR
        for _ in range(0 if is_slow else self._counts["warmup"] - 1):
            worker.sample("a warm-up", self._pace)

    def _checked(
        self, worker: Caller, subject: str, pace: Pace, key: object, core: int | None = None
    ) -> Sample:
        """All variants get the same values for one `key`."""
        shared = setup.options_of(self._job).seed
        seed = derived_seed(self._job.plan.seed if shared is None else shared, key)
        return worker.sample(subject, pace, seed, self._answers.request(seed), core)

    def _record(self, sample: Sample) -> None:
        setup.note_devices(self._job, sample.reply)
        if sample.reply.answer is not None:
            self._answers.add(sample.seed, sample.reply.answer, sample.blobs, sample.call_ns / 1e9)

    def _adjust_pace(self, sample: Sample) -> None:
        reply, before = sample.reply, self._pace
        self._call_ns = sample.call_ns
        self._pace = pace_for(
            sample.call_ns,
            reply.making_ns / sample.calls,
            reply.argument_bytes if self._loaded.make_args else 0,
            on_gpu=bool(reply.gpu_runtimes),
            is_cold=setup.options_of(self._job).cache == "cold",
        )
        self._is_paced = self._pace.is_close_to(before)

    def _settle_pace(self) -> None:
        """The warm-ups have usually done it. All trials then keep the same pace."""
        for _ in range(_MOST_PACING_SAMPLES):
            if not self._is_paced:
                self._adjust_pace(self._ready_worker().sample("a warm-up", self._pace))
        batch_ns = self._pace.batch * self._call_ns
        if batch_ns < _SHORTEST_BATCH_NS:
            self._job.warn(
                "short_batches",
                f"The clock was read every {duration(batch_ns / 1e6)}, since each call needs new "
                "arguments or empty caches, and reading it adds about 100 ns. "
                "Give the function more work, or smaller arguments.",
            )

    def _probe(
        self, request: dict[str, Any], blobs: Sequence[Any] = (), timeout_s: float | None = None
    ) -> tuple[dict[str, Any], Blobs]:
        try:
            worker = self._worker or self._start_worker(self._invocation)
            return worker.probe(request, blobs, timeout_s or self._job.plan.timeout_s)
        except CsperfError:
            self._close_worker()
            self._in_use = None
            raise

    def _by_call(self, collector: Collector) -> CallCollector:
        self._collector = CallCollector(collector)
        return self._collector

    def _noticing_nvtx(self, invocation: Invocation) -> Invocation:
        """A spool with no room shows whether there are ranges, at almost no cost to the calls."""
        self._nvtx_use = self._job.own(Spool(limit=0))
        variables = phase_variables(self._job) | self._nvtx_use.variables
        return replace(invocation, environment={**invocation.environment, **variables})

    def _trace_process(self, invocation: Invocation) -> None:
        """Takes the traced launches of this replicate's trials, each of a single call."""
        count = 1 if self._job.plan.trace == "once" else self._trials_left
        pace = msgspec.structs.replace(self._pace, calls=1)
        for attempt in range(_MOST_TRACED_TRIES):
            worker = self._in_use = self._job.own(self._new_caller(invocation))
            worker.load(self._request)
            worker.sample("the first traced call", _ONE_CALL)
            self._warm_up(worker)
            self._traced.clear()
            spans = []
            for number in range(count):
                key = "traced", self._replicate, number, attempt
                sample = self._checked(worker, "a traced call", pace, key)
                launch = worker.launch("trial", self._replicate, sample)
                self._traced.append(msgspec.structs.replace(launch, timed=False))
                spans.append(sample.reply.checked_ns)
                self._record(sample)
            worker.finish()
            worker.close()
            if not self._collector.cut(spans):
                return

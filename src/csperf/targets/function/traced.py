"""Traces single calls of a function, in a process of their own beside each timed one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import msgspec

from csperf.model.launch import Launch
from csperf.system.launcher import Invocation
from csperf.targets.function.caller import Caller
from csperf.targets.function.pace import Pace
from csperf.targets.function.workers import Workers
from csperf.targets.job import Job
from csperf.targets.phases import phase_variables
from csperf.targets.traced_launches import (
    Collector,
    SpoolCollector,
    TracedLaunches,
    traced_launches_for,
)
from csperf.targets.workload import Runtime
from csperf.tracing.spool import Spool
from csperf.tracing.trace import Trace

_MOST_TRIES = 3


class _CallCollector:
    """Some collectors write only when the process ends, so its trace is cut up afterwards."""

    def __init__(self, whole: Collector) -> None:
        self._whole = whole
        self._calls: deque[Trace] = deque()

    def instrument(self, invocation: Invocation) -> Invocation:
        return self._whole.instrument(invocation)

    def cut(self, spans: Iterable[tuple[int, int]]) -> bool:
        """Keeps what was issued within each span. Returns whether a second try would be better."""
        trace = self._whole.take()
        issued = trace.records["host_ns"]
        parts = (trace.records[(start <= issued) & (issued <= end)] for start, end in spans)
        self._calls = deque(replace(trace, records=part, wants_repeat=False) for part in parts)
        return trace.wants_repeat

    def take(self) -> Trace:
        return self._calls.popleft()


class TracedCalls:
    """On the host there are some only if the function opens NVTX ranges.

    The first timed process is to be started by `first_invocation`, which finds that out.
    """

    def __init__(self, job: Job, invocation: Invocation, runtime: Runtime) -> None:
        self._job = job
        self._invocation = self.first_invocation = invocation
        self._tracer: TracedLaunches | None = None
        self._launches: deque[Launch] = deque()
        self._nvtx_use: Spool | None = None
        if collect := runtime.collector:
            self._tracer = traced_launches_for(
                job, invocation, lambda _: self._by_call(collect(invocation)), runtime.device_advice
            )
        elif job.plan.trace != "off":
            # A spool with no room shows whether there are ranges, at almost no cost to the calls.
            self._nvtx_use = job.own(Spool(limit=0))
            variables = {**invocation.environment, **phase_variables(job)}
            environment = variables | self._nvtx_use.variables
            self.first_invocation = replace(invocation, environment=environment)

    def trace(
        self,
        workers: Workers,
        replicate: int,
        trials: int,
        pace: Pace,
        warm_up: Callable[[Caller], None],
    ) -> None:
        """Makes one call for each of a replicate's trials."""
        if self._nvtx_use and not self._nvtx_use.is_empty():
            collector = self._by_call(SpoolCollector(self._job, {}))
            self._tracer = TracedLaunches(self._job, self._invocation, collector, "")
        self._nvtx_use = None
        if not (self._tracer and (invocation := self._tracer.next_invocation())):
            return
        one_call = msgspec.structs.replace(pace, calls=1)
        for attempt in range(_MOST_TRIES):
            worker = workers.start_traced(invocation)
            worker.sample("the first traced call", Pace())
            warm_up(worker)
            self._launches.clear()
            spans = []
            for number in range(1 if self._job.plan.trace == "once" else trials):
                key = "traced", replicate, number, attempt
                sample = workers.checked_sample(worker, "a traced call", one_call, key)
                launch = worker.launch("trial", replicate, sample)
                self._launches.append(msgspec.structs.replace(launch, timed=False))
                spans.append(sample.reply.checked_ns)
                workers.check(sample)
            workers.finish_traced()
            if not self._collector.cut(spans):
                return

    def launch_after_trial(self) -> Iterator[Launch]:
        """Yields none once no more are wanted."""
        if self._tracer and self._launches and self._tracer.next_invocation():
            launch = self._tracer.attach(self._launches.popleft())
            assert launch is not None  # any repeat was of the whole process
            yield launch
            self._tracer.check(launch)

    def _by_call(self, collector: Collector) -> _CallCollector:
        self._collector = _CallCollector(collector)
        return self._collector

"""Cuts the trace of a whole worker process into one trace for each of its measured calls."""

from collections import deque
from collections.abc import Iterable
from dataclasses import replace

from csperf.system.launcher import Invocation
from csperf.targets.traced_launches import Collector
from csperf.tracing.trace import Trace


class CallCollector:
    """Some collectors write only when the process ends, so a trace is cut afterwards."""

    def __init__(self, whole: Collector) -> None:
        self._whole = whole
        self._calls: deque[Trace] = deque()

    def instrument(self, invocation: Invocation) -> Invocation:
        return self._whole.instrument(invocation)

    def cut(self, spans: Iterable[tuple[int, int]]) -> bool:
        """Keeps what was issued within each span. Returns whether a second try would be better."""
        trace = self._whole.take()
        issued = trace.records["host_ns"]
        self._calls = deque(
            replace(
                trace,
                records=trace.records[(start <= issued) & (issued <= end)],
                wants_repeat=False,
            )
            for start, end in spans
        )
        return trace.wants_repeat

    def take(self) -> Trace:
        return self._calls.popleft()

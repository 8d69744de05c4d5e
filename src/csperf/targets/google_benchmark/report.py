"""Reads the JSON report of a launch that ran the benchmarks of one name."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median
from typing import Literal

from csperf.model.launch import BenchmarkSample
from csperf.store.importers.google_benchmark_rows import Row, read_rows


@dataclass(frozen=True)
class Timed:
    sample: BenchmarkSample
    threads: int

    @property
    def iteration_s(self) -> float:
        """How long one takes in each thread. The library divides by the iterations of all."""
        return self.sample.real_ms * self.threads / 1e3

    @property
    def count(self) -> int | None:
        """Of each thread, which is what the library's flag sets."""
        return self.sample.iterations and max(self.sample.iterations // self.threads, 1)


@dataclass(frozen=True)
class Untimed:
    outcome: Literal["skipped", "error"]
    message: str


Result = Timed | Untimed


class UnreadableReportError(Exception):
    """Its message follows the program's name."""


def read_report(content: bytes, name: str) -> list[Result]:
    """One result for each benchmark that has the name, in the order of their registration."""
    try:
        # The library writes NaN, and leaves some control characters as they are.
        rows = read_rows(json.loads(content.decode(errors="replace"), strict=False)["benchmarks"])
    except (ValueError, KeyError, TypeError):
        raise UnreadableReportError("wrote no report that can be read") from None
    if other := next((row.benchmark for row in rows if row.benchmark != name), None):
        raise UnreadableReportError(f"ran {other} when it was asked for {name} alone")
    instances: dict[tuple[int, int], list[Row]] = {}
    for row in rows:
        instances.setdefault((row.instance[0] or 0, row.instance[1] or 0), []).append(row)
    if not instances:
        raise UnreadableReportError(f"reported nothing of {name}")
    return [_result(instances[key]) for key in sorted(instances)]


def _result(rows: Sequence[Row]) -> Result:
    if error := next((row.error for row in rows if row.error), None):
        return Untimed("error", error)
    if skip := next((row.skip for row in rows if row.skip), None):
        return Untimed("skipped", skip.removeprefix("it was skipped: "))
    repetitions = [row for row in rows if row.aggregate is None]
    timed = repetitions or [row for row in rows if row.aggregate == "median"]
    if not timed or not all(row.real_ms and row.real_ms > 0 for row in timed):
        return Untimed("error", "it reported no time")
    # Each repetition does the same work, and a disturbance only adds to its time. That is not so
    # of threads, which are fastest when they happen not to contend.
    typical = median if timed[0].threads > 1 else min
    sample = BenchmarkSample(
        real_ms=typical(row.real_ms or 0.0 for row in timed),
        cpu_ms=typical(row.cpu_ms or 0.0 for row in timed),
        iterations=repetitions[0].iterations if repetitions else None,
        label=timed[0].label,
    )
    return Timed(sample, timed[0].threads)

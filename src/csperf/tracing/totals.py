"""Adds up kernels and refused launches by name, and memory operations by kind."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from csperf.model.trace import KernelTotal, OperationTotal, RefusedLaunch, SingleTimes
from csperf.tracing.trace import DIRECTIONS, Kind, Mask, Records, State, Times


def kernel_totals(
    names: Sequence[str], numbers: Times, starts: Times, durations: Times
) -> tuple[KernelTotal, ...]:
    kernels = (
        KernelTotal(
            names[numbers[own[0]]],
            len(own),
            int(durations[own].sum()) / 1e6,
            **msgspec.structs.asdict(single_times(starts[own], durations[own])),
        )
        for own in _positions_by_value(numbers)
    )
    return tuple(sorted(kernels, key=lambda kernel: -kernel.total_ms))


def _positions_by_value(numbers: Times) -> Iterator[Times]:
    order = np.argsort(numbers, kind="stable")
    return filter(len, np.split(order, np.cumsum(np.bincount(numbers))))


def single_times(starts: Times, durations: Times) -> SingleTimes:
    first = starts.argmin()
    later = np.delete(durations, first)
    return SingleTimes(
        first_ms=int(durations[first]) / 1e6,
        median_ms=float(np.median(durations)) / 1e6,
        min_ms=int(durations.min()) / 1e6,
        max_ms=int(durations.max()) / 1e6,
        mean_after_first_ms=float(later.mean()) / 1e6 if len(later) else None,
        max_after_first_ms=int(later.max()) / 1e6 if len(later) else None,
    )


def refused_launch_totals(names: Sequence[str], records: Records) -> tuple[RefusedLaunch, ...]:
    refused = records[records["kind"] == Kind.REFUSED]
    counts = Counter(refused[["name", "call"]].tolist())
    return tuple(
        RefusedLaunch(names[kernel], names[error], count)
        for (kernel, error), count in counts.most_common()
    )


def operation_totals(records: Records, timed: Mask) -> tuple[OperationTotal, ...]:
    done = (records["state"] == State.FINISHED) | (records["state"] == State.UNTIMED)
    totals = []
    for kind in map(Kind, np.flatnonzero(np.bincount(records["kind"][done])).tolist()):
        if kind == Kind.KERNEL:
            continue
        chosen = done & (records["kind"] == kind)
        total_ms = None
        if timed[chosen].all():
            total_ms = int((records["end_ns"][chosen] - records["start_ns"][chosen]).sum()) / 1e6
        count, amount = int(chosen.sum()), int(records["amount"][chosen].sum())
        totals.append(
            OperationTotal(kind.name.lower(), DIRECTIONS.get(kind), count, amount, total_ms)
        )
    return tuple(totals)

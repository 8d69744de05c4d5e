"""Turns a trace's records into a timeline's events."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from csperf.model.limits import MAX_TIMELINE_EVENTS
from csperf.tracing.chrome_trace import FIRST_DEVICE, HOST, Event, label
from csperf.tracing.trace import HOST_CALLS, UNKNOWN_BYTES, Kind, State, Trace

# An enqueue and its arrow are three events more.
_MOST_ENQUEUES = MAX_TIMELINE_EVENTS // 4


class _Row(NamedTuple):
    kind: int
    state: int
    device: int
    name: int
    queue: int
    process: int
    thread: int
    amount: int
    host_ns: int
    start_ns: int
    end_ns: int
    returned_ns: int
    call: int
    items_y: int
    items_z: int
    group_size: int
    group_y: int
    group_z: int
    shared_bytes: int
    registers: int


class TraceEvents:
    """The counts of what was left out are known once `events` has run."""

    def __init__(self, trace: Trace, origin_ns: int) -> None:
        self._trace = trace
        self._origin_ns = origin_ns
        self._device_lanes = _Lanes()
        self._thread_lanes: dict[tuple[int, int], int] = {}
        self._calls_shown: set[tuple[int, int]] = set()
        self._arrows = 0
        self.left_out = max(0, len(trace.records) - MAX_TIMELINE_EVENTS)
        self.enqueues_left_out = 0

    def events(self) -> Iterator[Event]:
        trace = self._trace
        # By time, since a collector may get the device's records long after the host's.
        shown = np.argsort(trace.records["host_ns"], kind="stable")[:MAX_TIMELINE_EVENTS]
        rows = map(_Row._make, trace.records[shown][list(_Row._fields)].tolist())
        times = trace.timed()[shown].tolist(), trace.host_offsets()[shown].tolist()
        for row, is_timed, offset in zip(rows, *times, strict=True):
            if is_timed:
                yield from self._device_work(row, offset)
            elif row.state == State.UNTIMED:
                at, details = self._since_start(row.host_ns), _details(row)
                yield Event(self._title(row), "i", HOST, 0, "copy", at, args=details)
            elif row.end_ns >= row.start_ns:
                yield from self._host_work(row)
        yield from self._labels()

    def _host_work(self, row: _Row) -> Iterator[Event]:
        names = self._trace.names
        if row.kind == Kind.RANGE:
            yield self._on_host(row, names[row.name], "phase", row.start_ns, row.end_ns)
        elif row.kind in HOST_CALLS:
            category = Kind(row.kind).name.lower()
            yield self._on_host(row, names[row.name], category, row.start_ns, row.end_ns)
        elif row.kind == Kind.REFUSED:
            title = f"{names[row.name]}: {names[row.call]}"
            yield self._on_host(row, title, "refused", row.start_ns, row.end_ns)

    def _device_work(self, row: _Row, offset: int) -> Iterator[Event]:
        process = FIRST_DEVICE + row.device
        lane = self._device_lanes.free(row.device, row.queue, row.start_ns, row.end_ns)
        begin, length = self._since_start(row.start_ns + offset), (row.end_ns - row.start_ns) / 1e3
        category = "kernel" if row.kind == Kind.KERNEL else "copy"
        yield Event(self._title(row), "X", process, lane, category, begin, length, _details(row))
        if not row.returned_ns:
            return
        if self._arrows == _MOST_ENQUEUES:
            self.enqueues_left_out += 1
            return
        self._arrows += 1
        name = self._trace.names[row.call]
        call = self._on_host(row, name, "enqueue", row.host_ns, row.returned_ns)
        if (call.tid, row.host_ns) not in self._calls_shown:  # a graph's nodes share their call
            self._calls_shown.add((call.tid, row.host_ns))
            yield call
        yield Event("launch", "s", HOST, call.tid, "launch", call.ts, id=self._arrows)
        yield Event("launch", "f", process, lane, "launch", begin, id=self._arrows, bp="e")

    def _on_host(self, row: _Row, title: str, category: str, start_ns: int, end_ns: int) -> Event:
        lanes = self._thread_lanes
        lane = lanes.setdefault((row.process, row.thread), len(lanes) + 1)
        begin, length = self._since_start(start_ns), (end_ns - start_ns) / 1e3
        return Event(title, "X", HOST, lane, category, begin, length)

    def _title(self, row: _Row) -> str:
        is_kernel = row.kind == Kind.KERNEL
        return self._trace.names[row.name] if is_kernel else Kind(row.kind).name.lower()

    def _since_start(self, time_ns: int) -> float:
        return (time_ns - self._origin_ns) / 1e3

    def _labels(self) -> Iterator[Event]:
        for (process, thread), lane in self._thread_lanes.items():
            yield label("thread_name", HOST, lane, f"process {process}, thread {thread}")
        lanes = self._device_lanes.numbers
        for device in sorted({device for device, _, _ in lanes}):
            yield label("process_name", FIRST_DEVICE + device, 0, self._trace.devices[device].name)
        for (device, queue, _), lane in lanes.items():
            yield label("thread_name", FIRST_DEVICE + device, lane, f"queue {queue}")


def _details(row: _Row) -> dict[str, str | int]:
    if row.kind != Kind.KERNEL:
        return {} if row.kind == Kind.RUNTIME_KERNEL else {"bytes": row.amount}
    details: dict[str, str | int] = {"work_items": row.amount}
    items = _dimensions(row.amount, row.items_y, row.items_z)
    group = _dimensions(row.group_size, row.group_y, row.group_z)
    groups = [-(-size // part) for size, part in zip(items, group, strict=False)]
    for key, sizes in (("global_size", items), ("local_size", group), ("groups", groups)):
        if sizes:
            details[key] = " x ".join(map(str, sizes))
    if row.shared_bytes != UNKNOWN_BYTES:
        details["shared_bytes"] = row.shared_bytes
    if row.registers:
        details["registers"] = row.registers
    return details


def _dimensions(total: int, y: int, z: int) -> list[int]:
    return [total // (y * z), y, z] if total and y and z else []


class _Lanes:
    """Viewers drop spans that overlap within a lane, so a queue gets as many lanes as it needs."""

    def __init__(self) -> None:
        self.numbers: dict[tuple[int, int, int], int] = {}
        self._busy_until: dict[tuple[int, int], list[int]] = {}

    def free(self, device: int, queue: int, start: int, end: int) -> int:
        busy_until = self._busy_until.setdefault((device, queue), [])
        row = next((row for row, until in enumerate(busy_until) if until <= start), len(busy_until))
        busy_until[row : row + 1] = [end]
        return self.numbers.setdefault((device, queue, row), len(self.numbers) + 1)

"""Reads what native/sampler.c wrote."""

import enum
import struct
from collections.abc import Iterable
from typing import NamedTuple

_HEADER = struct.Struct("4I4Q")


class Kind(enum.IntEnum):
    """`enum kind` of native/sampler.h, which says what the values of each are."""

    SAMPLE = 0
    STACK = 1
    MAP = 2
    FORK = 3
    UNMAP = 4
    LOST = 5
    END = 6
    DENIED = 7
    READY = 8
    ASLEEP = 9
    GAP = 10


class Event(NamedTuple):
    kind: int
    process: int
    thread: int
    time_ns: int
    values: list[int]
    data: memoryview


def read_events(content: bytes) -> list[Event]:
    """In the order of time, since each CPU has a buffer of its own. END and DENIED come first."""
    events, view, at = [], memoryview(content), 0
    while at + _HEADER.size <= len(content):
        kind, size, process, thread, time_ns, *values = _HEADER.unpack_from(content, at)
        at += _HEADER.size + size
        events.append(Event(kind, process, thread, time_ns, values, view[at - size : at]))
    return sorted(events, key=lambda event: event.time_ns)


def sampled_ms(events: Iterable[Event]) -> float:
    """The CPU time that they show outside the kernel."""
    return sum(event.values[1] for event in events if event.kind in (Kind.SAMPLE, Kind.LOST)) / 1e6


def waiting_ms(events: Iterable[Event], start_ns: float = 0) -> float | None:
    """The time from then on in which no thread ran or wanted to. None if records were lost."""
    ready: set[int] = set()
    total_ns, since_ns = 0.0, None
    for event in events:
        if event.kind == Kind.GAP:
            return None
        if event.kind == Kind.READY:
            if since_ns is not None:
                total_ns += max(event.time_ns - max(since_ns, start_ns), 0)
            since_ns = None
            ready.add(event.thread)
        elif event.kind == Kind.ASLEEP:
            ready.discard(event.thread)
            if not ready and since_ns is None:
                since_ns = event.time_ns
    return total_ns / 1e6


def without_system_calls(events: Iterable[Event], user_share: float) -> list[Event]:
    """A sample that also stands for system calls keeps the launch's share of user time."""
    return [
        event._replace(values=[event.values[0], round(event.values[1] * user_share), 0])
        if event.kind == Kind.SAMPLE and event.values[2]
        else event
        for event in events
    ]

"""Reads what rocprofv3 wrote of one launch into the trace model."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from csperf.model.device import Device
from csperf.model.text import counted
from csperf.system.demangle import demangle
from csperf.system.gpu.kfd import pci_bus_id
from csperf.tracing.hip_calls import Launches, error_name, host_call_kind
from csperf.tracing.rocprof_json import GPU_AGENT, Agent, Process, Span, load_processes
from csperf.tracing.trace import RECORD, UNKNOWN_BYTES, Kind, State, Trace

_RUNTIME_KERNEL = "__amd_rocclr_"
_MOST_HOST_CALLS = 50_000
_BLANK = dict.fromkeys(RECORD.names or (), 0) | {"shared_bytes": UNKNOWN_BYTES}

# Some of RECORD's fields.
_Row = dict[str, int]


def read_rocprof(files: Sequence[Path], queue_makers: Sequence[int], offset_ns: int) -> list[Trace]:
    """`queue_makers` are the processes that made a GPU queue, once for each program that they ran.

    `offset_ns` is CLOCK_BOOTTIME less CLOCK_MONOTONIC.
    """
    try:
        processes = _without_forks([process for file in files for process in load_processes(file)])
        traces = [_ProcessReader(process, offset_ns).trace() for process in processes]
    except (ValueError, OverflowError, LookupError, msgspec.DecodeError) as error:
        problem = (
            f"rocprofv3's output could not be read ({error!s}); launch fewer kernels, or try "
            "another version of ROCm"
        )
        return [Trace(processes=1, dropped=1, problems=(problem,))]
    return [*traces, _unaccounted(processes, Counter(queue_makers))]


def _without_forks(processes: list[Process]) -> list[Process]:
    """A forked child that ends normally writes its parent's earlier records again."""
    originals: dict[tuple[int, int], Process] = {}
    for process in sorted(processes, key=lambda p: -len(p.buffer_records.gpu_records())):
        stamps = ((r.start_timestamp, r.thread_id) for r in process.buffer_records.gpu_records())
        originals.setdefault(min(stamps, default=(0, id(process))), process)
    return list(originals.values())


def _unaccounted(processes: Sequence[Process], queue_makers: Counter[int]) -> Trace:
    recorded = Counter(p.metadata.pid for p in processes if p.buffer_records.gpu_records())
    gaps = []
    if silent := (queue_makers - recorded).total():
        gaps.append(
            f"{counted(silent, 'process')} made a GPU queue and left no records. rocprofv3 writes "
            "them only at a normal exit, so not after _exit, exec or a signal; end workers with "
            "exit(), and in Python start them with multiprocessing's spawn."
        )
    if any(p.buffer_records.dispatches and p.metadata.pid not in queue_makers for p in processes):
        gaps.append(
            "A process ran kernels that csperf did not see it prepare, so others may have gone "
            "unseen too; have the program keep LD_PRELOAD and CSPERF_QUEUE_DIR for its children."
        )
    return Trace(processes=silent, gaps=tuple(gaps))


class _ProcessReader:
    def __init__(self, process: Process, offset_ns: int) -> None:
        self._process = process
        self._buffers = buffers = process.buffer_records
        self._offset = offset_ns
        self._gpus = [agent for agent in process.agents if agent.type == GPU_AGENT]
        self._positions = {agent.id.handle: at for at, agent in enumerate(self._gpus)}
        self._calls = {call.correlation_id.internal: call for call in buffers.hip_api}
        self._symbols = {symbol.kernel_id: symbol for symbol in process.kernel_symbols}
        self._worked = {
            work.correlation_id.internal for work in (*buffers.dispatches, *buffers.memory_copy)
        }
        self._names: dict[str, int] = {}

    def trace(self) -> Trace:
        kernels = {
            dispatch.correlation_id.internal: name
            for dispatch in self._buffers.dispatches
            if (name := self._user_kernel(dispatch.dispatch_info.kernel_id))
        }
        launches = Launches(self._process, kernels, self._worked)
        rows = itertools.chain(
            self._dispatches(),
            self._copies(),
            self._ranges(),
            self._failed(launches),
            itertools.islice(self._host_calls(), _MOST_HOST_CALLS),
        )
        blank = _BLANK | {"process": self._process.metadata.pid}
        records = np.fromiter((tuple((blank | row).values()) for row in rows), RECORD)
        gaps = tuple(filter(None, [launches.gap()]))
        return Trace(
            records,
            tuple(self._names),
            tuple(map(_device, self._gpus)),
            processes=int(bool(self._calls or self._worked)),
            gaps=gaps,
        )

    def _user_kernel(self, kernel_id: int) -> str | None:
        name = demangle(self._symbols[kernel_id].kernel_name.removesuffix(".kd"))
        return None if name.startswith(_RUNTIME_KERNEL) else name

    def _dispatches(self) -> Iterator[_Row]:
        for dispatch in self._buffers.dispatches:
            info = dispatch.dispatch_info
            row = self._on_device(Kind.KERNEL, dispatch, self._positions[info.agent_id.handle])
            row["queue"] = info.queue_id.handle & 0xFFFFFFFF
            if (name := self._user_kernel(info.kernel_id)) is None:
                yield row | {"kind": Kind.RUNTIME_KERNEL}
                continue
            grid, group, symbol = info.grid_size, info.workgroup_size, self._symbols[info.kernel_id]
            if info.group_segment_size is not None:
                row["shared_bytes"] = info.group_segment_size
            yield row | {
                "name": self._number(name),
                "amount": grid.x * grid.y * grid.z,
                "items_y": grid.y,
                "items_z": grid.z,
                "group_size": group.x * group.y * group.z,
                "group_y": group.y,
                "group_z": group.z,
                "registers": symbol.arch_vgpr_count + symbol.accum_vgpr_count,
            }

    def _copies(self) -> Iterator[_Row]:
        """In the order of their issue."""
        # By the agents and not by the operation's name, which one runtime got the wrong way round.
        for copy in sorted(self._buffers.memory_copy, key=lambda c: c.correlation_id.internal):
            source = self._positions.get(copy.src_agent_id.handle)
            destination = self._positions.get(copy.dst_agent_id.handle)
            own = {"amount": copy.bytes, "thread": copy.thread_id}
            if source is not None:
                kind = Kind.READ if destination is None else Kind.COPY
                yield self._on_device(kind, copy, source) | own
            elif destination is not None:
                yield self._on_device(Kind.WRITE, copy, destination) | own

    def _ranges(self) -> Iterator[_Row]:
        messages = {message.key: message.value for message in self._process.strings.marker_api}
        for marker in self._buffers.marker_api:
            name = messages.get(marker.correlation_id.internal)
            if name is not None and "Range" in self._process.operation(marker):
                yield self._on_host(Kind.RANGE, marker, name)

    def _failed(self, launches: Launches) -> Iterator[_Row]:
        for call in launches.refused:
            row = self._on_host(Kind.REFUSED, call, launches.kernel_of(call))
            yield row | {"call": self._number(error_name(call)), "returned_ns": row["end_ns"]}
        for call in launches.missing if self._gpus else ():
            row = self._on_host(Kind.KERNEL, call, launches.kernel_of(call))
            yield row | {"state": State.ISSUED, "start_ns": 0, "end_ns": 0}

    def _host_calls(self) -> Iterator[_Row]:
        """A call that issued work is already in that work's record."""
        for call in self._buffers.hip_api:
            name = self._process.operation(call)
            if (kind := host_call_kind(name)) and call.correlation_id.internal not in self._worked:
                yield self._on_host(kind, call, name)

    def _on_host(self, kind: Kind, span: Span, name: str) -> _Row:
        start_ns = span.start_timestamp - self._offset
        return {
            "kind": kind,
            "state": State.ON_HOST,
            "name": self._number(name),
            "thread": span.thread_id,
            "host_ns": start_ns,
            "start_ns": start_ns,
            "end_ns": span.end_timestamp - self._offset,
        }

    def _on_device(self, kind: Kind, work: Span, device: int) -> _Row:
        call = self._calls.get(work.correlation_id.internal)
        issued = (call or work).start_timestamp
        row: _Row = {
            "kind": kind,
            "state": State.FINISHED,
            "device": device,
            "host_ns": issued - self._offset,
            "queued_ns": issued,
            "start_ns": work.start_timestamp,
            "end_ns": work.end_timestamp,
        }
        if call is not None:
            row["thread"], row["returned_ns"] = call.thread_id, call.end_timestamp - self._offset
            row["call"] = self._number(self._process.operation(call))
        return row

    def _number(self, name: str) -> int:
        return self._names.setdefault(name, len(self._names))


def _device(agent: Agent) -> Device:
    return Device(
        backend="hip",
        index=None,
        name=agent.product_name or agent.name,
        type="gpu",
        vendor="AMD",
        architecture=agent.name,
        pci_bus_id=pci_bus_id(agent.domain, agent.location_id),
    )

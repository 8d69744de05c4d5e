import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csperf.model.device import Device
from csperf.model.errors import MissingError
from csperf.targets.devices import pick_device, position_of
from csperf.tracing.archive import pack, unpack
from csperf.tracing.digest import digest
from csperf.tracing.intervals import covered_ns
from csperf.tracing.proof import prove
from csperf.tracing.trace import RECORD, Kind, State, Trace

GPU = Device(backend="x", index=0, name="Card", type="gpu", uuid="GPU-aaaa1111-2222")
CPU = Device(backend="x", index=1, name="Host", type="cpu", pci_bus_id="0000:3B:00.0")


def trace_of(*spans, device=0, **fields):
    records = np.zeros(len(spans), RECORD)
    records["kind"], records["state"], records["device"] = Kind.KERNEL, State.FINISHED, device
    records["start_ns"] = [start for start, _ in spans]
    records["end_ns"] = [end for _, end in spans]
    return Trace(records, ("k",), (GPU, CPU), **{"processes": 1} | fields)


def outcome(*traces):
    return prove([digest(trace, (GPU, CPU).index) for trace in traces], (GPU, CPU)).outcome


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 20)), min_size=1, max_size=12))
def test_merged_time_is_the_size_of_the_union(spans):
    union = {tick for start, length in spans for tick in range(start, start + length)}
    starts, lengths = np.array(spans).T
    assert covered_ns(starts, starts + lengths) == len(union)


def test_overlapping_kernels_are_summed_and_merged():
    totals = digest(trace_of((1e6, 4e6), (2e6, 5e6), (9e6, 10e6)), lambda device: 0)
    assert (totals.summed_time_ms, totals.time_ms, totals.kernels[0].launches) == (7, 5, 3)


@pytest.mark.parametrize(
    ("traces", "expected"),
    [
        ([trace_of((1, 2))], "gpu"),
        ([trace_of((1, 2), device=1)], "cpu_device"),
        ([trace_of((1, 2)), trace_of((1, 2), device=1)], "cpu_device"),
        ([trace_of()], "no_kernels"),
        ([trace_of((1, 2)), trace_of()], "no_kernels"),
        ([trace_of(processes=0)], "not_attached"),
        ([], "not_attached"),
        ([trace_of((1, 2), dropped=1)], "incomplete"),
        ([trace_of((0, 0))], "incomplete"),
        ([trace_of((1, 2), (5, 3))], "incomplete"),
    ],
)
def test_proof(traces, expected):
    assert outcome(*traces) == expected


def test_a_trace_is_stored_whole():
    trace = trace_of((1, 2), (3, 9), dropped=4, untraced_calls=("f",))
    restored = unpack(pack(trace))
    assert restored.records.tobytes() == trace.records.tobytes()
    assert vars(restored) | {"records": None} == vars(trace) | {"records": None}


@pytest.mark.parametrize(
    ("requested", "position"), [("1", 1), ("GPU-AAAA", 0), ("aaaa11112222", 0), ("3b:00.0", 1)]
)
def test_a_device_is_picked_by_index_uuid_or_bus(requested, position):
    assert pick_device([GPU, CPU], requested, "x") == position


@pytest.mark.parametrize("requested", ["2", "-1", "GPU-", "bbbb", "3c:00.0"])
def test_an_unknown_device_lists_the_known(requested):
    with pytest.raises(MissingError, match="0: Card; 1: Host"):
        pick_device([GPU, CPU], requested, "x")


def test_a_traced_device_is_joined_by_uuid_and_never_by_index():
    devices = [CPU, GPU]
    assert position_of(devices, msgspec.structs.replace(GPU, index=7, uuid="aaaa11112222")) == 1
    assert position_of(devices, msgspec.structs.replace(GPU, uuid="bbbb")) == 2

"""Traces from a real H100, read as a run would read them."""

import pytest

from csperf.model.launch import Launch
from csperf.tracing.archive import unpack
from csperf.tracing.digest import digest
from csperf.tracing.proof import prove
from csperf.tracing.timeline import timeline

from support import FIXTURES


def recorded(name):
    return unpack((FIXTURES / f"h100/{name}.gz").read_bytes())


def totals(name):
    return digest(recorded(name), lambda device: 0)


def proof(name):
    return prove([totals(name)], recorded(name).devices)


@pytest.mark.parametrize(
    ("name", "launches", "read_back"),
    [
        ("counts", 1234, 2 << 20),
        ("graph-copies", 15, 0),
        ("fork", 14, 0),
        ("opencl-saxpy", 10, 4 << 20),
        *((framework, 7, 4 << 20) for framework in ("torch", "cupy", "triton", "jax")),
    ],
)
def test_launches_and_bytes_are_those_that_the_program_made(name, launches, read_back):
    found = proof(name)
    assert (found.outcome, found.device_name) == ("gpu", "NVIDIA H100 80GB HBM3")
    assert found.kernel_launches == launches
    assert sum(op.bytes for op in totals(name).operations if op.direction == "d2h") == read_back


@pytest.mark.parametrize("name", ["fault", "abandon", "taken-graph", "taken-fill"])
def test_a_trace_with_a_gap_is_no_proof(name):
    assert proof(name).outcome == "incomplete"


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("refused", "10 of spin(unsigned long long) with CUDA_ERROR_INVALID_VALUE"),
        ("opencl-refused", "10 of nothing with CL_INVALID_WORK_GROUP_SIZE"),
    ],
)
def test_refusals_are_in_the_statement(name, said):
    assert proof(name).statement.endswith(f"refused 10 launches per trial ({said}).")


def test_a_functions_trace_holds_its_timed_call_alone():
    """Its process also ran warm-ups, made the arguments on the GPU, and read the answer back."""
    found = totals("function")
    assert [(kernel.name, kernel.launches) for kernel in found.kernels] == [("spin", 1)]
    assert (found.time_ms, found.operations) == (pytest.approx(5, rel=0.001), ())
    assert proof("function").outcome == "gpu"


def test_two_spins_of_50_ms_overlap():
    found = totals("overlap")
    # The second started 0.57 ms after the first.
    assert (found.time_ms, found.summed_time_ms) == pytest.approx((50.57, 100), abs=0.01)


def test_spins_of_30_10_and_10_ms_belong_to_the_phase_that_launched_them():
    phases = {phase.name: phase.kernels for phase in totals("phases").phases}
    (spin,) = phases["launch"]
    times = (spin.first_ms, spin.median_ms, spin.max_after_first_ms)
    assert (times, phases["wait"]) == (pytest.approx((30, 10, 10), rel=0.001), ())


def test_on_the_hosts_axis_each_kernel_starts_after_its_call():
    launch = Launch(role="trial", timed=False, wall_time_ms=1.0)
    arrows = [e for e in timeline("", 0, launch, recorded("counts")).trace_events if e.id]
    assert len(arrows) == 2 * (1234 + 2)
    assert all(call.ts < work.ts for call, work in zip(arrows[::2], arrows[1::2], strict=True))

"""Ranges, --where and sizes with arithmetic, from the command line."""

import pytest

from support import EXAMPLES

FEW = ("--warmup=0", "--repeat=2")
PRINTED = ("--metric", r"cost=(\d+)", "--no-check-output", "--vary=param.A=1..2")


def test_a_sweep_needs_the_same_variants_at_each_value(csperf):
    def compared(where):
        arguments = ("echo {A}{B}", *PRINTED, "--vary=param.B=2..8:x2", "--where", where)
        return csperf("compare", *FEW, *arguments).comparison

    assert [point["value"] for point in compared("B != 4")["sweep"]["points"]] == [2, 8]
    ragged = compared("A * B <= 4")
    assert [one["name"] for one in ragged["variants"]] == ["A=1 B=2", "A=1 B=4", "A=2 B=2"]
    assert ragged["sweep"] is None


def test_a_suite_takes_ranges_and_constraints_and_shows_them_in_its_command(csperf):
    lines = ("[[benchmark]]", "name = 'b'", "variants = ['echo {N}']", "where = ['N < 3']")
    csperf.write("s.toml", "\n".join((*lines, "vary = { param.N = ['1..20000'] }")))
    shown = csperf("suite", "s.toml", "--plan-only").stdout
    assert "--vary=param.N=1..20000:1" in shown
    assert "--where=N < 3" in shown


@pytest.mark.needs("pocl")
def test_a_kernels_sizes_take_arithmetic(csperf):
    buffers = [f"--kernel-arg=buffer:float:{use}:4*16:1" for use in ("read", "read", "write")]
    sizes = ("--global-size=round_up(50,16)", "--local-size=2**3", "--kernel-arg=scalar:uint:100/2")
    kernel = csperf("run", EXAMPLES / "opencl/vector_add.cl", *FEW, *buffers, *sizes).run["kernel"]
    assert (kernel["global_size"], kernel["local_size"]) == ([64], [8])
    assert kernel["arguments"][2:] == ["buffer:float:write:64:1.0", "scalar:uint:50"]

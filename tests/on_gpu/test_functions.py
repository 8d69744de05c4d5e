"""Python functions on a GPU, in GPU_PYTHON. Each process costs seconds, so there are few trials."""

import json
import subprocess
import sys

import pytest

from support import EXAMPLES, PROGRAMS
from support.gpu import gpu_python, gpus, has

pytestmark = pytest.mark.usefixtures("on_nvidia")

TORCH, CUPY, OTHERS = (PROGRAMS / f"functions/on_{it}.py" for it in ("torch", "cupy", "others"))
PROBLEM = """
import torch

class Model(torch.nn.Module):
    def __init__(self, width):
        super().__init__()
        self.layer = torch.nn.Linear(width, width)

    def forward(self, x):
        return torch.relu(self.layer(x))

def get_inputs():
    return [torch.rand(256, 1024)]

def get_init_inputs():
    return [1024]
"""
SOLUTION = PROBLEM.replace("class Model", "class ModelNew").replace(
    "torch.relu(self.layer(x))", "(x @ self.layer.weight.T + self.layer.bias).clamp_(min=0)"
)


def needs(*libraries):
    if missing := [library for library in libraries if not has(library)]:
        pytest.skip(f"GPU_PYTHON has no {missing[0]}")


def assert_a_gpu_matches(done):
    assert done.pair["output_parity"] == "match"
    assert "with other signs" in done.pair["output"]["detail"]
    assert (done.pair["ratio"] < 0.5, done.pair["caveats"]) == (True, ["transfers_left_out"])
    assert done.comparison["variants"][1]["proof"] == "gpu"


@pytest.fixture
def timed(csperf):
    def run(command, *arguments, repeat="1", code=0, python=None):
        options = ("--warmup", "2", "--repeat", repeat, "--timeout", "60")
        done = csperf(command, *arguments, *options, "--python", python or gpu_python(), code=None)
        print(done.stdout, done.stderr)
        assert done.code == code
        return done

    return run


@pytest.fixture(scope="module")
def do_bench():
    """Milliseconds by function."""
    needs("torch", "triton")
    times = json.loads(subprocess.check_output([gpu_python(), TORCH], text=True, timeout=90))
    print("do_bench:", times)
    return times


def test_cupy_takes_the_examples_arguments_in_its_own_form(timed):
    needs("cupy")
    variants = (f"{EXAMPLES}/python/nbody.py:with_{name}" for name in ("numpy", "cupy"))
    backends = ("--backend", "cpu", "--backend", "cuda")
    done = timed("compare", *variants, *backends, "--param", "n=2000", repeat="2")
    assert_a_gpu_matches(done)


def test_both_clocks_see_a_kernel_on_a_side_stream(timed):
    needs("cupy")
    summary = timed("run", f"{CUPY}:takes_5_ms_on_a_side_stream", "--backend", "cuda").summary
    assert summary["proof"]["kernel_launches"] == 1
    assert summary["device"]["time_ms"] == pytest.approx(5, rel=0.03)
    assert 5 <= summary["median_execution_time_ms"] < 5.5
    assert "cupy" in summary["function"]["synchronized_with"]


def test_phases_hold_their_kernels(timed):
    needs("cupy")
    summary = timed("run", f"{CUPY}:in_two_phases", "--backend", "cuda").summary
    launches = {it["name"]: [k["launches"] for k in it["kernels"]] for it in summary["phases"]}
    assert launches == {"first": [1], "second": [1]}
    assert summary["device"]["time_ms"] == pytest.approx(10, rel=0.03)


@pytest.mark.parametrize("library", ["jax", "numba"])
def test_other_libraries_match_numpy(timed, library):
    needs(library)
    is_usable = "import sys; from numba import cuda; sys.exit(not cuda.is_available())"
    if library == "numba" and subprocess.run([gpu_python(), "-c", is_usable]).returncode:
        pytest.skip("Numba finds no CUDA compiler or GPU")
    variants = f"{OTHERS}:with_numpy", f"{OTHERS}:with_{library}"
    done = timed("compare", *variants, "--backend", "cpu", "--backend", "cuda")
    assert_a_gpu_matches(done)


def test_pyopencl_matches_numpy(timed):
    if not gpus("opencl"):
        pytest.skip("no opencl device")
    variants = (f"{EXAMPLES}/python/nbody.py:with_{name}" for name in ("numpy", "opencl"))
    options = ("--backend", "cpu", "--backend", "opencl", "--param", "n=2000")
    assert_a_gpu_matches(timed("compare", *variants, *options, python=sys.executable))


def test_the_kernels_of_make_args_are_no_proof(timed):
    needs("cupy")
    summary = timed("run", f"{CUPY}:launches_nothing", "--backend", "cuda", code=4).summary
    assert (summary["status"], summary["proof"]["outcome"]) == ("unverified", "no_kernels")


@pytest.mark.parametrize("name", ["product", "sum_in_triton"])
def test_the_device_clock_agrees_with_do_bench(timed, do_bench, name):
    """do_bench empties the L2 cache too. Its events add a few microseconds."""
    summary = timed("run", f"{TORCH}:{name}", "--backend", "cuda", "--cache", "cold").summary
    assert summary["proof"]["outcome"] == "gpu"
    assert summary["device"]["time_ms"] == pytest.approx(do_bench[name], rel=0.15, abs=0.008)
    assert summary["median_execution_time_ms"] > 0.9 * summary["device"]["time_ms"]


def test_a_side_stream_gains_nothing_and_tf32_is_refused(timed, do_bench):
    """On the cpu backend, which starts no traced processes, and must point out the GPU."""
    names = ("product", "product_on_a_side_stream", "product_in_tf32")
    done = timed("compare", *(f"{TORCH}:{name}" for name in names), code=5)
    side_stream, tf32 = done.comparison["comparisons"]
    print("side stream by do_bench:", do_bench[names[1]] / do_bench[names[0]])
    assert (side_stream["output_parity"], side_stream["ratio"] > 0.85) == ("match", True)
    assert (tf32["output_parity"], tf32["verdict"]) == ("mismatch", "invalid")
    assert "gpu_on_cpu_backend" in done.warnings


def test_a_kernelbench_problem(timed, csperf):
    needs("torch")
    files = csperf.write("problem.py", PROBLEM), csperf.write("solution.py", SOLUTION)
    comparison = timed("compare", *files, "--backend", "cuda").comparison
    assert {pair["output_parity"] for pair in comparison["comparisons"]} == {"match"}
    assert [variant["proof"] for variant in comparison["variants"]] == ["gpu", "gpu"]

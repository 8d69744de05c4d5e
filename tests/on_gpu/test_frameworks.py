"""Python's GPU frameworks, from GPU_PYTHON."""

import pytest

from support.gpu import SINGLE, gpu_python, has

# Each doubles a million ones seven times, and reads them back.
SCRIPTS = {
    "torch": """
x = torch.ones(1 << 20).cuda()
for _ in range(7): x.mul_(2)
print(x.cpu()[0].item())
""",
    "cupy": """
import numpy
x = cupy.asarray(numpy.ones(1 << 20, "f4"))
for _ in range(7): x *= 2
print(x.get()[0])
""",
    "triton": """
import torch, triton.language as tl
@triton.jit
def twice(x, BLOCK: tl.constexpr):
    at = x + tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(at, 2 * tl.load(at))
x = torch.ones(1 << 20).cuda()
for _ in range(7): twice[(1024,)](x, 1024)
print(x.cpu()[0].item())
""",
    "jax": """
import numpy
twice = jax.jit(lambda x: 2 * x)
x = jax.device_put(numpy.ones(1 << 20, "f4"))
for _ in range(7): x = twice(x)
print(numpy.asarray(x)[0])
""",
}
GRAPH = """
x, graph = torch.ones(1 << 20).cuda(), torch.cuda.CUDAGraph()
with torch.cuda.graph(graph): x.mul_(2)
torch.cuda.synchronize()
"""
PROFILER = "with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]): pass\n"


def multiplications(done):
    return [k["launches"] for k in done.summary["device"]["kernels"] if "Mul" in k["name"]]


@pytest.fixture
def script(measure, csperf):
    def run(library, text, code=0):
        if not has(library):
            pytest.skip(f"GPU_PYTHON has no {library}")
        file = csperf.write("script.py", f"import {library}\n{text}")
        return measure(*SINGLE, "--", gpu_python(), file, code=code)

    return run


def test_there_is_a_framework():
    assert any(map(has, SCRIPTS)), "name a Python with PyTorch, CuPy, Triton or JAX in GPU_PYTHON"


@pytest.mark.parametrize("library", SCRIPTS)
def test_a_script_is_traced(script, library):
    done = script(library, SCRIPTS[library])
    assert (done.summary["proof"]["kernel_launches"], done.log) == (7, "128.0\n")
    assert done.summary["device"]["d2h_bytes"] == 4 << 20


@pytest.mark.usefixtures("on_nvidia")
def test_a_pytorch_graph_is_traced(script):
    done = script("torch", f"{GRAPH}for _ in range(7): graph.replay()\nprint(x.cpu()[0].item())")
    assert (multiplications(done), done.log) == ([7], "128.0\n")


@pytest.mark.usefixtures("on_nvidia")
def test_pytorchs_profiler_never_leaves_a_proof_that_lacks_work(script):
    """Some versions of it stand back, and some take CUPTI over."""
    done = script("torch", f"{GRAPH}{PROFILER}for _ in range(7): graph.replay()\nx.cpu()", None)
    if done.summary["proof"]["outcome"] != "incomplete":
        assert (multiplications(done), done.summary["device"]["d2h_bytes"]) == ([7], 4 << 20)

"""The answer check on the arrays of real libraries."""

import importlib
import json
import random
import subprocess
import sys

import numpy as np
import pytest

from csperf.function_worker import arrays
from csperf.function_worker.arguments import ArgumentMaker
from csperf.function_worker.jax_arrays import JaxArrays
from csperf.function_worker.seeding import seeded

from support import ROOT
from support.function_answers import checked


def values():
    return np.random.random((16, 64)).astype("f4")


def relu_is_checked(to_own_form, relu, identity):
    """Against NumPy. Only inputs that csperf makes in the own form show the identity's fault."""
    pair = {
        "make_args": lambda: (values(),),
        "baseline": lambda x: np.maximum(x, 0),
        "own_args": lambda: (to_own_form(values()),),
    }
    found = checked(candidate=relu, **pair)
    assert found.outcome == "match", found.detail
    assert "with other signs" in checked(candidate=identity, **pair).detail
    assert checked(candidate=identity, **pair).outcome == "mismatch"


@pytest.fixture(scope="module")
def torch():
    return importlib.import_module("torch")


def test_pytorch(torch):
    relu_is_checked(torch.from_numpy, lambda x: x.T.relu().T, torch.clone)

    def factors(dtype):
        return lambda: (torch.randn(16, 256).to(dtype), torch.randn(256, 16).to(dtype))

    def in_float8(a, b):
        return a.to(torch.float8_e4m3fn).to(a.dtype) @ b

    def in_halves(a, b):
        return a[:, :128] @ b[:128] + a[:, 128:] @ b[128:]

    for dtype in (torch.bfloat16, torch.float16, torch.float32):
        assert checked(factors(dtype), torch.matmul, in_halves).outcome == "match"
        assert checked(factors(dtype), torch.matmul, in_float8).outcome == "mismatch"


def test_a_subclass_of_tensor_is_not_read(torch):
    class Lazy(torch.Tensor):
        pass

    found = checked(lambda: (torch.randn(8),), torch.relu, lambda x: x.relu().as_subclass(Lazy))
    assert "an object of type Lazy" in found.detail


def test_a_models_rounding_error_is_measured_with_wide_weights(torch):
    class Cancels(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.offset = torch.nn.Parameter(torch.full((64, 64), 3000.0), requires_grad=False)

        def forward(self, x):
            return x @ (self.offset / 3000) + self.offset - self.offset

    found = checked(
        lambda: (torch.randn(64, 64) / 100,), Cancels(), lambda x: x @ torch.ones(64, 64)
    )
    assert found.outcome == "match", found.detail


def test_jax():
    jax = importlib.import_module("jax")
    relu_is_checked(jax.numpy.asarray, jax.nn.relu, lambda x: x)
    narrow = jax.numpy.bfloat16

    def with_key():
        return (jax.random.normal(jax.random.key(0), (64,), narrow),)

    assert checked(with_key, lambda x: x * 3, lambda x: x + x + x).outcome == "match"
    assert checked(with_key, lambda x: x * 3, lambda x: x * 3.2).outcome == "mismatch"
    assert not jax.config.jax_enable_x64


@pytest.mark.needs("pocl")
def test_pyopencl_and_the_arrays_of_numbas_simulator():
    """In a process of its own, since csperf's never loads a driver."""
    script = """
import runpy, sys, numpy, pyopencl, pyopencl.array
from numba import cuda
check = runpy.run_path(sys.argv[1])["relu_is_checked"]
queue = pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))
upload = lambda x: pyopencl.array.to_device(queue, x)
check(upload, lambda x: upload(x.get().clip(0)), lambda x: x)
check(cuda.to_device, lambda x: cuda.to_device(x.copy_to_host().clip(0)), lambda x: x)
"""
    command = ["env", "NUMBA_ENABLE_CUDASIM=1", f"PYTHONPATH={ROOT}/tests:{ROOT}/src"]
    subprocess.run([*command, sys.executable, "-c", script, __file__], check=True)


def test_an_object_that_only_acts_like_an_array_is_none():
    class Acts:
        __array_interface__ = np.zeros(3).__array_interface__

        def copy_to_host(self):
            raise AssertionError

    assert arrays.library_of(Acts()) is None


def test_seeding_leaves_the_generators_as_they_were():
    def state():
        return json.dumps([random.getstate(), np.random.get_state()[1].tolist()])

    def make_args():
        assert isinstance(np.random.mtrand._rand, np.random.RandomState)
        return np.random.default_rng(0).random(), np.random.random(), random.random()

    before, original = state(), np.random.default_rng
    with seeded(1, make_args) as next_call:
        first, kept = make_args(), np.random.default_rng
        next_call()
        assert not set(first) & set(make_args())
    with seeded(1, make_args):
        assert make_args() == first
    assert (state(), np.random.default_rng) == (before, original)
    assert kept(0).random() == original(0).random()


def test_a_model_must_use_the_weights_that_start_as_zeros_or_ones(torch):
    class Normalised(torch.nn.Module):
        def __init__(self, uses_scale):
            super().__init__()
            self.uses_scale, self.scale = uses_scale, torch.nn.Parameter(torch.ones(1, 64))

        def forward(self, x):
            x = (x - x.mean(1, keepdim=True)) / (x.var(1, False, keepdim=True) + 1e-5).sqrt()
            return x * self.scale if self.uses_scale else x

    pair = lambda: (torch.randn(8, 64),), torch.nn.LayerNorm(64, bias=False)
    found = checked(*pair, Normalised(uses_scale=True))
    assert (found.outcome, found.detail.rpartition("; ")[2]) == ("match", "also with other weights")
    assert (pair[1].weight == 1).all()
    found = checked(*pair, Normalised(uses_scale=False))
    assert found.outcome == "mismatch"
    assert "weights that start as zeros or ones" in found.detail


def test_a_tensor_on_memory_that_make_args_hands_out_again_is_copied(torch):
    data = np.zeros(9)
    maker = ArgumentMaker(lambda: (torch.from_numpy(data), torch.zeros(9)), "make_args", {})
    assert maker.try_out() == (2, [0])


def test_the_clock_leaves_out_the_search_through_jaxs_other_arrays():
    jax = importlib.import_module("jax")
    weights = jax.numpy.ones(3)
    watched = JaxArrays(jax, [None])
    for hidden in (False, True):
        watched.note_all_ready()
        results = [weights + 1, weights * 3 if hidden else None]
        watched.wait_for(results[:1])
        assert watched.has_other_arrays() == hidden

"""The clock waits for every runtime, and a device run of a function has its proof."""

import pytest

from support.cli import ONCE, QUICK
from support.functions import lines, write
from support.nvidia import NEEDS_STAND_IN

OPENCL = """
    import time
    import numpy as np, nvtx, pyopencl as cl, pyopencl.array as cla

    context = cl.create_some_context(interactive=False)
    queue = cl.CommandQueue(context)
    program = cl.Program(context, '''
        kernel void twice(global float *x, int spins) {
            float y = x[get_global_id(0)];
            for (int i = 0; i < spins; i++) y = sqrt(y * y);
            x[get_global_id(0)] = 2 * y;
        }
        kernel void setting_up(global float *x) {}''').build()
    twice, setting_up = program.twice, program.setting_up

    def make_args(variant):
        x = np.random.rand(64).astype(np.float32)
        if variant == "with_numpy":
            return (x,)
        x = cla.to_device(queue, x)
        setting_up(queue, (1,), None, x.data)
        return (x,)

    def with_numpy(x):
        x *= 2

    def on_device(x):
        with nvtx.annotate("doubling"):
            twice(queue, x.shape, None, x.data, np.int32(0))

    def idle(x):
        pass

    def waits(x):
        twice(queue, x.shape, None, x.data, np.int32(100_000)).wait()

    def on_a_dropped_queue(x):
        twice(cl.CommandQueue(context), x.shape, None, x.data, np.int32(100_000))
"""
CUDA = """
    import ctypes
    driver = ctypes.CDLL("libcuda.so.1")

    def make_args():
        driver.stand_in_play(b"launch setting_up 10")
        return ()

    def on_a_side_stream():
        print(ctypes.c_size_t.in_dll(driver, "stand_in_bytes_set").value, file=open("log", "a"))
        for line in (b"stream 3", b"launch late 30000"):
            driver.stand_in_play(line)
"""


@pytest.mark.needs("pocl")
def test_the_proof_and_the_device_clock_are_of_the_timed_calls_alone(csperf):
    write(csperf, OPENCL)
    done = csperf("run", "m.py:on_device", "--backend", "opencl", *QUICK)
    summary = done.summary
    assert (summary["proof"]["outcome"], summary["proof"]["kernel_launches"]) == ("cpu_device", 1)
    assert [kernel["name"] for kernel in summary["device"]["kernels"]] == ["twice"]
    assert summary["device"]["h2d_bytes"] == 0
    assert len(summary["device"]["trial_time_ms"]) == 2
    assert [(phase["name"], phase["count"]) for phase in summary["phases"]] == [("doubling", 1)]
    assert summary["function"]["synchronized_with"] == ["pyopencl"]
    assert "transfers left out" in done.text
    csperf("verify", done.folder)


@pytest.mark.needs("pocl")
def test_a_function_that_launches_nothing_is_unverified(csperf):
    write(csperf, OPENCL)
    summary = csperf("run", "m.py:idle", "--backend", "opencl", *ONCE, code=4).summary
    assert (summary["status"], summary["proof"]["outcome"]) == ("unverified", "no_kernels")


@pytest.mark.needs("pocl")
def test_each_variant_gets_its_own_form_of_the_same_values(csperf):
    write(csperf, OPENCL)
    backends = ("--backend", "cpu", "--backend", "opencl")
    done = csperf("compare", "m.py:with_numpy", "m.py:on_device", *backends, *ONCE)
    assert done.pair["output_parity"] == "match"
    assert "the transfers of m.py:on_device are left out" in done.pair["statement"]
    csperf("verify", done.folder)


@pytest.mark.needs("pocl")
def test_the_clock_waits_for_a_second_queue(csperf):
    write(csperf, OPENCL)
    options = ("--no-check-output", "--metric", "cpu_time", "--warmup", "2", "--repeat", "1")
    assert csperf("compare", "m.py:waits", "m.py:on_a_dropped_queue", *options).pair["ratio"] > 0.4


@pytest.mark.needs("python:jax")
def test_the_clock_waits_for_jax(csperf):
    write(
        csperf,
        """
        import jax, jax.numpy as jnp
        kept = []
        product = jax.jit(lambda x: x @ x @ x)

        def make_args():
            return (jnp.ones((700, 700)),)

        def waits(x):
            return product(x).block_until_ready()

        def hides_it(x):
            kept[:] = [product(x)]
        """,
    )
    options = ("--no-check-output", "--metric", "cpu_time", "--warmup", "2", "--repeat", "1")
    assert csperf("compare", "m.py:waits", "m.py:hides_it", *options).pair["ratio"] > 0.4


@pytest.mark.needs("python:numba")
def test_a_simulator_is_no_gpu(csperf):
    write(
        csperf,
        """
        import numpy as np
        from numba import cuda

        @cuda.jit
        def fill(x):
            x[cuda.grid(1)] = 1

        def step():
            fill[1, 2](np.zeros(2))
        """,
    )
    done = csperf("run", "m.py:step", "--env", "NUMBA_ENABLE_CUDASIM=1", *ONCE)
    assert "simulator" in done.warnings
    assert done.summary["function"]["gpu_runtimes"] == []
    assert {"numba", "OpenBLAS"} <= done.summary["function"]["threads"].keys()


def test_phases_on_the_cpu(csperf):
    write(
        csperf,
        """
        import nvtx, time

        def make_args():
            with nvtx.annotate("making"):
                return ()

        def step():
            for _ in range(2):
                with nvtx.annotate("napping"):
                    time.sleep(0.01)
        """,
    )
    done = csperf("run", "m.py:step", *QUICK)
    ((name, count, total_ms),) = (
        (phase["name"], phase["count"], phase["total_ms"]) for phase in done.summary["phases"]
    )
    assert (name, count) == ("napping", 2)
    assert total_ms >= 20
    csperf("verify", done.folder)


@NEEDS_STAND_IN
def test_cuda_is_proven_and_all_its_streams_are_waited_for(csperf, nvidia):
    write(csperf, CUDA)
    done = csperf(
        "run", "m.py:on_a_side_stream", "--backend", "cuda", *QUICK, env=nvidia.in_python()
    )
    summary = done.summary
    assert summary["proof"]["outcome"] == "gpu"
    assert [kernel["name"] for kernel in summary["device"]["kernels"]] == ["late"]
    assert summary["device"]["time_ms"] == pytest.approx(30)
    assert min(summary["min_ms"], summary["first_ms"]) >= 30
    assert set(lines(csperf)) == {"0"}
    csperf("verify", done.folder)


@NEEDS_STAND_IN
def test_the_cpu_backend_owns_up_to_a_gpu_and_empties_its_cache(csperf, nvidia):
    write(csperf, CUDA)
    done = csperf("run", "m.py:on_a_side_stream", "--cache", "cold", *ONCE, env=nvidia.in_python())
    assert "held a GPU" in done.summary["proof"]["statement"]
    assert "gpu_on_cpu_backend" in done.warnings
    assert done.summary["min_ms"] >= 30
    assert [int(total) >> 20 for total in lines(csperf)[:3]] == [100, 200, 300]
    csperf("verify", done.folder)

"""Bare CUDA and HIP kernels on a real GPU. Each check prints its figures before it judges them."""

import shutil
from statistics import median

import numpy as np
import pytest

from csperf.backends.gpu.kernels import api
from csperf.backends.gpu.kernels.nvrtc import Nvrtc

from support import PROGRAMS
from support.gpu import SINGLE, gpus

KERNELS = PROGRAMS / "bare_kernels.cu"
ONE_BLOCK = ("--global-size", "64")
COUNT = 1 << 20
SCALE = (
    *(f"buffer:float:read:{COUNT}:random", f"buffer:float:write:{COUNT}"),
    *("scalar:float:2", f"scalar:int:{COUNT}"),
)

pytestmark = pytest.mark.skipif(not gpus("cuda"), reason="no cuda device")


def arguments(*texts):
    return [f"--kernel-arg={text}" for text in texts]


@pytest.fixture
def launch(csperf):
    def run(name, *options, code=0, source=KERNELS, timeout="30"):
        done = csperf(
            "run", source, "--kernel-name", name, "--timeout", timeout, *options, code=None
        )
        print(f"\n{name}: exit {done.code}\n{done.stderr}")
        if done.summary["device"]:
            for clock, times in (
                ("host", done.summary["warmup_wall_time_ms"] + done.summary["trial_wall_time_ms"]),
                ("device", done.summary["device"]["trial_time_ms"]),
            ):
                print(f"  {clock} µs:", *(f"{1e3 * ms:.1f}" for ms in times))
        assert done.code == code, done.stdout
        return done

    return run


def test_a_kernel_is_proven_and_gives_its_answer(launch):
    data = np.random.default_rng(0).random(COUNT, np.float32)
    options = ("--global-size", str(COUNT), "--readback-arg", "1", "--readback-arg", "0")
    done = launch("scale", *arguments(*SCALE), *options)
    print(done.stdout)
    proof, device = done.summary["proof"], done.summary["device"]
    assert (proof["outcome"], proof["device_name"]) == ("gpu", gpus("cuda")[0].name)
    given, scaled = (np.load(done.folder / f"readback/argument-{at}.npy") for at in (0, 1))
    assert given.std() == pytest.approx(data.std(), rel=0.01)
    assert np.array_equal(scaled, 2 * given)
    both = zip(device["trial_time_ms"], done.summary["trial_wall_time_ms"], strict=True)
    assert all(0 < on_device < on_host for on_device, on_host in both)


def test_the_device_clock_beside_plain_events_and_the_trace(csperf, launch):
    long = launch("chain", *ONE_BLOCK, *arguments("buffer:float:write:64", "scalar:int:2000000"))
    short = launch("nothing", *ONE_BLOCK)
    ours = {
        "chain": long.summary["device"]["time_ms"],
        "nothing": short.summary["device"]["time_ms"],
    }
    program = csperf("run", *SINGLE, PROGRAMS / "plain_events.cu")
    events = {name: float(ms) for name, ms in map(str.split, program.log.splitlines()[:2])}
    traced = {it["name"]: it["median_ms"] for it in program.summary["device"]["kernels"]}
    print(f"ms: bare {ours}, plain events {events}, CUPTI {traced}")
    assert ours["chain"] == pytest.approx(events["chain"], rel=0.02)
    assert ours["nothing"] < min(1.1 * events["nothing"], short.summary["median_execution_time_ms"])


def test_a_cold_cache_is_slower_than_a_warm_one(launch):
    given = arguments(f"buffer:int:read:{COUNT}", "buffer:int:write:1", f"scalar:int:{COUNT}")
    warm, cold = (
        launch("chase", "--global-size", "1", *given, "--cache", cache).summary["device"]
        for cache in ("warm", "cold")
    )
    assert min(cold["trial_time_ms"]) > 1.3 * median(warm["trial_time_ms"])


def test_a_hip_template_with_more_than_48_kib_of_dynamic_shared_memory(csperf, launch):
    data = np.arange(8000, dtype=np.float64)
    np.save(csperf.directory / "data.npy", data)
    shutil.copy(KERNELS, csperf.directory / "kernels.hip")
    given = arguments("buffer:double:readwrite:data.npy", "scalar:uint:8000", "local:double:8000")
    options = (*ONE_BLOCK, *given, "--readback-arg", "0", "--reset-buffers", "--device", "0")
    done = launch("reverse<double, 3>", *options, source="kernels.hip")
    assert np.array_equal(np.load(done.folder / "readback/argument-0.npy"), data[::-1] + 3)


def test_a_first_launch_with_a_large_stack_and_printf_and_the_drivers_own_figures(launch):
    done = launch("demanding", "--global-size", "128", "--local-size", "128", "--warmup", "0")
    (ours,) = done.run["build"]["kernels"]
    driver = api.CudaApi()
    driver.open(driver.number("device", 0))
    built = Nvrtc().build(KERNELS.read_text(), "kernels.cu", (), ours["architecture"], None)
    function = driver.handle("function", driver.handle("load", built.image), b"demanding")
    figures = (api.REGISTERS, api.STATIC_SHARED_BYTES, api.LOCAL_BYTES)
    theirs = [driver.number("function_attribute", figure, function) for figure in figures]
    print(ours, "; the driver's registers, shared and local bytes:", theirs)
    assert [ours["registers"], ours["shared_bytes"], ours["stack_bytes"]] == theirs
    assert "partial 7" in done.log
    assert done.summary["first_ms"] < 200


def test_a_refusal_a_crash_and_a_hang_leave_the_gpu_usable(launch):
    refused = launch("demanding", "--global-size", "256", "--local-size", "256", code=1)
    assert "at most 128 work items" in refused.stderr
    crashed = launch("crash", code=1)
    assert "CUDA_ERROR_ILLEGAL_ADDRESS" in crashed.stderr
    assert launch("hang", *ONE_BLOCK, code=1, timeout="4").summary["status"] == "timeout"
    assert launch("nothing", *ONE_BLOCK).summary["proof"]["outcome"] == "gpu"


def test_a_comparison_checks_the_answers_and_finds_the_better_block(csperf):
    sizes = ("--global-size", str(COUNT), "--local-size", "{BLOCK}", "--vary", "param.BLOCK=8,256")
    options = (*arguments(*SCALE), *sizes, "--readback-arg", "1", "--repeat", "12")
    done = csperf("compare", KERNELS, "--kernel-name", "scale", *options, code=None)
    print(done.stdout, done.stderr)
    pair = done.comparison["comparisons"][0]
    assert (done.code, pair["verdict"], pair["output_parity"]) == (0, "faster", "match")


def test_a_search_goes_on_after_a_crash_and_rejects_a_wrong_answer(csperf):
    text = """extern "C" __global__ void scale(const float *in, float *out, float factor, int) {
        unsigned long long at = blockIdx.x * blockDim.x + threadIdx.x;
        out[at + (BLOCK == 16 ? 1ull << 40 : 0)] = in[at] * factor + (BLOCK == 32);
    }"""
    sizes = ("--global-size", str(COUNT), "--local-size", "{BLOCK}", "--readback-arg", "1")
    options = (*arguments(*SCALE), *sizes, "--vary", "define.BLOCK=8,16,32,64,256,2048")
    done = csperf(
        "tune", csperf.write("k.cu", text), *options, "--max-time", "3", "--json", code=None
    )
    print(done.stdout, done.stderr)
    statuses = {it["axes"]["define.BLOCK"]: it["status"] for it in done.json["configurations"]}
    failures = {"16": "failed", "32": "wrong_answer", "2048": "failed"}
    assert statuses == dict.fromkeys(("8", "64", "256"), "ok") | failures
    assert (done.code, done.json["best"]["verdict"]) == (0, "faster")

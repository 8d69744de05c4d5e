"""Bare CUDA and HIP kernels: built by the real compilers, and launched on stand-ins."""

import contextlib
import ctypes.util
import json
import os
import subprocess

import numpy as np
import pytest

from csperf.backends.gpu.kernels.driver import vendors_driver
from csperf.backends.gpu.vendors import NVIDIA
from csperf.model.plan import KernelOptions
from csperf.system.worker import Worker
from csperf.targets.kernel.device import BuildRequest
from csperf.targets.kernel.runner import KernelRunner

from support import EXAMPLES, PROGRAMS, STAND_INS
from support.amd import amd_machine
from support.cli import QUICK
from support.nvidia import NEEDS_STAND_IN

KERNELS = PROGRAMS / "bare_kernels.cu"
SCALE = (
    *("--kernel-arg=buffer:float:read:600:random", "--kernel-arg=buffer:float:write:600"),
    *("--kernel-arg=scalar:float:2", "--kernel-arg=scalar:int:600", "--kernel-arg=local:int:16000"),
    *("--global-size=600,2", "--local-size=100,1", "--readback-arg=0", "--readback-arg=1"),
    "--flops=factor*count",
)
# As the stand-in simulates them.
WARM_MS, COLD_MS = 0.005, 0.008
NEEDS_NVRTC = pytest.mark.needs("nvrtc")


def check_scaling(csperf, done, device_name, time_ms):
    assert (done.summary["proof"]["outcome"], done.summary["proof"]["device_name"]) == (
        "gpu",
        device_name,
    )
    assert done.summary["device"]["trial_time_ms"] == [time_ms] * 2
    assert done.summary["throughput"]["gflops"]["median"] == pytest.approx(1200e-6 / time_ms)
    given, scaled = (np.load(done.folder / f"readback/argument-{at}.npy") for at in (0, 1))
    assert given.all()
    assert np.array_equal(scaled, 2 * given)
    launches = (csperf.directory / "launches").read_text().splitlines()
    assert [line.rpartition(" buffers")[0] for line in launches] == [
        "scale grid 6,2,1 block 100,1,1 shared 64000"
    ] * 2


@NEEDS_STAND_IN
@NEEDS_NVRTC
class TestOnNvidia:
    @pytest.fixture
    def run(self, csperf, nvidia):
        def on_stand_in(*arguments, code=0, **variables):
            env = nvidia.with_modules() | {"STAND_IN_LAUNCHES": "launches"} | variables
            return csperf(*arguments, code=code, env=env)

        return on_stand_in

    def test_a_launch_on_the_chosen_gpu_is_proven_and_its_latency_is_not_counted(self, csperf, run):
        done = run("run", KERNELS, *QUICK, *SCALE, "--device", "1", "--cache", "cold")
        check_scaling(csperf, done, "Stand-in Slow", COLD_MS)
        assert done.folder.name.endswith("-gpu")
        assert done.run["build"]["kernels"][0]["architecture"] == "sm_86"
        assert ".entry scale" in (done.folder / "build/bare_kernels.ptx").read_text()
        assert "caches cold" in done.text
        assert done.run["gpu_samples"]

    def test_a_hip_template_runs_on_nvidia_and_again_from_its_folder(self, csperf, run):
        source = csperf.write("k.hip", f"#include <hip/hip_runtime.h>\n{KERNELS.read_text()}")
        first = run("run", source, *QUICK, "--kernel-name", "reverse<short, 1>")
        (csperf.directory / source).unlink()
        done = run("rerun", first.folder)
        assert done.run["kernel"]["arguments"] == [
            "buffer:short:readwrite:1024:0",
            "scalar:uint:1024",
        ]
        assert (done.summary["backend"], done.summary["device"]["time_ms"]) == ("hip", WARM_MS)
        assert "no_dynamic_shared_memory" in done.warnings

    def test_a_variant_that_crashes_hangs_or_is_refused_spoils_no_other(self, csperf, run):
        names = ("good", "crash", "refused", "hang", "other")
        text = "".join(f"__global__ void {name}(int *x) {{}}\n" for name in names)
        options = ("--kernel-name={K}", f"--vary=param.K={','.join(names)}", "--timeout=1")
        done = run("compare", csperf.write("k.cu", text), *options, *QUICK, code=1)
        good, crash, refused, hang, other = done.comparison["variants"]
        assert [it["medians"]["device_time"] for it in (good, other)] == [WARM_MS] * 2
        assert "crashed on the device (CUDA_ERROR_ILLEGAL_ADDRESS)" in crash["error"]["message"]
        assert "the driver refused the launch" in refused["error"]["message"]
        assert hang["status"] == "timeout"

    def test_a_worker_frees_one_kernels_buffers_before_the_next(self, csperf, nvidia):
        env = os.environ | nvidia.with_modules() | {"STAND_IN_LAUNCHES": "launches"}
        device_class = vendors_driver(NVIDIA).device_class
        with contextlib.closing(Worker(KernelRunner, env, csperf.directory)) as worker:
            for name in ("chase", "chain"):
                request = BuildRequest(
                    source=str(KERNELS), flags=(), name=name, architecture="sm_90"
                )
                worker.call(None, KernelRunner.compile, device_class, 0, request, "")
                worker.call(None, KernelRunner.set_up, name, KernelOptions(), [])
                worker.call(None, KernelRunner.dispatch, False)
        launches = map(str.split, (csperf.directory / "launches").read_text().splitlines())
        assert [(words[0], words[-1]) for words in launches] == [("chase", "2"), ("chain", "1")]

    def test_a_clock_that_started_before_the_launch_gives_no_device_time(self, run):
        done = run("run", KERNELS, *QUICK, "--kernel-name=nothing", code=4, STAND_IN_LATE=1)
        assert (done.summary["proof"]["outcome"], done.summary["device"]) == ("incomplete", None)
        assert "started its clock before a launch was queued" in done.text


@pytest.mark.needs("hipcc", "mounts")
def test_a_hip_kernel_runs_on_the_amd_gpu_that_was_chosen_or_not_at_all(csperf):
    (libraries := csperf.directory / "rocm/lib").mkdir(parents=True)
    flags = ("-Wall", "-Wextra", "-Werror", "-shared", "-fPIC", "-DHIP", "-o")
    subprocess.run(
        ["cc", STAND_INS / "gpu_modules.c", *flags, libraries / "libamdhip64.so"], check=True
    )
    # The real hiprtc, under the name that it has from ROCm 6 on.
    real = ctypes.util.find_library("hiprtc") or ctypes.util.find_library("amdhip64")
    path = subprocess.check_output(["cc", f"-print-file-name={real}"], text=True).strip()
    (libraries / "libhiprtc.so.6").symlink_to(path)
    machine = amd_machine(csperf)
    machine["env"] |= {"ROCM_PATH": libraries.parent, "STAND_IN_LAUNCHES": "launches"}
    source = csperf.write("k.hip", f"#include <hip/hip_runtime.h>\n{KERNELS.read_text()}")
    done = csperf("run", source, *QUICK, *SCALE, **machine)
    check_scaling(csperf, done, "AMD Instinct MI210", WARM_MS)
    elsewhere = csperf("run", source, "--device", "1", code=1, **machine)
    assert elsewhere.run["error"]["code"] == "wrong_device"


@pytest.mark.needs("nvrtc", "hipcc", "pocl", "no-gpu")
class TestBuildOnly:
    def test_each_variant_is_built_though_the_baseline_is_not(self, csperf):
        text = "template <int N> __global__ void k(float *x) {\n"
        text += "__shared__ float t[N]; t[threadIdx.x] = x[1]; __syncthreads(); x[0] = t[3]; }"
        sources = (
            csperf.write("broken.cu", "__global__ void k() { wrong; }"),
            *(csperf.write(name, text) for name in ("k.cu", "k.hip")),
        )
        options = ("--build-only", "--kernel-name=k<SIZE>", "--compiler-flag=-DSIZE=100")
        done = csperf("compare", *sources, *options, code=1)
        broken, *others = done.comparison["variants"]
        assert (broken["status"], broken["kernels"]) == ("build_failed", [])
        kernels = [kernel for variant in others for kernel in variant["kernels"]]
        assert [(it["name"], it["architecture"], it["shared_bytes"]) for it in kernels] == [
            ("k<SIZE>", "sm_75", 400),
            ("k<SIZE>", "gfx90a", 400),
        ]
        assert f"k.hip k<SIZE> gfx90a {kernels[1]['registers']} 400 B 0 B 0 regs" in done.text
        assert "Built 2 of 3 variants" in done.text

    def test_opencl_gives_its_local_memory_and_says_why_no_more(self, csperf):
        source = EXAMPLES / "opencl/gemm.cl"
        done = csperf("compare", source, "--build-only", "--vary=define.TILE=8,16", "--json")
        kernels = [kernel for variant in done.json["variants"] for kernel in variant["kernels"]]
        assert [(it["shared_bytes"], it["registers"]) for it in kernels] == [
            (512, None),
            (2048, None),
        ]
        assert "no query for a kernel's registers" in kernels[0]["unknown_because"]
        assert {pair["verdict"] for pair in done.json["comparisons"]} == {"invalid"}
        csperf("verify", done.folder)
        stored = json.loads((done.folder / "comparison.json").read_text())
        assert (stored["build_only"], stored["exit_code"]) == (True, 0)


def test_a_gate_cannot_pass_on_builds_alone(csperf):
    done = csperf("compare", "a.c", "b.c", "--build-only", "--fail-above=5%", code=2)
    assert "--fail-above needs launches" in done.stderr


@pytest.mark.needs("no-gpu")
def test_missing_bindings_are_named_with_their_install_command(csperf):
    csperf.write("hidden/cuda/__init__.py", "raise ImportError")
    env = {"PYTHONPATH": csperf.directory / "hidden"}
    done = csperf("run", "--build-only", KERNELS, code=1, env=env)
    assert "pip install 'csperf[cuda]'" in done.stderr


@pytest.mark.needs("pocl")
def test_an_opencl_kernel_with_cold_caches_gives_its_answer_and_is_reproduced_so(csperf):
    done = csperf("run", EXAMPLES / "opencl/vector_add.cl", *QUICK, "--cache=cold")
    assert [it["readbacks"][0]["first_value"] for it in done.run["launches"]] == [3, 3]
    assert done.summary["proof"]["kernel_launches"] == 1
    csperf("visualize", done.folder, "--output", "page.html")
    assert "--cache" in (csperf.directory / "page.html").read_text()

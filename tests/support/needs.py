"""What the `needs` marker can ask for: a command, python:MODULE, or one of the names below."""

import contextlib
import functools
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import sysconfig

from csperf.backends.gpu.kernels.nvrtc import Nvrtc
from csperf.backends.opencl.probe import probe
from csperf.model.errors import MissingError
from csperf.system.compilers import find_compiler
from csperf.system.counters import Event
from csperf.system.cuda_toolkit import find_toolkit
from csperf.system.launcher import Launcher
from csperf.system.llvm_profdata import find_llvm_profdata
from csperf.system.openmp_toolchain import find_offload_compiler
from csperf.system.tools import tool_output

from support import VENDOR_HEADERS
from support.slurm import DAEMONS, daemon_path


def _succeeds(*command, text=""):
    try:
        return subprocess.run(command, input=text, text=True, capture_output=True).returncode == 0
    except OSError:
        return False


def _has_pocl():
    devices = probe(os.environ).devices
    return bool(devices) and all("Portable Computing" in device.platform for device in devices)


def cuda_include():
    with contextlib.suppress(MissingError):
        return find_toolkit().root / "include"


def _has_cuda_header(name):
    return cuda_include() and (cuda_include() / name).exists()


def _has_nvrtc():
    with contextlib.suppress(MissingError):
        return Nvrtc()


def _has_no_gpu():
    return not any(map(os.path.exists, ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg")))


def _has_perf_events():
    with contextlib.closing(Launcher()) as launcher:
        return any(reading.value > 0 for reading in launcher.try_events([Event(1, 1)]))


def offload_compiler():
    with contextlib.suppress(MissingError):
        return find_offload_compiler()


def _has_rust_profdata():
    """One that is as new as rustc's own LLVM."""
    with contextlib.suppress(MissingError):
        tool = find_llvm_profdata(find_compiler("rust"), ".")
        said = (tool_output("rustc", "-vV"), tool_output(tool, "merge", "--version"))
        return len({re.search(r"LLVM version:? (\d+)|$", text or "")[1] for text in said}) == 1


_SPECIAL = {
    "rust-profdata": (_has_rust_profdata, "no llvm-profdata of rustc's LLVM is installed"),
    "slurm": (lambda: all(map(daemon_path, (*DAEMONS, "sbatch"))), "Slurm is not installed"),
    "openmp": (offload_compiler, "no clang 19 with its offload runtime is installed"),
    "perf-events": (_has_perf_events, "perf_event_open is not allowed here"),
    "nvcc": (cuda_include, "nvcc is not installed"),
    "nvrtc": (_has_nvrtc, "csperf's extra `cuda` is not installed"),
    "cupti": (lambda: _has_cuda_header("cupti.h"), "CUPTI is not in the CUDA toolkit"),
    "nvtx": (lambda: _has_cuda_header("nvtx3"), "NVTX's headers are not in the CUDA toolkit"),
    "vendor-headers": (VENDOR_HEADERS.exists, "run `make vendor-headers`"),
    "pdf": (
        lambda: _succeeds(sys.executable, "-c", "import weasyprint"),
        "WeasyPrint does not load",
    ),
    "google-benchmark": (
        lambda: _succeeds("c++", "-E", "-xc++", "-", text="#include <benchmark/benchmark.h>"),
        "Google Benchmark is not installed",
    ),
    "python-headers": (
        lambda: os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h")),
        "Python's headers are not installed",
    ),
    "no-gpu": (_has_no_gpu, "this machine has a GPU"),
    "pocl": (_has_pocl, "PoCL is not the one OpenCL driver"),
    "opencl-headers": (
        lambda: _succeeds("cc", "-E", "-", text="#include <CL/cl_icd.h>"),
        "the OpenCL headers are not installed",
    ),
    "mounts": (
        lambda: _succeeds("unshare", "--map-root-user", "--mount", "true"),
        "this user cannot make a mount namespace",
    ),
}


@functools.cache
def missing(need):
    """Why it is not met, or None."""
    if need.startswith("python:"):
        module = need.removeprefix("python:")
        return None if importlib.util.find_spec(module) else f"{module} is not installed"
    is_met, reason = _SPECIAL.get(need, (lambda: shutil.which(need), f"{need} is not installed"))
    return None if is_met() else reason

"""`make test-gpu`: what only real hardware can show. It keeps each folder under $TRACES."""

import ctypes
import os
import shutil
import subprocess
import time
from pathlib import Path

import pytest

from csperf.backends import registry
from csperf.system.cuda_toolkit import cupti_libraries

from support import PROGRAMS
from support.cli import Csperf
from support.gpu import gpu_python, gpus

# The most telling first, in case time runs out.
ORDER = (
    *("proof", "bare_kernels", "reference", "clocks", "functions"),
    *("frameworks", "opencl", "explain", "machine", "porting"),
)
# One csperf command may take two minutes more, and making the environment one.
LAST_START_S = 300
STARTED = time.monotonic()


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: ORDER.index(item.path.stem.removeprefix("test_")))


def pytest_runtest_setup():
    if time.monotonic() - STARTED > LAST_START_S:
        pytest.fail("not run, for lack of time; choose the rest with ARGS='-k ...'", pytrace=False)


@pytest.fixture(scope="session", autouse=True)
def _nvidias_libraries(tmp_path_factory):
    """A container may have CUPTI only in a wheel, and an OpenCL driver that no file names."""
    with pytest.MonkeyPatch.context() as patch:
        if gpu_python() and not cupti_libraries(os.environ, [], None):
            ask = (gpu_python(), "-c", "import sys; print(*sys.path, sep='\\n')")
            for place in subprocess.check_output(ask, text=True).splitlines():
                for library in Path(place).glob("nvidia/*/lib/libcupti.so.*"):
                    patch.setenv("CUDA_PATH", str(library.parents[1]))
        if _loads("libnvidia-opencl.so.1") and not gpus("opencl"):
            gpus.cache_clear()
            vendors = tmp_path_factory.mktemp("vendors")
            (vendors / "nvidia.icd").write_text("libnvidia-opencl.so.1\n")
            patch.setenv("OCL_ICD_VENDORS", f"{vendors}/")
        yield


def _loads(library):
    try:
        return bool(ctypes.CDLL(library))
    except OSError:
        return False


@pytest.fixture
def csperf(csperf, request):
    yield csperf
    kept = Path(os.environ.get("TRACES", "artifacts/test-gpu"), request.node.name)
    for folder in csperf.directory.glob("artifacts/*"):
        shutil.copytree(folder, kept / folder.name)


@pytest.fixture(scope="session", params=["cuda", "hip"])
def backend(request):
    if not gpus(request.param):
        pytest.skip(f"no {request.param} device")
    if request.param == "hip" and gpus("hip")[0].vendor == "NVIDIA":
        pair = {check.name: check for check in registry.backend("hip").checks()}.get("hip-nvidia")
        if pair is None or "cannot build against" in pair.detail:
            pytest.skip(pair.detail if pair else "hipcc is not installed")
    return request.param


@pytest.fixture(scope="session")
def checks(backend, tmp_path_factory):
    flags = ["--compiler-flag=-DUSE_HIP"] if backend == "hip" else []
    csperf = Csperf(tmp_path_factory.mktemp("build"))
    done = csperf("run", "--build-only", "--backend", backend, *flags, PROGRAMS / "gpu_checks.cpp")
    return done.folder / "build/gpu_checks"


@pytest.fixture
def measure(csperf, backend):
    return lambda *arguments, code=0: csperf("run", "--backend", backend, *arguments, code=code)


@pytest.fixture
def on_nvidia(backend):
    if backend != "cuda":
        pytest.skip("this check is for the cuda backend")

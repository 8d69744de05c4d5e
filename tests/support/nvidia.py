"""Builds the stand-ins for NVIDIA's driver, CUPTI and NVML against NVIDIA's own headers."""

import subprocess

import pytest

from support import STAND_INS, VENDOR_HEADERS
from support.needs import cuda_include

NEEDS_STAND_IN = pytest.mark.needs("cupti", "nvtx", "vendor-headers")
SLOW = "GPU-aaaaaaaa-0000-1111-2222-333333333333"
FAST = "GPU-bbbbbbbb-4444-5555-6666-777777777777"


class StandInNvidia:
    """Each library has a directory of its own, so that a test can leave one out."""

    def __init__(self, directory):
        self.directory = directory
        driver = self._library("libcuda", "1")
        self._library("libcupti", "13", driver)
        self._library("libnvidia-ml", "1")
        self.executable = self._compile("gpu_program.c", directory / "gpu_program", driver)

    def env(self, without=(), **settings):
        names = [name for name in ("libcuda", "libcupti", "libnvidia-ml") if name not in without]
        path = ":".join(str(self.directory / name) for name in names)
        return {"LD_LIBRARY_PATH": path} | {
            f"STAND_IN_{k.upper()}": str(v) for k, v in settings.items()
        }

    def in_python(self):
        """An environment whose driver also has contexts, and `stand_in_play` for ctypes."""
        return self._with_driver("cuda_contexts.c", STAND_INS / "libcuda.c")

    def with_modules(self):
        """An environment whose driver loads and launches bare kernels."""
        return self._with_driver("gpu_modules.c")

    def _with_driver(self, source, *more):
        directory = self.directory / source.removesuffix(".c")
        if not directory.exists():
            directory.mkdir()
            flags = ("-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", *more)
            self._compile(source, directory / "libcuda.so.1", *flags)
        return {"LD_LIBRARY_PATH": f"{directory}:{self.env()['LD_LIBRARY_PATH']}"}

    def program(self, script):
        return (str(self.executable), script)

    def _library(self, name, version, *linked):
        (self.directory / name).mkdir()
        file = f"{name}.so.{version}"
        flags = ("-shared", "-fPIC", f"-Wl,-soname,{file}")
        return self._compile(f"{name}.c", self.directory / name / file, *flags, *linked)

    def _compile(self, source, output, *flags):
        (nvml,) = VENDOR_HEADERS.glob("nvml/**/nvml.h")
        includes = ("-isystem", cuda_include(), "-isystem", nvml.parent)
        strict = ("-Wall", "-Wextra", "-Werror")
        subprocess.run(
            ["cc", *strict, *includes, STAND_INS / source, *flags, "-o", output], check=True
        )
        return output

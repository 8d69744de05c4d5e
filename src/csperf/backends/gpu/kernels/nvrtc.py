"""NVRTC, through NVIDIA's own bindings. Only the worker process imports this."""

import contextlib
import ctypes
import importlib
import os
from collections.abc import Callable, Sequence
from typing import Any

from csperf.backends.gpu.kernels.compiler import Built
from csperf.backends.gpu.kernels.headers import NVRTC_HEADERS
from csperf.build.kernel_resources import from_ptxas
from csperf.model.build import Compiler
from csperf.model.errors import MissingError
from csperf.system import cuda_toolkit

_INVALID_OPTION = 5
# From here on NVRTC may answer from a cache, and then reports no registers.
_FIRST_WITH_A_CACHE = (12, 9)


class Nvrtc:
    def __init__(self) -> None:
        try:
            self._nvrtc: Any = importlib.import_module("cuda.bindings.nvrtc")
            bindings = importlib.import_module("cuda.bindings").__version__
        except (ImportError, AttributeError):
            raise MissingError(
                "a bare CUDA kernel needs NVIDIA's Python bindings; install them with "
                f"`{cuda_toolkit.INSTALL_BINDINGS}`"
            ) from None
        major = int(bindings.partition(".")[0])
        _preload(major)
        try:
            _, *version = self._nvrtc.nvrtcVersion()
        except (RuntimeError, OSError):
            raise MissingError(
                f"NVRTC {major} was not found; install it with "
                f"`{cuda_toolkit.install_nvrtc(major)}`, or set CUDA_PATH to a toolkit that has it"
            ) from None
        self.identity = Compiler("cuda", (), "other", f"NVRTC {version[0]}.{version[1]}")
        self._own_flags = [
            "--ptxas-options=-v",
            "--device-as-default-execution-space",
            *(["--no-cache"] if tuple(version) >= _FIRST_WITH_A_CACHE else []),
            *(f"-I{directory}" for directory in cuda_toolkit.device_includes(major)),
        ]

    def build(
        self,
        text: str,
        title: str,
        flags: Sequence[str],
        architecture: str | None,
        name: str | None,
    ) -> Built:
        nvrtc = self._nvrtc
        _, program = nvrtc.nvrtcCreateProgram(
            text.encode(),
            title.encode(),
            len(NVRTC_HEADERS),
            [header.encode() for header in NVRTC_HEADERS.values()],
            [file.encode() for file in NVRTC_HEADERS],
        )

        def part(size_of: Callable[..., Any], get: Callable[..., Any]) -> bytes:
            data = bytearray(size_of(program)[1] or 0)
            if data:
                get(program, data)
            return bytes(data)

        try:
            if name:
                nvrtc.nvrtcAddNameExpression(program, name.encode())
            target = [f"--gpu-architecture={architecture}"] if architecture else []
            options = list(map(os.fsencode, (*target, *flags, *self._own_flags)))
            (status,) = nvrtc.nvrtcCompileProgram(program, len(options), options)
            said = part(nvrtc.nvrtcGetProgramLogSize, nvrtc.nvrtcGetProgramLog)
            log = said.replace(b"\0", b"").decode(errors="replace")
            if status:
                log = log or f"error: {nvrtc.nvrtcGetErrorString(status)[1].decode()}"
                return Built(log=log, has_bad_flags=status == _INVALID_OPTION)
            if not (image := part(nvrtc.nvrtcGetCUBINSize, nvrtc.nvrtcGetCUBIN)):
                log += "\nerror: these flags give no machine code; build for one like sm_90"
                return Built(log=log, has_bad_flags=True)
            symbol = nvrtc.nvrtcGetLoweredName(program, name.encode())[1] if name else None
            return Built(
                log=log,
                image=image,
                kernels=from_ptxas(log),
                named_symbol=symbol.decode() if symbol else None,
                listings={"ptx": part(nvrtc.nvrtcGetPTXSize, nvrtc.nvrtcGetPTX).rstrip(b"\0")},
            )
        finally:
            nvrtc.nvrtcDestroyProgram(program)


def _preload(major: int) -> None:
    """The bindings take a library that is loaded, and do not look in every toolkit for one."""
    for library in cuda_toolkit.nvrtc_libraries(major):
        with contextlib.suppress(OSError):
            for builtins in sorted(library.parent.glob(f"libnvrtc-builtins.so.{major}.*"))[:1]:
                ctypes.CDLL(str(builtins))
            ctypes.CDLL(str(library))
            return

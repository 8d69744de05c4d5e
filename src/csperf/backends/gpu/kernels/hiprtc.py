"""hiprtc, through its C interface. Only the worker process imports this."""

import contextlib
import ctypes
import os
import re
from collections.abc import Iterable, Sequence
from ctypes import byref, c_char_p, c_size_t, c_void_p
from typing import Any

from csperf.backends.gpu.kernels.compiler import Built
from csperf.backends.gpu.kernels.headers import HIPRTC_HEADERS
from csperf.build.kernel_resources import from_code_objects
from csperf.model.build import Compiler
from csperf.model.errors import MissingError
from csperf.system.rocm import load_rocm_library

_INVALID_OPTION = 5


class Hiprtc:
    def __init__(self) -> None:
        # Early releases of ROCm 5 have it inside the runtime's library.
        self._library = load_rocm_library("hiprtc", "amdhip64")
        if not hasattr(self._library, "hiprtcCreateProgram"):
            raise MissingError("this ROCm's libhiprtc was not found; install it, or set ROCM_PATH")
        self.identity = Compiler("hip", (), "other", f"hiprtc{_release()}")

    def build(
        self,
        text: str,
        title: str,
        flags: Sequence[str],
        architecture: str | None,
        name: str | None,
    ) -> Built:
        library, program = self._library, c_void_p()
        # It refuses a header that is empty.
        headers = (
            _strings(f"{header}\n" for header in HIPRTC_HEADERS.values()),
            _strings(HIPRTC_HEADERS),
        )
        # The title becomes the name of a temporary file. A #line in the text gives the real one.
        if status := library.hiprtcCreateProgram(
            byref(program), text.encode(), b"kernel.hip", len(HIPRTC_HEADERS), *headers
        ):
            return Built(log=f"error: hiprtcCreateProgram gave code {status}")

        def part(kind: str) -> bytes:
            size = c_size_t()
            library[f"hiprtcGet{kind}Size"](program, byref(size))
            data = ctypes.create_string_buffer(size.value + 1)
            library[f"hiprtcGet{kind}"](program, data)
            return data.raw[: size.value]

        try:
            if name:
                library.hiprtcAddNameExpression(program, name.encode())
            target = [f"--gpu-architecture={architecture}"] if architecture else []
            options = _strings((*target, *flags))
            status = library.hiprtcCompileProgram(program, len(options), options)
            log = part("ProgramLog").rstrip(b"\0").decode(errors="replace")
            if status:
                is_flag = status == _INVALID_OPTION or "error: unknown argument" in log
                return Built(log=log or f"error: hiprtc gave code {status}", has_bad_flags=is_flag)
            image, symbol = part("Code"), c_char_p()
            if name:
                library.hiprtcGetLoweredName(program, name.encode(), byref(symbol))
            return Built(
                log=log,
                image=image,
                kernels=dict(from_code_objects(image)),
                named_symbol=symbol.value.decode() if symbol.value else None,
            )
        finally:
            library.hiprtcDestroyProgram(byref(program))


def _strings(texts: Iterable[str]) -> Any:
    encoded = list(map(os.fsencode, texts))
    return (c_char_p * len(encoded))(*encoded)


def _release() -> str:
    """From the library's file name, as hiprtcVersion gives that of an interface."""
    with contextlib.suppress(OSError), open("/proc/self/maps", errors="replace") as maps:
        if found := re.search(r"/lib(?:hiprtc|amdhip64)\.so\.(\d+\.\d+)", maps.read()):
            return f" {found[1]}"
    return ""

"""What 0.2.0 offered and this does not, each with what to use."""

import os
from collections.abc import Sequence

from csperf.model.errors import MissingError

COMMANDS = {
    "dashboard": "there is no dashboard; `csperf visualize RESULT...` writes a page",
    "validate": "there is no validate; use `csperf doctor` or `csperf verify`",
}
_SHADERS = (".comp", ".frag", ".vert", ".glsl", ".metal")


def check_run(backend: str | None, sources: Sequence[str]) -> None:
    if backend in ("vulkan", "metal") or any(
        os.path.splitext(s)[1].lower() in _SHADERS for s in sources
    ):
        raise MissingError(
            "Vulkan and Metal shaders are not offered; port the kernel to OpenCL (.cl), or time a "
            "host program with `csperf run -- PROGRAM`"
        )


def check_profiler(name: str | None) -> None:
    if name not in (None, "auto", "perf"):
        what = "PAPI" if "papi" in (name or "") else f"the profiler {name!r}"
        raise MissingError(
            f"{what} is not offered; use perf, or leave it out: counters come from the kernel"
        )

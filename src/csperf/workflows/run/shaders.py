"""Graphics shaders are not offered, and get a message that says what to use."""

import os

from csperf.model.errors import MissingError
from csperf.model.plan import Draft

_BACKENDS = ("vulkan", "metal")
_EXTENSIONS = (".comp", ".frag", ".vert", ".glsl", ".metal")


def refuse_shaders(draft: Draft) -> None:
    refuse_shader_backend(draft.requested_backend)
    if any(os.path.splitext(source)[1].lower() in _EXTENSIONS for source in draft.sources):
        raise _not_offered()


def refuse_shader_backend(backend: str | None) -> None:
    if backend in _BACKENDS:
        raise _not_offered()


def _not_offered() -> MissingError:
    return MissingError(
        "Vulkan and Metal shaders are not offered; port the kernel to OpenCL (.cl), or time a "
        "host program with `csperf run -- PROGRAM`"
    )

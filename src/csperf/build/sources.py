"""What kind of file a source is."""

import contextlib
import os
import stat
from collections.abc import Sequence

from csperf.model.errors import BuildError, MissingError
from csperf.model.limits import MAX_SOURCE_BYTES, MIB
from csperf.model.plan import Plan, Settings
from csperf.model.text import size
from csperf.store.files import reason

COMMAND = "command"
KERNEL_FILE = "opencl"
UNKNOWN = "unknown"
_TYPES = {
    ".c": "c",
    **dict.fromkeys((".cc", ".cpp", ".cxx", ".c++"), "cpp"),
    ".cl": KERNEL_FILE,
    ".cu": "cuda",
    ".hip": "hip",
    **dict.fromkeys((".o", ".a"), "object"),
    **dict.fromkeys((".h", ".hh", ".hpp", ".hxx", ".cuh"), "header"),
}
# The first of these among the sources names the type of them all.
_PRECEDENCE = (KERNEL_FILE, "cuda", "hip", "cpp", "c", "object")


def input_type(source: str) -> str:
    extension = os.path.splitext(source)[1]
    return "cpp" if extension == ".C" else _TYPES.get(extension.lower(), UNKNOWN)


def plan_input_type(plan: Settings) -> str:
    types = {input_type(source) for source in plan.sources}
    return next((kind for kind in _PRECEDENCE if kind in types), UNKNOWN if types else COMMAND)


def is_kernel_file(plan: Settings) -> bool:
    return plan_input_type(plan) == KERNEL_FILE


def require_sources(plan: Plan, accepted: Sequence[str]) -> None:
    """Checks that each source is there and is of an `accepted` type."""
    for source in plan.sources:
        kind = input_type(source)
        if kind == UNKNOWN and (os.path.isfile(source) or not os.path.exists(source)):
            raise BuildError(
                f"{source} is not a source file that csperf knows; to time a ready program, put "
                f"it after --, as in `csperf run -- {source}`"
            )
        if require_file(source, "source") > MAX_SOURCE_BYTES:
            raise BuildError(f"{source} is over the limit of {size(MAX_SOURCE_BYTES)} for a source")
        if kind == "header":
            raise BuildError(f"{source} is a header; leave it out, as included headers are found")
        if kind not in accepted:
            fix = f"use --backend {kind}" if kind not in ("c", "cpp", "object") else "leave it out"
            raise BuildError(f"the {plan.backend} backend cannot build {source} here; {fix}")


def require_file(path: str, role: str) -> int:
    """The size of a readable, regular file."""
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode):
            open(path, "rb").close()
            return status.st_size
    except OSError as error:
        raise MissingError(
            f"cannot read the {role} {path}: {reason(error)}; check the path"
        ) from None
    kind = "a directory" if stat.S_ISDIR(status.st_mode) else "a pipe or a device"
    raise MissingError(f"the {role} {path} is {kind}; name a regular file")


def source_head(path: str) -> str:
    """Enough of a source to see what it includes; nothing if it cannot be read."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            with open(path, errors="replace") as source:
                return source.read(MIB)
    return ""


def as_operand(path: str) -> str:
    """A path that no compiler takes for an option or a response file."""
    return f"./{path}" if path.startswith(("-", "@", "{")) else path

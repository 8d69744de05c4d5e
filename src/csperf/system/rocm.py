"""Finds ROCm's tools and libraries."""

import contextlib
import ctypes
import os
import re
import shutil

from csperf.model.build import Compiler
from csperf.model.errors import MissingError
from csperf.system.packages import install_command
from csperf.system.paths import which
from csperf.system.tools import tool_output

_LIBRARY_VERSIONS = ("", ".7", ".6", ".5")


def find_rocm_tool(name: str) -> str | None:
    return next(filter(shutil.which, (name, *(f"{root}/bin/{name}" for root in _roots()))), None)


def load_rocm_library(*names: str) -> ctypes.CDLL:
    """The first of these in the nearest ROCm, so that all its libraries come from one release."""
    for directory in (*(f"{root}/lib/" for root in _roots()), ""):
        for file in (f"lib{name}.so{version}" for name in names for version in _LIBRARY_VERSIONS):
            with contextlib.suppress(OSError):
                return ctypes.CDLL(directory + file)
    raise MissingError(
        f"lib{names[0]} was not found; install it with `{install_command('hipcc')}`, or set "
        "ROCM_PATH"
    )


def _roots() -> list[str]:
    roots = (os.environ.get("HIP_PATH"), os.environ.get("ROCM_PATH"), "/opt/rocm")
    return [os.path.abspath(root) for root in roots if root]


def find_hipcc(choice: str | None = None, directory: str = ".") -> Compiler:
    command = (choice if which(choice, directory) else None) if choice else find_rocm_tool("hipcc")
    if command is None:
        raise MissingError(
            f"the compiler {choice!r} was not found; install it or name another"
            if choice
            else f"hipcc was not found; install it with `{install_command('hipcc')}`"
        )
    version = re.search("HIP version.*", tool_output(command, "--version", cwd=directory) or "")
    return Compiler("hip", (command,), "other", version[0] if version else "unknown")

"""Finds ROCm's tools."""

import os
import re
import shutil

from csperf.model.build import Compiler
from csperf.model.errors import MissingError
from csperf.system.packages import install_command
from csperf.system.paths import which
from csperf.system.tools import tool_output


def find_rocm_tool(name: str) -> str | None:
    roots = (os.environ.get("HIP_PATH"), os.environ.get("ROCM_PATH"), "/opt/rocm")
    return next(
        filter(
            shutil.which, (name, *(os.path.abspath(f"{root}/bin/{name}") for root in roots if root))
        ),
        None,
    )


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

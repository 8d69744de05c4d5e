"""Finds the llvm-profdata that can read a compiler's raw profiles, whose format keeps changing."""

import os
import re

from csperf.model.build import Compiler
from csperf.model.errors import MissingError
from csperf.system.packages import install_command
from csperf.system.paths import which
from csperf.system.tools import tool_output

_TOOL = "llvm-profdata"


def find_llvm_profdata(compiler: Compiler, directory: str) -> str:
    """LLVM_PROFDATA, else the toolchain's own, else one of its version, else any."""
    if compiler.language == "rust":
        said = tool_output(*compiler.command, "-vV", cwd=directory) or ""
        version = re.search(r"LLVM version: (\d+)", said)
        libraries = tool_output(*compiler.command, "--print=target-libdir", cwd=directory) or "/"
        home = os.path.join(os.path.dirname(libraries.strip()), "bin")
    else:
        version = re.search(r"version (\d+)", compiler.version)
        drivers = filter(None, (which(word, directory) for word in compiler.command[::-1]))
        home = os.path.dirname(os.path.realpath(next(drivers, "/")))
    candidates = (
        os.environ.get("LLVM_PROFDATA"),
        os.path.join(home, _TOOL),
        version and f"{_TOOL}-{version[1]}",
        _TOOL,
    )
    if found := next((name for name in candidates if name and which(name, directory)), None):
        return found
    raise MissingError(f"a profile-guided build needs {_TOOL}; {profdata_fix(compiler)}")


def profdata_fix(compiler: Compiler) -> str:
    is_rust = compiler.language == "rust"
    command = "rustup component add llvm-tools" if is_rust else install_command("llvm")
    return (
        f"install that of the compiler's own LLVM version, as with `{command}`, or name it in "
        "LLVM_PROFDATA"
    )

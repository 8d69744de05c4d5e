"""Finds a clang that can offload, and the runtime that goes with it."""

import functools
import os
import re
from dataclasses import dataclass
from pathlib import Path

from csperf.model.errors import MissingError
from csperf.system.compilers import find_compiler, newest_versioned
from csperf.system.packages import install_command
from csperf.system.paths import which
from csperf.system.tools import tool_output

OLDEST_CLANG = 19


@dataclass(frozen=True)
class OffloadCompiler:
    """`command` is as it was named, and `path` is absolute."""

    command: str
    path: str
    version: str
    libraries: Path
    major: int

    @property
    def openmp_flags(self) -> tuple[str, ...]:
        return ("-fopenmp", f"-L{self.libraries}", f"-Wl,-rpath,{self.libraries}")

    def target_flags(self, arch: str | None) -> tuple[str, ...]:
        """With no architecture, for the host offload device."""
        if arch is None:
            return (f"-fopenmp-targets={_ask(self.path, '-dumpmachine')}",)
        vendor = "nvptx" if arch.startswith("sm_") else "amdgpu"
        # Debian keeps this where its clang does not look.
        bitcode = self.libraries / f"libomptarget-{vendor}-{arch}.bc"
        found = [f"--libomptarget-{vendor}-bc-path={bitcode}"] if bitcode.exists() else []
        if vendor == "amdgpu" and not Path("/opt/rocm").exists():
            debians = Path("/usr/lib").glob("*-linux-gnu/amdgcn/bitcode")
            found += (f"--rocm-device-lib-path={place}" for place in debians)
        return (f"--offload-arch={arch}", *found)


def find_offload_compiler(choice: str | None = None, directory: str = ".") -> OffloadCompiler:
    """--compiler, or else the first of CC, clang and the newest clang-N that can offload."""
    fix = f"install one with `{install_command('openmp-offload')}`"
    problem = f"no clang {OLDEST_CLANG} or later was found"
    for candidate in filter(
        None,
        [choice]
        if choice
        else [os.environ.get("CC"), "clang", newest_versioned("clang", directory)],
    ):
        try:
            compiler = find_compiler("c", candidate, directory=directory)
        except MissingError:
            continue
        major = re.search(r"clang version (\d+)", compiler.version)
        if major is None or int(major[1]) < OLDEST_CLANG:
            problem = f"{choice} is not clang {OLDEST_CLANG} or later" if choice else problem
            continue
        command = compiler.command[-1]
        path = which(command, directory) or command
        resources = Path(_ask(path, "-print-resource-dir") or "/")
        for runtime in (
            *resources.glob("../../libomptarget.so"),
            *resources.glob("../../*/libomptarget.so"),
        ):
            libraries = runtime.parent.resolve()
            return OffloadCompiler(command, path, compiler.version, libraries, int(major[1]))
        problem = f"{candidate} has no offload runtime"
    raise MissingError(f"{problem}; {fix}")


def _ask(path: str, option: str) -> str:
    """Each variant asks the same, and clang is slow to start."""
    return _answer(path, option, os.path.exists(path) and os.path.getmtime(path))


@functools.cache
def _answer(clang: str, option: str, _changed_at: float) -> str:
    return (tool_output(clang, option) or "").strip()

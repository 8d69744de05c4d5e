"""Chooses the C and C++ compilers."""

import os
import re
import shlex
from pathlib import Path
from typing import Literal

from csperf.model.build import Compiler
from csperf.model.errors import MissingError, UsageError
from csperf.model.plan import CompilerFamily
from csperf.system.packages import Need, install_command
from csperf.system.paths import which
from csperf.system.tools import tool_output

Language = Literal["c", "c++"]

_VARIABLES: dict[Language, tuple[str, str]] = {
    "c": ("C_COMPILER", "CC"),
    "c++": ("CXX_COMPILER", "CXX"),
}
_DRIVERS: dict[Language, tuple[str, ...]] = {
    "c": ("clang", "gcc", "cc", "icx"),
    "c++": ("clang++", "g++", "c++", "icpx"),
}
_FAMILY_DRIVER: dict[CompilerFamily, int] = {"llvm": 0, "gcc": 1}


def find_compiler(
    language: Language,
    choice: str | None = None,
    family: CompilerFamily | None = None,
    directory: str = ".",
) -> Compiler:
    """The first that applies: --compiler, CC or CXX, clang, gcc, the system's default."""
    if choice is not None:
        command = _driver_for(language, _words(choice, directory), directory)
        compiler = _identify(language, command, "--compiler", directory)
        if family not in (None, compiler.family):
            raise UsageError(
                f"--compiler {choice} is not a {family} compiler; use --backend cpu with it"
            )
        return compiler
    variable = next(filter(os.environ.get, _VARIABLES[language]), "")
    if configured := os.environ.get(variable, "").strip():
        compiler = _identify(language, _words(configured, directory), variable, directory)
        if family in (None, compiler.family):
            return compiler
    drivers = _DRIVERS[language]
    for driver in (drivers[_FAMILY_DRIVER[family]],) if family else drivers:
        if found := driver if which(driver, directory) else newest_versioned(driver, directory):
            return _identify(language, [found], "PATH", directory)
    fix = install_command(package_for(language, family))
    kind = f"{family} {language.upper()}" if family else language.upper()
    raise MissingError(f"no {kind} compiler was found; install one with `{fix}`")


def package_for(language: Language, family: CompilerFamily | None) -> Need:
    if family == "llvm":
        return "clang"
    return "gcc" if language == "c" else "g++"


def newest_versioned(driver: str, directory: str = ".") -> str | None:
    """Such as clang-19, which distributions install without a plain `clang`."""
    versions = [
        int(version)
        for place in os.get_exec_path()
        for path in Path(directory, place).glob(f"{driver}-[0-9]*")
        if (version := path.name.removeprefix(f"{driver}-")).isdecimal()
    ]
    return f"{driver}-{max(versions)}" if versions else None


def _words(text: str, directory: str) -> list[str]:
    try:
        return [text] if which(text, directory) else shlex.split(text) or [text]
    except ValueError:
        return [text]


def _driver_for(language: Language, command: list[str], directory: str) -> list[str]:
    """Swaps gcc-12 for g++-12 and the like, since only the right driver links its library."""
    other: Language = "c" if language == "c++" else "c++"
    for position, word in enumerate(command):
        for given, wanted in zip(_DRIVERS[other], _DRIVERS[language], strict=True):
            pattern = rf"(?:^|(?<=[/-])){re.escape(given)}(?=(?:-[\d.]+)?$)"
            sibling = re.sub(pattern, wanted, word)
            if sibling != word and which(sibling, directory):
                return [*command[:position], sibling, *command[position + 1 :]]
    return command


def _identify(language: Language, command: list[str], origin: str, directory: str) -> Compiler:
    if not which(command[0], directory):
        raise MissingError(
            f"the compiler {command[0]!r} from {origin} was not found; install it or name another"
        )
    banner = tool_output(*command, "--version", cwd=directory) or ""
    family: Literal["gcc", "llvm", "other"] = "other"
    if re.search("clang|oneAPI", banner):
        family = "llvm"
    elif "Free Software Foundation" in banner:
        family = "gcc"
    version = banner.strip().partition("\n")[0] or "unknown"
    return Compiler(language, tuple(command), family, version)

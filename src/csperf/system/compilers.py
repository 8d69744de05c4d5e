"""Chooses the compilers of C, C++, Fortran and Rust."""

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

Language = Literal["c", "c++", "fortran", "rust"]

LANGUAGE_NAMES: dict[Language, str] = {"c": "C", "c++": "C++", "fortran": "Fortran", "rust": "Rust"}
_VARIABLES: dict[Language, tuple[str, ...]] = {
    "c": ("C_COMPILER", "CC"),
    "c++": ("CXX_COMPILER", "CXX"),
    "fortran": ("FC",),
    "rust": ("RUSTC",),
}
# Those at one position belong to one toolchain.
_DRIVERS: dict[Language, tuple[str, ...]] = {
    "c": ("clang", "gcc", "cc", "icx"),
    "c++": ("clang++", "g++", "c++", "icpx"),
    "fortran": ("flang", "gfortran", "f95", "ifx"),
}
_FAMILY_DRIVER: dict[CompilerFamily, int] = {"llvm": 0, "gcc": 1}


def find_compiler(
    language: Language,
    choice: str | None = None,
    family: CompilerFamily | None = None,
    directory: str = ".",
) -> Compiler:
    """The first that applies: --compiler, a variable such as CC, and the usual drivers."""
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
    for driver in _usual_drivers(language, family):
        if found := driver if which(driver, directory) else newest_versioned(driver, directory):
            return _identify(language, [found], "PATH", directory)
    fix = install_command(package_for(language, family))
    if language == "rust" and family == "gcc":
        raise UsageError("rustc is not a gcc compiler; use --backend cpu with it")
    kind = " ".join(filter(None, (family, LANGUAGE_NAMES[language])))
    if language == "fortran" and family == "llvm":
        raise MissingError(f"no {kind} compiler was found; install flang, or use --backend gcc")
    raise MissingError(f"no {kind} compiler was found; install one with `{fix}`")


def _usual_drivers(language: Language, family: CompilerFamily | None) -> tuple[str, ...]:
    if language == "rust":
        return () if family == "gcc" else ("rustc",)
    drivers = _DRIVERS[language]
    if language == "fortran":
        flang = ("flang", "flang-new")
        return {"llvm": flang, "gcc": ("gfortran",), None: ("gfortran", *flang, *drivers)}[family]
    return (drivers[_FAMILY_DRIVER[family]],) if family else drivers


def package_for(language: Language, family: CompilerFamily | None) -> Need:
    if language in ("fortran", "rust"):
        return "gfortran" if language == "fortran" else "rustc"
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
    swaps = [
        swap
        for other, drivers in _DRIVERS.items()
        if other != language and language in _DRIVERS
        for swap in zip(drivers, _DRIVERS[language], strict=True)
    ]
    for position, word in enumerate(command):
        for given, wanted in swaps:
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
    if re.search("[cf]lang|oneAPI|^rustc ", banner):
        family = "llvm"
    elif "Free Software Foundation" in banner:
        family = "gcc"
    version = banner.strip().partition("\n")[0] or "unknown"
    # clang would hand Fortran on to gcc, and the result would bear its name.
    is_clang_for_fortran = language == "fortran" and "clang" in version
    is_rustc = version.startswith("rustc ")
    if is_clang_for_fortran or (banner and (language == "rust") != is_rustc):
        usual = _usual_drivers(language, "gcc" if language == "fortran" else None)[0]
        raise MissingError(
            f"the compiler {command[-1]!r} from {origin} does not build "
            f"{LANGUAGE_NAMES[language]}; name one that does, such as {usual}"
        )
    return Compiler(language, tuple(command), family, version)

"""Tells a project's sources and data from what an earlier build left among them."""

import os
import re
from collections.abc import Collection, Iterator

ELF_MAGIC = b"\x7fELF"

_CODE = re.compile(
    r"\.(?:c|cc|cpp|cxx|c\+\+|h|hh|hpp|hxx|inc|inl|cu|cuh|hip|cl|f|f\d\d|for|s|asm|rs|go|zig|d|py|"
    r"pyx|pyi|sh|bash|pl|pm|rb|lua|js|mjs|cjs|ts|jl|r|php|java|kt|scala|cs|swift|hs|ml|tcl|awk|"
    r"mk|cmake|ninja)$|^(?:(?:GNU)?makefile|CMakeLists\.txt|Cargo\.toml|meson\.build)$",
    re.IGNORECASE,
)
_SCRIPT = re.compile(r"\.(?:sh|bash|py|pl|rb|mk|cmake)$")
_BUILD_SETTINGS = re.compile(
    r"\.(?:mk|mak|cmake)$|(?:^|/)(?:[Mm]ake(?:file)?\.(?:local|config|inc|user)|"
    r"CMakeUserPresets\.json|\.cargo/config(?:\.toml)?|rust-toolchain(?:\.toml)?)$"
)
_BUILT = re.compile(
    r"\.(?:o|lo|la|a|so(?:\.\d+)*|rlib|rmeta|gch|pch|smod|gcno|bc|pyc|pyo|class|jar|wasm|ptx|"
    r"cubin|fatbin|hsaco|spv|dll|exe|beam|pyz|stamp)$|(?<!^go)\.mod$|"
    r"^(?:CMakeCache\.txt|\.ninja_log|\.ninja_deps)$"
)
_BUILD_MARKERS = ("CMakeCache.txt", "CACHEDIR.TAG", "build.ninja", "meson-info", ".rustc_info.json")
_SOURCE_MARKERS = ("CMakeLists.txt", "meson.build", "Cargo.toml")
_NEVER_COPIED = (".git", ".hg", ".svn", "CMakeFiles", "__pycache__", ".libs", ".deps")
_RESULT_NAME = re.compile(r"-\d{4}-\d\d-\d\dT\d\d-\d\d-\d\d.*|^csperf-[a-z]+-\w{8}$")
_RESULT_MARKERS = ("SHA256SUMS", "run.json", "comparison.json")


def is_inside(path: str, directory: str) -> bool:
    return f"{path}/".startswith(directory.rstrip("/") + "/")


def start_of(path: str) -> bytes:
    """Its first bytes. A pipe or a device has none."""
    try:
        if not os.path.isfile(path):
            return b""
        with open(path, "rb") as file:
            return file.read(256)
    except OSError:
        return b""


def is_elf(path: str) -> bool:
    return start_of(path).startswith(ELF_MAGIC)


def is_built(path: str) -> bool:
    """Whether a compiler or a build system wrote it."""
    return bool(_BUILT.search(os.path.basename(path))) or is_elf(path)


def is_code(path: str) -> bool:
    return bool(_CODE.search(os.path.basename(path))) or start_of(path).startswith(b"#!")


def is_script(path: str) -> bool:
    return bool(_SCRIPT.search(path)) or start_of(path).startswith(b"#!")


def holds_build_settings(path: str) -> bool:
    return bool(_BUILD_SETTINGS.search(path))


def is_data(path: str) -> bool:
    return not (is_code(path) or is_built(path))


def is_environment(directory: str) -> bool:
    """Whether it holds installed packages, which are the same for every commit."""
    markers = (os.path.join(directory, name) for name in ("pyvenv.cfg", "conda-meta"))
    return os.path.basename(directory) == "node_modules" or any(map(os.path.exists, markers))


def is_build_directory(directory: str) -> bool:
    def has_any(names: Collection[str]) -> bool:
        return any(os.path.exists(os.path.join(directory, name)) for name in names)

    return has_any(_BUILD_MARKERS) and not has_any(_SOURCE_MARKERS)


def _is_csperfs(directory: str) -> bool:
    name = os.path.basename(directory)
    is_marked = any(os.path.exists(os.path.join(directory, it)) for it in _RESULT_MARKERS)
    is_dated = _RESULT_NAME.search(name) is not None
    return is_dated and (is_marked or name.endswith(".partial") or name.startswith("csperf-"))


def leads_to_sources(top: str, below: str) -> bool:
    """Whether `walk` enters this directory."""
    if not below:
        return True
    path = os.path.join(top, below)
    is_left_out = os.path.basename(below) in _NEVER_COPIED or is_environment(path)
    is_left_out = is_left_out or _is_csperfs(path) or is_build_directory(path)
    return not is_left_out and leads_to_sources(top, os.path.dirname(below))


def walk(top: str, with_builds: bool = False, below: str = "") -> Iterator[str]:
    """Paths from `top`: of files, links, whole environments and empty directories."""
    try:
        entries = sorted(os.scandir(os.path.join(top, below)), key=lambda entry: entry.name)
    except OSError:
        return
    if below and not entries:
        yield below
    for entry in entries:
        name = os.path.join(below, entry.name)
        if entry.name in _NEVER_COPIED and not (with_builds and entry.name == ".libs"):
            continue
        if not entry.is_dir(follow_symlinks=False):
            if entry.is_symlink() or entry.is_file():
                yield name
        elif is_environment(entry.path):
            yield name
        elif not _is_csperfs(entry.path) and (with_builds or not is_build_directory(entry.path)):
            yield from walk(top, with_builds, name)

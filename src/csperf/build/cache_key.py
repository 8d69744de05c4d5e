"""All that a build's result depends on, as one hash. A stale program would be a wrong number."""

import contextlib
import functools
import hashlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from csperf.build.recipe import Recipe
from csperf.model.build import Compiler
from csperf.model.record import FOLDER_PLACEHOLDER
from csperf.store.files import file_sha256
from csperf.system.machine import describe_machine
from csperf.system.paths import which
from csperf.system.tools import tool_output

# These read or write files that no command names.
_UNCACHEABLE_FLAG = re.compile(
    r"@|-fprofile|-fcs-profile|-fauto-profile|-fbranch-prob|-ftest-cov|--coverage|-gsplit-dwarf"
    r"|--?save-temps|--?keep|-fmodule|-B|--config|--?specs|-include-pch|--?options-file"
    r"|-Cprofile"
)
_STEERS_COMPILERS = re.compile(
    r"\w*PATH|\w*FLAGS\w*|\w*_OPTIONS|\w*_(?:CC|CXX|HOME|ROOT)|SOURCE_DATE_EPOCH"
    r"|(?:GCC|CLANG|RUST|LLVM|NVCC|HIP|HCC|ROCM|CCACHE)\w*"
)
_COMPILER_PARTS = ("cc1", "cc1plus", "f951", "lto1", "as", "ld")


def build_key(
    recipe: Recipe, inputs: Iterable[str], directory: str, variables: Sequence[str] = ()
) -> str | None:
    """`inputs` are the sources and every header. None for a build that must not be cached.

    `variables` are those that the sources read while they are compiled, with their values.
    """
    compilers, steps = recipe.compilers, recipe.steps
    environment = {**os.environ, **dict(recipe.environment)}
    words = [word for step in steps for word in step.command[1:]]
    if not recipe.is_cacheable or any(map(_UNCACHEABLE_FLAG.match, words)):
        return None
    machine = describe_machine()
    facts = (
        (machine.hostname, machine.cpu.cpu_model),  # for -march=native
        [(compiler, _toolchain_files(compiler, directory)) for compiler in compilers],
        [step.command for step in steps],
        variables,
        sorted(item for item in environment.items() if _STEERS_COMPILERS.fullmatch(item[0])),
    )
    key = hashlib.sha256(ascii(facts).encode())
    try:
        for path in dict.fromkeys(inputs):
            data = Path(directory, path).read_bytes()
            if b".incbin" in data or Path(directory, f"{path}.gch").exists():
                return None
            key.update(os.fsencode(path) + hashlib.sha256(data).digest())
        for path in dict.fromkeys(_named_files(words, compilers[0], environment, directory)):
            key.update(os.fsencode(f"{path} {file_sha256(Path(directory, path))}"))
    except OSError:
        return None
    return key.hexdigest()[:32]


def prerequisites(rule: str) -> list[str]:
    """The files on the right of a Makefile rule, as compilers print it."""
    rule = re.sub(r"^#.*", "", rule.replace("\\\n", " "), flags=re.MULTILINE)
    words = re.findall(r"(?:\\[ #]|\S)+", rule)
    files = (word for word in words if not word.endswith(":"))
    return [re.sub(r"\\([ #])", r"\1", word).replace("$$", "$") for word in files]


def variables_read(rule: str) -> list[str]:
    """rustc adds to its rule each variable that `env!` has read."""
    return re.findall(r"^# env-dep:(.*)", rule, re.MULTILINE)


def _named_files(
    words: Sequence[str], linker: Compiler, environment: dict[str, str], directory: str
) -> Iterator[str]:
    """Objects, archives, plugins and scripts, and whatever each -l could stand for."""
    own = (word for word in words if not word.startswith(FOLDER_PLACEHOLDER))
    parts = [part for word in own for part in dict.fromkeys((word, *re.split("[=,]", word)))]
    values = {
        flag: [
            part[2:] or after
            for part, after in zip(parts, [*parts[1:], ""], strict=True)
            if part.startswith(flag)
        ]
        for flag in ("-L", "-l")
    }
    directories = [*values["-L"], *environment.get("LIBRARY_PATH", "").split(":")]
    directories += _library_directories(linker.command, directory) if values["-l"] else ()
    # A shared library is read when the program starts, and not when it is built.
    archives = (name[1:] if name.startswith(":") else f"lib{name}.a" for name in values["-l"])
    candidates = [os.path.join(place, name) for name in archives for place in directories]
    scripts = (part[2:] for part in parts if part.startswith("-T"))
    named = (*parts, *scripts, *candidates)
    return (path for path in named if os.path.isfile(os.path.join(directory, path)))


@functools.cache
def _library_directories(command: tuple[str, ...], directory: str) -> list[str]:
    said = tool_output(*command, "-print-search-dirs", cwd=directory) or ""
    listed = re.search("^libraries: =(.*)", said, re.MULTILINE)
    return [*(listed[1].split(":") if listed else ()), "/usr/local/lib"]


def _toolchain_files(compiler: Compiler, directory: str) -> list[tuple[str, int, int]]:
    """A compiler that is rebuilt keeps its version, and often its driver too."""
    found = []
    paths = _toolchain_paths(compiler.command, compiler.family, directory)
    if compiler.language == "rust":
        paths = [*paths, *_rust_paths(compiler.command, directory)]
    for path in paths:
        with contextlib.suppress(OSError):
            status = os.stat(path)
            found.append((path, status.st_size, status.st_mtime_ns))
    return found


@functools.cache
def _rust_paths(command: tuple[str, ...], directory: str) -> list[str]:
    """The command may be rustup's proxy. The system's C compiler links the program."""
    sysroot = (tool_output(*command, "--print=sysroot", cwd=directory) or "").strip()
    real = (os.path.join(sysroot, "bin", "rustc"),)
    return [
        *_toolchain_paths(real, "other", directory),
        *_toolchain_paths(("cc",), "gcc", directory),
    ]


@functools.cache
def _toolchain_paths(command: tuple[str, ...], family: str, directory: str) -> list[str]:
    asked = (
        (tool_output(*command, f"-print-prog-name={part}", cwd=directory) or "").strip()
        for part in (_COMPILER_PARTS if family == "gcc" else ("clang", "ld") * (family == "llvm"))
    )
    programs = list(filter(None, (which(word, directory) for word in (*command, *asked))))
    libraries = (
        re.findall(r"=> (/\S+)", tool_output("ldd", program) or "") for program in programs
    )
    return sorted({*programs, *(path for paths in libraries for path in paths)})

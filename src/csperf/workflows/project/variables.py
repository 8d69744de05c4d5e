"""The variables through which a variant's compiler, flags and environment reach --setup."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence

from csperf.model.errors import MissingError
from csperf.model.plan import Plan
from csperf.system.paths import absolute_if_local, which
from csperf.workflows.project.setup_command import text_of, with_scripts

_STEERS_BUILDS = re.compile(
    r"CC|CXX|CPP|FC|F77|F90|AS|AR|LD|RANLIB|NVCC|HIPCC|MPICC|MPICXX|CUDACXX|CUDAHOSTCXX|CUDAARCHS|"
    r"HIPCXX|RUSTC\w*|RUSTUP_TOOLCHAIN|\w*FLAGS|LDLIBS|LIBS|PATH|CPATH|\w+_INCLUDE_PATH|"
    r"LIBRARY_PATH|LD_RUN_PATH|GO(?:AMD64|ARM64|ARCH|EXPERIMENT|TOOLCHAIN)|TORCH_CUDA_ARCH_LIST|"
    r"(?:CARGO|CMAKE|CGO|MESON|PKG_CONFIG|NVCC|HIPCC)_\w+|(?:OMPI|MPICH)_(?:CC|CXX|FC)"
)
_BUILD_FILE = re.compile(
    r"(?:GNU)?[Mm]akefile.*|.*\.(?:mk|mak|make|cmake)|[Mm]ake\.(?:inc|def|config|defs)|build\.rs|"
    r"CMake(?:Lists\.txt|(?:User)?Presets\.json)|setup\.py|meson\.build|SCons(?:truct|cript)|"
    r"[Jj]ustfile|configure\.ac"
)
# How shells, make, CMake, Rust and Python read a variable.
_READS = re.compile(
    r"""(?:\$[({]?|ENV\{|env\{|\bifn?def\s+|"""
    r"""(?:env::var(?:_os)?|getenv|environ(?:\.get)?)\s*[(\[]\s*["'])(\w+)"""
)
# A makefile reads these for a rule that runs the program.
_OF_A_RUNTIME = re.compile(
    r"(?:OMP|MKL|OPENBLAS|RAYON)_NUM_THREADS|OMP_(?:PLACES|PROC_BIND|SCHEDULE)|LD_PRELOAD|"
    r"\w+_VISIBLE_DEVICES"
)
_RUSTC_READS = re.compile(r'env!\s*\(\s*"(\w+)')
_COMPILE_FLAGS = ("CFLAGS", "CXXFLAGS", "FFLAGS", "FCFLAGS")
_FOR_THE_PREPROCESSOR = ("-D", "-U", "-I")
_ONLY_FOR_THE_LINKER = ("-L", "-Wl,", "-fuse-ld", "-static", "-rdynamic")
_ALSO_FOR_THE_LINKER = ("-f", "-m", "-O", "-pthread", "-pg", "--coverage", "-stdlib")
_FOR_RUSTC = ("-C", "-Z", "--cfg", "--codegen")
_WITH_A_VALUE = ("-D", "-U", "-I", "-L", "-l", "-mllvm", "-Xclang", "-Xlinker", "--param")
_FAMILIES = (
    {"CC": "clang", "CXX": "clang++", "FC": "flang"},
    {"CC": "gcc", "CXX": "g++", "FC": "gfortran"},
    {"CC": "icx", "CXX": "icpx", "FC": "ifx"},
    {"CC": "nvc", "CXX": "nvc++", "FC": "nvfortran"},
    {"CC": "mpicc", "CXX": "mpicxx", "FC": "mpifort"},
    {"CC": "cc", "CXX": "c++"},
    {"RUSTC": "rustc"},
    {"CUDACXX": "nvcc", "NVCC": "nvcc"},
    {"HIPCC": "hipcc", "CXX": "hipcc"},
)


def names_read_by(command: str, directory: str, top: str, files: Sequence[str]) -> set[str]:
    """The variables that the command names, and those that its scripts or the build files read."""
    builds = (os.path.join(top, it) for it in files if _BUILD_FILE.fullmatch(os.path.basename(it)))
    rust = (os.path.join(top, it) for it in files if it.endswith(".rs"))
    read = (it for text in with_scripts(command, directory, builds) for it in _READS.findall(text))
    return {
        *re.findall(r"\w+", command),
        *(name for name in read if not _OF_A_RUNTIME.fullmatch(name)),
        *(it for path in rust for it in _RUSTC_READS.findall(text_of(path))),
    }


def setup_variables(
    plan: Plan, directory: str, names_read: set[str], may_build: bool = True
) -> dict[str, str]:
    """Of a program from sources, only the flags of its axes count. The others are its own."""
    variables = {
        name: value
        for name, value in plan.env.items()
        if name in names_read or (may_build and _STEERS_BUILDS.fullmatch(name))
    }
    flags = plan.compiler_flags
    if plan.sources:
        flags = plan.tree.flags if plan.tree else ()
    compiler = plan.compiler or (may_build and _of_the_family(plan))
    if compiler and (plan.tree or not plan.sources):
        variables |= _compilers(compiler, directory)
    for name, words in _flag_variables(flags).items():
        before = variables.get(name, os.environ.get(name, ""))
        # Cargo splits at spaces, where the others hand the text to a shell.
        added = " ".join(words) if name == "RUSTFLAGS" else shlex.join(words)
        variables[name] = f"{before} {added}".strip()
    return variables


def require_compiler(plan: Plan, directory: str) -> None:
    """A build that ignores CC would not say so."""
    words = plan.compiler.split() if plan.compiler and not plan.sources else []
    if words and not (which(words[0], directory) or which(plan.compiler or "", directory)):
        raise MissingError(f"the compiler {words[0]} was not found; install it, or give its path")


def _of_the_family(plan: Plan) -> str | None:
    """The compiler that --backend gcc or llvm stands for."""
    if plan.compiler_family is None:
        return None
    name, given = {"gcc": "gcc", "llvm": "clang"}[plan.compiler_family], os.environ.get("CC", "")
    return given if name in os.path.basename(given) else name


def _compilers(compiler: str, directory: str) -> dict[str, str]:
    """With its kin: gcc-13 brings g++-13 and gfortran-13."""
    compiler = absolute_if_local(compiler, directory)
    for family in _FAMILIES:
        names = "|".join(map(re.escape, family.values()))
        if found := re.fullmatch(rf"(.*[-/ ])?(?:{names})(-?[\d.]+)?", compiler):
            kin = {it: f"{found[1] or ''}{name}{found[2] or ''}" for it, name in family.items()}
            # A missing C++ compiler must fail the build, and not be replaced by the default one.
            return {
                name: command
                for name, command in kin.items()
                if name != "FC" or command == compiler or which(command.split()[-1], directory)
            }
    is_fortran = re.search(r"fort|flang|f9\d", os.path.basename(compiler))
    return {"FC" if is_fortran else "CXX" if "++" in compiler else "CC": compiler}


def _flag_variables(flags: Sequence[str]) -> dict[str, list[str]]:
    if any(flag.startswith(_FOR_RUSTC) for flag in flags):
        defines = [flag for flag in flags if flag.startswith("-D")]
        return {**_flag_variables(defines), "RUSTFLAGS": [f for f in flags if f not in defines]}
    found: dict[str, list[str]] = {}
    for words in _options(flags):
        for name in _variables_for(words[0]):
            found.setdefault(name, []).extend(words)
    return found


def _options(flags: Sequence[str]) -> Iterator[tuple[str, ...]]:
    rest = iter(flags)
    for flag in rest:
        yield (flag, next(rest, "")) if flag in _WITH_A_VALUE else (flag,)


def _variables_for(flag: str) -> tuple[str, ...]:
    if flag.startswith("-l"):
        return "LDLIBS", "LIBS"
    if flag.startswith((*_ONLY_FOR_THE_LINKER, "-Xlinker")):
        return ("LDFLAGS",)
    if flag.startswith(_FOR_THE_PREPROCESSOR):  # CMake and many makefiles ignore CPPFLAGS
        return (*_COMPILE_FLAGS, "CPPFLAGS", "CUDAFLAGS", "HIPFLAGS")
    is_for_both = flag.startswith(_ALSO_FOR_THE_LINKER) and flag != "-mllvm"
    return (*_COMPILE_FLAGS, "LDFLAGS") if is_for_both else _COMPILE_FLAGS

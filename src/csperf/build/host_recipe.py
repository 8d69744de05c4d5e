"""How C and C++ sources become a program, with gcc, clang or a compiler like them."""

import os
import re
from collections.abc import Sequence

from csperf.build.architecture_hints import architecture_advice
from csperf.build.flags import Flags, for_language, for_listing_headers, sort_flags
from csperf.build.profiles import with_profile
from csperf.build.recipe import (
    Recipe,
    SeparateBuild,
    TranslationUnit,
    in_folder,
    output_stems,
    step,
)
from csperf.build.sources import as_operand, input_type, source_head
from csperf.model.build import BuildStep, Compiler
from csperf.model.plan import Plan
from csperf.system.compilers import Language, find_compiler
from csperf.system.cuda_toolkit import nvtx_include
from csperf.system.packages import install_command

_LANGUAGES: dict[str, Language] = {"c": "c", "cpp": "c++", "fortran": "fortran"}
_KNOWN_EXTENSIONS = (".c", ".C", ".cc", ".cpp", ".cxx", ".c++", ".CPP")
# `offload` builds this way too, and has no such option.
_COMMANDS = ", of `run` or `compare`"
_UNDEFINED = r"undefined (?:reference to|symbol:) [`']?"
_MATH = "sqrt|cbrt|pow|exp|log|log2|log10|sin|cos|tan|sincos|atan2?|tanh|fmod|floor|ceil|round"


def host_recipe(plan: Plan, extra_flags: Sequence[str] = (), directory: str = ".") -> Recipe:
    """`extra_flags` are the backend's own, such as a library to link."""
    return with_profile(driver_recipe(plan, extra_flags, directory), plan.sources, directory)


def driver_recipe(
    plan: Plan,
    extra_flags: Sequence[str],
    directory: str,
    fortran: tuple[Compiler, tuple[str, ...]] | None = None,
    order: Sequence[str] = (),
) -> Recipe:
    """`fortran` is that compiler with its own flags. The sources are built in `order`, if given."""
    languages = [_LANGUAGES.get(input_type(source)) for source in plan.sources]
    compilers = _compilers(plan, set(filter(None, languages)), directory, fortran and fortran[0])
    linker = compilers.get("fortran") or compilers.get("c++") or compilers["c"]
    given = (*plan.compiler_flags, *extra_flags, *_nvtx_flags(plan, directory))
    commands = (compiler.command for compiler in compilers.values())
    flags = sort_flags(given, all(any(word.startswith("-O") for word in it) for it in commands))
    if fortran and "c++" in compilers:
        flags = Flags(flags.compiling, (*flags.linking, "-lstdc++"))

    def start(compiler: Compiler) -> tuple[str, ...]:
        own = for_language(flags.compiling, compiler.language)
        more = fortran[1] if fortran and compiler is linker else ()
        return (*compiler.command, *(own if len(compilers) > 1 else flags.compiling), *more)

    stems = output_stems(plan.sources)
    objects, listings, units = [], [], []
    operands: list[str] = []
    separate_operands: list[str] = []
    sources = list(zip(plan.sources, languages, stems, strict=True))
    if order:
        sources.sort(key=lambda named: order.index(named[0]))
    for source, language, stem in sources:
        operand = _operand(source, language)
        if language is None:
            operands += operand
            separate_operands += operand
            continue
        compiler, object_file = compilers[language], in_folder(f"{stem}.o")
        compile_only = step("compile", (*start(compiler), "-c", *operand), f"{stem}.o")
        headers = (*for_listing_headers(start(compiler)), "-MM", "-MG", *operand)
        assembly = step("compile", (*start(compiler), "-S", *operand), f"{stem}.s")
        units.append(TranslationUnit(compile_only, headers * (language != "fortran"), assembly))
        listings.append(_listing(compiler, start(compiler), operand, stem))
        if compiler is not linker:
            objects.append(compile_only)
        operands += operand if compiler is linker else (object_file,)
        separate_operands.append(object_file)
    link = step("compile", (*start(linker), *operands, *flags.linking), stems[0])
    # The compiling flags are there for -fopenmp and its like; the rest must not fail under -Werror.
    quiet = ("-Qunused-arguments",) if linker.family == "llvm" and not fortran else ()
    # Only where it is needed: g++ leaves out libstdc++ if its one input follows `-x none`.
    by_extension = ("-x", "none") if any(flag.startswith("-x") for flag in flags.compiling) else ()
    link_start = (*start(linker), *quiet, *by_extension)
    only_link = step("compile", (*link_start, *separate_operands, *flags.linking), stems[0])
    return Recipe(
        compilers=(linker, *(other for other in compilers.values() if other is not linker)),
        steps=(*objects, link, *listings),
        program=stems[0],
        header_commands=tuple(unit.header_command for unit in units if unit.header_command),
        advise=lambda said: _advice(plan, said),
        separately=SeparateBuild(tuple(units), only_link, len(link_start)),
    )


def _compilers(
    plan: Plan, languages: set[Language], directory: str, fortran: Compiler | None
) -> dict[Language, Compiler]:
    """Beside Fortran, C is built by the same family, so that OpenMP, LTO and profiles agree."""
    family = plan.compiler_family
    if fortran and fortran.family != "other":
        family = fortran.family
    return {
        language: fortran
        if fortran and language == "fortran"
        else find_compiler(language, plan.compiler, family, directory)
        for language in sorted(languages) or [_LANGUAGES["cpp"]]
    }


def _nvtx_flags(plan: Plan, directory: str) -> tuple[str, ...]:
    """Searched last, so that the toolkit's other headers shadow nothing."""
    heads = (source_head(os.path.join(directory, source)) for source in plan.sources)
    uses_nvtx = any("nvtx3/" in head for head in heads)
    include = nvtx_include() if uses_nvtx else None
    return (f"-idirafter{include}", "-ldl") if include else ()


def _operand(source: str, language: Language | None) -> tuple[str, ...]:
    is_known = language == "fortran" or os.path.splitext(source)[1] in _KNOWN_EXTENSIONS
    if language is None or is_known:
        return (as_operand(source),)
    return ("-x", language, as_operand(source), "-x", "none")


def _listing(
    compiler: Compiler, start: tuple[str, ...], operand: tuple[str, ...], stem: str
) -> BuildStep:
    # Under -flto, gcc would write bytecode in place of assembly.
    flags = {"llvm": ("-S", "-emit-llvm"), "gcc": ("-S", "-fno-lto")}.get(compiler.family, ("-S",))
    output = f"{stem}.ll" if compiler.family == "llvm" else f"{stem}.s"
    return step("listing", (*start, *flags, *operand), output)


def _advice(plan: Plan, said: str) -> str | None:
    if fix := architecture_advice(said):
        return fix
    if re.search(r"CL/\w+\.h(?:pp)?.*(?:No such file|not found)|find (?:library )?-lOpenCL", said):
        return f"install OpenCL's headers and loader with `{install_command('opencl-headers')}`"
    if re.search(rf"{_UNDEFINED}cl[A-Z]", said):
        return f"an OpenCL program needs --backend opencl{_COMMANDS}"
    if re.search(rf"{_UNDEFINED}(?:{_MATH})[fl]?\b", said):
        return "add --compiler-flag=-lm"
    if re.search(r"(?:cuda|hip)_runtime\.h.*(?:No such file|not found)", said):
        backend = "hip" if "hip_runtime" in said else "cuda"
        return f"a GPU program needs --backend {backend}{_COMMANDS}"
    if re.search(r"libclang_rt\.profile", said):
        return f"install this clang's profile runtime, as with `{install_command('llvm')}`"
    if "corrupted profile info" in said:
        return "threads lost counts in the training run; add --compiler-flag=-fprofile-correction"
    if re.search(r"'omp\.h' file not found|find (?:library )?-lomp\b", said):
        return "install this clang's OpenMP package, libomp, or use --compiler gcc"
    if re.search(rf"{_UNDEFINED}(?:omp_|GOMP_|__kmpc_)", said):
        return "add --compiler-flag=-fopenmp"
    if re.search(r"nv(?:ToolsExt\.h|tx3\.hpp).*(?:No such file|not found)", said):
        return "include it from nvtx3/ in a source file, after `pip install nvidia-nvtx`"
    if joined := next((flag for flag in plan.compiler_flags if " -" in flag), None):
        return f"give {joined!r} as one --compiler-flag for each flag"
    if re.search(_UNDEFINED, said):
        return (
            "name all of its sources, and each library as --compiler-flag=-lNAME. For `compare`, "
            "quote the sources of one variant together, as in 'main.c util.c'"
        )
    return None

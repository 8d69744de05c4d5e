"""Turns a recipe whose flags ask for a profile into a profile-guided one."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import msgspec

from csperf.build.flags import with_response_files
from csperf.build.gcc_profiles import find_profiles
from csperf.build.profile_faults import SILENCER, USE_FLAG
from csperf.build.recipe import (
    RAW_PROFILES,
    Instrumented,
    Recipe,
    SeparateBuild,
    TranslationUnit,
    in_folder,
)
from csperf.build.sources import OBJECT, source_type
from csperf.model.build import BuildStep, Compiler
from csperf.model.errors import BuildError
from csperf.model.plan import TRAINED_FLAG
from csperf.system.llvm_profdata import find_llvm_profdata

MERGED_PROFILE = "build/default.profdata"

_CLANG_DEFAULT = "default.profdata"
_GENERATE_FLAG = re.compile(r"(?:-fprofile-(?:instr-)?|-Cprofile-)generate(?:=.*)?")
_GCC_CHECKS = ("-Werror=missing-profile", "-Werror=coverage-mismatch")
_CLANG_CHECKS = ("-Wbackend-plugin", "-Wprofile-instr-out-of-date", "-Wprofile-instr-unprofiled")
# LLVM is otherwise silent about a profile of some other program.
_WARN_OF_MISSING = "-pgo-warn-missing-function"


def with_profile(recipe: Recipe, sources: Sequence[str], directory: str) -> Recipe:
    """`sources` are in the order of the build. A recipe that asks for no profile stays as it is."""
    words = with_response_files((word for it in recipe.steps for word in it.command), directory)
    if (flag := _profile_flag(words)) is None:
        return recipe
    recipe = _with_steps(recipe, lambda step: with_response_files(step.command, directory))
    if generating := next(filter(_GENERATE_FLAG.fullmatch, words), None):
        raise BuildError(
            f"with {generating}, the program that is measured would be instrumented; leave it "
            f"out, since {flag.partition('=')[0]} with no path makes the profile too"
        )
    compiler = recipe.compilers[0]
    if len({it.family for it in recipe.compilers}) > 1:
        raise BuildError(
            "gcc and LLVM cannot share a profile; choose one family with --backend gcc or llvm"
        )
    if compiler.family == "other":
        return recipe
    if compiler.family == "gcc":
        place = _gcc_profile_place(flag, words)
        return _for_gcc(recipe, flag, place, sources, directory)
    return _for_llvm(recipe, compiler, flag, directory)


def _profile_flag(words: Iterable[str]) -> str | None:
    """The last one, unless a later flag turns it off."""
    found = None
    for word in words:
        if USE_FLAG.match(word):
            found = word
        elif re.fullmatch("-fno-profile-(?:instr-)?use", word):
            found = None
    return found


def _gcc_profile_place(flag: str, words: Sequence[str]) -> str:
    """Empty if the flags name none."""
    naming = (word for word in words if word == flag or word.startswith("-fprofile-dir="))
    return next(filter(None, [word.partition("=")[2] for word in naming][::-1]), "")


def _for_gcc(
    recipe: Recipe, flag: str, place: str, sources: Sequence[str], directory: str
) -> Recipe:
    """gcc finds a profile by the name of the object, so each source gets an object of its own."""
    assert recipe.separately is not None
    objects = [unit.step for unit in recipe.separately.units]
    listings = [step for step in recipe.steps if step.purpose == "listing"]
    recipe = replace(recipe, steps=(*objects, recipe.separately.link, *listings))
    if place and flag.startswith("-fprofile-use"):
        return _with_given_gcc_profiles(recipe, place, sources, directory)
    if not re.fullmatch(TRAINED_FLAG, flag):
        return _with_flags(recipe, (flag, *_GCC_CHECKS))
    recipe = _with_steps(recipe, _with_fixed_profile_name)
    # Threads would lose counts, and the profile would not add up.
    is_threaded = any(word.startswith("-fopenmp") for word in recipe.steps[0].command)
    generate = ("-fprofile-generate", *(("-fprofile-update=prefer-atomic",) * is_threaded))
    instrumented = Instrumented(_compiling(_with_flags(recipe, generate)), merge=None)
    return replace(_with_flags(recipe, (flag, *_GCC_CHECKS)), instrumented=instrumented)


def _with_given_gcc_profiles(
    recipe: Recipe, place: str, sources: Sequence[str], directory: str
) -> Recipe:
    assert recipe.separately is not None
    compiled = [source for source in sources if source_type(source) is not OBJECT]
    stems = (os.path.splitext(unit.step.output)[0] for unit in recipe.separately.units)
    profiles = dict(zip(stems, find_profiles(place, compiled, directory), strict=True))

    def reading(step: BuildStep) -> tuple[str, ...]:
        command = tuple(word for word in step.command if not word.startswith("-fprofile-dir="))
        profile = profiles.get(os.path.splitext(step.output)[0])
        return (*command, *profile.flags) if profile and _is_of_one_source(step) else command

    guided = _with_steps(_with_flags(recipe, ("-fprofile-use", *_GCC_CHECKS)), reading)
    files = (profile.file for profile in profiles.values() if profile)
    return replace(guided, included=(*recipe.included, *files))


def _is_of_one_source(step: BuildStep) -> bool:
    return bool({"-c", "-S"} & set(step.command))


def _with_fixed_profile_name(step: BuildStep) -> tuple[str, ...]:
    """So that a layout or a timed build, which writes elsewhere, reads the same profile."""
    if not _is_of_one_source(step):
        return step.command
    place, name = os.path.split(os.path.splitext(step.output)[0])
    return (*step.command, "-dumpdir", in_folder(f"{place}/"), "-dumpbase", name)


def _for_llvm(recipe: Recipe, compiler: Compiler, flag: str, directory: str) -> Recipe:
    is_rust, (option, _, path) = compiler.language == "rust", flag.partition("=")
    checks = () if is_rust or compiler.language == "fortran" else _CLANG_CHECKS
    has_default = not is_rust and os.path.isfile(os.path.join(directory, _CLANG_DEFAULT))
    if path or has_default:
        if not path or os.path.isdir(os.path.join(directory, path)):
            path = os.path.join(path, _CLANG_DEFAULT)
        missing = (f"-Cllvm-args={_WARN_OF_MISSING}",) if is_rust else ("-mllvm", _WARN_OF_MISSING)
        quiet = () if is_rust else ("-Wno-unused-command-line-argument",)
        given = _with_flags(recipe, (flag, *checks, *missing, *quiet))
        return replace(given, included=(*recipe.included, path))
    generate = option.replace("-use", "-generate")
    merge = (find_llvm_profdata(compiler, directory), "merge", in_folder(RAW_PROFILES))
    instrumented = Instrumented(
        _compiling(_with_flags(recipe, (generate,))),
        BuildStep("compile", (*merge, "-o", in_folder(MERGED_PROFILE)), MERGED_PROFILE),
    )
    guided = _with_flags(recipe, (f"{option}={in_folder(MERGED_PROFILE)}", *checks))
    return replace(guided, instrumented=instrumented)


def _compiling(recipe: Recipe) -> tuple[BuildStep, ...]:
    return tuple(step for step in recipe.steps if step.purpose == "compile")


def _with_flags(recipe: Recipe, flags: Sequence[str]) -> Recipe:
    """They go last, in place of the user's flags for the profile and of any that hide warnings."""
    changed = _with_steps(recipe, lambda step: (*_audible(step.command), *flags))
    return replace(changed, header_commands=tuple(map(_audible, recipe.header_commands)))


def _audible(command: Sequence[str]) -> tuple[str, ...]:
    kept: list[str] = []
    was_silenced = False
    for word in command:
        is_value = bool(kept) and kept[-1].startswith("-X")
        if is_value and word == "-w" and kept[-1] in ("-Xpreprocessor", "-Xclang"):
            kept.pop()
        elif is_value or not (USE_FLAG.match(word) or SILENCER.fullmatch(word)):
            kept.append(word)
        elif kept and kept[-1] == "-mllvm":
            kept.pop()
        was_silenced |= word in ("-w", "-Wp,-w", "--no-warnings", "-Wno-everything")
    # Warnings that were hidden must not fail the build.
    return tuple(word for word in kept if not (was_silenced and word.startswith("-Werror")))


def _with_steps(recipe: Recipe, command_of: Callable[[BuildStep], tuple[str, ...]]) -> Recipe:
    def changed(step: BuildStep) -> BuildStep:
        return msgspec.structs.replace(step, command=command_of(step))

    separately = recipe.separately
    if separately is not None:
        units = (
            TranslationUnit(changed(it.step), _audible(it.header_command), changed(it.assembly))
            for it in separately.units
        )
        link, rest = changed(separately.link), separately.link.command[separately.first_input :]
        first_input = link.command.index(rest[0]) if separately.first_input else 0
        separately = SeparateBuild(tuple(units), link, first_input, separately.prints_link)
    return replace(recipe, steps=tuple(map(changed, recipe.steps)), separately=separately)

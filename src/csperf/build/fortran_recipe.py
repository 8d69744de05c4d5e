"""How Fortran sources, and any C or C++ beside them, become a program."""

import contextlib
import gzip
import os
import re
import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from csperf.build.flags import split_values
from csperf.build.fortran_sources import (
    build_order,
    files_named,
    line_that_cpp_misreads,
    read_source,
)
from csperf.build.host_recipe import driver_recipe
from csperf.build.profiles import with_profile
from csperf.build.recipe import Recipe, in_folder
from csperf.build.sources import FORTRAN, source_type
from csperf.model.errors import BuildError
from csperf.model.plan import Plan
from csperf.system.compilers import find_compiler
from csperf.system.packages import install_command

_MODULES = "build"
_SYSTEM_ROOTS = (Path("/usr/include"), Path("/usr/lib"))


def fortran_recipe(plan: Plan, extra_flags: Sequence[str] = (), directory: str = ".") -> Recipe:
    compiler = find_compiler("fortran", plan.compiler, plan.compiler_family, directory)
    # The modules go to the folder, so the user's place for them is only searched.
    their_modules, flags = split_values(plan.compiler_flags, "-J")
    flags += (f"-I{place}" for place in their_modules)
    searched, _ = split_values(flags, "-I")
    found = {
        path: read_source(path, searched, directory)
        for path in plan.sources
        if source_type(path) is FORTRAN
    }
    # Without the preprocessor, a define would be ignored with no word.
    needs_cpp = any(flag.startswith(("-D", "-U")) for flag in flags) or any(
        source.has_directives for source in found.values()
    )
    adds_cpp = needs_cpp and not {"-cpp", "-nocpp"} & set(flags)
    if adds_cpp:
        _refuse_lost_code(found, directory)
    own_flags = (
        *(("-cpp",) if adds_cpp else ()),
        *("-module" if compiler.family == "other" else "-J", in_folder(_MODULES)),
    )
    ordered = (*build_order(found), *(path for path in plan.sources if path not in found))
    recipe = driver_recipe(
        plan.converted(Plan, compiler_flags=tuple(flags)),
        extra_flags,
        directory,
        fortran=(compiler, own_flags),
        order=ordered,
    )

    places = ("", *map(os.path.dirname, found), *searched)
    defined = set[str]().union(*(source.defines for source in found.values()))
    used = set[str]().union(*(source.uses for source in found.values()))
    foreign, earlier = (
        [path for name in sorted(names) for path in files_named(name, places, directory)]
        for names in (used - defined, used & defined)
    )

    def advise(said: str) -> str | None:
        return _advice(said, earlier) or recipe.advise(said)

    with_modules = replace(
        recipe,
        advise=advise,
        included=(*(path for source in found.values() for path in source.included), *foreign),
        also_read=tuple(earlier),
        is_cacheable=all(source.is_complete for source in found.values()),
        system_roots=_SYSTEM_ROOTS,
        check=lambda folder: _refuse_stale_modules(earlier, directory, folder / _MODULES),
    )
    return with_profile(with_modules, ordered, directory)


def _refuse_lost_code(sources: Iterable[str], directory: str) -> None:
    """A name in capitals, or .fpp, shows that a file was written for the preprocessor."""
    for path in sources:
        extension = os.path.splitext(path)[1]
        is_plain = extension.islower() and extension != ".fpp"
        if is_plain and (line := line_that_cpp_misreads(path, directory)):
            raise BuildError(
                f"this build needs the preprocessor, which would drop the code after the comment "
                f"at {path}:{line}; take the /* or the last backslash out of it, or choose with "
                "--compiler-flag=-cpp or -nocpp"
            )


def _refuse_stale_modules(earlier: Sequence[str], directory: str, fresh: Path) -> None:
    """The compiler reads these in preference to the ones that it has just made."""
    for path in earlier:
        made = fresh / os.path.basename(path)
        if made.exists() and _interface(Path(directory, path)) != _interface(made):
            raise BuildError(
                f"{path} is left from a build with other sources or flags, and the compiler used "
                "it in place of the new module; remove it"
            )


def _interface(module: Path) -> bytes:
    """Less its first line, which has the source's name as it was then spelled."""
    data = module.read_bytes()
    with contextlib.suppress(OSError, EOFError, zlib.error):
        data = gzip.decompress(data)
    return data.partition(b"\n")[2]


def _advice(said: str, earlier: Sequence[str]) -> str | None:
    if "f951" in said and re.search("cannot execute|error trying to exec", said):
        return f"install gcc's Fortran compiler with `{install_command('gfortran')}`"
    if missing := re.search(r"Cannot open module file \W*(\w+)\.mod", said):
        return (
            f"name the source of the module {missing[1]} too, or its directory as "
            "--compiler-flag=-IDIR. For `compare`, quote the sources of one variant together"
        )
    if earlier:
        return f"remove {earlier[0]}, which it reads in place of the new module"
    if re.search(r"Type mismatch (?:in argument|between actual)|Rank mismatch", said):
        return "old code may need --compiler-flag=-std=legacy"
    if "line-truncation" in said:
        return "add --compiler-flag=-ffree-line-length-none"
    return None

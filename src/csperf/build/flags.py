"""Sorts the user's compiler flags by where they belong on a command line."""

import contextlib
import re
import shlex
from collections.abc import Iterable, Sequence
from pathlib import Path

from csperf.model.record import Record

DEFAULT_OPTIMISATION = "-O3"

_LINK_FLAG = re.compile(r"-[lL].*|-Wl,.*|-Xlinker|[^-].*\.(?:a|o|so(?:\.[\d.]+)?)", re.DOTALL)
_LINK_ONLY = re.compile(r"-static(?:-lib.*)?|-rdynamic|-fuse-ld=.*|-(?:no-)?pie|-s")
_RULE_FLAG = re.compile(r"-MM?D|-MP|-M[FTQ].*|-Wp,-MM?D,[^,]*|--write-(?:user-)?dependencies")
_FORTRAN_FLAG = re.compile(
    r"-std=(?:f\d+\w*|gnu|legacy)|-(?:no)?cpp|-f(?:free|fixed|default|real|init|check=|convert=)\S*"
    r"|-f(?:no-)?(?:implicit-none|allow-argument-mismatch|automatic|recursive|stack-arrays"
    r"|backtrace|protect-parens|(?:second-)?underscor\w+|range-check|frontend-optimize)"
)
_RULE_TAKES_NEXT = ("-MF", "-MT", "-MQ")
_TAKES_NEXT = {
    *("-l", "-L", "-Xlinker", "-I", "-D", "-U", "-x", "-include", "-isystem", "-iquote"),
    *("-mllvm", "-Xclang", "-Xassembler", "-Xpreprocessor", "-Xcompiler", "-Xptxas", "--param"),
    *_RULE_TAKES_NEXT,
}


class Flags(Record, frozen=True):
    """`linking` goes after the sources, and only where something is linked."""

    compiling: tuple[str, ...]
    linking: tuple[str, ...]


def sort_flags(flags: Sequence[str], has_level: bool = False) -> Flags:
    """Keeps their order, and adds the default optimisation unless they choose a level.

    With `has_level`, the compiler's own command has chosen one.
    """
    compiling: list[str] = []
    linking: list[str] = []
    rest = iter(flags)
    for flag in rest:
        group = [flag, next(rest, "")] if flag in _TAKES_NEXT else [flag]
        is_linking = _LINK_FLAG.fullmatch(flag) or _LINK_ONLY.fullmatch(flag)
        (linking if is_linking else compiling).extend(filter(None, group))
        has_level = has_level or flag.startswith("-O")
    level = () if has_level else (DEFAULT_OPTIMISATION,)
    return Flags((*level, *compiling), tuple(linking))


def for_listing_headers(command: Sequence[str]) -> tuple[str, ...]:
    """Leaves out flags such as -MMD, which would send the list to a file of the user's."""
    kept: list[str] = []
    rest = iter(command)
    for word in rest:
        group = [word, next(rest, "")] if word in _TAKES_NEXT else [word]
        if not _RULE_FLAG.fullmatch(word):
            kept += filter(None, group)
    return tuple(kept)


def for_language(flags: Sequence[str], language: str) -> tuple[str, ...]:
    """Leaves out the flags of the other languages in a mixed build, such as their -std."""
    return tuple(flag for flag in flags if _language_of(flag) in (None, language))


def _language_of(flag: str) -> str | None:
    if _FORTRAN_FLAG.fullmatch(flag):
        return "fortran"
    if flag.startswith("-std="):
        return "c++" if "++" in flag else "c"
    return None


def split_values(flags: Sequence[str], option: str) -> tuple[list[str], list[str]]:
    """The values of an option such as -I, joined to it or not, and the other flags."""
    values, others = [], []
    rest = iter(flags)
    for flag in rest:
        if flag.startswith(option):
            values.append(flag.removeprefix(option) or next(rest, ""))
        else:
            others.append(flag)
    return values, others


def with_response_files(words: Iterable[str], directory: str) -> tuple[str, ...]:
    """With the flags of each @FILE in its place. One that cannot be read is the compiler's."""
    expanded: list[str] = []
    for word in words:
        meant = [word]
        if word.startswith("@"):
            with contextlib.suppress(OSError, ValueError):
                meant = shlex.split(Path(directory, word[1:]).read_text())
        expanded += meant
    return tuple(expanded)

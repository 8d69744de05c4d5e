"""Warns of OpenMP directives that a build ignores."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from csperf.build.flags import with_response_files
from csperf.build.sources import FORTRAN, RUST, source_type
from csperf.model.record import Notice

_ENABLES = re.compile(r"-[fq]i?openmp(?:=\S+)?|-mp(?:=\S+)?|-f[qi]?no-openmp|-fopenmp-simd")
# It stops before a comment, which may go on for several lines.
_CONDITIONAL = r"^[ \t]*#[ \t]*(?P<conditional>(?:if|el|endif)(?:\\\n|/(?![*/])|[^/\n])*)"
# Strings come first, so that what looks like a comment in one is none.
_C_TOKEN = re.compile(
    r'_Pragma\s*\(\s*"\s*omp\b(?P<operator>[^"]*)"|"(?:\\.|[^"\\\n])*"|/\*[\s\S]*?\*/|//.*'
    r"|^[ \t]*#[ \t]*pragma[ \t]+omp\b(?P<directive>.*)"
    rf"|{_CONDITIONAL}",
    re.MULTILINE,
)
_FORTRAN_DIRECTIVE = re.compile(
    r"^(?:[ \t]*!|[c*])\$omp[ \t]+(?P<directive>(?!end|&).*)", re.MULTILINE | re.IGNORECASE
)
_FORTRAN_TOKEN = re.compile(
    f"{_FORTRAN_DIRECTIVE.pattern}|{_CONDITIONAL}", _FORTRAN_DIRECTIVE.flags
)
# What certainly fails and holds in a build without OpenMP. They match with all spaces taken out.
_FAILS = re.compile(
    r"(?:el)?if(?:def_OPENMP|0"
    r"|(?:defined\(_OPENMP\)|(?:defined)?_OPENMP(?:>=?[1-9]\d*)?)(?:&&[^|?]*)?)"
)
_HOLDS = re.compile(r"(?:el)?if(?:ndef_OPENMP|!defined(?:_OPENMP|\(_OPENMP\)))")
_SIMD = re.compile(r"\s*(?:declare\s+)?simd\b", re.IGNORECASE)


def ignored_pragmas(
    files: Iterable[str], words: Iterable[str], directory: str, variables: Iterable[str] = ()
) -> Notice | None:
    """`files` are the sources and their local headers, and `words` those of the commands.

    A directive under `#ifdef _OPENMP` is meant to be left out, unless the names of the `variables`
    that the user set show that threads are expected.
    """
    words = with_response_files(words, directory)
    expects_threads = any(name.startswith("OMP_") for name in variables)
    parts = (part for word in words for part in re.split(r"""[\s,'"]|=(?=-)""", word))
    flags = [part for part in parts if _ENABLES.fullmatch(part)]
    has_simd = "-fopenmp-simd" in flags
    switches = [flag for flag in flags if flag != "-fopenmp-simd"]
    if switches and "no-" not in switches[-1]:
        return None
    for file in files:
        for line, directive, is_guarded in _directives(file, directory):
            if (expects_threads or not is_guarded) and not (has_simd and _SIMD.match(directive)):
                return Notice(
                    "openmp_not_enabled",
                    f"{file}:{line} has an OpenMP directive, which a build without -fopenmp "
                    "ignores. Add that flag, unless the serial program is meant.",
                )
    return None


def _directives(file: str, directory: str) -> Iterator[tuple[int, str, bool]]:
    """Each with its line, and whether a conditional surely leaves it out of a serial build.

    An included file may be in either language, whatever its name.
    """
    text, kind = "", source_type(file)
    with contextlib.suppress(OSError):
        if kind is not RUST and os.path.splitext(file)[1] not in (".o", ".a"):
            text = Path(directory, file).read_text(encoding="utf-8-sig", errors="replace")
    if kind is not FORTRAN and re.search(r"ragma\W+omp\b", text):
        tokens = _C_TOKEN
    elif _FORTRAN_DIRECTIVE.search(text):
        tokens = _FORTRAN_TOKEN
    else:
        return
    # For each open #if, the conditions of its branches so far.
    nested: list[list[str]] = []
    for match in tokens.finditer(text):
        if match.lastgroup == "conditional":
            condition = re.sub(r"[\s\\]", "", match["conditional"])
            if condition.startswith("if"):
                nested.append([condition])
            elif nested and condition.startswith("el"):
                nested[-1].append(condition)
            elif nested:
                nested.pop()
        elif match.lastgroup:
            line = text.count("\n", 0, match.start()) + 1
            yield line, match[match.lastgroup], any(map(_is_left_out, nested))


def _is_left_out(branches: list[str]) -> bool:
    *earlier, current = branches
    return bool(_FAILS.fullmatch(current)) or any(map(_HOLDS.fullmatch, earlier))

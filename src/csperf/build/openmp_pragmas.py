"""Warns of OpenMP directives that a build ignores."""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from csperf.build.sources import FORTRAN, RUST, source_type
from csperf.model.record import Notice

_ENABLES = re.compile(r"-[fq]i?openmp(?:=\S+)?|-mp(?:=\S+)?|-f[qi]?no-openmp|-fopenmp-simd")
# Strings come first, so that what looks like a comment in one is none.
_C_TOKEN = re.compile(
    r'_Pragma\s*\(\s*"\s*omp\b(?P<operator>[^"]*)"|"(?:\\.|[^"\\\n])*"|/\*[\s\S]*?\*/|//.*'
    r"|^[ \t]*#[ \t]*pragma[ \t]+omp\b(?P<directive>.*)",
    re.MULTILINE,
)
_FORTRAN_DIRECTIVE = re.compile(
    r"^(?:[ \t]*!|[c*])\$omp[ \t]+(?P<directive>(?!end|&).*)", re.MULTILINE | re.IGNORECASE
)
_SIMD = re.compile(r"\s*(?:declare\s+)?simd\b", re.IGNORECASE)


def ignored_pragmas(files: Iterable[str], words: Iterable[str], directory: str) -> Notice | None:
    """`files` are the sources and their local headers, and `words` those of the commands."""
    parts = (part for word in words for part in re.split(r"""[\s,'"]|=(?=-)""", word))
    flags = [part for part in parts if _ENABLES.fullmatch(part)]
    has_simd = "-fopenmp-simd" in flags
    switches = [flag for flag in flags if flag != "-fopenmp-simd"]
    if switches and "no-" not in switches[-1]:
        return None
    for file in files:
        for line, directive in _directives(file, directory):
            if not (has_simd and _SIMD.match(directive)):
                return Notice(
                    "openmp_not_enabled",
                    f"{file}:{line} has an OpenMP directive, which a build without -fopenmp "
                    "ignores. Add that flag, unless the serial program is meant.",
                )
    return None


def _directives(file: str, directory: str) -> Iterator[tuple[int, str]]:
    """Each with its line. An included file may be in either language, whatever its name."""
    text, kind = "", source_type(file)
    with contextlib.suppress(OSError):
        if kind is not RUST and os.path.splitext(file)[1] not in (".o", ".a"):
            text = Path(directory, file).read_text(errors="replace")
    found = list(_FORTRAN_DIRECTIVE.finditer(text))
    if kind is not FORTRAN and re.search(r"ragma\W+omp\b", text):
        found += (match for match in _C_TOKEN.finditer(text) if match.lastgroup)
    for match in found:
        yield text.count("\n", 0, match.start()) + 1, match[match.lastgroup or 0]

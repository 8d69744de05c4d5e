"""Reads what Fortran sources define, use and include.

Compilers list that only once the modules are built, and the order of the build depends on it. All
the branches of a conditional are read, so the lists may hold too much, but never too little.
"""

import graphlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec
from msgspec import field

_FLAGS = re.IGNORECASE | re.MULTILINE
_START = r"(?:^|;)[ \t]*(?:!\$[ \t]+)?(?:\d+[ \t]+)?"
_MODULE = re.compile(rf"{_START}module[ \t]+(\w+)[ \t\r]*(?=$|[!;])", _FLAGS)
_SUBMODULE = re.compile(rf"{_START}submodule\s*\(\s*(\w+)\s*(?::\s*(\w+)\s*)?\)\s*(\w+)", _FLAGS)
_USE = re.compile(rf"{_START}use(?:\s*(?:,\s*non_intrinsic\s*)?::\s*|[ \t]+)(\w+)", _FLAGS)
_INCLUDE = re.compile(r"""^[ \t]*(?:#[ \t]*|[!c*]\$[ \t]+)?include[ \t]*["'<]([^"'>\n]+)""", _FLAGS)
_COMPUTED_INCLUDE = re.compile(r"^[ \t]*#[ \t]*include[ \t]+\w", re.MULTILINE)
_DIRECTIVE = re.compile(r"^#[ \t]*(?:if|include|define)", re.MULTILINE)
_CONTINUATION = re.compile(r"&[ \t\r]*(?:!.*)?\n(?:[ \t\r]*(?:!.*)?\n)*[ \t]*&?")
_FIXED_FORM = (".f", ".for", ".ftn", ".fpp")
_FIXED_CONTINUATION = re.compile(r"[ \t\r]*\n(?:(?:[cC*!].*|[ \t\r]*)\n)*(?: {5}[^\s0]|\t[1-9])")
_COMMENT = r"""(?:[^#!'"\n]|'[^'\n]*'|"[^"\n]*")*!"""


class FortranSource(msgspec.Struct):
    """With all that it includes. A module is named by its file, such as `grid.mod`."""

    defines: set[str] = field(default_factory=set)
    uses: set[str] = field(default_factory=set)
    included: list[str] = field(default_factory=list)
    has_directives: bool = False
    # False if a macro names a file that it includes.
    is_complete: bool = True


def read_source(path: str, include_directories: Sequence[str], directory: str) -> FortranSource:
    source, waiting = FortranSource(), [path]
    while waiting:
        file = waiting.pop()
        text = _text(file, directory)
        # A .f file may be built with -ffree-form, so it is read in both ways.
        joined = _FIXED_CONTINUATION.sub(" ", text) if _is_fixed_form(path) else ""
        text = f"{_CONTINUATION.sub('', text)}\n{joined}"
        source.defines |= {f"{name.lower()}.mod" for name in _MODULE.findall(text)}
        source.uses |= {f"{name.lower()}.mod" for name in _USE.findall(text)}
        for ancestor, parent, name in _SUBMODULE.findall(text):
            source.defines.add(f"{ancestor}@{name}.smod".lower())
            source.uses.add((f"{ancestor}@{parent}.smod" if parent else f"{ancestor}.mod").lower())
        source.has_directives |= bool(_DIRECTIVE.search(text))
        source.is_complete &= not _COMPUTED_INCLUDE.search(text)
        places = (os.path.dirname(file), os.path.dirname(path), *include_directories, "")
        for name in _INCLUDE.findall(text):
            for found in files_named(name, places, directory):
                if found not in (path, *source.included):
                    source.included.append(found)
                    waiting.append(found)
    return source


def line_that_cpp_misreads(path: str, directory: str) -> int | None:
    """That of a comment whose `/*` or last backslash would make the preprocessor drop code."""
    comment = f"(?:[cC*]|{_COMMENT})" if _is_fixed_form(path) else _COMMENT
    no_code = r"[ \t]*(?:!|$)" + "|[cC*]" * _is_fixed_form(path)
    text = _text(path, directory)
    found = re.search(rf"^{comment}.*(?:/\*(?!.*\*/)|\\[ \t]*\n(?!{no_code}))", text, re.MULTILINE)
    return text.count("\n", 0, found.start()) + 1 if found else None


def _is_fixed_form(path: str) -> bool:
    return path.lower().endswith(_FIXED_FORM)


def _text(path: str, directory: str) -> str:
    return Path(directory, path).read_text(encoding="utf-8-sig", errors="replace")


def files_named(name: str, places: Sequence[str], directory: str) -> list[str]:
    paths = dict.fromkeys(os.path.normpath(os.path.join(place, name)) for place in places)
    return [path for path in paths if os.path.isfile(os.path.join(directory, path))]


def build_order(sources: Mapping[str, FortranSource]) -> list[str]:
    """A module comes before its users. In a circle, which a conditional can fake, as given."""
    needs = {
        path: [other for other, it in sources.items() if other != path and it.defines & source.uses]
        for path, source in sources.items()
    }
    try:
        return list(graphlib.TopologicalSorter(needs).static_order())
    except graphlib.CycleError:
        return list(sources)

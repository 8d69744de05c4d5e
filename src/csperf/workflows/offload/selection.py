"""Names the loops, and picks those that --region asks for."""

import os
from collections.abc import Sequence
from typing import NamedTuple

from csperf.model.errors import UsageError
from csperf.workflows.offload.loops import Loop

_MOST_LISTED = 8


class SourceLine(NamedTuple):
    file: str
    line: int


def labels_of(loops: Sequence[Loop]) -> dict[Loop, str]:
    """As short as still tells them apart."""
    files = {loop.directive.file for loop in loops}
    is_clear = len(set(map(os.path.basename, files))) == len(files)
    starts = {file: f"{os.path.basename(file) if is_clear else file}:" for file in files}
    return {
        loop: f"{starts[loop.directive.file] if len(files) > 1 else 'line '}{loop.directive.line}"
        for loop in loops
    }


def selected(loops: Sequence[Loop], wanted: Sequence[SourceLine]) -> list[Loop]:
    """All, if none is wanted. Loops that share a `parallel` move together."""
    named = {loop for place in wanted for loop in _at(loops, place)}
    parallels = {loop.parallel for loop in named if loop.parallel}
    return [loop for loop in loops if not wanted or loop in named or loop.parallel in parallels]


def _at(loops: Sequence[Loop], place: SourceLine) -> list[Loop]:
    option = f"--region {place.file}:{place.line}"
    file = _file(sorted({loop.directive.file for loop in loops}), place.file, option)
    inside = [loop for loop in loops if loop.directive.file == file]
    if found := [loop for loop in inside if _starts_at(loop, place.line)]:
        return found
    lines = sorted((loop.directive.line for loop in inside), key=lambda at: abs(at - place.line))
    nearest = ", ".join(map(str, sorted(lines[:_MOST_LISTED])))
    raise UsageError(f"{option} names no parallel loop; the nearest are at lines {nearest}")


def _starts_at(loop: Loop, line: int) -> bool:
    own, parallel = loop.directive, loop.parallel
    if parallel and (parallel.file, parallel.line) == (own.file, line):
        return True
    return own.line <= line <= loop.statement_line


def _file(files: Sequence[str], name: str, option: str) -> str:
    """By its path, or else by the end of its path."""
    if (path := os.path.relpath(name)) in files:
        return path
    endings = [file for file in files if file.endswith(f"/{os.path.normpath(name)}")]
    if len(endings) == 1:
        return endings[0]
    if not files:
        raise UsageError(f"{option} cannot apply, as there is no OpenMP parallel loop here")
    problem = "fits several files" if endings else "names no file with a parallel loop"
    raise UsageError(f"{option} {problem}; choose from {', '.join(endings or files)}")

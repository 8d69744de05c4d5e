"""Edits the private copy. Every edit keeps the lines where they were."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from csperf.workflows.offload.clang import Declaration
from csperf.workflows.offload.loops import Directive

_COMMENT_OR_SPLICE = rb"/\*.*?\*/|\\\r?\n"
_LOGICAL_LINE = re.compile(rb"(?:%s|[^\r\n])*" % _COMMENT_OR_SPLICE, re.DOTALL)
_DIRECTIVE = re.compile(rb"(?:\s|%s)*#" % _COMMENT_OR_SPLICE, re.DOTALL)
_ON_A_DEVICE = {
    "omp parallel for": "omp target teams distribute parallel for",
    "omp parallel loop": "omp target teams loop",
    # Barriers between its loops hold only within one team.
    "omp parallel": "omp target parallel",
}

# A range of bytes, and what takes its place.
_Edit = tuple[int, int, bytes]


def device_directive(directive: str) -> str:
    """Scalars are mapped, since a device would otherwise change only its own copy of them."""
    directive = re.sub(r"\bif\s*\((?!\s*(?:parallel|simd)\s*:)", "if(parallel: ", directive)
    old, new = next(pair for pair in _ON_A_DEVICE.items() if directive.startswith(pair[0]))
    return f"{new}{directive.removeprefix(old)} defaultmap(tofrom: scalar)"


class SourceCopy:
    def __init__(self, directory: str) -> None:
        self.directory = directory
        self._originals: dict[str, bytes] = {}

    def write(
        self,
        moved: Iterable[Directive],
        declarations: Iterable[Declaration],
        timed: Mapping[Directive, Sequence[str]] | None = None,
    ) -> None:
        """Rewrites it from the originals. `timed` loops become phases of those names."""
        moved, timed = set(moved), timed or {}
        edits: dict[str, list[_Edit]] = {file: [] for file in self._originals}
        for loop in moved | timed.keys():
            edit = _loop_edit(self._original(loop.file), loop, loop in moved, timed.get(loop, ()))
            edits.setdefault(loop.file, []).append(edit)
        for found in {(d.file, d.end): d for d in declarations}.values():
            self._original(found.file)
            edits.setdefault(found.file, []).append(
                (found.start, found.start, b'_Pragma("omp begin declare target") ')
            )
            edits[found.file].append((found.end, found.end, b' _Pragma("omp end declare target")'))
        for file, changes in edits.items():
            text = self._originals[file]
            for start, end, replacement in sorted(
                changes, key=lambda edit: (edit[0], b"begin" in edit[2]), reverse=True
            ):
                text = text[:start] + replacement + text[end:]
            Path(self.directory, file).write_bytes(text)

    def changes(self) -> dict[str, tuple[bytes, bytes]]:
        """Each edited file as it was, and as it stands."""
        return {
            file: (before, Path(self.directory, file).read_bytes())
            for file, before in sorted(self._originals.items())
        }

    def _original(self, file: str) -> bytes:
        if file not in self._originals:
            self._originals[file] = Path(self.directory, file).read_bytes()
        return self._originals[file]


def _loop_edit(text: bytes, loop: Directive, is_moved: bool, phases: Sequence[str]) -> _Edit:
    start = sum(map(len, text.splitlines(keepends=True)[: loop.line - 1]))
    old = next(_LOGICAL_LINE.finditer(text, start))[0]
    directive = device_directive(loop.text) if is_moved else loop.text
    indent = old[: len(old) - len(old.lstrip(b" \t"))]
    if _DIRECTIVE.match(old) and not phases:
        new = f"#pragma {directive}"
    else:
        # A macro may have made the directive, so the line is replaced by what it expands to.
        timer = "".join(f"CSPERF_PHASE({_quoted(phase)}) " for phase in phases)
        own = f"#pragma {loop.text}"
        new = " ".join(
            f"{timer}_Pragma({_quoted(directive)})"
            if piece == own
            else f"_Pragma({_quoted(piece[8:])})"
            if piece.startswith("#pragma ")
            else piece
            for piece in loop.expansion
        )
    kept_breaks = b"".join(re.findall(rb"\r?\n", old))
    return start, start + len(old), indent + os.fsencode(new) + kept_breaks


def _quoted(text: str) -> str:
    return '"' + re.sub(r'["\\]', r"\\\g<0>", text) + '"'

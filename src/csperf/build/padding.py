"""The paddings that move a program's code without changing its work."""

import hashlib
import random
import re
from collections.abc import Iterator, Mapping

from csperf.model.layouts import LINE_BYTES, OFFSET_STEP, OFFSETS
from csperf.model.record import Record

PAGE_BYTES = 4096

_FRONT_STEP = 2 * LINE_BYTES
_STEPS_IN_PAGE = PAGE_BYTES // _FRONT_STEP
_SYMBOL = "__csperf_padding"
_MOST_GAP_LINES = 3

# What matters in the assembly of gcc and clang. A function's cold part lies within an unwind
# record, and the user's own assembly may fall through, so neither gets a gap.
_LANDMARK = re.compile(
    rb"\n[#/\t ]*+(?:APP\n.*?\n[#/\t ]*NO_APP|Start of file scope.*?End of file scope)"
    rb"|(?P<alignment>(?:\n\t\.(?:p2)?align\b[^\n]*)+)|\n\t\.(?:size|string)\b"
    rb"|\n\t\.type\t(?P<name>[^,\s]+), ?[@%]function(?=\n(?P=name)(?<!\.cold):)",
    re.DOTALL,
)
_TO_16_BYTES = re.compile(rb"\.p2align\s+(?:[4-9]|\d\d)\b(?!,[^,\n]*,)|\.align\s+\d\d")


class Padding(Record, frozen=True):
    """That of one layout. All variants get the same, so that equal code lies alike in them."""

    seed: int
    layout: int

    @property
    def offset(self) -> int:
        return self.layout % OFFSETS * OFFSET_STEP

    @property
    def front_bytes(self) -> int:
        """Those of two layouts are over a line apart, so that alignment cannot merge them."""
        steps = list(range(1, _STEPS_IN_PAGE))
        random.Random(self.seed).shuffle(steps)
        pages, position = divmod(self.layout, len(steps))
        return pages * PAGE_BYTES + steps[position] * _FRONT_STEP + self.offset

    def source(self, properties: tuple[bytes, int] | None = None) -> str:
        """Assembly that moves all the code behind it. `properties` are those of the program.

        ld and gold put this section first; lld and mold keep the order of the command line. An
        object without the two notes would make the stack executable, and turn off CET and BTI.
        """
        lines = [
            '.section .text.unlikely,"ax",%progbits',
            *(f".globl {_SYMBOL}", f".hidden {_SYMBOL}", f"{_SYMBOL}:"),
            f".skip {self.front_bytes}",
            '.section .note.GNU-stack,"",%progbits',
        ]
        if properties:
            note, alignment = properties
            lines += (
                '.section .note.gnu.property,"a",%note',
                f".balign {alignment}",
                f".byte {','.join(map(str, note))}",
            )
        return "\n".join((*lines, ""))

    def between_functions(self, assembly: bytes, addresses: Mapping[str, int]) -> bytes:
        """Puts a gap before each function, so that the distances between them vary too.

        Each starts `offset` bytes further into its cache line than at its address as linked. Its
        own alignment is repeated after the gap, and so still holds.
        """
        parts: list[bytes] = []
        done = 0
        for name, position, alignment in _function_starts(assembly):
            chance = hashlib.sha256(f"{self.seed} {self.layout} {name}".encode()).digest()
            lines, jitter = chance[0] % (_MOST_GAP_LINES + 1), chance[1] % OFFSET_STEP
            # Below -O2 a function may start at any byte, which steps of 16 alone would not cover.
            offset = self.offset + (0 if _TO_16_BYTES.search(alignment) else jitter)
            gap = lines * LINE_BYTES + (addresses.get(name, 0) + offset) % LINE_BYTES
            padding = b"\n\t.balign %d\n\t.fill %d" % (LINE_BYTES, gap)
            parts += (assembly[done:position], padding, alignment)
            done = position
        return b"".join((*parts, assembly[done:]))


def padded_functions(assembly: bytes) -> set[str]:
    """Those before which `between_functions` puts a gap."""
    return {name for name, _, _ in _function_starts(assembly)}


def _function_starts(assembly: bytes) -> Iterator[tuple[str, int, bytes]]:
    """Each one's name, its position in the text, and the directives that align it."""
    alignment = b""
    for landmark in _LANDMARK.finditer(assembly):
        if name := landmark["name"]:
            yield name.decode(errors="backslashreplace"), landmark.start(), alignment
        alignment = landmark["alignment"] or b""


def link_flags(source_file: str) -> tuple[str, ...]:
    """They go before the objects, as LDFLAGS does. The second keeps it under --gc-sections."""
    return source_file, f"-Wl,--undefined={_SYMBOL}"

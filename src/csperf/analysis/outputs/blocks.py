"""Reads the versions of a text side by side, a block of lines at a time."""

from collections.abc import Iterator, Sequence

import numpy as np

from csperf.analysis.outputs.numbers import Flags
from csperf.model.answers import Content
from csperf.model.limits import KIB, MIB

_BLOCK_BYTES, _SMALLEST_BLOCK_BYTES = 128 * KIB, 4 * KIB
# The blocks of all versions together.
_HELD_BYTES = 8 * MIB
_NEWLINE, _SPACE, _COMMA = b"\n ,"


def newlines(data: bytes) -> int:
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == _NEWLINE))


def word_count(data: bytes) -> int:
    return int(np.count_nonzero(_word_starts(data)))


def _word_starts(data: bytes) -> Flags:
    codes = np.frombuffer(data, np.uint8)
    starts: Flags = (codes > _SPACE) & (codes != _COMMA)
    starts[1:] &= ~starts[:-1]
    return starts


class BlockReader:
    """Space at the text's end is left out, and its last line always has a line break."""

    def __init__(self, content: Content) -> None:
        self._content, self._at, self._end = content, 0, len(content)
        while self._end:
            tail = content[max(0, self._end - KIB) : self._end]
            self._end -= len(tail) - len(kept := tail.rstrip(b" \t\n\r\f\v\2"))
            if kept:
                break

    @property
    def is_done(self) -> bool:
        return self._at > self._end or not self._end

    def block(self, size: int) -> bytes:
        """Whole lines, or whole words of a line that is longer than `size`."""
        while True:
            data = self._peek(size)
            end = data.rfind(b"\n") + 1
            if not end and len(starts := np.flatnonzero(_word_starts(data))) > 1:
                end = int(starts[-1])
            if end or len(data) < size:
                return self._take(data[:end])
            size *= 2

    def block_like(self, model: bytes) -> bytes:
        """As many lines as `model` has, or as many words of this line if it ends in none."""
        if self.skip(model):
            return model
        lines, size = newlines(model), len(model) + KIB
        while True:
            data = self._peek(size)
            if lines:
                ends = np.flatnonzero(np.frombuffer(data, np.uint8) == _NEWLINE)[lines - 1 :] + 1
            else:
                line = data.partition(b"\n")[0]
                ends = np.flatnonzero(_word_starts(line))[word_count(model) :]
                ends = np.append(ends, len(line)) if len(line) < len(data) else ends
            if len(ends) or len(data) < size:
                return self._take(data[: ends[0]] if len(ends) else data)
            size *= 2

    def skip(self, expected: bytes) -> bool:
        """Moves past it, if it comes next."""
        is_next = self._peek(len(expected)) == expected
        self._at += len(expected) * is_next
        return is_next

    def _peek(self, size: int) -> bytes:
        if self.is_done:
            return b""
        stop = self._at + size
        return self._content[self._at : min(stop, self._end)] + b"\n" * (stop > self._end)

    def _take(self, data: bytes) -> bytes:
        self._at += len(data)
        return data


def blocks_of(content: Content, size: int = _BLOCK_BYTES) -> Iterator[bytes]:
    reader = BlockReader(content)
    while not reader.is_done:
        yield reader.block(size)


def side_by_side(versions: Sequence[Content]) -> Iterator[list[bytes]]:
    """The first version sets the pace. If others are longer, a last block has a line of each."""
    size = min(_BLOCK_BYTES, max(_SMALLEST_BLOCK_BYTES, _HELD_BYTES // len(versions)))
    first, *others = map(BlockReader, versions)
    while not first.is_done:
        blocks = [first.block(size)]
        for reader in others:
            # The one before is the likeliest to be equal, but one that ended early is no model.
            is_model = len(blocks) > 1 and not others[len(blocks) - 2].is_done
            is_alike = is_model and blocks[-1].endswith(b"\n") and reader.skip(blocks[-1])
            blocks.append(blocks[-1] if is_alike else reader.block_like(blocks[0]))
        yield blocks
    if not all(reader.is_done for reader in others):
        yield [b"", *(reader.block_like(b"\n") for reader in others)]

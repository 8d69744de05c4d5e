"""Takes in one output stream: hashes all of it and keeps its start and end."""

import hashlib

from csperf.model.answers import Content, pieces
from csperf.model.limits import DEFERRED_OUTPUT_BYTES, LOG_HEAD_BYTES, LOG_TAIL_BYTES, MIB
from csperf.model.record import Record
from csperf.system.output_spool import OutputSpool, Spooled


class Captured(Record, frozen=True):
    kept: bytes
    size_bytes: int
    sha256: str
    truncated: bool
    # All of it, unless that was too much to hold.
    whole: Content | None

    def searchable(self) -> bytes:
        """All of it, or the start and the end of what is too long to search."""
        is_short = self.whole is not None and self.size_bytes <= DEFERRED_OUTPUT_BYTES
        return self.whole[:] if self.whole is not None and is_short else self.kept


NOTHING = Captured(b"", 0, hashlib.sha256().hexdigest(), truncated=False, whole=b"")


class _Joined:
    """A `Content` of a part in memory and a part on disk, so that neither is copied."""

    def __init__(self, start: bytearray, rest: Content) -> None:
        self._start, self._rest = memoryview(start), rest

    def __len__(self) -> int:
        return len(self._start) + len(self._rest)

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(len(self))
        held = len(self._start)
        rest = self._rest[max(0, start - held) : stop - held] if stop > held else b""
        return self._start[start:stop].tobytes() + rest


class Capture:
    """With `keeps_all`, what is too much for memory goes to a temporary file."""

    def __init__(self, keeps_all: bool = False) -> None:
        self._hash = hashlib.sha256()
        self._start = bytearray()
        self._spool = OutputSpool() if keeps_all else None
        self._spooled_bytes = 0
        self._is_whole = True
        self._head = bytearray()
        self._tail = bytearray()
        self.size_bytes = 0

    def add(self, data: memoryview) -> None:
        """Hashing now would slow a program that waits for the pipe, so it is put off."""
        self.size_bytes += len(data)
        if self.size_bytes <= DEFERRED_OUTPUT_BYTES:
            self._start += data
        elif not (self._is_whole and self._spill(data)):
            if self._is_whole:
                self._digest_held()
                self._start, self._spool, self._is_whole = bytearray(), None, False
            self._digest(data)

    def _spill(self, data: memoryview) -> bool:
        if self._spool is None:
            return False
        try:
            self._spool.append(data)
        except OSError:
            return False
        self._spooled_bytes += len(data)
        return True

    def _rest(self) -> Content:
        return Spooled(self._spool, [(0, self._spooled_bytes)]) if self._spool else b""

    def _digest_held(self) -> None:
        self._digest(memoryview(self._start))
        for piece in pieces(self._rest(), MIB):
            self._digest(memoryview(piece))

    def _digest(self, data: memoryview) -> None:
        self._hash.update(data)
        room = LOG_HEAD_BYTES - len(self._head)
        self._head += data[:room]
        self._tail += data[room:][-LOG_TAIL_BYTES:]
        del self._tail[:-LOG_TAIL_BYTES]

    def finish(self) -> Captured:
        if self._is_whole:
            self._digest_held()
        left_out = self.size_bytes - len(self._head) - len(self._tail)
        gap = f"\n[csperf: {left_out} bytes left out]\n".encode() if left_out else b""
        kept = bytes(self._head + gap + self._tail)
        whole: Content | None = kept
        if left_out:
            whole = _Joined(self._start, self._rest()) if self._is_whole else None
        return Captured(kept, self.size_bytes, self._hash.hexdigest(), left_out > 0, whole)

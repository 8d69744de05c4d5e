"""The messages between csperf and a worker: a JSON header, followed by raw blobs."""

from __future__ import annotations

import json
import os
import signal
import struct
from collections.abc import Callable, Iterator, Sequence
from typing import Any

# Makes the worker print where it is, when it has hung.
STACK_SIGNAL = signal.SIGRTMIN + 7
_LENGTH = struct.Struct("Q")
_PIECE_BYTES = 1 << 20


class RefusalError(Exception):
    """The user's code cannot be timed as it is. The message names the cause and the fix."""


def pieces(header: dict[str, Any], blobs: Sequence[Any] = ()) -> Iterator[memoryview]:
    """A message as it is sent. Blobs are not copied."""
    views = [_as_bytes(blob) for blob in blobs]
    text = json.dumps([header, [len(view) for view in views]]).encode()
    yield memoryview(_LENGTH.pack(len(text)) + text)
    yield from views


def _as_bytes(blob: Any) -> memoryview:
    view = memoryview(blob)
    return view.cast("B") if view.nbytes and view.c_contiguous else memoryview(view.tobytes())


def read_message(read: Callable[[int], bytes]) -> tuple[dict[str, Any], list[bytearray]]:
    """`read` gives up to that many bytes. Raises EOFError if they run out."""

    def exactly(size: int) -> bytearray:
        data, filled = bytearray(size), 0
        while filled < size:
            piece = read(min(size - filled, _PIECE_BYTES))
            if not piece:
                raise EOFError
            data[filled : filled + len(piece)] = piece
            filled += len(piece)
        return data

    header, sizes = json.loads(exactly(*_LENGTH.unpack(exactly(_LENGTH.size))))
    return header, [exactly(size) for size in sizes]


class Channel:
    """The worker's end. Its pipes stay open until the process ends, which tells csperf so."""

    def __init__(self, requests: int, replies: int) -> None:
        self._descriptors = [requests, replies]
        for descriptor in self._descriptors:
            os.set_inheritable(descriptor, False)
        # A child that kept them open would hide the worker's crash.
        os.register_at_fork(after_in_child=self._close)

    def receive(self) -> tuple[dict[str, Any], list[bytearray]]:
        return read_message(lambda size: os.read(self._descriptors[0], size))

    def send(self, header: dict[str, Any], blobs: Sequence[Any] = ()) -> None:
        if not self._descriptors:  # a fork of the user's has returned into the worker's code
            os._exit(0)
        for piece in pieces(header, blobs):
            while piece:
                piece = piece[os.write(self._descriptors[1], piece) :]

    def _close(self) -> None:
        while self._descriptors:
            os.close(self._descriptors.pop())

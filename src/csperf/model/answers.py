"""What a program gave as its result, over all of its launches."""

from collections.abc import Callable, Iterable, Iterator
from typing import Protocol

import msgspec

STDOUT, STDERR = "standard output", "standard error"
# Only under --ok-exit. Its versions have no content, and each code stands for its own hash.
EXIT_CODE = "exit code"
# Stands for the hash of a file that a launch did not write.
NOT_WRITTEN = "not written"


class Content(Protocol):
    """Bytes that may be too many to hold, and so are read a slice at a time."""

    def __len__(self) -> int: ...

    def __getitem__(self, part: slice, /) -> bytes: ...


# Makes one content of blocks. The second argument is an earlier one that it may resemble.
Joiner = Callable[[Iterable[bytes], Content | None], Content]


def joined_in_memory(blocks: Iterable[bytes], _like: Content | None) -> Content:
    return b"".join(blocks)


def pieces(content: Content, size: int) -> Iterator[bytes]:
    return (content[start : start + size] for start in range(0, len(content), size))


class Answer(msgspec.Struct):
    """One output. `versions` are its distinct forms by hash, with None for one that was not kept.

    `launches` has each launch's hash. It is `cumulative` if a launch starts from the last result.
    """

    versions: dict[str, Content | None] = msgspec.field(default_factory=dict)
    launches: list[str] = msgspec.field(default_factory=list)
    cumulative: bool = False

    def add(self, sha256: str, content: Content | None) -> None:
        self.launches.append(sha256)
        if self.versions.get(sha256) is None:
            self.versions[sha256] = content

    def kept(self) -> dict[int, Content]:
        """By the first launch that gave each, counted from 1."""
        first = {sha256: number for number, sha256 in reversed(list(enumerate(self.launches, 1)))}
        return {first[sha256]: kept for sha256, kept in self.versions.items() if kept is not None}


Answers = dict[str, Answer]


def readback_name(order: int) -> str:
    return f"read-back {order}"

"""Reads the documents of a sealed folder quickly, each against its checksum."""

import functools
import hashlib
import os
from pathlib import Path
from typing import Any

import msgspec

from csperf.model.errors import StorageError
from csperf.model.limits import MAX_DOCUMENT_BYTES
from csperf.model.run_record import Run
from csperf.store import documents
from csperf.store.checksums import CHECKSUMS
from csperf.store.documents import Document
from csperf.store.files import reason

# A file's name in its folder, with what any rewriting of it would change.
Stamp = tuple[str, int, int, int]


class RunOutline(Run, frozen=True, kw_only=True):
    """A run whose launches are left unread."""

    launches: msgspec.Raw  # type: ignore[assignment]


def stamp_of(name: str, status: os.stat_result) -> Stamp:
    return name, status.st_size, status.st_mtime_ns, status.st_ctime_ns


class SealedFolder:
    """`stamps` gathers those of the files that were read."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.stamps: list[Stamp] = []
        self._listing = self._bytes(CHECKSUMS).replace(b"\r\n", b"\n")

    def lists(self, name: str) -> bool:
        return self._checksum(name) is not None

    def document(self, name: str, kind: type[Document]) -> Document:
        data = self._bytes(name)
        path = os.path.join(self.path, name)
        if hashlib.sha256(data).hexdigest().encode() != self._checksum(name):
            raise StorageError(f"{path} does not match its checksum; fetch it again")
        try:
            found: Document = _decoder(kind).decode(data)
            if isinstance(found, Run) and found.device not in (None, *range(len(found.devices))):
                raise ValueError("it names a device that it does not have")
        except (msgspec.DecodeError, ValueError, RecursionError) as error:
            # This says what is wrong, as every other command would.
            documents.read(Path(path), Run if kind is RunOutline else kind)
            raise StorageError(f"{path} is damaged ({error}); fetch it again") from None
        return found

    def _checksum(self, name: str) -> bytes | None:
        at = self._listing.find(b"  " + os.fsencode(name) + b"\n")
        return self._listing[at - 64 : at] if at >= 64 else None

    def _bytes(self, name: str) -> bytes:
        path = os.path.join(self.path, name)
        try:
            # A pipe in a file's place would otherwise never open.
            descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
            try:
                status = os.fstat(descriptor)
                self.stamps.append(stamp_of(name, status))
                return os.read(descriptor, min(status.st_size, MAX_DOCUMENT_BYTES))
            finally:
                os.close(descriptor)
        except OSError as error:
            raise StorageError(f"cannot read {path}: {reason(error)}; fetch it again") from None
        except ValueError:
            raise StorageError(f"{self.path} names a file that cannot be; fetch it again") from None


@functools.cache
def _decoder(kind: type[msgspec.Struct]) -> "msgspec.json.Decoder[Any]":
    return msgspec.json.Decoder(kind)

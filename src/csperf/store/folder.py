"""An artifact folder being written. It ends in `.partial` until it is sealed."""

import contextlib
import datetime
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

from csperf.model.errors import StorageError
from csperf.model.launch import Extent
from csperf.model.secrets import Secrets
from csperf.store.checksums import write_checksums
from csperf.store.files import reason, write_atomically

_LONGEST_SLUG = 48


def slug(name: str) -> str:
    """A short form of any name that is safe as a file name and as an argument."""
    return (
        re.sub(r"[^A-Za-z0-9._-]+", "_", name).lstrip("._-")[:_LONGEST_SLUG].rstrip("._-") or "run"
    )


class Folder:
    def __init__(self, parent: Path, name: str) -> None:
        """Fails now, and not after the trials, if the place cannot be written."""
        # What is appended to a .log file has these concealed.
        self.secrets = Secrets()
        self._inner: list[Folder] = []
        self._streams: dict[str, int] = {}
        # A build may run in another directory.
        self._base = Path.cwd()
        try:
            parent.mkdir(parents=True, exist_ok=True)
            self.path = claim(parent, name, ".partial")
        except OSError as error:
            raise unwritable(parent, error) from None
        try:
            self.write(".probe", bytes(4096))
            self.remove(".probe")
        except OSError as error:
            self.discard()
            raise unwritable(parent, error) from None

    @property
    def absolute(self) -> Path:
        return self._base / self.path

    def inner(self, name: str) -> "Folder":
        """A new folder inside, which follows when this one is renamed or moved."""
        self._inner.append(Folder(self.path, name))
        return self._inner[-1]

    def place(self, file: str) -> Path:
        """The path of a file in the folder, with its directory made."""
        path = self.absolute / file
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def write(self, file: str, data: bytes) -> None:
        write_atomically(self.place(file), data)

    def stream(self, file: str) -> int:
        """A descriptor that appends to the file. The folder closes it."""
        if file not in self._streams:
            flags = os.O_WRONLY | os.O_CREAT | os.O_APPEND
            self._streams[file] = os.open(self.place(file), flags, 0o666)
        return self._streams[file]

    def append(self, file: str, data: bytes, keep_open: bool = True) -> Extent:
        if file.endswith(".log"):
            data = self.secrets.in_output(data)
        stream = self.stream(file)
        offset = os.lseek(stream, 0, os.SEEK_END)
        try:
            rest = memoryview(data)
            while rest:
                rest = rest[os.write(stream, rest) :]
        except OSError:
            os.ftruncate(stream, offset)
            raise
        finally:
            if not keep_open:
                os.close(self._streams.pop(file))
        return Extent(file, offset, len(data))

    def read(self, extent: Extent) -> bytes:
        with (self.path / extent.file).open("rb") as stream:
            stream.seek(extent.offset)
            return stream.read(extent.size)

    def remove(self, file: str) -> None:
        (self.path / file).unlink(missing_ok=True)

    def seal(self, name: str, suffix: str = "", scratch: tuple[str, ...] = ()) -> None:
        """Writes the checksums, drops the `scratch` files and takes the final name."""
        self._close()
        write_checksums(self.path, scratch)
        for file in scratch:
            self.remove(file)
        # Renaming replaces only an empty directory, and this one is ours.
        self._moved_to(self.path.rename(claim(self.path.parent, name, suffix)))

    def move_to_temporary(self) -> None:
        """The way out when its place can no longer be written."""
        self._close()
        rescued = Path(tempfile.mkdtemp(prefix="csperf-rescued-"), self.path.name)
        try:
            if os.path.isdir(self.path):  # the program may have removed it
                shutil.copytree(self.path, rescued)
        except OSError:
            shutil.rmtree(rescued.parent, ignore_errors=True)
            raise
        self.discard()
        self._moved_to(rescued)

    def discard(self) -> None:
        self._close()
        shutil.rmtree(self.path, ignore_errors=True)

    def _moved_to(self, path: Path) -> None:
        self.path = path
        for folder in self._inner:
            folder._moved_to(path / folder.path.name)

    def _close(self) -> None:
        for folder in self._inner:
            folder._close()
        while self._streams:
            os.close(self._streams.popitem()[1])


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{counter}" for counter in itertools.count(2))


def dated_name(name: str, kind: str, started: datetime.datetime) -> str:
    return f"{slug(name)}-{kind}-{started:%Y-%m-%dT%H-%M-%S}"


def claim(parent: Path, name: str, suffix: str) -> Path:
    """Makes a new directory, with a counter in its name if that is taken."""
    names = _numbered(name)
    while True:
        path = parent / f"{next(names)}{suffix}"
        with contextlib.suppress(FileExistsError):
            path.mkdir()
            return path


def unwritable(parent: Path, error: OSError) -> StorageError:
    return StorageError(
        f"cannot write to {parent}: {reason(error)}; choose another place with --artifacts-dir"
    )

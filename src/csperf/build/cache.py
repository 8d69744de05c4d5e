"""Keeps the files of finished builds in the user's cache."""

import contextlib
import fcntl
import os
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from csperf.model.limits import MAX_BUILD_CACHE_BYTES
from csperf.model.record import Record
from csperf.store.checksums import checksum_faults, write_checksums
from csperf.store.folder import Folder
from csperf.system import interrupts
from csperf.system.user_cache import csperf_cache

_RETRY_S = 0.02


class BuildCache(Record, frozen=True):
    """It only saves time, so a fault in it is a miss and never an error."""

    directory: Path

    @classmethod
    def of_the_user(cls) -> "BuildCache":
        return cls(csperf_cache().absolute() / "builds")

    @contextlib.contextmanager
    def reserved(self, key: str) -> Iterator[None]:
        """Whoever wants the same build meanwhile waits for this one."""
        with contextlib.ExitStack() as stack:
            with contextlib.suppress(OSError):
                (self.directory / key).mkdir(parents=True, exist_ok=True)
                lock = stack.enter_context((self.directory / key / "lock").open("w"))
                _wait_for(lock.fileno())
            yield

    def fetch(self, key: str, folder: Folder, files: Sequence[str]) -> bool:
        entry = self.directory / key / "files"
        if not all((entry / file).is_file() for file in files) or any(checksum_faults(entry)):
            return False
        for file in files:
            shutil.copy(entry / file, folder.place(file))
        return True

    def store(self, key: str, folder: Folder, files: Sequence[str]) -> None:
        entry = self.directory / key / "files"
        with contextlib.suppress(OSError), tempfile.TemporaryDirectory(dir=entry.parent) as aside:
            new = Path(aside, "files")
            for file in files:
                (new / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(folder.absolute / file, new / file)
            write_checksums(new)
            shutil.rmtree(entry, ignore_errors=True)
            new.rename(entry)

    def trim(self, most_bytes: int = MAX_BUILD_CACHE_BYTES) -> None:
        """Drops the builds that were wanted longest ago."""
        with contextlib.suppress(OSError):
            for lock in sorted(self.directory.glob("*/lock"), key=os.path.getmtime, reverse=True):
                most_bytes -= sum(file.stat().st_size for file in lock.parent.rglob("*"))
                if most_bytes < 0:
                    shutil.rmtree(lock.parent, ignore_errors=True)


def _wait_for(lock: int) -> None:
    """It polls, since nothing could stop a thread that was blocked on the lock."""
    while True:
        with contextlib.suppress(BlockingIOError):
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return
        with interrupts.allowed():
            time.sleep(_RETRY_S)

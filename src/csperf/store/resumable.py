"""A folder that keeps its name from the start, since it is resumed and shared by nodes."""

import contextlib
import fcntl
import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

from csperf.model.errors import StorageError
from csperf.store.checksums import CHECKSUMS, write_checksums
from csperf.store.files import reason
from csperf.store.folder import claim, unwritable

SLURM_LOGS = "slurm"
_UNFINISHED = "unfinished"
_PROGRESS = ".progress"


@dataclass(frozen=True)
class ResumableFolder:
    """Finished work is noted in `progress`, which goes once the folder is sealed."""

    path: Path

    # The command that resumes it, and what it calls the pieces of its work.
    command: ClassVar[str]
    pieces: ClassVar[str]

    @classmethod
    def create(cls, parent: Path, name: str) -> Self:
        try:
            parent.mkdir(parents=True, exist_ok=True)
            return cls(claim(parent, name, "").resolve())
        except OSError as error:
            raise unwritable(parent, error) from None

    @property
    def progress(self) -> Path:
        return self.path / _PROGRESS

    @property
    def shown_path(self) -> str:
        is_below = self.path.is_relative_to(Path.cwd())
        return os.path.relpath(self.path) if is_below else str(self.path)

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        """For the one process that leads the work."""
        try:
            self.progress.mkdir(exist_ok=True)
            with (self.progress / "lock").open("w") as lock:
                try:
                    fcntl.lockf(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                except (BlockingIOError, PermissionError):
                    raise StorageError(
                        f"another csperf is still measuring {self.path}; wait for it, or stop it"
                    ) from None
                except OSError:  # this file system has no locks
                    pass
                try:
                    yield
                finally:
                    lock.close()  # NFS cannot remove an open file
                    if (self.path / CHECKSUMS).exists():
                        shutil.rmtree(self.progress, ignore_errors=True)
        except OSError as error:
            raise StorageError(
                f"cannot write {error.filename or self.path}: {reason(error)}; finished "
                f"{self.pieces} stay in the folder, so mend that and run "
                f"`csperf {self.command} --resume {self.path}`"
            ) from None

    def _set_aside_all_but(self, folders: Iterable[str | None]) -> None:
        """What an earlier attempt left behind is kept, out of the way."""
        for name in set(os.listdir(self.path)) - {_PROGRESS, _UNFINISHED, SLURM_LOGS, *folders}:
            if (self.path / name).is_dir():
                (self.path / _UNFINISHED).mkdir(exist_ok=True)
                (self.path / name).rename(claim(self.path / _UNFINISHED, name, ""))

    def _write_checksums(self) -> None:
        write_checksums(self.path, left_out=(_PROGRESS,))

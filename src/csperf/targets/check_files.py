"""Sees to it that a --check-file holds only what its launch wrote, and that none is lost."""

import contextlib
import os
import shutil
import stat
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from csperf.model.answers import Content
from csperf.model.errors import StorageError
from csperf.model.limits import MIB
from csperf.store.files import reason
from csperf.system.output_spool import OutputSpool, Spooled, file_content

# A file that is there before a launch gets this date, which shows whether the launch wrote it.
_BACKDATED_NS = 1_000_000_000


class CheckedFile:
    """A launch starts without the file, or with a copy of the user's if it `is_input`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_input = False
        self._is_taken = self._is_known = False
        self._aside = path.with_name(f"{path.name[:100]}.before-csperf-{os.urandom(3).hex()}")
        # Held open, since the program may clear the directory that it is set aside in.
        self._original: BinaryIO | None = None
        self._dates: tuple[int, int] | None = None

    def set_aside(self) -> None:
        if not self._is_taken and self.path.is_file():
            with self._explained("set aside"):
                original = self.path.open("rb")
                try:
                    self.path.rename(self._aside)
                except OSError:
                    original.close()
                    raise
                self._original, self.is_input = original, True
        self._is_taken = True

    def find_out_use(self, launch: Callable[[], bool]) -> None:
        """It is an input if the program needs it, or writes something else when it is there."""
        if self._is_known or self._original is None:
            return
        self._is_known, spool = True, OutputSpool()

        def result(is_there: bool) -> Spooled | None:
            self.is_input = is_there
            if not (launch() and self.was_written()):
                return None
            with self._explained("read"), file_content(self.path) as content:
                return spool.keep(content)

        updated, made = result(is_there=True), result(is_there=False)
        if made is None or updated is None:
            self.is_input = made is None
            return
        with file_content(Path(f"/proc/self/fd/{self._original.fileno()}")) as original:
            is_output = _only_overwrites(original, made, updated)
        # What holds a timing differs anyway, so that says nothing of the old file.
        if not is_output and (again := result(is_there=False)) is not None:
            is_output = len(again) != len(made) or not _agree(again, made, 0, len(made))
        self.is_input = not is_output

    def reset(self) -> None:
        self._dates = None
        with self._explained("replace"):
            if self.path.is_file():
                self.path.unlink()
            if self.is_input:
                self._copy_original()

    def backdate(self) -> None:
        if self.path.is_file():
            with self._explained("change the date of"):
                status = self.path.stat()
                os.utime(self.path, ns=(status.st_atime_ns, _BACKDATED_NS))
                self._dates = status.st_atime_ns, status.st_mtime_ns

    def was_written(self) -> bool:
        return self.path.is_file() and self.path.stat().st_mtime_ns != _BACKDATED_NS

    def restore(self) -> None:
        """Puts the user's file back. Where there was none, the last launch's stays."""
        if self._original is None:
            with contextlib.suppress(OSError):
                if self._dates and not self.was_written():
                    os.utime(self.path, ns=self._dates)
            return
        with self._original, self._explained(f"move {self._aside} back to"):
            if self._aside.exists():
                self._aside.replace(self.path)
            else:
                self._copy_original()

    def _copy_original(self) -> None:
        if self._original is not None:
            self._original.seek(0)
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("wb") as copy:
                shutil.copyfileobj(self._original, copy)
            self.path.chmod(stat.S_IMODE(os.fstat(self._original.fileno()).st_mode))

    @contextlib.contextmanager
    def _explained(self, doing: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StorageError(
                f"cannot {doing} {self.path}: {reason(error)}; a --check-file must be in a "
                "directory that you can write to, with room for a copy"
            ) from None


class CheckedFiles:
    def __init__(self) -> None:
        self._files: dict[Path, CheckedFile] = {}
        self._restoring = contextlib.ExitStack()

    def at(self, path: Path) -> CheckedFile:
        """A link stays as it is; the file that it leads to is the one checked."""
        real = Path(os.path.realpath(path))
        if real not in self._files:
            self._files[real] = CheckedFile(real)
            self._restoring.callback(self._files[real].restore)
        return self._files[real]

    def close(self) -> None:
        self._restoring.close()


def _only_overwrites(original: Content, made: Content, updated: Content) -> bool:
    """Whether `updated` is what was `made` from nothing, and at most the old file's end."""
    if not len(made):
        return not len(updated)
    end = len(made)
    return _agree(updated, made, 0, end) and _agree(updated, original, end, len(updated))


def _agree(first: Content, second: Content, start: int, stop: int) -> bool:
    parts = (slice(at, min(at + MIB, stop)) for at in range(start, stop, MIB))
    return all(first[part] == second[part] for part in parts)

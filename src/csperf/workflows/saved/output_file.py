"""The file that --output names."""

import os
import tempfile
from collections.abc import Iterable
from pathlib import Path

from csperf.model.errors import StorageError, UsageError
from csperf.store.checksums import CHECKSUMS
from csperf.store.documents import LEADING_FILES
from csperf.store.files import is_stream, reason, write_atomically


def claim_output(path: Path, inputs: Iterable[str | None], option: str = "--output") -> None:
    """Fails before any trial if it cannot be written, and clears away an older result."""
    if is_stream(path):
        return
    refuse_input(path, inputs, option)
    try:
        real = Path(os.path.realpath(path))
        real.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=real.parent).close()
        real.unlink(missing_ok=True)
    except OSError as error:
        raise _unwritable(path, error, option) from None


def refuse_input(path: Path, inputs: Iterable[str | None], option: str = "--output") -> None:
    """Also refuses any place inside a finished artifact folder."""
    real = Path(os.path.realpath(path))
    if str(real) in {os.path.realpath(file) for file in inputs if file and "\0" not in file}:
        raise UsageError(f"{option} would overwrite {path}, one of the inputs; choose another name")
    for folder in real.parents:
        if os.path.exists(folder / CHECKSUMS) and any(
            os.path.exists(folder / name) for name in LEADING_FILES
        ):
            raise UsageError(f"{option} {path} is inside an artifact folder; choose another place")


def write_output(path: Path, data: bytes, option: str = "--output") -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, data)
    except OSError as error:
        raise _unwritable(path, error, option) from None


def append_output(path: Path, data: bytes, option: str) -> None:
    refuse_input(path, (), option)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab") as stream:
            stream.write(data)
    except OSError as error:
        raise _unwritable(path, error, option) from None


def _unwritable(path: Path, error: OSError, option: str) -> StorageError:
    return StorageError(f"cannot write {path}: {reason(error)}; choose another {option}")

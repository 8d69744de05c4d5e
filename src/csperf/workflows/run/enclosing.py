"""A folder that holds one document of its own, and the runs behind it."""

import contextlib
import datetime
from collections.abc import Iterator
from pathlib import Path

from csperf.model.errors import StorageError
from csperf.store.files import reason
from csperf.store.folder import Folder, dated_name
from csperf.system import interrupts


@contextlib.contextmanager
def enclosing_folder(parent: Path, name: str, kind: str) -> Iterator[Folder]:
    """It is sealed whatever happens, so that what finished is kept."""
    full_name = dated_name(name, kind, datetime.datetime.now(datetime.UTC))
    with interrupts.deferred():
        folder = Folder(parent, full_name)
        try:
            try:
                yield folder
            except StorageError:  # it says where the trials went, which must not be hidden
                with contextlib.suppress(OSError):
                    folder.seal(full_name)
                raise
            except BaseException:
                folder.seal(full_name)
                raise
            folder.seal(full_name)
        except OSError as error:
            raise StorageError(
                f"cannot write to {folder.path}: {reason(error)}; the finished runs are in it, "
                "so free some space"
            ) from None

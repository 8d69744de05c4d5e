"""Sends the callables of the Python API to the workers, through a file that the folder keeps."""

import contextlib
import os
import pickle
import re
import sys
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

from csperf.model.errors import UsageError

_SENT_FILE = "callables.pickle"


@contextlib.contextmanager
def as_references(operands: Sequence[Any]) -> Iterator[list[Any]]:
    """Gives a FILE.pickle:NAME in place of each callable. It holds for as long as the context."""
    names = _names([operand for operand in operands if callable(operand)])
    if not names:
        yield list(operands)
        return
    with tempfile.TemporaryDirectory(prefix="csperf-callables-") as folder:
        path = os.path.join(folder, _SENT_FILE)
        _write(path, {names[id(it)]: it for it in operands if callable(it)})
        yield [f"{path}:{names[id(it)]}" if callable(it) else it for it in operands]


def _names(callables: Sequence[Any]) -> dict[int, str]:
    names: dict[int, str] = {}
    for each in callables:
        own = getattr(getattr(each, "func", each), "__name__", type(each).__name__)
        name = stem = re.sub(r"^\d|\W", "", str(own)) or "function"
        number = 1
        while name in names.values():
            number += 1
            name = f"{stem}_{number}"
        names.setdefault(id(each), name)
    return names


def _write(path: str, callables: dict[str, Any]) -> None:
    """What can be imported goes by its name, and the rest by value, with what it refers to."""
    import cloudpickle

    with open(path, "wb") as file:
        pickle.dump(list(_import_path()), file)
        try:
            cloudpickle.dump(callables, file)
        except Exception as error:  # noqa: BLE001 (any object's __reduce__ may raise anything)
            name = next((name for name, it in callables.items() if not _can_send(it)), "a callable")
            raise UsageError(
                f"{name} cannot be sent to a worker process ({error}); make what it refers to in "
                "make_args, or define it in a file and give it as FILE.py:NAME"
            ) from None


def _can_send(value: Any) -> bool:
    import cloudpickle

    with contextlib.suppress(Exception), open(os.devnull, "wb") as nowhere:
        cloudpickle.dump(value, nowhere)
        return True
    return False


def _import_path() -> Iterator[str]:
    """The user's own folders. Those below this one are relative, and so can be restored."""
    here, installed = os.getcwd(), (sys.prefix, sys.base_prefix)
    for entry in map(os.path.abspath, sys.path):
        if not ("-packages" in entry or entry.startswith(tuple(f"{at}/lib" for at in installed))):
            yield os.path.relpath(entry) if f"{entry}/".startswith(f"{here}/") else entry

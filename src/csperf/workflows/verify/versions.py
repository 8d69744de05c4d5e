"""What is no fault in a folder that another version of csperf wrote.

Its `tool_version` decides. That key is required, so dropping keys never makes a folder look older.
"""

import contextlib
import functools
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec

from csperf.model.version import VERSION
from csperf.store.documents import LEADING_FILES
from csperf.workflows.verify.faults import Fault

# Wording, and which warnings are raised, may change between versions; the figures may not.
_WORDING = re.compile(r"(^|\.)(statement|unmeasured|message|notes?|warnings)($|[.\[])")
_INDEX = re.compile(r"\[(\d+)\]")


def other_version(folder: Path) -> str | None:
    """The version that wrote the folder, unless it is this one."""
    for name in LEADING_FILES:
        if isinstance(document := _content(folder / name), dict):
            version = document.get("tool_version")
            return version if isinstance(version, str) and version != VERSION else None
    return None


def without_version_changes(folder: Path, faults: Iterable[Fault]) -> list[Fault]:
    """Drops those about another version's wording, or about fields that it did not have."""
    content_of, version_of = functools.cache(_content), functools.cache(other_version)

    def is_version_change(fault: Fault) -> bool:
        file = folder / fault.file
        if fault.field is None or version_of(file.parent) is None:
            return False
        return bool(_WORDING.search(fault.field)) or _lacks(content_of(file), fault.field)

    return [fault for fault in faults if not is_version_change(fault)]


def _content(file: Path) -> Any:
    with contextlib.suppress(OSError, ValueError, RecursionError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes()) if file.is_file() else None
    return None


def _lacks(node: Any, field: str) -> bool:
    """`field` is a path such as `launches[2].trace.time_ms`."""
    field = field.removeprefix(".")
    if isinstance(node, list) and (index := _INDEX.match(field)) and int(index[1]) < len(node):
        return _lacks(node[int(index[1])], field[index.end() :])
    if not field or not isinstance(node, dict):
        return False
    keys = [key for key in node if f"{field}.".startswith((f"{key}.", f"{key}["))]
    return all(_lacks(node[key], field[len(key) :]) for key in keys)

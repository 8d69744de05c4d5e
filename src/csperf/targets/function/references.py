"""Reads FILE.py:NAME and package.module:NAME, and recognises KernelBench's files."""

import re
from collections.abc import Sequence
from pathlib import Path

_DOTTED = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_REFERENCE = re.compile(rf"(?:(?P<file>.+\.(?:py|pickle))|{_DOTTED}):{_DOTTED}")
PROBLEM, SOLUTION = "Model", "ModelNew"


def is_reference(text: str) -> bool:
    return bool(_REFERENCE.fullmatch(text))


def file_of(reference: str) -> str | None:
    """None for a module that is named as it is imported."""
    match = _REFERENCE.fullmatch(reference)
    return match["file"] if match else None


def name_of(reference: str) -> str:
    return reference.rpartition(":")[2]


def model_in(file: str, directory: str, names: Sequence[str] = (SOLUTION, PROBLEM)) -> str | None:
    """The reference to the first of these classes that the file defines."""
    if not (file.endswith(".py") and Path(directory, file).is_file()):
        return None
    try:
        text = Path(directory, file).read_text(errors="replace")
    except OSError:
        return None
    found = (name for name in names if re.search(rf"^(?:class {name}\b|{name} *=)", text, re.M))
    return next((f"{file}:{name}" for name in found), None)

"""Reads FILE.py:NAME and package.module:NAME, and recognises KernelBench's files."""

import re
from pathlib import Path

from csperf.model.function import FunctionOptions

_DOTTED = r"[^\W\d]\w*(?:\.[^\W\d]\w*)*"
_REFERENCE = re.compile(rf"(?:(?P<file>.+\.(?:py|pickle))|{_DOTTED}):{_DOTTED}")
# A solution often keeps a copy of the problem's class.
_MODELS = ("ModelNew", "Model")


def is_reference(text: str) -> bool:
    return bool(_REFERENCE.fullmatch(text))


def file_of(reference: str) -> str | None:
    """None for a module that is named as it is imported."""
    match = _REFERENCE.fullmatch(reference)
    return match["file"] if match else None


def name_of(reference: str) -> str:
    return reference.rpartition(":")[2]


def model_in(file: str, directory: str, options: FunctionOptions | None) -> str | None:
    """The reference to the class of a KernelBench file."""
    if not (file.endswith(".py") and Path(directory, file).is_file()):
        return None
    try:
        text = Path(directory, file).read_text(errors="replace")
    except OSError:
        return None
    found = (name for name in _MODELS if re.search(rf"^(?:class {name}\b|{name} *=)", text, re.M))
    name = next(found, None)
    if name == "Model" and not (options and options.make_args) and _runs_its_model(text):
        return None
    return name and f"{file}:{name}"


def _runs_its_model(text: str) -> bool:
    """As a script does that happens to have a class of that name."""
    has_inputs = re.search(r"\b(?:get_inputs|make_args)\b", text)
    return not has_inputs and bool(re.search(r"^(?!class Model\b)[^#\n]*\bModel\(", text, re.M))

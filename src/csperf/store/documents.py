"""Our JSON documents: each is checked against its schema on writing and on reading.

The schemas are derived from the records, so whatever msgspec takes as a record also fits its
schema. jsonschema is far slower, and judges only what msgspec refuses.
"""

from pathlib import Path
from typing import Any, TypeVar

import msgspec

from csperf.model.errors import StorageError
from csperf.model.limits import MAX_DOCUMENT_BYTES
from csperf.model.run_record import Run
from csperf.model.text import size
from csperf.store.files import reason
from csperf.store.json_text import to_json
from csperf.store.references import integrity_errors
from csperf.system.bundled import bundled

Document = TypeVar("Document", bound=msgspec.Struct)

# By the record's name, so that no command has to load them all.
SCHEMA_NAMES = {
    "Run": "run",
    "TimingSummary": "timing_summary",
    "GpuInfo": "gpuinfo",
    "ResultFile": "result",
    "Comparison": "comparison",
    "DeviceProfile": "profile",
    "Advice": "advice",
    "Offload": "offload",
    "Suite": "suite",
    "Tuning": "tuning",
    "History": "history",
    "FunctionSamples": "function_samples",
    "Bisection": "bisect",
}
# Each kind of artifact folder has one of these at its top.
LEADING_FILES = (
    *("run.json", "comparison.json", "profile.json"),
    *("offload.json", "suite.json", "tuning.json", "bisect.json"),
)
_NEWEST_VERSION = 1


def encode(document: msgspec.Struct) -> bytes:
    return encode_as(type(document), document)


def encode_as(kind: type[msgspec.Struct], content: object) -> bytes:
    """`content` may have more keys than `kind`."""
    data = to_json(content)
    try:
        msgspec.json.decode(data, type=kind)
    except msgspec.ValidationError:
        if problem := _schema_problem(kind, msgspec.json.decode(data)):
            raise AssertionError(f"csperf made an invalid {kind.__name__}: {problem}") from None
    return data


def read(path: Path, kind: type[Document]) -> Document:
    try:
        if path.stat().st_size > MAX_DOCUMENT_BYTES:
            raise StorageError(f"{path} is over the limit of {size(MAX_DOCUMENT_BYTES)}")
        content = msgspec.json.decode(path.read_bytes() if path.is_file() else b"")
    except OSError as error:
        raise StorageError(f"cannot read {path}: {reason(error)}; check the path") from None
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise StorageError(f"{path} is damaged ({error}); fetch it again") from None
    return parse(content, kind, path, is_strict_json=True)


def require_version(content: Any, path: Path, newest: int = _NEWEST_VERSION) -> None:
    version = content.get("schema_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > newest:
        raise StorageError(f"{path} has format version {version}; upgrade csperf to read it")


def parse(content: Any, kind: type[Document], path: Path, is_strict_json: bool = False) -> Document:
    """Unless `is_strict_json`, the content may hold NaN or Infinity, which no schema allows."""
    require_version(content, path)
    try:
        # Encoding turns those into null.
        if not is_strict_json and msgspec.json.decode(msgspec.json.encode(content)) != content:
            raise msgspec.ValidationError("a value is out of range")
        document = msgspec.convert(content, kind)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise _mismatch(path, _schema_problem(kind, content) or str(error)) from None
    if isinstance(document, Run) and (problem := next(integrity_errors(document), None)):
        raise _mismatch(path, problem)
    return document


def _mismatch(path: Path, problem: str) -> StorageError:
    return StorageError(f"{path} does not match its schema: {problem}")


def _schema_problem(kind: type[msgspec.Struct], content: Any) -> str | None:
    import jsonschema

    file = bundled("schemas") / f"{SCHEMA_NAMES[kind.__name__]}.schema.json"
    validator = jsonschema.Draft202012Validator(msgspec.json.decode(file.read_bytes()))
    error = jsonschema.exceptions.best_match(validator.iter_errors(content))
    return f"{error.json_path}: {error.message[:200]}" if error else None

"""Our JSON documents: each is checked against its schema on writing and on reading."""

import functools
from pathlib import Path
from typing import Any, TypeVar

import jsonschema_rs
import msgspec

from csperf.model.advice import Advice
from csperf.model.comparison import Comparison
from csperf.model.device import GpuInfo
from csperf.model.errors import StorageError
from csperf.model.limits import MAX_DOCUMENT_BYTES
from csperf.model.offload import Offload
from csperf.model.profile import DeviceProfile
from csperf.model.result import ResultFile
from csperf.model.run_record import Run
from csperf.model.suite import Suite
from csperf.model.summary import TimingSummary
from csperf.model.text import size
from csperf.store.files import reason
from csperf.store.json_text import to_json
from csperf.store.references import integrity_errors
from csperf.system.bundled import bundled

Document = TypeVar("Document", bound=msgspec.Struct)

SCHEMA_NAMES: dict[type[msgspec.Struct], str] = {
    Run: "run",
    TimingSummary: "timing_summary",
    GpuInfo: "gpuinfo",
    ResultFile: "result",
    Comparison: "comparison",
    DeviceProfile: "profile",
    Advice: "advice",
    Offload: "offload",
    Suite: "suite",
}
# Each kind of artifact folder has one of these at its top.
LEADING_FILES = ("run.json", "comparison.json", "profile.json", "offload.json", "suite.json")
_NEWEST_VERSION = 1


def encode(document: msgspec.Struct) -> bytes:
    return encode_as(type(document), document)


def encode_as(kind: type[msgspec.Struct], content: object) -> bytes:
    """`content` may have more keys than `kind`."""
    data = to_json(content)
    if problem := _schema_problem(kind, msgspec.json.decode(data)):
        raise AssertionError(f"csperf made an invalid {kind.__name__}: {problem}")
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
    return parse(content, kind, path)


def require_version(content: Any, path: Path, newest: int = _NEWEST_VERSION) -> None:
    version = content.get("schema_version") if isinstance(content, dict) else None
    if isinstance(version, int) and version > newest:
        raise StorageError(f"{path} has format version {version}; upgrade csperf to read it")


def parse(content: Any, kind: type[Document], path: Path) -> Document:
    require_version(content, path)
    try:
        if problem := _schema_problem(kind, content):
            raise msgspec.ValidationError(problem)
        document = msgspec.convert(content, kind)
        if isinstance(document, Run) and (problem := next(integrity_errors(document), None)):
            raise msgspec.ValidationError(problem)
        return document
    except (msgspec.ValidationError, ValueError) as error:
        raise StorageError(f"{path} does not match its schema: {error}") from None


@functools.cache
def _schema(kind: type[msgspec.Struct]) -> Any:
    path = bundled("schemas") / f"{SCHEMA_NAMES[kind]}.schema.json"
    return msgspec.json.decode(path.read_bytes())


@functools.cache
def _validator(kind: type[msgspec.Struct]) -> jsonschema_rs.Draft202012Validator:
    return jsonschema_rs.Draft202012Validator(_schema(kind))


def _schema_problem(kind: type[msgspec.Struct], content: Any) -> str | None:
    if _validator(kind).is_valid(content):
        return None
    # This validator is far slower, but finds the field at fault inside a nullable record.
    import jsonschema

    errors = jsonschema.Draft202012Validator(_schema(kind)).iter_errors(content)
    error = jsonschema.exceptions.best_match(errors)
    return f"{error.json_path}: {error.message[:200]}" if error else "a value is out of range"

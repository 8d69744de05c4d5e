"""Reads text as people's editors and shells save it."""

import codecs
import io
import json
import os
import re
import unicodedata
import zlib
from pathlib import Path
from typing import Any

from csperf.model.errors import StorageError, UsageError
from csperf.model.text import size
from csperf.store.files import reason

# A string, or else a value as C's printf spells it, as Google Benchmark did before 1.5.
_C_NON_FINITE = re.compile(r'"(?:[^"\\]|\\.)*+"|(-?nan(?:\(ind\))?|-?inf)')
_GZIP_MAGIC = b"\x1f\x8b"


def decode(data: bytes, errors: str = "strict") -> str:
    """UTF-8 or UTF-16, with or without a byte-order mark."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encoding = "utf-16"
    elif b"\0" in data[:2]:
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    else:
        encoding = "utf-8-sig"
    return data.decode(encoding, errors)


def read_text(path: Path, most_bytes: int) -> str:
    try:
        if path.stat().st_size > most_bytes:
            raise StorageError(f"{path} is over the limit of {size(most_bytes)}; check the path")
        with path.open("rb") as stream:
            data = stream.read(path.stat().st_size or most_bytes)  # a pipe has no size
        if data.startswith(_GZIP_MAGIC):
            data = _unzipped(data, path, most_bytes)
        text = decode(data).rstrip("\0\x1a")
    except OSError as error:
        raise StorageError(f"cannot read {path}: {reason(error)}; check the path") from None
    except UnicodeError:
        raise StorageError(f"{path} is not UTF-8 or UTF-16 text; save it as UTF-8") from None
    if not text.strip():
        raise StorageError(f"{path} is empty; check the path")
    return text


def _unzipped(data: bytes, path: Path, most_bytes: int) -> bytes:
    import gzip  # kept out of start-up

    try:
        whole = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most_bytes + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise StorageError(f"{path} is a damaged gzip file ({error}); copy it again") from None
    if len(whole) > most_bytes:
        raise StorageError(f"{path} unpacks to over {size(most_bytes)}; check the path")
    return whole


def require_passable(value: object, what: str) -> None:
    """Text from a file can hold characters that this locale's arguments and paths cannot."""
    try:
        os.fsencode(json.dumps(value, ensure_ascii=False, default=str))
    except UnicodeEncodeError as error:
        raise UsageError(
            f"{what} holds a character that cannot be given to a program in this locale, whose "
            f"encoding is {error.encoding}; set PYTHONUTF8=1"
        ) from None


def lookalike_fix(text: str, line: int, column: int) -> str | None:
    """For a syntax error in pasted text: at a character that only looks right, or at a fence."""
    rest = "".join(text.split("\n")[line - 1 : line])[column - 1 :]
    if rest.startswith("```"):
        return "remove the ``` lines that came with it from Markdown"
    found = rest[:1]
    if found.isascii() or unicodedata.category(found) not in ("Zs", "Cf", "Pi", "Pf", "Pd"):
        return None
    return f"retype the {unicodedata.name(found).lower()} there in plain ASCII"


def read_json(path: Path, most_bytes: int) -> Any:
    """Also takes the NaN and Infinity that some tools write."""
    try:
        return _parsed(read_text(path, most_bytes))
    except json.JSONDecodeError as error:
        is_cut = error.pos >= len(error.doc.rstrip()) or error.msg.startswith("Unterminated")
        fix = "it seems cut short" if is_cut else "JSON has no comments or trailing commas"
        fix = lookalike_fix(error.doc, error.lineno, error.colno) or fix
        raise StorageError(
            f"{path} is not valid JSON at line {error.lineno}, column {error.colno} "
            f"({error.msg.removesuffix(' at')}); {fix}"
        ) from None
    except (RecursionError, ValueError):
        raise StorageError(f"{path} is not JSON that csperf can read; check the path") from None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        found = _C_NON_FINITE.match(text, error.pos)
        if not (found and found[1]):
            raise
    return json.loads(_C_NON_FINITE.sub(lambda found: "NaN" if found[1] else found[0], text))

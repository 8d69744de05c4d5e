"""Reads --kernel-arg. Each problem is a UsageError that names the fix."""

import math
import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Literal, cast

from csperf.model.expressions import filled, number, substituted
from csperf.model.quantities import parse_count, parse_decimal
from csperf.model.sizes import as_decimal, parse_size
from csperf.options.errors import OptionError

Access = Literal["read", "write", "readwrite"]
Number = int | float

DEFAULT_FILL_SEED = 0
_ACCESS = ("read", "write", "readwrite")
_FORMS = "buffer:TYPE:ACCESS:COUNT[:FILL], scalar:TYPE:VALUE or local:TYPE:COUNT"
_NOT_FINITE = ("inf", "+inf", "-inf", "nan")


@dataclass(frozen=True)
class ScalarType:
    """`name` is OpenCL's; `dtype` is numpy's, which is also ours in messages."""

    name: str
    dtype: str
    code: str

    @property
    def size(self) -> int:
        return struct.calcsize(self.code)

    @property
    def is_float(self) -> bool:
        return self.dtype.startswith("float")


_SCALAR_TYPES = [
    ScalarType(*row.split())
    for row in (
        *("char int8 b", "uchar uint8 B", "short int16 h", "ushort uint16 H"),
        *("int int32 i", "uint uint32 I", "long int64 q", "ulong uint64 Q"),
        *("half float16 e", "float float32 f", "double float64 d"),
    )
]
TYPES = {
    alias: kind
    for kind in _SCALAR_TYPES
    for alias in (kind.name, kind.dtype, f"{kind.dtype[0]}{kind.size * 8}")
}


@dataclass(frozen=True)
class RandomFill:
    seed: int


@dataclass(frozen=True)
class FileFill:
    path: str


@dataclass(frozen=True)
class Buffer:
    """`count` is None when a file decides it."""

    type: ScalarType
    access: Access
    count: int | None
    fill: Number | RandomFill | FileFill = 0

    def __str__(self) -> str:
        fill = self.fill.path if isinstance(self.fill, FileFill) else self.fill
        text = f"random={fill.seed}" if isinstance(fill, RandomFill) else fill
        count = "" if self.count is None else f":{self.count}"
        return f"buffer:{self.type.name}:{self.access}{count}:{text}"


@dataclass(frozen=True)
class Scalar:
    type: ScalarType
    value: Number

    def __str__(self) -> str:
        return f"scalar:{self.type.name}:{self.value}"


@dataclass(frozen=True)
class Local:
    type: ScalarType
    count: int

    def __str__(self) -> str:
        return f"local:{self.type.name}:{self.count}"


Argument = Buffer | Scalar | Local


def parse_argument(text: str) -> Argument:
    try:
        return _parse(text)
    except ValueError as error:
        raise OptionError("{kernel_arg} {text}: {error}", text=text, error=error) from None


def with_axes(text: str, values: Mapping[str, str]) -> str:
    """A COUNT or a VALUE may name an axis without braces, and the rest only with them."""
    fields, plain = text.split(":"), filled(text, values)
    at = 3 if fields[0] == "buffer" else 2
    is_a_path = plain.lower().endswith(".npy") and len(fields) == at + 1
    if len(fields) <= at or is_a_path or filled(fields[at], values).lower() in _NOT_FINITE:
        return plain
    fields[at] = substituted(fields[at], values)
    return filled(":".join(fields), values)


def _parse(text: str) -> Argument:
    match text.split(":", 3):
        case ["scalar", kind, value]:
            return Scalar(_type(kind), _number(value, _type(kind), truncate=False))
        case ["local", kind, count]:
            return Local(_type(kind), parse_size(count))
        case ["buffer", kind, access, rest]:
            if access not in _ACCESS:
                raise ValueError(f"ACCESS is read, write or readwrite, not {access!r}")
            return _buffer(_type(kind), cast(Access, access), rest)
    raise ValueError(f"write it as {_FORMS}")


def _buffer(kind: ScalarType, access: Access, rest: str) -> Buffer:
    count, has_fill, fill = rest.partition(":")
    if rest.lower().endswith(".npy"):
        if has_fill and (re.fullmatch(r"[\d._eE+]*", count) or _is_size(count)):
            return Buffer(kind, access, parse_size(count) if count else None, FileFill(fill))
        return Buffer(kind, access, None, FileFill(rest))
    if random := re.fullmatch(r"random(?:[=:](.*))?", fill):
        seed = DEFAULT_FILL_SEED if random[1] is None else parse_count(random[1], least=0)
        return Buffer(kind, access, parse_size(count), RandomFill(seed))
    elements = parse_size(count)
    try:
        return Buffer(kind, access, elements, _number(fill, kind, truncate=True) if has_fill else 0)
    except ValueError as error:
        raise ValueError(
            f"{error} (FILL is a number, random, random=SEED or a .npy file)"
        ) from None


def _is_size(text: str) -> bool:
    """Else it is the start of a path that holds a colon."""
    return bool(
        re.fullmatch(r"(?:[\d\s*/%+\-<>(),.]|[a-z_2]+\()+", text) and re.search(r"\d", text)
    )


def _type(name: str) -> ScalarType:
    if name not in TYPES:
        known = ", ".join(kind.name for kind in _SCALAR_TYPES)
        raise ValueError(f"TYPE is one of {known}, or a name like f32 or uint64, not {name!r}")
    return TYPES[name]


def _number(text: str, kind: ScalarType, truncate: bool) -> Number:
    """A negative number wraps for an unsigned type, as it does in C."""
    if kind.is_float and text.lower() in _NOT_FINITE:
        return float(text)
    is_hexadecimal = re.fullmatch(r"[+-]?0[xX][0-9a-fA-F]{1,16}", text)
    exact = int(text, 16) if is_hexadecimal else _decimal(text)
    if not (kind.is_float or truncate or exact == int(exact)):
        raise ValueError(f"{text} is not a whole number, which {kind.name} needs")
    value = float(exact) if kind.is_float else int(exact)
    bits = 8 * kind.size
    if kind.code.isupper() and -(2 ** (bits - 1)) <= value < 0:
        value += 2**bits
    try:
        if math.isinf(value):
            raise OverflowError
        struct.pack(f"={kind.code}", value)
    except (struct.error, OverflowError):
        raise ValueError(f"{text} does not fit in {kind.name}; use a wider type") from None
    return value


def _decimal(text: str) -> Decimal:
    try:
        return parse_decimal(text)
    except ValueError:
        if not re.search(r"[-+*/%(<>]", text):
            raise
    return as_decimal(number(text))

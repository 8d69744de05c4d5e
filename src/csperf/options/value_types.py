"""The types of the options' values: how each is read, written back, and given as data."""

import contextlib
import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec

from csperf.model import quantities
from csperf.model.layouts import MAX_LAYOUTS
from csperf.model.limits import MAX_TRIALS, MAX_WARMUPS
from csperf.model.record import Count
from csperf.model.secrets import placeholder
from csperf.options.option import ValueType

Choice = TypeVar("Choice", bound=str)
# TOML has no need of quotes around a number.
Word = str | int | float
FilledWords = Annotated[tuple[Word, ...], msgspec.Meta(min_length=1)]


def _filled(text: str) -> str:
    if not text:
        raise ValueError("it is empty; give a value, or leave the option out")
    return text


def text(metavar: str, in_suites: Any = str, in_python: str = "str") -> ValueType[str]:
    """Any text but the empty one."""
    return ValueType(metavar, _filled, in_suites=in_suites, in_python=in_python)


def any_text(metavar: str) -> ValueType[str]:
    return ValueType(metavar, str)


def path(metavar: str) -> ValueType[Path]:
    return ValueType(metavar, lambda given: Path(_filled(given)), in_python="str | Path")


def count(least: int, most: int = 2**63 - 1, in_suites: Any = Word) -> ValueType[int]:
    return ValueType(
        "N",
        lambda given: quantities.parse_count(given, least, most),
        in_suites=in_suites,
        in_python="int",
    )


def choice(choices: Sequence[Choice]) -> ValueType[Choice]:
    listed = ", ".join(map(repr, choices))

    def parse(given: str) -> Choice:
        if given not in choices:
            raise ValueError(f"{given!r} is not one of {listed}.")
        return choices[choices.index(given)]

    return ValueType(
        f"[{'|'.join(choices)}]",
        parse,
        in_suites=Literal[tuple(choices)],
        in_python=f"Literal[{listed}]",
        choices=tuple(choices),
    )


def amount(metavar: str, unit: str, zero: bool = False) -> ValueType[float]:
    """A metavar that ends in /S makes it a rate."""
    suffix = "/s" if metavar.endswith("/S") else ""
    return ValueType(
        metavar, lambda given: quantities.parse_amount(given.removesuffix(suffix), unit, zero)
    )


def _percentage(parse: Any) -> ValueType[float]:
    return ValueType(
        "PERCENT", parse, lambda share: f"{share * 100:.12g}%", example='text like "5%"'
    )


def _count_or_auto(least: int, most: int) -> ValueType[int | Literal["auto"]]:
    def parse(given: str) -> int | Literal["auto"]:
        try:
            return "auto" if given == "auto" else quantities.parse_count(given, least, most)
        except ValueError as error:
            raise ValueError(f"{error} (give a count, or auto)") from None

    return ValueType("N|AUTO", parse, in_suites=Count | str, in_python="int | Literal['auto']")


def _confidence(given: str) -> float:
    share = quantities.parse_percentage(given)
    if not 0.5 <= share <= 0.999999:
        raise ValueError(f"{given!r} is not between 50% and 99.9999%; write it like 95%")
    return share


def _tolerance(given: str) -> float:
    value = float(quantities.parse_decimal(given))
    if not 0 <= value < math.inf:
        raise ValueError(f"{given!r} is not a tolerance; write it like 1e-5, or 0")
    return value


def _variable(given: str) -> tuple[str, str]:
    name, has_value, value = given.partition("=")
    if not name or not has_value:
        raise ValueError(f"write {given!r} as NAME=VALUE")
    return name, value


def _assignment(variable: tuple[str, str | None]) -> str:
    name, value = variable
    return f"{name}={placeholder(name) if value is None else value}"


def _sizes(given: str) -> tuple[int, ...] | str:
    """One that names an axis stays text, and is read once the axis has a value."""
    with contextlib.suppress(ValueError):
        return quantities.parse_dimensions(given)
    from csperf.model.sizes import names_in_sizes, parse_sizes

    return given if names_in_sizes(given) else parse_sizes(given)


def _expression(given: str) -> str:
    from csperf.model.expressions import names_in

    try:
        names_in(given)
    except ValueError as error:
        raise ValueError(f"{given!r}: {error}") from None
    return given


def _shard(given: str) -> tuple[int, int]:
    parts = given.split("/")
    is_pair = len(parts) == 2 and all(p.isascii() and p.isdecimal() and len(p) < 10 for p in parts)
    if not is_pair or not 1 <= int(parts[0]) <= int(parts[1]):
        raise ValueError(f"{given!r} is not a shard; write it like 1/4, counting from 1")
    return int(parts[0]), int(parts[1])


def _source_line(given: str) -> tuple[str, int]:
    file, _, line = given.rpartition(":")
    if not (file and line.isascii() and line.isdecimal()):
        raise ValueError(f"{given!r} is not FILE:LINE, such as heat.c:12")
    return file, int(line)


def _exit_codes(given: str) -> tuple[int, ...]:
    found: set[int] = set()
    for part in given.split(","):
        ends = [int(end) if end.strip().isdecimal() else -1 for end in part.split("-")]
        if len(ends) > 2 or not 0 <= ends[0] <= ends[-1] <= 255:
            raise ValueError("give exit codes from 0 to 255, such as 1 or 1,3-5")
        found.update(range(ends[0], ends[-1] + 1))
    return tuple(sorted(found))


def _with_commas(data: object) -> str:
    return ",".join(map(str, data)) if isinstance(data, list | tuple) else str(data)


def _axes(data: Any) -> list[str]:
    if not isinstance(data, Mapping):
        return list(map(str, data)) if isinstance(data, list | tuple) else [str(data)]
    texts = []
    for axis, values in data.items():
        if isinstance(values, Mapping):  # TOML reads define.N as a table inside a table
            texts += _axes({f"{axis}.{name}": inner for name, inner in values.items()})
        elif isinstance(values, str):
            texts.append(f"{axis}={values}")
        elif isinstance(values, range) and values:
            texts.append(f"{axis}={values[0]}..{values[-1]}:{values.step}")
        else:
            texts.append(f"{axis}=" + ",".join(str(value).replace(",", "\\,") for value in values))
    return texts


FILE = text("FILE", in_python="str | Path")
TRIALS = count(1, MAX_TRIALS)
INDEX = count(0, in_suites=Count)
WARMUP = _count_or_auto(0, MAX_WARMUPS)
LAYOUTS = _count_or_auto(1, MAX_LAYOUTS)
SECONDS = ValueType("SECONDS", quantities.parse_seconds, in_suites=Word, in_python="float | str")
MILLISECONDS = ValueType("TIME", lambda given: quantities.parse_seconds(given) * 1e3)
PERCENTAGE = _percentage(quantities.parse_percentage)
SHARE = _percentage(lambda given: 1 if given == "100%" else quantities.parse_percentage(given))
MARGIN = _percentage(lambda given: quantities.parse_percentage(given, any_size=True))
CONFIDENCE = _percentage(_confidence)
TOLERANCE = ValueType("X", _tolerance, repr, in_suites=Word, in_python="float")
EXPRESSION = ValueType("EXPR", _expression)
SHARD = ValueType("I/N", _shard)
SOURCE_LINE = ValueType("FILE:LINE", _source_line)
WORDS = ValueType(
    "ARG",
    str,
    in_suites=tuple[Word, ...],
    in_python="Sequence[str | Path]",
    holds_all=True,
    example='a list of words like ["--size", "512"]',
    texts=lambda words: list(map(str, words)),
)
CPUS = ValueType(
    "CPUS",
    quantities.parse_cpu_list,
    _with_commas,
    in_suites=int | str | tuple[Count, ...],
    in_python="int | str | Sequence[int]",
    texts=lambda data: [_with_commas(data)],
)
EXIT_CODES = ValueType(
    "CODES",
    _exit_codes,
    _with_commas,
    in_suites=int | str | tuple[Count, ...],
    in_python="int | str | Sequence[int]",
    texts=lambda data: [_with_commas(data)],
)
SIZES = ValueType(
    "N[,N[,N]]",
    _sizes,
    _with_commas,
    in_suites=Word | tuple[Word, ...],
    in_python="int | str | Sequence[int | str]",
    texts=lambda data: [_with_commas(data)],
)
VARIABLES = ValueType(
    "K=V",
    _variable,
    _assignment,
    in_suites=dict[str, Word] | tuple[str, ...],
    in_python="Mapping[str, object]",
    holds_all=True,
    example='a table like { OMP_NUM_THREADS = "4" }',
)
AXES = ValueType(
    "AXIS=A,B",
    str,
    in_suites=dict[str, FilledWords | dict[str, FilledWords]],
    in_python="Mapping[str, Iterable[object]]",
    holds_all=True,
    example='a table of lists like { flags = ["-O1", "-O2"] }',
    texts=_axes,
)

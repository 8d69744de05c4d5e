"""What is wrong with a folder, by file and field."""

import math
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec

from csperf.model.errors import StorageError
from csperf.model.record import Record
from csperf.store import documents


class Fault(Record, frozen=True):
    file: str
    field: str | None
    problem: str


def in_folder(folder: str, faults: Iterable[Fault]) -> list[Fault]:
    return [msgspec.structs.replace(fault, file=f"{folder}/{fault.file}") for fault in faults]


def read_noting_faults(
    folder: Path, file: str, kind: type[documents.Document], faults: list[Fault]
) -> documents.Document | None:
    try:
        return documents.read(folder / file, kind)
    except StorageError as error:
        faults.append(
            Fault(
                file,
                None,
                str(error).replace(f"{folder / file} ", "").replace(f" {folder / file}", " it"),
            )
        )
        return None


def mismatches(
    file: str, field: str, stored: object, derived: object, reworded: str = ""
) -> Iterator[Fault]:
    """The key `reworded` is left out, for a sentence that the raw records cannot give."""

    def walk(path: str, one: Any, other: Any) -> Iterator[Fault]:
        if isinstance(one, dict) and isinstance(other, dict) and one.keys() == other.keys():
            for key in one:
                if key != reworded:
                    yield from walk(f"{path}.{key}".lstrip("."), one[key], other[key])
        elif (
            isinstance(one, list | tuple)
            and isinstance(other, list | tuple)
            and len(one) == len(other)
        ):
            for at, both in enumerate(zip(one, other, strict=True)):
                yield from walk(f"{path}[{at}]", *both)
        elif one != other and not (
            _are_numbers(one, other) and math.isclose(one, other, rel_tol=1e-9)
        ):
            yield Fault(
                file, path, f"is {str(one)[:60]}, but the raw records give {str(other)[:60]}"
            )

    return walk(field, msgspec.to_builtins(stored), msgspec.to_builtins(derived))


def _are_numbers(*values: object) -> bool:
    return all(isinstance(value, int | float) for value in values)

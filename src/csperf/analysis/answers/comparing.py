"""Compares one answer with the baseline's. Shapes count, and whole numbers and text are exact."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csperf.analysis.answers.tolerance import (
    Tolerance,
    differing_blocks,
    median_size,
    sizes_and_distances,
)
from csperf.analysis.answers.values import Array, Opaque, Value, describe, items_of

# By name: the result, an argument afterwards, or a kernel's read-back.
Parts = Mapping[str, Value]

# Cancellation leaves a few values with an error of this share of their size, but not many.
_LOST_SHARE, _MOST_LOST = 0.01, 0.05


@dataclass(frozen=True, kw_only=True)
class Mismatch:
    """`is_of_floats` unless no tolerance could excuse it. `is_undefined` if it is a NaN or inf."""

    part: str
    text: str
    is_of_floats: bool = False
    is_undefined: bool = False
    is_of_form: bool = False


@dataclass
class Compared:
    """`loosest` is the largest default tolerance of an array whose floats are not all equal.

    `lost` describes an array in which many values pass without their own leading digits.
    """

    mismatch: Mismatch | None = None
    unreadable: str | None = None
    values: int = 0
    size_bytes: int = 0
    tolerated: int = 0
    loosest: float = 0.0
    lost: str | None = None


def compare(ours: Parts, theirs: Parts, tolerance: Tolerance) -> Compared:
    """Both must have the same parts. `mismatch` is the first, or the first not about floats."""
    compared = Compared()
    with np.errstate(all="ignore"):
        for part, value in ours.items():
            for path, first, second in _pairs(part, value, theirs[part]):
                found = _compare_leaves(compared, part, path, first, second, tolerance)
                if found and not found.is_of_floats:
                    compared.mismatch = found
                    return compared
                compared.mismatch = compared.mismatch or found
    return compared


def rounding_errors(ours: Parts, other: Parts, tolerance: Tolerance) -> dict[str, float]:
    """The largest relative error in each array of floats, if the other answer is the true one."""
    errors: dict[str, float] = {}
    for part in ours.keys() & other.keys():
        for path, first, second in _pairs(part, ours[part], other[part]):
            if not (isinstance(first, Array) and isinstance(second, Array) and first.is_float):
                continue
            if second.is_float and first.values.shape == second.values.shape:
                with np.errstate(all="ignore"):
                    errors[path] = tolerance.largest_error(path, first.values, second.values)
    return errors


def float_arrays(parts: Parts) -> Iterator[tuple[str, Array]]:
    for part, value in parts.items():
        for path, leaf, _ in _pairs(part, value, value):
            if isinstance(leaf, Array) and leaf.is_float:
                yield path, leaf


def _pairs(path: str, ours: Value, theirs: Value) -> Iterator[tuple[str, Value, Value]]:
    """Goes down for as long as the two nest alike. A sequence may stand for an array's rows."""
    if isinstance(ours, dict) and isinstance(theirs, dict) and ours.keys() == theirs.keys():
        for key, item in ours.items():
            yield from _pairs(f"{path}[{key}]", item, theirs[key])
    elif isinstance(ours, list) and _length(theirs) == len(ours):
        for at, (item, other) in enumerate(zip(ours, items_of(theirs), strict=True)):
            yield from _pairs(f"{path}[{at}]", item, other)
    elif isinstance(theirs, list) and isinstance(ours, Array) and _length(ours) == len(theirs):
        rows = [_as_array(row) for row in theirs]
        if all(
            isinstance(row, Array) and row.values.shape == ours.values.shape[1:] for row in rows
        ):
            stacked = [row.values for row in rows if isinstance(row, Array)]
            yield path, ours, Array(np.array(stacked).reshape(ours.values.shape))
        else:
            yield from _pairs(path, items_of(ours), theirs)
    else:
        yield path, ours, theirs


def _length(value: Value) -> int | None:
    if isinstance(value, Array):
        return len(value.values) if value.values.ndim else None
    return len(value) if isinstance(value, list) else None


def _as_array(value: Value) -> Value:
    return Array(np.array(value)) if isinstance(value, int) and value.bit_length() < 64 else value


def _compare_leaves(
    compared: Compared, part: str, path: str, ours: Value, theirs: Value, tolerance: Tolerance
) -> Mismatch | None:
    where = path.removeprefix(part)

    def mismatch(text: str, **kind: bool) -> Mismatch:
        return Mismatch(part=part, text=text, **kind)

    if isinstance(ours, Opaque):
        compared.unreadable = compared.unreadable or f"{path} is {describe(ours)}"
        return None
    if type(ours) is type(theirs) and isinstance(ours, str | bytes | int | None):
        compared.values += ours is not None
        compared.size_bytes += (
            len(ours) if isinstance(ours, str | bytes) else 8 * (ours is not None)
        )
        return None if ours == theirs else mismatch(_unequal(where, ours, theirs))
    first, second = _as_array(ours), _as_array(theirs)
    if isinstance(first, Array) and isinstance(second, Array):
        is_number = [array.values.dtype.kind in "biufc" for array in (first, second)]
        is_alike = all(is_number) or first.values.dtype.kind == second.values.dtype.kind
        if first.values.shape == second.values.shape and is_alike:
            compared.values += first.values.size
            compared.size_bytes += first.values.nbytes
            if first.is_float:
                return _compare_floats(compared, part, path, first, second, tolerance)
            text = _unequal_element(where, first.values, second.values)
            return mismatch(text) if text else None
    elif (whole := _whole(first)) is not None and whole == _whole(second):
        compared.values += 1
        return None
    return mismatch(_unlike(where, ours, theirs), is_of_form=True)


def _whole(value: Value) -> Any:
    """Python compares its integers with its floats exactly."""
    if isinstance(value, Array) and not value.values.ndim:
        return value.values.item()
    return value if isinstance(value, int) else None


def _subject(where: str, shape: tuple[int, ...] = (), at: int = 0) -> str:
    index = list(map(int, np.unravel_index(at, shape))) if shape else ""
    return f"element {where}{index}" if where or shape else "it"


def _unlike(where: str, ours: Value, theirs: Value) -> str:
    if isinstance(ours, dict) and isinstance(theirs, dict):
        key = min(ours.keys() ^ theirs.keys())
        return f"only the {'baseline' if key in ours else 'candidate'} has {where}[{key}]"
    text = f"{_subject(where)} is {describe(ours)} against {describe(theirs)}"
    if isinstance(theirs, Opaque):
        text += ", which could do its work after the clock has stopped; return the values"
    return text


def _unequal(where: str, ours: Value, theirs: Value) -> str:
    start = 0
    if isinstance(ours, str | bytes) and isinstance(theirs, str | bytes):
        differing = (at for at, (a, b) in enumerate(zip(ours, theirs, strict=False)) if a != b)
        start = max(0, next(differing, min(len(ours), len(theirs))) - 20)
        ours, theirs = ours[start:], theirs[start:]
    place = f", from position {start:,}," if start else ""
    return f"{_subject(where)}{place} is {describe(ours)} against {describe(theirs)}"


def _unequal_element(where: str, ours: NDArray[Any], theirs: NDArray[Any]) -> str | None:
    unlike = ours != theirs
    if ours.dtype.kind in "mM":
        unlike = unlike & ~(np.isnat(ours) & np.isnat(theirs))
    elif theirs.dtype.kind in "fc":  # NumPy has rounded our integers to compare them
        unlike = unlike | (theirs.real.astype(ours.dtype) != ours)
    if not (count := int(np.count_nonzero(unlike))):
        return None
    at = int(unlike.argmax())
    text = f"{_subject(where, ours.shape, at)} is {ours.flat[at]} against {theirs.flat[at]}"
    return f"{text}; {_how_many(count, ours.size)}whole numbers must be equal"


def _how_many(count: int, size: int) -> str:
    return f"{count:,} of {size:,} differ{'s' * (count == 1)}, and " if size > 1 else ""


def _compare_floats(
    compared: Compared, part: str, path: str, ours: Array, theirs: Array, tolerance: Tolerance
) -> Mismatch | None:
    relative = tolerance.relative(path, ours)
    # Most arrays pass by a lower bound on their typical size, which takes no pass over them.
    typical, is_lower_bound = median_size(ours.values), True
    wrong, differing, lost, is_undefined = 0, 0, 0, False
    own_share = min(max(_LOST_SHARE, relative / _LOST_SHARE), 0.5)
    smallest = float(np.finfo(ours.values.dtype).tiny)
    # How many times its tolerance the worst is off, where it is, and that tolerance.
    worst = (0.0, 0, 0.0)
    for start, first, second in differing_blocks(ours.values, theirs.values):
        size, distance = sizes_and_distances(first, second)
        allowed = tolerance.allowed(size, typical, relative)
        if is_lower_bound and (distance > allowed).any():
            typical = tolerance.typical_size(path, ours.values, theirs.values)
            allowed, is_lower_bound = tolerance.allowed(size, typical, relative), False
        differing += int(np.count_nonzero(distance))
        lost += int(np.count_nonzero((distance > own_share * size) & (size > smallest)))
        if (is_wrong := distance > allowed).any():
            wrong += int(is_wrong.sum())
            is_undefined |= bool((np.isfinite(first) & ~np.isfinite(second)).any())
            excess = np.where(is_wrong, distance / allowed, 0)
            if excess[at := int(excess.argmax())] > worst[0]:
                worst = float(excess[at]), start + at, float(allowed[at])
    if not wrong:
        compared.tolerated += differing
        if lost > _MOST_LOST * ours.values.size > _MOST_LOST and not tolerance.is_given:
            compared.lost = f"{lost:,} values of {path} are off by over {own_share:.0%}"
        compared.loosest = max(compared.loosest, relative if differing else 0)
        return None
    _, at, limit = worst
    subject = _subject(path.removeprefix(part), ours.values.shape, at)
    text = (
        f"{subject} is {ours.values.flat[at]!s} against {theirs.values.flat[at]!s}; "
        f"{_how_many(wrong, ours.values.size)}it may be off by {limit:.2g}"
    )
    if theirs.is_float and theirs.epsilon > ours.epsilon:
        text += f"; the candidate's is {theirs.dtype}, and the baseline's {ours.dtype}"
    return Mismatch(part=part, text=text, is_of_floats=True, is_undefined=is_undefined)

"""Sets a kernel's read-backs against the values that are expected of them."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from csperf.analysis.answers.comparing import Compared, compare
from csperf.analysis.answers.tolerance import InputFloats, Tolerance
from csperf.analysis.answers.values import Array

Values = NDArray[Any]


@dataclass(frozen=True, eq=False)
class ExpectedReadback:
    """`values` have the buffer's type, and any shape. `passed` are hashes that are known to."""

    name: str
    values: Values
    tolerance: Tolerance
    sha256: str
    passed: set[str] = field(default_factory=set)

    @property
    def rtol(self) -> float | None:
        array = Array(self.values)
        if not array.is_float:
            return None
        given = self.tolerance.rtol
        return self.tolerance.relative(self.name, array) if given is None else given

    def compared_with(self, given: Values) -> Compared:
        fitting = given.reshape(self.values.shape) if given.size == self.values.size else given
        ours, theirs = ({self.name: Array(values)} for values in (self.values, fitting))
        return compare(ours, theirs, self.tolerance)


def expected_readback(
    name: str, values: Values, inputs: Sequence[Values], rtol: float | None, atol: float | None
) -> ExpectedReadback:
    """A flat input that is as long as the answer is taken to have its shape, and so its sums."""
    floats = [data for data in inputs if data.dtype.kind == "f"]
    shapes = [values.shape if data.shape == (values.size,) else data.shape for data in floats]
    are_single = bool(floats) and all(data.itemsize <= 4 for data in floats)
    tolerance = Tolerance(rtol, atol, inputs=InputFloats(shapes, are_single))
    sha256 = sha256_of(values)
    return ExpectedReadback(name, values, tolerance, sha256, {sha256})


def sha256_of(values: Values) -> str:
    """As a launch records it."""
    return hashlib.sha256(np.ascontiguousarray(values).data).hexdigest()


def weakness(
    expected: Sequence[ExpectedReadback], before: Sequence[Values], source: str
) -> str | None:
    """Why a match would mean nothing, and the fix. `before` is what the buffers start with."""
    if not expected:
        return "no buffer can be written, so there is nothing to read back"
    changed = [
        (readback, data)
        for readback, data in zip(expected, before, strict=True)
        if not np.array_equal(readback.values.reshape(-1), data.reshape(-1), equal_nan=True)
    ]
    if not changed:
        return (
            f"a kernel that writes nothing would pass, as the {source}'s answer is what the "
            "buffers start with; give it inputs for which it is not"
        )
    # A buffer that is rightly cleared does no harm beside one that is not.
    nonzero = [it for it, _ in changed if np.nan_to_num(it.values, posinf=0, neginf=0).any()]
    if not nonzero:
        return (
            f"the check would pass zeros or undefined values, as the {source}'s answer has no "
            "others; give it inputs for which it has"
        )
    for readback in nonzero:
        if not readback.compared_with(np.zeros_like(readback.values)).mismatch:
            return f"the check would pass zeros for {readback.name}; lower --rtol and --atol"
    for readback, data in changed:
        if not readback.compared_with(data).mismatch:
            return (
                f"a kernel that leaves {readback.name} untouched would pass, as it changes less "
                "than the tolerance; use inputs that change it more, or lower --rtol and --atol"
            )
    return None


def in_type(values: Values, dtype: np.dtype[Any]) -> Values:
    """Floats are rounded, and a complex number is two. Raises ValueError with what is wrong."""
    if values.dtype.kind not in "biufc":
        raise ValueError(f"holds {values.dtype}, and not numbers")
    if values.dtype.kind == "c":
        values = np.stack([values.real, values.imag], axis=-1)
    with np.errstate(all="ignore"):
        converted: Values = np.array(values, dtype, order="C", ndmin=1)
    is_lost = converted != values if dtype.kind != "f" else False
    if np.any(is_lost):
        raise ValueError(f"holds {values.flat[np.argmax(is_lost)]}, which is no {dtype}")
    return converted

"""What a kernel's read-backs should be, and how they were found."""

from collections.abc import Callable
from typing import Literal

from msgspec.structs import replace

from csperf.model.record import Count, Record, Sha256


class Reference(Record, frozen=True, kw_only=True):
    """`source` names a function, or a file of arrays. The others are null unless given."""

    source: str
    rtol: float | None = None
    atol: float | None = None
    python: str | None = None

    @property
    def is_function(self) -> bool:
        return not self.source.lower().endswith((".npy", ".npz"))

    @property
    def file(self) -> str | None:
        """None for a module that is named as it is imported."""
        if not self.is_function:
            return self.source
        place = self.source.rpartition(":")[0]
        return place if place.endswith((".py", ".pickle")) else None

    def moved(self, change: Callable[[str], str]) -> "Reference":
        """With another path for its file."""
        if (file := self.file) is None:
            return self
        return replace(self, source=change(file) + self.source.removeprefix(file))


class ExpectedBuffer(Record, frozen=True, kw_only=True):
    """`sha256` is of the expected values. `passed` has the hash of each read-back that met them.

    `rtol` is the relative tolerance, and null for whole numbers.
    """

    argument: Count
    values: Count
    sha256: Sha256
    rtol: float | None
    saved_as: str | None = None
    passed: tuple[Sha256, ...] = ()


class ReferenceCheck(Record, frozen=True, kw_only=True):
    """`detail` says what was compared, where it differs, or why a match would mean nothing.

    `caveat` is what makes a match weak. The detail repeats it.
    """

    against: str
    outcome: Literal["match", "mismatch", "unchecked"]
    detail: str
    caveat: str | None = None
    buffers: tuple[ExpectedBuffer, ...] = ()

"""The base of every record."""

from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=0)]
Milliseconds = Annotated[float, msgspec.Meta(ge=0)]
# Python's `$` also matches before a last line break, and JSON Schema's does not.
Sha256 = Annotated[str, msgspec.Meta(pattern="^[0-9a-f]{64}$", max_length=64)]

# Stands for the artifact folder in recorded commands, so that the folder can be moved.
FOLDER_PLACEHOLDER = "{folder}"


class Record(msgspec.Struct, frozen=True):
    """Immutable data with a JSON form.

    A field added to a stored record needs a default, so that older folders still open.
    """


class Notice(Record, frozen=True):
    """A warning or a failure. The message says what to do about it."""

    code: str
    message: str


class Unmeasured(Record, frozen=True):
    """Why a field is null."""

    field: str
    reason: str

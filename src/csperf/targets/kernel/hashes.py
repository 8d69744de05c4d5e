"""Hashes read-backs. A right kernel gives the same bytes in each launch, and those are compared."""

import hashlib

from csperf.model.limits import MIB
from csperf.targets.kernel.fills import Data

_LARGEST_REMEMBERED = 64 * MIB


class ReadbackHashes:
    """Comparing with a copy is several times faster than hashing again."""

    def __init__(self) -> None:
        self._last: dict[int, tuple[bytearray, str]] = {}

    def sha256(self, position: int, data: Data, remembers: bool) -> str:
        last = self._last.get(position)
        if last and last[0] == data.data:
            return last[1]
        found = hashlib.sha256(data.data).hexdigest()
        if remembers and data.nbytes <= _LARGEST_REMEMBERED:
            self._last[position] = bytearray(data.data), found
        return found

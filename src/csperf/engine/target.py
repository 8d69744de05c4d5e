"""All that the engine knows of a backend."""

from collections.abc import Iterator
from typing import Protocol

from csperf.model.launch import Launch, Role


class Target(Protocol):
    def sample(self, role: Role) -> Iterator[Launch]:
        """Takes one sample, and ends only once the device is idle.

        Yields one timed launch, then any traced launch of it. A launch that fails is yielded
        too, and is followed by a CsperfError that explains it.
        """
        ...

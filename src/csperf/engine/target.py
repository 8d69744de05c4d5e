"""All that the engine knows of a backend."""

from collections.abc import Iterator
from typing import Protocol, runtime_checkable

from csperf.model.launch import Launch, Role


class Target(Protocol):
    def sample(self, role: Role) -> Iterator[Launch]:
        """Takes one sample, and ends only once the device is idle.

        Yields one timed launch, then any traced launch of it. A launch that fails is yielded
        too, and is followed by a CsperfError that explains it.
        """
        ...


@runtime_checkable
class GetsReady(Protocol):
    def get_ready(self) -> None:
        """Does slow work that is due, before any Target of the round is sampled. Never fails."""
        ...

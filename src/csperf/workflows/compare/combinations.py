"""The places of a matrix, each of which becomes a variant."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

from csperf.model.secrets import Secrets
from csperf.workflows.compare.withholding import concealed_value

# Stands beside the axes for the sources, commands or backends that the command line lists.
VARIANT = "variant"


@dataclass(frozen=True)
class Combination:
    """One of the listed variants, with a value of each axis. `shown` has no secrets."""

    base: int
    values: dict[str, str]
    shown: dict[str, str]

    @property
    def coordinates(self) -> dict[str, str]:
        return {VARIANT: str(self.base), **self.values}

    def apart_from(self, axis: str) -> tuple[str, ...]:
        """Equal for those that differ only along that axis."""
        return tuple(value for name, value in self.coordinates.items() if name != axis)


def multiplied(
    base_count: int, kept: Sequence[dict[str, str]], secrets: Secrets
) -> list[Combination]:
    return [
        Combination(base, values, {a: concealed_value(a, v, secrets) for a, v in values.items()})
        for base, values in itertools.product(range(base_count), kept)
    ]

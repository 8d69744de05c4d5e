"""Where a step most likely lies, and where else it may."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from csperf.analysis.history.ramps import Floats

_FEWEST_FOR_DENSITY, _MOST_FOR_DENSITY = 30, 500
_MOST_PLACES_TRIED = 100
# Of the kernel, as a share of the noise's deviation.
_BANDWIDTH = 0.3
_TAILS = (0.02, 0.98)


@dataclass(frozen=True)
class NoiseDensity:
    """Timing noise is lopsided, so a long series supplies its own density.

    A night's `reaches` tell in what state the machine was, so nights that are like it count most.
    """

    residuals: Floats
    deviation: float
    reaches: Sequence[tuple[float, float]]

    def logarithm(self, distances: Floats, first: int) -> Floats:
        """Up to a constant, for the values from position `first`, so far from some level."""
        count = len(self.residuals)
        if count < _FEWEST_FOR_DENSITY:
            return -0.5 * (distances / self.deviation) ** 2
        own = np.arange(first, first + len(distances))
        others = np.arange(0, count, count // _MOST_FOR_DENSITY + 1)
        apart = (distances[:, None] - self.residuals[others]) / (_BANDWIDTH * self.deviation)
        # Student's kernel, since its tails let no single night decide.
        exponents = np.where(own[:, None] == others, -np.inf, -3 * np.log1p(apart**2 / 5))
        for reach in np.array(self.reaches).T:
            if spread := reach.std():
                exponents -= 0.5 * ((reach[own, None] - reach[others]) / spread) ** 2
        density: Floats = np.logaddexp.reduce(exponents, axis=1)
        return density


def place_of_step(
    values: Floats, edges: Sequence[int], levels: tuple[float, float], density: NoiseDensity
) -> tuple[int, int, int]:
    """The position of the first value after it: the best guess, the earliest and the latest."""
    start, edge, stop = edges
    # Two steps share the values between them, so that neither can pass the other.
    back = edge - 1 if start == 0 else (edge - start - 1) // 2
    forth = stop - edge - 1 if stop == len(values) else (stop - edge - 1) // 2
    low, high = edge - min(back, _MOST_PLACES_TRIED), edge + min(forth, _MOST_PLACES_TRIED)
    before, after = (density.logarithm(values[low:high] - level, low) for level in levels)
    likelihoods = np.concatenate([[0], np.cumsum(before - after)])
    chances = np.exp(likelihoods - likelihoods.max())
    chances /= chances.sum()
    # The place that is most likely right, or else next to right.
    place = low + int(np.convolve(chances, [1, 1.1, 1])[1:-1].argmax())
    earliest, latest = low + np.searchsorted(np.cumsum(chances), _TAILS)
    return place, min(int(earliest), place), max(int(latest), place)

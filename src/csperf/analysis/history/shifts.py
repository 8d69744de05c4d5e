"""Finds where a sequence of logarithms changed its level.

changeforest proposes the places. Each is then kept only if it stands out from the noise.
"""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import changeforest
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from csperf.analysis.history.places import NoiseDensity, place_of_step
from csperf.analysis.history.ramps import Floats, best_ramp, squares
from csperf.analysis.replicates import student_quantile
from csperf.model.history import ChangeKind

# The chance that a series of independent, normal noise gets any change.
_LEVEL = 0.01
_LEAST_NOISE = 1e-6
_MAD_TO_SIGMA = 1.4826
# Student's quantiles get slower to find, and hardly smaller.
_MOST_FREEDOM = 60
_MOST_CORRELATION = 0.9
# In deviations: how far one value may pull on a level.
_CLIPPED_AT = 3
_SHORTEST_LASTING = 8
# In variances: how much better than one step a ramp must fit, and what a further step costs.
_RAMP_GAIN, _STEP_COST = 10, 16
# A slope is plain if it explains this share of the variance of at least so many values.
_PLAIN_SLOPE, _FEWEST_FOR_SLOPE = 0.75, 6


@dataclass(frozen=True)
class Shift:
    """A step to the value at `first`, or a creep from there to `last`.

    The value before `earliest` is from before it, and that at `latest` from after it. `margin` is
    half of the 95% interval of `size`.
    """

    kind: ChangeKind
    first: int
    last: int
    earliest: int
    latest: int
    size: float
    margin: float


@dataclass(frozen=True)
class Plateau:
    """The values from `start` up to `stop`, with their mean and its deviation."""

    start: int
    stop: int
    level: float
    error: float


@dataclass(frozen=True)
class Fit:
    """`noise` is the deviation of one value, and `resolution` the least recent step to be found."""

    shifts: Sequence[Shift] = ()
    plateaus: Sequence[Plateau] = ()
    unconfirmed: Shift | None = None
    noise: float | None = None
    resolution: float | None = None


@dataclass(frozen=True)
class _Noise:
    """`of_means` is the larger where neighbours are alike, since they then average out slowly."""

    deviation: float
    of_means: float
    freedom: int

    def between(self, one: int, other: int) -> float:
        """The deviation of the difference between the means of so many values."""
        return self.of_means * math.sqrt(1 / one + 1 / other)

    def critical(self, count: int) -> float:
        """Any of `count` places could have been chosen."""
        return student_quantile(_LEVEL / count, self.freedom)

    def margin(self, error: float) -> float:
        return student_quantile(0.05, self.freedom) * error


def find_shifts(
    logs: Sequence[float],
    least_noise: float,
    fewest: int,
    threshold: float,
    reaches: Sequence[tuple[float, float]] = (),
) -> Fit:
    """A new level needs `fewest` values. Shifts below `threshold` count only as part of a creep.

    `reaches` are how far each value's own interval goes down and up, if all have one.
    """
    raw, floor = np.array(logs), max(least_noise, _LEAST_NOISE)
    count = len(raw)
    if count <= fewest:
        return Fit(plateaus=[Plateau(0, count, float(np.mean(raw)), floor)] if count else [])
    # One value confirms a level only where values are exact, and all their differences real.
    rough = max(robust_spread(np.diff(raw)) / math.sqrt(2), floor) if fewest > 1 else floor
    values = _without_outliers(raw, rough, fewest)
    edges = [0, *proposed_splits(values / rough, 2 * math.log(count) + 4, fewest), count]
    edges, noise = _confirmed(values, edges, floor, fewest)
    density = NoiseDensity(_residuals(values, edges), noise.deviation, reaches)
    shifts = [
        _step(values, group, noise, density) if len(group) == 3 else _creep(values, group, noise)
        for group in _groups(values, edges, noise, threshold)
    ]
    plateaus = [
        Plateau(
            start, stop, float(values[start:stop].mean()), noise.of_means / (stop - start) ** 0.5
        )
        for start, stop in itertools.pairwise(edges)
    ]
    resolution = noise.critical(count) * noise.between(fewest, count - fewest)
    return Fit(
        [shift for shift in shifts if abs(shift.size) > threshold],
        plateaus,
        _unconfirmed(raw, values, edges, floor, fewest, threshold),
        noise.deviation,
        resolution if count >= 2 * fewest else None,
    )


def proposed_splits(scaled: Floats, least_gain: float, fewest: int) -> list[int]:
    """By seeded binary segmentation, of values whose noise has a deviation of 1."""
    if len(scaled) < 2 * fewest:
        return []
    if len(scaled) < 4 * fewest:  # too few for the library's shortest segments
        cuts = range(fewest, len(scaled) - fewest + 1)
        return [min(cuts, key=lambda cut: squares(scaled[:cut]) + squares(scaled[cut:]))]
    control = changeforest.Control(
        minimal_relative_segment_length=(fewest - 0.5) / len(scaled),
        minimal_gain_to_split=least_gain,
    )
    column = (scaled - scaled.mean())[:, None]
    return list(changeforest.changeforest(column, "change_in_mean", "sbs", control).split_points())


def robust_spread(values: Floats) -> float:
    """The deviation about their median, which a few far values do not raise."""
    return _MAD_TO_SIGMA * float(np.median(np.abs(values - np.median(values))))


def _without_outliers(raw: Floats, rough: float, fewest: int) -> Floats:
    """Pulls in each run of fewer than `fewest` far values, unless such values are common."""
    width = min(2 * fewest - 1, len(raw) - 1 + len(raw) % 2)
    middles = np.median(sliding_window_view(raw, width), axis=1)
    around = np.concatenate([[middles[0]] * (width // 2), middles, [middles[-1]] * (width // 2)])
    distances = np.sort(np.abs(raw - around))
    usual = distances[max(len(raw) - max(len(raw) // 10, fewest), 0)]
    reach = max(_CLIPPED_AT * rough, float(usual))
    clipped: Floats = np.clip(raw, around - reach, around + reach)
    return clipped


def _residuals(values: Floats, edges: Sequence[int]) -> Floats:
    lengths = np.diff(edges)
    return values - np.repeat(np.add.reduceat(values, edges[:-1]) / lengths, lengths)


def _noise(values: Floats, edges: Sequence[int], floor: float, fewest: int) -> _Noise:
    if fewest == 1:
        return _Noise(floor, floor, _MOST_FREEDOM)
    residuals, count, levels = _residuals(values, edges), len(values), len(edges) - 1
    for start, stop in itertools.pairwise(edges):
        _take_out_slope(residuals[start:stop])
    total, freedom = float(residuals @ residuals), max(count - levels, 1)
    deviation = math.sqrt(total / freedom)
    seen = float(residuals[1:] @ residuals[:-1]) / total if total else 0.0
    # Each fitted level hides some correlation, and chance alone shows some.
    correlation = seen + (1 + 3 * seen) * levels / count - 1 / math.sqrt(count)
    correlation = min(max(correlation, 0), _MOST_CORRELATION)
    of_means = deviation * math.sqrt((1 + correlation) / (1 - correlation))
    return _Noise(max(deviation, floor), max(of_means, floor), min(freedom, _MOST_FREEDOM))


def _take_out_slope(residuals: Floats) -> None:
    """In place, where it is plain: a creep would otherwise pass for noise, and hide itself."""
    if len(residuals) >= _FEWEST_FOR_SLOPE:
        places = np.arange(len(residuals)) - (len(residuals) - 1) / 2
        line = places * (places @ residuals) / (places @ places)
        if line @ line > _PLAIN_SLOPE * (residuals @ residuals):
            residuals -= line


def _confirmed(
    values: Floats, edges: list[int], floor: float, fewest: int
) -> tuple[list[int], _Noise]:
    """Drops the weakest edge until all stand out."""
    moved: Sequence[int] = range(1, len(edges) - 1)
    while True:
        for at in moved:
            edges[at] = edges[at - 1] + _best_split(values[edges[at - 1] : edges[at + 1]])
        noise = _noise(values, edges, floor, fewest)
        if len(edges) == 2:
            return edges, noise
        lengths = np.diff(edges)
        steps = np.diff(np.add.reduceat(values, edges[:-1]) / lengths)
        strengths = np.abs(steps) / (noise.of_means * np.sqrt(1 / lengths[1:] + 1 / lengths[:-1]))
        is_short = np.minimum(lengths[1:], lengths[:-1]) < fewest
        # A few far nights and a return could have started and ended anywhere, so they need more.
        returns = (steps[1:] * steps[:-1] < 0) & (lengths[1:-1] < _SHORTEST_LASTING)
        is_brief = np.append(returns, False) | np.append(False, returns)
        critical = np.where(is_brief, noise.critical(len(values) ** 2), noise.critical(len(values)))
        is_weak = is_short | (strengths < critical)
        if not is_weak.any():
            return edges, noise
        weakest = 1 + int(np.where(is_weak, strengths, np.inf).argmin())
        del edges[weakest]
        moved = [at for at in (weakest - 1, weakest) if 0 < at < len(edges) - 1]


def _best_split(values: Floats) -> int:
    before = np.arange(1, len(values))
    sums = np.cumsum(values - values.mean())[:-1]
    return 1 + int((sums**2 / (before * (len(values) - before))).argmax())


def _groups(
    values: Floats, edges: Sequence[int], noise: _Noise, threshold: float
) -> list[list[int]]:
    """The edges of the plateaus of each shift: three for a step, and more for a creep."""
    levels = [float(values[a:b].mean()) for a, b in itertools.pairwise(edges)]
    sizes, variance = np.diff(levels), noise.deviation**2
    groups: list[list[int]] = []
    misfit = 0.0
    for at, size in enumerate(sizes):
        start, edge, stop = edges[at : at + 3]
        if at and size * sizes[at - 1] > 0:
            joined = best_ramp(values[groups[-1][0] : stop]).misfit
            apart = misfit + squares(values[edge:stop]) + _STEP_COST * variance
            if joined < apart or max(abs(size), abs(sizes[at - 1])) <= threshold:
                groups[-1].append(stop)
                misfit = joined
                continue
        misfit = squares(values[start:edge]) + squares(values[edge:stop])
        ramp = best_ramp(values[start:stop])
        # One night on the way between two levels is no creep.
        is_gradual = ramp.misfit + _RAMP_GAIN * variance < misfit and ramp.last - ramp.first > 2
        groups.append([start, *[edge] * (1 + is_gradual), stop])
        misfit = ramp.misfit if is_gradual else misfit
    return groups


def _creep(values: Floats, edges: Sequence[int], noise: _Noise) -> Shift:
    start, stop = edges[0], edges[-1]
    ramp = best_ramp(values[start:stop])
    first, last = start + ramp.first, start + ramp.last
    # Its ends are fitted too, which doubles the error of its size in simulations.
    margin = noise.margin(2 * noise.of_means * ramp.error)
    doubt = (last - first) // 4
    earliest, latest = max(first - doubt, start + 1), min(last + doubt, stop - 1)
    return Shift("creep", first, last, earliest, latest, ramp.size, margin)


def _step(values: Floats, edges: Sequence[int], noise: _Noise, density: NoiseDensity) -> Shift:
    start, edge, stop = edges
    before, after = float(values[start:edge].mean()), float(values[edge:stop].mean())
    place, earliest, latest = place_of_step(values, edges, (before, after), density)
    margin = noise.margin(noise.between(edge - start, stop - edge))
    return Shift("step", place, place, earliest, latest, after - before, margin)


def _unconfirmed(
    raw: Floats, values: Floats, edges: Sequence[int], floor: float, fewest: int, threshold: float
) -> Shift | None:
    """The last values, if all lie far to one side but are too few to be a level."""
    for jumped in range(fewest - 1, 0, -1):
        first = len(raw) - jumped
        if first - edges[-2] < fewest:
            continue
        noise = _noise(values[:first], [*edges[:-1], first], floor, fewest)
        offsets = raw[first:] - values[edges[-2] : first].mean()
        size = float(offsets.mean())
        far = noise.critical(len(raw)) * noise.deviation
        if (offsets * math.copysign(1, size)).min() > max(far, threshold):
            margin = noise.margin(noise.between(jumped, first - edges[-2]))
            return Shift("step", first, first, first, first, size, margin)
    return None

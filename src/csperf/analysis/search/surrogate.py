"""Predicts a figure at untried points, with a Gaussian process that learns which axes matter."""

from collections.abc import Sequence

import numpy as np

from csperf.analysis.search.domains import Domain, Positions
from csperf.analysis.search.intervals import Floats

# The priors. The noise is a share of the variance.
_AXIS_WEIGHT, _FEATURE_WEIGHTS = 1.0, (4.0, 0.5, 0.5)
_NOISE, _LEAST_NOISE = 0.02, 1e-3
# How far, in natural logarithms, the data may be expected to move a weight from its prior.
_PRIOR_SPREAD = 1.5
_FIT_STEPS = 6
_MOST_TWOS = 8


class Surrogate:
    """Two points are far apart by a weighted sum: of the axes on which they differ, and of the
    squared differences in each number's size and roundness."""

    def __init__(self, domains: Sequence[Domain]) -> None:
        self._domains = domains
        varied = sum(len(domain.values) > 1 for domain in domains) or 1
        self._numeric = [
            at for at, it in enumerate(domains) if it.is_numeric and len(it.values) > 2
        ]
        weights = [_AXIS_WEIGHT] * len(domains) + [*_FEATURE_WEIGHTS] * len(self._numeric)
        self._prior = np.log([*np.divide(weights, varied), _NOISE])
        self._logs = self._prior.copy()

    def fit(self, points: Positions, targets: Floats) -> None:
        """Moves the weights and the noise towards the most probable, by Rprop."""
        features = self._features(points).T.astype(np.float32)
        differ = points.T[:, :, None] != points.T[:, None, :]
        parts = np.concatenate([differ, np.square(features[:, :, None] - features[:, None, :])])
        parts = parts.reshape(len(parts), -1)
        steps, signs = np.full(len(self._logs), 0.35), np.zeros(len(self._logs))
        for _ in range(_FIT_STEPS):
            weights = np.exp(self._logs)
            distances = (weights[:-1].astype(np.float32) @ parts).reshape(len(points), -1)
            correlation, slope = _matern(distances.astype(float))
            inverse = self._inverse(correlation)
            solved = inverse @ targets
            excess = np.outer(solved, solved) / _variance(targets, solved) - inverse
            gradient = np.append(
                parts @ (excess * slope).astype(np.float32).ravel(), excess.trace()
            )
            gradient = gradient * weights / 2 - (self._logs - self._prior) / _PRIOR_SPREAD**2
            steps *= np.where(np.sign(gradient) * signs < 0, 0.5, 1.1)
            signs = np.sign(gradient)
            self._logs += signs * steps

    def predict(self, points: Positions, targets: Floats, at: Positions) -> tuple[Floats, float]:
        """The mean at each, and the variance of a point that is far from all that are known."""
        solved = self._inverse(self.correlation(points, points)) @ targets
        return self.correlation(at, points) @ solved, _variance(targets, solved)

    def correlation(self, rows: Positions, columns: Positions) -> Floats:
        weights = np.exp(self._logs[:-1])
        by_axis, scales = weights[: len(self._domains)], np.sqrt(weights[len(self._domains) :])
        left, right = self._features(rows) * scales, self._features(columns) * scales
        apart = by_axis.sum() + np.square(left).sum(axis=1)[:, None] + np.square(right).sum(axis=1)
        lefts, rights = [2 * left], [right]
        for axis, weight in enumerate(by_axis):
            seen = np.unique(columns[:, axis])
            lefts.append((rows[:, axis, None] == seen) * weight)
            rights.append(columns[:, axis, None] == seen)
        return _matern(np.maximum(apart - np.hstack(lefts) @ np.hstack(rights).T, 0))[0]

    def _inverse(self, correlation: Floats) -> Floats:
        return np.asarray(np.linalg.inv(correlation + self.noise * np.eye(len(correlation))), float)

    @property
    def noise(self) -> float:
        return float(np.exp(self._logs[-1])) + _LEAST_NOISE

    def _features(self, points: Positions) -> Floats:
        """Of each number: its size, its factors of two, and whether it has no other factor."""
        columns = []
        for axis in self._numeric:
            domain, positions = self._domains[axis], points[:, axis]
            numbers = domain.numbers(positions)
            least, second, most = domain.numbers(np.array([0, 1, len(domain.values) - 1]))
            origin = 0 if least > 0 else 2 * least - second
            size = positions / (len(domain.values) - 1)
            if least < second:
                size = np.log((numbers - origin) / (least - origin))
                size /= np.log((most - origin) / (least - origin))
            whole = np.minimum(np.abs(numbers), 2.0**62).astype(np.int64)
            twos = np.log2(np.maximum(whole & -whole, 1))
            is_power = whole & (whole - 1) == 0
            columns += [size, np.minimum(twos, _MOST_TWOS) / 4, is_power]
        return np.array(columns, float).reshape(len(columns), len(points)).T


class Uncertainty:
    """The share of the variance that is left at each candidate, as points become known."""

    def __init__(self, surrogate: Surrogate, known: Positions, candidates: Positions) -> None:
        self._surrogate, self._candidates = surrogate, candidates
        own = surrogate.correlation(known, known) + surrogate.noise * np.eye(len(known))
        whitening = np.linalg.inv(np.linalg.cholesky(own))
        self._explained = whitening @ surrogate.correlation(candidates, known).T
        self.left: Floats = np.maximum(1 - np.square(self._explained).sum(axis=0), 1e-9)

    def add(self, candidate: int) -> None:
        """It will be measured, so its neighbours have less to tell."""
        shared = self._surrogate.correlation(self._candidates, self._candidates[[candidate]])[:, 0]
        shared -= self._explained[:, candidate] @ self._explained
        row = shared / np.sqrt(self.left[candidate] + self._surrogate.noise)
        self._explained = np.vstack([self._explained, row])
        self.left = np.maximum(self.left - np.square(row), 1e-9)


def _matern(squared_distances: Floats) -> tuple[Floats, Floats]:
    """The Matérn 3/2 correlation, and its derivative by the squared distance."""
    scaled = np.sqrt(3 * squared_distances)
    decay = np.exp(-scaled)
    return (1 + scaled) * decay, -1.5 * decay


def _variance(targets: Floats, solved: Floats) -> float:
    return max(float(targets @ solved) / len(targets), 1e-12)

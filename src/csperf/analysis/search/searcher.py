"""Chooses the configurations to try, by Bayesian optimisation after a random start."""

import itertools
import math
from collections.abc import Iterable, Mapping

import numpy as np

from csperf.analysis.search.candidates import proposals
from csperf.analysis.search.constraints import Configuration
from csperf.analysis.search.domains import Positions
from csperf.analysis.search.intervals import Floats
from csperf.analysis.search.space import Point, Space
from csperf.analysis.search.surrogate import Surrogate, Uncertainty

# A fifth of the budget, within these limits.
_FEWEST_AT_RANDOM, _MOST_AT_RANDOM = 10, 20
# A space that is searched whole needs a good configuration early, but no more guidance than that.
_IN_ORDER_UP_TO, _GUIDED_WHEN_WHOLE = 32, 200
# These bound the cost of a step.
_MOST_MODELLED, _MOST_PENDING, _PICKS_PER_STEP = 256, 128, 32
_BEST_PARENTS, _PROMISING_PARENTS = 4, 4
_REFIT_GROWTH = 1.12
_LEAST_CHANCE = 0.02
# The gain that each pick in turn aims for, as a share of the best speed. With no margin at all,
# the search can spend its budget on tiny differences around one configuration.
_MARGINS = (0.0, 0.1)


class Search:
    """Ask for configurations, and tell it their costs. Those and the seed decide its choices."""

    def __init__(self, space: Space, seed: int, budget: int | None = None) -> None:
        self._space, self._random = space, np.random.default_rng(seed)
        self.is_whole = space.size_is_exact and budget is not None and space.size <= budget
        self._at_random = min(max((budget or 0) // 5, _FEWEST_AT_RANDOM), _MOST_AT_RANDOM)
        self._costs: dict[Point, float | None] = {}
        self._pending: dict[Point, None] = {}
        self._listing = space.points()
        self._cost_model, self._failure_model = Surrogate(space.domains), Surrogate(space.domains)
        self._fitted_with = 0
        self._promising = np.empty((0, len(space.domains)), np.int64)

    def tell(self, configuration: Mapping[str, str], cost: float | None) -> None:
        """Lower is better, and None is a failure. It need not be one that was asked for."""
        if (point := self._space.point(configuration)) is not None:
            self._pending.pop(point, None)
            self._costs[point] = cost if cost is not None and math.isfinite(cost) else None

    def ask(self, count: int = 1) -> list[Configuration]:
        """None that was asked for or told before. There are fewer only when no more are left."""
        chosen: list[Point] = []
        while (wanted := count - len(chosen)) and self._space.size:
            found = self._next(wanted) or self._new(self._listing, wanted)
            if not found:
                break
            chosen += found
            self._pending |= dict.fromkeys(found)
        return list(map(self._space.configuration, chosen))

    def _next(self, wanted: int) -> list[Point]:
        tried, size = len(self._costs) + len(self._pending), self._space.size
        if self.is_whole and (size <= _IN_ORDER_UP_TO or tried >= _GUIDED_WHEN_WHOLE):
            return []
        if tried >= self._at_random and len(set(self._costs.values())) > 1:
            return self._guided(min(wanted, _PICKS_PER_STEP))
        return self._new(_points(self._space.sample(wanted + 64, self._random)), wanted)

    def _new(self, points: Iterable[Point], most: int | None = None) -> list[Point]:
        seen: set[Point] = set()

        def is_new(point: Point) -> bool:
            is_known = point in seen or point in self._costs or point in self._pending
            seen.add(point)
            return not is_known

        return list(itertools.islice(filter(is_new, points), most))

    def _guided(self, wanted: int) -> list[Point]:
        working, merits, failed = self._modelled()
        parents = np.concatenate([working[:_BEST_PARENTS], self._promising])
        if not (new := self._new(_points(proposals(self._space, parents, self._random)))):
            return []
        candidates, tried = np.array(new), np.array([*_points(working), *failed])
        success_rate = len(working) / len(tried)
        successes = np.asarray(np.arange(len(tried)) < len(working), float) - success_rate
        if len(self._costs) >= self._fitted_with * _REFIT_GROWTH:
            self._fitted_with = len(self._costs)
            self._cost_model.fit(working, merits)
            if failed:
                self._failure_model.fit(tried, successes)
        means, variance = self._cost_model.predict(working, merits, candidates)
        chances = np.ones(len(new))
        if failed:
            chances = self._failure_model.predict(tried, successes, candidates)[0] + success_rate
        # Squared, since a regression is too kind to what lies between failures and successes.
        log_chances = 2 * np.log(chances.clip(_LEAST_CHANCE, 1))
        known = np.array([*_points(tried), *list(self._pending)[-_MOST_PENDING:]])
        uncertainty = Uncertainty(self._cost_model, known, candidates)
        picks: list[int] = []
        for _ in range(min(wanted, len(new))):
            if picks:
                uncertainty.add(picks[-1])
            deviations = np.sqrt(uncertainty.left * variance)
            margin = _MARGINS[(len(self._costs) + len(self._pending) + len(picks)) % len(_MARGINS)]
            scores = _log_improvement(means - merits[0] - margin, deviations) + log_chances
            scores[picks] = -np.inf
            picks.append(int(scores.argmax()))
        self._promising = candidates[np.argsort(-scores)[:_PROMISING_PARENTS]]
        return [new[at] for at in picks]

    def _modelled(self) -> tuple[Positions, Floats, list[Point]]:
        """The points that worked, best first, with their merits, and the latest that failed."""
        ranked = sorted((cost, point) for point, cost in self._costs.items() if cost is not None)
        if len(ranked) > _MOST_MODELLED:  # the best, and an even spread of the others
            half = _MOST_MODELLED // 2
            ranked = ranked[:half] + ranked[half :: math.ceil((len(ranked) - half) / half)]
        costs, points = map(np.array, zip(*ranked, strict=True))
        failed = [point for point, cost in self._costs.items() if cost is None]
        return points, _merits(costs), failed[-_MOST_MODELLED:]


def _points(rows: Positions) -> Iterable[Point]:
    return map(tuple, rows.tolist())


def _merits(costs: Floats) -> Floats:
    """Speeds as shares of the best, less their mean. How slow a slow one is matters little."""
    speeds = costs.min() / costs if costs.min() > 0 else -costs / (np.abs(costs).max() or 1)
    return np.asarray(speeds - speeds.mean())


def _log_improvement(gains: Floats, deviations: Floats) -> Floats:
    """The expected improvement, with a logistic error in place of a normal one."""
    scales = deviations / 1.7
    ratios = gains / scales
    return np.log(scales) + np.where(
        ratios < -30, ratios, np.log(np.logaddexp(0, ratios.clip(-30)))
    )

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

_RANDOM_START = 20
# A space that is searched whole needs a good configuration early, but no more guidance than that.
_IN_ORDER_UP_TO, _GUIDED_WHEN_WHOLE = 32, 200
# These bound the cost of a step.
_MOST_MODELLED, _MOST_PENDING, _PICKS_PER_STEP = 256, 128, 32
_BEST_PARENTS, _PROMISING_PARENTS = 4, 4
_REFIT_GROWTH = 1.12
TARGET = 0
EXPLORE = (1, 1)
LOCAL = 0


class Search:
    """Ask for configurations, and tell it what each cost. The seed and those costs decide it all."""

    def __init__(self, space: Space, seed: int, budget: int | None = None) -> None:
        self._space, self._random = space, np.random.default_rng(seed)
        self.is_whole = space.size_is_exact and budget is not None and space.size <= budget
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
        distinct_costs = len(set(self._costs.values()) - {None})
        if tried >= _RANDOM_START and distinct_costs > 2:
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
        ranked = sorted((cost, point) for point, cost in self._costs.items() if cost is not None)
        failed = [point for point, cost in self._costs.items() if cost is None][-_MOST_PENDING:]
        if len(ranked) > _MOST_MODELLED:  # the best, and an even spread of the others
            half = _MOST_MODELLED // 2
            ranked = ranked[:half] + ranked[half :: math.ceil((len(ranked) - half) / half)]
        working = np.array([point for _, point in ranked])
        parents = np.concatenate([working[:_BEST_PARENTS], self._promising])
        if not (new := self._new(_points(proposals(self._space, parents, self._random)))):
            return []
        candidates, model = np.array(new), self._cost_model
        merits = _merits(np.array([cost for cost, _ in ranked]))
        tried = np.array([*_points(working), *failed])
        worked = np.arange(len(tried)) < len(working)
        if len(self._costs) >= self._fitted_with * _REFIT_GROWTH:
            self._fitted_with = len(self._costs)
            model.fit(working, merits)
            if failed:
                self._failure_model.fit(tried, worked - worked.mean())
        means, variance = model.predict(working, merits, candidates)
        chances = np.ones(len(new))
        if failed:
            guesses, _ = self._failure_model.predict(tried, worked - worked.mean(), candidates)
            chances = np.clip(guesses + worked.mean(), 0.02, 1)
        known = np.array([*_points(tried), *list(self._pending)[-_MOST_PENDING:]])
        uncertainty = Uncertainty(model, known, candidates)
        picks: list[int] = []
        for _ in range(min(wanted, len(new))):
            if picks:
                uncertainty.add(picks[-1])
            turn = len(self._costs) + len(self._pending) + len(picks)
            deviations = np.sqrt(uncertainty.left * variance) * EXPLORE[turn % len(EXPLORE)]
            scores = _log_improvement(means - merits[0], deviations) + 2 * np.log(chances)
            if LOCAL and turn % LOCAL == 0:
                scores += 1e6 * ((candidates != working[0]).sum(axis=1) == 1)
            scores[picks] = -np.inf
            picks.append(int(scores.argmax()))
        self._promising = candidates[np.argsort(-scores)[:_PROMISING_PARENTS]]
        return [new[at] for at in picks]


def _points(rows: Positions) -> Iterable[Point]:
    return map(tuple, rows.tolist())


def _merits(ascending_costs: Floats) -> Floats:
    """Speed, since how slow a slow configuration is matters little. They are standardised."""
    costs = ascending_costs
    speeds = costs[0] / costs if costs[0] > 0 else -costs
    if TARGET == 1:
        q = (np.arange(len(costs)) + 0.5) / len(costs)
        speeds = np.log((1 - q) / q)
    if TARGET == 2:
        speeds = -np.log(costs)
    return np.asarray((speeds - speeds.mean()) / (speeds.std() or 1))


def _log_improvement(gains: Floats, deviations: Floats) -> Floats:
    """The expected improvement, with a logistic error in place of a normal one."""
    scales = deviations / 1.7
    ratios = gains / scales
    return np.log(scales) + np.where(
        ratios < -30, ratios, np.log(np.logaddexp(0, ratios.clip(-30)))
    )

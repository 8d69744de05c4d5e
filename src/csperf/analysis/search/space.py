"""The configurations that meet every constraint, held as boxes and never as a list.

Axes that share no constraint are independent. The others are halved, one axis after another, and
interval arithmetic drops or accepts each box whole. Where too many stay undecided, a random share
goes on and stands for the rest (stochastic enumeration), so that the size becomes an estimate.
"""

import functools
import math
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from csperf.analysis.search.constraints import Configuration, Constraint, axes_in, predicate
from csperf.analysis.search.domains import Positions, domain_of
from csperf.analysis.search.intervals import Floats, Interval, Mask, bounds
from csperf.model.expression_syntax import Node
from csperf.model.ranges import product

# A position on each axis.
Point = tuple[int, ...]

_MOST_OPEN_BOXES = 1 << 15


class Boxes:
    """Of some axes. Each box has a first and a last position on each, and stands for `weight`."""

    def __init__(self, axes: list[int], first: Positions, last: Positions, weight: Floats) -> None:
        self.axes, self.first, self.last = axes, first, last
        widths = last - first + 1
        volumes = widths.prod(axis=1, dtype=float) * weight
        self._cumulative = volumes.cumsum()
        self.size = round(volumes.sum())
        if self.size >= 2**53 and (weight == 1).all():  # a float has lost digits
            self.size = int(widths.astype(object).prod(axis=1).sum())

    def sample(self, count: int, random: np.random.Generator) -> Positions:
        chosen = np.searchsorted(self._cumulative, random.random(count) * self._cumulative[-1])
        return np.asarray(random.integers(self.first[chosen], self.last[chosen], endpoint=True))

    def points(self) -> Iterator[Point]:
        for first, last in zip(self.first.tolist(), self.last.tolist(), strict=True):
            yield from product([range(a, b + 1) for a, b in zip(first, last, strict=True)])


class Space:
    """`size` counts the configurations that meet the constraints, unless it is an estimate."""

    def __init__(
        self, axes: Mapping[str, Sequence[str]], constraints: Sequence[Constraint] = ()
    ) -> None:
        self.axes, self.constraints = dict(axes), tuple(constraints)
        self.domains = [domain_of(values) for values in axes.values()]
        self.unconstrained_size = math.prod(len(domain.values) for domain in self.domains)
        self._columns = {name: at for at, name in enumerate(axes)}
        self._tests = [part for constraint in constraints for part in constraint.parts()]
        self._is_sampled = False
        self._groups = [self._boxes(*group) for group in self._independent_groups()]
        self.size = math.prod(group.size for group in self._groups)
        self.size_is_exact = not self._is_sampled

    def broken_by(self, configuration: Mapping[str, str]) -> Constraint | None:
        return next((each for each in self.constraints if not each.holds(configuration)), None)

    def configuration(self, point: Sequence[int]) -> Configuration:
        values = (domain.values[at] for domain, at in zip(self.domains, point, strict=True))
        return dict(zip(self.axes, values, strict=True))

    def point(self, configuration: Mapping[str, str]) -> Point | None:
        """None if a value is not on its axis."""
        named = zip(self.axes, self.domains, strict=True)
        found = [domain.position(configuration[name]) for name, domain in named]
        return None if None in found else tuple(at for at in found if at is not None)

    def points(self) -> Iterator[Point]:
        """Each once. If the size is an estimate, these are only some."""
        order = np.argsort([axis for group in self._groups for axis in group.axes]).tolist()

        def joined(groups: Sequence[Boxes]) -> Iterator[Point]:
            for start in groups[0].points():
                yield from (start + rest for rest in (joined(groups[1:]) if groups[1:] else [()]))

        for point in joined(self._groups) if self.size else ():
            yield tuple(point[at] for at in order)

    def sample(self, count: int, random: np.random.Generator) -> Positions:
        """A row for each point. All are equally likely."""
        points = np.empty((count, len(self.axes)), np.int64)
        for group in self._groups:
            points[:, group.axes] = group.sample(count, random)
        return points

    def mixed(self, points: Positions, others: Positions, random: np.random.Generator) -> Positions:
        """Each row takes some axes from the other's, but those that a constraint ties together."""
        points = points.copy()
        for group in self._groups:
            rows = np.flatnonzero(random.random(len(points)) < 0.5)[:, None]
            points[rows, group.axes] = others[rows, group.axes]
        return points

    def allows(self, points: Positions) -> Mask:
        """By the exact constraints, where floats leave any doubt."""
        accepted, dropped = self._judged(self._tests, points, points)
        for row in np.flatnonzero(~accepted & ~dropped):
            accepted[row] = not self.broken_by(self.configuration(points[row].tolist()))
        return accepted

    def _judged(
        self, tests: Sequence[Node], first: Positions, last: Positions
    ) -> tuple[Mask, Mask]:
        """The boxes in which all the tests always hold, and those in which one never does."""

        @functools.cache
        def of_axis(name: str) -> Interval:
            at = self._columns[name]
            return self.domains[at].bounds(first[:, at], last[:, at])

        accepted, dropped = np.ones(len(first), bool), np.zeros(len(first), bool)
        for test in tests:
            result = bounds(test, of_axis)
            accepted &= result.is_true()
            dropped |= result.is_false()
        return accepted, dropped

    def _independent_groups(self) -> Iterator[tuple[list[int], list[Node]]]:
        """In each, the axes come in an order that lets a test be decided early."""
        tests = [({self._columns[name] for name in axes_in(test)}, test) for test in self._tests]

        def volume(axes: set[int]) -> int:
            return math.prod(len(self.domains[axis].values) for axis in axes)

        free = set(self._columns.values())
        while tests:
            order: list[int] = []
            members: list[Node] = []
            while linked := [t for t in tests if not members or not t[0].isdisjoint(order)]:
                axes, test = min(linked, key=lambda each: volume(each[0] & free))
                order += sorted(axes & free, key=lambda axis: (volume({axis}), axis))
                free -= axes
                members.append(test)
                tests.remove((axes, test))
            yield order, members
        yield from (([axis], []) for axis in sorted(free))

    def _boxes(self, axes: list[int], tests: list[Node]) -> Boxes:
        random, weight = np.random.default_rng(0), 1.0
        last = np.array([[len(domain.values) - 1 for domain in self.domains]])
        first = np.zeros_like(last)
        found: list[tuple[Positions, Positions, Floats]] = []

        def keep(rows: Mask) -> None:
            found.append((first[rows][:, axes], last[rows][:, axes], np.full(rows.sum(), weight)))

        while True:
            accepted, dropped = self._judged(tests, first, last)
            keep(accepted)
            rows = np.flatnonzero(~accepted & ~dropped)
            if len(rows) > _MOST_OPEN_BOXES:
                weight *= len(rows) / _MOST_OPEN_BOXES
                rows = random.choice(rows, _MOST_OPEN_BOXES, replace=False)
                self._is_sampled = True
            first, last = first[rows], last[rows]
            wide = (axis for axis in axes if (first[:, axis] < last[:, axis]).any())
            if (axis := next(wide, None)) is None:
                break
            first, last = _halved(first, last, axis)
        exact = [predicate(test) for test in tests]
        points = map(self.configuration, first.tolist())
        keep(np.array([all(holds(point) for holds in exact) for point in points], bool))
        return Boxes(axes, *(np.concatenate(column) for column in zip(*found, strict=True)))


def _halved(first: Positions, last: Positions, axis: int) -> tuple[Positions, Positions]:
    wide = first[:, axis] < last[:, axis]
    upper_first, lower_last = first[wide], last.copy()
    lower_last[:, axis] = (first[:, axis] + last[:, axis]) // 2
    upper_first[:, axis] = lower_last[wide, axis] + 1
    return np.concatenate([first, upper_first]), np.concatenate([lower_last, last[wide]])

"""Makes one series of the ratios that nights measured against other commits.

Each ratio places its commit relative to its base, so the commits form a tree. A difference between
two of them is as uncertain as all the ratios on the path between them together.
"""

import itertools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist, fmean, median

import numpy as np

from csperf.analysis.history.shifts import (
    Plateau,
    Shift,
    find_shifts,
    proposed_splits,
    robust_spread,
)
from csperf.model.observation import Link, Observation

Z_95 = 1.96
# With fewer nights against one base, or fewer links, their scatter says little of the noise.
_FEWEST_FOR_SCATTER = 8
# Noise passes this many deviations on one night in 2,000.
_CRITICAL = 3.5
# A race that stopped as soon as its verdict was clear shows about so many, and seldom 3.5.
_SUSPECT = 2.5
# A sum is no creep if one ratio makes up this share of it.
_ONE_STEP_SHARE = 0.75
# So many links on each side of one show how much a creep adds to it.
_NEIGHBOURS = 7
_CREEP_LEVEL = 0.01
_FEWEST_IN_CREEP = 3
_LEAST_ERROR = 1e-6
# For a ratio with no interval: it then confirms nothing.
_UNKNOWN_ERROR = 1.0


@dataclass(frozen=True, eq=False, slots=True)
class _Node:
    """`variance` is that of its level relative to the root's."""

    parent: "_Node | None" = None
    level: float = 0.0
    variance: float = 0.0
    depth: int = 0

    def child(self, offset: float, error: float) -> "_Node":
        return _Node(self, self.level + offset, self.variance + error**2, self.depth + 1)

    def error_against(self, other: "_Node") -> float:
        one, two = self, other
        while one is not two:
            one, two = (one, two) if one.depth >= two.depth else (two, one)
            assert one.parent is not None
            one = one.parent
        return math.sqrt(max(self.variance + other.variance - 2 * one.variance, _LEAST_ERROR**2))


@dataclass(frozen=True, slots=True)
class _Join:
    """Where the night at `position` is at another node than the one before it."""

    position: int
    before: _Node
    after: _Node
    size: float
    error: float


@dataclass
class Chain:
    """`levels` and their `errors` are logarithms, one for each night.

    `unmeasured` are the nights before which some commits lie that no ratio spans. `from_base` are
    those whose step is from their own base.
    """

    levels: list[float] = field(default_factory=list)
    errors: list[float] = field(default_factory=list)
    shifts: list[Shift] = field(default_factory=list)
    unmeasured: list[int] = field(default_factory=list)
    from_base: set[int] = field(default_factory=set)
    moved_bases: list[int] = field(default_factory=list)
    unconfirmed: Shift | None = None
    noise: float | None = None
    resolution: float | None = None


def chain_of(nights: Sequence[Observation], threshold: float, recent: int) -> Chain:
    """All the nights have a link, and are in order."""
    return _ChainBuilder(nights, threshold, recent).build()


class _ChainBuilder:
    def __init__(self, nights: Sequence[Observation], threshold: float, recent: int) -> None:
        self._nights, self._threshold, self._recent = nights, threshold, recent
        self._links: list[Link] = [night.link for night in nights if night.link]
        self._logs = [math.log(link.ratio) for link in self._links]
        self._errors = [
            _UNKNOWN_ERROR if link.error is None else max(link.error, _LEAST_ERROR)
            for link in self._links
        ]
        self._chain = Chain([0.0] * len(nights), [0.0] * len(nights))
        self._nodes: dict[str, _Node] = {}
        self._joins: list[_Join] = []
        self._latest: tuple[int, _Node] | None = None

    def build(self) -> Chain:
        by_base = itertools.groupby(range(len(self._links)), lambda at: self._links[at].base.commit)
        stretches = [list(positions) for _, positions in by_base]
        for stretch in stretches:
            self._add(stretch, is_chained=len(stretches) > 1)
        self._judge_joins()
        self._chain.shifts.sort(key=lambda shift: shift.first)
        return self._chain

    def _add(self, stretch: Sequence[int], is_chained: bool) -> None:
        """Nights in a row with one base. A commit that was raced against itself tells nothing."""
        commit = self._links[stretch[0]].base.commit
        telling = [at for at in stretch if self._state(at) != commit]
        plateaus = self._plateaus(telling)
        is_link = is_chained and len(set(map(self._state, telling))) <= 1
        # A base that lies further back than the night before gives too wide a range.
        is_adjacent = commit not in self._nodes or self._state(stretch[0] - 1) == commit
        base, before = self._base(stretch[0], plateaus, is_link)
        self._nodes[commit] = base
        for at in stretch:
            own = 0 if self._links[at].error is None else self._errors[at]
            self._chain.levels[at] = base.level + self._logs[at]
            self._chain.errors[at] = math.sqrt(base.variance + own**2)
        for plateau in plateaus:
            node, first = base.child(plateau.level, plateau.error), telling[plateau.start]
            if before is not None:
                size = node.level - before.level
                self._joins.append(_Join(first, before, node, size, node.error_against(before)))
                if before is base and is_adjacent:
                    self._chain.from_base.add(first)
            for at in telling[plateau.start : plateau.stop]:
                if isinstance(state := self._state(at), str):
                    self._nodes[state] = node
            # The steps within a long stretch have been judged by its own scatter.
            before = node if len(telling) < _FEWEST_FOR_SCATTER else None
            self._latest = telling[plateau.stop - 1], node

    def _state(self, at: int) -> str | int:
        """Equal for two nights that ran the same code."""
        night = self._nights[at]
        return at if night.is_dirty or night.commit is None else night.commit

    def _plateaus(self, telling: Sequence[int]) -> Sequence[Plateau]:
        chain = self._chain
        logs, errors = [self._logs[at] for at in telling], [self._errors[at] for at in telling]
        if len(telling) >= _FEWEST_FOR_SCATTER:
            known = [self._errors[at] for at in telling if self._links[at].error is not None]
            fewest = 1 if known and max(known) == _LEAST_ERROR else 2
            floor = median(known) if known else 0.0
            fit = find_shifts(logs, floor, fewest, self._threshold)
            chain.shifts += (_placed(shift, telling) for shift in fit.shifts)
            chain.unconfirmed = fit.unconfirmed and _placed(fit.unconfirmed, telling)
            chain.noise, chain.resolution = fit.noise, fit.resolution
            return fit.plateaus
        plateaus, start = [], 0
        for _, repeats in itertools.groupby(telling, self._state):
            stop = start + len(list(repeats))
            weights = [error**-2 for error in errors[start:stop]]
            level = fmean(logs[start:stop], weights)
            # Nights that disagree are no better than their scatter says.
            scatter = (max(logs[start:stop]) - min(logs[start:stop])) / (stop - start)
            plateaus.append(Plateau(start, stop, level, max(sum(weights) ** -0.5, scatter)))
            start, chain.unconfirmed, chain.resolution = stop, None, None
        return plateaus

    def _base(
        self, first: int, plateaus: Sequence[Plateau], is_link: bool
    ) -> tuple[_Node, _Node | None]:
        """Its node, and the one to set the first night against, if any.

        A base `is_link` if it served one commit of a chain.
        """
        known = self._nodes.get(self._links[first].base.commit)
        if self._latest is None:
            root = known or _Node()
            return root, root if is_link or self._is_against_parent(first) else None
        previous, latest = self._latest
        is_tied = known is not None or not plateaus or self._is_after(first, previous)
        if not (is_link and is_tied):
            self._chain.moved_bases.append(first)
        if known is not None:
            return known, latest
        self._chain.unmeasured.append(first)
        if is_tied:
            return latest, latest
        # Nothing ties the new base to the old, so the series goes on from where it was.
        return latest.child(-plateaus[0].level, plateaus[0].error), None

    def _is_against_parent(self, at: int) -> bool:
        link, revision = self._links[at], self._nights[at].revision
        if revision and revision.parents:
            return link.base.commit in revision.parents
        return re.fullmatch(r"(HEAD|@)(\^1?|~1?)", link.reference) is not None

    def _is_after(self, at: int, previous: int) -> bool:
        """Whether the night's base is newer than the commit of the night before."""
        base, earlier = self._links[at].base, self._nights[previous].revision
        if self._is_against_parent(at) or base.commit == self._nights[at].commit:
            return True
        if earlier is None or earlier.time is None or base.time is None:
            return False
        return base.time > earlier.time or earlier.commit in base.parents

    def _judge_joins(self) -> None:
        chain, joins = self._chain, self._joins
        if not joins:
            return
        scores = np.array([join.size / join.error for join in joins])
        is_exact = all(error == _LEAST_ERROR for error in self._errors)
        has_scatter = len(joins) >= _FEWEST_FOR_SCATTER and not is_exact
        # Nights may differ by more than their own intervals allow.
        excess = max(robust_spread(scores), 1) if has_scatter else 1
        quiet = []
        for number, join in enumerate(joins):
            at, error = join.position, join.error * excess
            is_step = abs(join.size) > max(_CRITICAL * error, self._threshold)
            if is_step and has_scatter:
                near = joins[max(number - _NEIGHBOURS, 0) : number + _NEIGHBOURS + 1]
                is_step = abs(join.size - median(it.size for it in near)) > _CRITICAL * error
            if is_step:
                chain.shifts.append(Shift("step", at, at, at, at, join.size, Z_95 * error))
            else:
                quiet.append(join)
        chain.shifts += self._creeps(quiet, excess)
        since = len(self._nights) - self._recent
        late_and_quiet = [join for join in quiet if join.position >= since]
        chain.unconfirmed = chain.unconfirmed or self._suspect(late_and_quiet, excess)
        if late := [join.error * excess for join in joins if join.position >= since]:
            chain.resolution = max(_CRITICAL * max(late), chain.resolution or 0)
            chain.noise = chain.noise or median(late)

    def _suspect(self, joins: Sequence[_Join], excess: float) -> Shift | None:
        """The clearest that is part of no change. No later night of a chain will confirm it."""
        suspects = []
        for join in joins:
            at, error = join.position, join.error * excess
            least = (Z_95 if at == len(self._nights) - 1 else _SUSPECT) * error
            is_free = not any(it.earliest <= at <= it.latest for it in self._chain.shifts)
            if is_free and abs(join.size) > max(least, self._threshold):
                suspects.append(Shift("step", at, at, at, at, join.size, Z_95 * error))
        return max(suspects, key=lambda it: abs(it.size) / it.margin, default=None)

    def _creeps(self, joins: Sequence[_Join], excess: float) -> Iterator[Shift]:
        """Sums of small ratios that a random walk would not reach."""
        if len(joins) < _FEWEST_IN_CREEP:
            return
        scores = np.array([join.size / join.error for join in joins]) / excess
        critical = NormalDist().inv_cdf(1 - _CREEP_LEVEL / 2 / len(joins))

        def creep(start: int, stop: int) -> Shift | None:
            part = joins[start:stop]
            size = math.fsum(join.size for join in part)
            error = part[-1].after.error_against(part[0].before) * excess
            if len(part) < _FEWEST_IN_CREEP or abs(size) <= max(critical * error, self._threshold):
                return None
            first, last = part[0].position, part[-1].position
            return Shift("creep", first, last, first, last, size, Z_95 * error)

        splits = proposed_splits(scores, critical**2 / 2, _FEWEST_IN_CREEP)
        edges = [0, *splits * (len(joins) >= 4 * _FEWEST_IN_CREEP), len(joins)]
        runs = itertools.groupby(
            itertools.pairwise(edges), lambda span: (it := creep(*span)) and it.size > 0
        )
        spans = [list(found) for direction, found in runs if direction is not None]
        found = [creep(span[0][0], span[-1][1]) for span in spans] or [creep(0, len(joins))]
        yield from (_as_step(shift, joins, excess) or shift for shift in found if shift)


def _as_step(creep: Shift, joins: Sequence[_Join], excess: float) -> Shift | None:
    """If one noisy ratio holds most of it. Its range has all the ratios that could hold it."""
    part = [join for join in joins if creep.first <= join.position <= creep.last]
    largest = max(part, key=lambda join: join.size / creep.size)
    if largest.size / creep.size < _ONE_STEP_SHARE:
        return None
    places = [
        join.position
        for join in part
        if join is largest or abs(creep.size - join.size) < _SUSPECT * join.error * excess
    ]
    at = largest.position
    return Shift("step", at, at, places[0], places[-1], creep.size, creep.margin)


def _placed(shift: Shift, positions: Sequence[int]) -> Shift:
    return replace(
        shift,
        first=positions[shift.first],
        last=positions[shift.last],
        earliest=positions[shift.earliest],
        latest=positions[shift.latest],
    )

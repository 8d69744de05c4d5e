"""Chooses each race of a bisection from those before it, so that a saved one can be replayed.

A step keeps the half of a range that holds more of the change. The other half is kept as a lead,
for when the step proves wrong or the change came in several steps. Only confirmations make claims.

`verify` replays released folders too, so a release that chooses otherwise must keep these choices
for a bisection whose `tool_version` is older.
"""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from csperf.analysis.bisection.graph import CommitGraph, next_probe
from csperf.analysis.bisection.sizes import Change, change_of, notable_part, total, unexplained
from csperf.model.bisection import Bisection, Culprit, Race, Reverted, Stage, Step
from csperf.model.comparison import Pair

# A wrong step costs only time, since the confirmation catches it.
_STEP_CONFIDENCE = 0.8
_FEWEST_STEP_ROUNDS = 6
# Noise may grow after the ends were measured.
_SPARE_ROUNDS = 3
# However large the whole change, parts of these sizes are told from nothing.
_WIDEST_STEP_TOLERANCE, _WIDEST_TOLERANCE = map(math.log1p, (0.25, 0.1))
MOST_CULPRITS = 5
_MOST_CONFIRMATIONS = 12
_NEVER_RACED_THE_REST = "0.7.0"


class RaceRequest(NamedTuple):
    """It may end once each pair is within `threshold`, or differs and looks to be beyond it."""

    stage: Stage
    commits: tuple[str, ...]
    threshold: float
    confidence: float
    # Of a step, with the change that its ends are expected to have.
    most_rounds: int | None = None
    gap: float | None = None


class _Range(NamedTuple):
    low: str
    high: str
    change: Change


class Search:
    """`race` measures. If it raises, `ends`, `steps` and `culprits` hold what came before."""

    def __init__(self, bisection: Bisection, race: Callable[[RaceRequest], Race]) -> None:
        self._bisection, self._race = bisection, race
        self.graph = CommitGraph(bisection.commits)
        self.ends: Race | None = None
        self.steps: list[Step] = []
        self.culprits: list[Culprit] = []
        self.reverted: list[Reverted] = []
        self.rest_confirmed: bool | None = None
        self._beside_reverts: list[tuple[str, str]] = []
        self._skipped: set[str] = set()
        self._confirmations = 0
        self._whole = self._noise = 0.0

    def run(self) -> None:
        bisection = self._bisection
        ends = bisection.start, bisection.bad
        self.ends = self._race(RaceRequest("ends", ends, bisection.threshold, bisection.confidence))
        if self.ends.error:
            return
        (pair,) = self.ends.comparisons
        if pair.verdict == ("faster" if bisection.improvement else "slower"):
            change = self._change(pair)
            self._whole = change.size
            self._noise = change.margin * math.sqrt(pair.rounds)
            self._search(_Range(*ends, change), None)
            self._search_beside_reverts()
            if self.culprits and bisection.tool_version != _NEVER_RACED_THE_REST:
                self._race_the_rest(change)

    def _race_the_rest(self, whole: Change) -> None:
        """A ratio can move with the machine's load, so two that differ show no further change."""
        bisection = self._bisection
        largest = max(self.culprits, key=lambda one: self._change(one.comparison).size)
        rest = unexplained(whole, self._change(largest.comparison), bisection.threshold)
        if not rest or (rest > 0 and len(self.culprits) > 1):
            return
        sides = (bisection.start, largest.baseline), (largest.commit, bisection.bad)
        changes = [
            self._measure("recheck", low, high, abs(rest), bisection.confidence)[1]
            for low, high in sides
            if low != high
        ]
        found = total([change for change in changes if change])
        self.rest_confirmed = all(changes) and self._holds(found if rest > 0 else -found, abs(rest))

    def _search_beside_reverts(self) -> None:
        """A revert hides a change from any race that spans both."""
        while self._beside_reverts and self._may_go_on():
            low, high = self._beside_reverts.pop()
            inside = self.graph.between(low, high)
            is_open = inside and all(one.commit not in inside for one in self.culprits)
            if is_open and (rechecked := self._recheck(low, high, self._whole)):
                self._search(rechecked, None)

    def _may_go_on(self) -> bool:
        return len(self.culprits) < MOST_CULPRITS and self._confirmations < _MOST_CONFIRMATIONS

    def _search(self, whole: _Range, merge: str | None) -> None:
        first, leads = len(self.culprits), list[_Range]()
        self._follow(whole, leads, merge)
        while self._may_go_on():
            found = [self._change(one.comparison) for one in self.culprits[first:]]
            open_leads = [it for it in leads if not found or self._is_open(it, whole, found)]
            if not open_leads:
                return
            leads.remove(lead := max(open_leads, key=lambda it: it.change.size))
            expected = lead.change.size if found else whole.change.size
            if rechecked := self._recheck(lead.low, lead.high, expected):
                self._search(rechecked, merge)

    def _is_open(self, lead: _Range, whole: _Range, found: Sequence[Change]) -> bool:
        """Whether it may hold a further step, by its own race and by what is left to explain."""
        own, notable = lead.change, notable_part(self._whole, self._bisection.threshold)
        if own.least > 0 or not 0 < own.margin < math.inf:
            return own.size >= notable
        missing = whole.change.size - sum(change.size for change in found)
        margin = math.hypot(whole.change.margin, *(change.margin for change in found))
        weight = margin**2 / (margin**2 + own.margin**2)
        return min(own.size, weight * own.size + (1 - weight) * missing) >= notable

    def _follow(self, start: _Range, leads: list[_Range], merge: str | None) -> None:
        line, gap = self.graph.line(start.low, start.high), start.change.size
        while (at := next_probe(line, self._skipped)) is not None:
            halves = self._step(line[0], line[at], line[-1], gap)
            if halves is None:
                continue
            kept, other = halves
            leads.append(other)
            line = line[: at + 1] if kept.high == line[at] else line[at:]
            if kept.change.least > 0 and other.change.size > kept.change.size / 2:
                gap = kept.change.size
            elif kept.change.size < gap / 2 and len(line) > 2:
                # The change is not here after all, or an earlier step was wrong.
                if not (rechecked := self._recheck(line[0], line[-1], gap)):
                    return
                gap = rechecked.change.size
        self._confirm(line, gap, merge)

    def _step(self, low: str, probe: str, high: str, gap: float) -> tuple[_Range, _Range] | None:
        """The half to keep, and the other."""
        tolerance = min(gap / 2, _WIDEST_STEP_TOLERANCE)
        needed = _SPARE_ROUNDS * (self._noise / tolerance) ** 2
        rounds = max(_FEWEST_STEP_ROUNDS, math.ceil(needed))
        race = self._race(
            RaceRequest(
                "step", (low, probe, high), _share(tolerance), _STEP_CONFIDENCE, rounds, gap
            )
        )
        step = Step(commit=probe, outcome="skipped", low=low, high=high, reason=race.error)
        if race.error:
            self._skipped.add(probe)
            self.steps.append(step)
            return None
        first, second = race.comparisons
        before = _Range(low, probe, self._change(first))
        after = _Range(probe, high, self._change(second))
        is_bad = before.change.size >= after.change.size
        self.steps.append(
            replace(
                step,
                outcome="bad" if is_bad else "good",
                ratio=first.ratio,
                remaining_ratio=second.ratio,
                rounds=first.rounds,
            )
        )
        return (before, after) if is_bad else (after, before)

    def _recheck(self, low: str, high: str, gap: float) -> _Range | None:
        change = self._measure("recheck", low, high, gap, self._bisection.confidence)[1]
        return _Range(low, high, change) if change and self._holds(change, gap) else None

    def _confirm(self, line: list[str], gap: float, merge: str | None) -> None:
        low, high = line[0], line[-1]
        for _ in range(2):
            # These shares add up to less than one, however many confirmations there are.
            self._confirmations += 1
            share = 1 / (self._confirmations * (self._confirmations + 1))
            confidence = 1 - (1 - self._bisection.confidence) * share
            race, change = self._measure("confirmation", low, high, gap, confidence)
            if change is None or self._holds(change, gap) or self._rules_out(change, gap):
                break
        if change is None or not self._holds(change, gap):
            return
        if len(line) == 2 and self._is_reverted(high, change.size):
            return
        (pair,), known = race.comparisons, (len(self.culprits), len(self.reverted))
        is_alone = len(line) == 2 and self._clears_branches(low, high, change.size, merge)
        is_new = all(one.commit != high for one in self.culprits)
        if (len(self.culprits), len(self.reverted)) == known and is_new:
            candidates = () if is_alone else tuple(self.graph.between(low, high))
            self.culprits.append(
                Culprit(
                    commit=high,
                    baseline=low,
                    candidates=candidates,
                    merged_by=merge,
                    confirmation=race.folder,
                    comparison=pair,
                )
            )

    def _is_reverted(self, commit: str, gap: float) -> bool:
        """A revert counts unless it is shown to have left the change in."""
        if any(one.commit == commit for one in self.reverted):
            return True
        for parent, revert in self.graph.reverts(commit):
            change = self._measure("recheck", parent, revert, gap, self._bisection.confidence)[1]
            if change is None or self._holds(-change, gap) or not self._rules_out(-change, gap):
                self.reverted.append(Reverted(commit=commit, reverted_by=revert))
                self._beside_reverts += (commit, parent), (revert, self._bisection.bad)
                return True
        return False

    def _clears_branches(self, parent: str, commit: str, gap: float, merge: str | None) -> bool:
        """Searches what it merged. True if none of that has the change by itself."""
        cleared = []
        for base, tip in self.graph.branches(parent, commit):
            confidence = self._bisection.confidence
            change = self._measure("branch", base, tip, gap, confidence)[1] if base else None
            cleared.append(
                change is not None and self._rules_out(change, gap) and not self._holds(change, gap)
            )
            if base and change and self._holds(change, gap):
                self._search(_Range(base, tip, change), merge or commit)
        return all(cleared)

    def _measure(
        self, stage: Stage, low: str, high: str, gap: float, confidence: float
    ) -> tuple[Race, Change | None]:
        race = self._race(RaceRequest(stage, (low, high), _share(self._tolerance(gap)), confidence))
        return race, None if race.error else self._change(race.comparisons[0])

    def _holds(self, change: Change, gap: float) -> bool:
        """Two builds of the same work differ a little, so it must also be of the right size."""
        return change.least > 0 and change.size >= self._tolerance(gap)

    def _rules_out(self, change: Change, gap: float) -> bool:
        return change.most < max(gap * 2 / 3, self._tolerance(gap))

    def _tolerance(self, gap: float) -> float:
        least = min(math.log1p(self._bisection.threshold), self._whole / 2)
        return max(least, min(gap / 3, _WIDEST_TOLERANCE))

    def _change(self, pair: Pair) -> Change:
        return change_of(pair, self._bisection.improvement)


def _share(change: float) -> float:
    """As --threshold would give it."""
    return float(f"{math.expm1(change):.2g}")

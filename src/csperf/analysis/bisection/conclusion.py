"""From a bisection's races to its steps, its culprits and its exit code."""

import contextlib
from collections.abc import Callable, Sequence

from msgspec.structs import replace

from csperf.analysis.bisection.search import RaceRequest, Search
from csperf.analysis.bisection.sizes import change_of, unexplained_by_largest
from csperf.analysis.bisection.statement import statement_of
from csperf.model.bisection import Bisection, Culprit, Finding, Race, Step
from csperf.model.comparison import Pair
from csperf.model.errors import ExitCode
from csperf.model.record import Notice

_FINDING_OF_THE_ENDS: dict[str, Finding] = {"same": "no_change", "inconclusive": "unclear"}


class _OutOfRacesError(Exception):
    pass


class Replay:
    """Gives the saved races for as long as they are those asked for, and then calls `race`."""

    def __init__(self, saved: Sequence[Race], race: Callable[[RaceRequest], Race]) -> None:
        self._saved, self._race = list(saved), race
        self.races: list[Race] = []
        self.requests: list[RaceRequest] = []

    def __call__(self, request: RaceRequest) -> Race:
        race = self._saved.pop(0) if self._saved else None
        if race is None or (race.stage, race.commits) != (request.stage, request.commits):
            self._saved.clear()
            race = self._race(request)
        self.requests.append(request)
        self.races.append(race)
        return race


def replayed(bisection: Bisection) -> tuple[Search, Replay, bool]:
    """The search as far as the saved races take it, and whether that is its end."""

    def stop(request: RaceRequest) -> Race:
        raise _OutOfRacesError

    replay = Replay(bisection.races, stop)
    search = Search(bisection, replay)
    with contextlib.suppress(_OutOfRacesError):
        search.run()
        return search, replay, True
    return search, replay, False


def concluded(bisection: Bisection) -> Bisection:
    """One that did not come to its end has its steps and culprits so far, and no finding."""
    search, _, has_ended = replayed(bisection)

    def size(pair: Pair) -> float:
        return change_of(pair, bisection.improvement).size

    ends = search.ends.comparisons[0] if search.ends and not search.ends.error else None
    is_complete = has_ended and bisection.status == "complete"
    culprits = sorted(search.culprits, key=lambda one: -size(one.comparison))
    leading = culprits[0] if culprits and is_complete else None
    pair = leading.comparison if leading else None
    bisection = replace(
        bisection,
        ends=ends,
        objective=replace(bisection.objective, unit=ends.unit) if ends else bisection.objective,
        warnings=_warnings(bisection, leading),
        steps=tuple(_with_hindsight(step, search) for step in search.steps),
        culprits=tuple(culprits),
        rest_confirmed=search.rest_confirmed,
        reverted=tuple(search.reverted),
        first_bad=leading.commit if leading and not leading.candidates else None,
        candidates=leading.candidates if leading else (),
        ratio=pair.ratio if pair else None,
        ratio_ci=pair.ratio_ci if pair else None,
        function=_function(pair) if pair else None,
    )
    is_only_a_part = unexplained_by_largest(bisection) > 0 and search.rest_confirmed is not False
    bisection = replace(
        bisection,
        finding=_finding(bisection) if is_complete else None,
        several_steps=is_complete and (len(culprits) > 1 or is_only_a_part),
    )
    if is_complete:
        is_open = bisection.strict and bisection.first_bad is None
        code = ExitCode.INCONCLUSIVE if is_open else ExitCode.DONE
        bisection = replace(bisection, exit_code=code.value)
    return replace(bisection, statement=statement_of(bisection))


def _warnings(bisection: Bisection, leading: Culprit | None) -> tuple[Notice, ...]:
    """Those of the rounds that the statement rests on."""
    folder = leading.confirmation if leading else None
    races = [race for race in bisection.races if race.folder == folder] or bisection.races[:1]
    return races[0].warnings if races else ()


def _function(pair: Pair) -> str | None:
    """None also if the largest change is in no function, such as in waiting."""
    top = pair.functions[0] if pair.functions else None
    return top.name if top and top.kind in ("function", "kernel") else None


def _finding(bisection: Bisection) -> Finding | None:
    if bisection.culprits:
        return "commit" if bisection.first_bad else "candidates"
    if bisection.ends is None:
        return None
    verdict = bisection.ends.verdict
    is_sought = (verdict == "faster") == bisection.improvement
    return _FINDING_OF_THE_ENDS.get(verdict, "unconfirmed" if is_sought else "opposite")


def _with_hindsight(step: Step, search: Search) -> Step:
    if step.outcome == "skipped" or not search.culprits:
        return step
    found = {one.commit for one in search.culprits} | {one.commit for one in search.reverted}
    before, after = (
        not found.isdisjoint(search.graph.between(*half))
        for half in ((step.low, step.commit), (step.commit, step.high))
    )
    return replace(step, overturned=before != after and before == (step.outcome == "good"))

"""The search, the race and the confirmation. They know of no folder, process or clock."""

from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, Protocol

from msgspec.structs import replace

from csperf.analysis.tuning import concluded, race_winner
from csperf.analysis.tuning_search import measured, search_values
from csperf.model.comparison import Comparison
from csperf.model.criteria import Criteria
from csperf.model.tuning import Axes, Configuration, SearchEnd, Tuning
from csperf.options.table import DEFAULT_RACE_ROUNDS
from csperf.workflows.tune.request import Budget

Stage = Literal["race", "confirmation"]

_MOST_FINALISTS = 6
# The search's times are not interleaved, so the machine's drift can hide this much.
_WORTH_RACING = 1.5
_MOST_RACES = 3


class Searcher(Protocol):
    def ask(self, count: int) -> list[Axes]:
        """Never one that was asked or told before. None at all once the space is exhausted."""
        ...

    def tell(self, configuration: Axes, cost: float | None) -> None:
        """Lower is better, and None is a failure."""
        ...


class Evaluator(Protocol):
    @property
    def batch_size(self) -> int: ...

    def evaluate(self, batch: Sequence[Axes], best: float | None) -> Iterable[Configuration]:
        """In any order, and fewer if the time runs out. `best` is the best median so far."""
        ...


class Comparer(Protocol):
    def compare(self, stage: Stage, entrants: Sequence[Axes], criteria: Criteria) -> Comparison:
        """Each against each earlier one, on new interleaved rounds."""
        ...


class Finals(NamedTuple):
    """`configurations` are the search's, with those marked that an earlier race found at fault."""

    configurations: tuple[Configuration, ...]
    race: Comparison | None = None
    confirmation: Comparison | None = None


def search(
    evaluator: Evaluator,
    searcher: Searcher,
    tuning: Tuning,
    budget: Budget,
    note: Callable[[Configuration], None],
    elapsed_s: Callable[[], float] = lambda: 0.0,
) -> SearchEnd:
    """Goes on from the configurations of `tuning`, and calls `note` with each new one."""
    count, best = 0, None
    # The first that ran. On a cluster, the others' values are scaled to its node.
    anchor: list[Configuration] = []
    better = max if tuning.objective.higher_is_better else min

    def learn(done: Configuration) -> None:
        nonlocal count, best
        count += 1
        value = search_values([*anchor, done])[-1]
        if value is None:
            searcher.tell(done.axes, 1.0 if done.status == "built" else None)
            return
        searcher.tell(done.axes, _cost(value, tuning))
        best = value if best is None else better(best, value)
        anchor[:] = anchor or [done]

    for earlier in tuning.configurations:
        learn(earlier)
    unanswered = 0
    while True:
        left = None if budget.configurations is None else budget.configurations - count
        is_late = budget.seconds is not None and elapsed_s() >= budget.seconds
        if is_late or (left is not None and left <= 0):
            is_whole = tuning.space_size_exact and not unanswered and not searcher.ask(1)
            return "whole_space" if is_whole else "time" if is_late else "budget"
        if not (batch := searcher.ask(min(evaluator.batch_size, left or evaluator.batch_size))):
            return "whole_space" if tuning.space_size_exact and not unanswered else "budget"
        unanswered += len(batch)
        for done in evaluator.evaluate(batch, best):
            note(done)
            learn(done)
            unanswered -= 1


def run_finals(
    comparer: Comparer,
    tuning: Tuning,
    criteria: Criteria,
    race_rounds: int = DEFAULT_RACE_ROUNDS,
) -> Finals:
    """The race chooses the winner, so only the confirmation's rounds can measure it fairly.

    They are held again only without a winner that failed or was wrong, never for a better verdict.
    """
    default = tuning.default.axes
    finals = Finals(tuning.configurations)
    for _ in range(_MOST_RACES):
        has_default = _is_ok(default, tuning)
        finalists = _finalists(tuning, fewest=1 if has_default else 2)
        entrants = [default, *finalists] if has_default else finalists
        if len(entrants) < 2:
            return Finals(tuning.configurations)
        race = comparer.compare("race", entrants, replace(criteria, max_rounds=race_rounds))
        winner, confirmation = race_winner(race, tuning.objective), None
        if has_default and winner is not None and winner != default:
            confirmation = comparer.compare("confirmation", [default, winner], criteria)
        finals = Finals(tuning.configurations, race, confirmation)
        marked = concluded(tuning, race, confirmation).configurations
        tuning = replace(tuning, configurations=marked)
        needed = finalists if winner in (None, default) else [winner]
        if any(_is_ok(axes, tuning) for axes in needed) or has_default != _is_ok(default, tuning):
            break
    return finals


def _finalists(tuning: Tuning, fewest: int) -> list[Axes]:
    others = [(one, value) for one, value in measured(tuning) if one.axes != tuning.default.axes]
    # One whose answer escaped the check must not take the place of one that passed it.
    checked = [(one, value) for one, value in others if one.output_parity == "match"]
    others = checked or others
    costs = [(one.axes, _cost(value, tuning)) for one, value in others[:_MOST_FINALISTS]]
    close = sum(cost <= costs[0][1] * _WORTH_RACING for _, cost in costs)
    return [axes for axes, _ in costs[: max(close, fewest)]]


def _cost(value: float, tuning: Tuning) -> float:
    return 1 / value if tuning.objective.higher_is_better else value


def _is_ok(axes: Axes | None, tuning: Tuning) -> bool:
    return any(one.axes == axes and one.status == "ok" for one in tuning.configurations)

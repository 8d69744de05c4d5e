"""What a tuning is asked to do."""

from dataclasses import dataclass

from csperf.model import quantities
from csperf.model.criteria import DEFAULT_MAX_TIME_S
from csperf.options import table
from csperf.options.errors import OptionError
from csperf.options.values import Texts, Values
from csperf.workflows.compare import from_options
from csperf.workflows.compare.request import Request

# With a time budget, the race and the confirmation may each take this share of it again.
_FINAL_SHARE = 1 / 6
_SHORTEST_FINAL_S = 2.0


@dataclass(frozen=True)
class Budget:
    """For the search alone. The default configuration counts."""

    configurations: int | None = None
    seconds: float | None = None


@dataclass(frozen=True)
class TuneRequest:
    """`compared` holds all that the confirmation shares with an ordinary comparison."""

    variant: str
    texts: Texts
    values: Values
    compared: Request
    budget: Budget
    # Where its paths start.
    directory: str = "."

    @property
    def is_build_only(self) -> bool:
        return self.values[table.BUILD_ONLY]

    @property
    def race_rounds(self) -> int:
        layouts = self.compared.criteria.layouts
        rounds = self.values[table.MAX_ROUNDS] or table.DEFAULT_RACE_ROUNDS
        return rounds if layouts == "auto" else max(rounds, layouts)

    def final_time_s(self, is_race: bool) -> float:
        usual = table.DEFAULT_RACE_TIME_S if is_race else DEFAULT_MAX_TIME_S
        if self.budget.seconds is not None:
            usual = min(usual, max(round(self.budget.seconds * _FINAL_SHARE), _SHORTEST_FINAL_S))
        return self.values[table.MAX_TIME] or usual


def request_from(variant: str, texts: Texts, directory: str = ".") -> TuneRequest:
    """With no `variant`, the words after -- are the command."""
    values = Values.read("tune", texts)
    if not (variant or values[table.ARGS]):
        raise OptionError("nothing to tune; give a variant, as in `csperf tune a.c {vary} ...`")
    if not values[table.VARY]:
        raise OptionError("there is nothing to search; give an axis, as in {vary} flags=-O2,-O3")
    if len(values[table.METRIC]) > 1:
        raise OptionError("a search has one objective; give {metric} once")
    # --repeat is for the search. The final rounds go on until they are clear.
    shared = Values.read("compare", {k: v for k, v in texts.items() if k != table.REPEAT.name})
    compared = from_options.request_from(shared, [variant] if variant else [])
    return TuneRequest(variant, texts, values, compared, _budget(values[table.BUDGET]), directory)


def _budget(text: str | None) -> Budget:
    if text is None:
        return Budget(table.DEFAULT_BUDGET)
    try:
        if text.strip()[-1:].isalpha():
            return Budget(seconds=quantities.parse_seconds(text))
        return Budget(quantities.parse_count(text, least=2))
    except ValueError as error:
        raise OptionError(
            "Invalid value for {budget}: {error} (give a count like 200, or a time like 60s)",
            error=error,
        ) from None

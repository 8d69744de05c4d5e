"""The search loop, the giving up, and the budget, on made-up numbers."""

import pytest

from csperf.model.errors import UsageError
from csperf.model.tuning import Configuration, Default, Invocation, Objective, SearchedAxis, Tuning
from csperf.workflows.tune.giving_up import GiveUpRule
from csperf.workflows.tune.procedure import search
from csperf.workflows.tune.request import Budget, request_from


class InOrder:
    def __init__(self, size):
        self.left, self.costs = [{"param.N": str(n)} for n in range(1, size + 1)], {}

    def ask(self, count):
        asked, self.left = self.left[:count], self.left[count:]
        return asked

    def tell(self, configuration, cost):
        self.left = [other for other in self.left if other != configuration]
        self.costs[configuration["param.N"]] = cost


class ValueIsN:
    batch_size = 3

    def __init__(self):
        self.bests = []

    def evaluate(self, batch, best):
        self.bests.append(best)
        return map(evaluated, batch)


def evaluated(axes):
    if axes["param.N"] == "3":
        return Configuration(axes=axes, status="failed")
    return Configuration(axes=axes, status="ok", median=float(axes["param.N"]))


def searched(size, budget, higher_is_better=False):
    default = {"param.N": "2"}
    tuning = Tuning(
        schema_version=1,
        tool_version="",
        name="",
        started_utc="",
        status="unfinished",
        exit_code=1,
        invocation=Invocation(variant="", options={}),
        seed=0,
        objective=Objective(
            name="", label="", unit="", clock=None, higher_is_better=higher_is_better
        ),
        axes=(SearchedAxis(name="param.N", values=f"1..{size}", count=size),),
        space_size=size,
        default=Default(axes=default),
        configurations=(evaluated(default),),
    )
    evaluator, searcher, noted = ValueIsN(), InOrder(size), []
    end = search(evaluator, searcher, tuning, budget, noted.append, lambda: len(noted))
    return end, [one.axes["param.N"] for one in noted], searcher.costs, evaluator.bests


@pytest.mark.parametrize(
    ("size", "budget", "end", "tried"),
    [
        (9, Budget(5), "budget", "1345"),
        (5, Budget(5), "whole_space", "1345"),
        (4, Budget(200), "whole_space", "134"),
        (20, Budget(seconds=4), "time", "134567"),
    ],
)
def test_the_budget_counts_the_default_and_names_what_ended_the_search(size, budget, end, tried):
    assert searched(size, budget)[:2] == (end, list(tried))


def test_a_rate_is_searched_upwards_and_a_failure_has_no_cost():
    _, _, costs, bests = searched(5, Budget(5), higher_is_better=True)
    assert costs == {"1": 1, "2": 0.5, "3": None, "4": 0.25, "5": 0.2}
    assert bests == [2, 4]


@pytest.mark.parametrize(
    ("values", "lower_is_better", "trials"),
    [
        ([50] * 7, True, 1),
        ([25] * 7, True, 2),
        ([16] * 7, True, 3),
        ([14] * 7, True, 7),
        ([30, 11, 90, 90, 90, 90, 90], True, 7),  # one good trial shows that it can be fast
        ([2] * 7, False, 1),
        ([50] * 7, False, 7),
    ],
)
def test_only_a_clearly_worse_configuration_is_given_up_on(values, lower_is_better, trials):
    seen = []
    rule = GiveUpRule(lambda: seen, 7, 10, lower_is_better)
    for value in values:
        seen.append(value)
        if rule.met([seen]):
            break
    assert (len(seen), rule.gave_up) == (trials, trials < 7)


def request(**texts):
    return request_from("a.c", {"vary": ("flags=-O1,-O2",), **texts})


def test_a_budget_is_a_count_or_a_time_and_a_time_shortens_the_final_rounds():
    assert request().budget == Budget(200)
    assert request(budget=("1e3",)).budget == Budget(1000)
    timed = request(budget=("1m",))
    assert timed.budget == Budget(seconds=60)
    assert (timed.final_time_s(is_race=False), request().final_time_s(is_race=False)) == (10, 30)


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        ({"budget": ("1",)}, "the least is 2"),
        ({"budget": ("soon",)}, "a time like 60s"),
        ({"vary": ()}, "nothing to search"),
        ({"metric": ("cpu_time", "host_time")}, "one objective"),
    ],
)
def test_wrong_usage_is_refused(texts, message):
    with pytest.raises(UsageError, match=message):
        request(**texts)

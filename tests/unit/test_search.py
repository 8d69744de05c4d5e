"""The choice of configurations, on made-up spaces of different shapes."""

import math

import pytest

from csperf.analysis.search.searcher import Search
from csperf.workflows.compare.axes import parse_axes
from csperf.workflows.compare.spaces import space_of


def space(axes, *where):
    return space_of(parse_axes([f"define.{axis}" for axis in axes.split()]), where)


def tried(search, cost_of, count, batch=4):
    """Each configuration's values, with its cost."""
    found = {}
    while asked := search.ask(min(batch, count - len(found))):
        for configuration in asked:
            values = tuple(int(v) if v.isdecimal() else v for v in configuration.values())
            assert values not in found
            found[values] = cost_of(*values)
            search.tell(configuration, found[values])
    return found


def bowl(*pairs):
    return 1 + sum(math.log(value / best) ** 2 for value, best in pairs)


def aligned(a, b, c):
    return bowl((a, 64), (b, 300), (c, 7)) * (1 if a % 16 == 0 else 1.3)


def flags(compiler, *on):
    gains = 0.3 * on[0] * on[1] + 0.1 * on[2] - 0.1 * on[3] + 0.1 * (compiler == "e")
    return 1.5 - gains


def mostly_failing(a, b, c):
    return bowl((a, 8), (b, 12), (c, 40)) if a * b <= 100 else None


SHAPES = {
    "a billion points": (("A=1..1000 B=1..1000 C=1..1000",), aligned),
    "a range that is not listed": (("A=1..1e9 B=1..8",), lambda a, b: bowl((a, 5000), (b, 3))),
    "switches": (("C=a,b,c,d,e " + " ".join(f"F{at}=0,1" for at in range(20)),), flags),
    "most fail": (("A=1..64 B=1..64 C=1..64",), mostly_failing),
    "no neighbours": (
        ("A=1..1000 B=1..1000 C=1..1000", "A + B == 1000"),
        lambda a, b, c: bowl((a, 100), (b, 900), (c, 20)),
    ),
    "costs below zero": (("A=1..100 B=1..100",), lambda a, b: bowl((a, 9), (b, 70)) - 5),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_it_comes_near_the_optimum(shape):
    definition, cost_of = SHAPES[shape]
    searched = space(*definition)
    found = tried(Search(searched, 0, 100), cost_of, 100)
    optimum = -4 if shape == "costs below zero" else 1
    assert min(cost for cost in found.values() if cost is not None) < optimum + 0.04
    assert shape != "no neighbours" or {a + b for a, b, _ in found} == {1000}
    assert shape != "most fail" or list(found.values()).count(None) < 60  # 90 at random


@pytest.mark.parametrize("budget", [None, 1000])
@pytest.mark.parametrize("cost_of", [lambda a, b: a / b, lambda a, b: 1.0, lambda a, b: None])
def test_a_small_space_is_searched_whole(cost_of, budget):
    found = tried(Search(space("A=1..9 B=1..9", "A <= B"), 0, budget), cost_of, 1000, batch=8)
    assert sorted(found) == [(a, b) for a in range(1, 10) for b in range(a, 10)]


def test_the_seed_and_the_costs_decide_it():
    def order(seed):
        return list(tried(Search(space("A=1..99 B=1..99 C=1..99"), seed), aligned, 20))

    assert order(1) == order(1) != order(2)


def test_a_resumed_search_learns_from_what_is_finished_and_repeats_none():
    searched = space("A=1..1000 B=1..1000 C=1..1000")
    earlier, resumed = tried(Search(searched, 0), aligned, 40), Search(searched, 0)
    for values, cost in earlier.items():
        resumed.tell(dict(zip(searched.axes, map(str, values), strict=True)), cost)
    resumed.tell(dict.fromkeys(searched.axes, "not on its axis"), 0.0)
    later = tried(resumed, aligned, 4)
    assert not later.keys() & earlier.keys()
    assert min(later.values()) < 2  # 1 in 100 are so good


def test_a_large_batch_is_all_different():
    search = Search(space("A=1..20 B=1..20 C=1..20"), 0)
    earlier = tried(search, aligned, 12)
    asked = {tuple(map(int, one.values())) for _ in range(2) for one in search.ask(70)}
    assert len(asked - earlier.keys()) == 140

"""Constraints, and the spaces that they leave."""

import itertools
import random

import numpy as np
import pytest

from csperf.analysis.search import space as space_module
from csperf.analysis.search.constraints import Constraint
from csperf.analysis.search.space import Space
from csperf.model.errors import UsageError
from csperf.workflows.compare.axes import combinations, parse_axes
from csperf.workflows.compare.spaces import default_configuration, kept_combinations, space_of


def axes_of(text):
    return parse_axes(
        [word if word.startswith("comp") else f"define.{word}" for word in text.split()]
    )


def listed(space):
    return sorted(tuple(space.configuration(point).values()) for point in space.points())


def random_expression(rng, depth):
    if not depth or rng.random() < 0.15:
        return rng.choice([*"ABCABC01238", "0.1", "0.5", "(C == 'auto')"])
    forms = [
        f"({{}} {sign} {{}})"
        for sign in [
            "+",
            "-",
            "*",
            "/",
            "//",
            "%",
            "**",
            "<<",
            ">>",
            "&",
            "|",
            "and",
            "or",
            "<",
            ">=",
            "==",
            "!=",
        ]
    ]
    forms += [f"{name}({{}})" for name in ("abs", "ceil", "floor", "log2", "sqrt", "-", "!")]
    forms += ["min({}, {})", "max({}, {})", "round_up({}, {})", "({} if {} else {})"]
    return rng.choice(forms).format(*(random_expression(rng, depth - 1) for _ in range(3)))


def test_boxes_hold_exactly_what_meets_a_random_constraint():
    axes, rng, partial = axes_of("A=-3..4 B=0.1,0.3,1.5,8,1e17 C=2,auto,0,3"), random.Random(1), 0
    values, every = {axis.name: axis.values for axis in axes}, list(combinations(axes))
    for _ in range(200):
        sides = [random_expression(rng, 2) for _ in range(2)]
        text = f"A > 9 or {rng.choice(['{} < {}', '{} == {}', '{} and {}']).format(*sides)}"
        constraint = Constraint(text, values)
        space, expected = Space(values, [constraint]), list(map(constraint.holds, every))
        kept = sorted(tuple(one.values()) for one in itertools.compress(every, expected))
        assert (listed(space), space.size) == (kept, len(kept)), text
        assert space.allows(np.array(list(map(space.point, every)))).tolist() == expected, text
        partial += 0 < len(kept) < len(every)
    assert partial > 50


@pytest.mark.parametrize(
    ("axes", "where", "size"),
    [
        ("A=1..1000 B=1..1000 C=1..1000", [], 10**9),
        ("A=1..1e15 B=1..1e15", ["A > 1"], (10**15 - 1) * 10**15),
        ("A=1..1000 B=1..1000 C=1..1000", ["A <= B and 1"], 500_500_000),
        ("A=1..1024 B=1..1024 C=1..1024", ["A * B * C == 1024"], 66),
        ("A=1e9..1:1", ["4096 % A == 0"], 13),
        ("A=0..1:0.00001", ["A * 10 in [1, 3]"], 2),
        ("compiler=gcc,clang A=1..1e6", ["compiler == 'gcc' or A < 11"], 10**6 + 10),
        ("A=0,2,3,2", ["6 % A == 0"], 2),
    ],
)
def test_exact_sizes(axes, where, size):
    space = space_of(axes_of(axes), where)
    assert (space.size, space.size_is_exact) == (size, True)
    for point in space.sample(20, np.random.default_rng(0)).tolist():
        assert not space.broken_by(space.configuration(point))
        assert space.point(space.configuration(point)) == tuple(point)


def test_a_tiny_share_of_a_huge_space_is_sampled_and_its_size_called_an_estimate(monkeypatch):
    monkeypatch.setattr(space_module, "_MOST_OPEN_BOXES", 2000)
    names = "ABCDEFGH"
    where = [f"{a} % {b} == 0" for a, b in itertools.pairwise(names)]
    space = space_of(axes_of(" ".join(f"{name}=1..64" for name in names)), where)
    chains = dict.fromkeys(range(1, 65), 1)
    for _ in where:
        chains = {a: sum(chains[b] for b in chains if a % b == 0) for a in chains}
    assert not space.size_is_exact
    assert space.size == pytest.approx(sum(chains.values()), rel=0.3)
    points = space.sample(100, np.random.default_rng(0))
    assert len(np.unique(points, axis=0)) > 50
    assert not any(space.broken_by(space.configuration(point)) for point in points.tolist())


def test_samples_are_even():
    space = space_of(axes_of("A=1..4 B=1..4"), ["A <= B"])
    _, counts = np.unique(
        space.sample(10_000, np.random.default_rng(0)), axis=0, return_counts=True
    )
    assert counts.tolist() == pytest.approx([1000] * 10, rel=0.1)


@pytest.mark.parametrize(
    ("where", "reason"),
    [
        ("B > 1", "--where 'B > 1': B is not one of the names compiler, A"),
        ("compiler == 'gc'", "'gc' is not a value of compiler"),
        ("compiler > 1", "compiler is text"),
        ("compiler", "compiler is text"),
        ("1 < 2", "names no axis"),
        ("A > 4", "no combination of --vary meets every --where"),
    ],
)
def test_bad_constraints(where, reason):
    axes = axes_of("compiler=gcc,clang A=1..4")
    for read in (space_of, lambda axes, where: kept_combinations(axes, where, 1)):
        with pytest.raises(UsageError, match=reason):
            read(axes, [where])


def test_a_comparison_counts_its_variants_after_the_constraints():
    kept = kept_combinations(axes_of("A=30..1 B=1..30"), ["A * B == 6"], 1)
    assert [one["define.A"] for one in kept] == ["6", "3", "2", "1"]
    with pytest.raises(UsageError, match="1,000,000,000 variants are over the limit"):
        kept_combinations(axes_of("A=1..1e9"), [], 1)
    with pytest.raises(UsageError, match="too many to test"):
        kept_combinations(axes_of("A=1..1e9"), ["A < 3"], 1)


def test_the_default_configuration():
    space = space_of(axes_of("A=4,1 B=2,8 compiler=gcc,clang"), ["B <= A"])

    def default(*given):
        return list(default_configuration(space, given).values())

    assert default() == ["4", "2", "gcc"]
    assert default("A=9,compiler=a,b", "define.B=8") == ["9", "8", "a,b"]
    for given, reason in (("B=8", "does not meet"), ("C=1", "not the name"), ("A=1,A=4", "two")):
        with pytest.raises(UsageError, match=reason):
            default(given)

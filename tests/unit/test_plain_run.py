"""The short way to start `csperf run` must read a command line exactly as click does."""

import random

import pytest

from csperf.cli import options, plain_run
from csperf.cli.dispatch import dispatch
from csperf.cli.group import group
from csperf.options import table

TEXTS = ("3", "0", "1%", "2s", "auto", "once", "ONCE", "A=1", "A=2", "-O3", "--", "--json", "", "é")
ODD_WORDS = ("a.c", "b c", "", "-", "--", "-h", "--help", "--no-perf", "--rep", "--json=1", "-x")


def through_click(words):
    found, (_, *spelt) = dispatch(group, ["run", *words])
    assert found is group
    given = group.get_command(None, "run").make_context("run", spelt).params
    return options.values_of("run", given), given["sources"]


def random_line(rng):
    words = []
    for option in rng.choices(table.taken_by("cli", "run"), k=rng.randrange(4)):
        for text in rng.choices(TEXTS, k=rng.choice((1, 1, 1, 2))):
            words += rng.choice(([option.flag, text], [f"{option.flag}={text}"], [option.flag]))
    for word in rng.choices(ODD_WORDS, k=rng.randrange(3)):
        words.insert(rng.randint(0, len(words)), word)
    return words


def test_whatever_it_takes_means_the_same_to_click():
    rng, taken = random.Random(0), 0
    for words in (random_line(rng) for _ in range(2000)):
        if parsed := plain_run.parse(words):
            (values, sources), (expected, expected_sources) = parsed, through_click(words)
            assert sources == expected_sources, words
            for option in table.options_of("run"):
                assert values[option] == expected[option], (words, option.name)
            taken += 1
    assert 400 < taken < 1600


@pytest.mark.parametrize(
    "line", ["a.c", "--repeat 10 -- sleep 1", "a.c --compiler-flag -O3 --compiler-flag=-g --json"]
)
def test_ordinary_lines_are_taken(line):
    assert plain_run.parse(line.split())

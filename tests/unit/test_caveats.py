"""A claim carries its own caveat."""

import pytest

from csperf.analysis.geomeans import geomeans
from csperf.analysis.outcome import exit_code
from csperf.analysis.paired_test import PairedTest, VariantSamples, judge_together
from csperf.model.comparison import Parity
from csperf.model.criteria import Criteria
from csperf.model.launch import Launch
from csperf.model.metrics import HOST_TIME

MATCH, DIFFERENT = Parity(outcome="match"), Parity(outcome="mismatch")


def variant(name, ms, first_ms=None, **fields):
    first = Launch(role="warmup", wall_time_ms=first_ms or ms)
    return VariantSamples(name, [first, *[Launch(role="trial", wall_time_ms=ms, **fields)] * 8])


def judged(candidate, parity=MATCH):
    return PairedTest(variant("old", 100), candidate, HOST_TIME).judge(Criteria(), 0.05, parity)


@pytest.mark.parametrize(
    ("candidate", "parity", "caveat", "words"),
    [
        (variant("new", 10), DIFFERENT, "different_answer", "with a different answer"),
        (variant("new", 10), Parity(outcome="unchecked"), "unchecked_answer", "answer unchecked"),
        (variant("new", 10, leftover_processes=1), MATCH, "killed_children", "csperf killed"),
        (variant("new", 10, first_ms=100), MATCH, "slow_first_launch", "took 10 times the rest"),
    ],
)
def test_the_statement_says_it_and_the_figures_stay(candidate, parity, caveat, words):
    pair = judged(candidate, parity)
    assert (pair.caveats, words in pair.statement) == ((caveat,), True)
    assert (pair.verdict, pair.ratio, exit_code([pair], Criteria())) == (
        "faster",
        pytest.approx(0.1),
        0,
    )
    assert ("faster" in pair.statement) == (parity is not DIFFERENT)


def test_a_short_program_that_loads_from_disk_has_none():
    assert judged(variant("new", 1, first_ms=12)).caveats == ()


def test_a_different_answer_is_left_out_of_the_mean_and_counted():
    pairs = [judged(variant("new", 50)), judged(variant("new", 1), DIFFERENT)]
    (mean,) = geomeans(pairs, 0.01)
    assert (mean.ratio, mean.count) == (pytest.approx(0.5), 1)
    assert (mean.left_out, mean.different_answers) == (0, 1)


def test_a_variant_that_is_refused_once_wins_nowhere():
    old, wrong, other = variant("old", 100), variant("wrong", 1), variant("other", 50)
    refused = Parity(outcome="mismatch", enforced=True)
    paired_tests = [(old, wrong, refused), (other, wrong, MATCH), (old, other, MATCH)]
    pairs = judge_together(
        [(PairedTest(a, b, HOST_TIME), p) for a, b, p in paired_tests], Criteria(), 0.05
    )
    assert [pair.verdict for pair in pairs] == ["invalid", "invalid", "faster"]

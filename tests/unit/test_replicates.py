"""Intervals over replicates, held to their error rates by seeded simulation."""

import math
import random

import pytest

from csperf.analysis.alpha_spending import AlphaSpending
from csperf.analysis.ranks import Shift, paired_shift
from csperf.analysis.replicates import replicate_medians, replicated_shift, student_quantile

ROUNDS, PER_REPLICATE, TRIES = 200, 3, 400
LUCK = {
    "none": lambda draw: 0.0,
    "normal": lambda draw: draw.gauss(0, 0.02),
    "two speeds": lambda draw: draw.choice((0, 0.2)),
    "a rare slow one": lambda draw: draw.gauss(0, 0.01) + 0.3 * (draw.random() < 0.05),
}


def rounds_of(draw, luck, change):
    """Log ratios and their labels. Each side of a replicate has its own luck."""
    values, labels = [], [number // PER_REPLICATE for number in range(ROUNDS)]
    shifts = [change + luck(draw) - luck(draw) for _ in set(labels)]
    for label in labels:
        burst = draw.choice((-0.5, 0.5)) * (draw.random() < 0.05)
        values.append(shifts[label] + draw.gauss(0, 0.02) + burst)
    return values, labels


def first_clear_look(values, labels, spending):
    for rounds in (*spending.checkpoints, ROUNDS):
        level = spending.level(rounds, was_clear=True)
        interval = replicated_shift(values[:rounds], labels[:rounds], level).interval
        if interval and not interval[0] <= 0 <= interval[1]:
            return rounds
    return None


def clear_looks(luck, change):
    draw, spending = random.Random(1), AlphaSpending(0.05, ROUNDS)
    found = (first_clear_look(*rounds_of(draw, LUCK[luck], change), spending) for _ in range(TRIES))
    return sorted(filter(None, found))


@pytest.mark.parametrize(
    ("level", "freedom", "quantile"),
    [(0.05, 1, 12.706), (0.05, 2, 4.303), (0.01, 3, 5.841), (0.001, 10, 4.587), (0.05, 61, 2.000)],
)
def test_quantiles_are_those_of_the_tables(level, freedom, quantile):
    assert student_quantile(level, freedom) == pytest.approx(quantile, abs=6e-4)


def test_a_replicate_may_be_returned_to():
    assert replicate_medians([1, 10, 3, 20, 50], "ababa") == {"a": 3, "b": 15}


def test_no_number_of_rounds_gives_an_interval_from_three_replicates():
    assert replicated_shift([1.0] * 300, [0, 1, 2] * 100, 0.05) == Shift(1, None)


@pytest.mark.parametrize("luck", LUCK)
def test_identical_code_is_rarely_called_different_at_any_look(luck):
    assert len(clear_looks(luck, 0)) <= 0.05 * TRIES


def test_rounds_taken_as_independent_would_be_fooled_by_the_same_samples():
    draw = random.Random(1)
    intervals = (
        paired_shift(rounds_of(draw, LUCK["normal"], 0)[0][:60], 0.05).interval for _ in range(200)
    )
    assert sum(not low <= 0 <= high for low, high in intervals) > 0.1 * 200


@pytest.mark.parametrize("luck", ["none", "normal", "a rare slow one"])
def test_five_percent_is_found_early(luck):
    found = clear_looks(luck, math.log(1.05))
    assert len(found) >= 0.99 * TRIES
    assert found[len(found) // 2] <= 50


def test_balanced_strata_cancel():
    draw, offsets = random.Random(1), (0.2, -0.2, 0.1, -0.1)
    labels, misses, found = range(12), 0, 0
    for _ in range(TRIES):
        values = [0.05 + offsets[label % 4] + draw.gauss(0, 0.02) for label in labels]
        low, high = replicated_shift(values, labels, 0.04, lambda label: label % 4).interval
        misses += not low <= 0.05 <= high
        found += low > 0
        assert replicated_shift(values, labels, 0.04).interval[0] < 0
    assert misses <= 0.04 * TRIES
    assert found == TRIES

"""The drift that `diff` allows, on recordings that its default was not set from."""

import pytest

from csperf.model.criteria import DEFAULT_DRIFT

from support.replay import drift_rates, judged_apart, recording

TIMES = [10 + at / 1000 for at in range(15)]


@pytest.mark.parametrize("name", ["two_speeds_quiet", "two_speeds_busy"])
def test_where_the_default_is_too_small_the_claim_names_drift(name):
    found = drift_rates(recording(name), DEFAULT_DRIFT)
    assert found.unqualified <= 0.05  # what 95% confidence promises
    assert found.different > 0.05, "these recordings no longer test the caveat"


@pytest.mark.parametrize(
    ("factor", "allowance", "verdict", "is_qualified"),
    [
        (1.1, DEFAULT_DRIFT, "inconclusive", False),
        (1.5, DEFAULT_DRIFT, "slower", True),
        (1 / 1.5, DEFAULT_DRIFT, "faster", True),
        (2, DEFAULT_DRIFT, "slower", False),
        (1 / 2, DEFAULT_DRIFT, "faster", False),
        (1.5, 0.02, "slower", False),
    ],
)
def test_only_a_change_that_drift_could_explain_is_qualified(
    factor, allowance, verdict, is_qualified
):
    pair = judged_apart(TIMES, [time * factor for time in TIMES], allowance)
    assert (pair.verdict, "can drift" in pair.statement) == (verdict, is_qualified)

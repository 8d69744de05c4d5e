import pytest
from msgspec.structs import replace

from csperf.analysis.tuning import concluded, race_winner
from csperf.analysis.tuning_search import axis_effects, ranking, search_values
from csperf.model.metrics import HOST_TIME
from csperf.model.tuning import AnswerCheck
from csperf.report.tuning_words import outcome_of

from support.tunings import OBJECTIVE, broke, raced, searched, tile, worked

DEFAULT, LUCKY, GOOD, EQUAL = map(tile, (1, 2, 3, 4))
SEARCH = [worked(DEFAULT, 10.0), worked(LUCKY, 1.0), worked(GOOD, 5.0), worked(EQUAL, 5.1)]
RACE = raced((DEFAULT, 10.0), (LUCKY, 7.0), (GOOD, 4.0), (EQUAL, 4.005))


def confirmed(time, search=SEARCH, changes=None, **options):
    confirmation = raced((DEFAULT, 10.0), (GOOD, time), **options)
    return concluded(searched(search, **changes or {}), RACE, confirmation)


def test_the_gain_is_the_confirmations_and_neither_the_searchs_nor_the_races():
    tuning = confirmed(8.0)
    assert race_winner(RACE, OBJECTIVE) == tuning.best.axes == GOOD
    assert (tuning.best.ratio, tuning.best.median) == (pytest.approx(0.8, rel=0.005), 8.0)
    assert "is 1.25" in tuning.statement
    assert [one.axes for one in tuning.finalists] == [GOOD, EQUAL, LUCKY, DEFAULT]
    assert [one.axes for one in tuning.ties] == [EQUAL]
    assert outcome_of(tuning) == "faster"


def test_a_pair_is_turned_round_when_the_winner_was_its_candidate():
    lucky = confirmed(8.0).finalists[2]
    assert (lucky.verdict, lucky.ratio) == ("slower", pytest.approx(7 / 4, rel=0.005))
    assert lucky.ratio_ci[0] < lucky.ratio < lucky.ratio_ci[1]


@pytest.mark.parametrize(
    ("time", "noise", "words", "is_tie"),
    [
        (10.0, 0.001, "Nothing beats the default: the race's winner is within 1%", True),
        (10.0, 0.05, "Nothing was shown to beat the default", True),
        (12.0, 0.001, "Nothing beats the default: the race's winner is worse", False),
    ],
)
def test_the_default_stays_best_unless_a_gain_is_confirmed(time, noise, words, is_tie):
    tuning = confirmed(time, noise=noise)
    assert (tuning.best.axes, tuning.best.ratio, tuning.best.verdict) == (DEFAULT, 1, "same")
    assert tuning.statement.startswith(words)
    assert (GOOD in [one.axes for one in tuning.ties]) == is_tie
    assert all(one.verdict != "faster" for one in tuning.ties)


def test_a_race_alone_claims_no_gain():
    tuning = concluded(searched(SEARCH), RACE, None)
    assert tuning.best.axes == DEFAULT
    assert tuning.statement.startswith("No gain is claimed")


def test_a_search_of_a_part_speaks_only_of_what_it_tried():
    race = raced((DEFAULT, 10.0), (GOOD, 11.0))
    tuning = concluded(searched(SEARCH, search_ended_by="budget", space_size=99), race, None)
    assert tuning.statement.startswith("Nothing beats the default among the 4 tried: it won")


def test_a_finalist_that_is_wrong_in_the_race_cannot_win():
    race = raced((DEFAULT, 10.0), (LUCKY, 1.0), (GOOD, 4.0), wrong=[LUCKY])
    tuning = concluded(searched(SEARCH), race, raced((DEFAULT, 10.0), (GOOD, 4.0)))
    assert (tuning.best.axes, tuning.ties, tuning.exit_code) == (GOOD, (), 0)
    assert tuning.configuration(LUCKY).status == "wrong_answer"
    assert LUCKY not in [one.axes for one in ranking(tuning)]
    assert concluded(tuning, race, raced((DEFAULT, 10.0), (GOOD, 4.0))) == tuning


def test_a_winner_that_is_wrong_in_the_confirmation_gives_no_gain():
    tuning = confirmed(4.0, wrong=[GOOD])
    assert (tuning.best.axes, tuning.exit_code) == (DEFAULT, 5)
    assert tuning.statement.startswith("No gain is claimed")
    assert tuning.configuration(GOOD).status == "wrong_answer"


def test_with_nothing_to_check_the_statement_says_so_first():
    nothing = {"answers": AnswerCheck(detail="it printed nothing")}
    tuning = confirmed(4.0, changes=nothing, parity="unchecked")
    assert tuning.statement.startswith("No answer was checked (it printed nothing)")
    assert outcome_of(tuning) == "warning"
    weak = confirmed(4.0, changes={"answers": AnswerCheck(against="default", caveat="all zeros")})
    assert weak.statement.startswith("The answer check is weak: all zeros.")
    assert outcome_of(weak) == "warning"
    assert confirmed(4.0, parity="unchecked").statement.startswith("Its answer was not checked")


def test_a_default_that_failed_leaves_a_winner_with_no_ratio():
    search = [broke(DEFAULT, "build_failed", "no"), *SEARCH[1:]]
    checked = searched(search, answers=AnswerCheck(against="reference", detail="f.py:f"))
    tuning = concluded(checked, raced((LUCKY, 7.0), (GOOD, 4.0), (EQUAL, 4.005)), None)
    assert (tuning.best.axes, tuning.best.ratio, tuning.best.verdict) == (GOOD, None, "invalid")
    assert (tuning.exit_code, [one.axes for one in tuning.ties]) == (0, [EQUAL])
    assert tuning.statement.startswith("No gain can be measured, since the default did not build")


@pytest.mark.parametrize("status", ["interrupted", "unfinished", "failed"])
def test_a_tuning_that_stopped_has_no_winner(status):
    tuning = confirmed(4.0, changes={"status": status})
    assert (tuning.best, tuning.ties) == (None, ())
    assert tuning.statement.startswith("No winner")


def test_where_higher_is_better_the_highest_wins():
    rate, objective = (
        replace(HOST_TIME, lower_is_better=False, unit="GB/s"),
        replace(OBJECTIVE, higher_is_better=True, unit="GB/s"),
    )
    race = raced((DEFAULT, 10.0), (LUCKY, 7.0), (GOOD, 20.0), metric=rate)
    confirmation = raced((DEFAULT, 10.0), (GOOD, 20.0), metric=rate)
    tuning = concluded(searched(SEARCH, objective=objective), race, confirmation)
    assert (tuning.best.axes, tuning.ties) == (GOOD, ())
    assert "x higher than the default" in tuning.statement
    assert ranking(tuning)[0].axes == DEFAULT


def test_times_of_different_nodes_are_ranked_by_their_controls():
    search = [
        worked(DEFAULT, 10.0, node="a", slurm_job="1", control_median=10.0),
        worked(LUCKY, 4.0, node="fast", slurm_job="2_0", control_median=5.0),
        worked(GOOD, 12.0, node="slow", slurm_job="2_1", control_median=30.0),
    ]
    assert search_values(search) == pytest.approx([10, 8, 4])
    assert [one.axes for one in ranking(searched(search))] == [GOOD, LUCKY, DEFAULT]


def test_an_axis_gets_no_credit_for_having_many_values():
    search = [
        worked(
            {"param.SEED": str(at), "define.A": str(at % 2), "define.B": str(at // 2 % 3)},
            (1 + 3 * (at % 2)) * (1 + 0.3 * (at // 2 % 3)),
        )
        for at in range(72)
    ]
    effects = axis_effects(searched(search))
    assert [effect.name for effect in effects] == ["define.A", "define.B", "param.SEED"]
    assert len(effects[2].levels) == 12

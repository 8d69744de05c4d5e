"""The choice of commits, on histories whose races are simulated."""

import pytest
from msgspec.structs import replace

from csperf.analysis.bisection.conclusion import concluded
from csperf.analysis.bisection.graph import MOST_SKIPPED
from csperf.report.bisection_summary import bisection_markdown, bisection_summary
from csperf.report.html.bisection_view import bisection_html, bisection_section, level_chart
from csperf.report.html.frame import render_page

from support.bisections import FakeRaces, linear

# A branch b1..b3 leaves at c1, and c4 merges it.
MERGED = linear(3) | {
    "b1": ("c1",),
    "b2": ("b1",),
    "b3": ("b2",),
    "c4": ("c3", "b3"),
    "c5": ("c4",),
}


def stages(bisection):
    return [race.stage for race in bisection.races]


@pytest.mark.parametrize("culprit", [1, 2, 31, 32, 33, 63, 64])
def test_64_commits_take_six_steps_and_a_confirmation(culprit):
    found = FakeRaces(linear(64), {f"c{culprit}": 1.05}).bisect()
    assert (found.finding, found.first_bad, found.candidates) == ("commit", f"c{culprit}", ())
    assert stages(found) == ["ends", *["step"] * 6, "confirmation"]
    assert found.races[-1].commits == (f"c{culprit - 1}", f"c{culprit}")
    assert found.ratio == found.races[-1].comparisons[0].ratio == pytest.approx(1.05, abs=0.005)
    assert all((int(it.commit[1:]) >= culprit) == (it.outcome == "bad") for it in found.steps)
    assert not found.several_steps


def test_noise_as_large_as_the_change_never_gets_a_wrong_commit_named():
    right = 0
    for seed in range(150):
        culprit = f"c{seed % 64 + 1}"
        found = FakeRaces(linear(64), {culprit: 1.05}, noise=0.06, seed=seed).bisect()
        assert {one.commit for one in found.culprits} <= {culprit}
        right += found.first_bad == culprit
    assert right >= 147


def test_a_larger_gap_takes_fewer_rounds():
    small, large = (FakeRaces(linear(64), {"c9": it}, noise=0.04).bisect() for it in (1.05, 3))
    assert {step.rounds for step in large.steps} == {6}
    assert min(step.rounds for step in small.steps) >= 10
    assert max(step.rounds for step in small.steps) >= 15


@pytest.mark.parametrize(
    ("ratio", "noise", "finding", "words"),
    [
        (1, 0.002, "no_change", "do not differ"),
        (1, 0.5, "unclear", "Raise --max-rounds"),
        (0.8, 0.002, "opposite", "Add --improvement"),
    ],
)
def test_it_stops_at_ends_that_are_no_worse(ratio, noise, finding, words):
    found = FakeRaces(linear(8), {"c3": ratio}, noise=noise).bisect(strict=True)
    assert (found.finding, found.first_bad, found.exit_code) == (finding, None, 6)
    assert stages(found) == ["ends"]
    assert words in found.statement


def test_the_advice_at_unclear_ends_is_one_that_can_help():
    found = FakeRaces(linear(8), {}, noise=0.5).bisect()
    fixed = replace(found, invocation=replace(found.invocation, options={"repeat": ("5",)}))
    assert "Raise --repeat to" in concluded(fixed).statement
    ends = replace(found.races[0], comparisons=(replace(found.ends, identical_builds=True),))
    assert "the same program" in concluded(replace(found, races=(ends,))).statement


@pytest.mark.parametrize(("ratio", "rate", "improvement"), [(0.8, 0, 1), (0.8, 1, 0), (1.2, 1, 1)])
def test_rates_and_improvements_go_the_other_way(ratio, rate, improvement):
    races = FakeRaces(linear(8), {"c3": ratio}, rate=bool(rate))
    assert races.bisect(improvement=bool(improvement)).first_bad == "c3"


@pytest.mark.parametrize("number", range(1, 7))
def test_it_recovers_from_a_wrong_step(number):
    honest = FakeRaces(linear(64), {"c22": 1.05}).bisect()
    step = honest.steps[number - 1]
    lie = 1.05 if step.outcome == "good" else 1 / 1.05
    found = FakeRaces(linear(64), {"c22": 1.05}, lies={number: {step.commit: lie}}).bisect()
    assert [one.commit for one in found.culprits] == [found.first_bad] == ["c22"]
    assert found.steps[number - 1].outcome != step.outcome
    assert found.steps[number - 1].overturned
    assert not any(step.overturned for step in honest.steps)


def test_a_confirmation_refuses_what_all_the_steps_agreed_on():
    lies = {number: {f"c{n}": 1.05 for n in range(2, 7)} for number in (1, 2, 3)}
    found = FakeRaces(linear(8), {"c7": 1.05}, lies=lies).bisect()
    confirmations = [race.commits for race in found.races if race.stage == "confirmation"]
    assert confirmations == [("c1", "c2"), ("c6", "c7")]
    assert found.first_bad == "c7"


def test_all_confirmations_share_one_chance_of_a_miss():
    races = FakeRaces(linear(16), {"c2": 1.2, "c7": 1.2, "c13": 1.2})
    races.bisect()
    misses = [1 - it.confidence for it in races.requests if it.stage == "confirmation"]
    assert len(misses) == 3
    assert sum(misses) < 0.05


def test_ends_that_differed_by_chance_get_no_commit_named():
    found = FakeRaces(linear(64), {}, lies={0: {"c64": 1.05}}).bisect()
    assert (found.finding, found.first_bad, found.culprits) == ("unconfirmed", None, ())


@pytest.mark.parametrize(
    "changes",
    [{"c5": 1.1, "c50": 1.3}, {"c5": 1.3, "c6": 1.1}, {"c9": 4, "c30": 1.2, "c60": 1.1}],
)
def test_several_steps_are_each_confirmed_and_the_largest_leads(changes):
    found = FakeRaces(linear(64), changes).bisect()
    assert [one.commit for one in found.culprits] == sorted(changes, key=changes.get, reverse=True)
    assert found.first_bad == found.culprits[0].commit
    assert found.several_steps
    assert found.statement.startswith("The change came in several steps")
    assert not any(step.overturned for step in found.steps)


def test_two_equal_steps_are_found_in_noise():
    changes = {"c10": 1.05, "c40": 1.05}
    tries = [FakeRaces(linear(64), changes, noise=0.03, seed=it).bisect() for it in range(30)]
    assert sum({one.commit for one in it.culprits} == set(changes) for it in tries) >= 28


def test_a_creeping_slowdown_blames_no_commit():
    found = FakeRaces(linear(64), {f"c{n}": 1.002 for n in range(1, 65)}).bisect()
    assert (found.finding, found.first_bad) == ("unconfirmed", None)
    assert "many small steps" in found.statement


def test_a_culprit_that_is_only_a_part_is_said_to_be():
    changes = {f"c{n}": 1.002 for n in range(1, 65)} | {"c20": 1.1}
    found = FakeRaces(linear(64), changes).bisect()
    assert (found.first_bad, found.several_steps, len(found.culprits)) == ("c20", True, 1)
    assert found.rest_confirmed


@pytest.mark.parametrize(("race", "lie", "word"), [(0, 1.15, "more"), (7, 1.15, "less")])
def test_a_ratio_that_moved_with_the_load_is_not_called_a_further_change(race, lie, word):
    """Race 0 is that of the ends, and race 7 the confirmation."""
    lies = {race: {"c22" if race else "c64": lie}}
    found = FakeRaces(linear(64), {"c22": 1.2}, lies=lies).bisect()
    assert (found.first_bad, found.several_steps, found.rest_confirmed) == ("c22", False, False)
    assert [race.commits for race in found.races[8:]] == [("c0", "c21"), ("c22", "c64")]
    assert found.statement.startswith("One commit is confirmed")
    assert f"The ends differed by {word}, but the other commits were not" in found.statement


def test_a_bisection_that_never_raced_the_rest_keeps_its_result():
    races = FakeRaces(linear(64), {"c22": 1.2}, lies={0: {"c64": 1.15}})
    found = races.bisect(tool_version="0.7.0")
    assert (len(found.races), found.finding, found.several_steps) == (8, "commit", True)
    assert found.rest_confirmed is None


@pytest.mark.parametrize("ratio", [1.2, 2])
@pytest.mark.parametrize("culprit", ["c1", "c4", "c9", "c11", "c13", "c16"])
def test_a_reverted_commit_is_not_blamed(culprit, ratio):
    changes = {"c2": 2, "c12": 0.5, culprit: ratio}
    found = FakeRaces(linear(16), changes).bisect(reverts={"c12": "c2"})
    assert [one.commit for one in found.culprits] == [found.first_bad] == [culprit]
    assert not any(step.overturned for step in found.steps)


def test_a_merged_commit_that_was_reverted_leaves_its_merge_unblamed():
    history = MERGED | {f"c{n}": (f"c{n - 1}",) for n in range(6, 11)}
    found = FakeRaces(history, {"b2": 2, "c8": 0.5, "c9": 2}).bisect(reverts={"c8": "b2"})
    assert [one.commit for one in found.culprits] == ["c9"]
    assert "b2 made such a change, but c8 reverts it." in found.statement


def test_a_revert_that_left_the_change_in_does_not_count():
    found = FakeRaces(linear(16), {"c2": 2}).bisect(reverts={"c12": "c2"})
    assert (found.first_bad, found.reverted) == ("c2", ())
    assert "The ends differ by less" not in found.statement


def test_a_culprit_that_exceeds_the_whole_is_said_to():
    found = FakeRaces(linear(16), {"c2": 2, "c12": 0.5, "c13": 1.2}).bisect()
    assert "The ends differ by less" in found.statement
    assert found.rest_confirmed


def test_a_good_end_that_was_not_measured_is_said_not_to_be():
    history = {"base": (), "c1": ("base",)}
    found = FakeRaces(history, {}).bisect(outside=("base",), merge_base="base")
    assert "c0 itself was not measured" in found.statement


def test_it_goes_round_commits_that_do_not_build():
    found = FakeRaces(linear(64), {"c50": 1.05}, broken=[f"c{n}" for n in range(10, 45)]).bisect()
    assert (found.first_bad, found.steps[0].outcome) == ("c50", "skipped")
    assert found.steps[0].reason.code == "build_failed"
    assert len(found.steps) < 14


@pytest.mark.parametrize("culprit", ["c4", "c5", "c6"])
def test_a_culprit_beside_skipped_commits_gives_candidates(culprit):
    found = FakeRaces(linear(10), {culprit: 1.05}, broken=["c4", "c5"]).bisect()
    assert (found.finding, found.first_bad) == ("candidates", None)
    assert found.candidates == ("c4", "c5", "c6")
    assert found.races[-1].commits == ("c3", "c6")
    assert found.ratio == pytest.approx(1.05, abs=0.005)


def test_a_long_row_of_broken_commits_is_not_tried_one_by_one():
    broken = [f"c{n}" for n in range(100, 400)]
    found = FakeRaces(linear(500), {"c250": 1.05}, broken=broken).bisect()
    assert found.candidates == (*broken, "c400")
    assert len(found.steps) <= 2 * 9 + MOST_SKIPPED


def test_it_follows_a_merge_into_its_branch():
    found = FakeRaces(MERGED, {"b2": 1.05}).bisect()
    assert (found.first_bad, found.culprits[0].merged_by) == ("b2", "c4")
    assert [race.commits for race in found.races if race.stage == "branch"] == [("c1", "b3")]
    assert not found.several_steps


def test_a_branch_is_not_blamed_for_lacking_a_later_speed_up():
    history = {"old": (), "c0": ("old",), "b1": ("old",), "b2": ("b1",), "c1": ("c0", "b2")}
    races = FakeRaces(history, {"c0": 0.5, "b2": 1.05})
    assert races.bisect(outside=("old", "c0")).first_bad == "b2"


def test_a_merge_is_named_if_its_branch_alone_is_no_slower():
    found = FakeRaces(MERGED, {"c4": 1.05}).bisect()
    assert found.first_bad == "c4"
    assert "It is a merge" in found.statement


def test_a_merge_is_not_named_if_its_branch_cannot_be_measured():
    found = FakeRaces(MERGED, {"b2": 1.05}, broken=["b3"]).bisect()
    assert (found.first_bad, found.candidates) == (None, ("b1", "b2", "b3", "c4"))


@pytest.mark.parametrize("culprit", ["a1", "b1", "b2", "b3", "c2", "d1"])
def test_it_follows_a_branch_that_merged_the_main_line_and_an_octopus(culprit):
    history = linear(2) | {"b1": ("c0",), "b2": ("b1", "c2"), "a1": ("b1",), "b3": ("b2", "a1")}
    history |= {"d1": ("c1",), "c3": ("c2", "b3", "d1")}
    assert FakeRaces(history, {culprit: 1.05}).bisect().first_bad == culprit


def test_the_good_end_may_be_on_the_merged_side():
    history = {"old": (), "c0": ("old",), "m1": ("old",), "m2": ("m1",), "c1": ("m2", "c0")}
    assert FakeRaces(history, {"m1": 1.05}).bisect(outside=("old", "c0")).first_bad == "m1"


def test_a_resumed_search_measures_only_what_is_left():
    whole = FakeRaces(linear(64), {"c22": 1.05}).bisect()
    again = FakeRaces(linear(64), {"c22": 1.05})
    assert again.bisect(saved=whole.races[:4]).first_bad == "c22"
    assert [it.commits for it in again.requests] == [race.commits for race in whole.races[4:]]


def test_an_interrupted_search_names_no_commit():
    whole = FakeRaces(linear(64), {"c5": 1.1, "c50": 1.3}).bisect()
    stopped = concluded(replace(whole, status="interrupted", races=whole.races[:-1]))
    assert (stopped.first_bad, stopped.finding, stopped.ratio) == (None, None, None)
    assert [one.commit for one in stopped.culprits] == ["c50"]
    assert stopped.statement.startswith("No commit is named: the bisection was interrupted")


@pytest.mark.parametrize(
    ("changes", "broken", "shown"),
    [
        ({}, [], "do not differ"),
        ({"b2": 1.2, "c2": 1.1}, [], "merged by"),
        ({"c2": 1.2}, ["c2"], "it does not build"),
    ],
)
def test_every_report_tells_it_and_keeps_a_subject_as_text(changes, broken, shown):
    found = FakeRaces(MERGED, changes, broken).bisect()
    found = replace(found, commits=tuple(replace(it, subject="<i>\x1b[2J") for it in found.commits))
    terminal = " ".join(bisection_summary(found))
    markup = bisection_markdown(found), bisection_html(found)
    markup += (render_page("fake", [bisection_section(found)]),)
    assert all(shown in text and "\x1b[2J" not in text for text in (terminal, *markup))
    assert not any("<i>\\" in text for text in markup)


def test_the_chart_has_a_dot_for_each_probe_and_both_ends():
    found = FakeRaces(linear(64), {"c22": 1.5}).bisect()
    _, good, bad = level_chart(found).marks
    levels = [[round(float(tip.split()[-1]), 1) for _, tip in it.tips] for it in (good, bad)]
    assert levels == [[1.0] * 4, [1.5] * 4]

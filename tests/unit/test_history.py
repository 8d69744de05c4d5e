"""From observations to series, change points and the gate."""

import math
import random
from statistics import median

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from csperf.analysis.history.ordering import in_order
from csperf.analysis.history.schedule import standing_of
from csperf.analysis.history.wording import mark_words
from csperf.model.history import Mark
from csperf.model.observation import Hardware, Quantity, Revision, Setting
from csperf.report.history_summary import sparkline

from support.histories import (
    DAY,
    SETTING,
    START,
    absolute,
    all_series,
    commit,
    night,
    noisy,
    one_series,
    raced,
    revision,
)
from support.replay import NOISE


def found(series):
    return [(change.kind, change.index) for change in series.changes]


def holds(change, ratio):
    return change.ratio_ci[0] < ratio < change.ratio_ci[1]


def against_one_base(levels, **criteria):
    ratios = noisy(levels, 0.005)
    return one_series([raced(at, -9, ratio) for at, ratio in enumerate(ratios)], **criteria)


def against_parents(steps, seed=0, **criteria):
    ratios = noisy(steps, 0.005, seed)
    return one_series([raced(at, at - 1, ratio) for at, ratio in enumerate(ratios)], **criteria)


def with_flags(flags):
    return replace(SETTING, asked=(("flags", flags),))


def test_a_step_has_its_size_interval_and_commits():
    series = absolute(noisy([10] * 20 + [12] * 20, 0.01))
    (change,) = series.changes
    assert (change.index, change.worse, change.recent) == (20, True, False)
    assert holds(change, 1.2)
    assert (change.from_commit, change.to_commit) == (commit(19), commit(20))
    assert change.statement.startswith("Slower on 2026-01-21: +")


def test_six_nights_show_a_large_step():
    assert found(absolute(noisy([1, 1, 1, 2, 2, 2], 0.02))) == [("step", 3)]


def test_the_range_of_commits_allows_for_doubt_about_the_place():
    (change,) = absolute([*noisy([1] * 10, 0.01), 1.05, *noisy([1.1] * 10, 0.01, 1)]).changes
    assert (change.from_commit, change.to_commit) == (commit(9), commit(11))


@pytest.mark.parametrize("noise", NOISE)
def test_recorded_noise_gives_few_changes(noise):
    generator, times = random.Random(0), NOISE[noise]
    starts = [generator.randrange(len(times) - 15) for _ in range(5000)]
    medians = [median(times[at : at + 15]) for at in starts]
    assert sum(len(absolute(medians[at::50]).changes) for at in range(50)) <= 10


@pytest.mark.parametrize("slow", [[15], [15, 16], [0], [29], [28, 29]])
def test_one_or_two_slow_nights_are_no_change(slow):
    series = absolute(noisy([1 + (at in slow) for at in range(30)], 0.01), fail_above=0.05)
    assert series.changes == ()
    assert series.gate == ("undecided" if 29 in slow else "pass")
    assert (series.unconfirmed and series.unconfirmed.index) == (slow[0] if 29 in slow else None)


def test_a_gap_shifts_no_index():
    values = noisy([1] * 10 + [2] * 10, 0.005)
    values[3] = values[10] = None
    series = absolute(values)
    assert [at for at, point in enumerate(series.points) if point.value is None] == [3, 10]
    assert found(series) == [("step", 11)]
    assert (series.changes[0].from_commit, series.changes[0].to_commit) == (commit(9), commit(11))
    assert sparkline(series, 40) == "▁▁▁x▁▁▁▁▁▁x█████████"


@pytest.mark.parametrize(("nights", "rate"), [(100, 1.001), (30, 1.005)])
def test_a_creep_is_one_change_and_no_staircase(nights, rate):
    (change,) = against_one_base([rate**at for at in range(nights)]).changes
    assert change.kind == "creep"
    assert change.ratio == pytest.approx(rate ** (nights - 1), abs=0.015)


def test_a_step_stands_out_of_a_creep():
    series = against_one_base([1.001**at * (1.1 if at >= 50 else 1) for at in range(100)])
    assert [change.index for change in series.changes if change.kind == "step"] == [50]


def test_any_difference_of_an_exact_metric_is_confirmed_at_once():
    size = Quantity("code_size", "bytes")
    nights = [night(at, value, quantity=size) for at, value in enumerate([100, 100, 100, 110])]
    series = one_series(nights, fail_above=0.05)
    assert (found(series), series.gate) == ([("step", 3)], "fail")


def test_ratios_are_free_of_the_machines_drift():
    ratios, medians = noisy([1] * 20 + [1.03] * 20, 0.005), noisy([10] * 40, 0.2, 1)
    nights = [replace(raced(at, -9, ratios[at]), value=medians[at]) for at in range(40)]
    series = one_series(nights)
    assert (series.basis, found(series)) == ("ratios", [("step", 20)])
    assert [point.value for point in series.points] == pytest.approx(ratios)
    assert [point.median for point in series.points] == medians


def test_ratios_against_the_parent_multiply():
    series = against_parents([1] * 10 + [1.1] + [1] * 10)
    assert found(series) == [("step", 10)]
    assert series.points[-1].value == pytest.approx(math.prod(p.ratio for p in series.points))


def test_the_random_walk_of_a_chain_is_no_creep_and_widens_its_interval():
    every = [against_parents([1] * 200, seed) for seed in range(10)]
    assert max(abs(series.points[-1].value - 1) for series in every) > 0.1
    assert [c for series in every for c in series.changes if c.kind == "creep"] == []
    low, high = every[0].points[-1].value_ci
    assert math.log(high / low) == pytest.approx(2 * 1.96 * 0.005 * math.sqrt(200))


def test_a_chain_shows_a_creep_that_no_night_does():
    series = against_parents([1.005] * 50, fail_above=0.1)
    (change,) = series.changes
    assert (change.kind, series.gate) == ("creep", "fail")
    assert holds(change, 1.005**50)


def test_repeated_nights_on_one_commit_count_once():
    nights = [raced(0, -1, 1), raced(1, 0, 1.2), raced(4, 1, 1)]
    nights += [raced(at, 0, 1.2, revision=revision(1)) for at in (2, 3)]
    series = one_series(nights)
    assert [point.value for point in series.points] == pytest.approx([1, 1.2, 1.2, 1.2, 1.2])
    assert found(series) == [("step", 1)]


def test_a_commit_raced_against_itself_does_not_dilute_the_next_step():
    nights = [raced(0, -1, 1), raced(1, 0, 1, revision=revision(0)), raced(2, 0, 1.2)]
    (change,) = one_series(nights).changes
    assert (change.index, change.ratio) == (2, pytest.approx(1.2))


def test_a_missing_link_is_said_and_keeps_the_gate_from_passing():
    nights = [raced(at, at - 1, 1.2 if at == 10 else 1) for at in range(0, 60, 2)]
    series = one_series(nights, fail_above=0.05)
    assert (series.missing_links, series.gate) == (29, "undecided")
    assert "no ratio spans" in series.gate_reason
    assert (series.changes[0].from_commit, series.changes[0].to_commit) == (commit(9), commit(10))


@pytest.mark.parametrize(("new_base", "missing_links"), [(12, 0), (-5, 1)])
def test_a_moved_base_is_marked_and_is_no_change(new_base, missing_links):
    ratios = noisy([1.3] * 15 + [1] * 15, 0.005)
    series = one_series([raced(at, -9 if at < 15 else new_base, ratios[at]) for at in range(30)])
    assert (series.changes, series.missing_links) == ((), missing_links)
    assert [(mark.index, mark.field) for mark in series.marks] == [(15, "base")]
    assert series.points[-1].value == pytest.approx(1.3, abs=0.03)


def test_a_step_on_the_night_that_the_base_moved_is_found():
    ratios = noisy([1.3] * 15 + [1.1] * 15, 0.005)
    series = one_series([raced(at, -9 if at < 15 else 12, ratios[at]) for at in range(30)])
    assert found(series) == [("step", 15)]
    assert series.changes[0].from_commit == commit(14)


def test_a_ratio_with_no_interval_confirms_nothing():
    series = one_series([raced(at, at - 1, 1.3, None) for at in range(3)], fail_above=0.05)
    assert (series.changes, series.gate) == ((), "undecided")


@pytest.mark.parametrize(
    ("levels", "deviation", "gate"),
    [
        ([1] * 30 + [1.2] * 4, 0.005, "fail"),
        ([1] * 30 + [1.2] * 11, 0.005, "pass"),
        ([1] * 30 + [0.8] * 4, 0.005, "pass"),
        ([1] * 30 + [1.03] * 8, 0.005, "pass"),
        ([1] * 30 + [1.05] * 8, 0.005, "undecided"),
        ([1] * 30 + [1.2] * 4 + [1] * 4, 0.005, "pass"),
        ([1] * 30 + [0.5] * 4 + [0.7] * 4, 0.005, "fail"),
        ([1] * 30 + [1.04] * 4 + [1.08] * 4, 0.002, "fail"),
        ([1, 1.03] * 20 + [1.075], 0, "undecided"),
        ([1] * 40, 0.1, "undecided"),
        ([1] * 3, 0.005, "undecided"),
    ],
)
def test_the_gate(levels, deviation, gate):
    assert absolute(noisy(levels, deviation), fail_above=0.05).gate == gate


@pytest.mark.parametrize("last", [None, 0.0])
def test_the_gate_does_not_pass_a_night_with_nothing_to_judge(last):
    assert absolute([*noisy([1] * 30, 0.005), last], fail_above=0.05).gate == "undecided"


def test_a_rate_that_falls_is_worse():
    rate = Quantity("speed", "MB/s", higher_is_better=True)
    values = noisy([10] * 20 + [8] * 4, 0.01)
    series = one_series([night(*it, quantity=rate) for it in enumerate(values)], fail_above=0.1)
    assert (series.changes[0].worse, series.gate) == (True, "fail")


def test_a_value_printed_in_another_unit_is_no_change():
    units = [(2.0, "s")] * 5 + [(2000.0, "ms")] * 5
    nights = [night(at, v, quantity=Quantity("t", unit)) for at, (v, unit) in enumerate(units)]
    series = one_series(nights)
    assert (series.unit, {point.value for point in series.points}) == ("ms", {2000})


def test_unlike_machines_are_joined_only_on_request():
    other = Setting(Hardware("other", "", "another machine"), SETTING.asked)
    nights = [night(at, 1 + at // 10, setting=other if at >= 10 else SETTING) for at in range(20)]
    assert [(it.hosts, it.changes) for it in all_series(nights)] == [(10, ()), (10, ())]
    (change,) = one_series(nights, join_machines=True).changes
    assert "machine from a machine to another machine" in change.statement


def test_only_lasting_hosts_are_marked():
    assert absolute([1] * 12).marks == ()
    nights = [night(at, 1, host="ab"[at // 6]) for at in range(12)]
    assert one_series(nights).marks == (Mark(6, "host", "a", "b"),)


def test_flags_that_change_are_a_mark_and_flags_that_alternate_are_variants():
    once = [night(at, 1 + at // 5, setting=with_flags(f"-O{at // 5}")) for at in range(10)]
    (change,) = one_series(once).changes
    assert "may be the cause: flags from -O0 to -O1" in change.statement
    both = [night(at, 1 + at % 2, setting=with_flags(f"-O{at % 2}")) for at in range(10)]
    assert [it.name for it in all_series(both)] == ["n (flags -O0)", "n (flags -O1)"]


def test_failed_builds_make_no_variant_of_their_own():
    failed = replace(SETTING, asked=(("sources", "n.c"),))
    nights = [night(at, 1) if at % 3 else night(at, None, setting=failed) for at in range(12)]
    assert len(one_series(nights).points) == 12


def test_a_failed_night_is_no_gap_in_a_benchmark_that_was_removed_long_before():
    nights = [night(0, 1, case="removed"), night(30, 1, case="kept"), night(31, None)]
    assert [len(series.points) for series in all_series(nights)] == [1, 2]


def test_a_failed_race_is_no_gap_in_the_runs_of_the_same_name():
    failed = night(1, None, setting=replace(SETTING, asked=(("against", "v1"),)))
    found = all_series([night(0, 1), raced(0, -1, 1), failed, night(2, None), night(3, None)])
    assert {it.basis: len(it.points) for it in found} == {"absolute": 3, "ratios": 2}


def test_a_sparkline_of_a_year_shows_the_last_nights_step():
    assert sparkline(absolute([1] * 361 + [2] * 4), 10) == "▁" * 9 + "█"


def test_a_mark_of_long_flags_gives_only_what_differs():
    mark = Mark(1, "flags", "-Wall " * 30 + "-O2", "-Wall " * 30 + "-O3")
    assert mark_words(mark) == "flags from ... -O2 to ... -O3"


def test_a_change_on_one_commit_gets_no_bisection():
    nights = [night(at, 1 + at // 5, revision=revision(0)) for at in range(10)]
    (change,) = one_series(nights).changes
    assert change.bisect is None
    assert "no commit is the cause" in change.statement


def test_commits_order_the_points_whenever_they_were_measured():
    series = one_series([night(at, 1, time=START + (100 - at) * DAY) for at in range(4)])
    assert [point.commit for point in series.points] == [commit(at) for at in range(4)]
    assert series.points[1].committed_utc.startswith("2026-01-02")


@pytest.mark.parametrize("clock", [0, -1])
def test_a_parent_comes_first_whatever_the_dates(clock):
    nights = [
        night(9 - at, 1, revision=Revision(commit(at), START + clock * at, (commit(at - 1),)))
        for at in reversed(range(5))
    ]
    assert [it.commit for it in in_order(nights, {}, {})] == [commit(at) for at in range(5)]


_ANY_NIGHT = st.tuples(
    st.integers(0, 12),
    st.none() | st.integers(-2, 12),
    st.sampled_from([None, 0.0, 1e-9, 1.0, 1.0, 1.01, 3.0, 1e12]),
    st.sampled_from([None, 0.0, 0.01]),
)


@settings(max_examples=100)
@given(st.lists(_ANY_NIGHT, min_size=1, max_size=30), st.booleans())
def test_any_nights_give_sound_series(drawn, has_one_base):
    nights = [
        night(at, value, revision=revision(number))
        if base is None or not value
        else raced(at, -9 if has_one_base else base, value, error, revision=revision(number))
        for at, (number, base, value, error) in enumerate(drawn)
    ]
    for series in all_series(nights, fail_above=0.05):
        assert series.gate is not None
        for change in series.changes:
            assert series.points[change.index].value is not None
            assert 0 < change.ratio_ci[0] <= change.ratio <= change.ratio_ci[1] < math.inf


def test_choices_that_were_measured_one_after_the_other_on_the_same_commits_are_variants():
    nights = [
        night(at, 1 + level, setting=with_flags(f"-O{level}"), time=START + (9 * level + at) * DAY)
        for level in (0, 1)
        for at in range(4)
    ]
    assert [it.name for it in all_series(nights)] == ["n (flags -O0)", "n (flags -O1)"]


def test_a_step_between_noisy_races_is_no_creep():
    ratios = [0.96, 1.02, 0.83, 1.03, 1.87, 1.85, 1.82]
    errors = [0.14, 0.21, 0.165, 0.12, 0.157, 0.09, 0.015]
    series = one_series([raced(at, -9, ratios[at], errors[at]) for at in range(7)])
    assert found(series) == [("step", 4)]
    assert series.changes[0].to_commit == commit(4)


@pytest.mark.parametrize(("nights_since", "index"), [(0, 20), (9, 20), (10, None)])
def test_a_race_that_stopped_early_stays_in_sight_while_it_is_recent(nights_since, index):
    nights = [raced(at, at - 1, 1) for at in range(21 + nights_since)]
    nights[20] = raced(20, 19, 1.03, 0.01)
    series = one_series(nights)
    assert (series.changes, series.unconfirmed and series.unconfirmed.index) == ((), index)
    again = one_series([*nights, replace(nights[20], time=START + 99 * DAY)])
    assert (found(again), again.unconfirmed) == ([("step", 20)], None)


@pytest.mark.parametrize(
    ("days", "newest", "standing"),
    [
        ([0, 1, 2], 2.9, "current"),
        ([0, 1, 2], 2.95, "overdue"),
        ([0, 7, 14], 20, "current"),
        ([0, 7, 14], 22, "overdue"),
        ([0, 3, 4, 5, 6, 7], 9, "current"),
        ([0, 0.01, 0.02], 0.3, "current"),
        ([0, 1, 2], 17, "ended"),
    ],
)
def test_a_series_is_overdue_by_its_own_pace(days, newest, standing):
    assert standing_of([day * DAY for day in days], newest * DAY) == standing

"""What the pages say. tests/cli/test_report.py has how they look and behave in a browser."""

import re

import pytest
from msgspec.structs import replace

from csperf.model.comparison import Exclusion, Scaling
from csperf.model.criteria import Criteria
from csperf.model.launch import Launch
from csperf.model.layouts import PairLayouts
from csperf.model.plan import MetricChoice, StoredPlan
from csperf.model.record import Notice
from csperf.model.scaling import ScalingCurve, ScalingPoint
from csperf.model.suite import Member
from csperf.report.html.comparison_view import comparison_view
from csperf.report.html.evidence import device_evidence
from csperf.report.html.headlines import comparison_headline, suite_headline
from csperf.report.html.labels import Origin, distinct_names
from csperf.report.html.notebook import notebook_html
from csperf.report.html.page import render
from csperf.report.html.run_view import run_view
from csperf.report.html.scaling_charts import scaling_charts
from csperf.report.html.suite_view import suite_view
from csperf.report.html.tables import Cell
from csperf.store.saved import Loaded

from support.pages import (
    CONFIGURATIONS,
    compared,
    member,
    night,
    saved_run,
    suite_of,
    with_pairs,
)

BY_LAYOUT = PairLayouts(count=1, as_linked_ratio=0.9, spread=None, note="it may be layout")


def findings(view):
    return {it.label: (it.tone, it.finding) for it in view.evidence}


def texts(row):
    return [cell.text for cell in row]


def test_one_pair_leads_with_its_statement_and_says_it_once():
    comparison = compared(10, 5)
    view = comparison_view(comparison, ())
    assert (view.headline.tone, view.headline.text) == ("good", comparison.comparisons[0].statement)
    assert findings(view)["Answer"] == ("good", "outputs match")
    assert render([Loaded((), comparison)]).count("2.000x faster") == 1


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"output_parity": "unchecked", "caveats": ()}, "the answer was unchecked"),
        ({"caveats": ("killed_children",)}, "a child process that csperf killed"),
        ({"layouts": BY_LAYOUT}, "may be code layout"),
        ({"output_parity": "mismatch"}, "3 with a different answer"),
        ({"verdict": "inconclusive", "ratio_ci": None}, "too few rounds"),
    ],
)
def test_a_doubt_stands_in_the_headline_and_nothing_is_green(changes, said):
    comparison = with_pairs(compared(10, 9, 8, 7), **changes)
    view, suite = comparison_view(comparison, ()), suite_view(suite_of([member("a", comparison)]))
    for headline, table in (
        (view.headline, view.details.table),
        (suite.headline, suite.tables[0][1]),
    ):
        assert (headline.tone, said in headline.text) == ("warn", True)
        assert "good" not in {cell.tone for row in (*table.totals, *table.rows) for cell in row}


def test_a_doubt_of_only_some_is_counted_and_marked_in_their_cells():
    members = [
        member("sure", compared(10, 9, 8)),
        member("doubted", with_pairs(compared(10, 9, 5), layouts=BY_LAYOUT)),
    ]
    view = suite_view(suite_of(members))
    assert view.headline.text.endswith("4 faster; but the difference may be code layout in 2 of 4.")
    assert re.fullmatch(r"Largest gain: doubted .*; may be layout\).", view.headline.notes[0])
    table = view.tables[0][1]
    marked = {row[0].text: "may be layout" in row[-1].note for row in table.rows}
    assert (marked, table.totals[0][-1].tone) == ({"sure": False, "doubted": True}, "warn")


def test_a_wrong_answer_a_failed_gate_and_an_interruption_are_in_the_headline():
    wrong = comparison_view(compared(10, 1, 10, wrong=[CONFIGURATIONS[1]]), ())
    assert (wrong.headline.tone, "1 invalid, 1 same" in wrong.headline.text) == ("bad", True)
    assert "no speed claim" in wrong.headline.notes[0]
    assert findings(wrong)["Answer"] == ("bad", "differs in 1 of 2")
    gated = replace(with_pairs(compared(10, 12), gate="fail"), criteria=Criteria(fail_above=0.05))
    assert comparison_headline(gated).notes[0].startswith("Gate failed")
    stopped = comparison_headline(replace(compared(10, 5), stop_reason="interrupted"))
    assert (stopped.tone, stopped.notes) == ("warn", ["It was interrupted after 21 rounds."])


def test_a_wide_interval_is_no_good_evidence_even_with_a_verdict():
    narrow, wide = compared(10, 1), with_pairs(compared(10, 1), ratio_ci=(0.05, 0.2))
    assert findings(comparison_view(narrow, ()))["Noise"][0] == "good"
    assert findings(comparison_view(wide, ()))["Noise"] == ("neutral", "±100%")


@pytest.mark.parametrize(
    ("outcomes", "expected"),
    [
        (["gpu", "gpu"], ("good", "proven on a GPU")),
        (["not_applicable", "gpu"], ("good", "proven on a GPU in 1 of 2")),
        (["gpu", "cpu_device"], ("neutral", "a CPU device, not a GPU in 1 of 2")),
        (["gpu", "incomplete"], ("bad", "not proven in 1 of 2")),
        (["not_applicable"], ("neutral", "none claimed")),
    ],
)
def test_only_a_proven_gpu_is_called_one(outcomes, expected):
    found = device_evidence(outcomes, [])
    assert (found.tone, found.finding) == expected


def test_a_suite_has_a_matrix_with_the_worst_first():
    times = {"gain": (10, 5, 6, 7), "small": (10, 11, 9, 10), "large": (10, 9, 20, 10)}
    members = [member(name, compared(*each)) for name, each in times.items()]
    members.append(Member(name="broken", status="failed", exit_code=1, error=Notice("x", "why\n.")))
    view = suite_view(suite_of(members))
    (_, troubles), (_, matrix) = view.tables
    assert (view.headline.tone, "3 ok, 1 failed" in view.headline.text) == ("bad", True)
    assert texts(troubles.rows[0]) == ["broken", "failed", "why"]
    titles = ["benchmark", "gcc -O1 (baseline)", "gcc -O3", "clang -O1", "clang -O3"]
    assert [column.title.replace("'", "") for column in matrix.columns] == titles
    assert [row[0].text for row in matrix.rows] == ["large", "small", "gain"]
    assert texts(matrix.rows[0][1:]) == ["10.00 ms", "0.900 faster", "2.000 slower", "1.000 same"]
    assert matrix.totals[0][3].text == f"{(0.6 * 0.9 * 2) ** (1 / 3):.3f} slower"


def test_for_a_rate_the_lowest_ratio_is_the_worst():
    members = [
        member(name, with_pairs(compared(10, time), higher_is_better=True, verdict="slower"))
        for name, time in (("little", 9), ("much", 5))
    ]
    suite = suite_of(members)
    assert [row[0].text for row in suite_view(suite).tables[0][1].rows] == ["much", "little"]
    assert "Largest loss: much" in " ".join(suite_headline(suite).notes)


def test_a_warning_of_many_benchmarks_is_given_once():
    busy = (Notice("busy_machine", "Other work ran."),)
    suite = suite_of([member(f"b{at}", compared(10, 9), warnings=busy) for at in range(30)])
    assert findings(suite_view(suite))["Noise"][0] == "warn"
    for page in (render([Loaded((), suite=suite)]), notebook_html(None, (), (), suite)):
        assert (page.count("Other work ran."), "26 more" in page) == (1, True)


def test_charts_and_the_headline_are_of_the_metric_that_was_asked_for():
    plan = StoredPlan(name="fake", backend="cpu", metrics=(MetricChoice(name="peak_memory"),))
    launches = tuple(
        Launch(role="trial", wall_time_ms=1.0, peak_rss_bytes=n << 20) for n in range(1, 8)
    )
    saved = saved_run([], plan=plan, launches=launches)
    view = run_view(saved)
    assert view.headline.text == "Median peak memory: 4.0 MiB (1.0 MiB to 7.0 MiB)."
    assert view.details.charts[0].y.label == "peak memory (MiB)"
    comparison = with_pairs(compared(10, 9), metric="peak_memory")
    (chart,) = comparison_view(comparison, [saved, saved]).details.trials
    assert chart.x.label == "peak memory (MiB)"


def test_a_run_that_does_not_stand_has_no_time_in_its_headline():
    saved = replace(saved_run(range(10, 20)), exclusion=Exclusion("it was wrong"))
    view = run_view(saved)
    assert (view.headline.tone, view.headline.text, view.headline.notes) == (
        "bad",
        "Its time does not stand: it was wrong.",
        [],
    )
    assert findings(view)["Answer"][0] == "bad"


def test_drift_is_in_a_runs_headline():
    saved = saved_run(range(10, 20))
    drifting = replace(saved.summary, warnings=(Notice("drift", "They rose."),))
    headline = run_view(replace(saved, summary=drifting)).headline
    assert (headline.tone, headline.text.endswith("; but times drifted.")) == ("warn", True)


def test_nights_of_one_name_are_dated_and_in_order():
    page = render([night(day) for day in (6, 1, 2, 3, 4, 5)])
    assert "<title>fake: 6 runs, 2026-03-01 to 2026-03-06 ·" in page
    assert re.findall(r'href="#run-\d">fake, 2026-03-0(\d)<', page) == [*"123456"]
    assert "csperf history" in page


def test_of_many_results_each_has_its_headline_and_the_latest_their_details():
    results = [
        Loaded((), replace(compared(10, 5), started_utc=f"2026-03-{day:02}T02:00:00"))
        for day in range(1, 21)
    ]
    page = render(results)
    assert "<title>race: 20 comparisons, 2026-03-01 to 2026-03-20 ·" in page
    assert page.count('data-name="finding"') == 20
    assert re.findall(r"<summary>race, 2026-03-(\d\d)", page) == [
        f"{n:02}" for n in range(20, 8, -1)
    ]


def test_dates_are_as_fine_as_it_takes():
    moments = ("2026-03-01T02:00:00", "2026-03-01T03:00:00", "2026-03-01T03:00:00")
    origins = [Origin("n", moment, "abc1234") for moment in moments]
    assert distinct_names([*origins, Origin("m", moments[0])]) == [
        *("n, 2026-03-01 02:00", "n, 2026-03-01 03:00", "n, 2026-03-01 03:00 #2", "m")
    ]
    assert distinct_names([Origin("n", commit=it) for it in "ab"]) == ["n, a", "n, b"]


def test_a_speed_up_with_another_answer_is_not_drawn():
    points = tuple(
        ScalingPoint(
            threads=threads,
            variant=str(threads),
            speedup=speedup,
            speedup_ci=None,
            efficiency=speedup / threads,
            efficiency_ci=None,
            more_threads_than_cores=False,
            caveats=("different_answer",) * (threads == 4),
        )
        for threads, speedup in ((1, 1.0), (2, 1.5), (4, 9.0))
    )
    curve = ScalingCurve(name="", metric="host_time", points=points)
    charts = scaling_charts(Scaling(axis="t", series={}, comparisons=(), curves=(curve,)))
    assert [[tip for mark in it.marks for _, tip in mark.tips] for it in charts] == [
        ["1 thread: 1.00x", "2 threads: 1.50x"],
        ["1 thread: 100%", "2 threads: 75%"],
    ]


def test_figures_sort_across_units():
    ordered = ("-1.5 ms", "999.0 ns", "858.5 µs", "~2 ms", "1,200 ms", "1.300 s")
    figures = [Cell(text).figure for text in ordered]
    assert figures == sorted(set(figures))
    assert Cell("900 B").figure < Cell("1.0 KiB").figure < Cell("1.0 MiB").figure

"""The HTML report, in headless Chromium."""

import json
import random

import pytest
from msgspec.structs import replace

from csperf.model.record import Notice
from csperf.model.suite import Member
from csperf.report.html.page import render
from csperf.store.saved import Loaded
from csperf.workflows.saved.loading import load

from support import FIXTURES
from support.foreign import hyperfine_2
from support.pages import compared, member, suite_of
from support.suites import benchmark
from support.tunings import raced, won, worked

pytestmark = pytest.mark.needs("chromium")

(SAXPY,), (RACE,) = FIXTURES.glob("format-1/saxpy*"), FIXTURES.glob("format-1/*compare*")


def unfold(page):
    page.locator("details").evaluate_all("all => all.forEach(it => it.open = true)")


@pytest.fixture
def show(csperf, browser):
    def open_report(*results, width=1000, **settings):
        assert csperf("visualize", *results).stdout == "report_written=results/report.html\n"
        page = browser.new_page(viewport={"width": width, "height": 800}, **settings)
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto((csperf.directory / "results/report.html").as_uri())
        assert len(requests) == 1
        return page

    return open_report


def test_a_device_run_leads_with_its_proof_and_has_every_part(show):
    page = show(SAXPY)
    unfold(page)
    assert "a CPU device, not a GPU" in page.locator(".headline").first.inner_text()
    assert len(page.locator("figcaption").all()) >= 5
    labels = " ".join(page.locator(".x-label, .y-label").all_inner_texts())
    assert all(
        label in labels for label in ("host clock (ms)", "device clock (", "since the launch began")
    )
    text = page.inner_text("body")
    assert all(
        part in text for part in ("kernel: saxpy, 10 in", "copy: write", "warm-ups", "csperf rerun")
    )
    assert "saxpy" in page.inner_text("table.kernels")


def test_a_comparison_leads_with_its_verdict(show):
    page = show(RACE)
    verdict = json.loads((RACE / "comparison.json").read_text())["comparisons"][0]["statement"]
    assert verdict in page.locator(".headline").first.inner_text()
    assert all(part in page.inner_text("body") for part in ("ratio (lower", "What differs", "-O0"))


def test_a_sweep_has_curves(csperf, show):
    folder = csperf(
        "compare",
        "--repeat=10",
        "--metric=n=(\\d+)",
        "echo 50",
        "echo {n}",
        "--vary=param.n=1,1000",
    ).folder
    page = show(folder)
    assert "overtakes" in page.locator(".headline").first.inner_text()
    assert (
        page.locator("figure", has_text="Medians along param.n").locator("path.line").count() == 2
    )


def test_a_suite_gives_each_verdict_and_their_mean(csperf, show):
    commands = {"up": ["echo", "{s}"], "<b id='mark'>": ["expr", "15", "-", "{s}"]}
    text = "[defaults]\nmetric = 'score=([0-9]+)'\n" + "".join(
        benchmark(name, command=words, vary="{ param.s = [1, 8] }")
        for name, words in commands.items()
    )
    page = show(csperf("suite", csperf.write("s.toml", text)).folder, width=360)
    assert "2.000 (2.000 - 2.000), slower" in page.locator(".headline").first.inner_text()
    names, verdicts = (
        page.locator("table").first.locator(f"td[data-name={name}]").all_inner_texts()
        for name in ("benchmark", "verdict")
    )
    assert (names, verdicts) == (["up", "<b id='mark'>"], ["slower", "faster"])
    assert page.locator("#mark").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


@pytest.mark.parametrize(("scheme", "is_dark"), [("light", False), ("dark", True)])
def test_it_fits_a_phone_in_both_schemes_and_prints_light(show, scheme, is_dark):
    page = show(SAXPY, RACE, width=360, color_scheme=scheme)

    def is_dark_now():
        return page.evaluate(
            "parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128"
        )

    assert page.evaluate("document.documentElement.scrollWidth") <= 360
    assert is_dark_now() == is_dark
    page.emulate_media(media="print")
    assert not is_dark_now()


def test_a_tick_at_the_end_of_its_axis_fits_a_phone(show):
    page = show(SAXPY, RACE, width=360)
    unfold(page)
    page.locator(".x-tick").evaluate_all("ticks => ticks.forEach(t => t.style.left = '100%')")
    assert page.evaluate("document.documentElement.scrollWidth") <= 360


def test_names_stay_text_and_30000_trials_stay_small(csperf, show):
    name, generator = '"><script>alert(1)</script><b id="mark">', random.Random(0)
    times = {
        name: [generator.lognormvariate(0, 1) for _ in range(30_000)],
        "same": [1, 1],
        "none": [],
    }
    page = show(csperf.write("h.json", json.dumps(hyperfine_2(**times))))
    assert (page.locator("main script, #mark").count(), name in page.inner_text("h1")) == (0, True)
    assert (csperf.directory / "results/report.html").stat().st_size < 5e6


@pytest.mark.needs("pdf")
def test_pdf(csperf):
    import pypdf

    done = csperf("visualize", SAXPY, "--format", "both", "--output", "out/r.html")
    assert done.stdout == "report_written=out/r.html\nreport_written=out/r.pdf\n"
    pages = [page.extract_text() for page in pypdf.PdfReader(csperf.directory / "out/r.pdf").pages]
    assert ("not a GPU" in pages[0], "csperf rerun" in pages[-1]) == (True, True)


def test_without_the_extra_a_pdf_says_what_to_install(csperf):
    csperf.write("site/weasyprint.py", "raise ImportError")
    done = csperf("visualize", SAXPY, "--format", "pdf", env={"PYTHONPATH": "site"}, code=1)
    assert "`pdf` extra" in done.stderr


def test_advice_has_its_roofline_and_its_break_even_bar(show, csperf):
    work = ("--cpu-time", "1s", "--flops", "1e12", "--bytes", "1e11", "--transfer-bytes", "110MB")
    card = ("--peak-flops", "82.6e12", "--memory-bandwidth", "960e9", "--link-bandwidth", "20e9")
    csperf("advise", *work, *card, "--output", "advice.json")
    page = show("advice.json")
    assert page.locator(".headline").first.inner_text().startswith("Go.")
    assert page.locator("figcaption").all_inner_texts() == ["Break-even", "Roofline"]
    assert "transfer 5.500 ms" in page.inner_text(".strips")


CLIPPED = """() => [...document.querySelectorAll("main *")]
    .filter(it => !it.closest("svg") && it.getBoundingClientRect().right > innerWidth + 0.5)
    .map(it => it.outerHTML.slice(0, 80))"""


MARKUP = "\"'></script></td><img src=x id=mark>`<i id=mark>` {{ 7 }} " + "x" * 150


def awkward_results():
    """Every name and message is markup, and too long for a line."""
    comparison = raced(*(({MARKUP: f"{MARKUP}{at}"}, time) for at, time in enumerate((3, 1, 9))))
    warnings = (Notice(MARKUP, MARKUP),)
    comparison = replace(comparison, name=MARKUP, comparisons=comparison.comparisons[:2])
    members = [member(f"{MARKUP}{at}", comparison, warnings=warnings) for at in range(6)]
    members.append(Member(name=MARKUP, status="failed", exit_code=1, error=warnings[0]))
    return [
        Loaded((), replace(comparison, warnings=warnings)),
        Loaded((), suite=replace(suite_of(members), name=MARKUP)),
    ]


@pytest.fixture(scope="module")
def large(browser, tmp_path_factory):
    """Opens a suite of 30 by 4, a tuning of 200, a 2 x 2 matrix, or several results."""
    members = [
        member(f"floyd-warshall-{n}", compared(n * 0.07, n * 0.06, n * (0.06 + n / 1e3), n * 0.07))
        for n in range(1, 31)
    ]
    search = [
        worked({"define.TILE": str(tile), "define.WORK": str(work)}, 1 + abs(tile - 9) + work / 7)
        for tile in range(1, 21)
        for work in range(1, 11)
    ]
    results = {
        "suite": [Loaded((), suite=suite_of(members))],
        "tuning": [Loaded((), tuning=won(search))],
        "matrix": [Loaded((), compared(10, 9, 12, 10))],
        "stored": [load(it, with_findings=True) for it in sorted(FIXTURES.glob("format-1/*"))],
    }
    results["awkward"] = awkward_results()
    directory = tmp_path_factory.mktemp("pages")
    for kind, loaded in results.items():
        (directory / f"{kind}.html").write_text(render(loaded))
    opened = []

    def open_page(kind, **settings):
        page = browser.new_page(viewport={"width": 1200, "height": 800}, **settings)
        opened.append(page)
        noted = []
        for event in ("request", "console", "pageerror"):
            page.on(event, lambda it: noted.append(it))
        page.goto((directory / f"{kind}.html").as_uri())
        assert len(noted) == 1
        return page

    yield open_page
    for page in opened:
        page.close()


def column(table, name):
    return table.locator(f".rows tr:visible td[data-name='{name}']").all_inner_texts()


@pytest.mark.parametrize("kind", ["suite", "tuning", "matrix", "stored", "awkward"])
def test_the_answer_is_on_the_first_screen_and_nothing_is_clipped(large, kind):
    page = large(kind)
    for width in (1200, 360):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.locator(".headline:visible").count() == 1
        assert page.locator("table.data").first.bounding_box()["y"] < 750
    unfold(page)
    assert page.locator("#mark").count() == 0
    for width in (360, 720, 1060):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate(CLIPPED) == []
        assert page.evaluate("document.documentElement.scrollWidth") <= width


def test_a_long_table_sorts_by_value_and_filters(large):
    page = large("suite")
    table = page.locator("table.matrix")

    def order():
        return [int(name.rpartition("-")[2]) for name in column(table, "benchmark")]

    worst_first = order()
    assert worst_first[:3] == [30, 29, 28]
    # The baselines run from 70.00 µs to 2.100 ms.
    for expected in ([*range(1, 31)], [*range(30, 0, -1)], worst_first):
        table.get_by_role("button", name="baseline").click()
        assert order() == expected
    assert table.locator("tbody tr").first.inner_text().startswith("Geometric mean")
    page.get_by_role("searchbox").fill("SLOWER warshall-1")
    assert sorted(order()) == [*range(11, 20)]
    assert page.get_by_role("status").inner_text() == "9 of 30 rows"


def test_a_tuning_filters_by_an_axis_and_its_chart_names_each_dot(large):
    page = large("tuning")
    unfold(page)
    page.get_by_role("searchbox").fill("tile=1")
    assert column(page.locator("table.ranking").last, "TILE") == ["1"] * 10
    page.locator(".spot").nth(80).hover(force=True)
    assert page.locator("#tip").inner_text() == "TILE=9 WORK=1: ~1.143 ms"


def test_without_a_script_the_page_is_whole_and_its_links_unfold(large):
    page, scripted = large("suite", java_script_enabled=False), large("suite")
    assert page.locator("table.matrix").inner_text() == scripted.inner_text("table.matrix")
    assert page.locator("input, button").count() == 0
    page.locator("table.matrix a").first.click()
    shown = page.locator("details[open]")
    assert shown.locator("summary").inner_text().startswith("floyd-warshall-30")
    assert shown.locator(".spot title").nth(1).text_content().endswith("slower")


def test_the_heading_stays_in_sight(large):
    page = large("suite")
    page.locator("table.matrix tr").nth(25).evaluate("row => row.scrollIntoView()")
    assert page.locator("table.matrix thead").bounding_box()["y"] == pytest.approx(0, abs=1)

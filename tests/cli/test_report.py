"""The HTML report, in headless Chromium."""

import json
import random

import pytest

from support import FIXTURES
from support.foreign import hyperfine_2
from support.suites import benchmark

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
    assert "not a GPU" in pypdf.PdfReader(csperf.directory / "out/r.pdf").pages[0].extract_text()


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

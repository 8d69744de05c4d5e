"""No summary or page shows as a win what was none, and verify derives the words again."""

import json
import subprocess

import pytest

from support import ROOT
from support.suites import benchmark

FEW = ("compare", "--warmup=0", "--repeat=8")
COST = r"cost=cost (\S+)"
SLOW, QUICK, OTHER = "echo cost 100 sum 42", "echo cost 50 sum 42", "echo cost 1 sum 0"


def page(csperf, folder):
    csperf("visualize", folder, "--output=page.html")
    return (csperf.directory / "page.html").read_text().partition("</style>")[2]


def test_a_different_answer_is_no_win_anywhere(csperf):
    done = csperf(*FEW, SLOW, OTHER, "--metric", COST, "--markdown=out.md", "--fail-above=5%")
    assert (done.pair["verdict"], done.pair["ratio"]) == ("faster", pytest.approx(0.01))
    markdown = (csperf.directory / "out.md").read_text()
    for text in (done.stdout, markdown, page(csperf, done.folder)):
        rows = [line for line in text.splitlines() if "0.01" in line and "measures" not in line]
        assert "faster" not in text.lower()
        assert any("with a different answer" in row for row in rows)
    assert f"but {OTHER} ran with a different answer" in done.text
    assert max(len(line) for line in done.stdout.splitlines()[:-1]) <= 80


def test_a_refused_variant_is_not_ok_on_the_page(csperf):
    done = csperf(*FEW, SLOW, OTHER, "--metric", COST, "--check-output", code=5)
    html = page(csperf, done.folder / done.comparison["variants"][1]["folder"])
    assert ("Its time does not stand" in html, 'class="headline bad"' in html) == (True, True)


def test_no_table_reads_faster_above_no_speed_claim(csperf):
    variants = ("echo cost 100 n {n}", "echo cost 1 n {n}")
    done = csperf(*FEW, *variants, "--metric", COST, "--vary=param.n=1,2", "--check-output", code=5)
    refused = {pair["candidate"] for pair in done.comparison["comparisons"] if pair["flaw"]}
    points = done.comparison["sweep"]["points"]
    winners = {p["candidate"] for at in points for p in at["comparisons"] if p["ratio"]}
    assert (len(refused), refused & winners) == (2, set())
    csperf("verify", done.folder)


def test_a_suite_counts_a_different_answer_apart(csperf):
    entries = (
        benchmark(name, variants=[line], metric=COST, vary="{ param.c = [100, 50] }")
        for name, line in (("a", "echo cost {c} sum 42"), ("b", "echo cost {c} sum {c}"))
    )
    file = csperf.write("s.toml", "[defaults]\nwarmup = 0\nrepeat = 9\n" + "".join(entries))
    done = csperf("suite", file)
    assert "2 benchmarks: 1 ok, 1 with a different answer" in done.text
    assert "of 1 ratio; 1 with a different answer left out" in done.text
    csperf("verify", done.folder)


def test_work_left_to_a_child(csperf):
    done = csperf(*FEW, "--shell", "echo 1", "sleep 300 & echo 1")
    assert "left work to a child process that csperf killed" in done.pair["statement"]


@pytest.mark.needs("pocl", "opencl-headers")
@pytest.mark.parametrize("sizes", ["64,8192", "8192,64"])
def test_refused_launches_make_no_claim_in_either_direction(csperf, sizes):
    source = ROOT / "tests/programs/refused_sizes.c"
    options = ("compare", "--warmup=0", "--repeat=2", "--backend=opencl", source)
    done = csperf(*options, f"--vary=define.LOCAL={sizes}", code=4)
    for pair in done.comparison["comparisons"]:
        assert (pair["verdict"], pair["ratio"]) == ("invalid", None)
        assert pair["statement"].startswith("LOCAL=8192 had 10 launches refused that")
    assert "LOCAL=8192: 1 ran, 10 refused" in done.text
    csperf("verify", done.folder)
    folders = (done.folder / variant["folder"] for variant in done.comparison["variants"])
    assert "1 ran, 10 refused" in csperf("diff", *folders, "--strict", code=4).text


def reworded(pair):
    pair["statement"] = pair["statement"].replace(", with a different answer", "")


@pytest.mark.parametrize(
    ("file", "edit", "blamed"),
    [
        ("comparison.json", lambda it: reworded(it["comparisons"][0]), "comparisons[0].statement"),
        ("comparison.json", lambda it: it["comparisons"][0].pop("caveats"), "[0].caveats"),
        ("comparison.json", lambda it: it["warnings"].pop(0), "comparison.json: warnings"),
        ("*/run.json", lambda it: it["warnings"].clear(), "run.json: warnings"),
        ("*/run.json", lambda it: it["proof"].update(statement="On a GPU."), "proof.statement"),
    ],
)
def test_verify_derives_the_words_again(csperf, file, edit, blamed):
    folder = csperf(*FEW, "--shell", "sleep 300 & echo 1", "sleep 300 & echo 2").folder
    path = next(folder.glob(file))
    document = json.loads(path.read_text())
    edit(document)
    path.write_text(json.dumps(document))
    line = "find . -type f ! -path ./SHA256SUMS -printf '%P\\0' | xargs -0 sha256sum > SHA256SUMS"
    subprocess.run(line, shell=True, cwd=folder, check=True)
    assert blamed in csperf("verify", folder, code=1).stderr

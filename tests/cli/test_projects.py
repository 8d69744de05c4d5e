"""--setup and --against from the command line. Verdicts come from printed numbers."""

import pytest

from support.cli import load
from support.projects import commit, library, with_a_library

pytestmark = pytest.mark.needs("git", "gcc", "make")

COST = ("--metric", r"cost=cost (\S+)", "--warmup=0")
MAKE = ("./app", "--setup", "make; echo >> $BUILDS", "--repeat=8", *COST)


def builds(csperf):
    return (csperf.directory / "builds").read_text().count("\n")


@pytest.fixture(autouse=True)
def _project(csperf, monkeypatch):
    with_a_library(csperf)
    monkeypatch.setenv("BUILDS", str(csperf.directory.with_name(f"{csperf.directory.name}.log")))
    (csperf.directory / "builds").symlink_to(f"{csperf.directory}.log")


def test_each_build_is_made_once_and_an_idle_axis_is_in_the_claim(csperf):
    flags = "flags=-DCOST=2,-DCOST=2 -g,-DCOST=6"
    done = csperf("compare", *MAKE, "--vary", flags, "--vary", "env.MODE=a,b")
    pairs = done.comparison["comparisons"]
    assert [round(pair["ratio"], 6) for pair in pairs] == [1, 1, 1, 3, 3]
    assert ["unchanged_binary" in pair["caveats"] for pair in pairs] == [0, 1, 1, 0, 0]
    assert "the flags changed nothing in the binary" in pairs[1]["statement"]
    assert (builds(csperf), (csperf.directory / "app").exists()) == (3, False)
    csperf("verify", done.folder)


def test_run_builds_with_its_options(csperf):
    done = csperf("run", "--setup=make", "--compiler-flag=-DCOST=7", "--repeat=1", "./app")
    assert done.log.startswith("cost 7")
    assert [it["path"] for it in done.run["project"]["products"]] == ["app", "libcost.so"]
    failed = csperf("run", "--setup=false", "--", "./app", code=1)
    assert failed.run["status"] == "build_failed"


def test_a_comparison_of_commits_is_run_again_at_those_commits(csperf):
    commit(csperf)
    csperf.write("cost.c", library(2))
    commit(csperf)
    done = csperf("compare", *MAKE, "--against=HEAD~")
    assert (done.pair["ratio"], done.pair["identical_builds"]) == (pytest.approx(2), False)
    csperf.write("cost.c", library(9))
    again = csperf("rerun", done.folder)
    assert again.pair["ratio"] == pytest.approx(2)
    csperf("verify", again.folder)


def test_tune_builds_each_configuration(csperf):
    options = ("--setup", "make CFLAGS=-DCOST={C}", "--vary", "param.C=5,2,oops", *COST)
    tuning = load(csperf("tune", "./app", *options).folder / "tuning.json")
    assert (tuning["best"]["axes"], tuning["best"]["ratio"]) == (
        {"param.C": "2"},
        pytest.approx(0.4),
    )
    statuses = {it["axes"]["param.C"]: it["status"] for it in tuning["configurations"]}
    assert statuses["oops"] == "build_failed"


def test_tune_says_that_an_axis_reached_no_binary(csperf):
    options = ("--setup", "make CFLAGS=", "--vary", "define.COST=5,2", *COST)
    tuning = load(csperf("tune", "./app", *options).folder / "tuning.json")
    assert "ran the same binary as the" in tuning["statement"]


def test_a_suite_shares_builds_between_its_benchmarks(csperf):
    defaults = "[defaults]\nwarmup = 0\nrepeat = 8\nmetric = ['cost=cost (\\S+)']\n"
    one = "command = ['./app']\nsetup = 'make; echo >> $BUILDS'\nvary.flags = ['', '-DCOST=4']\n"
    defaults += "from_working_tree = ['main.c']\n"
    csperf.write("s.toml", defaults + "".join(f"[[benchmark]]\nname = '{n}'\n{one}" for n in "ab"))
    suite = load(csperf("suite", "s.toml").folder / "suite.json")
    assert (suite["geomeans"][0]["ratio"], builds(csperf)) == (pytest.approx(4), 2)


@pytest.mark.parametrize(("setup", "count"), [("make", 3), ("make LDFLAGS=", 1)])
def test_layouts_are_claimed_only_if_the_build_took_ldflags(csperf, setup, count):
    options = ("--vary", "flags=-O0,-O1", "--layouts=3", "--repeat=6", "--warmup=0")
    done = csperf("compare", "./app", "--setup", setup, *options)
    assert done.pair["layouts"]["count"] == count
    assert ("the build ignored LDFLAGS" in done.stderr) == (count == 1)
    csperf("verify", done.folder)

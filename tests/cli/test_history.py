"""Nights of a real repository, measured by the steps of the nightly example."""

import csv
import io
import json
import os
import shlex
import subprocess
from pathlib import Path

import pytest
import yaml

from support import EXAMPLES
from support.cli import COMMAND, ONCE, Csperf, validator

pytestmark = pytest.mark.needs("git", "cc")

NAP = "#include <unistd.h>\nint main(void) {{ return usleep({microseconds}); }} // {number}\n"
# The program gets slower on the second night, and does not build on the third.
NIGHTS = (NAP.format(microseconds=1000, number=1), NAP.format(microseconds=9000, number=2), "?")
QUICK_BISECTION = ("--no-explain", "--layouts=1")


def commit(csperf, source, **environment):
    (csperf.directory / "nap.c").write_text(source)
    csperf.git("add", "nap.c")
    with pytest.MonkeyPatch.context() as patch:
        for name, value in environment.items():
            patch.setenv(name, value)
        csperf.git("commit", "--message", "change")
    return subprocess.check_output(["git", "rev-parse", "HEAD"], cwd=csperf.directory, text=True)[
        :40
    ]


def run_a_night(origin, runner, base):
    """The exit code of each named step. Each runs whatever became of those before it."""
    subprocess.run(["git", "clone", "--quiet", origin, runner / "work"], check=True)
    environment = os.environ | {
        "PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}",
        "BASE": base,
        "BENCHMARK": "nap.c",
        "RUNNER_TEMP": str(runner),
        "GITHUB_STEP_SUMMARY": str(runner / "summary.md"),
    }
    (job,) = yaml.safe_load((EXAMPLES / "ci/nightly.yml").read_text())["jobs"].values()
    scripts = [step["run"] for step in job["steps"] if "name" in step]
    # Fewer rounds than a real night takes.
    quick = (text.replace("--against", "--repeat 12 --layouts 1 --against") for text in scripts)
    return [
        subprocess.run(["bash", "-ec", text], cwd=runner / "work", env=environment).returncode
        for text in quick
    ]


@pytest.fixture(scope="module")
def nights(tmp_path_factory):
    """The repository, its commits, and each night's runner with its steps' exit codes."""
    csperf = Csperf(tmp_path_factory.mktemp("origin"))
    csperf.git("init")
    commits, runners = [commit(csperf, NAP.format(microseconds=1000, number=0))], {}
    for source in NIGHTS:
        commits.append(commit(csperf, source))
        runner = tmp_path_factory.mktemp("runner")
        runners[runner] = run_a_night(csperf.directory, runner, commits[0])
    return csperf, commits, runners


def test_the_nightly_example_keeps_every_night_and_writes_the_page(nights):
    _, _, runners = nights
    assert list(runners.values()) == [[0, 0, 0, 0], [0, 0, 0, 3], [0, 1, 0, 3]]
    *_, last = runners
    folders = sorted((last / "site/nights").iterdir())
    page = (last / "site/index.html").read_text()
    assert [f'href="nights/{folder.name}/"' in page for folder in folders] == [True] * 3
    assert "**Gate** failed" in (last / "summary.md").read_text()
    assert Csperf(last)("verify", folders[0]).code == 0


def test_the_bisect_command_finds_the_commit(nights):
    csperf, commits, (*_, last) = nights
    done = csperf("history", last / "site/nights", "--json")
    validator("history").validate(done.json)
    (series,) = done.json["series"]
    assert [point["commit"] for point in series["points"]] == commits[1:]
    assert [point["value"] is None for point in series["points"]] == [False, False, True]
    (change,) = series["changes"]
    assert change["bisect"] == f"csperf bisect {commits[1][:10]}..{commits[2][:10]} nap.c"
    found = csperf(*shlex.split(change["bisect"])[1:], *QUICK_BISECTION, "--json")
    assert found.json["first_bad"] == commits[2]
    shown = csperf("history", last / "site/nights").stdout
    assert "▁█x" in shown
    assert change["bisect"] in shown


def test_a_night_whose_base_is_unknown_is_a_gap_in_the_same_series(nights):
    csperf, _, (*_, last) = nights
    csperf("compare", "nap.c", "--against=nope", "--artifacts-dir=lost", code=1)
    (series,) = csperf("history", last / "site/nights", "lost", "--json").json["series"]
    assert "nope names no commit" in series["points"][-1]["note"]


def test_the_csv_export_has_the_date_and_the_commit(nights):
    csperf, commits, (first, *_) = nights
    (folder,) = (first / "site/nights").iterdir()
    rows = list(csv.DictReader(io.StringIO(csperf("export", folder, "--format=csv").stdout)))
    started = json.loads((folder / "comparison.json").read_text())["started_utc"]
    assert {(row["date"], row["commit"], row["dirty"]) for row in rows} == {
        (started, one, "false") for one in commits[:2]
    }


def test_the_repository_orders_commits_of_one_date(csperf):
    """As after a rebase. No result is of the parent of another."""
    csperf.git("init")
    commits = [
        commit(csperf, str(at), GIT_COMMITTER_DATE="2026-01-01T00:00:00Z") for at in range(3)
    ]
    for at in (2, 0):
        csperf.git("checkout", "--quiet", commits[at])
        state = csperf("run", *ONCE, "--", "true").run["git"]
        assert state["committed_utc"] == "2026-01-01T00:00:00+00:00"
        assert state["parents"] == commits[max(at - 1, 0) : at]
    (series,) = csperf("history", "artifacts", "--json").json["series"]
    assert [point["commit"] for point in series["points"]] == commits[::2]

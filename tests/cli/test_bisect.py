"""`csperf bisect` from end to end. Most metrics are printed numbers, so no test waits on noise."""

import csv
import json
import shutil
import signal
from pathlib import Path

import pytest

import csperf as api
from csperf.model.errors import CsperfError, UsageError
from csperf.report.exports import FORMATS
from csperf.report.html.page import render
from csperf.store.checksums import write_checksums
from csperf.workflows.saved import loading
from csperf.workflows.verify.folders import verify

from support.cli import Csperf, load, wait_until

COST = r"cost=cost (\d+)"
SHORT = ("--metric", COST, "--warmup", "0", "--repeat", "8")
QUICK = {"metric": [COST], "warmup": 0, "repeat": 8}
# It notes each build, and waits at the commit that HOLD names.
SETUP = 'cat name >> "$BUILDS"; [ "$(cat name)" != "$HOLD" ] || sleep 60; sh -n w.sh && cp w.sh w'


def commit(project, name, files):
    for file, text in {"name": f"{name}\n", **files}.items():
        project.write(file, text, executable=file.endswith(".sh"))
    project.git("add", "name", *files)
    project.git("commit", "--quiet", "--message", f"Change {name}")
    project.git("tag", name)


def script(cost, answer=42):
    return {"w.sh": f"#!/bin/sh\necho answer {answer}\necho cost {cost}\n"}


def hash_of(project, name):
    return project.git("rev-parse", name)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """c3 gives another answer, c4 does not build, and c7 merges b1..b3, of which b2 is slower."""
    project = Csperf(tmp_path_factory.mktemp("project"))
    project.git("init", "--quiet", "--initial-branch", "main")
    changes = [script(100), {}, {}, script(100, 41), {"w.sh": "if\n"}, script(100), {}]
    for number, files in enumerate(changes):
        commit(project, f"c{number}", files)
    project.git("checkout", "--quiet", "-b", "branch", "c5")
    for name, files in (("b1", {}), ("b2", script(150)), ("b3", {})):
        commit(project, name, files)
    project.git("checkout", "--quiet", "main")
    project.git("merge", "--quiet", "--no-commit", "--strategy-option", "ours", "branch")
    commit(project, "c7", {})
    commit(project, "c8", {})
    project.write("w.sh", "an edit that is not committed")
    return project


@pytest.fixture
def inside(project, monkeypatch, tmp_path):
    """Calls the API in the project."""
    monkeypatch.chdir(project.directory)
    return lambda *operands, **more: api.bisect(*operands, artifacts_dir=tmp_path, **QUICK | more)


def contents(directory):
    files = (path for path in directory.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if "artifacts" not in path.parts}


@pytest.fixture(scope="module")
def found(project, tmp_path_factory):
    builds, before = tmp_path_factory.mktemp("log") / "builds", contents(project.directory)
    arguments = ("bisect", "c0..main", "./w", "--setup", SETUP, *SHORT, "--json")
    done = project(*arguments, env={"BUILDS": builds})
    done.builds, done.is_untouched = (
        builds.read_text().split(),
        before == contents(project.directory),
    )
    return done


def test_it_skips_follows_a_merge_and_confirms(project, found):
    document = load(found.folder / "bisect.json")
    assert found.json == document | {"folder": found.json["folder"]}
    assert (document["first_bad"], document["candidates"]) == (hash_of(project, "b2"), [])
    assert document["ratio"] == pytest.approx(1.5)
    assert document["culprits"][0]["merged_by"] == hash_of(project, "c7")
    steps = {step["commit"]: step for step in document["steps"]}
    assert steps[hash_of(project, "c4")]["reason"]["code"] == "build_failed"
    outcomes = [steps[hash_of(project, name)]["outcome"] for name in ("c4", "b1", "b2")]
    assert outcomes == ["skipped", "good", "bad"]


def test_each_commit_is_built_once_and_the_repository_is_untouched(found):
    assert sorted(found.builds) == sorted(set(found.builds))
    assert found.is_untouched
    assert not any("csperf-trees" in it.read_text() for it in found.folder.rglob("*.json"))


def test_the_other_commands_read_it(project, found):
    name = hash_of(project, "b2")[:10]
    assert verify(found.folder) == []
    assert f"{name} Change b2" in project("profile", found.folder).text
    loaded = loading.load(found.folder)
    assert f"{name} Change b2" in render([loaded])
    assert f"{name} Change b2" in FORMATS["markdown"].write([loaded])
    rows = csv.DictReader(FORMATS["csv"].write([loaded]).splitlines())
    ratios = {row["name"]: float(row["ratio"]) for row in rows if row["ratio"]}
    assert ratios == {name: pytest.approx(1.5)}
    assert api.load(found.folder / "bisect.json").bisection.first_bad.startswith(name)


def test_rerun_repeats_the_confirmation(project, found, tmp_path):
    again = project("rerun", found.folder, "--json", env={"BUILDS": tmp_path / "builds"})
    assert again.json["comparisons"][0]["ratio"] == pytest.approx(1.5)
    assert (tmp_path / "builds").read_text().split() == ["b1", "b2"]


@pytest.mark.parametrize(
    ("field", "damage"),
    [
        ("first_bad", lambda it: it.update(first_bad=it["bad"])),
        (
            "races[0].comparisons[0].ratio",
            lambda it: it["races"][0]["comparisons"][0].update(ratio=2),
        ),
        ("status", lambda it: it["races"].pop()),
        ("races[1]", lambda it: it["races"].pop(1)),
    ],
)
def test_verify_finds_an_edited_claim(found, tmp_path, field, damage):
    copy = Path(shutil.copytree(found.folder, tmp_path / "copy"))
    damage(document := json.loads((copy / "bisect.json").read_text()))
    (copy / "bisect.json").write_text(json.dumps(document))
    write_checksums(copy)
    assert field in [fault.field for fault in verify(copy)]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_it_resumes_where_it_stopped(project, tmp_path, stop):
    builds = tmp_path / "builds"
    arguments = ("bisect", "c5..b3", "./w", "--setup", SETUP, *SHORT)
    process = project.start(*arguments, env={"BUILDS": builds, "HOLD": "b2", "TMPDIR": tmp_path})
    wait_until(lambda: builds.exists() and "b2" in builds.read_text())
    process.send_signal(stop)
    (folder,) = project.finish(process, 130 if stop == signal.SIGINT else -stop).folders
    stopped = load(folder / "bisect.json")
    assert (stopped["first_bad"], len(stopped["steps"])) == (None, 1)
    assert verify(folder) == []
    with pytest.raises(UsageError, match="not as the search began"):
        api.bisect(resume=folder, repeat=9)
    resumed = Csperf(tmp_path)("bisect", "--resume", folder, "--json", env={"BUILDS": builds}).json
    assert resumed["first_bad"] == hash_of(project, "b2")
    assert resumed["races"][:2] == stopped["races"]
    assert verify(folder) == []


def test_a_commit_with_another_answer_is_skipped_and_is_a_candidate(csperf, monkeypatch):
    csperf.git("init", "--quiet")
    for name, files in (("a", script(100)), ("b", script(50, 41)), ("c", script(150))):
        commit(csperf, name, files)
    monkeypatch.chdir(csperf.directory)
    result = api.bisect("a..c", "./w.sh", strict=True, **QUICK)
    bisection = result.bisection
    assert (result.exit_code, bisection.first_bad) == (6, None)
    assert bisection.candidates == (hash_of(csperf, "b"), hash_of(csperf, "c"))
    assert bisection.steps[0].reason.code == "wrong_answer"
    assert "one of 2 commits" in result._repr_html_()


@pytest.mark.parametrize(
    ("commits", "code", "finding"),
    [("c0..c6", 0, "no_change"), ("c0..c3", 5, None), ("c0..c4", 1, None)],
)
def test_it_stops_at_the_ends(inside, commits, code, finding):
    result = inside(commits, "./w.sh")
    assert (result.exit_code, result.bisection.finding) == (code, finding)
    assert (len(result.bisection.races), verify(result.folder)) == (1, [])


def test_ends_that_stayed_unclear_are_measured_again_with_more_rounds(inside):
    first = inside("b1..b2", "./w.sh", repeat=None, max_rounds=2)
    assert api.bisect(resume=first.folder).bisection.races == first.bisection.races
    again = api.bisect(resume=first.folder, max_rounds=8).bisection
    assert (first.bisection.finding, again.finding) == ("unclear", "commit")
    assert verify(first.folder) == []


def test_a_good_end_on_another_branch_gives_way_to_the_merge_base(project, inside):
    bisection = inside("c6..b2", "./w.sh").bisection
    assert (bisection.merge_base, bisection.first_bad) == (
        hash_of(project, "c5"),
        hash_of(project, "b2"),
    )


@pytest.mark.parametrize(
    ("operands", "options", "message"),
    [
        (["./w.sh"], {}, "GOOD..BAD"),
        (["c0...c8", "./w.sh"], {}, "GOOD..BAD"),
        (["c8..c0", "./w.sh"], {}, "older one first"),
        (["c8..main", "./w.sh"], {}, "same commit"),
        (["nothing..c8", "./w.sh"], {}, "names no commit"),
        (["c0..c8"], {}, "nothing to measure"),
        (["c0..c8", "a.c", "b.c"], {}, "one variant"),
        (["c0..c8", script], {}, "FILE.py:NAME"),
        (["c0..c8", "./w.sh"], {"metric": ["host_time", "cpu_time"]}, "one metric"),
        (["c0..c8", "./w.sh"], {"explain": True, "no_explain": True}, "conflict"),
        (["c0..c8", "./w.sh"], {"benchmark": "a", "harness": "none"}, "whole process"),
    ],
)
def test_wrong_usage_leaves_no_folder(inside, tmp_path, operands, options, message):
    with pytest.raises(CsperfError, match=message):
        inside(*operands, **options)
    assert not any(tmp_path.iterdir())


@pytest.mark.needs("gcc")
def test_sources_are_built_once_and_any_metric_serves(csperf, monkeypatch):
    csperf.git("init", "--quiet")
    for number, size in enumerate((1, 2, 9000)):
        source = f"const char table[{size}] = {{1}};\nint main(void) {{ return 0; }}\n"
        commit(csperf, f"c{number}", {"a.c": source})
    monkeypatch.chdir(csperf.directory)
    result = api.bisect("c0..c2", "a.c", metric=["code_size"], compiler="gcc")
    assert result.bisection.first_bad == hash_of(csperf, "c2")
    assert all(saved.run.build.cached for saved in loading.load(result.folder).runs)
    assert verify(result.folder) == []


def test_a_secret_is_not_stored(inside):
    result = inside("c0..c1", "./w.sh", env={"API_TOKEN": "hunter2hunter2"})
    assert not any(b"hunter2" in data for data in contents(result.folder).values())
    assert b"API_TOKEN" in (result.folder / "bisect.json").read_bytes()

"""`csperf.history` on saved results: what it reads, remembers and writes."""

import gzip
import json
import os
import re
import shutil
import struct
import subprocess
from urllib.parse import unquote

import pytest
from msgspec.structs import replace

import csperf
from csperf.model.machine import GitState
from csperf.model.project import Tree
from csperf.model.record import Notice
from csperf.report.history_summary import history_lines
from csperf.store import documents
from csperf.store.sealed import SealedFolder

from support import FIXTURES
from support.cli import Csperf, validator
from support.histories import Archive, commit, noisy

TIMES = noisy([10] * 7, 0.01)


@pytest.fixture(autouse=True)
def _in_an_empty_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def archive(tmp_path):
    return Archive(tmp_path / "nights")


def add_nights(archive, levels, **changes):
    return [
        archive.add_run(at, [time * level for time in TIMES], **changes)
        for at, level in enumerate(levels)
    ]


def history(*paths, **options):
    return csperf.history(*paths or ["nights"], **options).history


def codes(found):
    return [warning.code for warning in found.warnings]


def test_runners_with_fresh_names_join_and_the_document_fits_its_schema(archive):
    add_nights(archive, [1] * 6 + [1.5] * 4)
    result = csperf.history("nights", fail_above="10%")
    validator("history").validate(json.loads(documents.encode(result.history)))
    (series,) = result.history.series
    assert (result.exit_code, series.hosts, series.marks) == (3, 10, ())
    assert series.points[0].source == "nights/n-cpu-0-0"
    (change,) = series.changes
    assert change.bisect.startswith(f"csperf bisect {commit(5)[:10]}..{commit(6)[:10]} ")
    assert "+50.0%" in result._repr_html_()
    assert "last 10 values, in 1 of 1 series." in result._repr_html_()


def test_another_cpu_is_another_series(archive):
    add_nights(archive, [1] * 3)
    machine = archive.run_of(0, TIMES).machine
    archive.add_run(3, TIMES, machine=replace(machine, cpu=replace(machine.cpu, cpu_model="Z80")))
    archive.add_run(4, TIMES, machine=replace(machine, memory_bytes=machine.memory_bytes - 2**22))
    found = history()
    assert sorted(len(series.points) for series in found.series) == [1, 4]
    assert codes(found) == ["several_machines"]
    assert len({line.split("▁")[0] for line in history_lines(found) if "▁" in line}) == 2


def test_a_new_compiler_is_marked_and_a_failed_night_is_a_gap(archive):
    add_nights(archive, [1] * 3)
    build = archive.run_of(0, TIMES).build
    newer = replace(build, compilers=(replace(build.compilers[0], version="gcc 99"),))
    archive.add_run(
        3, [], status="build_failed", error=Notice("build_failed", "no\nmore"), build=None
    )
    archive.add_run(4, TIMES, build=newer)
    (series,) = history().series
    assert (series.points[3].value, series.points[3].note) == (None, "no")
    assert [(it.index, it.field, it.after) for it in series.marks] == [(4, "compiler", "gcc 99")]


@pytest.mark.parametrize(
    "damage",
    [
        lambda folder: (folder / "run.json").write_text("{"),
        lambda folder: (folder / "run.json").unlink(),
        lambda folder: (folder / "SHA256SUMS").write_text(""),
        lambda folder: (folder / "timing_summary.json").unlink(),
        lambda folder: (file := folder / "run.json").write_text(
            file.read_text().replace("10.", "90.")
        ),
        lambda folder: ((folder / "run.json").unlink(), os.mkfifo(folder / "run.json")),
        lambda folder: ((folder / "SHA256SUMS").unlink(), (folder / "run.json").write_text("[]")),
    ],
)
def test_a_damaged_folder_costs_one_point_and_a_warning_even_once_indexed(archive, damage):
    folders = add_nights(archive, [1] * 8)
    assert history(fail_above="20%").gate == "pass"
    damage(folders[2])
    found = history(fail_above="20%")
    assert (len(found.series[0].points), codes(found), found.gate) == (7, ["damaged"], "undecided")
    assert folders[2].name in found.warnings[0].message


def test_the_index_spares_reading_and_may_be_damaged_or_unwritable(archive, tmp_path, monkeypatch):
    folders = add_nights(archive, [1] * 4)
    first = history()
    with monkeypatch.context() as patch:
        patch.delattr(SealedFolder, "document")
        assert history() == first
    (index,) = (tmp_path / "cache/csperf").iterdir()
    index.write_bytes(b"not a database" * 100)
    assert history() == first == history()
    monkeypatch.setenv("XDG_CACHE_HOME", str(folders[0] / "run.json"))
    assert history() == first


def test_a_result_that_is_reached_twice_counts_once(archive):
    folders = add_nights(archive, [1] * 3)
    shutil.copytree(folders[0], "nights/copy")
    os.symlink("..", "nights/loop")
    found = history("nights", "nights/n-cpu-0-1/run.json")
    assert (len(found.series[0].points), codes(found)) == (3, ["copies"])


def test_released_folders_of_every_kind():
    found = history(FIXTURES / "format-1")
    assert {(series.name, series.metric) for series in found.series} == {
        *((name, "host_time") for name in ("prime_sieve", "saxpy", "vector_add", "echo")),
        *((f"prime_sieve: flags=-O{level}", "host_time") for level in (0, 2)),
        *((f"naps: t={time}", "host_time") for time in (0.002, 0.004)),
        *((name, "device_time") for name in ("saxpy", "vector_add")),
    }
    assert codes(found) == ["left_out"]


def test_a_damaged_member_costs_a_suite_only_that_member(tmp_path):
    shutil.copytree(next(FIXTURES.glob("format-1/nightly-suite-*")), "nights/suite")
    next(tmp_path.glob("nights/suite/echo-*/run.json")).write_text("")
    found = history()
    assert ([it.name[:4] for it in found.series], codes(found)) == (["naps", "naps"], ["damaged"])


def test_released_races_are_known_by_their_names(archive):
    for at, ratio in enumerate([1, 1, 1.2, 1]):
        archive.add_race(at, at - 1, ratio, TIMES)
    (series,) = history().series
    assert (series.name, series.basis) == ("n", "ratios")
    assert [point.value for point in series.points] == pytest.approx([1, 1, 1.2, 1.2])


def test_a_series_that_ended_long_ago_is_not_gated(archive):
    add_nights(archive, [1] * 5 + [2] * 5, name="old")
    for at in range(30, 40):
        archive.add_run(at, TIMES)
    found = history(fail_above="20%")
    assert [(it.name, it.gate) for it in found.series] == [("old", None), ("n", "pass")]
    said = " ".join(history_lines(found))
    assert "passed in 1 of 2 series" in said
    assert "old: not judged" in said
    assert history(fail_above="20%", filter=["old"]).gate == "undecided"


def test_files_with_no_date_go_by_their_paths(tmp_path):
    for day in (3, 1, 2):
        times = [0.01 * day] * 3
        entry = {"command": "app", "mean": times[0], "median": times[0], "times": times}
        (tmp_path / f"nights/2026-02-0{day}").mkdir(parents=True)
        (tmp_path / f"nights/2026-02-0{day}/run.json").write_text(json.dumps({"results": [entry]}))
    (tmp_path / "nights/package.json").write_text("{}")
    found = history()
    assert [(p.time_utc[:10], round(p.value)) for p in found.series[0].points] == [
        (f"2026-02-0{day}", 10 * day) for day in (1, 2, 3)
    ]
    assert codes(found) == ["left_out", "undated", "unknown_machine"]


def test_gzipped_pyperf_files_give_their_commits_and_machine(tmp_path):
    (tmp_path / "nights").mkdir()
    for at in range(8):
        metadata = {
            "name": "telco",
            "unit": "second",
            "loops": 1,
            "cpu_model_name": "Z80",
            "hostname": f"runner-{at}",
            "date": f"2026-03-{20 - at} 01:00:00",
            "commit_id": commit(at),
            "commit_branch": commit(at),
            "commit_date": f"2026-01-0{at + 1}T00:00:00+00:00",
            "python_version": f"3.14.0a0 (64-bit) revision {commit(at)[:7]}",
        }
        runs = [{"values": [0.01 * (1 + at // 4)] * 3}]
        file = {"version": "1.0", "metadata": metadata, "benchmarks": [{"runs": runs}]}
        (tmp_path / f"nights/{at}.json.gz").write_bytes(gzip.compress(json.dumps(file).encode()))
    (series,) = history().series
    assert (series.machine, series.marks) == ("Z80", ())
    assert series.changes[0].statement.startswith("Slower on 2026-01-05: +100.0%")


def test_google_benchmark_files_take_a_commit_from_their_context(tmp_path):
    (tmp_path / "nights").mkdir()
    for at in range(6):
        context = {"date": f"2026-01-0{at + 1}T00:00:00+00:00", "host_name": f"runner-{at}"}
        context |= {"executable": "./bench", "commit": commit(at), "mhz_per_cpu": 3000 + at}
        context |= {"num_cpus": 2, "caches": [{"size": 32768}]}
        row = {"name": "BM_a", "real_time": 1 + at // 3, "cpu_time": 1, "time_unit": "ms"}
        file = {"context": context, "benchmarks": [row | {"iterations": 9}]}
        (tmp_path / f"nights/{at}.json").write_text(json.dumps(file))
    (series,) = history().series
    assert series.marks == ()
    assert series.changes[0].bisect == (
        f"csperf bisect {commit(2)[:10]}..{commit(3)[:10]} ./bench --setup=BUILD-COMMAND "
        "--benchmark=BM_a"
    )


def test_the_options_choose_among_the_results(archive):
    add_nights(archive, [1] * 3)
    git = replace(archive.run_of(3, TIMES).git, branch="topic")
    archive.add_run(3, TIMES, git=git)
    archive.add_run(3, TIMES, "other")
    assert codes(history()) == ["several_branches"]
    (series,) = history(filter=["^n$"], branch="main", metrics=["peak_memory"]).series
    assert (series.unit, len(series.points)) == ("bytes", 3)


@pytest.mark.parametrize(
    ("paths", "options", "message"),
    [
        (["nowhere"], {}, "does not exist"),
        (["cache"], {}, "found no measured run"),
        ([], {"metrics": ["speed"]}, "no result has the `metrics` speed"),
        ([], {"filter": ["x"]}, "matches no series"),
        ([], {"branch": "x"}, "those recorded are: main"),
        ([], {"fail_above": "5%", "recent": 2}, "could never fail; give a `recent` of 3"),
        ([], {"strict": True}, "add `fail_above`"),
        ([], {"output": "history.json"}, "writes a page"),
        ([], {"output": "nights/n-cpu-0-0/page.html"}, "inside an artifact folder"),
    ],
)
def test_bad_input_is_refused(archive, paths, options, message):
    add_nights(archive, [1])
    with pytest.raises(csperf.CsperfError, match=message):
        history(*paths, **options)


def test_the_page_stands_alone_links_to_the_folders_and_keeps_names_text(archive, tmp_path):
    add_nights(archive, [1] * 5 + [2] * 5, name="<img src=x> #?")
    history(output="site/index.html", markdown="summary.md")
    page = (tmp_path / "site/index.html").read_text()
    assert page.index("What changed") < page.index("Dates, commits and folders")
    assert "<img" not in page + (tmp_path / "summary.md").read_text()
    links = [unquote(link) for link in re.findall(r'<a href="([^"#][^"]*)"', page)]
    assert len(links) == 20
    assert all(link.startswith("../") and (tmp_path / "site" / link).exists() for link in links)


@pytest.mark.parametrize(
    "choice",
    [
        lambda side: {"sources": (f"{side}/k.c",)},
        lambda side: {"cwd": side},
        lambda side: {"stdin_file": side},
        lambda side: {"interpreter": side},
    ],
)
def test_workloads_of_one_name_are_not_joined(archive, choice):
    plan = archive.run_of(0, TIMES).plan
    for at in range(6):
        archive.add_run(at, TIMES, plan=replace(plan, **choice("ab"[at % 2])))
    assert [len(series.points) for series in history().series] == [3, 3]


def test_a_changed_byte_in_the_index_changes_nothing(archive, tmp_path):
    add_nights(archive, [1] * 4)
    first = history()
    (index,) = (tmp_path / "cache/csperf").iterdir()
    value, stored = struct.pack(">d", first.series[0].points[0].value), index.read_bytes()
    assert value in stored
    index.write_bytes(stored.replace(value, struct.pack(">d", 99)))
    assert history() == first


@pytest.mark.parametrize(("day", "gate"), [("2026-01-03", "pass"), ("2026-01-18", "undecided")])
def test_only_recent_damage_keeps_the_gate_from_passing(archive, day, gate):
    damaged = add_nights(archive, [1] * 20)[2].rename(f"nights/n-cpu-0-{day}T02-00-00")
    (damaged / "run.json").write_text("")
    found = history(fail_above="20%")
    assert (found.gate, codes(found)) == (gate, ["damaged"])


def test_a_comparison_without_its_documents_gives_no_series_of_its_runs(archive):
    archive.add_race(0, -1, 1, TIMES)
    folder = archive.add_race(1, 0, 1, TIMES).rename("nights/n-compare-2026-01-02T02-00-00")
    for name in ("comparison.json", "SHA256SUMS"):
        (folder / name).unlink()
    found = history()
    assert (len(found.series), codes(found)) == (1, ["damaged"])


def test_a_benchmark_whose_last_nights_left_no_folder_does_not_pass(archive):
    add_nights(archive, [1] * 8, name="silent")
    add_nights(archive, [1] * 10)
    for chosen in ([], ["silent"]):
        found = history(fail_above="20%", filter=chosen)
        assert (found.gate, found.series[-1].gate_reason) == (
            "undecided",
            "it has had no result since 2026-01-08, though others have",
        )


@pytest.mark.parametrize(
    ("source", "prefix", "here", "command"),
    [
        ("/runner/work/src/k.c", None, ".", "csperf bisect {} src/k.c"),
        ("/runner/work/src/k.c", None, "src", "csperf bisect {} ../src/k.c"),
        ("k.c", "src", ".", "env -C src csperf bisect {} k.c"),
        ("k.c", "src", "src", "csperf bisect {} k.c"),
        ("k.c", ".", "src", "env -C .. csperf bisect {} k.c"),
        ("only.c", None, ".", "env -C src csperf bisect {} only.c"),
    ],
)
def test_a_bisection_finds_its_source_from_here(
    archive, tmp_path, monkeypatch, source, prefix, here, command
):
    repository, commits = Csperf(tmp_path), []
    repository.git("init")
    (tmp_path / "src").mkdir()
    for text in "ab":
        for name in ("k.c", "src/k.c", "src/only.c"):
            (tmp_path / name).write_text(text)
        repository.git("add", "k.c", "src")
        repository.git("commit", "--message", text)
        commits.append(subprocess.check_output(["git", "rev-parse", "HEAD"], text=True).strip())
    plan = replace(archive.run_of(0, TIMES).plan, sources=(source,), tree=Tree(prefix=prefix))
    for at in range(8):
        git = GitState(commits[at // 4], "main", False)
        archive.add_run(at, [time * (1 + at // 4) for time in TIMES], plan=plan, git=git)
    monkeypatch.chdir(here)
    (change,) = history(archive.directory).series[0].changes
    assert change.bisect.startswith(command.format("..".join(it[:10] for it in commits)))

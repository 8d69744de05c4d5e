"""What `diff` and `export` make of csperf's own folders, and whether `diff`'s command runs."""

import csv
import json
import shlex
import subprocess

import pytest

from support import ROOT
from support.cli import counting
from support.suites import benchmark

SIX = ("--warmup", "0", "--repeat", "6")
BARE_FORMATS = ("bencher", "hyperfine", "github-action-benchmark")


def rows(text):
    return list(csv.DictReader(text.splitlines()))


def test_diff_judges_what_each_benchmark_declares(csperf):
    csperf.write(
        "s.toml",
        "[defaults]\nwarmup = 0\nrepeat = 6\n"
        + benchmark("plain", command=["true"])
        + benchmark("time", command=["cat", "t"], metric=[r"kernel=time ([\d.]+)"])
        + benchmark("rate", command=["cat", "r"], metric=["rate=(.+)"], higher_is_better=True),
    )
    folders = []
    for time, rate in (("500 ms", "900 MB/s"), ("1.5 s", "1.8 GB/s")):
        csperf.write("t", f"time {time}\n")
        csperf.write("r", rate)
        folders.append(csperf("suite", "s.toml").folder)
    options = ("--json", "--csv", "d.csv", "--markdown", "d.md")
    plain, time, rate = csperf("diff", *folders, *options).json["comparisons"]
    assert plain["metric"] == "host_time"
    assert [
        (p["metric"], p["unit"], p["candidate_median"], p["verdict"]) for p in (time, rate)
    ] == [
        ("kernel", "ms", 1500, "slower"),
        ("rate", "MB/s", 1800, "faster"),
    ]
    assert "3.000x slower" in time["statement"]
    assert "| 900 MB/s | 1800 MB/s |" in (csperf.directory / "d.md").read_text()
    table = {row["metric"]: row for row in rows((csperf.directory / "d.csv").read_text())}
    assert (table["kernel"]["unit"], table["kernel"]["change"]) == ("ms", "regression")
    # A tool that tracks the number gets one unit, whichever was printed.
    before, after = (csperf("export", folder, "--format", "bencher") for folder in folders)
    assert [done.json["time"]["kernel"]["value"] for done in (before, after)] == [500, 1500]
    assert "Set that of rate to B/s" in after.stderr
    entries = csperf("export", folders[1], "--format", "github-action-benchmark").json
    assert [(e["unit"], e["value"]) for e in entries if "kernel" in e["name"]] == [("ms", 1500)]


def test_a_unit_that_changes_between_launches(csperf):
    script = counting("[ $((n % 2)) = 0 ] && echo took 1.1 s || echo took 900 ms")
    done = csperf("run", *SIX, r"--metric=t=took ([\d.]+)", *script)
    (metric,) = done.summary["metrics"]
    assert (metric["unit"], metric["trial_values"]) == ("ms", [900, 1100] * 3)
    assert "self-reported t 1.000 s" in done.text
    row = rows(csperf("export", done.folder, "--format", "csv").stdout)[-1]
    assert (row["unit"], row["median"]) == ("ms", "1000.0")
    csperf("verify", done.folder)


def test_variants_that_print_different_units(csperf):
    variants = ("echo took 1.1 s", "echo took 550 ms", "echo took 5 MB")
    done = csperf("compare", *variants, *SIX, r"--metric=t=took ([\d.]+)", code=1)
    halved, unlike = done.comparison["comparisons"]
    assert (halved["ratio"], halved["unit"]) == (pytest.approx(0.5), "ms")
    assert (unlike["verdict"], "in MB" in unlike["statement"]) == ("invalid", True)
    csperf("verify", done.folder)


def test_a_unit_that_the_pattern_spells_stays_as_it_is(csperf):
    folder = csperf("run", *SIX, r"--metric=t=([\d.]+)\s+s", "--", "echo", "1.5 s").folder
    assert csperf("export", folder, "--format", "bencher").json["echo"]["t"]["value"] == 1.5
    assert "1.5 s" in csperf("export", folder, "--format", "markdown").stdout


def test_diff_reads_from_the_logs_what_a_run_did_not_keep(csperf):
    metric = r"--metric=t=took ([\d.]+)"
    plain = csperf("run", *SIX, "--output=plain.json", "--", "echo", "took 500 ms, 4 left").folder
    declared = csperf("run", *SIX, metric, "--", "echo", "took 1 s, 1 left").folder

    def judged(*arguments):
        (pair,) = csperf("diff", *arguments, "--json").json["comparisons"]
        return pair["metric"], pair["ratio"]

    assert judged(plain, declared) == ("t", pytest.approx(2))
    assert judged(declared, declared, r"--metric=t=(\d+) left")[1] == 1
    assert judged(plain, declared, r"--metric=t=(\d+) left")[1] == pytest.approx(0.25)
    bare = json.loads((csperf.directory / "plain.json").read_text())["run"]
    csperf.write("bare.json", json.dumps(bare))
    done = csperf("diff", "bare.json", declared)
    assert ("host time" in done.stdout, "Only the candidate" in done.stderr) == (True, True)
    csperf("diff", declared, "bare.json", "--fail-above=5%", code=1)


def test_a_sweep_whose_answers_differ_on_purpose_is_exported_whole_and_says_so(csperf):
    done = csperf("compare", "echo {n}", "--vary", "param.n=1,2", *SIX)
    for kind in BARE_FORMATS:
        exported = csperf("export", done.folder, "--format", kind)
        assert ("n=1" in exported.stdout, "n=2" in exported.stdout) == (True, True)
        assert "of n=2 that it ran with a different answer" in exported.stderr
    found = rows(csperf("export", done.folder, "--format", "csv").stdout)
    (row,) = (row for row in found if row["verdict"])
    assert (row["status"], row["verdict"]) == ("ok", done.pair["verdict"])
    assert (row["output_parity"], "different answer" in row["note"]) == ("mismatch", True)


def test_a_refused_variant_is_in_no_export_as_good(csperf):
    code, status = 5, "invalid"
    folder = csperf("compare", "echo right", "echo wrong", *SIX, "--check-output", code=code).folder
    (inside,) = folder.glob("echo_wrong*")
    for kind in BARE_FORMATS:
        done = csperf("export", folder, "--format", kind)
        assert ("right" in done.stdout, "wrong" in done.stdout) == (True, False)
        assert "echo wrong is left out: it ran with a different answer" in done.stderr
    (csperf.directory / "link").symlink_to(inside)
    for alone in (inside / "run.json", "link"):
        assert csperf("export", alone, "--format", "bencher", code=1).stdout == ""
    found = rows(csperf("export", folder, inside, "--format", "csv").stdout)
    assert [row["status"] for row in found if row["metric"] == "host_time"] == [
        "ok",
        status,
        status,
    ]
    assert {row["verdict"] for row in found} == {"", status}
    assert "with a different answer" in csperf("export", inside, "--format", "markdown").stdout
    assert "no speed claim" in csperf("profile", inside).stderr
    assert csperf("profile", inside, "--json").json["refusal"]["code"] == status
    csperf("diff", folder, folder, "--fail-above=500%", code=code)
    (folder / "comparison.json").write_text("{")
    assert "cannot be read" in csperf("export", inside, "--format", "bencher", code=1).stderr


def test_a_suites_refused_variant_is_not_exported(csperf):
    variants = ["echo right", "echo wrong", "echo  right"]
    csperf.write("s.toml", benchmark("b", variants=variants, warmup=0, repeat=6, check_output=True))
    exported = csperf(
        "export", csperf("suite", "s.toml", code=5).folder, "--format", "bencher"
    ).json
    assert list(exported) == ["b: echo right", "b: echo  right"]


def test_diff_calls_a_different_answer_no_improvement(csperf):
    metric = r"--metric=cost=cost (\d+)"
    folders = [
        csperf("run", *SIX, metric, "--", "echo", t).folder for t in ("cost 9 a", "cost 1 b")
    ]
    found = csperf("diff", *folders, "--json").json
    assert found["comparisons"][0]["verdict"] == "faster"
    assert found["metrics"]["cost"]["change_label"] == "no_change"


def test_the_folders_of_the_first_release_are_exported_whole(csperf):
    (folder,) = (ROOT / "tests/fixtures/format-1").glob("prime_sieve-compare-*")
    assert list(csperf("export", folder, "--format", "bencher").json) == ["flags=-O0", "flags=-O2"]


def settled(csperf, *results):
    command = csperf("diff", *results, "--json").json["settle_with"]
    return csperf(*shlex.split(command)[1:], "--warmup=0", "--repeat=2").pair


@pytest.mark.needs("hyperfine")
def test_the_command_for_two_pipelines_runs(csperf):
    for name, line in (("a.json", "echo 'a b' | wc -w"), ("b.json", "N=2 printenv N")):
        command = ["hyperfine", "-r2", "--export-json", name, line]
        subprocess.run(command, cwd=csperf.directory, check=True, capture_output=True)
    assert settled(csperf, "a.json", "b.json")["output_parity"] == "match"
    folder = csperf("run", *SIX, "--", "echo", "2").folder
    assert settled(csperf, "a.json", folder)["output_parity"] == "match"


@pytest.mark.needs("google-benchmark")
def test_the_command_for_google_benchmark_judges_each_benchmarks_own_time(csperf):
    csperf.write(
        "b.cpp",
        "#include <benchmark/benchmark.h>\n#include <cstring>\n"
        "int main(int count, char **words) {\n"
        '  static double scale = strstr(words[0], "slow") ? 3 : 1;\n'
        '  for (const char *name : {"f(a+b) 1", "f(a+b) 10"})\n'
        "    benchmark::RegisterBenchmark(name, [=](benchmark::State &state) {\n"
        "      for (auto _ : state) state.SetIterationTime(name[8] ? 1e-6 : scale * 1e-3);\n"
        "    })->UseManualTime()->Iterations(1);\n"
        "  benchmark::Initialize(&count, words);\n  benchmark::RunSpecifiedBenchmarks();\n}",
    )
    line = (
        "c++ b.cpp -lbenchmark -o fast && cp fast slow && "
        "./fast --benchmark_out=a.json && ./slow --benchmark_out=b.json"
    )
    subprocess.run(line, shell=True, cwd=csperf.directory, check=True, capture_output=True)
    command = csperf("diff", "a.json", "b.json", "--json").json["settle_with"]
    assert command == "csperf compare ./fast ./slow --harness=google-benchmark"
    done = csperf(*shlex.split(command)[1:], "--warmup=0", "--repeat=2")
    slowed, unchanged = done.comparison["comparisons"]
    assert (slowed["baseline_median"], slowed["ratio"]) == pytest.approx((1, 3))
    assert unchanged["ratio"] == pytest.approx(1)


def test_a_file_whose_text_the_locale_cannot_pass_on(csperf):
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": 0, "PYTHONCOERCECLOCALE": 0}
    csperf.write("s.toml", benchmark("b", command=["echo", "größe"]))
    done = csperf("suite", "s.toml", env=ascii_only, code=2)
    assert ("`command` in benchmark 'b'" in done.stderr, "PYTHONUTF8" in done.stderr) == (
        True,
        True,
    )
    csperf.write("s.toml", benchmark("größe", command=["true"], warmup=0, repeat=1))
    csperf("suite", "s.toml", env=ascii_only)
    csperf.write("m.json", json.dumps({"source": "a.c", "program_args": ["größe"]}))
    assert "PYTHONUTF8" in csperf("run", "--manifest", "m.json", env=ascii_only, code=2).stderr


def test_with_an_expected_answer_the_baseline_can_be_the_wrong_one(csperf):
    expect = ("--expect", csperf.write("answer.txt", "right\n"))
    folder = csperf("compare", "echo wrong", "echo right", *SIX, *expect, code=5).folder
    assert list(csperf("export", folder, "--format", "bencher").json) == ["echo right"]


def test_an_answer_that_had_to_be_checked_and_was_not(csperf):
    folder = csperf("compare", "true", "true x", *SIX, "--check-output", code=5).folder
    assert list(csperf("export", folder, "--format", "bencher").json) == ["true"]

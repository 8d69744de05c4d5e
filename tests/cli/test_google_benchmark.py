"""Programs that are linked with the real library, through the commands."""

import csv
import io
import json
import shutil
import subprocess

import pytest

from support import ROOT
from support.cli import Csperf, load

pytestmark = pytest.mark.needs("google-benchmark")
SOURCE = ROOT / "tests/programs/google_benchmarks.cpp"
ODD = 'odd<int[2]>(a+b)*{c}|^$.?\\ "é'
CHANGE = ("--vary", "env.CHANGED=0,1", "--warmup", "0")
# A length of the user's own spares the long first launches.
BRIEF = "--benchmark_min_time=0.0003"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    path = tmp_path_factory.mktemp("program") / "bench"
    subprocess.run(["c++", "-O1", SOURCE, "-lbenchmark", "-lpthread", "-o", path], check=True)
    return path


@pytest.fixture(scope="module")
def changed(program):
    csperf = Csperf(program.parent)
    options = ("--repeat", "14", "--fail-above", "50%")
    return csperf("compare", "./bench", *CHANGE, *options, "--", BRIEF, code=1)


def by_benchmark(done):
    return {pair["benchmark"]: pair for pair in done.comparison["comparisons"]}


def test_each_benchmark_is_judged_by_its_own_time(changed):
    pairs = by_benchmark(changed)
    assert (pairs["work/1"]["ratio"] > 2, pairs["work/1"]["gate"]) == (True, "fail")
    for name in ("work/16", ODD, "summed/repeats:2", "parallel/threads:2"):
        assert 0.4 < pairs[name]["ratio"] < 2
    twins = [pairs[name] for name in ("twin/manual_time", "twin/manual_time #2")]
    assert [pair["ratio"] for pair in twins] == pytest.approx([1, 0.5])
    assert (twins[0]["baseline_median"], twins[0]["clock"]) == (pytest.approx(0.1), None)
    assert {pair["output_parity"] for pair in pairs.values()} == {"unchecked"}
    (mean,) = changed.comparison["geomeans"]
    assert (mean["count"], mean["left_out"]) == (7, 3)
    assert changed.comparison["level"] < 0.05 / len(pairs)


def test_a_benchmark_without_a_ratio_is_named(changed):
    pairs = by_benchmark(changed)
    assert pairs["state_gone"]["statement"].startswith("state_gone is gone from CHANGED=1")
    assert pairs["state_breaks"]["statement"] == "state_breaks failed in CHANGED=1 (no such file)."
    assert {pairs[name]["verdict"] for name in pairs if name.startswith("state")} == {"invalid"}
    unjudged = {it["benchmark"]: it["reason"] for it in changed.comparison["unjudged_benchmarks"]}
    assert unjudged == {"state_mended": "error", "state_new": "new"}
    assert "state_new new" in changed.text
    assert "SIGABRT" in changed.stderr


def test_the_folder_verifies_and_is_exported_by_benchmark(changed, csperf):
    csperf("verify", changed.folder)
    table = csperf("export", changed.folder, "--format", "csv").stdout
    rows = {row["name"]: row for row in csv.DictReader(io.StringIO(table))}
    assert float(rows["CHANGED=1: twin/manual_time #2"]["ratio"]) == pytest.approx(0.5)
    assert float(rows["CHANGED=1: twin/manual_time"]["median"]) == pytest.approx(0.1)
    markdown = csperf("export", changed.folder, "--format", "markdown").stdout
    assert "| work/1 | CHANGED=0 | CHANGED=1 | host time | slower |" in markdown
    assert r"state\_new is new in CHANGED=1." in markdown


def test_verify_finds_a_changed_sample_and_a_dropped_note(changed, csperf):
    folder = shutil.copytree(changed.folder, csperf.directory / "copy")
    comparison = load(folder / "comparison.json")
    path = folder / comparison["variants"][0]["folder"] / "run.json"
    run = load(path)
    run["launches"][0]["benchmarks"]["work/1"]["real_ms"] *= 2
    path.write_text(json.dumps(run))
    (folder / "comparison.json").write_text(json.dumps(comparison | {"unjudged_benchmarks": []}))
    done = csperf("verify", folder, code=1)
    assert "launches[0].wall_time_ms" in done.stdout + done.stderr
    assert "unjudged_benchmarks" in done.stdout + done.stderr


def test_diff_judges_saved_runs_by_benchmark(changed, csperf):
    folders = [changed.folder / it["folder"] for it in changed.comparison["variants"]]
    found = csperf("diff", *folders, "--json").json
    ratios = {pair["benchmark"]: pair["ratio"] for pair in found["comparisons"]}
    assert (ratios["twin/manual_time #2"], ratios["state_gone"]) == (pytest.approx(0.5), None)
    assert len(found["unjudged_benchmarks"]) == 2


def test_a_gate_that_passes_names_what_it_did_not_see(program, csperf):
    line = f"cd {program.parent} && nice ./bench '--benchmark_filter=twin|state_new' {BRIEF}"
    options = ("--shell", "--fail-above", "5%", "--check-output")
    done = csperf("compare", line, *CHANGE, *options)
    assert "is over 5% worse in short repetitions; not judged: state_new (new)" in done.text
    assert {pair["output_parity"] for pair in by_benchmark(done).values()} == {"match"}


def test_labels_are_the_answer_on_request(program, csperf):
    options = ("--vary", "env.WRONG=0,1", "--check-output", "--warmup", "0", "--repeat", "1")
    done = csperf("compare", program, *options, "--", "--benchmark_filter=twin", code=5)
    assert "'sum=42' against 'sum=41'" in done.text


def test_two_filters_set_two_benchmarks_side_by_side(program, csperf):
    variants = (f"{program} {BRIEF} --benchmark_filter=work/{size}$" for size in (1, 16))
    pair = csperf("compare", *variants, "--metric", "cpu_time", "--repeat", "3").pair
    assert (pair["benchmark"], pair["ratio"] > 4) == ("work/1 | work/16", True)


def test_a_run_gives_each_time_and_their_geometric_mean(program, csperf):
    env = {"BENCHMARK_FILTER": "twin", "BENCHMARK_REPETITIONS": "2"}
    done = csperf("run", "--repeat", "2", "--", program, env=env)
    assert [it["median_ms"] for it in done.summary["benchmarks"]] == pytest.approx([0.1, 0.2])
    assert done.summary["median_execution_time_ms"] == pytest.approx(0.02**0.5)
    assert "twin/manual_time #2 200.0 µs" in done.text


def test_a_listing_is_timed_as_a_process(program, csperf):
    done = csperf("run", "--repeat", "1", "--", program, "--benchmark_list_tests")
    assert (done.summary["status"], done.summary["benchmarks"]) == ("ok", [])


def test_a_script_that_hides_the_program_does_not_pass_a_gate(program, csperf):
    script = f"#!/bin/sh\nsleep 0.02; {program} {BRIEF} --benchmark_filter=work/1$\n"
    csperf.write("hide", script, executable=True)
    done = csperf("compare", "./hide", *CHANGE, "--repeat", "7", "--fail-above", "900%")
    assert (done.pair["gate"], "fixed_time" in done.pair["caveats"]) == ("undecided", True)
    assert "--harness google-benchmark" in done.stderr
    csperf("verify", done.folder)


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("run -- {} --benchmark_filter=nothing", 1, "matches nothing; choose among work/1, "),
        ("compare {0} {0} --rtol 0.1", 1, "--rtol, --atol and --ignore-output cannot apply"),
        ("run --expect {0} -- {0}", 2, "--expect and --check-file cannot apply"),
        ("run --harness google-benchmark --metric peak_memory -- {}", 2, "the metric peak_memory"),
        ("compare {} true -- --benchmark_filter=twin", 1, "true does not look like one"),
        ("tune {} --vary env.A=1,2 -- --benchmark_filter=twin", 2, "a search needs one objective"),
    ],
)
def test_what_cannot_be_done_is_refused(program, csperf, words, code, message):
    assert message in csperf(*words.format(program).split(), code=code).stderr


def test_counts_are_equal_and_long_enough_for_a_rare_cost(csperf):
    """The candidate's short runs are as fast as the baseline's."""
    script = ROOT / "tests/stand_ins/counting_benchmark.sh"
    options = ("--harness", "google-benchmark", "--env", "NS=1000", "--env", "LOG=log")
    done = csperf("compare", script, *options, "--vary", "env.LONG_NS=1000,1500", "--repeat", "7")
    assert (done.pair["ratio"], done.pair["verdict"]) == (pytest.approx(1.5), "slower")
    assert "short_repetitions" not in done.pair["caveats"]
    lines = (csperf.directory / "log").read_text().splitlines()
    assert lines[-20:] == ["^step$ 13333x"] * 20
    (skipped,) = done.comparison["unjudged_benchmarks"]
    assert skipped["statement"] == "vector was skipped in LONG_NS=1000 (no AVX)."

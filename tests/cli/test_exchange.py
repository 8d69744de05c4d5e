"""Reading other tools' results, writing their formats, and the Python API."""

import csv
import io
import json
import subprocess
import sys

import pytest

import csperf as api

from support.cli import COMMAND
from support.foreign import hyperfine_2, old_csperf

NAMES = ["k<float, 4>", "a|b", '"q"', "=1+1", "`t`\nu\x1b[31m"]


def saved(csperf, content, name="r.json"):
    return csperf.write(name, json.dumps(content))


def summaries(csperf, file):
    return csperf("profile", file, "--json").json["summaries"]


def test_profile_prints_the_summary_that_the_run_did(csperf):
    done = csperf("run", "--output", "r.json", "--", "sleep", "0.002")
    for result in (
        f"artifacts/{done.folder.name}",
        "r.json",
        f"artifacts/{done.folder.name}/run.json",
    ):
        assert csperf("profile", result).stdout == done.stdout
    described = csperf("profile", "r.json", "--json").json["metrics"]["execution_time_ms"]
    assert (described["value"], described["unit"]) == (done.summary["mean_ms"], "ms")


def test_old_gpu_runs_are_unproven_and_timeouts_are_no_samples(csperf):
    (on_gpu,) = summaries(csperf, saved(csperf, old_csperf([5, 7], "hip")))
    assert (on_gpu["status"], on_gpu["device"], on_gpu["mean_ms"]) == ("unverified", None, 6)
    hung = old_csperf([5, 1000, 7], status="failed")
    hung["execution"]["trial_results"][1] |= {"returncode": 124, "terminated_by": "timeout"}
    (summary,) = summaries(csperf, saved(csperf, hung))
    assert (summary["status"], summary["trial_wall_time_ms"]) == ("failed", [5, 7])
    files = (
        saved(csperf, old_csperf([60] * 9), "a.json"),
        saved(csperf, old_csperf([20] * 9, "hip"), "b.json"),
    )
    found = csperf("diff", *files, "--json").json
    assert (
        found["comparisons"][0]["verdict"],
        found["metrics"]["execution_time_ms"]["change_label"],
    ) == ("invalid", "no_change")


@pytest.mark.needs("hyperfine")
def test_what_hyperfine_really_writes(csperf):
    command = ["hyperfine", "-N", "-i", "-r3", "--export-json", "h.json", "sleep 0.01", "false"]
    subprocess.run(command, cwd=csperf.directory, check=True, capture_output=True)
    sleep, false = summaries(csperf, "h.json")
    assert (len(sleep["trial_wall_time_ms"]), sleep["min_ms"] >= 10) == (3, True)
    assert (false["status"], false["mean_ms"]) == ("failed", None)


def test_hyperfine_2_and_a_benchmark_that_went_missing(csperf):
    before = saved(csperf, hyperfine_2(a=[0.00099] * 9, b=[1] * 9), "before.json")
    after = saved(csperf, hyperfine_2(a=[0.0011] * 9, c=[1] * 9), "after.json")
    first, _ = summaries(csperf, before)
    assert (first["peak_rss_bytes"], first["counters"]["instruction_count"]) == (3e6, 500)
    kept, gone = csperf(
        "diff", before, after, "--drift=0%", "--fail-above=5%", "--json", code=1
    ).json["comparisons"]
    assert (kept["ratio"], kept["gate"], gone["verdict"]) == (
        pytest.approx(1.1 / 0.99),
        "fail",
        "invalid",
    )


@pytest.mark.needs("google-benchmark")
def test_what_google_benchmark_really_writes(csperf):
    source = csperf.write(
        "b.cpp",
        "#include <benchmark/benchmark.h>\n#include <unistd.h>\n"
        "static void nap(benchmark::State &s) { for (auto _ : s) usleep(2000); }\n"
        'static void broken(benchmark::State &s) { s.SkipWithError("no"); }\n'
        "BENCHMARK(nap)->Iterations(2)->Unit(benchmark::kMicrosecond);\nBENCHMARK(broken);\nBENCHMARK_MAIN();",
    )
    line = f"c++ {source} -lbenchmark -o b && ./b --benchmark_repetitions=4 --benchmark_out=g.json"
    subprocess.run(line, shell=True, cwd=csperf.directory, check=True, capture_output=True)
    nap, broken = summaries(csperf, "g.json")
    assert (len(nap["trial_wall_time_ms"]), 2 <= nap["min_ms"] < 1000) == (4, True)
    assert broken["status"] == "failed"


@pytest.mark.parametrize(
    ("content", "hint"),
    [
        (json.dumps(old_csperf([1]))[:-30], "cut short"),
        ("", "is empty"),
        ("```json\n{}\n```", "from Markdown"),
        ('{"name": "a package"}', "not a result"),
        ("[1, 2]", "not a result"),
        (b"\x89PNG\r\n\x1a\n\xff", "not UTF-8"),
        ("[" * 100_000, "not JSON"),
        (json.dumps(hyperfine_2(a=[1]) | {"schema_version": 3}), "upgrade"),
        ('{"schema_version": 2, "run": {}}', "upgrade"),
        ('{"results": []}', "no benchmark"),
        ('{"results": [{"command": "a", "times": [NaN]}]}', "times[0]"),
        (None, "over the limit"),
    ],
    ids=range(12),
)
def test_what_is_no_result_is_refused_in_one_line(csperf, content, hint):
    with open(csperf.directory / csperf.write("r.json", content or ""), "ab") as file:
        file.truncate(2 << 30 if content is None else None)
    done = csperf("profile", "r.json", code=1)
    assert (hint in done.stderr, done.stderr.count("\n")) == (True, 1)


def test_exports_keep_names_as_text_and_use_each_formats_units(csperf):
    file = saved(csperf, hyperfine_2(**dict.fromkeys(NAMES, (0.001, 0.002, 0.003) * 3)))

    def exported(kind):
        return csperf("export", file, "--format", kind).stdout

    rows = [
        row for row in csv.DictReader(io.StringIO(exported("csv"))) if row["metric"] == "host_time"
    ]
    assert [row["name"] for row in rows] == [*NAMES[:3], "'=1+1", "`t`\nu\\x1b[31m"]
    assert {(row["median"], row["unit"]) for row in rows} == {("2.0", "ms")}
    assert {line.count("|") for line in exported("markdown").splitlines()} == {11}
    assert json.loads(exported("bencher"))["a|b"]["latency"] == {
        "value": 2e6,
        "lower_value": 1e6,
        "upper_value": 3e6,
    }
    first = json.loads(exported("github-action-benchmark"))[0]
    assert (first["name"], first["unit"], first["value"], first["range"]) == (
        f"{NAMES[0]}: host clock",
        "ms",
        2,
        "± 1",
    )
    assert "\x1b" not in csperf("profile", file).stdout
    csperf("export", file, "--format", "hyperfine", "--output", "again.json")
    pairs = zip(summaries(csperf, file), summaries(csperf, "again.json"), strict=True)
    assert all(
        (a["name"], a["trial_wall_time_ms"]) == (b["name"], b["trial_wall_time_ms"])
        for a, b in pairs
    )


def test_a_failed_or_unproven_run_is_never_exported_as_a_bare_number(csperf):
    good, unproven = (
        saved(csperf, old_csperf([1]), "a.json"),
        saved(csperf, old_csperf([1], "hip"), "b.json"),
    )
    done = csperf("export", good, unproven, "--format", "bencher")
    assert (list(done.json), "left out" in done.stderr) == (["sum"], True)
    csperf("export", unproven, "--format", "hyperfine", code=1)
    assert "unverified" in csperf("export", unproven, "--format", "csv").stdout


def test_the_api(tmp_path):
    shared = {"artifacts_dir": tmp_path, "warmup": 0, "metrics": [r"n=(\d+)"]}
    result = api.run(args=["sh", "-c", "echo $N"], env={"N": "7"}, repeat=3, **shared)
    assert (result.exit_code, result.summary.metrics[0].trial_values) == (0, (7, 7, 7))
    assert api.load(result.folder) == result
    assert api.run(args=["false"], artifacts_dir=tmp_path).summary.status == "failed"
    raced = api.compare("echo {n}", vary={"param.n": [10, 30]}, fail_above="5%", **shared)
    assert (raced.exit_code, raced.comparison.comparisons[0].ratio) == (3, pytest.approx(3))
    assert api.load(raced.folder) == raced
    with pytest.raises(api.CsperfError, match="least is 1"):
        api.run(args=["true"], repeat=0)
    with pytest.raises(TypeError, match="repeats"):
        api.run(args=["true"], repeats=1)


def test_the_api_says_whose_times_make_no_claim(tmp_path):
    options = {"warmup": 0, "repeat": 2, "check_output": True, "artifacts_dir": tmp_path}
    compared = api.compare("echo right", "echo wrong", **options)
    assert [summary.status for summary in compared.summaries] == ["ok", "ok"]
    baseline, candidate = compared.exclusions
    assert (baseline, candidate.code, candidate.flaw) == (None, "invalid", "mismatch")
    assert api.load(compared.folder).exclusions == compared.exclusions
    (inside,) = compared.folder.glob("echo_wrong*")
    assert api.load(inside).exclusions == (candidate,)


def test_ctrl_c_in_the_api_saves_and_then_raises(tmp_path):
    script = (
        # A shell's background job inherits SIGINT as ignored.
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
        "import csperf, os; csperf.run(args=['sh', '-c', f'kill -INT {os.getpid()}; sleep 60'])"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.stderr.endswith("KeyboardInterrupt\n")
    assert api.load(next(tmp_path.glob("artifacts/*"))).summary.status == "interrupted"


def test_shell_completion(csperf):
    assert "_csperf_completion" in csperf(env={"_CSPERF_COMPLETE": "bash_source"}).stdout
    words = {
        "_CSPERF_COMPLETE": "bash_complete",
        "COMP_WORDS": f"{COMMAND} compare --fail",
        "COMP_CWORD": 2,
    }
    assert csperf(env=words).stdout == "plain,--fail-above\n"

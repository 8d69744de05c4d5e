"""csperf 0.2.0's options, files and keys."""

import csv
import json
import re

import pytest

from support import EXAMPLES
from support.cli import ONCE, load
from support.foreign import old_csperf

BRIEF = ("--warmup-runs", "0", "--repeat-runs", "2")
SHOW = """
#include <stdio.h>
int main(int count, char **words) {
#ifdef CSPERF_COLUMN_MAJOR
    printf("columns ");
#endif
#ifdef CSPERF_TILE_SIZE
    printf("tile %d ", CSPERF_TILE_SIZE);
#endif
    while (--count) printf("%s ", *++words);
}
"""


def latest(csperf):
    return load(csperf.directory / "results/latest.json", "result")


def rows(path):
    with open(path, newline="") as file:
        return list(csv.reader(file))


def test_an_old_command_line_gives_the_old_files(csperf):
    csperf(
        *("run", "--input", csperf.write("show.c", SHOW), "--warmup-r", "-1", "--repeat-runs=2"),
        *("--program-arg=-x", "--program-arg", "|", "--exec", "9", "--no-perf", "--no-energy"),
        *("--experiment", "column-major,tiled", "--cpu-profiler", "perf", "--compiler-flag", "-O2"),
    )
    result = latest(csperf)
    execution = result["execution"]
    assert (execution["stdout"], execution["warmup_runs"], execution["opt_level"]) == (
        "columns tile 32 -x | ",
        0,
        "O2",
    )
    assert (execution["perf_status"], result["power"]["status"]) == ("disabled", "disabled")
    assert (result["experiments"], result["metrics"]["tile_size"]) == (
        ["column-major", "tiled"],
        32,
    )
    assert (result["artifacts"]["binary"], (csperf.directory / "build/show").is_file()) == (
        "build/show",
        True,
    )
    table = rows(csperf.directory / "results/latest.csv")
    assert table[0] == ["field", "value", "unit"]
    assert ["trial_2_ms", str(execution["trial_results"][1]["wall_time_ms"]), "ms"] in table
    assert not any(
        option in csperf("run", "--help").stdout for option in ("--warmup-runs", "--manifest")
    )


@pytest.mark.parametrize(
    ("options", "code", "hint"),
    [
        (["--input", "absent.c"], 1, "No such file"),
        (["--manifest", "absent.json"], 1, "No such file"),
        (["--input", "a.comp"], 1, "OpenCL"),
        (["--input", "show.c", "--backend", "nonsense"], 1, "no backend"),
        (["--input", "show.c", "--cpu-profiler", "papi"], 1, "PAPI is not offered"),
        (["--input", "show.c", "--experiment", "row-major,column-major"], 1, "exclude"),
        (["--input", "show.c", "--experiment", "custom"], 1, "--opt-config"),
        (["--input", "show.c", "--energy-backend", "macos-cpu"], 1, "list-energy-backends"),
    ],
)
def test_no_failure_leaves_an_older_success(csperf, options, code, hint):
    csperf.write("show.c", SHOW)
    older = csperf.directory / csperf.write("results/latest.json", '{"status": "executed"}')
    assert hint in csperf("run", *options, code=code).stderr
    assert not older.exists() or latest(csperf)["status"] == "failed"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_manifest_as_people_save_it(csperf, encoding):
    csperf.write("p/show.c", SHOW)
    manifest = {"source": "show.c", "program_args": ["a", 7], "repeat_runs": "3", "warmup_runs": 0}
    manifest |= {"use_energy": "true", "compiler_flags": ["-O1"], "repeat_run": 9}
    csperf.write("p/m.json", json.dumps(manifest, indent=1).replace("\n", "\r\n").encode(encoding))
    csperf.write(
        "o.json", json.dumps({"tile_size": "8", "compiler_flags": ["-g"]}).encode(encoding)
    )
    done = csperf(
        "run",
        "--manifest",
        "p/m.json",
        "--opt-config",
        "o.json",
        "--no-energy",
        "--compiler-flag=-O0",
    )
    assert (done.log, len(done.summary["trial_wall_time_ms"])) == ("tile 8 a 7 ", 3)
    assert latest(csperf)["execution"]["compiler_flags"] == ["-O0", "-DCSPERF_TILE_SIZE=8", "-g"]
    assert latest(csperf)["power"]["status"] == "disabled"
    assert "'repeat_run' is unknown and has no effect; the nearest is 'repeat_runs'" in done.stderr


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ('{"sorce": "a.c"}', "nearest is 'source'"),
        ('{"source": "a.c", "repeat_runs": "many"}', "repeat_runs"),
        ('{"source": "a.c", "schema_version": 2}', "schema_version"),
        ('{"source": "a.c",}', "trailing commas"),
        ("[]", "object"),
    ],
)
def test_a_wrong_manifest_names_the_cause(csperf, text, hint):
    assert hint in csperf("run", "--manifest", csperf.write("m.json", text), code=1).stderr


@pytest.mark.needs("gcc")
def test_the_old_variables(csperf):
    env = {"C_COMPILER": "gcc", "CC": "absent", "CSPERF_BUILD_DIR": csperf.directory / "native"}
    csperf("run", "--input", csperf.write("show.c", SHOW), *BRIEF, env=env)
    assert latest(csperf)["execution"]["compiler"] == "gcc"
    assert list(csperf.directory.glob("native/*/csperf-launcher"))


@pytest.mark.needs("pocl")
def test_old_opencl_options(csperf):
    options = ("run", "--input", EXAMPLES / "opencl/vector_add.cl", *BRIEF)
    csperf(*options, "--opencl-measure", "setup", "--device-index", "0")
    metrics, execution = (latest(csperf)[key] for key in ("metrics", "execution"))
    assert (
        metrics["primary_metric_ms"]
        == metrics["program_compile_ms"]
        == execution["program_compile_ms"]
    )
    assert (execution["readback_dtype"], execution["trials"]) == (
        "float",
        execution["trial_results"],
    )
    policy = csperf.write("p.yaml", "vendor: nvidia\n")
    assert "no nvidia device" in csperf(*options, "--policy-config", policy, code=1).stderr
    csperf(
        *options,
        "--policy-config",
        csperf.write("p.yaml", "vendor: nvidia\nopencl: {device_policy: gpu}"),
    )
    assert (
        csperf("list-devices", "--backend=opencl", "--vendor=nvidia", "--json", code=1).json[
            "devices"
        ]
        == []
    )


def test_diff_optimize_is_interleaved_and_checks_answers(csperf):
    options = (
        "run",
        "--diff-optimize",
        "--compiler-flag=-Os",
        "--warmup-runs=0",
        "--repeat-runs=9",
    )
    done = csperf(*options, "--input", csperf.write("show.c", SHOW), "--program-arg=1")
    directory = csperf.directory / "results/optimize"
    assert "report_written=results/optimize/optimize_report.html" in done.stdout
    assert len(list(directory.glob("O[0-3].*"))) + len(list(directory.glob("diff_O*.json"))) == 14
    summary = json.loads((directory / "optimize_diff.json").read_text())
    assert [run["compiler_flags"] for run in summary["runs"]] == [
        ["-O0"],
        ["-O1"],
        ["-O2"],
        ["-O3"],
    ]
    (pair,) = load(directory / "diff_O1_O3.json", "comparison")["comparisons"]
    assert (pair["interleaved"], pair["output_parity"], pair["rounds"]) == (True, "match", 9)
    assert len(rows(directory / "optimize_diff.csv")) == 1 + 4 + 4 + 6

    wrong = csperf.write(
        "wrong.c",
        '#include <stdio.h>\nint main(void) {\n#ifdef __OPTIMIZE__\nputs("1");\n#endif\n}',
    )
    found = csperf(*options, "--input", wrong, "--json", "--report-format=none", code=5).json
    assert (found["pairwise"][0]["faster"], found["pairwise"][0]["verdict"]) == ("same", "invalid")


def test_diff_has_its_old_keys_files_and_derived_metrics(csperf):
    before = csperf.write(
        "a.json", json.dumps(old_csperf([60] * 9, flags=["-O0"], cache_misses=100))
    )
    after = csperf.write("b.json", json.dumps(old_csperf([20] * 9, cache_misses=101, ipc=2.0)))
    config = {
        "derived_metrics": {
            "rate": "1000 / execution_time_ms",
            "twice": "2 * rate",
            "evil": "open('ran', 'w')",
        },
        "thresholds": {"slow": "50"},
        "bottleneck_rules": [
            {"name": "slow", "condition": "1e3 > execution_time_ms > slow and not rate > 99"}
        ],
        "metric_properties": {"rate": {"higher_is_better": True}},
    }
    options = (
        "--derived",
        csperf.write("d.json", json.dumps(config)),
        "--output",
        "d/out.json",
        "--csv",
        "d/out.csv",
    )
    assert "rule slow: matches" in csperf("diff", before, after, *options).text
    found = load(csperf.directory / "d/out.json", "comparison")
    time, rate = found["metrics"]["execution_time_ms"], found["derived_metrics"]["rate"]
    assert (time["diff"], time["change_label"], time["which_is_better"]) == (
        -40,
        "improvement",
        "clang++-O2",
    )
    assert found["metrics"]["cache_misses"]["change_label"] == "no_change"
    assert (
        rate["compiler2"],
        rate["change_label"],
        found["derived_metrics"]["twice"]["compiler2"],
    ) == (50, "improvement", 100)
    assert "unsupported" in found["derived_metrics"]["evil"]["errors"]["compiler1"]
    assert [side["matched"] for side in found["bottlenecks"].values()] == [["slow"], []]
    assert found["skipped_metrics"][0]["metric"] == "ipc"
    assert rows(csperf.directory / "d/out.csv")[1][3:8] == [
        "metric",
        "execution_time_ms",
        "ms",
        "clang++-O0",
        "60.0",
    ]
    assert not (csperf.directory / "ran").exists()


def test_the_old_commands(csperf):
    assert len(csperf("list-experiments").stdout.splitlines()) == 4
    assert "html: available" in csperf("list-report-formats").stdout
    assert len(csperf("list-energy-backends", "--json").json["energy_backends"]) == 6
    assert csperf("list-backends").stdout.startswith("cpu: stable [cpu] - ")
    assert "visualize" in csperf("dashboard", "r.json", code=1).stderr
    assert "doctor" in csperf("validate", code=1).stderr
    env = csperf.path_with()
    csperf.write("bin/apt-get", "#!/bin/sh\n: > ran", executable=True)
    assert "Run: apt-get install gcc" in csperf(
        "doctor", "--install", env=env, code=1
    ).text.replace("sudo ", "")
    assert not (csperf.directory / "ran").exists()


@pytest.mark.parametrize(
    ("words", "is_old"),
    [
        (("run", *ONCE, "--prepare", "--input", "--plan-only", "--", "true", "--manifest"), False),
        (("run", *ONCE, "--", "true"), False),
        (("run", *ONCE, EXAMPLES / "c/prime_sieve.c"), False),
        (("compare", *ONCE, "echo a", "echo  a", "--json"), False),
        (("run", "--repeat-runs=1", "--", "true"), True),
        (("run", *ONCE, "--json", "--", "true"), True),
    ],
)
def test_only_an_old_option_or_the_result_file_loads_the_old_code(csperf, words, is_old):
    log = csperf(*words, env={"PYTHONVERBOSE": 1}).stderr
    modules = re.findall(r"^import '(csperf\.[\w.]+)'", log, re.MULTILINE)
    assert "csperf.cli.exits" in modules
    old = [name for name in modules if name.startswith(("csperf.compat", "csperf.cli.old"))]
    assert bool(old) == is_old, old


def test_input_is_never_ignored(csperf):
    source = csperf.write("show.c", SHOW)
    for start in (("run",), ("--", "run"), ("run", "--compiler-flag", "--")):
        csperf(*start, f"--input={source}", "--plan-only")
        assert latest(csperf)["input_file"] == str(source)
        (csperf.directory / "results/latest.json").unlink()


def test_an_old_option_leaves_help_and_the_check_of_repeats_as_they_are(csperf):
    assert csperf("run", "--warmup-runs=1", "-h").stdout == csperf("run", "--help").stdout
    twice = csperf("run", "--repeat-runs=1", "--repeat-r", "2", "--", "true", code=2)
    assert "--repeat-runs is given twice" in twice.stderr

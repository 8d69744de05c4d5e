"""`csperf compare`. Verdicts come from printed numbers, or from gaps far beyond any noise."""

import json
import re
import signal

import pytest

from support import EXAMPLES
from support.cli import load, wait_until
from support.nvidia import NEEDS_STAND_IN

FEW = ("compare", "--warmup", "0", "--repeat", "8")
COST = ("--metric", r"cost=cost (\S+)")
PROGRAM = """
#include <stdio.h>
#include "cost.h"
int main(void) {
#ifdef __OPTIMIZE__
    int optimised = 1;
#else
    int optimised = 0;
#endif
    printf("answer %d\\ncost %d\\n", ANSWER, COST);
}
"""


def program(csperf, answer="42", cost="100", directory="."):
    csperf.write(f"{directory}/inc/cost.h", f"#define ANSWER ({answer})\n#define COST ({cost})\n")
    return csperf.write(f"{directory}/m.c", PROGRAM)


INC = "--compiler-flag=-Iinc"


def ratios(done):
    return [round(pair["ratio"], 6) for pair in done.comparison["comparisons"]]


def test_a_clear_difference_stops_early_and_leaves_one_folder(csperf):
    done = csperf("compare", "--json", "sleep 0.005", "sleep 0.1")
    pair = done.pair
    assert (pair["verdict"], pair["interleaved"], pair["metric"]) == ("slower", True, "host_time")
    assert 1 < pair["ratio_ci"][0] < pair["ratio"] < pair["ratio_ci"][1]
    assert (done.comparison["stop_reason"], pair["rounds"]) == (
        "verdict",
        done.comparison["rounds"],
    )
    csperf("verify", done.folder)
    assert done.json == done.comparison | {"folder": f"artifacts/{done.folder.name}"}
    for variant in done.comparison["variants"]:
        summary = load(done.folder / variant["folder"] / "timing_summary.json")
        assert (summary["name"], len(summary["trial_wall_time_ms"])) == (
            variant["name"],
            pair["rounds"],
        )


def test_rounds_are_shuffled_by_the_seed_after_all_builds(csperf):
    def order(seed):
        csperf(
            "compare",
            "--warmup=0",
            "--repeat=20",
            "--seed",
            seed,
            "--shell",
            "printf a >> log",
            "printf b >> log",
        )
        log = csperf.directory / "log"
        text = log.read_text()
        log.unlink()
        return [text[at : at + 2] for at in range(0, len(text), 2)]

    assert order("1") == order("1") != order("2")
    assert set(order("1")) == {"ab", "ba"}


def test_axes_multiply_and_each_takes_effect(csperf):
    source = program(csperf, cost="N * (optimised + 1)")
    done = csperf(
        *FEW, source, INC, *COST, "--vary", r"flags=-O0,-O2 -Wl\,-O1", "--vary", "define.N=10,30"
    )
    names = [variant["name"] for variant in done.comparison["variants"]]
    assert names == [
        "flags=-O0 N=10",
        "flags=-O0 N=30",
        "flags=-O2 -Wl,-O1 N=10",
        "flags=-O2 -Wl,-O1 N=30",
    ]
    assert ratios(done) == [3, 2, 6]
    assert "self-reported" in json.dumps(done.comparison["comparisons"][0]["statement"])


def test_env_and_param_stay_text(csperf):
    script = "echo cost $((X * ${#0}))"
    done = csperf(
        *FEW,
        *COST,
        "--vary",
        "env.X=1,2",
        "--vary",
        "param.p=a,b; c",
        "--",
        "sh",
        "-c",
        script,
        "{p}",
    )
    assert ratios(done) == [4, 2, 8]


@pytest.mark.needs("gcc", "clang")
def test_compilers_race_on_the_same_answer(csperf):
    done = csperf(*FEW, program(csperf), INC, "--vary", "compiler=gcc,clang")
    assert (done.pair["output_parity"], done.pair["output"]["enforced"]) == ("match", True)
    assert "compiler" in {found["field"] for found in done.comparison["differences"]}


def test_identical_builds_are_named_and_the_same(csperf):
    done = csperf("compare", program(csperf), INC, *COST, "--vary", "flags=-O2,-O2 -Wall")
    assert (done.pair["identical_builds"], done.pair["verdict"]) == (True, "same")
    assert "byte-identical" in done.stderr


def test_a_sweep_shows_where_one_overtakes_the_other(csperf):
    linear, square = "sh -c 'echo cost $((100 * {n}))'", "sh -c 'echo cost $(({n} * {n}))'"
    done = csperf("compare", square, linear, *COST, "--vary", "param.n=1000,10,50,200")
    (crossover,) = done.comparison["sweep"]["crossovers"]
    assert (crossover["winner"], crossover["between"]) == (linear, [50, 200])
    assert crossover["estimate"] == pytest.approx(100)
    csperf("verify", done.folder)
    assert "between n=50 and n=200" in done.text
    assert max(len(line) for line in done.stdout.splitlines()[:-1]) <= 80


def test_a_wrong_answer_under_other_flags_exits_5(csperf):
    options = (*FEW, program(csperf, answer="42 + optimised"), INC, "--vary", "flags=-O0,-O3")
    done = csperf(*options, "--fail-above", "1%", code=5)
    assert (done.pair["verdict"], done.pair["ratio"], done.pair["output_parity"]) == (
        "invalid",
        None,
        "mismatch",
    )
    assert "line 1 is `answer 42` against `answer 43`" in done.text
    assert csperf(*options, "--no-check-output").pair["output_parity"] == "unchecked"
    assert csperf(*options, "--ignore-output", r"answer \d+").pair["output"]["masked_tokens"] == 1


def test_different_programs_only_warn_unless_asked(csperf):
    done = csperf(*FEW, "echo 1", "echo 2")
    assert (done.pair["output_parity"], done.pair["ratio"] > 0) == ("mismatch", True)
    assert "outputs_differ" in done.warnings
    csperf(*FEW, "echo 1", "echo 2", "--check-output", code=5)


def test_printed_timings_are_masked_and_counted(csperf):
    done = csperf(*FEW, "--check-output", "date '+sum 7 in %N'", "date '+sum 7 in 1%N'")
    assert "match, 1 token masked" in done.text


def test_a_checked_file_cannot_be_inherited_from_the_other_variant(csperf):
    options = (*FEW, "--shell", "--check-output", "--check-file", "out")
    assert csperf(*options, "echo 1 > out", "echo 1.0 > out").pair["output_parity"] == "match"
    assert "line 1" in csperf(*options, "echo 1 > out", "echo 2 > out", code=5).text
    assert "did not write it" in csperf(*options, "echo 1 > out", "true", code=5).text
    assert "check its name" in csperf(*options, "true", "true", code=1).text
    assert (csperf.directory / "out").stat().st_mtime > 1e9


@pytest.mark.parametrize(
    ("cost", "options", "code"),
    [
        ("104", [], 0),
        ("106", [], 3),
        ("50", [], 0),
        ("50", ["--higher-is-better"], 3),
        ("$((60 + 120 * ($(wc -l < count) % 2)))", [], 0),
        ("$((60 + 120 * ($(wc -l < count) % 2)))", ["--strict"], 6),
    ],
)
def test_the_gate(csperf, cost, options, code):
    variants = ("echo cost 100", f"echo >> count; echo cost {cost}")
    done = csperf(
        "compare",
        "--shell",
        *variants,
        *COST,
        "--max-rounds=12",
        "--fail-above=5%",
        *options,
        code=code,
    )
    assert done.comparison["exit_code"] == code
    assert ("gate_undecided" in done.warnings) == ("ruled out" in done.text) == ("count" in cost)


@pytest.mark.parametrize(
    "metric", ["cost=absent (\\d+)", "cost=cost (\\S+)", "device_time", "phase:none"]
)
def test_a_metric_with_no_ratio_is_invalid(csperf, metric):
    done = csperf(*FEW, "echo cost 0", "echo cost 1", "--metric", metric, code=1)
    assert (done.pair["verdict"], done.pair["ratio"]) == ("invalid", None)


def test_peak_memory_is_a_metric(csperf):
    done = csperf(
        *FEW, "true", "dd if=/dev/zero of=/dev/null bs=64M count=1", "--metric", "peak-memory"
    )
    assert (done.pair["verdict"], done.pair["unit"], done.pair["ratio"] > 10) == (
        "slower",
        "bytes",
        True,
    )


def test_printed_times_are_read_with_their_units(csperf):
    done = csperf(*FEW, "echo took 990 us", "echo took 1.1 ms", "--metric", "t=took .*")
    assert done.pair["ratio"] == pytest.approx(1.1 / 0.99)


def test_run_takes_metrics_too(csperf):
    done = csperf(
        "run", *COST, "--higher-is-better", "--metric", "cpu_time", "--", "echo", "cost", "2.5"
    )
    cost, cpu = done.summary["metrics"]
    assert (cost["median"], cost["self_reported"], cost["higher_is_better"]) == (2.5, True, True)
    assert len(cpu["trial_values"]) == 15
    assert "no trial gave" in csperf("run", *COST, "--", "true", code=1).stderr


def test_a_failed_variant_never_wins_and_the_rest_are_judged(csperf):
    crashing = "echo >> count; [ $(wc -l < count) != 3 ] && echo cost 1"
    variants = ("echo cost 100", crashing, csperf.write("bad.c", "?"), "echo cost 50")
    done = csperf(*FEW, "--shell", *variants, *COST, code=1)
    assert [pair["verdict"] for pair in done.comparison["comparisons"]] == [
        "invalid",
        "invalid",
        "faster",
    ]
    assert [v["status"] for v in done.comparison["variants"]] == [
        "ok",
        "failed",
        "build_failed",
        "ok",
    ]
    csperf("verify", done.folder)
    assert "trial 3 exited" in done.stderr


def test_a_failed_baseline_ends_it(csperf):
    done = csperf("compare", "absent-command", "touch ran", code=1)
    assert done.pair["verdict"] == "invalid"
    assert not (csperf.directory / "ran").exists()


def test_ctrl_c_reports_on_the_finished_rounds(csperf):
    stalling = (
        "echo >> count; [ $(wc -l < count) != 13 ] || { touch stalled; sleep 300; }; echo cost 2"
    )
    process = csperf.start(
        "compare", "--warmup=0", "--repeat=99", "--shell", *COST, "echo cost 1", stalling
    )
    wait_until((csperf.directory / "stalled").exists)
    process.send_signal(signal.SIGINT)
    done = csperf.finish(process, 130)
    assert (done.pair["rounds"], done.pair["verdict"], done.pair["ratio"]) == (12, "slower", 2)
    assert done.comparison["stop_reason"] == "interrupted"


@pytest.mark.needs("git")
def test_against_builds_the_old_commit_with_its_own_headers(csperf):
    source = program(csperf)
    csperf.write(".gitignore", "artifacts\n")
    csperf.git("init", "-q"), csperf.git("add", "."), csperf.git("commit", "-qm", "old")
    program(csperf, cost="150")
    before = csperf.git("status", "--porcelain")
    assert ratios(
        csperf(*FEW, source, INC, *COST, "--against", "HEAD", "--fail-above", "5%", code=3)
    ) == [1.5]
    done = csperf(*FEW, "./app", *COST, "--against", "HEAD", "--setup", "cc -Iinc m.c -o app")
    assert (done.pair["baseline"], ratios(done)) == ("./app at HEAD", [1.5])
    assert csperf.git("status", "--porcelain") == before
    assert csperf.git("worktree", "list").count("\n") == 0

    program(csperf, answer="0")
    csperf(*FEW, source, INC, "--against", "HEAD", code=5)
    assert "names no commit" in csperf(*FEW, source, "--against", "absent", code=1).stderr
    assert (
        "--setup failed at HEAD"
        in csperf(*FEW, "./app", "--against=HEAD", "--setup=false", code=1).stderr
    )


def test_folders_are_rebuilt_from_their_saved_sources(csperf):
    def saved(cost, *arguments):
        program(csperf, cost=cost, directory="project")
        return csperf("run", "--repeat=1", *arguments).folder

    relative = saved("100", "project/m.c", "--compiler-flag=-Iproject/inc")
    absolute = saved(
        "300", csperf.directory / "project/m.c", f"--compiler-flag=-I{csperf.directory}/project/inc"
    )
    program(csperf, cost="this no longer compiles", directory="project")
    assert ratios(csperf(*FEW, relative, absolute, *COST)) == [3]
    (relative / "build/sources/m.c").write_text("edited")
    assert "missing or changed" in csperf(*FEW, relative, absolute, code=1).stderr


def test_markdown_is_appended_and_names_stay_text(csperf):
    summary = csperf.directory / csperf.write("summary.md", "before\n")
    csperf(*FEW, "true 'a|b'", "true '<b>`x`*@me'", "--markdown", summary)
    text = summary.read_text()
    assert text.startswith("before\n")
    assert {line.count("|") for line in text.splitlines() if line.startswith("|")} == {9}
    assert not any(markup in text for markup in ("<b>", "`x`", "@me"))


@pytest.mark.needs("pocl", "opencl-headers")
def test_a_cpu_version_races_its_device_version_end_to_end(csperf):
    host = csperf.write(
        "m.c", '#include <stdio.h>\nint main(void) { puts("1048576 results are right"); }'
    )
    backends = ("--backend=cpu", "--backend=opencl")
    done = csperf(
        *FEW, host, EXAMPLES / "opencl/saxpy.c", *backends, "--device=0", "--check-output"
    )
    assert (done.pair["metric"], done.pair["output_parity"]) == ("host_time", "match")
    assert "kernels only" in done.stdout
    unproven = csperf(*FEW, host, host, *backends, code=4)
    assert (unproven.pair["verdict"], unproven.pair["flaw"]) == ("invalid", "unproven")


@pytest.mark.needs("pocl")
def test_kernels_are_compared_by_their_read_backs(csperf):
    kernel = csperf.write("k.cl", "__kernel void k(__global float *p) { p[get_global_id(0)] = V; }")
    options = (*FEW, kernel, "--global-size={n}", "--vary=param.n=64")
    done = csperf(*options, "--vary=flags=-DV=1,-DV=1.000001f")
    assert [(p["metric"], p["output_parity"]) for p in done.comparison["comparisons"]] == [
        ("device_time", "match"),
        ("host_time", "match"),
    ]
    assert "64 of 64 differ" in csperf(*options, "--vary=flags=-DV=1,-DV=2", code=5).text


@NEEDS_STAND_IN
def test_the_gate_sees_a_slower_kernel_that_start_up_hides(csperf, nvidia):
    command = (
        "--backend=cuda",
        "--vary=param.us=10,20",
        "--",
        *nvidia.program("launch _Z1kPf {us}; sync"),
    )
    done = csperf(*FEW, "--fail-above=50%", *command, env=nvidia.env(), code=3)
    assert (done.comparison["comparisons"][0]["metric"], ratios(done)[0]) == ("device_time", 2)
    assert ratios(csperf(*FEW, "--metric=kernel:k", *command, env=nvidia.env())) == [2]


@pytest.mark.parametrize(
    ("arguments", "hint"),
    [
        ([], "nothing to compare"),
        (["true"], "only one variant"),
        (["a | b", "true"], "--shell"),
        (["true", "--vary", "colour=a,b"], "AXIS"),
        (["true", "--vary", "flags=-O1,-O2"], "not built"),
        (["true", "--vary", "param.n=1,2"], "fills nothing"),
        (["true", "--vary", f"env.N={','.join(map(str, range(201)))}"], "limit of 200"),
        (["a", "b", "c", "--backend=cpu", "--backend=cpu"], "once for each"),
        (["a", "b", "--repeat=5", "--max-rounds=9"], "not both"),
        (["a", "b", "--metric", "speed"], "no metric"),
        (["a", "b", "--metric", "x=("], "regular expression"),
        (["a", "b", "--higher-is-better"], "NAME=REGEX"),
        (["a", "b", "--fail-above", "5"], "like 1%"),
        (["a", "b", "--no-check-output", "--check-file", "f"], "drop one"),
    ],
)
def test_wrong_usage(csperf, arguments, hint):
    done = csperf("compare", *arguments, code=2)
    assert (hint in done.stderr, done.folders) == (True, [])


def test_diff_allows_for_drift_and_says_how_to_settle_it(csperf):
    def saved(cost, *options):
        return csperf("run", program(csperf, cost=cost), INC, *COST, *options).folder

    base, near, far = (
        saved("100"),
        saved("110", "--compiler-flag=-O1", "--output=near.json"),
        saved("200"),
    )
    done = csperf("diff", base, near, "--metric=cost", "--json")
    (pair,) = done.json["comparisons"]
    assert (pair["verdict"], pair["interleaved"], pair["ratio"]) == (
        "inconclusive",
        False,
        pytest.approx(1.1),
    )
    assert {"flags", "inc/cost.h"} <= {found["field"] for found in done.json["differences"]}
    assert done.json["settle_with"] == f"csperf compare {base} {near} '--metric={COST[1]}'"
    assert "slower" in csperf("diff", base, "near.json", "--metric=cost", "--drift=0%").stdout
    assert "drift of 25%" in csperf("diff", base, far, "--metric=cost").text
    csperf("diff", base, far, "--metric=cost", "--fail-above=5%", code=3)
    failed = csperf("run", "--", "false", code=1).folder
    assert "invalid" in csperf("diff", base, failed).stdout
    csperf("diff", base, failed, "--fail-above=5%", code=1)


@pytest.mark.needs("git", "bash")
def test_the_step_of_the_github_example_runs(csperf):
    step = re.search("run: (csperf .*)", (EXAMPLES / "ci/github-actions.yml").read_text())[1]
    csperf.git("init", "-q"), csperf.git("add", csperf.write("m.c", "int main(void) {}"))
    csperf.git("commit", "-qm", "base")
    csperf.write("m.c", "#include <unistd.h>\nint main(void) { usleep(50000); }")
    env = {"BENCHMARK": "m.c", "BASE": "HEAD", "GITHUB_STEP_SUMMARY": "summary.md"}
    csperf(prefix=("bash", "-c", step.replace("csperf", '"$0"')), env=env, code=3)
    assert "Gate failed" in (csperf.directory / "summary.md").read_text()


def test_sources_of_one_program_given_as_variants_are_told_how_to_be_quoted(csperf):
    csperf.write("main.c", "int zero(void);\nint main(void) { return zero(); }")
    csperf.write("zero.c", "int zero(void) { return 0; }")
    assert "as in 'main.c util.c'" in csperf("compare", "main.c", "zero.c", code=1).stderr

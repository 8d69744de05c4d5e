"""The metrics code_size and compile_time."""

import subprocess

import pytest

from support.cli import Csperf, load

pytestmark = pytest.mark.needs("gcc", "size")

PROGRAM = '#include <stdio.h>\nchar table[BYTES] = {1};\nint main(void) { puts("ok"); }\n'
SIZES = ("--compiler", "gcc", "--vary", "define.BYTES=1024,9216")
CODE_SIZE = ("--metric", "code_size")


def size_of(program):
    return sum(map(int, subprocess.check_output(["size", program]).splitlines()[1].split()[:2]))


@pytest.fixture(scope="module")
def sized(tmp_path_factory):
    csperf = Csperf(tmp_path_factory.mktemp("sizes"))
    source = csperf.write("a.c", PROGRAM)
    done = csperf("compare", source, *SIZES, *CODE_SIZE, "--fail-above", "0%", code=3)
    return csperf, done, [done.folder / it["folder"] for it in done.comparison["variants"]]


def test_a_size_is_exact_and_takes_one_round(sized):
    csperf, done, folders = sized
    small, large = (size_of(folder / "build/a") for folder in folders)
    pair = done.pair
    assert large - small == 8192
    assert (pair["baseline_median"], pair["candidate_median"]) == (small, large)
    assert (pair["rounds"], pair["verdict"], pair["gate"]) == (1, "slower", "fail")
    assert pair["ratio_ci"] == [large / small] * 2
    assert (
        f"larger than BYTES=1024 by code size (exactly {large:,} against {small:,} bytes)"
        in (pair["statement"])
    )
    assert "exact larger" in done.text
    assert done.warnings == set()
    csperf("verify", done.folder)


def test_sizes_are_diffed_with_no_drift_and_exported(sized):
    csperf, _, (small, large) = sized
    (pair,) = csperf("diff", large, small, "--json").json["comparisons"]
    assert (pair["verdict"], pair["ratio_ci"]) == ("faster", [pair["ratio"]] * 2)
    assert "smaller" in pair["statement"]
    (measures,) = csperf("export", small, "--format", "bencher").json.values()
    assert size_of(small / "build/a") in [measure["value"] for measure in measures.values()]


def test_a_ready_command_must_be_the_program_itself(sized):
    csperf, _, (small, _) = sized
    program = small / "build/a"
    (metric,) = csperf("run", *CODE_SIZE, "--", program).summary["metrics"]
    assert (metric["trial_values"], metric["median_ci"]) == ([size_of(program)], None)
    script = "./" + csperf.write("start", f"#!/bin/sh\n{program}", executable=True)
    for command in (("--", "env", program), ("--shell", "--", program), ("--", script)):
        assert "name the compiled program" in csperf("run", *CODE_SIZE, *command, code=1).stderr
    assert "--setup" in csperf("run", "--metric", "compile_time", "--", program, code=1).stderr


def test_tuning_finds_the_smallest(sized):
    csperf, *_ = sized
    done = csperf("tune", "a.c", "--compiler", "gcc", "--vary", "define.BYTES=9216,8", *CODE_SIZE)
    tuning = load(done.folder / "tuning.json")
    assert tuning["best"]["axes"] == {"define.BYTES": "8"}
    assert "smaller than the default by code size (exact)" in tuning["statement"]


def test_sizes_that_differ_a_little_are_never_called_the_same(sized):
    csperf, *_ = sized
    gcc = ("a.c", "--compiler", "gcc", *CODE_SIZE, "--vary")
    done = csperf("compare", *gcc, "define.BYTES=9216,9224,9216+0")
    near, equal = done.comparison["comparisons"]
    assert (near["verdict"], equal["verdict"]) == ("same", "same")
    assert "is larger than BYTES=9216 by code size, but within 1% (exactly" in near["statement"]
    assert "equals BYTES=9216 by code size" in equal["statement"]
    assert (done.text.count("exact within threshold"), done.text.count("exact same")) == (1, 1)
    csperf("verify", done.folder)
    tuned = csperf("tune", *gcc, "define.BYTES=9224,9216")
    assert "Nothing beats the default by more than 1%: the race's winner is 0.07" in tuned.text
    exact = csperf("tune", *gcc, "define.BYTES=9224,9216", "--threshold", "0%")
    assert load(exact.folder / "tuning.json")["best"]["axes"] == {"define.BYTES": "9216"}


def test_builds_are_timed_afresh_in_turn_and_layouts_leave_the_size_alone(csperf):
    """The compiler notes each build that it is told not to cache, and dawdles over one variant."""
    compiler = """#!/bin/sh
        case "$CCACHE_DISABLE $*" in
            1*=9216*) echo large >> builds; sleep 0.3;;
            1*) echo small >> builds;;
        esac
        exec gcc "$@"
    """
    csperf.write("cc", compiler, executable=True)
    done = csperf(
        *("compare", csperf.write("a.c", PROGRAM), "--compiler", "./cc", *SIZES[2:], *CODE_SIZE),
        *("--metric", "compile_time", "--repeat", "3", "--layouts", "2"),
    )
    builds = (csperf.directory / "builds").read_text().split()
    assert [sorted(builds[at : at + 2]) for at in (0, 2, 4, 6)] == [["large", "small"]] * 3 + [[]]
    size, time = done.comparison["comparisons"]
    assert time["candidate_median"] >= 300
    folder = done.folder / done.comparison["variants"][0]["folder"]
    trials = [it for it in load(folder / "run.json")["launches"] if it["role"] == "trial"]
    assert any(trial["layout"] for trial in trials)
    assert {trial["code_size_bytes"] for trial in trials} == {size_of(folder / "build/a")}
    assert size["layouts"]["count"] == time["layouts"]["count"] == 1
    csperf("verify", done.folder)


def test_a_setup_build_has_both_and_building_alone_gives_sizes(csperf):
    source = csperf.write("a.c", PROGRAM)
    setup = ("--setup", "sleep 0.1; $CC $CPPFLAGS $CFLAGS a.c -o a", "--metric", "compile_time")
    done = csperf("compare", "./a", *SIZES, *CODE_SIZE, *setup, "--repeat", "1", "--warmup", "0")
    size, time = done.comparison["comparisons"]
    assert size["candidate_median"] - size["baseline_median"] == 8192
    assert time["baseline_median"] >= 100
    run = load(done.folder / done.comparison["variants"][0]["folder"] / "run.json")
    assert run["executable"]["code_size"]["data_bytes"] > 1024
    built = csperf("compare", source, *SIZES, *CODE_SIZE, "--build-only")
    program = built.folder / built.comparison["variants"][0]["folder"] / "build/a"
    assert f"BYTES=1024 is {size_of(program):,} bytes" in built.text

"""--by, --baseline, --label and a sweep over threads, from the command to the stored folder."""

import contextlib
import fcntl
import json
import os
import pty
import shutil
import struct
import termios

import pytest

import csperf as api

from support.cli import QUICK, Csperf, load
from support.suites import benchmark

# It reports 12 ms on one thread, and `slow` gains nothing after two.
SCRIPT = (
    "t=$((12 / OMP_NUM_THREADS)); [ $KIND = slow ] && t=$((OMP_NUM_THREADS > 1 ? 16 : 24)); "
    'echo "took $t ms, sum=5"'
)
METRIC = r"took=took (\d+ ms)"
LONG = "-march=native -funroll-loops -fno-math-errno"


@pytest.fixture(scope="module")
def swept(tmp_path_factory):
    command = Csperf(tmp_path_factory.mktemp("matrix"))
    return command(
        *("compare", "--vary", "env.KIND=slow,fast", "--vary", "env.OMP_NUM_THREADS=4,1,2"),
        *("--by", "KIND", "--baseline", "fast", "--label", f"{{KIND}} {LONG} x{{OMP_NUM_THREADS}}"),
        *("--metric", METRIC, "--fail-above", "500%", "--warmup", "0", "--repeat", "10"),
        *("--cpu-affinity", str(min(os.sched_getaffinity(0))), "--markdown", "summary.md"),
        *("--", "sh", "-c", SCRIPT),
    )


def test_each_variant_meets_its_like_and_no_mean_pools_the_settings(swept):
    document = swept.comparison
    assert [(p["baseline"], p["ratio"], p["gate"]) for p in document["comparisons"]] == [
        (f"fast {LONG} x{threads}", pytest.approx(ratio), "pass")
        for threads, ratio in ((4, 16 / 3), (1, 2), (2, 16 / 6))
    ]
    assert document["geomeans"] == []
    assert document["variants"][0]["folder"].startswith("fast")


def test_speedup_and_efficiency(swept):
    scaling = swept.comparison["scaling"]
    fast, slow = (curve["points"] for curve in scaling["curves"])
    assert [point["speedup"] for point in fast] == pytest.approx([1, 2, 4])
    assert [point["efficiency"] for point in slow] == pytest.approx([1, 0.75, 0.375])
    assert slow[2]["efficiency_ci"] == pytest.approx([0.375, 0.375])
    assert [point["more_threads_than_cores"] for point in slow] == [False, True, True]
    assert {(p["gate"], p["output_parity"]) for p in scaling["comparisons"]} == {(None, "match")}
    for text in (swept.text, (swept.folder.parents[1] / "summary.md").read_text()):
        assert all(part in text for part in ("1.50x", "75%", "more threads than the 1 core"))


@pytest.mark.parametrize("width", [40, 80, 200])
def test_the_summary_uses_the_terminals_width(swept, csperf, width):
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 50, width, 0, 0))
    env = {"NO_COLOR": 1, "COLUMNS": ""}
    process = csperf.start("profile", swept.folder, env=env, stdout=terminal)
    os.close(terminal)
    shown = b""
    with open(reader, "rb", buffering=0) as screen, contextlib.suppress(OSError):  # at the end
        while True:
            shown += screen.read(4096)
    csperf.finish(process, 0)
    lines = shown.decode().splitlines()
    lines = lines[: next(at for at, line in enumerate(lines) if line.startswith("  folder"))]
    assert max(map(len, lines)) <= width
    rows = [line.split("  ")[1] for line in lines if line.endswith(("baseline", "  slower"))]
    assert len(set(rows)) == 6
    assert (LONG in rows[0], "Left out of each name" in shown.decode()) == (width > 80, width <= 80)


def test_verify_derives_the_curves_again(swept, csperf):
    csperf("verify", swept.folder)
    copy = shutil.copytree(swept.folder, csperf.directory / "copy")
    document = load(copy / "comparison.json")
    document["scaling"]["curves"][1]["points"][2]["efficiency"] = 0.99
    (copy / "comparison.json").write_text(json.dumps(document))
    faults = csperf("verify", copy, code=1)
    assert "scaling.curves[1].points[2].efficiency" in faults.stdout + faults.stderr


def test_rerun_keeps_the_pairs_and_the_curves(swept, csperf):
    again = csperf("rerun", swept.folder).comparison
    for key in ("by", "changes"):
        assert again[key] == swept.comparison[key]
    assert again["scaling"]["curves"] == swept.comparison["scaling"]["curves"]


def test_by_gives_a_mean_over_the_listed_programs(csperf):
    done = csperf(
        *("compare", *(f"sh -c 'echo took $((X * {n} + 1)) ms'" for n in (1, 7))),
        *("--vary", "env.X=0,1", "--by", "X", "--metric", METRIC, *QUICK),
    )
    (mean,) = done.comparison["geomeans"]
    assert (mean["baseline"], mean["candidate"], mean["ratio"]) == ("X=0", "X=1", pytest.approx(4))
    csperf("verify", done.folder)
    mean["ratio"] = 1.0
    (done.folder / "comparison.json").write_text(json.dumps(done.comparison))
    faults = csperf("verify", done.folder, code=1)
    assert "geomeans[0].ratio" in faults.stdout + faults.stderr


def test_a_printed_thread_count_marks_the_speedup_and_fails_no_check(csperf):
    done = csperf(
        *("compare", "--vary", "env.A=x,y", "--vary", "env.JOBS=1,2", "--by", "A", *QUICK),
        *("--check-output", "--", "sh", "-c", "echo on $JOBS threads"),
    )
    curves = done.comparison["scaling"]["curves"]
    assert ["different_answer" in curve["points"][1]["caveats"] for curve in curves] == [True] * 2
    assert "no speed-up of the same work" in done.text
    assert "no interval is no claim" in done.text
    assert "outputs_differ" not in done.warnings
    csperf("verify", done.folder)


def test_a_killed_comparison_keeps_its_pairs(csperf):
    script = "echo >> log; [ $(wc -l < log) -lt 9 ] || kill -9 $(cat pid)"
    process = csperf.start(
        *("compare", "--vary", "env.A=x,y", "--vary", "env.B=p,q", "--by", "B", "--baseline", "q"),
        *("--label", "{A}{B}", "--", "sh", "-c", script),
    )
    (csperf.directory / "pid").write_text(str(process.pid))
    (folder,) = csperf.finish(process, -9).folders
    pairs = api.load(folder).comparison.comparisons
    assert [(pair.baseline, pair.candidate) for pair in pairs] == [("xq", "xp"), ("yq", "yp")]


def test_a_suite_has_a_mean_for_each_change_and_none_of_all(csperf):
    keys = {"vary": '{ "env.O" = [0, 2, 3] }', "label": "O{O}", "baseline": "O2"}
    (csperf.directory / "suite.toml").write_text(
        f"[defaults]\nwarmup = 0\nrepeat = 2\nmetric = '{METRIC}'\n"
        + "".join(
            benchmark(f"b{n}", command=["sh", "-c", f"echo took $((O + {n})) ms"], **keys)
            for n in (1, 2)
        )
    )
    done = csperf("suite", "suite.toml")
    means = load(done.folder / "suite.json")["geomeans"]
    assert [(mean["baseline"], mean["candidate"], mean["ratio"] ** 2) for mean in means] == [
        ("O2", "O0", pytest.approx(1 / 3 * 2 / 4)),
        ("O2", "O3", pytest.approx(4 / 3 * 5 / 4)),
    ]
    csperf("verify", done.folder)


def test_the_api_takes_the_baselines_own_arguments(tmp_path):
    for name, size in (("a", 1), ("b", 2)):
        (tmp_path / f"{name}.py").write_text(
            f"def make_args(): return ({size},)\ndef f(n):\n    assert n == 2\n    return n\n"
        )
    result = api.compare(
        *(f"{tmp_path}/{name}.py:f" for name in "ab"),
        label=["old", "new"],
        baseline="new",
        repeat=2,
        warmup=0,
        no_extra_inputs=True,
        artifacts_dir=tmp_path,
    )
    (pair,) = result.comparison.comparisons
    assert (pair.baseline, pair.candidate, pair.flaw) == ("new", "old", None)

"""--placement, from the command line to every form of the result."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from statistics import median

import pytest
from msgspec import convert
from msgspec.structs import replace

import csperf as api
from csperf.analysis.placement import with_placement
from csperf.model.placement import Core
from csperf.model.run_record import Run
from csperf.system.launcher import Invocation, Launcher

from support import ROOT
from support.cli import load, wait_until

CPUS = sorted(os.sched_getaffinity(0))
SHARED = ("--placement", "shared-core")
needs_two_cpus = pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    program = tmp_path_factory.mktemp("placement") / "report"
    source = ROOT / "tests/programs/core_report.c"
    subprocess.run(["cc", "-O2", "-pthread", source, "-o", program], check=True)
    return program


def seen(csperf):
    """For each launch, the number of CPUs that it was allowed and the one that it ended on."""
    lines = (csperf.directory / "cores").read_text().splitlines()
    return [tuple(map(int, line.split())) for line in lines]


def runs(done):
    return [load(done.folder / it["folder"] / "run.json") for it in done.comparison["variants"]]


def test_auto_starts_single_threads_on_one_core_and_hides_no_cpu(csperf, report):
    done = csperf("compare", f"{report} 5", f"{report} 10", "--repeat", "6")
    assert done.comparison["placement"] == "same-core"
    assert "each round's launches started on one core" in done.text
    assert [allowed for allowed, _ in seen(csperf)] == [len(CPUS)] * 18
    csperf("verify", done.folder)


@needs_two_cpus
@pytest.mark.parametrize(
    ("candidate", "options"),
    [
        ("{0} 30 2", ()),
        ("{0} 30 | {0} 30", ("--shell",)),
        ("{0} 5", ("--warmup", "0")),
        ("{0} 5", ("--cpu-affinity", ",".join(map(str, CPUS)))),
        ("{0} 5", ("--placement", "free")),
    ],
)
def test_the_scheduler_keeps_the_choice(csperf, report, candidate, options):
    done = csperf("compare", f"{report} 5", candidate.format(report), "--repeat", "2", *options)
    assert done.comparison["placement"] == "free"
    assert not any(launch["core"] for run in runs(done) for launch in run["launches"])


@needs_two_cpus
@pytest.mark.parametrize("has_compiler", [True, False])
def test_same_core_confines_a_round_to_one_core_and_then_changes_it(csperf, report, has_compiler):
    env = {} if has_compiler else csperf.path_with() | {"XDG_CACHE_HOME": csperf.directory / "new"}
    options = ("--placement", "same-core", "--repeat", "4", "--warmup", "0")
    done = csperf("compare", f"{report} 1", f"{report} 2", *options, env=env)
    assert runs(done)[0]["method"]["launcher"] == ("native" if has_compiler else "python")
    allowed, cores = zip(*seen(csperf), strict=True)
    assert set(allowed) == {1}
    assert cores[::2] == cores[1::2]
    assert all(cores[at] != cores[at + 2] for at in range(6))


def test_a_system_that_forbids_placing_fails_only_a_placement_that_was_asked_for(csperf, report):
    source = ROOT / "tests/programs/deny_calls.c", "-DALSO=SYS_sched_setaffinity"
    subprocess.run(["cc", *source, "-o", csperf.directory / "sandbox"], check=True)
    command = ["./sandbox", sys.executable, "-m", "csperf", "compare", f"{report} 2", f"{report} 2"]

    def compare(*options):
        words = [*command, "--repeat", "2", "--json", *options]
        return subprocess.run(words, cwd=csperf.directory, capture_output=True, check=False)

    done = compare()
    assert (done.returncode, json.loads(done.stdout)["placement"]) == (0, "free")
    done = compare("--placement", "same-core")
    assert (done.returncode, b"use --placement free" in done.stdout) == (1, True)


def test_a_placement_keeps_within_the_affinity(csperf, report):
    options = (*SHARED, "--cpu-affinity", str(CPUS[-1]), "--repeat", "3", "--metric", "peak_memory")
    csperf("compare", f"{report} 2", f"{report} 2", *options)
    assert set(seen(csperf)) == {(1, CPUS[-1])}


def test_shared_launches_overlap_and_their_times_are_shown_nowhere(csperf, report):
    options = (*SHARED, "--repeat", "12", "--markdown", "notes.md", "--threshold", "0.3%")
    done = csperf("compare", f"{report} 30", f"{report} 30.6", *options)
    pair, (old, new) = done.pair, runs(done)
    assert (done.comparison["placement"], done.comparison["rounds"]) == ("shared-core", 12)
    assert (pair["metric"], pair["rounds"], pair["output_parity"]) == ("cpu_time", 12, "match")
    assert pair["ratio"] == pytest.approx(1.02, abs=0.01)
    both = zip(old["launches"], new["launches"], strict=True)
    together = [(first, second) for first, second in both if first["shared"]]
    assert len(together) == 12
    assert all(first["core"] == second["core"] for first, second in together)
    gaps_ms = [abs(first["start_ns"] - second["start_ns"]) / 1e6 for first, second in together]
    assert median(gaps_ms) < median(first["wall_time_ms"] for first, _ in together) / 2

    alone = [x for x in old["launches"] if x["role"] == "trial" and not x["shared"]]
    times = [launch["wall_time_ms"] for launch in alone]
    cpu_ms = median(launch["user_time_ms"] + launch["system_time_ms"] for launch in alone)
    variant = done.comparison["variants"][0]
    assert variant["medians"] == {"host_time": median(times), "cpu_time": cpu_ms}
    assert pair["baseline_median"] == cpu_ms
    folder = done.folder / variant["folder"]
    assert load(folder / "timing_summary.json")["trial_wall_time_ms"] == times
    exported = csperf("export", done.folder, "--format", "hyperfine").json["results"][0]
    assert exported["times"] == pytest.approx([time / 1e3 for time in times])
    again = csperf("diff", folder, folder, "--json").json
    assert again["comparisons"][0]["baseline_median"] == cpu_ms

    csperf("verify", done.folder)
    csperf("visualize", done.folder, "--output", "page.html")
    page = (csperf.directory / "page.html").read_text()
    assert "--placement=shared-core" in page
    for text in (done.text, page, (csperf.directory / "notes.md").read_text()):
        assert "the medians are of the ordinary launches" in text


@pytest.mark.parametrize(
    ("candidate", "words"),
    [
        ("sleep 0.03", "mostly waits"),
        pytest.param("{0} 20 2", "uses several cores", marks=needs_two_cpus),
    ],
)
def test_shared_core_gives_no_verdict_on_what_it_does_not_suit(csperf, report, candidate, words):
    options = (*SHARED, "--repeat", "2", "--fail-above", "5%")
    done = csperf("compare", f"{report} 5", candidate.format(report), *options, code=1)
    assert (done.pair["verdict"], done.pair["ratio"]) == ("invalid", None)
    assert words in done.text
    csperf("verify", done.folder)


def test_programs_that_collide_fail_with_that_advice(csperf, report):
    command = f"mkdir lock && {report} 100 && rmdir lock"
    done = csperf("compare", command, command, "--shell", *SHARED, "--warmup", "0", code=1)
    assert "if they collide on a file or a port" in done.comparison["error"]["message"]


@needs_two_cpus
def test_programs_that_fill_their_pipes_run_at_once(csperf):
    """Each waits until the other has written more than a pipe holds."""
    script = "head -c 3000000 /dev/zero; touch {}; [ $(nproc) != 1 ] || until [ -e {} ]; do :; done"
    variants = script.format("a", "b"), script.format("b", "a")
    options = ("--shell", "--prepare", "rm -f a b", "--timeout", "20", "--warmup", "0")
    done = csperf("compare", *variants, *SHARED, *options, "--repeat", "1", code=None)
    assert [launch["outcome"] for run in runs(done) for launch in run["launches"]] == ["ok"] * 4


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((*SHARED, "--metric", "host_time"), "spoils --metric host_time"),
        ((*SHARED, "--metric", "cache_misses"), "spoils --metric cache_misses"),
        ((*SHARED, "--metric", r"took=(\d+)"), "spoils --metric took"),
        ((*SHARED, "--check-file", "out"), "write their --check-file at the same time"),
        ((*SHARED, "--prepare", "a", "--prepare", "b"), "give one for all"),
        ((*SHARED, "--vary", "env.N=1,2,3,4,5"), "at most 8"),
        (("--placement", "same-core", "--backend", "opencl"), "cannot apply to the opencl backend"),
        (("--placement", "same-core", "f.py:f"), "is for whole programs on the CPU"),
    ],
)
def test_what_it_would_spoil_is_refused(csperf, arguments, words):
    csperf.write("f.py", "def f(): pass")
    done = csperf("compare", "true", "true", *arguments, code=2)
    assert words in " ".join(done.stderr.split())
    assert not done.folders


@pytest.mark.parametrize(("command", "suits"), [("{0} 10", True), ("sleep 0.02", False)])
def test_an_inconclusive_result_says_what_would_settle_it(csperf, report, command, suits):
    done = csperf("compare", *[command.format(report)] * 2, "--repeat", "3")
    needed = done.comparison["to_settle"]
    assert (done.pair["verdict"], needed["rounds"]) == ("inconclusive", 10)
    assert needed["more_seconds"] > 7 * 0.02
    assert " more second" in done.text
    assert ("or --placement shared-core" in done.text) == needed["shared_core_suits"] == suits


def test_a_killed_comparison_keeps_its_shared_launches_apart(csperf, report):
    process = csperf.start("compare", *[f"{report} 10"] * 2, *SHARED, "--repeat", "9999")
    wait_until(lambda: (csperf.directory / "cores").exists() and len(seen(csperf)) > 36)
    process.send_signal(signal.SIGKILL)
    (folder,) = csperf.finish(process, -signal.SIGKILL).folders
    found = csperf("profile", folder, "--json", code=None).json
    assert (found["placement"], found["comparisons"][0]["ratio"]) == ("shared-core", None)
    assert found["rounds"] >= 6
    launches = [json.loads(line) for line in next(folder.glob("*/launches*")).open()]
    assert abs(found["rounds"] - sum(launch["shared"] for launch in launches)) <= 1


def test_suites_and_the_api_take_it(csperf, report, monkeypatch):
    """In one round, the check for bias has too few launches to fail by chance."""
    variants = [f"{report} 4", f"{report} 4"]
    csperf.write(
        "suite.toml",
        f'[defaults]\nplacement = "shared-core"\nrepeat = 1\n'
        f'[[benchmark]]\nname = "pair"\nvariants = {json.dumps(variants)}\n'
        f'[[benchmark]]\nname = "plain"\ncommand = ["true"]\n',
    )
    (pair,) = csperf("suite", "suite.toml", "--json").json["members"][0]["comparisons"]
    assert pair["metric"] == "cpu_time"
    monkeypatch.chdir(csperf.directory)
    result = api.compare(*variants, placement="same-core", repeat=2)
    assert result.comparison.placement == "same-core"


def test_the_advice_covers_each_layout_and_offers_no_sharing_for_a_large_change(csperf, report):
    done = csperf("compare", f"{report} 20", f"{report} 20", "--repeat", "2")
    measured = [convert(run, Run) for run in runs(done)]

    def advice(ratio, interval):
        comparison = api.load(done.folder).comparison
        pair = replace(comparison.comparisons[0], ratio=ratio, ratio_ci=interval, gate="undecided")
        criteria = replace(comparison.criteria, fail_above=interval[1] - 1.001, layouts=64)
        comparison = replace(comparison, comparisons=(pair,), criteria=criteria)
        return with_placement(comparison, measured).to_settle

    near, far = advice(1.01, (0.99, 1.03)), advice(1.2, (1.15, 1.25))
    assert (near.rounds, near.shared_core_suits, far.shared_core_suits) == (64, True, False)


@needs_two_cpus
@pytest.mark.parametrize("confined", [False, True])
def test_only_a_launch_that_is_not_confined_starts_where_the_scheduler_woke_it(
    csperf, monkeypatch, confined
):
    """The scheduler does that on an idle core if the round's is busy. No test can keep one idle."""
    csperf.write("woken.c", f"int sched_getcpu(void) {{ return {CPUS[1]}; }}")
    command = ["cc", ROOT / "src/csperf/native/launcher.c", "woken.c", "-o", "launcher"]
    subprocess.run(command, cwd=csperf.directory, check=True)
    built = csperf.directory / "launcher"
    monkeypatch.setattr("csperf.system.launcher.native_path", lambda part: built)
    invocation = Invocation("/bin/true", ["true"], {})
    with contextlib.closing(Launcher()) as launcher:
        launcher.start(invocation, core=Core(CPUS[0], confined))
        assert launcher.finish(invocation, ()).usage.core == CPUS[0 if confined else 1]

"""`compare --explain`, from the command line to the page."""

import json
import shutil
import subprocess

import pytest

from support import PROGRAMS
from support.cli import Csperf, load

BRIEF = ("--explain", "--warmup", "0", "--repeat", "10", "--max-time", "2")
SLEEPS = ("compare", "sleep 0.001", "sleep 0.04", "--explain", "--warmup", "0", "--repeat", "7")
CHANGED = {"void work::in_thread<int>(int)", "in_child()", "in_library"}


def denying(directory, *flags):
    subprocess.run(["cc", PROGRAMS / "deny_calls.c", *flags, "-o", directory / "deny"], check=True)
    return [directory / "deny"]


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    directory = tmp_path_factory.mktemp("explain")
    for command in (
        ["g++", "-O2", PROGRAMS / "explained.cpp", "-pthread", "-ldl", "-o", "program"],
        ["cc", "-O2", PROGRAMS / "explained_library.c", "-shared", "-fPIC", "-o", "libwork.so"],
    ):
        subprocess.run(command, cwd=directory, check=True)
    return Csperf(directory)


def compare_work(csperf, **options):
    variants = (f"./program {units} ./libwork.so" for units in (0, 3))
    return csperf("compare", *variants, *BRIEF, **options)


@pytest.fixture(scope="module")
def denied(built):
    """As in a service of systemd, which kills where a container would only refuse."""
    return compare_work(built, prefix=denying(built.directory, "-DKILL"))


def check_work(done, sampler):
    pair = done.pair
    whole, functions = pair["explanation"], {it["name"]: it for it in pair["functions"][:3]}
    assert (whole["sampler"], functions.keys()) == (sampler, CHANGED)
    assert functions["in_library"]["module"] == "libwork.so"
    change_ms = sum(it["candidate_ms"] - it["baseline_ms"] for it in functions.values())
    assert change_ms == pytest.approx(whole["candidate_ms"] - whole["baseline_ms"], rel=0.4)
    assert "in_library" in done.stdout
    for variant in done.comparison["variants"]:
        assert len(load(done.folder / variant["folder"] / "run.json")["launches"]) == 10
        assert load(done.folder / variant["folder"] / "function_samples.json")["profiles"]


@pytest.mark.needs("g++", "perf-events")
def test_a_thread_a_child_and_a_library_are_named(built):
    check_work(compare_work(built), "perf_event")


@pytest.mark.needs("g++")
def test_they_are_named_where_perf_event_open_is_denied(denied):
    check_work(denied, "ptrace")


@pytest.mark.needs("g++")
def test_the_page_and_the_markdown_show_them(built, denied):
    built("visualize", denied.folder, "--output", "page.html")
    page = (built.directory / "page.html").read_text()
    assert "work::in_thread&lt;int&gt;" in page
    assert 'class="grew much" title=' in page
    assert 'class="machine-code"' in page
    assert "| in\\_library |" in built("export", denied.folder, "--format", "markdown").stdout


@pytest.mark.needs("g++")
def test_verify_derives_the_table_from_the_samples(built, denied, tmp_path):
    built("verify", denied.folder)
    copy = shutil.copytree(denied.folder, tmp_path / "copy")
    path = copy / denied.comparison["variants"][1]["folder"] / "function_samples.json"
    samples = json.loads(path.read_text())
    samples["profiles"][0]["launches"][0]["times"][0][2] += 5
    path.write_text(json.dumps(samples))
    assert "comparisons[0].functions" in built("verify", copy, code=1).stderr


@pytest.mark.parametrize("is_denied", [False, True])
def test_the_system_calls_of_a_child_that_is_not_reaped_are_the_kernels(csperf, is_denied):
    subprocess.run(["cc", PROGRAMS / "unreaped_child.c"], cwd=csperf.directory, check=True)
    prefix = denying(csperf.directory) if is_denied else []
    done = csperf(
        "compare", "./a.out 0", "./a.out 8", *SLEEPS[3:], "--max-time", "1", prefix=prefix
    )
    assert done.pair["functions"][0]["name"] == "[kernel]"


def test_a_sleep_is_waiting(csperf):
    first = csperf(*SLEEPS, "--max-time", "1").pair["functions"][0]
    assert (first["name"], first["kind"]) == ("[waiting]", "waiting")


@pytest.mark.parametrize("flags", [(), ("-DKILL",)])
def test_with_no_sampler_the_verdict_stands_and_says_why(csperf, flags):
    pair = csperf(*SLEEPS, prefix=denying(csperf.directory, "-DALSO=SYS_ptrace", *flags)).pair
    assert (pair["verdict"], pair["functions"]) == ("slower", [])
    assert "neither perf_event_open nor ptrace is allowed" in pair["explanation"]["statement"]


def test_a_wrong_answer_is_not_sampled(csperf):
    variants = ("sh -c 'echo >> count; echo 1'", "echo 2")
    done = csperf("compare", *variants, *BRIEF, "--check-output", code=5)
    assert done.pair["functions"] == []
    assert (csperf.directory / "count").read_text().count("\n") <= 10


def test_a_failure_while_sampling_costs_no_verdict(csperf):
    tires = "sh -c 'echo >> count; sleep 0.03; test $(wc -l < count) -le 7'"
    done = csperf("compare", "true", tires, *SLEEPS[3:])
    assert (done.pair["verdict"], done.pair["functions"]) == ("slower", [])
    assert "exited with code 1" in done.pair["explanation"]["statement"]
    csperf("verify", done.folder)


def test_a_python_function_is_named(csperf):
    variants = (f"{PROGRAMS}/functions/explained.py:{name}" for name in ("quick", "slow"))
    pair = csperf("compare", *variants, "--explain", "--metric", "cpu_time", "--max-time", "2").pair
    assert pair["explanation"]["sampler"] == "python"
    assert (pair["functions"][0]["name"], pair["functions"][0]["module"]) == (
        "transform",
        "explained.py",
    )


@pytest.mark.needs("pocl")
def test_a_kernel_is_named(csperf):
    source = "kernel void spin(global float *x) { for (int i = 0; i < N; i++) *x = *x * .5f + i; }"
    done = csperf(
        *("compare", csperf.write("spin.cl", source), "--vary", "define.N=1000,3000000"),
        *("--kernel-arg", "buffer:float:readwrite:1", "--global-size", "1", "--no-check-output"),
        *BRIEF,
    )
    on_device = done.comparison["comparisons"][0]
    assert [(it["name"], it["kind"]) for it in on_device["functions"]] == [("spin", "kernel")]
    assert "Nothing is named" not in done.stdout


@pytest.mark.parametrize("options", [("--metric", "peak_memory"), ("--build-only",)])
def test_it_is_refused_where_there_is_no_time_to_divide(csperf, options):
    done = csperf("compare", "a.c", "b.c", "--explain", *options, code=2)
    assert "--explain" in done.stderr

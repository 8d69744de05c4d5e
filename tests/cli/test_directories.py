"""Relative paths start from the suite's file, or from the checkout, wherever csperf is started."""

import io
import subprocess
import sys

import numpy as np
import pytest

from support.cli import ONCE, load
from support.suites import BRIEF, benchmark, members

MAIN = '#include <stdio.h>\n#include "n.h"\nint main(void) { printf("%d %c", N, getchar()); }'
KERNEL = '#include "n.h"\n__kernel void k(__global int *a) { a[get_global_id(0)] += N; }'
# It is written as for csperf 0.3: flat names on the job, and paths from the current directory.
PLUGIN = """
import os, signal, time
from pathlib import Path

import msgspec

from csperf.backends.cpu import CpuBackend
from csperf.model.device import Device
from csperf.model.launch import Launch

signal.signal(signal.SIGUSR1, signal.SIG_IGN)  # which only the main thread may do

class Reader(CpuBackend):
    name = "reader"

    def checks(self):
        os._exit(1)

    def prepare(self, job):
        self.job = job
        job.devices = [Device(backend="reader", index=0, name="paper", type="cpu")]
        job.device, job.launcher = 0, "worker"
        job.command = (Path(job.plan.sources[0]).read_text(),)
        job.environment = {**job.environment, "OMP_NUM_THREADS": "7"}
        job.plan = msgspec.structs.replace(job.plan, compiler_flags=("-set",))
        job.on_release(lambda: job.warn("closed", Path("data").read_text()))
        return Sampler(job) if job.plan.mode == "measure" else None

class Sampler:
    def __init__(self, job):
        self.job = job

    def sample(self, role):
        self.job.warn("sampled", Path("data").read_text())
        yield Launch(role=role, start_ns=time.monotonic_ns(), wall_time_ms=1.0)
"""


def commit(csperf):
    csperf.git("init", "--quiet")
    csperf.git("add", ".")
    csperf.git("commit", "--quiet", "-m", "old")


def run_folders(comparison):
    """That of the old commit, then that of the working tree."""
    return [comparison / it["folder"] for it in load(comparison / "comparison.json")["variants"]]


def npy(*values):
    file = io.BytesIO()
    np.save(file, np.array(values, "int32"))
    return file.getvalue()


@pytest.fixture
def plugin(csperf):
    csperf.write("site/reader.py", PLUGIN)
    csperf.write("site/reader-1.dist-info/METADATA", "Name: reader\nVersion: 1\n")
    csperf.write(
        "site/reader-1.dist-info/entry_points.txt", "[csperf.backends]\nreader = reader:Reader"
    )
    return {"PYTHONPATH": csperf.directory / "site"}


@pytest.mark.needs("gcc")
def test_a_suite_reads_nothing_from_the_current_directory(csperf):
    for place, number in ((".", 1), ("p", 2)):
        csperf.write(f"{place}/inc/n.h", f"#define N ({number} * SCALE)")
        csperf.write(f"{place}/cc", f'#!/bin/sh\nexec gcc -DSCALE={number}0 "$@"', executable=True)
        csperf.write(f"{place}/in", str(number))
    csperf.write("a.c", "#error")
    csperf.write("p/a.c", MAIN)
    csperf.write("p/answer", "40 2")
    csperf.write("p/my tool", "#!/bin/sh\necho 40 2", executable=True)
    built = {"compiler": "./cc", "compiler_flag": ["-Iinc"], "stdin_file": "in", "expect": "answer"}
    text = benchmark("one", sources=["a.c"], **built) + benchmark("tool", command=["./my tool"])
    text += benchmark("two", variants=["a.c", "./my tool"], check_output=False, **built)
    folder = csperf("suite", csperf.write("p/s.toml", BRIEF + text)).folder
    run = load(folder / members(folder)["one"]["folder"] / "run.json")
    assert {file["path"] for file in run["inputs"]} == {"a.c", "inc/n.h", "in", "answer"}
    assert (run["build"]["cached"], run["build"]["compilers"][0]["command"]) == (True, ["./cc"])
    assert run["build"]["compilers"][0]["family"] == "gcc"
    assert not run["in_checkout"]


@pytest.mark.needs("gcc", "git")
def test_a_suite_builds_each_commit_in_its_checkout_and_gives_both_the_same_input(csperf):
    csperf.write("p/a.c", MAIN)
    csperf.write("p/inc/n.h", "#define N 1")
    csperf.write("p/in", "o")
    text = benchmark(
        "a", sources=["a.c"], compiler_flag=["-Iinc"], stdin_file="in", check_output=False
    )
    csperf.write("p/s.toml", BRIEF + text)
    commit(csperf)
    csperf.write("p/inc/n.h", "#define N 2")
    csperf.write("p/in", "n")
    folder = csperf("suite", "p/s.toml", "--against", "HEAD").folder
    both = run_folders(folder / members(folder)["a"]["folder"])
    assert [(run / "logs/stdout.log").read_text() for run in both] == ["1 n", "2 n"]


@pytest.mark.needs("pocl", "git")
def test_a_kernel_takes_its_includes_and_data_from_its_checkout(csperf):
    csperf.write("p/k.cl", KERNEL)
    csperf.write("p/inc/n.h", "#define N 1")
    csperf.write("p/a.npy", npy(10, 20))
    options = {"kernel_arg": ["buffer:int:readwrite::a.npy"], "global_size": 2, "readback_arg": [0]}
    text = benchmark("k", sources=["k.cl"], compiler_flag=["-Iinc"], check_output=False, **options)
    csperf.write("p/s.toml", BRIEF + text)
    commit(csperf)
    csperf.write("p/inc/n.h", "#define N 2")
    csperf.write("p/a.npy", npy(30, 40))
    folder = csperf("suite", "p/s.toml", "--against", "HEAD").folder
    both = run_folders(folder / members(folder)["k"]["folder"])
    assert [list(np.load(run / "readback/argument-0.npy")) for run in both] == [[11, 21], [32, 42]]
    for run in both:
        assert [file["path"] for file in load(run / "run.json")["inputs"]] == [
            "k.cl",
            "inc/n.h",
            "a.npy",
        ]


@pytest.mark.needs("git")
def test_a_released_backend_finds_its_files_and_loses_nothing_that_it_sets(csperf, plugin):
    csperf.write("p/a.c", "old")
    csperf.write("p/s.toml", BRIEF + benchmark("a", sources=["a.c"], backend="reader"))
    commit(csperf)
    for name, text in {"p/a.c": "new", "p/data": "mine", "a.c": "other", "data": "other"}.items():
        csperf.write(name, text)
    folder = csperf("suite", "p/s.toml", "--against", "HEAD", env=plugin).folder
    runs = [load(it / "run.json") for it in run_folders(folder / members(folder)["a"]["folder"])]
    assert [run["command"] for run in runs] == [["old"], ["new"]]
    for run in runs:
        assert (run["devices"][0]["name"], run["device"]) == ("paper", 0)
        assert (run["method"]["launcher"], run["plan"]["compiler_flags"]) == ("worker", ["-set"])
        assert run["environment"]["OMP_NUM_THREADS"] == "7"
        warnings = {warning["code"]: warning["message"] for warning in run["warnings"]}
        assert (warnings["sampled"], warnings["closed"]) == ("mine", "mine")
    assert csperf("run", "a.c", *ONCE, "--backend", "reader", env=plugin).run["command"] == [
        "other"
    ]


def test_another_package_that_kills_its_process_costs_doctor_only_its_checks(plugin, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(plugin["PYTHONPATH"]))
    script = (
        "from csperf.model.progress import Display;"
        "from csperf.workflows.machine.doctor import diagnose;"
        "print(diagnose(Display(), ['reader']).checks[0].detail)"
    )
    said = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert said.startswith("trying it ended abruptly; see")

"""The build cache, and that nothing is built while something is timed."""

import os
import shutil
import signal
import subprocess

import pytest

from csperf.build.cache import BuildCache

from support.cli import COMMAND, is_gone, load, read_pids, wait_until
from support.suites import BRIEF, benchmark, launches, logging, members, statuses

pytestmark = pytest.mark.needs("gcc", "ar")
# It logs the start and the end of each program that it links.
COMPILER = """#!/bin/sh
case " $* " in *" -S "*|*" -M"*|*" --version "*|*" -print"*) exec gcc "$@";; esac
echo begin >> log; sleep 0.4; gcc "$@"; code=$?; echo end >> log; exit $code
"""
MAIN = '#include <stdio.h>\n#include <n.h>\nint f(void);\nint main() { printf("%d", N + f()); }'
FLAGS = ["-isystem", "inc", "-L.", "-lf"]


@pytest.fixture
def project(csperf):
    csperf.write("cc", COMPILER, executable=True)
    csperf.write("a.c", MAIN)
    csperf.write("inc/n.h", "#define N 1")
    library(csperf, 10)
    return {"XDG_CACHE_HOME": csperf.directory / "cache"}


def library(csperf, value):
    csperf.write("f.c", f"int f(void) {{ return {value}; }}")
    subprocess.run("gcc -c f.c && ar rcs libf.a f.o", shell=True, cwd=csperf.directory, check=True)


def built(name, *flags):
    return benchmark(name, sources=["a.c"], compiler="./cc", compiler_flag=[*FLAGS, *flags])


def test_a_build_is_reused_until_anything_that_it_needs_changes(csperf, project):
    csperf.write("s.toml", BRIEF + built("a") + built("b"))

    def builds_and_output(*options):
        before = launches(csperf).count("begin")
        folder = csperf("suite", "s.toml", *options, env=project).folder
        member = folder / members(folder)["b"]["folder"]
        assert load(member / "timing_summary.json")["compile_time_ms"] is None
        return launches(csperf).count("begin") - before, (member / "logs/stdout.log").read_text()

    assert builds_and_output() == (1, "11")
    assert builds_and_output() == (0, "11")
    assert builds_and_output("--no-cache") == (1, "11")
    csperf.write("inc/n.h", "#define N 2")
    assert builds_and_output() == (1, "12")
    library(csperf, 20)
    assert builds_and_output() == (1, "22")
    csperf.write("cc", COMPILER + "# rebuilt\n")
    assert builds_and_output() == (1, "22")
    for program in csperf.directory.glob("cache/csperf/builds/*/files/build/a"):
        shutil.copy(shutil.which("true"), program)
    assert builds_and_output() == (1, "22")


def test_builds_overlap_each_other_and_no_timing(csperf, project):
    csperf.write("s.toml", BRIEF + logging("timed") + built("a", "-O1") + built("b", "-O2"))
    csperf("suite", "s.toml", "--jobs", "2", env=project)
    assert launches(csperf) == ["begin", "begin", "end", "end", "timed", "timed"]


@pytest.mark.parametrize(
    ("number", "hangs_on"),
    [(signal.SIGINT, "-o"), (signal.SIGTERM, "--version"), (signal.SIGKILL, "-o")],
)
def test_a_signal_ends_the_builds_and_starts_no_more(csperf, project, number, hangs_on):
    hanging = f'case " $* " in *" {hangs_on} "*) echo $$ >> pids; exec sleep 600;; esac'
    csperf.write("cc", f'#!/bin/sh\n{hanging}\nexec gcc "$@"')
    csperf.write("s.toml", BRIEF + "".join(built(f"b{n}", f"-O{n}") for n in range(3)))
    suite, file = (
        csperf.start("suite", "s.toml", "--jobs", "2", env=project),
        csperf.directory / "pids",
    )
    wait_until(lambda: len(read_pids(file)) == 2)
    suite.send_signal(number)
    done = csperf.finish(suite, -number if number == signal.SIGKILL else 128 + number)
    wait_until(lambda: all(map(is_gone, read_pids(file))))
    assert len(read_pids(file)) == 2
    if number != signal.SIGKILL:
        assert set(statuses(done.folder).values()) == {"pending"}


def test_a_second_suite_waits_for_the_first_to_stop_timing(csperf, project):
    csperf.write("slow.toml", BRIEF + logging("timed", "sleep 1.5; echo done >> log"))
    first = csperf.start("suite", "slow.toml", env=project)
    wait_until(lambda: launches(csperf))
    csperf("suite", csperf.write("s.toml", BRIEF + built("a")), env=project)
    csperf.finish(first, 0)
    assert launches(csperf) == ["timed", "done", "timed", "done", "begin", "end"]


def test_a_suite_can_time_a_suite(csperf):
    csperf.write("inner.toml", BRIEF + logging("inner"))
    outer = benchmark("outer", command=[COMMAND, "suite", "inner.toml"], repeat=1, timeout=60)
    csperf("suite", csperf.write("s.toml", BRIEF + outer))
    assert launches(csperf) == ["inner", "inner"]


def test_the_cache_drops_its_oldest_builds(tmp_path):
    for age, key in enumerate(("new", "old")):
        (tmp_path / key).mkdir()
        (tmp_path / key / "lock").write_bytes(bytes(600))
        os.utime(tmp_path / key / "lock", (100 - age, 100 - age))
    BuildCache(tmp_path).trim(1000)
    assert os.listdir(tmp_path) == ["new"]


def test_parallel_builds_stay_within_the_limit_on_open_files(csperf):
    for at in range(8):
        csperf.write(f"p{at}.c", f"int main(void) {{ return {at} * 0; }}")
    listed = "".join(benchmark(f"b{at}", sources=[f"p{at}.c"]) for at in range(8))
    suite, limit = csperf.write("s.toml", BRIEF + listed), ("prlimit", "--nofile=36")
    done = csperf("suite", suite, "--jobs=8", "--no-cache", prefix=limit)
    assert "8 ok" in done.stdout

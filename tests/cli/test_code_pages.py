"""Which files a comparison moves to other pages of memory, and what it says where it cannot.

The programs print their cost, so that no result depends on a clock.
"""

import itertools
import os
import subprocess
import sysconfig
from collections import Counter

import pytest

import csperf as api
from csperf.workflows.run import code_pages

from support import ROOT, projects
from support.cli import Csperf, load

pytestmark = pytest.mark.needs("gcc")

COST = r"cost=cost (\d+)"
ROUNDS = 8
QUICK = {"metric": [COST], "warmup": 1, "repeat": ROUNDS}
ON_TMPFS = "could not be moved to other pages of memory, as on tmpfs"
# Its cost is the number in its name, and it notes which file it is.
NAMED = r"""
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
int main(int count, char **words) {
    struct stat own;
    stat("/proc/self/exe", &own);
    if (count > 1) fprintf(fopen(words[1], "a"), "%lu\n", (unsigned long)own.st_ino);
    printf("cost %s\n", strpbrk(strrchr(words[0], '/'), "123456789") ?: "100");
}
"""
MODULE = """
#include <Python.h>
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "native"};
PyMODINIT_FUNC PyInit_native(void) { return PyModule_Create(&module); }
"""


@pytest.fixture
def csperf(on_disk, monkeypatch):
    monkeypatch.chdir(on_disk)
    return Csperf(on_disk)


@pytest.fixture
def moved(monkeypatch):
    """How often each file really moved, by its path."""
    counts, read_afresh = Counter(), code_pages.read_afresh

    def counted(path):
        has_moved = read_afresh(path)
        counts[path] += has_moved
        return has_moved

    monkeypatch.setattr(code_pages, "read_afresh", counted)
    return counts


def named(counts):
    return sorted((os.path.basename(path), count) for path, count in counts.items())


def build(directory, *names, source=NAMED, flags=()):
    for name in names:
        (directory / name).parent.mkdir(exist_ok=True)
        command = ["gcc", "-xc", "-", *flags, "-o", directory / name]
        subprocess.run(command, input=source, text=True, check=True)


def test_each_ready_program_moves_before_each_trial_behind_a_wrapper_too(csperf, moved):
    build(csperf.directory, "a100", "b110")
    (pair,) = api.compare("env ./a100", "env ./b110", **QUICK).comparison.comparisons
    assert named(moved) == [("a100", ROUNDS), ("b110", ROUNDS)]
    assert (pair.verdict, pair.layouts.note) == ("slower", None)


def test_a_file_that_all_variants_run_stays_and_so_does_a_single_program(csperf, moved):
    build(csperf.directory, "a100")
    api.compare("./a100 one", "./a100 two", **QUICK)
    api.run("./a100", warmup=0, repeat=2)
    assert not moved


def test_a_library_moves_although_the_program_is_shared(csperf, moved):
    for cost in (100, 110):
        name, flags = f"{cost}/libcost.so", ("-shared", "-fPIC")
        build(csperf.directory, name, source=projects.library(cost), flags=flags)
    build(csperf.directory, "app", source=projects.MAIN, flags=("-L100", "-lcost"))
    api.compare("./app", vary={"env.LD_LIBRARY_PATH": ["100", "110"]}, **QUICK)
    assert named(moved) == [("libcost.so", ROUNDS)] * 2


@pytest.mark.needs("make")
@pytest.mark.parametrize("command", ["./app", "sh start.sh"])
def test_what_setup_built_moves_behind_a_script_too(csperf, moved, command):
    projects.with_a_library(csperf)
    csperf.write("start.sh", "./app\n")
    api.compare(command, setup="make", vary={"define.COST": [100, 110]}, **QUICK)
    assert named(moved) == [("app", ROUNDS)] * 2 + [("libcost.so", ROUNDS)] * 2


def test_the_file_of_the_round_s_layout_is_the_one_that_moves(csperf, moved):
    source = ROOT / "tests/programs/layout_cost.c"
    api.compare(source, vary={"define.WORK": [100, 110]}, layouts=4, **QUICK)
    assert sorted(moved.values()) == [ROUNDS // 4] * 8


@pytest.mark.needs("python-headers")
def test_a_function_s_own_module_moves_between_its_processes(csperf, moved):
    flags = ("-shared", "-fPIC", f"-I{sysconfig.get_path('include')}")
    for side in ("old", "new"):
        build(csperf.directory, f"{side}/native.so", source=MODULE, flags=flags)
        csperf.write(f"{side}/m.py", "import native\ndef work(): return sum(range(999))\n")
    api.compare("old/m.py:work", "new/m.py:work", warmup=1, repeat=4)
    assert named(moved) == [("native.so", 3)] * 2


def test_slow_moves_take_only_their_share_of_the_time(csperf, moved, monkeypatch):
    """By this clock a move takes a second, and so does a round. 28 s is 2 s and a fifth of 128."""
    build(csperf.directory, "a100", "b110")
    clock = itertools.count().__next__
    monkeypatch.setattr(code_pages.CodePages.__init__, "__defaults__", (clock,))
    api.compare("./a100", "./b110", **QUICK | {"repeat": 100})
    assert named(moved) == [("a100", 28), ("b110", 28)]


@pytest.mark.parametrize(("other", "is_doubted"), [("b110", True), ("b200", False)])
def test_a_user_s_file_on_tmpfs_is_kept_and_a_small_difference_is_doubted(
    csperf, in_memory, other, is_doubted
):
    build(in_memory, "a100", other)
    commands = (f"{in_memory / name} inodes" for name in ("a100", other))
    done = csperf("compare", *commands, "--metric", COST, "--repeat", str(ROUNDS))
    assert (done.pair["verdict"], ON_TMPFS in done.pair["statement"]) == ("slower", is_doubted)
    assert len({*(csperf.directory / "inodes").read_text().split()}) == 2
    csperf("verify", done.folder)


def test_its_own_builds_on_tmpfs_are_copied_anew(csperf, in_memory):
    csperf.write("named.c", NAMED)
    options = ("--setup", "gcc $CFLAGS named.c -o app", "--vary", "flags=-O1,-O2")
    command, rounds = f"./app {in_memory}/inodes", ("--warmup", "0", "--repeat", "8")
    done = csperf("compare", command, *options, *rounds, env={"TMPDIR": in_memory})
    assert len({*(in_memory / "inodes").read_text().split()}) == 16
    runs = (load(done.folder / it["folder"] / "run.json") for it in done.comparison["variants"])
    assert [run["layouts"]["fixed_pages"] for run in runs] == [None, None]


@pytest.mark.needs("google-benchmark")
def test_a_single_benchmark_program_moves_too(csperf, moved):
    source = ROOT / "tests/programs/google_benchmarks.cpp"
    subprocess.run(["c++", source, "-lbenchmark", "-lpthread", "-o", "bench"], check=True)
    flags = ["--benchmark_filter=work/1$", "--benchmark_min_time=0.0003"]
    api.run("./bench", args=flags, warmup=0, repeat=3)
    assert named(moved) == [("bench", 3)]

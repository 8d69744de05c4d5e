"""A build with -fprofile-use is trained, and one that misses its profile gets no verdict."""

import re
import shlex
import subprocess

import pytest

from support import ROOT
from support.cli import ONCE, load

PROGRAM = r"""
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
__attribute__((noinline)) static long step(long x) { return x % 97 ? x ^ 3 : -x; }
int main(int count, char **words) {
    long sum = 0, steps = count > 1 ? atol(words[1]) : 0;
    FILE *file = fopen("launches", "a");
    fprintf(file, "%ld\n", steps);
    fclose(file);
    if (steps == 1) _exit(0);
    for (long i = 0; i < steps; i++) sum += step(i);
    printf("%ld\n", sum);
    return steps == 2;
}
"""
USE = "--compiler-flag=-fprofile-use"
GUIDE = ROOT / "docs/guides/compilers.md"


@pytest.fixture
def source(csperf):
    return csperf.write("a.c", PROGRAM)


def launches(csperf):
    return (csperf.directory / "launches").read_text().split()


@pytest.mark.needs("gcc")
def test_gcc_is_trained_and_its_layouts_and_reruns_have_the_profile(csperf, source):
    done = csperf(
        *("compare", source, "--compiler", "gcc", "--vary", "flags=-O2,-O2 -flto -fprofile-use"),
        *("--train", "5000", "--train", "7", "--warmup", "0", "--repeat", "2", "--layouts", "2"),
        *("--metric", "host_time", "--metric", "compile_time", "--", "900"),
        env={"GCOV_PREFIX": "elsewhere"},
    )
    assert launches(csperf) == ["5000", "7", *["900"] * 4]
    folders = [done.folder / variant["folder"] for variant in done.comparison["variants"]]
    plain, guided = (load(folder / "run.json") for folder in folders)
    assert (plain["build"]["training"], plain["plan"]["train"]) == (None, [])
    training = {"runs": 2, "on_measured_input": False, "profiles": ["build/a.gcda"]}
    assert guided["build"]["training"] == training
    assert (guided["layouts"]["obstacle"], len(guided["layouts"]["relinked"])) == (None, 1)
    assert b".gcda" not in (folders[1] / "build/a").read_bytes()
    csperf("verify", done.folder)
    assert csperf("rerun", folders[1], "--repeat", "1").run["build"]["training"] == training
    assert launches(csperf)[6:8] == ["5000", "7"]


@pytest.mark.needs("clang", "llvm-profdata")
def test_clang_is_trained_and_takes_only_a_profile_that_matches(csperf, source):
    clang = ("run", "--compiler", "clang", *ONCE)
    done = csperf(*clang, source, USE, "--", "900")
    assert '"function_entry_count", i64 900' in (done.folder / "build/a.ll").read_text()
    assert "from 1 training run, on the measured input" in done.text
    csperf.write("own.profdata", (done.folder / "build/default.profdata").read_bytes())
    own = (f"{USE}=own.profdata", "--compiler-flag=-w", "--compiler-flag=-Wno-backend-plugin")
    done = csperf(*clang, source, *own)
    assert [file["path"] for file in done.run["inputs"]] == ["a.c", "own.profdata"]
    for text, problem in (
        (PROGRAM.replace("steps == 2", "steps == 2 && puts(*words)"), "does not match its code"),
        (PROGRAM.replace("step(", "other("), "found no profile"),
    ):
        done = csperf(*clang, csperf.write(source, text), *own, code=1)
        assert (done.run["status"], done.run["launches"]) == ("build_failed", [])
        assert problem in done.stderr


@pytest.mark.needs("gcc")
def test_gcc_takes_the_profile_of_the_users_own_build(csperf, source):
    for generate in ("-fprofile-generate", "-fprofile-generate=made"):
        own_build = f"gcc -O3 {generate} a.c -o app && ./app 900"
        subprocess.run(own_build, shell=True, check=True, cwd=csperf.directory)
    gcc = ("run", source, "--compiler", "gcc", *ONCE)
    csperf(*gcc, f"{USE}=made")
    done = csperf(*gcc, f"{USE}=.")
    assert [file["path"] for file in done.run["inputs"]] == ["a.c", "app-a.gcda"]
    assert ".text.hot" in (done.folder / "build/a.s").read_text()
    csperf.write(source, PROGRAM.replace("steps == 2", "steps == 2 && puts(*words)"))
    hidden = ("--compiler-flag=-Wp,-w", f"--compiler-flag=@{csperf.write('flags', '-w')}")
    assert "does not match" in csperf(*gcc, f"{USE}=app-a.gcda", *hidden, code=1).stderr
    (csperf.directory / "app-a.gcda").unlink()
    csperf("rerun", done.folder)


@pytest.mark.needs("gfortran")
def test_gfortran_is_trained(csperf):
    done = csperf("run", csperf.write("a.f90", "print *, 1\nend\n"), USE, "--build-only")
    assert done.run["build"]["training"]["profiles"] == ["build/a.gcda"]


@pytest.mark.needs("rustc", "rust-profdata")
def test_rustc_is_trained(csperf):
    done = csperf("run", csperf.write("a.rs", 'fn main() { println!("1"); }'), USE, "--build-only")
    assert "function_entry_count" in (done.folder / "build/a.ll").read_text()


@pytest.mark.needs("gcc")
@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        ((f"{USE}=none", "--compiler-flag=-Wno-missing-profile"), "found no profile"),
        (("--compiler-flag=-fbranch-probabilities", "--compiler-flag=-w"), "found no profile"),
        (("--compiler-flag=@flags",), "found no profile"),
        ((USE, "--compiler-flag=-fprofile-generate"), "would be instrumented"),
        ((USE, "--train", "1"), "the training run wrote no profile"),
        ((USE, "--train", "2"), "the training run exited with code 1"),
    ],
)
def test_no_profile_means_no_result(csperf, source, arguments, problem):
    csperf.write("flags", "-fbranch-probabilities -Xpreprocessor -w")
    done = csperf("run", source, "--compiler", "gcc", *arguments, code=1)
    assert (done.run["status"], done.run["launches"]) == ("build_failed", [])
    assert problem in done.stderr


def test_training_needs_the_flag(csperf, source):
    assert "add --compiler-flag" in csperf("run", source, "--train", "5", code=2).stderr


@pytest.mark.needs("gcc", "make")
def test_a_setup_does_its_own_training_as_the_guide_shows(csperf, source):
    (recipe,) = re.findall(r"csperf (run --setup .*?)\n```", GUIDE.read_text(), re.DOTALL)
    csperf.write("Makefile", "app: a.c\n\tgcc $(CFLAGS) a.c -o app\n")
    without_rebuild = shlex.split(recipe.replace("make -B", "make"))
    assert "left app instrumented" in csperf(*without_rebuild, code=1).stderr
    (csperf.directory / "app").unlink()
    assert csperf(*shlex.split(recipe)).run["status"] == "ok"
    refused = csperf("run", "--setup", "make", USE, "--train", "5", "--", "./app", code=2)
    assert "do its own training run" in refused.stderr

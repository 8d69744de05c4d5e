"""A .py file runs as a script."""

import sys

import pytest

from support.cli import ONCE, load

SCRIPT = "import os, sys, helper\nprint(helper.WORD, *sys.argv[1:], os.environ.get('VIA', ''))\n"


@pytest.fixture
def script(csperf):
    csperf.write("app/helper.py", "WORD = 'old'\n")
    return csperf.write("app/main.py", SCRIPT)


def outputs(done):
    folders = (done.folder / variant["folder"] for variant in done.comparison["variants"])
    return [(folder / "logs/stdout.log").read_text().split() for folder in folders]


def test_it_runs_with_the_given_python_and_reruns_from_its_copies(csperf, script):
    python = f'#!/bin/sh\nVIA=mine exec {sys.executable} "$@"\n'
    csperf.write("python", python, executable=True)
    done = csperf("run", script, "--python", "./python", *ONCE, "--", "x")
    assert done.log == "old x mine\n"
    assert (done.run["input_type"], done.run["function"]) == ("script", None)
    csperf.write("app/helper.py", "WORD = 'newer'\n")
    assert csperf("rerun", done.folder).log == "old x mine\n"


def test_variants_may_have_arguments_and_are_never_called_identical(csperf, script):
    other = csperf.write("app/other.py", f"# the same\n{SCRIPT}")
    done = csperf("compare", script, other, f"{script} 'a b'", *ONCE, "--", "x")
    assert outputs(done) == [["old", "x"], ["old", "x"], ["old", "a", "b", "x"]]
    assert "identical_builds" not in done.warnings
    csperf("verify", done.folder)


def test_against_runs_the_old_script_with_its_old_modules(csperf, script):
    for arguments in (["init"], ["add", "."], ["commit", "--message", "old"]):
        csperf.git(*arguments)
    csperf.write("app/helper.py", "WORD = 'newer'\n")
    done = csperf("compare", script, "--against", "HEAD", "--no-check-output", *ONCE)
    assert outputs(done) == [["old"], ["newer"]]
    old = load(done.folder / done.comparison["variants"][0]["folder"] / "run.json")
    assert old["command"][1:] == [script]


def test_a_script_with_a_class_named_model_is_still_a_script(csperf):
    script = csperf.write("m.py", "class Model:\n    size = 3\n\nprint(Model().size)\n")
    assert csperf("run", script, *ONCE).log == "3\n"
    assert outputs(csperf("compare", script, script, *ONCE)) == [["3"], ["3"]]


def test_a_file_that_only_defines_functions_is_pointed_out(csperf):
    done = csperf("run", csperf.write("m.py", "import os\nN = 3\ndef f(): print(N)\n"), *ONCE)
    assert "To time the function, give m.py:f." in done.stderr


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--make-args", "m.py:f"), "--make-args is for a function"),
        (("--compiler-flag=-O2",), "cannot apply to a script"),
        (("--metric", "code_size"), "cannot apply to a script"),
        (("other.py",), "a script is run by itself"),
    ],
)
def test_what_cannot_apply_is_refused(csperf, script, arguments, words):
    assert words in csperf("run", script, *arguments, code=2).stderr

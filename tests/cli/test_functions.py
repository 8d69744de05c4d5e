"""Python functions, from the command line and the API to the folder and back."""

import os
import subprocess
import sys
import textwrap
import venv

import pytest

from support.cli import ONCE, QUICK, load
from support.functions import FEW, NAPS, lines, write


def test_a_run_times_the_calls_alone_in_several_processes(csperf):
    write(
        csperf,
        """
        import os, time
        time.sleep(0.2)
        calls = []

        def make_args():
            time.sleep(0.1)
            return (1,)

        def step(x):
            print(os.getpid(), file=open("log", "a"))
            time.sleep(0.001 if calls else 0.3)
            calls.append(x)
        """,
    )
    done = csperf("run", "m.py:step", *FEW)
    summary, function = done.summary, done.summary["function"]
    assert summary["name"] == "step"
    assert summary["first_ms"] >= 300
    assert function["import_ms"] >= 200
    assert function["processes"] == len(set(lines(csperf))) == 4
    assert (function["cache"], function["synchronized_with"]) == ("warm", [])
    assert [x["replicate"] for x in done.run["launches"] if x["role"] == "trial"] == [0, 1, 2, 3]
    # No process's first call is a trial, and nor is the making of the arguments.
    assert max(summary["trial_wall_time_ms"]) < 100
    assert summary["median_ci_ms"] is not None
    assert "Times are per call" in done.text
    csperf("verify", done.folder)
    csperf("visualize", done.folder)
    assert "in 4 processes" in (csperf.directory / "results/report.html").read_text()


def test_quick_calls_are_batched_and_each_gets_new_private_values(csperf):
    write(
        csperf,
        """
        import random
        SHARED, seen = [], set()

        def make_args():
            return random.random(), SHARED

        def step(value, shared):
            assert value not in seen and not shared
            seen.add(value)
            shared.append(value)
        """,
    )
    summary = csperf("run", "m.py:step", *QUICK).summary
    assert summary["function"]["calls_per_sample"] > 10
    assert summary["median_execution_time_ms"] < 0.5


def test_work_that_every_second_call_does_is_not_skipped(csperf):
    write(
        csperf,
        """
        import itertools, time
        calls = itertools.count()

        def make_args():
            return (bytes(1 << 20),)

        def step(data):
            time.sleep(0.02 if next(calls) % 2 else 0.004)
        """,
    )
    times = csperf("run", "m.py:step", "--repeat", "24").summary["trial_wall_time_ms"]
    assert min(times) < 20 <= max(times)


def test_the_worker_is_as_the_user_has_python(csperf):
    """In an environment without csperf, which is the default while it is active."""
    environment = csperf.directory / "env"
    venv.create(environment, symlinks=True)
    write(
        csperf,
        """
        import gc, importlib.util, os, sys

        def step():
            assert gc.isenabled() and not importlib.util.find_spec("msgspec")
            assert "OPENBLAS_NUM_THREADS" not in os.environ
            assert sys.argv[1:] == [] and not any("function_worker" in at for at in sys.path)
        """,
    )
    active = csperf("run", "m.py:step", *ONCE, env={"VIRTUAL_ENV": environment})
    named = csperf("run", "m.py:step", *ONCE, "--python", "env")
    for done in (active, named):
        assert done.summary["function"]["python"] == str(environment / "bin/python")


def test_a_worker_cleans_up_after_the_function(csperf):
    write(csperf, "import tempfile\nfolder = tempfile.TemporaryDirectory(dir='.')\nf = int")
    csperf("run", "m.py:f", *QUICK)
    assert not list(csperf.directory.glob("tmp*"))


def test_a_worker_is_stopped_during_the_turn_of_another(csperf):
    write(
        csperf,
        """
        import os, time

        def note():
            open("pid.new", "w").write(str(os.getpid()))
            os.replace("pid.new", "pid")

        def watch():
            time.sleep(0.05)
            try:
                stat = open(f"/proc/{open('pid').read()}/stat").read()
            except FileNotFoundError:
                return
            print(stat.rpartition(")")[2].split()[0], file=open("log", "a"))
        """,
    )
    csperf("compare", "m.py:note", "m.py:watch", *QUICK, "--no-check-output")
    assert set(lines(csperf)) == {"T"}


def test_a_comparison_gates_and_verifies_and_its_runs_can_be_measured_again(csperf):
    write(csperf, NAPS, "naps.py")
    write(csperf, "from helper import slow", "lib/other.py")
    write(csperf, NAPS.replace("make_args", "unused"), "lib/helper.py")
    options = ("--warmup", "1", "--repeat", "6", "--fail-above", "10%", "--markdown", "out.md")
    done = csperf("compare", "naps.py:quick", "lib/other.py:slow", *options, code=3)
    assert (done.pair["verdict"], done.pair["output_parity"]) == ("slower", "match")
    assert "first call naps.py:quick" in done.text
    assert "with warm caches" in (csperf.directory / "out.md").read_text()
    csperf("verify", done.folder)
    first, second = (done.folder / variant["folder"] for variant in done.comparison["variants"])
    assert "--make-args=naps.py:make_args" in page_of(csperf, second)
    for file in ("naps.py", "lib/other.py", "lib/helper.py"):
        (csperf.directory / file).unlink()
    assert csperf("rerun", second, "--repeat", "1").summary["min_ms"] >= 60
    assert csperf("compare", first, second, *QUICK).pair["output_parity"] == "match"
    (saved,) = csperf("diff", first, second, "--json").json["comparisons"]
    assert (saved["verdict"], saved["output_parity"]) == ("slower", "unchecked")


def page_of(csperf, folder):
    csperf("visualize", folder)
    return (csperf.directory / "results/report.html").read_text()


def test_parameters_reach_make_args_and_the_functions_that_take_them(csperf):
    write(
        csperf,
        """
        def make_args(n, variant, backend, seed):
            assert isinstance(seed, int) and backend == "cpu"
            return (n, variant)

        def plain(n, variant):
            print(repr(n), variant, file=open("log", "a"))

        def tiled(n, variant, tile):
            print(repr(n), variant, repr(tile), file=open("log", "a"))
        """,
    )
    axes = ("--vary", "param.n=1,2.5", "--param", "tile=wide", "--no-check-output")
    done = csperf("compare", "m.py:plain", "m.py:tiled", *axes, *ONCE)
    assert set(lines(csperf)) == {"1 plain", "2.5 plain", "1 tiled 'wide'", "2.5 tiled 'wide'"}
    assert [point["value"] for point in done.comparison["sweep"]["points"]] == [1, 2.5]


def test_a_secret_parameter_is_passed_but_not_stored(csperf):
    write(csperf, "def step(token): assert len(token) == 18")
    done = csperf("run", "m.py:step", "--param", "token=hunter2-Zq81x77kLm", *ONCE)
    files = (file for file in done.folder.rglob("*") if file.is_file())
    assert not any(b"hunter2" in file.read_bytes() for file in files)


def test_precision_waits_for_enough_processes(csperf):
    write(csperf, "import time\ndef step(): time.sleep(0.005)")
    options = ("--warmup", "1", "--repeat", "8", "--precision", "90%", "--max-time", "100")
    summary = csperf("run", "m.py:step", *options).summary
    assert summary["stop_reason"] == "precision"
    assert summary["function"]["processes"] >= 4


def test_the_function_runs_in_cwd_and_is_found_from_here(csperf):
    write(csperf, "def step(): open('data.txt')")
    csperf.write("elsewhere/data.txt", "")
    csperf("run", "m.py:step", "--cwd", "elsewhere", *ONCE)


def test_a_module_and_a_file_inside_a_package(csperf):
    write(csperf, "", "pack/__init__.py")
    write(csperf, "def make_args(): return ()", "pack/data.py")
    write(csperf, "from . import data\nclass A:\n  f = staticmethod(lambda: 1)", "pack/code.py")
    for function in ("pack.code:A.f", "pack/code.py:A.f"):
        done = csperf("run", function, "--make-args", "pack.data:make_args", *ONCE)
        assert {file["path"] for file in done.run["inputs"]} >= {"pack/code.py", "pack/data.py"}
    installed = csperf("run", "os:getpid", *ONCE)
    assert csperf("rerun", installed.folder).summary["status"] == "ok"


def test_an_executable_script_stays_a_command(csperf):
    csperf.write("a.py", "#!/bin/sh\n: <<E\nclass Model\nE\necho hi", executable=True)
    done = csperf("compare", "./a.py", "./a.py b.py:f", *QUICK)
    for variant in done.comparison["variants"]:
        assert load(done.folder / variant["folder"] / "run.json")["input_type"] == "command"
        assert load(done.folder / variant["folder"] / "timing_summary.json")["function"] is None


def test_against_imports_the_package_of_each_commit(csperf):
    write(csperf, "from work import pause\ndef step(): pause()", "bench/b.py")
    write(csperf, "import time\ndef pause(): time.sleep(0.001)", "src/work.py")
    csperf.write(".gitignore", "artifacts\n")
    csperf.git("init", "-q")
    csperf.git("add", ".")
    csperf.git("commit", "-qm", "quick")
    write(csperf, "import time\ndef pause(): time.sleep(0.05)", "src/work.py")
    against = ("compare", "bench/b.py:step", "--against", "HEAD", "--no-check-output", *QUICK)
    # As after `pip install -e .`, the working tree is on the path of both.
    path = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), f"{csperf.directory}/src")))
    assert csperf(*against, env={"PYTHONPATH": path}).pair["ratio"] > 3
    write(csperf, f"import sys; sys.path.insert(0, '{csperf.directory}/src')", "bench/b.py")
    with (csperf.directory / "bench/b.py").open("a") as file:
        file.write("\nfrom work import pause as step")
    csperf.git("commit", "-qm", "a fixed path", "bench")
    assert csperf(*against).pair["ratio"] > 3
    bench = csperf.directory / "bench/b.py"
    bench.write_text(bench.read_text().replace("'/", "'/' + '"))
    csperf.git("commit", "-qm", "a computed path", "bench")
    assert "not from the checkout of that commit" in csperf(*against, code=1).stderr


def test_a_suite(csperf):
    write(csperf, NAPS, "bench/naps.py")
    suite = """
        [defaults]
        warmup = 0
        repeat = 2
        compiler = "gcc"
        cache = "cold"

        [[benchmark]]
        name = "one"
        sources = ["naps.py:quick"]
        params = { n = 5 }

        [[benchmark]]
        name = "two"
        variants = ["naps.py:slow", "naps.py:quick"]
        make_args = "naps.py:make_args"

        [[benchmark]]
        name = "command"
        command = ["true"]
    """
    done = csperf("suite", write(csperf, suite, "bench/suite.toml"), "--json")
    assert [member["exit_code"] for member in done.json["members"]] == [0, 0, 0]
    (one,) = done.folder.glob("**/one*/timing_summary.json")
    assert load(one)["function"]["cache"] == "cold"
    assert load(one)["function"]["calls_per_sample"] <= 2
    csperf("verify", done.folder)


def test_differing_settings_are_pointed_out(csperf):
    write(csperf, "def f(): pass", "a.py")
    write(csperf, "import gc\ngc.disable()\ndef f(): pass", "b.py")
    done = csperf("compare", "a.py:f", "b.py:f", *ONCE, "--no-check-output")
    assert "differ in garbage collector (on and off)" in done.stderr
    assert "garbage collector" in [found["field"] for found in done.comparison["differences"]]


def test_the_api_takes_callables_that_have_no_file(csperf):
    """As in a notebook, they are defined in a __main__ that cannot be imported."""
    write(csperf, "def ordered(values): return sorted(values)", "helper.py")
    cell = """
        import csperf, random, threading
        from helper import ordered

        def inputs(n):
            return ([random.random() for _ in range(n)],)

        def by_hand(values):
            return ordered(values)

        quick = dict(warmup=0, repeat=2, make_args=inputs, params={"n": 9})
        result = csperf.compare(by_hand, lambda values: sorted(values), **quick)
        (pair,) = result.comparison.comparisons
        print(pair.baseline, pair.candidate, pair.output_parity)
        print(csperf.run(ordered, **quick).folder)
        lock = threading.Lock()
        try:
            csperf.run(lambda: lock)
        except csperf.CsperfError as error:
            print(error)
    """
    command = [sys.executable, "-c", textwrap.dedent(cell)]
    pair, folder, error = subprocess.check_output(command, cwd=csperf.directory, text=True).split(
        "\n", 2
    )
    assert pair == "by_hand lambda match"
    assert error.startswith("lambda cannot be sent to a worker process (cannot pickle")
    (csperf.directory / "helper.py").unlink()
    assert csperf("rerun", folder).summary["name"] == "ordered"


@pytest.mark.needs("python:torch")
def test_kernelbench_files(csperf):
    problem = """
        import torch

        class Model(torch.nn.Module):
            def __init__(self, width):
                super().__init__()
                self.layer = torch.nn.Linear(width, width)

            def forward(self, x):
                assert not torch.is_grad_enabled() and len(x) == 32
                return self.layer(x)

        def get_inputs():
            return [torch.randn(32, 16)]

        def get_init_inputs():
            return [16]
    """
    solution = problem.replace("class Model", "class ModelNew").replace("randn(32", "randn(1")
    write(csperf, problem, "1_linear.py")
    write(csperf, f"{solution}\n        torch.set_num_threads(7)", "solution.py")
    done = csperf("compare", "1_linear.py", "solution.py", *ONCE)
    assert done.pair["output_parity"] == "match"
    assert "torch threads" in done.stderr


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="later ones specialise any loop")
def test_a_slow_function_with_a_while_loop_is_timed_from_its_ninth_call(csperf):
    write(
        csperf,
        """
        import time

        def step(n=3):
            print(file=open("log", "a"))
            time.sleep(0.06)
            while n:
                n -= 1
        """,
    )
    csperf("run", "m.py:step", "--warmup", "2", "--repeat", "1")
    assert len(lines(csperf)) == 9

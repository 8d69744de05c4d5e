"""Each way in which a function can be wrong gets one clear message."""

import time

import pytest

from support.cli import ONCE, QUICK, is_gone, load, read_pids, wait_until
from support.functions import write

FAULTY = """
    import ctypes, os, sys, time
    size = 3

    def fine(): pass
    def needs_one(x): pass
    def bare(): return 5
    def sized(n): return (n,)
    def broken(): return 1 / 0
    def lazy(): yield
    async def later(): pass
    def crashes(): ctypes.string_at(0)
    def quits(): os._exit(7)
    def exits(): sys.exit(3)
    def imports(): import absent_module

    def forks_and_crashes():
        if os.fork() == 0:
            time.sleep(600)
        os.abort()
"""


def run(csperf, *arguments, code):
    """Unlike other commands, this one may quote a traceback."""
    process = csperf.start(*arguments)
    stderr = process.communicate(timeout=120)[1].decode()
    assert process.returncode == code, stderr
    assert "/csperf/" not in stderr, "csperf's own frames are shown"
    return stderr


@pytest.mark.parametrize(
    ("arguments", "code", "message"),
    [
        ("absent.py:f", 1, "cannot read the Python file absent.py"),
        ("m.py:fien", 1, "m.py has no 'fien'; try fine"),
        ("m.py:size", 1, "m.py:size is of type int, which cannot be called"),
        ("absent.module:f", 1, "has no module 'absent.module'; install it"),
        ("bad.py:f", 1, 'bad.py", line 1'),
        ("m.py:needs_one", 1, "needs_one(x) cannot take no arguments"),
        ("m.py:fine --make-args m.py:sized --param n=1", 1, "the 1 argument from m.py:sized"),
        ("m.py:needs_one --make-args m.py:sized", 1, "give the parameter a default"),
        ("m.py:needs_one --make-args m.py:bare", 1, "as in `return (x,)`"),
        ("m.py:needs_one --make-args m.py:broken", 1, "make_args raised ZeroDivisionError"),
        ("m.py:fine --param n=1", 2, "n is no parameter of fine"),
        ("m.py:lazy", 1, "returned a generator, whose work would be done after"),
        ("m.py:later", 1, "returned a coroutine"),
        ("m.py:crashes", 1, "in crashes"),
        ("m.py:forks_and_crashes", 1, "the first call was killed by SIGABRT"),
        ("m.py:quits", 1, "exited with code 7 in the first call"),
        ("m.py:exits", 1, "the first call raised SystemExit"),
        ("m.py:imports", 1, "or choose another with --python"),
        ("m.py:fine --python absent", 1, "--python absent is no program"),
        ("m.py:fine --python false", 1, "--python must be Python 3.8 or later"),
        ("m.py:fine m.py:fine", 2, "race several with `csperf compare`"),
        ("m.py:fine --make-args inputs", 2, "write --make-args as FILE.py:NAME"),
        ("m.py:fine --compiler gcc", 2, "--compiler cannot apply to a function"),
        ("m.py:fine --metric peak_memory", 2, "is of a whole process"),
        ("m.py:fine -- 5", 2, "give it arguments with --make-args"),
        ("--cache cold -- true", 2, "--cache cannot apply to a ready command"),
    ],
)
def test_messages(csperf, arguments, code, message):
    write(csperf, FAULTY)
    write(csperf, "def f(:", "bad.py")
    assert message in run(csperf, "run", *arguments.split(), code=code)


def test_a_parameter_that_no_variant_takes(csperf):
    write(csperf, FAULTY)
    done = csperf("compare", "m.py:fine", "--vary", "param.n=1,2", code=None)
    assert done.code
    assert "n is no parameter of fine" in done.stderr


def test_options_for_what_programs_print(csperf):
    write(csperf, FAULTY)
    for option in ("--ignore-output", "--check-file"):
        done = csperf("compare", "m.py:fine", "m.py:fine", option, "x", code=2)
        assert f"{option} cannot apply to a function" in done.stderr


def test_a_file_that_changes_during_the_run(csperf):
    write(csperf, "def step(): open(__file__, 'a').write('#')")
    assert "m.py changed while it was being timed" in csperf("run", "m.py:step", code=1).stderr


def test_an_exception_shows_the_users_traceback_and_keeps_the_samples(csperf):
    write(
        csperf,
        """
        import os
        is_late = os.path.exists("started")
        open("started", "w")

        def inner():
            raise ValueError("too late")

        def step():
            if is_late:
                inner()
        """,
    )
    stderr = run(csperf, "run", "m.py:step", code=1)
    assert [line.split()[-1] for line in stderr.splitlines() if "File " in line] == [
        "step",
        "inner",
    ]
    assert "ValueError: too late" in stderr
    (folder,) = csperf.directory.glob("artifacts/*")
    assert len(load(folder / "timing_summary.json")["trial_wall_time_ms"]) == 3
    csperf("verify", folder)


def test_a_hang_says_where_and_leaves_nothing_running(csperf):
    write(
        csperf,
        """
        import os, subprocess, time

        def waits():
            print(os.getpid(), subprocess.Popen(["sleep", "600"]).pid, file=open("pids", "w"))
            time.sleep(600)
        """,
    )
    stderr = run(csperf, "run", "m.py:waits", "--timeout", "3", code=1)
    assert "the first call was stopped at the limit of 3 s" in stderr
    assert "line 6 in waits" in stderr
    wait_until(lambda: all(map(is_gone, read_pids(csperf.directory / "pids"))))


def test_a_stopped_worker_does_not_outlive_a_killed_csperf(csperf):
    write(
        csperf,
        """
        import os, time

        def waits():
            print(os.getpid(), file=open("pids", "a"))
            time.sleep(0.2)
        """,
    )
    process = csperf.start("compare", "m.py:waits", "m.py:waits")
    pids = csperf.directory / "pids"
    while len(set(read_pids(pids))) < 2:
        time.sleep(0.01)
    process.kill()
    process.communicate()
    wait_until(lambda: all(map(is_gone, read_pids(pids))))


def test_what_a_function_prints_goes_to_the_logs(csperf):
    write(
        csperf,
        """
        import os, sys

        def noisy():
            print("rate: 7")
            os.write(2, bytes(range(256)) * 8192)
            assert sys.stdin.read() == ""
        """,
    )
    done = csperf("run", "m.py:noisy", "--metric", r"rate=rate: (\d+)", "--json", *QUICK)
    assert done.log.startswith("rate: 7\n")
    assert done.summary["metrics"][0]["trial_values"] == [7, 7]


@pytest.mark.parametrize(
    ("patch", "code"),
    [
        ("time.monotonic_ns = time.perf_counter_ns = slow", 0),
        ("sys.modules['_csperf_worker.timing'].now_ns = slow", 1),
    ],
)
def test_a_patched_clock_gains_nothing(csperf, patch, code):
    write(
        csperf,
        f"""
        import sys, time
        slow = lambda real=time.monotonic_ns: real() // 100
        {patch}
        def nap(): time.sleep(0.02)
        """,
    )
    done = csperf("run", "m.py:nap", *ONCE, code=code)
    assert "clock disagreed" in done.stderr if code else done.summary["min_ms"] >= 20

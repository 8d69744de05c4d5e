"""How the output reads in a pipe and on a terminal."""

import os
import pty
import re
import subprocess
import sys

from support.cli import COMMAND

RUN = ("run", "--", "sleep", "0.02")


def on_a_terminal(csperf, **env):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "80"} | env
    process = subprocess.Popen(
        [COMMAND, *RUN], stdout=theirs, stderr=theirs, cwd=csperf.directory, env=environment
    )
    os.close(theirs)
    shown = b""
    with open(ours, "rb", buffering=0) as terminal:
        try:
            while data := terminal.read(4096):
                shown += data
        except OSError:  # how a terminal says that the other side has closed
            assert process.wait() == 0
    return shown.decode()


def test_a_pipe_gets_one_plain_summary_of_80_columns(csperf):
    done = csperf(*RUN)
    assert max(map(len, done.stdout.splitlines())) <= 80
    assert "\x1b" not in done.stdout + done.stderr
    assert re.search(r"first +median +95% interval +min +max\n +host clock", done.stdout)
    assert "█" in done.stdout
    assert f"artifacts/{done.folder.name}" in done.stdout
    assert all(line.startswith("warning: ") for line in done.stderr.splitlines())


def test_a_terminal_gets_progress_with_an_estimate_and_colour(csperf):
    shown = on_a_terminal(csperf)
    assert re.search(r"Trial \d+ .*about 0:\d\d left", shown)
    assert "\x1b[36m" in shown


def test_the_progress_line_is_erased_before_the_summary(csperf):
    *drawn, rest = on_a_terminal(csperf).split("\r\x1b[2K")
    assert any("Saving" in line for line in drawn)
    assert not any("\n" in line for line in drawn)
    assert re.sub(r"\x1b\[[?\d;]*[a-z]", "", rest).startswith("sleep (cpu")


def test_a_dumb_terminal_gets_no_escapes(csperf):
    assert "\x1b" not in on_a_terminal(csperf, TERM="dumb")


def test_an_ascii_terminal_gets_an_ascii_bar(csperf):
    assert re.search(r"Trial \d+ #+\S*-+", on_a_terminal(csperf, PYTHONIOENCODING="ascii"))


def test_no_color_is_honoured(csperf):
    assert not re.search(r"\x1b\[[\d;]*3[0-8][\d;]*m", on_a_terminal(csperf, NO_COLOR="1"))


def test_an_ascii_terminal_gets_ascii(csperf):
    done = csperf("run", "--name", "é", "--", "true", env={"PYTHONIOENCODING": "ascii"})
    assert done.stdout.isascii()
    assert "#" in done.stdout


def imported(csperf, *arguments):
    command = [sys.executable, "-X", "importtime", "-m", "csperf", *arguments]
    log = subprocess.run(command, cwd=csperf.directory, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in log.stderr.splitlines()}


def test_heavy_libraries_are_loaded_only_where_needed(csperf):
    heavy = {"numpy", "pyopencl", "rich", "jsonschema"}
    assert "click" in imported(csperf, "--help")
    assert not imported(csperf, "--help") & {*heavy, "msgspec", "psutil"}
    assert not imported(csperf, *RUN) & heavy

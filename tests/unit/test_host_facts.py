"""What csperf reads for itself to start quickly, against the libraries that it stands in for."""

import subprocess
import sys

import platformdirs
import psutil
import pytest

from csperf.system import load
from csperf.system.machine import describe_machine
from csperf.system.tools import tool_output
from csperf.system.user_cache import csperf_cache

from support.cli import is_gone, read_pids


def test_the_memory_is_what_psutil_says():
    assert describe_machine().memory_bytes == psutil.virtual_memory().total


@pytest.mark.parametrize("lists_children", [True, False])
def test_a_living_grandchild_counts_as_our_own(tmp_path, monkeypatch, lists_children):
    if not lists_children:
        monkeypatch.setattr(load, "_LISTS_CHILDREN", tmp_path / "absent")
    burn = "import time\nwhile time.process_time() < 0.3: pass\nprint(flush=True)\ninput()"
    odd_name = tmp_path / "a) 1 (b"
    odd_name.symlink_to(sys.executable)
    before = load._own_ticks()
    command = ["sh", "-c", '"$0" -c "$1"; true', odd_name, burn]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as shell:
        shell.stdout.readline()
        alive = load._own_ticks()
        shell.communicate(b"\n")
    assert before + 25 <= alive <= load._own_ticks() < alive + 25


def test_the_machines_busy_time_is_what_psutil_says(monkeypatch):
    def busy_s():
        times = psutil.cpu_times()
        return times.user + times.nice + times.system + times.steal

    monkeypatch.setattr(load, "_own_ticks", lambda: 0)
    assert busy_s() - 1e-3 <= load._others_busy_s() <= busy_s() + 1e-3


@pytest.mark.parametrize("cache_home", ["", "relative", "{}/cache"])
@pytest.mark.parametrize("home", ["", "{}"])
def test_the_cache_is_where_platformdirs_puts_it(monkeypatch, tmp_path, cache_home, home):
    monkeypatch.setenv("XDG_CACHE_HOME", cache_home.format(tmp_path))
    monkeypatch.setenv("HOME", home.format(tmp_path))
    assert csperf_cache() == platformdirs.user_cache_path("csperf")


def test_a_tool_that_hangs_is_killed(tmp_path):
    script = "echo $$ > pid; exec sleep 60"
    assert tool_output("sh", "-c", script, cwd=tmp_path, patience_s=1) is None
    assert all(map(is_gone, read_pids(tmp_path / "pid")))

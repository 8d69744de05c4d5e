"""Facts about the host."""

import contextlib
import datetime
import functools
import os
import platform
from collections.abc import Iterator
from pathlib import Path

from csperf.model.limits import KIB
from csperf.model.machine import Cpu, GitState, Machine
from csperf.system.tools import PATIENCE_S, started_tool, tool_output

_CPU_DIRECTORY = Path("/sys/devices/system/cpu")
_GIT_STATUS = ("git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "-uno")
# Unlike `git log`, it names the parents in a shallow clone too.
_GIT_COMMIT = ("git", "cat-file", "commit", "HEAD")
# Ctrl-C is blocked during start-up, so a slow lscpu is asked again later.
_EARLY_PATIENCE_S = 0.2
_early_lscpu: str | None = None


@functools.cache
def lscpu_text() -> str | None:
    return _early_lscpu or tool_output("lscpu")


@contextlib.contextmanager
def reading_lscpu() -> Iterator[None]:
    """Runs it beside the block, and never beyond, so that it cannot meet a timed launch."""
    global _early_lscpu
    with started_tool("lscpu") as output:
        yield
        _early_lscpu = output(_EARLY_PATIENCE_S)


def describe_machine() -> Machine:
    try:
        distribution = platform.freedesktop_os_release().get("PRETTY_NAME")
    except OSError:
        distribution = None
    system = os.uname()
    return Machine(
        hostname=system.nodename,
        platform=f"{system.sysname}-{system.release}-{system.machine}",
        distribution=distribution,
        python=platform.python_version(),
        memory_bytes=_memory_bytes(),
        cpu=describe_cpu(),
    )


def _memory_bytes() -> int:
    """A container may show its own limit in /proc/meminfo, so that comes first."""
    kib = _fields(_read(Path("/proc/meminfo"))).get("memtotal", "").removesuffix(" kB")
    return int(kib) * KIB if kib else os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def describe_cpu() -> Cpu:
    facts = _fields(lscpu_text() or _read(Path("/proc/cpuinfo")))

    def number(name: str) -> int | None:
        return int(facts[name]) if facts.get(name, "").isdecimal() else None

    return Cpu(
        cpu_model=facts.get("model name"),
        cpu_vendor=facts.get("vendor id") or facts.get("vendor_id"),
        architecture=os.uname().machine,
        logical_cpus=os.cpu_count(),
        usable_cpus=len(os.sched_getaffinity(0)),
        threads_per_core=number("thread(s) per core"),
        cores_per_socket=number("core(s) per socket"),
        sockets=number("socket(s)"),
        l1d_cache=facts.get("l1d cache") or facts.get("l1d"),
        l1i_cache=facts.get("l1i cache") or facts.get("l1i"),
        l2_cache=facts.get("l2 cache") or facts.get("l2"),
        l3_cache=facts.get("l3 cache") or facts.get("l3"),
        hypervisor=facts.get("hypervisor vendor"),
        governors=read_governors(),
    )


def read_governors(cpu_directory: Path = _CPU_DIRECTORY) -> tuple[str, ...]:
    """The distinct frequency governors, with any energy preference: `powersave/performance`."""
    found = {
        "/".join(
            filter(None, (_read(file), _read(file.with_name("energy_performance_preference"))))
        )
        for file in cpu_directory.glob("cpu[0-9]*/cpufreq/scaling_governor")
    }
    return tuple(sorted(found - {""}))


def machine_and_git_state(directory: str) -> tuple[Machine, GitState | None]:
    """git takes milliseconds, so it runs meanwhile. There is no state outside a checkout."""
    with (
        started_tool(*_GIT_STATUS, cwd=directory) as status_output,
        started_tool(*_GIT_COMMIT, cwd=directory) as commit_output,
    ):
        machine, status = describe_machine(), status_output(PATIENCE_S)
        return machine, None if status is None else _git_state(status, commit_output(PATIENCE_S))


def _git_state(status: str, commit_object: str | None) -> GitState:
    lines = status.splitlines()
    headers = dict(line[2:].partition(" ")[::2] for line in lines if line.startswith("# "))
    commit, branch = headers.get("branch.oid"), headers.get("branch.head")
    fields = [line.split(" ") for line in (commit_object or "").partition("\n\n")[0].split("\n")]
    return GitState(
        commit=None if commit == "(initial)" else commit,
        branch=None if branch == "(detached)" else branch,
        dirty=len(lines) > len(headers),
        committed_utc=next((_utc(words[-2]) for words in fields if words[0] == "committer"), None),
        parents=tuple(words[1] for words in fields if words[0] == "parent"),
    )


def _utc(seconds: str) -> str | None:
    try:
        return datetime.datetime.fromtimestamp(int(seconds), datetime.UTC).isoformat()
    except (ValueError, OverflowError, OSError):
        return None


def _fields(text: str) -> dict[str, str]:
    pairs = (line.partition(":") for line in reversed(text.splitlines()))
    return {name.strip().lower(): value.strip() for name, _, value in pairs}


def _read(file: Path) -> str:
    try:
        return file.read_text(errors="replace").strip()
    except OSError:
        return ""

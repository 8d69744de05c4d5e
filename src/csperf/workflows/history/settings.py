"""The machine, the conditions and the commit of a saved run, as a history needs them."""

import datetime
import math
import os
import re
from collections.abc import Mapping

import msgspec

from csperf.analysis.differences import Facts, facts_of
from csperf.model.observation import Hardware, Revision, Setting
from csperf.model.plan import StoredPlan
from csperf.model.run_record import Run
from csperf.model.text import counted
from csperf.system.environment import secrets_of

_HASH = re.compile("[0-9a-f]{7,64}")
# Where --benchmark_context may have put a commit.
_COMMIT_FIELDS = ("commit", "git_commit", "commit_id", "git_sha", "git_hash")
# These are part of the machine or of the code, or differ from night to night anyway.
_UNMARKED = {"host", "CPU", "memory", "device", "directory", "clock rate, MHz", *_COMMIT_FIELDS}
_ASKED_VARIABLES = ("CC", "CXX", "FC", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS")
_ASKED_TOOLCHAIN = ("backend", "Python implementation")
_MOST_REMEMBERED = 1000


class SettingReader:
    """Most nights have the setting of the night before, which is then not worked out again."""

    def __init__(self) -> None:
        self._known: dict[bytes, Setting] = {}

    def of(self, run: Run, more: Facts, asked: Mapping[str, str]) -> Setting:
        """`more` are an imported file's own facts, and `asked` are further choices."""
        plan, machine = run.plan, run.machine
        key = msgspec.msgpack.encode((
            msgspec.structs.replace(plan, seed=0),
            msgspec.structs.replace(machine, hostname="") if machine.cpu.cpu_model else machine,
            (device := run.used_device) and (device.name, device.driver_version),
            (run.build and run.build.compilers, run.tool_version, run.environment),
            [file for file in run.inputs if file.role not in ("source", "header")],
            run.function and (run.function.python_version, run.function.libraries),
            run.kernel and (run.kernel.name, run.kernel.arguments, run.kernel.global_size),
            (list(more.items()), asked),
        ))  # fmt: skip
        if key not in self._known:
            if len(self._known) >= _MOST_REMEMBERED:
                self._known.clear()
            self._known[key] = _setting(run, more, asked)
        return self._known[key]


def _setting(run: Run, more: Facts, choices: Mapping[str, str]) -> Setting:
    plan, facts = run.plan, facts_of(run) | more
    compilers = run.build.compilers if run.build else ()
    asked: dict[str, str | None] = {
        **choices,
        "sources": " ".join(map(os.path.normpath, plan.sources)),
        "directory": _directory(plan),
        "standard input": plan.stdin_file,
        "interpreter": plan.function.python if plan.function else plan.interpreter,
        "make_args": plan.function.make_args if plan.function else None,
        "training": "; ".join(plan.train),
        "local size": " ".join(map(str, plan.kernel.local_size or ())) if plan.kernel else None,
        "compiler": " ".join(os.path.basename(it.command[-1]) for it in compilers if it.command)
        or plan.compiler,
    }
    found: dict[str, str | None] = {}
    if run.function:
        found = {"Python": run.function.python_version, **run.function.libraries}
    inputs = {file.path for file in run.inputs}
    for (area, field), value in facts.items():
        if area == "source" or field in _UNMARKED:
            continue
        if field.startswith("$"):
            is_asked = field[1:] in (*plan.env, *_ASKED_VARIABLES)
        else:
            is_asked = area in ("flags", "workload") or field in _ASKED_TOOLCHAIN
        (asked if is_asked and field not in inputs else found)[field] = value
    if found.get("Python"):  # a build of Python names its own commit, which is the code's
        found["Python"] = (found["Python"] or "").partition(" revision ")[0]
    # A job may run under several releases of Python, but under one patch of each.
    asked["Python"] = ".".join((found.get("Python") or "").split(".")[:2])
    conceal = secrets_of(plan).in_message  # an older folder may hold some
    chosen, others = (
        tuple((field, conceal(value)) for field, value in part.items() if value)
        for part in (asked, found)
    )
    return Setting(_hardware(run, facts), chosen, others)


def _directory(plan: StoredPlan) -> str | None:
    prefix = plan.tree.prefix if plan.tree else None
    directory = os.path.normpath(os.path.join(prefix or "", plan.cwd or ""))
    return None if directory == "." else directory


def _hardware(run: Run, facts: Facts) -> Hardware:
    """A host's name counts only where nothing else describes it, since runners get fresh ones."""
    machine, cpu = run.machine, run.machine.cpu
    caches, device = facts.get(("machine", "caches")), facts.get(("machine", "device")) or ""
    model = cpu.cpu_model or (caches and f"caches of {caches}") or machine.hostname
    parts = [model, cpu.architecture * (not cpu.cpu_model)]
    parts.append(counted(cpu.logical_cpus, "CPU") if cpu.logical_cpus else "")
    kind = "|".join(parts)
    if machine.memory_bytes:
        # The kernel's share of the memory varies, so only its order of size counts.
        kind += f"|{round(math.log2(machine.memory_bytes))}"
        parts.append(f"{machine.memory_bytes / 2**30:.0f} GiB")
    label = ", ".join(filter(None, [device, *parts]))
    return Hardware(kind, device, label) if label else Hardware()


def revision_of(run: Run, more: Facts) -> Revision | None:
    """What is no hash is no commit, since it would end up in a command."""
    git = run.git
    named = (more.get(("workload", field)) for field in _COMMIT_FIELDS)
    commit = git.commit if git else next(filter(None, named), None)
    if not (commit and _HASH.fullmatch(commit)):
        return None
    if git is None:
        return Revision(commit)
    # Some tools give a detached checkout's commit as its branch.
    branch = (
        None if _HASH.fullmatch(git.branch or "") or git.branch == "(detached head)" else git.branch
    )
    time = seconds_of(git.committed_utc)
    return Revision(commit, time, git.parents, git.dirty, branch)


def seconds_of(time: str | None) -> float | None:
    """Since 1970. A time that names no zone is taken as UTC."""
    try:
        parsed = datetime.datetime.fromisoformat(time or "")
        return (
            parsed.replace(tzinfo=parsed.tzinfo or datetime.UTC)
            .astimezone(datetime.UTC)
            .timestamp()
        )
    except (ValueError, OverflowError):
        return None

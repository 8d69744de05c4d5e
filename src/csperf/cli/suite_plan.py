"""Turns a suite's file into tasks. Every mistake is found before anything is built."""

import contextlib
import functools
import hashlib
import re
import shlex
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import msgspec

from csperf.cli import compare, run
from csperf.cli.command_lines import command_line, parsed
from csperf.cli.suite_options import Options, is_comparison, merged_options
from csperf.model.errors import CsperfError, UsageError
from csperf.model.plan import Plan
from csperf.model.record import Notice
from csperf.model.secrets import Secrets
from csperf.model.suite import Selection
from csperf.model.suite_file import Benchmark, Defaults
from csperf.report.shell_words import shell_command
from csperf.store.suite_file import read_suite_file
from csperf.system.checkouts import Repository
from csperf.system.environment import secrets_of
from csperf.workflows.compare.bases import Base, read_bases
from csperf.workflows.compare.matrix import plan_variants
from csperf.workflows.compare.request import Request
from csperf.workflows.compare.withholding import (
    concealed_line,
    concealed_value,
    secrets_of_variants,
)
from csperf.workflows.planning import complete_plan
from csperf.workflows.suite.tasks import SuitePlan, Task, bonferroni, is_chosen

# Left out of a fingerprint, so that the suites of csperf 0.3, which lacked them, can be resumed.
_UNUSED_LATER_OPTION = re.compile(rb',"(?:expect":null|preparations":\[\]|[ar]tol_given":\w+)')


def read_suite_plan(path: Path, selection: Selection, warn: Callable[[Notice], None]) -> SuitePlan:
    file = read_suite_file(path)
    entries = [entry for entry in file.benchmark if is_chosen(entry.name, selection.filters)]
    if not entries:
        names = ", ".join(entry.name for entry in file.benchmark[:8])
        raise UsageError(f"--filter matches no benchmark of {path}; its names start with {names}")
    options = merged_options(file, selection, warn)
    where = path.parent.resolve() / path.name
    with contextlib.chdir(where.parent), tempfile.TemporaryDirectory() as scratch:
        commit_of = functools.cache(lambda reference: Repository.here().commit(reference))
        if selection.against and not selection.commit:
            selection = msgspec.structs.replace(selection, commit=commit_of(selection.against))
        tasks = []
        for entry in entries:
            try:
                task = _task(entry, options[entry.name])
                _check_usage(task, Path(scratch))
            except (click.UsageError, UsageError) as error:
                raise UsageError(f"{path}: benchmark {entry.name!r}: {_in_keys(error)}") from None
            if against := options[entry.name].get("against"):
                task = replace(task, commit=selection.commit or commit_of(against))
            tasks.append(task)
    if (selection.fail_above or selection.strict) and all(isinstance(t.work, Plan) for t in tasks):
        raise UsageError(
            "no benchmark is a comparison, so there is nothing to gate; add --against, or `vary`"
        )
    tasks = list(map(_fingerprinted, bonferroni(tasks)))
    return SuitePlan(file.name or path.stem, where, selection, tasks, file.slurm)


def _task(entry: Benchmark, options: Options) -> Task:
    options = {"name": entry.name, **options}
    args = (*(entry.command or ()), *options.pop("args", ()))
    work: Plan | Request
    if is_comparison(entry, options):
        work = compare.request_from(
            parsed(compare.command, command_line(entry.variants or (), args, options))
        )
        shared = msgspec.structs.replace(work.shared, sources=entry.sources or ())
        work = replace(work, shared=shared, brief_names=True)
        start = [
            "compare",
            *([shlex.join(entry.sources)] if entry.sources else entry.variants or ()),
        ]
        setup, plan = work.setup, work.shared
    else:
        setup = options.pop("setup", None)
        work = plan = run.draft_from(
            parsed(run.command, command_line(entry.sources or (), args, options))
        )
        start = ["run", *(entry.sources or ())]
    secrets = _secrets(work, setup)
    return Task(entry.name, work, _shown(start, args, options, plan, secrets), "", setup)


def _secrets(work: Plan | Request, setup: str | None) -> Secrets:
    if isinstance(work, Plan):
        return secrets_of(work, commands=[[setup or ""]])
    with contextlib.suppress(CsperfError), tempfile.TemporaryDirectory() as scratch:
        return secrets_of_variants(work, read_bases(work, Path(scratch)))
    # This machine lacks something that the variants need.
    commands = [[text] for text in (*work.variants, *work.preparations)]
    return secrets_of_variants(work, [Base("", work.shared)], commands)


def _shown(
    start: list[str],
    args: tuple[Any, ...],
    options: Mapping[str, Any],
    plan: Plan,
    secrets: Secrets,
) -> str:
    shown = {**options, "env": {n: secrets.in_variable(n, v or "") for n, v in plan.env.items()}}
    if "vary" in options:
        shown["vary"] = {
            axis: [concealed_value(axis, str(value), secrets) for value in values]
            for axis, values in options["vary"].items()
        }
    words = ["csperf", *start, *command_line((), args, shown)]
    return shell_command(concealed_line(word, secrets) for word in words)


def _check_usage(task: Task, scratch: Path) -> None:
    """Only for wrong usage. What this machine lacks, the one that runs it may have."""
    try:
        if isinstance(task.work, Plan):
            complete_plan(msgspec.structs.replace(task.work, cpu_affinity=None), task.name)
        else:
            shared = msgspec.structs.replace(task.work.shared, cpu_affinity=None)
            plan_variants(replace(task.work, shared=shared), scratch)
    except CsperfError as error:
        if isinstance(error, UsageError):
            raise


def _fingerprinted(task: Task) -> Task:
    """The order of a table's keys does not matter, nor a seed that was not given."""
    work, secrets = task.work, _secrets(task.work, task.setup)
    plan = work if isinstance(work, Plan) else work.shared
    plan = secrets.in_plan(
        plan if "--seed=" in task.command else msgspec.structs.replace(plan, seed=0)
    )
    facts = (
        plan if isinstance(work, Plan) else replace(work, shared=plan),
        task.setup,
        task.commit,
    )
    # A hash of a secret would let anyone test guesses of it.
    encoded = secrets.in_output(msgspec.json.encode(facts, order="sorted"))
    encoded = _UNUSED_LATER_OPTION.sub(b"", encoded)
    return replace(task, fingerprint=hashlib.sha256(encoded).hexdigest())


def _in_keys(error: Exception) -> str:
    """Names the options in a message as the file does."""
    message = error.format_message() if isinstance(error, click.UsageError) else str(error)

    def as_key(match: re.Match[str]) -> str:
        key = match[2].replace("-", "_")
        return f"`{key}`" if key in Defaults.__struct_fields__ else match[0]

    return re.sub(r"('?)--([a-z-]+)\1", as_key, message)

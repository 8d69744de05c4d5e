"""Turns a suite's file into tasks. Every mistake is found before anything is built."""

import contextlib
import functools
import shlex
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import msgspec

from csperf.model.errors import CsperfError, UsageError
from csperf.model.plan import Draft
from csperf.model.record import Notice
from csperf.model.secrets import Secrets
from csperf.model.suite import Selection
from csperf.options import table
from csperf.options.errors import as_flag, message_of
from csperf.options.records import run_draft_from
from csperf.options.suite_file import KEYS, Benchmark
from csperf.options.values import Texts, Values, path_word
from csperf.report.shell_words import shell_command
from csperf.store.suite_file import read_suite_file
from csperf.system.checkouts import Repository
from csperf.system.environment import secrets_of
from csperf.workflows.compare.bases import Base, read_bases
from csperf.workflows.compare.from_options import request_from
from csperf.workflows.compare.matrix import plan_variants
from csperf.workflows.compare.request import Request
from csperf.workflows.compare.withholding import (
    concealed_line,
    concealed_value,
    secrets_of_variants,
)
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.suite.defaults import is_comparison, merged_options
from csperf.workflows.suite.fingerprint import fingerprint
from csperf.workflows.suite.tasks import SuitePlan, Task, bonferroni, is_chosen


def read_suite_plan(path: Path, selection: Selection, warn: Callable[[Notice], None]) -> SuitePlan:
    file = read_suite_file(path)
    chosen = [it for it in file.benchmark if is_chosen(it.name, selection.filters)]
    if not chosen:
        names = ", ".join(benchmark.name for benchmark in file.benchmark[:8])
        raise UsageError(f"--filter matches no benchmark of {path}; its names start with {names}")
    where = path.parent.resolve() / path.name
    directory = str(where.parent)
    options = merged_options(file, selection, directory, warn)
    commit_of = functools.cache(lambda reference: Repository.at(directory).commit(reference))
    if selection.against and not selection.commit:
        selection = msgspec.structs.replace(selection, commit=commit_of(selection.against))
    tasks = []
    for benchmark in chosen:
        try:
            task = _task(benchmark, options[benchmark.name], directory)
            _check_usage(task, directory)
        except UsageError as error:
            message = message_of(error, _as_key)
            raise UsageError(f"{path}: benchmark {benchmark.name!r}: {message}") from None
        if isinstance(task.work, Request) and task.work.against:
            task = replace(task, commit=selection.commit or commit_of(task.work.against))
        tasks.append(task)
    has_gate = selection.fail_above or selection.strict
    if has_gate and not any(isinstance(task.work, Request) for task in tasks):
        raise UsageError(
            "no benchmark is a comparison, so there is nothing to gate; add --against, or `vary`"
        )
    tasks = [_fingerprinted(task, options[task.name], directory) for task in bonferroni(tasks)]
    return SuitePlan(file.name or path.stem, where, selection, tasks, file.slurm)


def _as_key(name: str) -> str:
    return f"`{name}`" if name in KEYS else as_flag(name)


def _task(benchmark: Benchmark, options: Texts, directory: str) -> Task:
    arguments = (*map(str, benchmark.command or ()), *options.get(table.ARGS.name, ()))
    options = {table.NAME.name: (benchmark.name,), **options, table.ARGS.name: arguments}
    sources = benchmark.sources or ()
    setup = table.SETUP.read(options.get(table.SETUP.name, ()))
    work: Draft | Request
    if is_comparison(benchmark, options):
        operands = list(map(path_word, benchmark.variants or ()))
        work = request_from(Values.read("compare", options), operands)
        shared = msgspec.structs.replace(work.shared, sources=sources)
        work = replace(work, shared=shared, brief_names=True)
        operands = operands or [shlex.join(map(path_word, sources))] * bool(sources)
    else:
        operands = list(map(path_word, sources))
        work = run_draft_from(Values.read("run", options), operands)
    command = _command(work, operands, options, _secrets(work, setup, directory))
    return Task(benchmark.name, work, command, "", setup)


def _secrets(work: Draft | Request, setup: str | None, directory: str) -> Secrets:
    if isinstance(work, Draft):
        return secrets_of(work, commands=[[setup or ""]])
    with contextlib.suppress(CsperfError), tempfile.TemporaryDirectory() as scratch:
        return secrets_of_variants(work, read_bases(work, Path(scratch), directory))
    # This machine lacks something that the variants need.
    commands = [[text] for text in (*work.variants, *work.preparations)]
    return secrets_of_variants(work, [Base("", work.shared)], commands)


def _command(work: Draft | Request, operands: list[str], options: Texts, secrets: Secrets) -> str:
    """The one that would measure the benchmark alone, less its secrets."""
    name, draft, axes = (
        ("compare", work.shared, work.axes) if isinstance(work, Request) else ("run", work, ())
    )
    variables = {key: secrets.in_variable(key, value) for key, value in draft.env.items()}
    values = {
        axis.name: [concealed_value(axis.name, value, secrets) for value in axis.words]
        for axis in axes
    }
    shown = {
        **options,
        table.ENV.name: table.ENV.texts_of(variables),
        table.VARY.name: table.VARY.texts_of(values),
    }
    known = {option.name: option for option in table.taken_by("cli", name)}
    words = [word for key in shown if key in known for word in known[key].words(shown[key])]
    words += ["--", *draft.arguments] if draft.arguments else []
    return shell_command(concealed_line(it, secrets) for it in ("csperf", name, *operands, *words))


def _check_usage(task: Task, directory: str) -> None:
    """Only for wrong usage. What this machine lacks, the one that runs it may have."""
    try:
        if isinstance(task.work, Draft):
            complete_plan(
                msgspec.structs.replace(task.work, cpu_affinity=None),
                task.name,
                directory=directory,
            )
        else:
            shared = msgspec.structs.replace(task.work.shared, cpu_affinity=None)
            with tempfile.TemporaryDirectory() as scratch:
                plan_variants(replace(task.work, shared=shared), Path(scratch), directory=directory)
    except CsperfError as error:
        if isinstance(error, UsageError):
            raise


def _fingerprinted(task: Task, options: Texts, directory: str) -> Task:
    secrets, is_seeded = _secrets(task.work, task.setup, directory), table.SEED.name in options
    return replace(
        task, fingerprint=fingerprint(task.work, task.setup, task.commit, secrets, is_seeded)
    )

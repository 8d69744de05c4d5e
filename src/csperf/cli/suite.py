import re
from pathlib import Path
from typing import TypedDict, Unpack

import click
from click.core import ParameterSource

from csperf.cli import console, options
from csperf.cli.suite_plan import read_suite_plan
from csperf.model.errors import MissingError, UsageError
from csperf.model.quantities import parse_count, parse_percentage
from csperf.model.suite import Selection
from csperf.report.progress import progress_display
from csperf.report.suite_summary import suite_errors, suite_markdown, suite_summary
from csperf.store import documents
from csperf.store.suite_folder import SuiteFolder
from csperf.system import interrupts
from csperf.workflows.output_file import append_output
from csperf.workflows.suite.cluster import SlurmExecutor
from csperf.workflows.suite.executors import Executor, LocalExecutor
from csperf.workflows.suite.merging import merge
from csperf.workflows.suite.running import SuiteOutcome, new_folder, plan_suite, run_suite

_CHOOSING = ("filters", "shard", "against", "fail_above", "strict")
_RUNNING = ("executor", "jobs", "no_cache")


class _Values(TypedDict):
    paths: tuple[Path, ...]
    filters: tuple[str, ...]
    shard: tuple[int, int] | None
    against: str | None
    fail_above: str | None
    strict: bool
    plan_only: bool
    resume: Path | None
    merge: bool
    executor: str
    jobs: int | None
    no_cache: bool
    markdown: Path | None
    artifacts_dir: Path
    as_json: bool


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text, re.ASCII)
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise ValueError(f"{text!r} is not a shard; write it like 1/4, counting from 1")
    return int(match[1]), int(match[2])


def _limit(text: str) -> str:
    parse_percentage(text, any_size=True)
    return text


@click.command("suite")
@click.argument("paths", nargs=-1, type=options.PATH, metavar="FILE.toml")
@click.option(
    "--filter",
    "filters",
    multiple=True,
    type=options.TEXT,
    metavar="REGEX",
    help="Only benchmarks whose names match; repeatable.",
)
@click.option(
    "--against",
    type=options.TEXT,
    metavar="GITREF",
    help="Race each against itself at this commit.",
)
@click.option(
    "--fail-above",
    type=options.Parsed("percent", _limit),
    help="Exit 3 if any candidate is this much worse.",
)
@click.option("--strict", is_flag=True, help="Exit 6 if an answer stays open.")
@click.option("--plan-only", is_flag=True, help="Check the file, list the commands, and run none.")
@click.option(
    "--resume", type=options.PATH, metavar="FOLDER", help="Measure only what this folder lacks."
)
@click.option(
    "--shard", type=options.Parsed("i/n", _shard), help="Only every Nth benchmark, from the Ith."
)
@click.option(
    "--merge", is_flag=True, help="Make one folder of the shards' folders, given in place of FILE."
)
@click.option(
    "--executor", type=click.Choice(["local", "slurm"]), default="local", help="[default: local]"
)
@click.option(
    "--jobs",
    type=options.Parsed("n", lambda text: parse_count(text, 1, 1024)),
    help="Builds at once.  [default: one for each CPU]",
)
@click.option("--no-cache", is_flag=True, help="Use no build of an earlier suite.")
@click.option(
    "--markdown", type=options.PATH, metavar="FILE", help="Append a summary to this file."
)
@options.artifacts_option
@options.json_option
def command(**values: Unpack[_Values]) -> int:
    """Its keys are the options of `run` and `compare`, and its paths are relative to the file.

    \b
    [defaults]
    max_time = 10
    [[benchmark]]
    name = "matmul"
    sources = ["matmul.cpp"]      # or: command = ["./app", "--fast"]
    args = ["512"]
    vary = { flags = ["-O1", "-O2"] }
    [slurm]                       # for --executor slurm
    partition = "gpu"             # also gpus, time_limit, exclusive
    """
    _check_usage(values)
    if values["markdown"]:
        append_output(values["markdown"], b"", "--markdown")  # fails now, if it is going to
    ending = merge(values["paths"], values["artifacts_dir"]) if values["merge"] else _run(values)
    with interrupts.held():
        suite = ending.suite
        if values["as_json"]:
            console.json_once(documents.encode(suite))
        else:
            console.show(suite_summary(suite))
        console.warn(suite.warnings)
        for message in (*suite_errors(suite), *map(str, filter(None, [ending.failure]))):
            console.error(message)
        if values["markdown"]:
            append_output(values["markdown"], f"\n{suite_markdown(suite)}".encode(), "--markdown")
    return ending.exit_code


def _check_usage(values: _Values) -> None:
    context = click.get_current_context()
    flags = {
        option.name: option.opts[0]
        for option in context.command.params
        if context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
    }
    for mode, others, why in (
        ("merge", (*_CHOOSING, *_RUNNING, "plan_only", "resume"), "measures nothing"),
        ("plan_only", ("jobs", "no_cache"), "builds nothing"),
        ("resume", ("plan_only", "artifacts_dir"), "goes on in its folder"),
    ):
        for other in (other for other in others if {mode, other} <= flags.keys()):
            raise UsageError(f"{flags[mode]} {why}; leave out {flags[other]}")
    count = len(values["paths"])
    if values["merge"] and not count:
        raise UsageError("--merge needs the shards' folders; give them after it")
    if not values["merge"] and (count > 1 or not (count or values["resume"])):
        raise UsageError("give one suite file, as in `csperf suite benchmarks.toml`")
    if not values["merge"] and count and values["paths"][0].is_dir():
        raise UsageError(f"{values['paths'][0]} is a folder; give a suite file, or add --resume")


def _run(values: _Values) -> SuiteOutcome:
    selection = Selection(
        filters=values["filters"],
        shard=values["shard"],
        against=values["against"],
        fail_above=values["fail_above"],
        strict=values["strict"],
    )
    folder, earlier, paths = None, None, values["paths"]
    if values["resume"]:
        folder = SuiteFolder(values["resume"].resolve())
        earlier = folder.read()
        for name in _CHOOSING:
            if getattr(selection, name) and getattr(selection, name) != getattr(
                earlier.selection, name
            ):
                option = name.removesuffix("s").replace("_", "-")
                raise UsageError(
                    f"--resume keeps the options that the suite began with; leave out --{option}"
                )
        selection, paths = earlier.selection, paths or ((folder.path / earlier.file).resolve(),)
        if not paths[0].exists():
            raise MissingError(f"the suite's file is not at {paths[0]}; give it before --resume")
    suite_plan = read_suite_plan(paths[0], selection, lambda notice: console.warn([notice]))
    if values["plan_only"]:
        return plan_suite(suite_plan, values["artifacts_dir"])
    executor: Executor = LocalExecutor(values["jobs"], not values["no_cache"])
    if values["executor"] == "slurm":
        executor = SlurmExecutor(
            values["jobs"], not values["no_cache"], suite_plan.slurm, suite_plan.tasks
        )
    with interrupts.deferred(), progress_display() as display:
        folder = folder or new_folder(values["artifacts_dir"], suite_plan.name)
        display.log(f"measuring into {folder.path}")
        return run_suite(suite_plan, folder, executor, display, earlier)

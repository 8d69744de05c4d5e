from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from csperf.cli import console, options
from csperf.model.errors import MissingError, UsageError
from csperf.model.suite import Selection
from csperf.options import table
from csperf.options.option import Option
from csperf.options.values import Values
from csperf.report.progress import progress_display
from csperf.report.suite_summary import suite_errors, suite_markdown, suite_summary
from csperf.store import documents
from csperf.store.suite_folder import SuiteFolder
from csperf.system import interrupts
from csperf.workflows.saved.markdown_file import MarkdownFile
from csperf.workflows.suite.cluster import SlurmExecutor
from csperf.workflows.suite.executors import Executor, LocalExecutor
from csperf.workflows.suite.merging import merge
from csperf.workflows.suite.planning import read_suite_plan
from csperf.workflows.suite.running import SuiteOutcome, new_folder, plan_suite, run_suite

_CHOOSING: tuple[Option[Any], ...] = (
    table.FILTER,
    table.SHARD,
    table.AGAINST,
    table.FAIL_ABOVE,
    table.STRICT,
)
_BUILDING = (table.JOBS, table.NO_CACHE)
_RUNNING = (table.EXECUTOR, *_BUILDING, table.PLAN_ONLY, table.RESUME)


@click.command("suite")
@click.argument("paths", nargs=-1, type=options.PATH, metavar="FILE.toml")
@options.of("suite")
def command(paths: tuple[Path, ...], **given: Any) -> int:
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
    values = options.values_of("suite", given)
    _check_usage(paths, values)
    markdown, is_merged = MarkdownFile(values[table.MARKDOWN]), values[table.MERGE]
    ending = merge(paths, values[table.ARTIFACTS_DIR]) if is_merged else _run(paths, values)
    with interrupts.held():
        suite = ending.suite
        if values[table.JSON]:
            console.json_once(documents.encode(suite))
        else:
            console.show(suite_summary(suite))
        console.warn(suite.warnings)
        for message in (*suite_errors(suite), *map(str, filter(None, [ending.failure]))):
            console.error(message)
        if markdown.path:
            markdown.add(suite_markdown(suite))
    return ending.exit_code


def _check_usage(paths: tuple[Path, ...], values: Values) -> None:
    source_of = click.get_current_context().get_parameter_source
    for mode, others, why in (
        (table.MERGE, (*_CHOOSING, *_RUNNING), "measures nothing"),
        (table.PLAN_ONLY, _BUILDING, "builds nothing"),
        (table.RESUME, (table.PLAN_ONLY, table.ARTIFACTS_DIR), "goes on in its folder"),
    ):
        for other in others:
            if source_of(mode.name) is source_of(other.name) is ParameterSource.COMMANDLINE:
                raise UsageError(f"{mode.flag} {why}; leave out {other.flag}")
    count = len(paths)
    if values[table.MERGE] and not count:
        raise UsageError("--merge needs the shards' folders; give them after it")
    if not values[table.MERGE] and (count > 1 or not (count or values[table.RESUME])):
        raise UsageError("give one suite file, as in `csperf suite benchmarks.toml`")
    if not values[table.MERGE] and count and paths[0].is_dir():
        raise UsageError(f"{paths[0]} is a folder; give a suite file, or add --resume")


def _run(paths: tuple[Path, ...], values: Values) -> SuiteOutcome:
    selection = Selection(
        filters=values[table.FILTER],
        shard=values[table.SHARD],
        against=values[table.AGAINST],
        fail_above=next(iter(table.FAIL_ABOVE.from_field(values[table.FAIL_ABOVE])), None),
        strict=values[table.STRICT],
    )
    folder, earlier = None, None
    if resumed := values[table.RESUME]:
        folder = SuiteFolder(resumed.resolve())
        earlier = folder.read()
        _require_same_choice(values, earlier.selection)
        selection, paths = earlier.selection, paths or ((folder.path / earlier.file).resolve(),)
        if not paths[0].exists():
            raise MissingError(f"the suite's file is not at {paths[0]}; give it before --resume")
    suite_plan = read_suite_plan(paths[0], selection, lambda notice: console.warn([notice]))
    if values[table.PLAN_ONLY]:
        return plan_suite(suite_plan, values[table.ARTIFACTS_DIR])
    executor: Executor = LocalExecutor(values[table.JOBS], not values[table.NO_CACHE])
    if values[table.EXECUTOR] == "slurm":
        executor = SlurmExecutor(
            values[table.JOBS], not values[table.NO_CACHE], suite_plan.slurm, suite_plan.tasks
        )
    with interrupts.deferred(), progress_display() as display:
        folder = folder or new_folder(values[table.ARTIFACTS_DIR], suite_plan.name)
        display.log(f"measuring into {folder.path}")
        return run_suite(suite_plan, folder, executor, display, earlier)


def _require_same_choice(values: Values, began: Selection) -> None:
    limit = table.FAIL_ABOVE.read(table.FAIL_ABOVE.texts_of(began.fail_above))
    kept = (began.filters, began.shard, began.against, limit, began.strict)
    for option, value in zip(_CHOOSING, kept, strict=True):
        if values.is_set(option) and values[option] != value:
            raise UsageError(
                f"--resume keeps the options that the suite began with; leave out {option.flag}"
            )

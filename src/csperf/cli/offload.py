from typing import Unpack

import click
import msgspec

from csperf.cli import console, options
from csperf.cli import verdict_options as verdicts
from csperf.model.comparison import DEFAULT_MAX_ROUNDS, Criteria
from csperf.report.offload_summary import offload_summary
from csperf.report.progress import progress_display
from csperf.store import documents
from csperf.workflows.offload.offloading import offload
from csperf.workflows.offload.selection import SourceLine, parse_source_line

_DEFAULT_MAX_TIME_S = 10.0


class _Values(options.SharedValues, options.ResultValues, verdicts.OutputValues):
    sources: tuple[str, ...]
    region: tuple[SourceLine, ...]
    check_file: tuple[str, ...]


@click.command("offload", cls=options.ProgramCommand)
@click.argument("sources", nargs=-1, required=True, type=options.SOURCE, metavar="SOURCE...")
@click.option(
    "--region",
    multiple=True,
    type=options.Parsed("file:line", parse_source_line),
    metavar="FILE:LINE",
    help="Try only the loop at this line; repeatable.  [default: all]",
)
@options.warmup_option
@click.option("--repeat", type=options.TRIALS, help="Exactly this many rounds.")
@click.option(
    "--max-time",
    type=options.SECONDS,
    help=f"For the race.  [default: {_DEFAULT_MAX_TIME_S:g}]",
)
@options.program_options
@verdicts.output_options
@verdicts.check_file_option
@options.result_options
def command(**values: Unpack[_Values]) -> None:
    """In a private copy, each OpenMP parallel loop becomes a device region over unified shared
    memory, and races the CPU build. With no GPU it uses LLVM's host offload device."""
    max_rounds = None if values["repeat"] else DEFAULT_MAX_ROUNDS
    values["max_time"] = values["max_time"] or (_DEFAULT_MAX_TIME_S if max_rounds else None)
    draft = options.draft_plan(values, None, values["sources"], values["arguments"])
    rules = verdicts.output_rules_from(values, values["check_file"])
    rules = msgspec.structs.replace(rules, check=rules.check is not False)
    with progress_display() as display:
        result = offload(
            draft,
            values["name"],
            Criteria(max_rounds=max_rounds),
            rules,
            values["artifacts_dir"],
            display,
            values["region"],
        )
    if values["as_json"]:
        console.json_once(documents.encode(result))
    else:
        console.show(offload_summary(result))

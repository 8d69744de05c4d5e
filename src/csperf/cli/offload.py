from typing import Any

import click
import msgspec

from csperf.cli import console, options
from csperf.model.criteria import DEFAULT_MAX_ROUNDS, Criteria
from csperf.options import table
from csperf.options.records import draft_from, output_rules_from
from csperf.report.offload_summary import offload_summary
from csperf.report.progress import progress_display
from csperf.store import documents
from csperf.workflows.offload.offloading import offload
from csperf.workflows.offload.selection import SourceLine


@click.command("offload", cls=options.ProgramCommand)
@click.argument("sources", nargs=-1, required=True, type=options.SOURCE, metavar="SOURCE...")
@options.of("offload")
def command(sources: tuple[str, ...], **given: Any) -> None:
    """In a private copy, each OpenMP parallel loop becomes a device region over unified shared
    memory, and races the CPU build. With no GPU it uses LLVM's host offload device."""
    values, max_rounds = options.values_of("offload", given), None
    if not values[table.REPEAT]:
        max_rounds = DEFAULT_MAX_ROUNDS
        values = values.changed(
            table.MAX_TIME, values[table.MAX_TIME] or table.DEFAULT_OFFLOAD_TIME_S
        )
    draft, rules = draft_from(values, sources), output_rules_from(values)
    rules = msgspec.structs.replace(rules, check=rules.check is not False)
    with progress_display() as display:
        result = offload(
            draft,
            values[table.NAME],
            Criteria(max_rounds=max_rounds),
            rules,
            values[table.ARTIFACTS_DIR],
            display,
            [SourceLine(*place) for place in values[table.REGION]],
        )
    if values[table.JSON]:
        console.json_once(documents.encode(result))
    else:
        console.show(offload_summary(result))

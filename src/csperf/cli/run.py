import contextlib
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from csperf.cli import options
from csperf.cli.run_output import destination_of, measure
from csperf.model.plan import Draft
from csperf.options.records import run_draft_from
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.shaders import refuse_shaders

if TYPE_CHECKING:
    from csperf.cli.hyperfine_exports import HyperfineExports


@click.command("run", cls=options.ProgramCommand)
@click.argument("sources", nargs=-1, type=options.SOURCE, metavar="[SOURCE]...")
@options.of("run")
def command(**given: Any) -> int:
    """ARGS go to the program; with no SOURCE they are the command. The options of csperf 0.2.0
    work too, and so do hyperfine's everyday flags.

    \b
    csperf run matmul.cpp -- 512
    csperf run -- python3 script.py
    csperf run -w 3 -r 20 'gzip -c file'
    csperf run --backend hip --device 0 file.cpp
    csperf run kernel.cl --global-size 1e6
    """
    destination = destination_of(given["output"]) if given["output"] else None
    with destination.claiming(given) if destination else contextlib.nullcontext():
        plan = complete_plan(draft_from(given), given["name"])
    return measure(plan, given["artifacts_dir"], given["as_json"], destination, exports_of(given))


def draft_from(given: Mapping[str, Any]) -> Draft:
    draft = run_draft_from(options.values_of("run", given), given["sources"])
    refuse_shaders(draft)
    return draft


def exports_of(given: Mapping[str, Any]) -> "HyperfineExports | None":
    if not any(value for name, value in given.items() if name.startswith("export_")):
        return None
    from csperf.cli.hyperfine_exports import HyperfineExports  # kept out of start-up

    return HyperfineExports(options.values_of("run", given), given["sources"])

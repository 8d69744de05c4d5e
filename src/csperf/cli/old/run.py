"""`run`, with 0.2.0's options beside today's."""

import copy
from typing import Any

import click

from csperf.cli import console, run
from csperf.cli.old_options import old_run_options
from csperf.cli.run_output import claiming, measure
from csperf.compat.result import Destination
from csperf.compat.run_options import Given, apply_old_options, input_files, output_of
from csperf.workflows.planning import complete_plan


def with_old_options(current: click.Command) -> click.Command:
    command = copy.copy(current)
    command.params = list({p.name: p for p in (*current.params, *_old_run.params)}.values())
    command.callback = _old_run.callback
    return command


@click.command()
@old_run_options
def _old_run(**given_values: Any) -> int:
    values: Any = given_values  # today's and 0.2.0's, which each reader types for itself
    # A sweep names its own files, and claims them itself.
    files = None if values["diff_optimize"] else Destination(output_of(values))
    given = Given(warmup=values["warmup"] is not None, repeat=values["repeat"] is not None)
    with claiming(files, values, input_files(values), values["program_arg"]):
        draft, destination = apply_old_options(
            run.draft_from(values), values, given, lambda found: console.warn([found])
        )
        # 0.2.0 passed each --program-arg as it was, and a shell never came into it.
        plan = complete_plan(draft, values["name"], verbatim=not values["arguments"])
    if values["diff_optimize"]:
        from csperf.cli.old.diff_optimize import run_diff_optimize  # loads numpy

        return run_diff_optimize(plan, destination, values)
    return measure(plan, values["artifacts_dir"], values["as_json"], destination)

"""`run`, with 0.2.0's options beside today's."""

import copy
from typing import Any

import click

from csperf.cli import console, options, run
from csperf.cli.old.options import hidden, vendor_options
from csperf.cli.run_output import measure
from csperf.compat.result import MEASURES, Destination
from csperf.compat.run_options import Given, apply_old_options, input_files, output_of
from csperf.model.errors import UsageError
from csperf.model.limits import MAX_TRIALS
from csperf.model.quantities import parse_count, parse_seconds
from csperf.workflows.run.planning import complete_plan

_COUNT = options.Parsed("n", lambda text: parse_count(text, -MAX_TRIALS, MAX_TRIALS))
_OPTIONS = options.options(
    vendor_options,
    *(
        hidden(name, type=options.PATH)
        for name in ("--manifest", "--build-dir", "--opt-config", "--output-dir")
    ),
    *(
        hidden(name, type=_COUNT)
        for name in ("--warmup-runs", "--repeat-runs", "--tile-size", "--device-index")
    ),
    *(hidden(name, is_flag=True) for name in ("--energy", "--diff-optimize")),
    *(hidden(name) for name in ("--energy-backend", "--experiment")),
    hidden("--program-arg", multiple=True),
    hidden("--execution-timeout", type=options.Parsed("seconds", parse_seconds)),
    hidden("--cpu-profiler", type=click.Choice(["auto", "perf", "papi", "papi-native"])),
    hidden("--report-format", type=click.Choice(["html", "pdf", "both", "none"])),
    hidden("--opencl-measure", type=click.Choice(list(MEASURES))),
)


def with_old_options(current: click.Command) -> click.Command:
    command = copy.copy(current)
    command.params = [*current.params, *_old_run.params]
    command.callback = _old_run.callback
    return command


@click.command()
@_OPTIONS
def _old_run(**given_values: Any) -> int:
    values: Any = given_values  # today's and 0.2.0's, which each reader types for itself
    # A sweep names its own files, and claims them itself.
    files = Destination(None if values["diff_optimize"] else output_of(values))
    given = Given(warmup=values["warmup"] is not None, repeat=values["repeat"] is not None)
    with files.claiming(values, input_files(values), values["program_arg"]):
        draft, destination = apply_old_options(
            run.draft_from(values), values, given, lambda found: console.warn([found])
        )
        # 0.2.0 passed each --program-arg as it was, and a shell never came into it.
        plan = complete_plan(draft, values["name"], verbatim=not values["arguments"])
    exports = run.exports_of(values)
    if values["diff_optimize"] and exports:
        raise UsageError("--diff-optimize writes its own files; leave out hyperfine's exports")
    if values["diff_optimize"]:
        from csperf.cli.old.diff_optimize import run_diff_optimize  # loads numpy

        return run_diff_optimize(plan, destination, values)
    return measure(plan, values["artifacts_dir"], values["as_json"], destination, exports)

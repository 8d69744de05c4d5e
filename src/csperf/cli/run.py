import re
from typing import Unpack

import click
import msgspec

from csperf.cli import answer_options, console, options
from csperf.cli.old_options import old_run_options
from csperf.compat.result import Destination, result_document
from csperf.compat.run_options import Given, OldValues, apply_old_options, output_of
from csperf.model.comparison import OutputRules
from csperf.model.errors import CsperfError, UsageError
from csperf.model.plan import DEFAULT_PRECISION_TIME_S, DEFAULT_REPEAT, Plan, TraceMode
from csperf.model.result import ResultFile
from csperf.report.progress import progress_display
from csperf.report.run_summary import run_summary
from csperf.store import documents
from csperf.system import interrupts
from csperf.workflows.planning import complete_plan
from csperf.workflows.run import Outcome, run_plan


class Values(options.SharedValues, options.ResultValues, answer_options.ExpectValues, OldValues):
    sources: tuple[str, ...]
    backend: str | None
    precision: float | None
    trace: TraceMode
    allow_unverified: bool
    plan_only: bool
    build_only: bool


@click.command("run", cls=options.ProgramCommand)
@click.argument("sources", nargs=-1, type=options.SOURCE, metavar="[SOURCE]...")
@click.option(
    "--input",
    "inputs",
    multiple=True,
    metavar="FILE",
    help="A SOURCE, with csperf 0.2.0's --output.",
)
@click.option(
    "--backend",
    type=options.TEXT,
    metavar="NAME",
    help="One of `csperf list-backends`.  [default: by extension]",
)
@options.warmup_option
@click.option("--repeat", type=options.TRIALS, help=f"Trials.  [default: {DEFAULT_REPEAT}]")
@click.option(
    "--precision",
    type=options.PERCENTAGE,
    help="Go on until the median is known to within this, such as 1%.",
)
@click.option(
    "--max-time",
    type=options.SECONDS,
    help=f"Start no trial after this.  [default: {DEFAULT_PRECISION_TIME_S:g} with --precision]",
)
@options.metric_options
@options.program_options
@click.option(
    "--trace",
    type=click.Choice(["each", "once", "off"]),
    default="each",
    help="How often a traced launch follows a trial.  [default: each]",
)
@click.option("--allow-unverified", is_flag=True, help="Exit 0 without proof of a device run.")
@answer_options.expect_option
@answer_options.tolerance_options
@options.kernel_options
@click.option("--plan-only", is_flag=True, help="Record the commands, and run none.")
@click.option("--build-only", is_flag=True, help="Build, and launch nothing.")
@click.option(
    "--output", type=options.PATH, metavar="FILE", help="Also write one JSON file, and a CSV."
)
@options.result_options
@old_run_options
def command(**values: Unpack[Values]) -> int:
    """ARGS go to the program; with no SOURCE they are the command. The options of csperf 0.2.0
    work too.

    \b
    csperf run matmul.cpp -- 512
    csperf run -- python3 script.py
    csperf run --backend hip --device 0 file.cpp
    csperf run kernel.cl --global-size 1e6
    """
    try:
        plan, destination = plan_from(values)
    except CsperfError as error:
        # No failure may leave an older success there, but wrong usage touches nothing.
        if not isinstance(error, UsageError):
            _claim_output(values)
        raise
    _claim_output(values)
    if values["diff_optimize"]:
        from csperf.cli.diff_optimize import run_diff_optimize  # a plain run never loads numpy

        return run_diff_optimize(plan, destination, values)
    with interrupts.deferred():
        with progress_display() as display:
            outcome = run_plan(plan, values["artifacts_dir"], display)
        present(outcome, values["as_json"], destination)
    return outcome.exit_code


def _claim_output(values: Values) -> None:
    words = (*values["arguments"], *values["program_arg"], values["prepare"] or "")
    configs = (values["manifest"], values["opt_config"], values["policy_config"])
    inputs = [
        *values["sources"],
        *values["inputs"],
        values["stdin_file"],
        values["expect"],
        *map(str, filter(None, configs)),
    ]
    inputs += (*words, *(part for word in words for part in re.split(r"[\s<=]", word)))
    if not values["diff_optimize"]:
        Destination(output_of(values)).claim(inputs)


def draft_from(values: Values) -> Plan:
    if values["plan_only"] and values["build_only"]:
        raise UsageError("--plan-only builds nothing; give it or --build-only, not both")
    expect = answer_options.expectation_from(values)
    if expect and (values["plan_only"] or values["build_only"]):
        raise UsageError("--expect needs launches; leave out --plan-only and --build-only")
    if not expect and answer_options.tolerant_rules(values) != OutputRules():
        raise UsageError("--rtol, --atol and --ignore-output apply to --expect; give that too")
    draft = options.draft_plan(values, values["backend"], values["sources"], values["arguments"])
    return msgspec.structs.replace(
        draft,
        mode="plan" if values["plan_only"] else "build" if values["build_only"] else "measure",
        schedule=msgspec.structs.replace(draft.schedule, precision=values["precision"]),
        trace=values["trace"],
        expect=expect,
        allow_unverified=values["allow_unverified"],
    )


def plan_from(values: Values) -> tuple[Plan, Destination]:
    draft = draft_from(values)
    given = Given(warmup=values["warmup"] is not None, repeat=values["repeat"] is not None)
    draft, destination = apply_old_options(
        draft, values, given, lambda found: console.warn([found])
    )
    # 0.2.0 passed each --program-arg as it was, and a shell never came into it.
    return complete_plan(draft, values["name"], verbatim=not values["arguments"]), destination


def present(outcome: Outcome, as_json: bool, destination: Destination) -> None:
    is_wanted = as_json or destination.output or destination.build_dir
    document = result_document(outcome.saved, destination) if is_wanted else {}
    try:
        destination.write(document)
    finally:
        if as_json:
            console.json_once(documents.encode_as(ResultFile, document))
        else:
            console.show(run_summary(outcome.saved))
        console.warn(outcome.saved.run.warnings)
        for failure in outcome.failures:
            console.error(str(failure))

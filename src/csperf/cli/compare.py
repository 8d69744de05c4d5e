from typing import Unpack

import click
import msgspec

from csperf.cli import answer_options, console, options
from csperf.cli import verdict_options as verdicts
from csperf.model.comparison import DEFAULT_MAX_ROUNDS, DEFAULT_MAX_TIME_S
from csperf.model.errors import UsageError
from csperf.report.progress import progress_display
from csperf.store import documents
from csperf.system import interrupts
from csperf.workflows.compare.axes import SizeTemplates, parse_axes
from csperf.workflows.compare.comparing import compare
from csperf.workflows.compare.request import Request


class Values(
    options.SharedValues, options.ResultValues, verdicts.VerdictValues, answer_options.ExpectValues
):
    variants: tuple[str, ...]
    vary: tuple[str, ...]
    against: str | None
    setup: str | None
    backends: tuple[str, ...]
    preparations: tuple[str, ...]
    check_file: tuple[str, ...]
    max_rounds: int | None


@click.command("compare", cls=options.ProgramCommand)
@click.argument("variants", nargs=-1, type=options.SOURCE, metavar="VARIANT...")
@click.option(
    "--vary",
    multiple=True,
    metavar="AXIS=A,B",
    help="compiler, flags, device, define.NAME, env.NAME, or param.NAME, which fills {NAME}. "
    "Several axes multiply.",
)
@click.option("--against", type=options.TEXT, metavar="GITREF", help="The baseline's commit.")
@click.option("--setup", type=options.TEXT, metavar="CMD", help="Your own build, run in each tree.")
@click.option(
    "--backend",
    "backends",
    multiple=True,
    type=options.TEXT,
    metavar="NAME",
    help="Once, or once for each variant.  [default: by extension]",
)
@options.metric_options
@verdicts.verdict_options
@verdicts.check_file_option
@answer_options.expect_option
@click.option("--max-rounds", type=options.TRIALS, help=f"[default: {DEFAULT_MAX_ROUNDS}]")
@click.option(
    "--max-time",
    type=options.SECONDS,
    help=f"But never fewer rounds than a verdict needs.  [default: {DEFAULT_MAX_TIME_S:g}]",
)
@click.option("--repeat", type=options.TRIALS, help="Exactly this many rounds.")
@options.warmup_option
@options.variant_options
@options.kernel_options
@options.result_options
def command(**values: Unpack[Values]) -> int:
    """A VARIANT is a source file, a quoted command or an artifact folder. The first is the
    baseline, and ARGS go to each. A folder is rebuilt and what it holds is executed, so give only
    one that you trust.

    \b
    csperf compare old.c new.c
    csperf compare 'main.c old.c' 'main.c new.c'    # several sources each
    csperf compare matmul.cpp --vary flags=-O2,-O3
    csperf compare matmul.cpp --against main --fail-above 5%
    """
    request = request_from(values)
    with progress_display() as display:
        compared = compare(request, values["artifacts_dir"], display)
    with interrupts.held():
        comparison = compared.comparison
        verdicts.present(
            comparison,
            documents.encode(comparison) if values["as_json"] else None,
            values["markdown"],
        )
        for failure in compared.failures:
            console.error(str(failure))
    return comparison.exit_code


def request_from(values: Values) -> Request:
    max_rounds = values["max_rounds"]
    if values["repeat"] and max_rounds:
        raise UsageError("--repeat fixes the rounds; give it or --max-rounds, not both")
    if not values["repeat"]:
        max_rounds = max_rounds or DEFAULT_MAX_ROUNDS
        values["max_time"] = values["max_time"] or DEFAULT_MAX_TIME_S
    global_size, local_size = values["global_size"], values["local_size"]
    sizes = SizeTemplates(
        *(size if isinstance(size, str) else None for size in (global_size, local_size))
    )
    values["global_size"] = None if sizes.global_size else global_size
    values["local_size"] = None if sizes.local_size else local_size
    preparations = values["preparations"]
    is_shared = len(set(preparations)) == 1
    values["prepare"] = preparations[0] if is_shared else None
    shared = options.draft_plan(values, None, (), values["arguments"])
    shared = msgspec.structs.replace(shared, expect=answer_options.expectation_from(values))
    if max_rounds:
        shared = msgspec.structs.replace(
            shared, schedule=msgspec.structs.replace(shared.schedule, repeat=max_rounds)
        )
    return Request(
        variants=values["variants"],
        shared=shared,
        backends=values["backends"],
        preparations=() if is_shared else preparations,
        axes=parse_axes(values["vary"]),
        sizes=sizes,
        against=values["against"],
        setup=values["setup"],
        output_rules=verdicts.output_rules_from(values, values["check_file"], bool(shared.expect)),
        criteria=verdicts.criteria_from(values, max_rounds),
        name=values["name"],
    )

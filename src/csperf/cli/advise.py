from pathlib import Path

import click

from csperf.cli import console, options
from csperf.model.advice import Layout, Parallelism
from csperf.model.errors import UsageError
from csperf.report.advice_summary import advice_summary
from csperf.store import documents
from csperf.store.saved import Loaded
from csperf.workflows.saved.advise import AdviceRequest, advise
from csperf.workflows.saved.output_file import claim_output, write_output
from csperf.workflows.saved.visualize import write_report


@click.command("advise")
@click.argument("results", nargs=-1, type=options.PATH, metavar="[RESULT]...")
@options.of("advise")
def command(
    results: tuple[Path, ...],
    layout: Layout | None,
    parallelism: Parallelism | None,
    phase: str | None,
    device_profile: Path | None,
    fp64: bool,
    output: Path | None,
    as_json: bool,
    **figures: float | None,
) -> None:
    """Give a saved CPU run, a saved device run, both, or plain figures. A figure that is given wins
    over a measured one. It exits 0 whatever the verdict."""
    given = {name: value for name, value in figures.items() if value is not None}
    question = AdviceRequest(results, given, device_profile, phase, fp64, layout, parallelism)
    if question == AdviceRequest(results=()):
        raise UsageError(
            "nothing to advise on; give a saved run, or figures such as --cpu-time 372s"
        )
    if output:
        claim_output(output, map(str, (*results, device_profile)))
    advice = advise(question)
    if output and output.suffix.lower() in (".html", ".htm"):
        write_report([Loaded((), advice=advice)], output)
    elif output:
        write_output(output, documents.encode(advice))
    if as_json:
        console.json_once(documents.encode(advice))
    else:
        console.show(advice_summary(advice))

from pathlib import Path
from typing import get_args

import click

from csperf.cli import console, options
from csperf.model.advice import Layout, Parallelism
from csperf.model.errors import UsageError
from csperf.model.quantities import parse_amount, parse_percentage, parse_seconds
from csperf.report.advice_summary import advice_summary
from csperf.store import documents
from csperf.store.saved import Loaded
from csperf.workflows.advise import AdviceRequest, advise
from csperf.workflows.output_file import claim_output, write_output
from csperf.workflows.visualize import write_report

_TIME = options.Parsed("time", lambda text: parse_seconds(text) * 1e3)
_COUNT = options.Parsed("n", lambda text: parse_amount(text, ""))
_BYTES = options.Parsed("bytes", lambda text: parse_amount(text, "B"))
_BANDWIDTH = options.Parsed("bytes/s", lambda text: parse_amount(text.removesuffix("/s"), "B"))
_FIGURES = {
    "--cpu-time": (_TIME, "Of the part that would move, such as 372s."),
    "--phase-share": (
        options.Parsed("percent", lambda text: 1 if text == "100%" else parse_percentage(text)),
        "That part's share of the program's time.",
    ),
    "--items": (_COUNT, "Independent items of work."),
    "--flops": (
        options.Parsed("n", lambda text: parse_amount(text, "FLOP", zero=True)),
        "Operations in all.",
    ),
    "--bytes": (_BYTES, "Read and written in the device's memory, in all."),
    "--transfer-bytes": (
        options.Parsed("bytes", lambda text: parse_amount(text, "B", zero=True)),
        "To and from the device, such as 110MB.",
    ),
    "--launches": (_COUNT, "[default: 1]"),
    "--working-set": (_BYTES, "Held on the device at once."),
    "--peak-flops": (
        options.Parsed("n/s", lambda text: parse_amount(text.removesuffix("/s"), "FLOP")),
        "Such as 82.6TFLOP/s.",
    ),
    "--memory-bandwidth": (_BANDWIDTH, "Such as 960GB/s."),
    "--link-bandwidth": (_BANDWIDTH, "Between host and device."),
    "--launch-latency": (_TIME, "[default: 10us]"),
    "--device-memory": (_BYTES, "Such as 24GiB."),
}


@click.command("advise")
@click.argument("results", nargs=-1, type=options.PATH, metavar="[RESULT]...")
@options.options(
    *(click.option(name, type=kind, help=text) for name, (kind, text) in _FIGURES.items())
)
@click.option("--layout", type=click.Choice(get_args(Layout)))
@click.option("--parallelism", type=click.Choice(get_args(Parallelism)))
@click.option(
    "--phase",
    type=options.TEXT,
    metavar="NAME",
    help="The CPU run's phase that would move.  [default: its longest]",
)
@click.option(
    "--device-profile", type=options.PATH, metavar="FILE", help="From `csperf calibrate`."
)
@click.option("--fp64", is_flag=True, help="Use the profile's FP64 rate.")
@click.option(
    "--output",
    type=options.PATH,
    metavar="FILE",
    help="Also write a page, if it ends in .html; else the JSON, which `visualize` draws.",
)
@options.json_option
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

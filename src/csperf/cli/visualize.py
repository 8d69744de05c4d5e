from pathlib import Path

import click

from csperf.cli import console, options
from csperf.model.record import Notice
from csperf.workflows.saved.loading import load
from csperf.workflows.saved.output_file import refuse_input
from csperf.workflows.saved.visualize import write_report


@click.command("visualize")
@click.argument("results", nargs=-1, required=True, type=options.PATH, metavar="RESULT...")
@options.of("visualize")
def command(results: tuple[Path, ...], output: Path, format: str) -> None:
    """The page needs no network, and takes whatever `profile` does."""
    refuse_input(output, ())
    if format == "html" and output.suffix.lower() == ".pdf":
        console.warn([Notice("not_a_pdf", "The suffix follows the format. Add --format pdf.")])
    console.reports_written(
        write_report([load(path, with_findings=True) for path in results], output, format)
    )

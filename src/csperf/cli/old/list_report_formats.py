import click

from csperf.cli import console
from csperf.model.errors import MissingError
from csperf.workflows.visualize import pdf_library


@click.command("list-report-formats", help="List the formats of `visualize`.")
def command() -> None:
    try:
        pdf = "available" if pdf_library() else ""
    except MissingError as error:
        pdf = f"unavailable - {error}"
    console.show(["html: available", f"pdf: {pdf}"])

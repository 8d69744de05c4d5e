import click

from csperf.cli import console
from csperf.compat.energy_backends import energy_backends
from csperf.compat.experiments import EXPERIMENTS
from csperf.model.errors import MissingError
from csperf.options.table import JSON
from csperf.workflows.saved.visualize import pdf_library

listings = click.Group()


@listings.command("list-experiments")
def list_experiments() -> None:
    """List the names that --experiment takes."""
    console.show(f"{name}: {effect}" for name, effect in EXPERIMENTS.items())


@listings.command("list-energy-backends")
@click.option("--json", "as_json", is_flag=True, help=JSON.help)
def list_energy_backends(as_json: bool) -> None:
    """List the sources of energy figures."""
    found = energy_backends()
    if as_json:
        console.json_once({"energy_backends": found})
    else:
        console.show(f"{it.name}: {it.status} [{it.domain}] - {it.detail}" for it in found)


@listings.command("list-report-formats")
def list_report_formats() -> None:
    """List the formats of `visualize`."""
    try:
        pdf = "available" if pdf_library() else ""
    except MissingError as error:
        pdf = f"unavailable - {error}"
    console.show(["html: available", f"pdf: {pdf}"])

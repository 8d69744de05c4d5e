import click

from csperf.cli import console, options
from csperf.compat.energy_backends import energy_backends


@click.command("list-energy-backends", help="List the sources of energy figures.")
@options.json_option
def command(as_json: bool) -> None:
    found = energy_backends()
    if as_json:
        console.json_once({"energy_backends": found})
    else:
        console.show(f"{it.name}: {it.status} [{it.domain}] - {it.detail}" for it in found)

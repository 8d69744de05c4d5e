import click

from csperf.cli import console
from csperf.compat.experiments import EXPERIMENTS


@click.command("list-experiments", help="List the names that --experiment takes.")
def command() -> None:
    console.show(f"{name}: {effect}" for name, effect in EXPERIMENTS.items())

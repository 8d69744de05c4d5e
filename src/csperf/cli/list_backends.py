import click

from csperf.cli import console, options
from csperf.report.listings import backend_lines
from csperf.workflows.machine.doctor import backend_statuses


@click.command("list-backends")
@options.of("list-backends")
def command(as_json: bool) -> None:
    statuses = backend_statuses()
    if as_json:
        console.json_once({"backends": statuses})
    else:
        console.show(backend_lines(statuses))

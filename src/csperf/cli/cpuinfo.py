import click

from csperf.cli import console, options
from csperf.compat.listings import cpu_document
from csperf.report.listings import cpu_lines
from csperf.system.machine import describe_cpu, describe_machine


@click.command("cpuinfo")
@options.of("cpuinfo")
def command(as_json: bool) -> None:
    if as_json:
        console.json_once(cpu_document(describe_machine()))
    else:
        console.show(["CPU", *cpu_lines(describe_cpu())])

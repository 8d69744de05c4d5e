import click

from csperf.cli import console, options
from csperf.compat.listings import cpu_document, gpu_document, tooling
from csperf.report.listings import cpu_lines, device_lines
from csperf.system.machine import describe_cpu, describe_machine
from csperf.workflows.machine.devices import all_devices


@click.command("deviceinfo")
@options.of("deviceinfo")
def command(as_json: bool) -> None:
    cpu, found = describe_cpu(), all_devices()
    if as_json:
        console.json_once(
            {
                "cpu": cpu_document(describe_machine()),
                "gpu": gpu_document(found),
                "tooling": tooling(),
            }
        )
    else:
        console.show(["CPU", *cpu_lines(cpu), *device_lines(found.devices)])
    console.warn(found.warnings)

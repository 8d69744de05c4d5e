from pathlib import Path

import click

from csperf.cli import console, options
from csperf.compat.listings import gpu_document
from csperf.model.record import Notice
from csperf.report.listings import device_lines
from csperf.store import documents
from csperf.store.files import reason, write_atomically
from csperf.workflows.machine.devices import all_devices

_FILE = Path("gpuinfo.json")


@click.command("gpuinfo")
@options.of("gpuinfo")
def command(as_json: bool) -> None:
    """The file goes to the current folder. Having no GPU is not a failure."""
    found = all_devices()
    text = documents.encode(found)
    if as_json:
        console.json_once(gpu_document(found))
    else:
        no_gpu = [] if any(device.type == "gpu" for device in found.devices) else ["No GPU found."]
        console.show([*no_gpu, *device_lines(found.devices)])
    console.warn(found.warnings)
    try:
        write_atomically(_FILE, text)
    except OSError as error:
        message = f"{_FILE} was not written: {reason(error)}. Run this in a folder of your own."
        console.warn([Notice("not_written", message)])

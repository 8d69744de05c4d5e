from pathlib import Path

import click

from csperf.backends.registry import HOST
from csperf.cli import console, options
from csperf.cli.old.options import vendor_options
from csperf.compat.listings import device_list
from csperf.compat.vendors import of_vendor, wanted_vendor
from csperf.model.device import GpuInfo
from csperf.model.errors import MissingError
from csperf.model.record import Notice
from csperf.report.listings import device_lines
from csperf.workflows.machine.devices import list_devices
from csperf.workflows.run.shaders import refuse_shader_backend


@click.command("list-devices")
@vendor_options
@options.of("list-devices")
def command(backend: str | None, vendor: str, policy_config: Path | None, as_json: bool) -> None:
    """Exits 1 if there is none."""
    backend = backend or HOST
    refuse_shader_backend(backend)
    vendor = wanted_vendor(vendor, policy_config, backend, lambda found: console.warn([found]))
    found = list_devices(backend)
    if found.devices:
        devices = tuple(of_vendor(found.devices, vendor))
        none = Notice("no_device", f"No {backend} device is by {vendor}. Leave out the vendor.")
        found = GpuInfo(1, devices, found.warnings if devices else (none,))
    if as_json:
        console.json_once(device_list(backend, found))
    else:
        console.show(device_lines(found.devices))
    if not found.devices:
        raise MissingError(
            " ".join(w.message for w in found.warnings)
            or "no device was found; see `csperf doctor`"
        )
    console.warn(found.warnings)

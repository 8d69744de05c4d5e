"""Checks, backends, devices and the CPU, for a terminal."""

from collections.abc import Iterator, Sequence

import msgspec

from csperf.model.device import Device
from csperf.model.health import BackendStatus, Check
from csperf.model.machine import Cpu
from csperf.model.text import printable
from csperf.report.layout import bold, clipped, labelled, styled, wrapped

_LABELS = {
    "cpu_model": "model",
    "cpu_vendor": "vendor",
    "uuid": "UUID",
    "pci_bus_id": "PCI bus id",
    "total_memory_mb": "memory (MiB)",
    "clock_speed_mhz": "clock (MHz)",
    "memory_speed_mhz": "memory clock (MHz)",
    "power_limit_w": "power limit (W)",
    "temperature_c": "temperature (C)",
    "pcie_generation": "PCIe generation",
    "mig_mode": "MIG",
}
_NOT_LISTED = ("backend", "index", "name", "type", "platform_index", "index_in_platform")


def check_lines(checks: Sequence[Check]) -> Iterator[str]:
    width = max(len(check.name) for check in checks) + 2
    for check in checks:
        word, colour = ("ok", "green") if check.ok else ("absent", "yellow")
        if check.required and not check.ok:
            word, colour = "FAILED", "red"
        lead = f"{styled(word.ljust(8), colour)}{printable(check.name):{width}}"
        yield from wrapped(check.detail, lead)
        if check.fix and not check.ok:
            yield f"{'':{8 + width}}fix: {check.fix}"


def backend_lines(statuses: Sequence[BackendStatus]) -> Iterator[str]:
    for status in statuses:
        word, colour = ("usable", "green") if status.usable else ("not usable", "yellow")
        maturity = "experimental [gpu]" if status.hardware else "stable [cpu]"
        yield from wrapped(
            f"{maturity} - {status.description}", f"{bold(printable(status.name))}: ", "    "
        )
        yield from wrapped(status.reason, f"    {styled(word, colour)}: ", "    ")
        if status.hardware:
            yield from wrapped(f"{status.hardware}.", "    ")


def device_lines(devices: Sequence[Device]) -> Iterator[str]:
    for device in devices:
        index = "" if device.index is None else f" {device.index}"
        yield f"{bold(device.backend + index)}: {clipped(device.name, 58)} ({device.type})"
        yield from _fields(device, _NOT_LISTED)


def cpu_lines(cpu: Cpu) -> Iterator[str]:
    return _fields(cpu, ())


def _fields(record: msgspec.Struct, left_out: Sequence[str]) -> Iterator[str]:
    for name, value in msgspec.structs.asdict(record).items():
        if name not in left_out and value not in (None, ()):
            text = ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)
            yield from labelled(_LABELS.get(name, name.replace("_", " ")), text, 20)

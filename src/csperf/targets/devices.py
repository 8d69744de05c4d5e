"""Which device was asked for, and which one a trace names."""

import re
from collections.abc import Sequence

from csperf.model.device import Device
from csperf.model.errors import MissingError

_PCI_ID = re.compile(r"(?:([0-9a-f]{4,8}):)?([0-9a-f]{2}:[0-9a-f]{2}\.[0-7])", re.IGNORECASE)
_SHORTEST_UUID_PREFIX = 4


def pick_device(devices: Sequence[Device], requested: str, backend: str) -> int:
    """The position of the device with this index, UUID (or its start) or PCI bus id."""
    if re.fullmatch(r"[0-9]{1,7}", requested):
        matches = [device.index == int(requested) for device in devices]
    elif _PCI_ID.fullmatch(requested):
        matches = [pci_key(device.pci_bus_id) == pci_key(requested) for device in devices]
    else:
        start = uuid_key(requested)
        long_enough = len(start) >= _SHORTEST_UUID_PREFIX
        matches = [long_enough and uuid_key(device.uuid).startswith(start) for device in devices]
    if matches.count(True) == 1:
        return matches.index(True)
    listed = "; ".join(f"{device.index}: {device.name}" for device in devices)
    problem = "several" if any(matches) else "none"
    raise MissingError(
        f"--device {requested} matches {problem} of the {backend} devices ({listed}); "
        f"see `csperf list-devices --backend {backend}`"
    )


def position_of(devices: list[Device], traced: Device) -> int:
    """Finds a traced device in the list, or adds it. An index alone is never trusted."""
    for position, device in enumerate(devices):
        if _is_same(device, traced):
            return position
    devices.append(traced)
    return len(devices) - 1


def uuid_key(uuid: str | None) -> str:
    return re.sub(r"^(?:gpu|mig)-|-", "", (uuid or "").lower())


def pci_key(bus_id: str | None) -> str | None:
    match = _PCI_ID.fullmatch(bus_id or "")
    return f"{int(match[1] or '0', 16):04x}:{match[2].lower()}" if match else None


def _is_same(listed: Device, traced: Device) -> bool:
    if listed.uuid and traced.uuid and uuid_key(listed.uuid) != uuid_key(traced.uuid):
        return False
    if listed.platform or traced.platform:
        # Two OpenCL drivers can offer one card, and some give all their devices one UUID.
        same_place = listed.index_in_platform == traced.index_in_platform
        return (listed.platform, listed.name) == (traced.platform, traced.name) and same_place
    if listed.uuid and traced.uuid:
        return True
    if listed.pci_bus_id and traced.pci_bus_id:
        return pci_key(listed.pci_bus_id) == pci_key(traced.pci_bus_id)
    return listed == traced

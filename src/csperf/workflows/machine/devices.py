"""Gathers the devices of one backend, or of all."""

import contextlib
import os

from csperf.backends import registry
from csperf.backends.any_gpu import distinct
from csperf.model.device import Device, GpuInfo
from csperf.model.errors import MissingError
from csperf.model.record import Notice


def list_devices(requested: str) -> GpuInfo:
    return registry.device_backend(requested).list_devices(os.environ)


def all_devices() -> GpuInfo:
    """Those of every backend but the host's. OpenCL's view of a card has its own entry."""
    devices: list[Device] = []
    warnings: list[Notice] = []
    for name in registry.names():
        with contextlib.suppress(MissingError):  # `doctor` reports a backend that cannot load
            if (backend := registry.backend(name)).needs_proof:
                found = backend.list_devices(os.environ)
                devices += found.devices
                warnings += found.warnings
    devices = [device for device in devices if device.has_clock]  # the rest are only the host
    if any(device.type == "gpu" for device in devices):  # then the other vendor is not missed
        warnings = [warning for warning in warnings if warning.code != "no_driver"]
    return GpuInfo(1, tuple(distinct(devices)), tuple(dict.fromkeys(warnings)))

"""The keys that 0.2.0 had in its listings, added to ours."""

import shutil
from collections.abc import Sequence
from typing import Any

import msgspec

from csperf.compat.vendors import vendor_key
from csperf.model.device import Device, GpuInfo
from csperf.model.machine import Cpu, Machine
from csperf.model.metrics import USUAL_COUNTERS

Document = dict[str, Any]
_TOOLS = ("lscpu", "perf", "clinfo", "nvcc", "nvidia-smi", "hipcc", "rocminfo", "rocprofv3")


def tooling() -> dict[str, bool]:
    return {tool: shutil.which(tool) is not None for tool in _TOOLS}


def cpu_keys(cpu: Cpu) -> Document:
    return {
        "detected_platform": "linux",
        "cpu_architecture": cpu.architecture,
        "cpu_vendor": vendor_key(cpu.cpu_vendor),
        "profiler": "auto",
        "collector": "perf_event_open",
        "supported_metrics": ["execution_time_ms", *USUAL_COUNTERS, "ipc"],
        "tools": tooling(),
        "papi": {
            "pmu_available": None,
            "hardware_counters": None,
            "force_pmu": "",
            "detail": "not offered",
        },
    }


def cpu_document(machine: Machine) -> Document:
    host = {"platform": machine.platform, "python": machine.python}
    return msgspec.structs.asdict(machine.cpu) | host | cpu_keys(machine.cpu)


def _devices(devices: Sequence[Device]) -> list[Document]:
    return [
        {
            "device_index": device.index,
            "device": device.name,
            "memory_total_mb": device.total_memory_mb,
        }
        | msgspec.structs.asdict(device)
        for device in devices
    ]


def _vendors(devices: Sequence[Device]) -> list[str]:
    return sorted({vendor_key(device.vendor) for device in devices})


def device_list(backend: str, found: GpuInfo) -> Document:
    backends = sorted({device.backend for device in found.devices})
    return {
        "backend": backend,
        "devices": _devices(found.devices),
        "warnings": found.warnings,
        "vendors": _vendors(found.devices),
        "available_backends": backends,
        "backends": {
            name: _devices([d for d in found.devices if d.backend == name]) for name in backends
        },
        "errors": [warning.message for warning in found.warnings],
        "readiness": "unavailable" if not backends else "partial" if found.warnings else "ok",
    }


def gpu_document(found: GpuInfo) -> Document:
    """gpuinfo.json, with more keys."""
    groups = {"opencl": "opencl", "hip": "hip", "nvidia": "cuda", "vulkan": None}
    by_group = {
        key: _devices([d for d in found.devices if d.backend == name])
        for key, name in groups.items()
    }
    return {
        **msgspec.structs.asdict(found),
        "devices": _devices(found.devices),
        "tooling": tooling(),
        "vendors": _vendors(found.devices),
        **{
            key: {"available": bool(devices), "devices": devices}
            for key, devices in by_group.items()
        },
    }

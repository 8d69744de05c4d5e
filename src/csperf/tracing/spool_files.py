"""Reads the files that collectors write (native/trace_file.h) into one Trace."""

import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

import numpy as np

from csperf.model.device import Device, DeviceType
from csperf.model.text import counted
from csperf.system.demangle import demangle
from csperf.tracing.trace import RECORD, Records, State, Trace, name_columns, renumber_names

_HEADER = struct.Struct("8s4Q56x")
_MAGIC = b"CSPTRC02"


@dataclass
class _Process:
    file: Path
    count: int = 0
    dropped: int = 0
    awaited: int = 0
    sees_devices: bool = False
    lengthened: bool = False
    wants_repeat: bool = False
    attach_error: str | None = None
    names: list[str] = field(default_factory=list)
    devices: list[Device] = field(default_factory=list)
    untraced_calls: list[str] = field(default_factory=list)
    log: list[str] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)


def read_files(files: list[Path], limit: int) -> Trace:
    processes = [_read_process(file) for file in files]
    total = sum(process.count for process in processes)
    records = np.empty(min(total, limit), RECORD)
    dropped = total - len(records) + sum(process.dropped for process in processes)
    names: dict[str, int] = {}
    devices: list[Device] = []
    start = 0
    for process in processes:
        own = records[start : start + process.count]
        start += len(own)
        with process.file.open("rb") as stream:
            stream.seek(_HEADER.size)
            stream.readinto(own.view(np.uint8).data)
        dropped += _renumber(own, process, names, len(devices))
        devices += process.devices
    attached = sum(process.sees_devices and not process.attach_error for process in processes)
    attach_errors = [process.attach_error for process in processes if process.attach_error]
    awaited = sum(process.awaited for process in processes)
    return Trace(
        records,
        tuple(names),
        tuple(devices),
        processes=attached,
        # Beside traced processes, one whose collector did not attach is a gap in the trace.
        dropped=dropped + awaited + (len(attach_errors) if attached else 0),
        untraced_calls=tuple(sorted({call for p in processes for call in p.untraced_calls})),
        problems=tuple(dict.fromkeys([*attach_errors, *_losses(dropped, awaited, limit)])),
        log=tuple(dict.fromkeys(line for process in processes for line in process.log)),
        gaps=tuple(dict.fromkeys(gap for process in processes for gap in process.gaps)),
        lengthened=any(process.lengthened for process in processes),
        wants_repeat=any(process.wants_repeat for process in processes),
    )


def _losses(dropped: int, awaited: int, limit: int) -> list[str]:
    overflow = (
        f"{counted(dropped, 'record')} found no room; a launch may make {limit:,}, and they need "
        "memory and space in the temporary folder"
    )
    silence = (
        f"{counted(awaited, 'operation')} never reported back; a process ended through _exit or a "
        "crash without waiting for the device, or a profiler in the program took the records"
    )
    return [text for count, text in ((dropped, overflow), (awaited, silence)) if count]


def _read_process(file: Path) -> _Process:
    with file.open("rb") as stream:
        header = stream.read(_HEADER.size).ljust(_HEADER.size)
    magic, count, dropped, awaited, sees_devices = _HEADER.unpack(header)
    if magic != _MAGIC:  # it attached but found no room to write
        return _Process(file, dropped=1, sees_devices=True)
    stored = min(count, (file.stat().st_size - _HEADER.size) // RECORD.itemsize)
    process = _Process(file, stored, dropped + count - stored, awaited, bool(sees_devices))
    notes = file.with_suffix(".notes")
    for line in notes.read_bytes().split(b"\n")[:-1] if notes.exists() else ():
        match line.decode(errors="replace").split("\t"):
            case ["name", name]:
                process.names.append(demangle(name) if sees_devices else name)
            case ["untraced", call]:
                process.untraced_calls.append(call)
            case ["refused", why]:
                process.attach_error = why
            case ["lengthened", _]:
                process.lengthened = True
            case ["repeat", _]:
                process.wants_repeat = True
            case ["gap", text]:
                process.gaps.append(text)
            case ["log", text]:
                process.log.append(text)
            case ["device", backend, name, kind, vendor, driver, platform, position, uuid]:
                device = Device(
                    backend=backend,
                    index=None,
                    name=name.strip() or "unnamed device",
                    type=cast(DeviceType, kind),
                    vendor=vendor.strip() or None,
                    driver_version=driver.strip() or None,
                    platform=platform.strip() or None,
                    index_in_platform=int(position) if position else None,
                    uuid=uuid or None,
                )
                process.devices.append(device)
            case _:
                process.dropped += 1
    return process


def _renumber(records: Records, process: _Process, names: dict[str, int], first_device: int) -> int:
    """Moves a process's numbering into the launch's. Voids and counts the records it cannot."""
    on_device = records["state"] < State.UNTIMED
    broken = (records["state"] == 0) | (on_device & (records["device"] >= len(process.devices)))
    for column, named in name_columns(records).items():
        broken |= named & (records[column] >= len(process.names))
    records[broken] = np.zeros(1, RECORD)
    renumber_names(records, process.names, names)
    records["device"][on_device & ~broken] += first_device
    return int(broken.sum())

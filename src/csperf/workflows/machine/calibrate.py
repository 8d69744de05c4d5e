"""`csperf calibrate`: runs a backend's built-in kernels through the engine."""

import os
from pathlib import Path

import msgspec

from csperf.analysis.ceilings import WORK, device_profile
from csperf.backends import registry
from csperf.model.device import Device
from csperf.model.errors import MissingError, UnprovenError
from csperf.model.limits import MIB
from csperf.model.plan import Draft, Schedule
from csperf.model.profile import DeviceProfile
from csperf.model.progress import Display
from csperf.store import documents
from csperf.targets.devices import pick_device
from csperf.targets.reported import printed_as
from csperf.workflows.run.enclosing import enclosing_folder
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.running import run_plan

_SCHEDULE = Schedule(warmup=0, repeat=5, max_time_s=14)
_PATIENCE_S = 120.0


def calibrate(
    requested: str, device_id: str | None, artifacts_dir: Path, display: Display
) -> DeviceProfile:
    choice = registry.choose_backend(Draft(requested_backend=requested))
    backend = registry.backend(choice.backend)
    found = backend.list_devices(os.environ)
    devices = [device for device in found.devices if device.type == "gpu" or not choice.require_gpu]
    if not devices:
        raise MissingError(" ".join(warning.message for warning in found.warnings))
    device = devices[pick_device(devices, device_id, backend.name) if device_id else 0]
    draft = msgspec.structs.replace(
        backend.calibration(device, _buffer_bytes(device)),
        requested_backend=requested if choice.compiler_family else backend.name,
        device=str(device.index),
        schedule=_SCHEDULE,
        timeout_s=_PATIENCE_S,
        counters=False,
    )
    plan = complete_plan(draft, "ceilings", verbatim=True)
    with enclosing_folder(artifacts_dir, f"{backend.name}-{device.index}", "calibrate") as folder:
        outcome = run_plan(
            plan, folder.path, display, printed={name: printed_as(name) for name in WORK}
        )
        for failure in outcome.failures:
            raise failure
        run = outcome.saved.run
        if run.status != "ok":
            raise UnprovenError(
                f"the kernels have no proof, so there is no profile: {run.proof.statement}"
            )
        profile = device_profile(run, device)
        folder.write("profile.json", documents.encode(profile))
    return msgspec.structs.replace(profile, folder=str(folder.path))


def _buffer_bytes(device: Device) -> int:
    """Well past the caches, which grow with the number of cores, and well within the memory."""
    wanted_mb = 1024 if device.type == "gpu" else max(384, 16 * (device.compute_units or 1))
    return min(wanted_mb, (device.total_memory_mb or 4096) // 8) * MIB

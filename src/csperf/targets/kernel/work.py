"""Works out --flops and --bytes, and finds the roof of the kernel's device."""

import contextlib
from collections.abc import Iterator, Mapping
from pathlib import Path

from csperf.model.build import KernelSetup
from csperf.model.device import Device
from csperf.model.expressions import number
from csperf.model.profile import DeviceProfile
from csperf.model.quantities import parse_amount
from csperf.model.throughput import Precision, Roof, Work, WorkOptions
from csperf.options.errors import Named, OptionError
from csperf.store.profiles import profiles_beside, read_profile
from csperf.targets.job import Job
from csperf.targets.kernel.arguments import Scalar
from csperf.targets.kernel.given import KernelInputs, macros_of

_PRECISIONS: dict[str, Precision] = {"float64": "fp64", "float32": "fp32"}


def note_work(job: Job, options: WorkOptions, setup: KernelSetup) -> None:
    inputs = KernelInputs(setup, job.build_directory)
    names = macros_of(job.plan) | {
        inputs.names[at]: repr(argument.value)
        for at, argument in inputs.arguments.items()
        if isinstance(argument, Scalar) and at in inputs.names
    }
    device = job.findings.devices[job.findings.device or 0]
    profiles = (it for it in _profiles(job, options, device) if is_same_device(it.device, device))
    profile = max(profiles, key=lambda it: it.started_utc, default=None)
    job.findings.work = Work(
        flops=_amount("flops", options.flops, "FLOP", names),
        bytes=_amount("bytes", options.bytes, "B", names),
        roof=_roof(profile, inputs) if profile else None,
    )


def is_same_device(first: Device, second: Device) -> bool:
    """Two cards of one model differ, and one card is the same through any backend."""
    if first.type == second.type == "gpu" and first.uuid and second.uuid:
        return _digits(first.uuid) == _digits(second.uuid)
    facts = ("backend", "platform", "name", "compute_units", "pci_bus_id")
    return all(getattr(first, fact) == getattr(second, fact) for fact in facts)


def _digits(uuid: str) -> str:
    return uuid.lower().removeprefix("gpu-").replace("-", "")


def _amount(option: str, text: str | None, unit: str, names: Mapping[str, str]) -> float | None:
    if text is None:
        return None
    with contextlib.suppress(ValueError):
        return parse_amount(text, unit)
    try:
        if 0 < (amount := number(text, names)) < 1e30:
            return float(amount)
        raise ValueError("it must be positive, and below 1e30")
    except ValueError as error:
        raise OptionError(
            "cannot work out {option} {text}: {error}; it may use the axes, the -D macros and the "
            "kernel's scalars",
            option=Named(option),
            text=text,
            error=error,
        ) from None


def _profiles(job: Job, options: WorkOptions, device: Device) -> Iterator[DeviceProfile]:
    """The one that is named, or else those in the artifacts directory."""
    if options.device_profile is None:
        yield from profiles_beside(job.folder.absolute)
        return
    profile = read_profile(Path(job.base_directory, options.device_profile))
    if not is_same_device(profile.device, device):
        job.warn(
            "other_devices_profile",
            f"No share of the roof is given: {options.device_profile} is of another device "
            f"({profile.device.name}, through {profile.device.backend}). Run `csperf calibrate "
            f"--backend {device.backend} --device {device.index}`.",
        )
    yield profile


def _roof(profile: DeviceProfile, inputs: KernelInputs) -> Roof:
    """The widest float among the buffers decides. No rate is measured for the other types."""
    types = {buffer.type.dtype for buffer in inputs.buffers.values()}
    precision = next((it for dtype, it in _PRECISIONS.items() if dtype in types), None)
    flops = {"fp32": profile.fp32_flops, "fp64": profile.fp64_flops, None: None}[precision]
    return Roof(
        measured_utc=profile.started_utc,
        clock=profile.clock,
        precision=precision if flops else None,
        flops=flops,
        memory_bandwidth=profile.memory_bandwidth,
    )

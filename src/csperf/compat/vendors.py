"""--vendor and --policy-config: a filter on devices."""

from collections.abc import Sequence
from pathlib import Path

from csperf.compat.configs import PolicyConfig, Warn, read_config
from csperf.model.device import Device
from csperf.model.errors import CsperfError

ANY = "any"
_SIGNS = {
    "amd": ("amd", "advanced micro"),
    "nvidia": ("nvidia",),
    "intel": ("intel",),
    "apple": ("apple",),
}
VENDORS = (ANY, *_SIGNS, "other")


def vendor_key(name: str | None) -> str:
    text = (name or "").lower()
    return next(
        (key for key, signs in _SIGNS.items() if any(sign in text for sign in signs)), "other"
    )


def wanted_vendor(vendor: str, policy_file: Path | None, backend: str | None, warn: Warn) -> str:
    if policy_file is None:
        return vendor
    policy = read_config(policy_file, PolicyConfig, warn)
    listed = (policy.vendor or ANY).strip().lower()
    if listed not in VENDORS:
        raise CsperfError(
            f"{policy_file}: the vendor {policy.vendor!r} is not one of {', '.join(VENDORS)}"
        )
    if backend == "opencl" and policy.opencl.device_policy in ("gpu", "default"):
        return ANY
    return listed if vendor == ANY else vendor


def of_vendor(devices: Sequence[Device], vendor: str) -> list[Device]:
    return [device for device in devices if vendor in (ANY, vendor_key(device.vendor))]

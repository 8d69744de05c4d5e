"""The work that one launch of a kernel does, and the rates that follow from it."""

from typing import Literal

from csperf.model.record import Record

Precision = Literal["fp32", "fp64"]


class WorkOptions(Record, frozen=True, kw_only=True):
    """`flops` and `bytes` are expressions."""

    flops: str | None = None
    bytes: str | None = None
    device_profile: str | None = None


class Roof(Record, frozen=True, kw_only=True):
    """From the profile of the device, per second. `measured_utc` is when it was calibrated.

    `precision` and `flops` are null if the profile has no rate for the kernel's type.
    """

    measured_utc: str
    clock: Literal["host", "device"]
    precision: Precision | None
    flops: float | None
    memory_bandwidth: float


class Work(Record, frozen=True, kw_only=True):
    """Of one launch, as the user counted it."""

    flops: float | None
    bytes: float | None
    roof: Roof | None = None


class Rate(Record, frozen=True, kw_only=True):
    """In billions per second, at the median time. A `roof_share` over 1 exceeds the roof."""

    median: float
    median_ci: tuple[float, float] | None
    roof: float | None
    roof_share: float | None


class Throughput(Record, frozen=True, kw_only=True):
    """`precision` is that of the roof of `gflops`."""

    clock: Literal["host", "device"]
    gflops: Rate | None
    gbytes: Rate | None
    precision: Precision | None

"""0.2.0's names for sources of energy figures, and whether each works here."""

import os

from csperf.backends.gpu.vendors import AMD, NVIDIA
from csperf.compat.vendors import vendor_key
from csperf.model.errors import MissingError
from csperf.model.record import Record
from csperf.system.machine import describe_cpu
from csperf.system.rapl import Rapl


class EnergyBackend(Record, frozen=True):
    name: str
    label: str
    domain: str
    measurement: str
    status: str
    detail: str


def energy_backends() -> list[EnergyBackend]:
    rapl_problem = None
    try:
        Rapl().close()
    except MissingError as error:
        rapl_problem = str(error)
    found = []
    for vendor in ("amd", "intel"):
        is_ours = vendor_key(describe_cpu().cpu_vendor) == vendor
        found.append(
            _entry(
                f"{vendor}-cpu", "RAPL", rapl_problem if is_ours else "This CPU is another maker's."
            )
        )
    for gpus in (AMD, NVIDIA):
        problem = None if gpus.list_devices(os.environ).devices else f"There is no {gpus.name} GPU."
        found.append(_entry(f"{gpus.name.lower()}-gpu", "the driver's energy counter", problem))
    return [
        *found,
        *(_entry(name, "none", "It is not offered.") for name in ("macos-cpu", "external-meter")),
    ]


def _entry(name: str, measurement: str, problem: str | None) -> EnergyBackend:
    status = "unavailable" if problem else "available"
    return EnergyBackend(
        name,
        name.replace("-", " "),
        name.partition("-")[2],
        measurement,
        status,
        problem or f"Through {measurement}.",
    )

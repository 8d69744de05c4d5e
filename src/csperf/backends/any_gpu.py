"""`--backend gpu`: picks a backend from the sources and the GPUs present."""

import contextlib
import os
import re
from collections.abc import Callable, Mapping, Sequence

import msgspec

from csperf.backends.backend import Backend
from csperf.build.sources import source_head
from csperf.model.device import Device, GpuInfo
from csperf.model.errors import MissingError
from csperf.model.health import BackendStatus, Check
from csperf.model.record import Notice
from csperf.targets.job import Job
from csperf.targets.workload import Runtime

_SIGNS = {
    "hip": re.compile(r'#\s*include\s*[<"]hip/'),
    "opencl": re.compile(r'#\s*include\s*[<"]CL/'),
    "openmp": re.compile(r"\bomp\s+target\b"),
    "cuda": re.compile(r'#\s*include\s*[<"](?:cuda|cublas|thrust/|cub/)|\b__global__\b'),
}
_PREFERENCE = ("cuda", "hip", "opencl")
_NO_GPU = "No GPU was found. `csperf doctor` says what is missing."


class AnyGpu(Backend):
    """Stands in a plan only when there is no GPU to pick a backend by."""

    name = "gpu"
    description = "the backend that suits the source and the GPUs here"
    takes_arch = True

    def __init__(self, backend: Callable[[str], Backend]) -> None:
        self._backend = backend

    def pick(self, sources: Sequence[str], environment: Mapping[str, str], directory: str) -> str:
        text = "\n".join(source_head(os.path.join(directory, path)) for path in sources)
        by_source = (name for name, sign in _SIGNS.items() if sign.search(text))
        by_gpus = (name for name in _PREFERENCE if self._gpus(name, environment))
        return next(by_source, None) or next(by_gpus, self.name)

    def list_devices(self, environment: Mapping[str, str]) -> GpuInfo:
        gpus = distinct([gpu for name in _PREFERENCE for gpu in self._gpus(name, environment)])
        return GpuInfo(1, tuple(gpus), () if gpus else (Notice("no_gpu", _NO_GPU),))

    def status(self) -> BackendStatus:
        names = ", ".join(device.name for device in self.list_devices(os.environ).devices)
        return BackendStatus(
            self.name, self.description, bool(names), names or _NO_GPU, "As for that backend"
        )

    def checks(self) -> list[Check]:
        return []

    def runtime(self, job: Job) -> Runtime:
        raise MissingError(_NO_GPU)

    def _gpus(self, name: str, environment: Mapping[str, str]) -> list[Device]:
        with contextlib.suppress(MissingError):
            found = self._backend(name).list_devices(environment)
            return [device for device in found.devices if device.type == "gpu"]
        return []


def distinct(devices: Sequence[Device]) -> list[Device]:
    """Leaves out a card that a second backend offers through the same driver."""
    kept: dict[Device, Device] = {}
    for device in devices:
        kept.setdefault(
            msgspec.structs.replace(device, backend="", index=None, temperature_c=None), device
        )
    return list(kept.values())

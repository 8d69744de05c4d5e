"""What the checks on a real GPU share."""

import functools
import json
import os
import shutil
import subprocess
from statistics import median

from csperf.backends import registry

BRIEF = ("--device", "0", "--warmup", "1", "--repeat", "3", "--timeout", "60")
SINGLE = ("--warmup", "0", "--repeat", "1", "--timeout", "90")


@functools.cache
def gpus(backend):
    found = registry.backend(backend).list_devices(os.environ).devices
    return [device for device in found if device.type == "gpu"]


def gpu_python():
    """The Python that has the frameworks."""
    return shutil.which(os.environ.get("GPU_PYTHON") or "python3")


@functools.cache
def has(library):
    probe = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({library!r}))"
    return bool(gpu_python()) and subprocess.run([gpu_python(), "-c", probe]).returncode == 0


def printed(done, timed):
    launches = (x for x in done.run["launches"] if x["role"] == "trial" and x["timed"] == timed)
    return median(launch["reported"]["kernel_time_ms"] for launch in launches)


def events(done, *categories):
    every = json.loads((done.folder / "trace.json").read_text())["traceEvents"]
    return [event for event in every if event.get("cat") in categories]

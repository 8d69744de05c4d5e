"""Finds nvcc, CUPTI and NVTX's headers: in a CUDA toolkit, or in NVIDIA's wheels."""

import contextlib
import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from csperf.model.build import Compiler
from csperf.model.errors import MissingError
from csperf.model.record import Record
from csperf.system.paths import which
from csperf.system.tools import tool_output

INSTALL_NVCC = "pip install nvidia-cuda-nvcc nvidia-cuda-runtime nvidia-cuda-cccl"
INSTALL_BINDINGS = "pip install 'csperf[cuda]'"
_OLDEST_DRIVER = {11: 450, 12: 525, 13: 580}
_LIBRARY_PLACES = ("lib64", "lib", "targets/*/lib", "lib/*-linux-gnu")
_CUPTI_PLACES = ("extras/CUPTI/lib64", *_LIBRARY_PLACES)


class Toolkit(Record, frozen=True):
    nvcc: Compiler
    root: Path
    release: str

    @property
    def major(self) -> int:
        return int(self.release.partition(".")[0])


def find_toolkit(choice: str | None = None, directory: str = ".") -> Toolkit:
    """The first that applies: --compiler, CUDACXX, PATH, CUDA_HOME, /usr/local/cuda, a wheel."""
    named = choice or os.environ.get("CUDACXX")
    candidates = [named] if named else ["nvcc", *(str(root / "bin/nvcc") for root in _roots())]
    command = next((name for name in candidates if which(name, directory)), None)
    if command is None:
        raise MissingError(
            f"the compiler {named!r} was not found; install it or name another"
            if named
            else f"nvcc was not found; install the CUDA toolkit, or run `{INSTALL_NVCC}`"
        )
    path = which(command, directory) or command
    banner = re.search(
        r"Cuda compilation tools, release (\d+\.\d+).*", tool_output(path, "--version") or ""
    )
    if banner is None:
        raise MissingError(f"{command} does not answer as nvcc does; name nvcc with --compiler")
    return Toolkit(Compiler("cuda", (command,), "other", banner[0]), _root_of(path), banner[1])


def _root_of(nvcc: str) -> Path:
    """Asks nvcc, since the one on PATH is often a script that calls the real one."""
    plan = tool_output(nvcc, "--dryrun", "-E", "-x", "cu", os.devnull, with_errors=True) or ""
    here = re.search(r"^#\$ _HERE_=(.+)", plan, re.MULTILINE)
    return (Path(here[1]) if here else Path(nvcc).resolve().parent).parent


def driver_shortfall(toolkit: Toolkit, driver: str | None, driver_cuda: str | None) -> str | None:
    """What to say if the driver cannot run this toolkit's programs."""
    oldest = _OLDEST_DRIVER.get(toolkit.major)
    if driver_cuda:  # which also knows of a forward-compatibility package
        is_too_old = int(driver_cuda.partition(".")[0]) < toolkit.major
    else:
        number = (driver or "").partition(".")[0]
        is_too_old = bool(oldest and number.isdecimal() and int(number) < oldest)
    if not is_too_old:
        return None
    return (
        f"The driver ({driver or f'for CUDA {driver_cuda}'}) is too old for CUDA "
        f"{toolkit.release}. Upgrade it{f' to {oldest} or later' if oldest else ''}, or use an "
        "older toolkit."
    )


def cupti_libraries(
    environment: Mapping[str, str],
    roots: Sequence[Path],
    driver_major: int | None,
    run_in: str = ".",
) -> list[str]:
    """In the order to try them: the nearest first, among those that the driver can serve."""
    directories = [
        Path(run_in, place) for place in environment.get("LD_LIBRARY_PATH", "").split(":") if place
    ]
    for root in (*roots, *_roots(), Path("/usr")):
        directories += (found for place in _CUPTI_PLACES for found in sorted(root.glob(place)))
    majors: dict[str, int] = {}
    for directory in directories:
        for library in sorted(directory.glob("libcupti.so.[0-9]*")):
            major = int(library.name.split(".")[2])
            if (
                major < 100 and library.exists() and ":" not in str(library.resolve())
            ):  # not 2025.3.1
                majors.setdefault(str(library.resolve()), major)
    newest = driver_major or max(majors.values(), default=0)
    return sorted(majors, key=lambda path: (majors[path] > newest, -majors[path]))


def install_cupti(driver_major: int | None) -> str:
    return "pip install nvidia-cuda-cupti" + (
        f"-cu{driver_major}" if driver_major in (11, 12) else ""
    )


def nvrtc_libraries(major: int) -> Iterator[Path]:
    for root in _roots():
        for place in _LIBRARY_PLACES:
            yield from sorted(root.glob(f"{place}/libnvrtc.so.{major}"))


def install_nvrtc(major: int) -> str:
    suffix = f"-cu{major}" if major in (11, 12) else ""
    return f"pip install nvidia-cuda-nvrtc{suffix} nvidia-cuda-runtime{suffix}"


def device_includes(major: int) -> list[Path]:
    """Where the toolkit of that release keeps cuda_fp16.h, CUB and the like."""
    for root in _roots():
        for include in (root / "include", *sorted(root.glob("targets/*/include"))):
            with contextlib.suppress(OSError):
                text = (include / "cuda_runtime_api.h").read_text(errors="replace")
                if re.search(rf"#define CUDART_VERSION +{major}\d{{3}}\b", text):
                    # CUDA 12's wheels have a folder each.
                    others = sorted(root.parent.glob("cuda_*/include"))
                    more = (include / "cccl", *(others if root.parent.name == "nvidia" else ()))
                    return list(dict.fromkeys(filter(Path.is_dir, (include, *more))))
    return []


def nvtx_include() -> Path | None:
    places = (root / "include" for root in _roots())
    return next((place for place in places if (place / "nvtx3").is_dir()), None)


def wheel_roots(prefix: Path) -> list[Path]:
    """Where NVIDIA's wheels put their files in the Python environment at `prefix`."""
    return sorted(prefix.glob("lib*/python3*/*-packages/nvidia/*"))


def _roots() -> Iterator[Path]:
    for variable in ("CUDA_HOME", "CUDA_PATH", "CONDA_PREFIX"):
        if value := os.environ.get(variable):
            yield Path(value).absolute()
    if nvcc := shutil.which("nvcc"):
        yield Path(nvcc).resolve().parents[1]
    yield from (Path("/usr/local/cuda"), Path("/opt/cuda"))
    yield from sorted(Path("/usr/local").glob("cuda-*"), reverse=True)
    for directory in filter(None, sys.path):
        yield from sorted(Path(directory).glob("nvidia/*"), reverse=True)

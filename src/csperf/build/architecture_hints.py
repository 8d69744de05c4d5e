"""What to do when a compiler refuses a GPU architecture."""

import re

from csperf.model.errors import MissingError
from csperf.system.cuda_toolkit import find_toolkit
from csperf.system.tools import tool_output

_REFUSED_BY_CUDA = re.compile(
    r"(?:Unsupported gpu architecture '|Value '(?=\w+' is not defined for option 'gpu-)"
    r"|GPU arch (?=\w+ is supported by CUDA)|cannot find libdevice for )"
    r"((?:sm|compute|lto)_(\d+)[a-z]?)"
)
_UNKNOWN_TO_CLANG = re.compile(
    r"(?:invalid target ID '|unsupported (?:HIP|CUDA) gpu architecture: "
    r"|failed to deduce triple for target architecture ')([^\s']+)"
)
_NO_DEVICE_LIBRARY = re.compile(r"cannot find ROCm device library for (gfx\w+)")
# The first architecture that each release kept, and the release before it.
_LAST_CUDA_BELOW = {30: 8, 35: 10, 50: 11, 75: 12}


def architecture_advice(
    said: str, nvcc: str | None = None, chosen_by: str = "CUDACXX"
) -> str | None:
    """`said` is the compiler's output. `chosen_by` is how the user names another `nvcc`."""
    if refused := _REFUSED_BY_CUDA.search(said):
        return _cuda_advice(refused[1], int(refused[2]), nvcc, chosen_by)
    if unknown := _UNKNOWN_TO_CLANG.search(said):
        return (
            f"this compiler does not know {unknown[1]}; give another --arch, or for a recent GPU "
            "name a newer compiler with --compiler"
        )
    if missing := _NO_DEVICE_LIBRARY.search(said):
        return (
            f"ROCm's device libraries here have none for {missing[1]}; install those of a ROCm "
            "that supports it, or give another --arch"
        )
    return None


def _cuda_advice(architecture: str, number: int, nvcc: str | None, chosen_by: str) -> str | None:
    try:
        toolkit = find_toolkit(nvcc)
    except MissingError as error:
        return str(error)
    listed = tool_output(*toolkit.nvcc.command, "--list-gpu-code") or ""
    known = sorted(map(int, set(re.findall(r"sm_(\d+)", listed))))
    cuda, choose = f"CUDA {toolkit.release}", f"name its nvcc with {chosen_by}"
    if not known:
        return f"{cuda} does not build for {architecture}; install a CUDA that does, and {choose}"
    if number < known[0]:
        last = next((v for below, v in _LAST_CUDA_BELOW.items() if number < below), toolkit.major)
        older = f"CUDA {last}" if last < toolkit.major else "an older CUDA"
        return (
            f"{architecture} is too old for {cuda}, which starts at sm_{known[0]}; give another "
            f"--arch, or for such a GPU install {older} and {choose}"
        )
    if number > known[-1]:
        return (
            f"{architecture} is too new for {cuda}, which ends at sm_{known[-1]}; give another "
            f"--arch, or install a newer CUDA and {choose}"
        )
    if architecture == f"sm_{number}" and number in known:
        return (
            f"{cuda} at {toolkit.root} is not complete; install all of it, or another and {choose}"
        )
    names = ", ".join(f"sm_{each}" for each in known)
    return f"{cuda} does not know {architecture}; give another --arch, one of {names}"

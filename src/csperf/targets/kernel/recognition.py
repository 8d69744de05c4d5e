"""Tells a .cu or .hip file of bare kernels from a program's source."""

import os
import re

from csperf.build.flags import sort_flags
from csperf.build.sources import source_head
from csperf.model.plan import Settings
from csperf.targets.kernel.source import code_with_headers

_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*"')
_MAIN = re.compile(r"\bmain\s*\(")
# A framework's macro may define main, and only host code can launch a kernel.
_HOST_CODE = re.compile(r"(?<![A-Za-z])MAIN(?![A-Za-z])|<<<|\b(?:hip|cuda)Launch")
# With these, nvcc and hipcc need no main, or may get one from elsewhere.
_PROGRAM_FLAG = re.compile(
    r"-[cES]|--?(?:shared|lib|cubin|ptx|fatbin|genco|compile|dc|device-c|cuda-device-only"
    r"|offload-device-only|include|pre-include|library|Xlinker|linker-options)(?:=.*)?"
    r"|-D\w+=main|[^-].*\.(?:cu|hip|c|cc|cpp|cxx)"
)


def has_only_kernels(settings: Settings, directory: str) -> bool:
    """Unless a kernel option says that it is meant so, any sign of a program makes it one."""
    (source,), flags = settings.sources, settings.compiler_flags
    if not source_head(os.path.join(directory, source)):
        return settings.kernel is not None
    code = _STRING.sub('""', code_with_headers(source, flags, directory))
    if _MAIN.search(code):
        return False
    if settings.kernel is not None:
        return True
    if settings.mode == "plan" and (settings.arguments or settings.stdin_file or settings.cwd):
        return False
    is_linked = sort_flags(flags).linking or any(map(_PROGRAM_FLAG.fullmatch, flags))
    return "__global__" in code and not (is_linked or settings.compiler or _HOST_CODE.search(code))

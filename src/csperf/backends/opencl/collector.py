"""Gets csperf's layer into an OpenCL program, whichever loader the program uses."""

import contextlib
import mmap
import os
import subprocess
from collections.abc import Mapping
from dataclasses import replace

from csperf.native.parts import LOADER_AUDIT, LOADER_SHIM, OPENCL_LAYER
from csperf.system.launcher import Invocation
from csperf.system.native_cache import native_path
from csperf.targets.job import Job
from csperf.targets.traced_launches import SpoolCollector
from csperf.tracing.trace import Trace

# Under LD_AUDIT, glibc sizes static TLS before it has seen the program's libraries, and one such
# as jemalloc then finds no room.
_SPARE_TLS = "glibc.rtld.optional_static_tls=16384"
_PATIENCE_S = 30


class LayerCollector(SpoolCollector):
    """A loader that has layers reads OPENCL_LAYERS; any other gets a shim through LD_AUDIT."""

    def __init__(self, job: Job, invocation: Invocation) -> None:
        self._program = os.path.join(invocation.cwd, invocation.program)
        layer = str(native_path(OPENCL_LAYER))
        variables = _put_first(job, OPENCL_LAYERS=layer)
        job.findings.device_log.append("collector: csperf's OpenCL layer, through OPENCL_LAYERS")
        audit = _put_first(job, LD_AUDIT=str(native_path(LOADER_AUDIT)), GLIBC_TUNABLES=_SPARE_TLS)
        audit |= {"CSPERF_OPENCL_SHIM": str(native_path(LOADER_SHIM)), "CSPERF_OPENCL_LAYER": layer}
        self._no_audit_because = None
        if job.plan.env.get("LD_AUDIT") == "":
            self._no_audit_because = "`--env LD_AUDIT=` turns that off"
        elif _runs_out_of_tls(invocation, audit):
            self._no_audit_because = "the program's libraries need too much static TLS for that"
        else:
            variables |= audit
            job.findings.device_log.append(
                "collector: through LD_AUDIT where the loader has no layers"
            )
        super().__init__(job, variables)

    def take(self) -> Trace:
        trace = super().take()
        if trace.processes or not (problem := self._loader_problem()):
            return trace
        return replace(trace, problems=(*trace.problems, problem))

    def _loader_problem(self) -> str | None:
        if _holds_a_loader_without_layers(self._program):
            return (
                "an OpenCL loader that has no layers is linked into the program statically; link "
                "it to libOpenCL.so instead"
            )
        return self._no_audit_because and (
            "an OpenCL loader that has no layers, such as NVIDIA's, is traced through LD_AUDIT, "
            f"and {self._no_audit_because}; have the program load ocl-icd 2.3 or later"
        )


def _put_first(job: Job, **values: str) -> dict[str, str]:
    return {
        name: ":".join(filter(None, (value, job.environment.get(name))))
        for name, value in values.items()
    }


def _runs_out_of_tls(invocation: Invocation, audit: Mapping[str, str]) -> bool:
    """`ldd -r` relocates the program's libraries, and does not run it."""
    try:
        result = subprocess.run(
            ["ldd", "-r", invocation.program],
            cwd=invocation.cwd,
            env={**invocation.environment, **audit, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_PATIENCE_S,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return False
    return b"static TLS block" in result.stdout + result.stderr


def _holds_a_loader_without_layers(program: str) -> bool:
    with (
        contextlib.suppress(OSError, ValueError),
        open(program, "rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content,
    ):
        is_loader = content.find(b"clIcdGetPlatformIDsKHR\0") >= 0
        return is_loader and content.find(b"OPENCL_LAYERS\0") < 0
    return False

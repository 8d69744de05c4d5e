"""Takes a tiny program through a backend as a run would, less its listings, for `doctor`."""

import re
import tempfile
from pathlib import Path

from csperf.backends import third_party
from csperf.backends.backend import Backend
from csperf.model.errors import CsperfError, MissingError
from csperf.model.health import Check
from csperf.model.plan import CompilerFamily, KernelOptions, Mode, Plan
from csperf.model.progress import Display
from csperf.model.trace import PROVEN
from csperf.model.traced import evidence
from csperf.store.folder import Folder
from csperf.targets.job import Job
from csperf.tracing.proof import prove

_PATIENCE_S = 60.0


def smoke_test(
    backend: Backend,
    name: str,
    file_name: str,
    text: str,
    *,
    fix: str | None,
    compiler_family: CompilerFamily | None = None,
    kernel: KernelOptions | None = None,
    mode: Mode = "measure",
    arch: str | None = None,
) -> Check:
    with tempfile.TemporaryDirectory(prefix="csperf-doctor-") as directory:
        source = Path(directory, file_name)
        source.write_text(text)
        plan = Plan(
            name=name,
            backend=backend.name,
            mode=mode,
            sources=(str(source),),
            compiler_family=compiler_family,
            timeout_s=_PATIENCE_S,
            kernel=kernel,
            bare_kernel=kernel is not None,
            arch=arch,
        )
        folder = Folder(Path(directory), "smoke-test")
        job = third_party.job_type(backend)(plan, folder, Display(), keeps_evidence=False)
        try:
            return Check(name, True, _try(backend, job))
        except CsperfError as error:
            # The fix has a field of its own.
            detail = re.split("; install (?:it|one|the|Open)", str(error))[0] if fix else str(error)
            return Check(name, False, detail.partition("\n")[0], fix)
        finally:
            job.resources.close()
            job.folder.discard()


def _try(backend: Backend, job: Job) -> str:
    target = backend.prepare(job)
    launches = list(target.sample("trial")) if target else []
    if target and backend.needs_proof:
        proof = prove(evidence(launches), job.findings.devices)
        if proof.outcome not in PROVEN:
            raise MissingError(job.findings.untraced_because or proof.statement)
        return f"a kernel ran on {proof.device_name}"
    build = job.findings.build
    version = build.compilers[0].version if build and build.compilers else "built"
    return version if target else f"{version}; it builds, with no device to run on"

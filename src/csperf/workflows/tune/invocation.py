"""What must be the same when a tuning is resumed."""

import hashlib
import os
from pathlib import Path

from csperf.model.tuning import Tuning
from csperf.options import table
from csperf.store.files import file_sha256
from csperf.targets.job import Job
from csperf.workflows.compare.resuming import Command, resumed_command
from csperf.workflows.tune.request import TuneRequest, request_from

# These change no configuration's result, so a resumed search may have others.
_MAY_CHANGE = {
    option.name
    for option in (
        *(table.BUDGET, table.JOBS, table.EXECUTOR, table.SLURM),
        *(table.MAX_ROUNDS, table.MAX_TIME),
        *(table.THRESHOLD, table.CONFIDENCE, table.STRICT, table.LAYOUTS),
    )
}
_SCRIPTS = (".py", ".sh", ".bash", ".js", ".pl", ".rb", ".lua", ".jl", ".R", ".jar", ".cl")


def resumed_request(earlier: Tuning, folder: Path, given: Command) -> TuneRequest:
    kept = earlier.invocation
    return request_from(*resumed_command(kept, earlier.seed, folder, given, _MAY_CHANGE))


def fingerprint(job: Job, was_set_up: bool) -> str:
    """Of the files that make the default configuration. A build need not be reproducible."""
    found, hashes = job.findings, [file.sha256 for file in job.findings.inputs]
    if not job.plan.sources:
        hashes += [found.executable.sha256 or ""] if found.executable and not was_set_up else []
        words = (word for argument in job.plan.arguments for word in argument.split())
        scripts = (Path(job.run_directory, word) for word in words if word.endswith(_SCRIPTS))
        hashes += (file_sha256(it) for it in scripts if os.access(it, os.R_OK) and it.is_file())
    if job.plan.tree and job.work_dirs.project:
        hashes.append(job.work_dirs.project.record.sources or "")
    return hashlib.sha256(" ".join(hashes).encode()).hexdigest()

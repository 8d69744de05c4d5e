"""Takes in the file of --expect, before anything is built."""

from pathlib import Path

import msgspec

from csperf.build.sources import require_file
from csperf.store.inputs import save_inputs
from csperf.targets.job import Job


def read_expected(job: Job) -> None:
    """It is read at once, since the program may overwrite it."""
    if job.plan.expect is None or job.expected_path is None:
        return
    from csperf.system.output_spool import OutputSpool, file_content  # kept out of start-up
    from csperf.targets.output_recorder import OutputRecorder

    require_file(job.expected_path, "--expect file")
    (saved,) = save_inputs(job.folder, "build/expected", [("expected", job.expected_path)])
    job.findings.inputs.append(msgspec.structs.replace(saved, path=job.plan.expect.file))
    with file_content(Path(job.expected_path)) as content:
        job.output.expected = saved.sha256, OutputSpool().keep(content)
    job.output.answers = job.output.answers or OutputRecorder(job.folder, job.run_directory)

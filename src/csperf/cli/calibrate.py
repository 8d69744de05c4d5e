from pathlib import Path

import click
import msgspec

from csperf.backends.registry import HOST
from csperf.cli import console, options
from csperf.report.profile_summary import profile_summary
from csperf.report.progress import progress_display
from csperf.store import documents
from csperf.workflows.machine.calibrate import calibrate
from csperf.workflows.saved.output_file import claim_output, write_output


@click.command("calibrate")
@options.of("calibrate")
def command(
    backend: str | None, device: str | None, output: Path | None, artifacts_dir: Path, as_json: bool
) -> None:
    """The profile that it saves can be given to `advise --device-profile` on any machine."""
    if output:
        claim_output(output, ())
    with progress_display() as display:
        profile = calibrate(backend or HOST, device, artifacts_dir, display)
    if output:
        write_output(output, documents.encode(msgspec.structs.replace(profile, folder=None)))
    if as_json:
        console.json_once(documents.encode(profile))
    else:
        console.show(profile_summary(profile))
    console.warn(profile.warnings)

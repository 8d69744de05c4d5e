from pathlib import Path

import click

from csperf.cli import console, options
from csperf.model.errors import ExitCode
from csperf.model.text import printable
from csperf.workflows.verify.folders import verify, was_killed
from csperf.workflows.verify.versions import other_version

_MOST_SHOWN = 20


@click.command("verify")
@click.argument("folder", type=options.PATH)
@options.of("verify")
def command(folder: Path, as_json: bool) -> int:
    """It checks checksums and schemas, and derives the figures, the proof and the verdicts again
    from the raw records. That catches damage and careless edits, not forgery. Nothing is run."""
    faults, interrupted = verify(folder), was_killed(folder)
    if as_json:
        console.json_once(
            {"folder": str(folder), "ok": not faults, "faults": faults, "interrupted": interrupted}
        )
    elif not faults:
        console.show([printable(_conclusion(folder, interrupted))])
    for fault in faults[:_MOST_SHOWN]:
        console.error(" ".join(filter(None, (f"{fault.file}:", fault.field, fault.problem))))
    if len(faults) > _MOST_SHOWN:
        console.error(f"and {len(faults) - _MOST_SHOWN} more; --json lists them all")
    return ExitCode.FAILED if faults else ExitCode.DONE


def _conclusion(folder: Path, interrupted: bool) -> str:
    if interrupted:
        return (
            f"interrupted: {folder} was never sealed, so it has no checksums of its own; the "
            "records of its finished launches agree with each other"
        )
    version = other_version(folder)
    caveat = f"; csperf {version} wrote it, so its sentences were not derived again"
    return f"ok: {folder} is whole, and its figures follow from its records{caveat * bool(version)}"

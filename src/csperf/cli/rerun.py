import tempfile
from pathlib import Path

import click
import msgspec

from csperf.cli import console, options
from csperf.cli.run_output import present
from csperf.report.comparison_summary import difference_table
from csperf.report.progress import progress_display
from csperf.system import interrupts
from csperf.targets.job import WorkDirs
from csperf.workflows.planning import complete_plan
from csperf.workflows.rerun import open_for_rerun, what_differs_here
from csperf.workflows.restoring import restore, with_secrets
from csperf.workflows.run import run_plan


@click.command("rerun")
@click.argument("folder", type=options.PATH)
@options.of("rerun")
def command(
    folder: Path,
    repeat: int | None,
    device: str | None,
    compiler: str | None,
    env: tuple[tuple[str, str], ...],
    name: str | None,
    artifacts_dir: Path,
    as_json: bool,
) -> int:
    """It first lists what differs on this machine. This builds and executes what the folder holds,
    so give only one that you trust."""
    saved = open_for_rerun(folder)
    with tempfile.TemporaryDirectory(prefix="csperf-rerun-") as scratch:
        restored = restore(saved, Path(scratch))
        draft = with_secrets(restored.plan, dict(env), folder)
        draft = msgspec.structs.replace(
            draft,
            device=device or draft.device,
            compiler=compiler or draft.compiler,
            schedule=msgspec.structs.replace(
                draft.schedule, repeat=repeat or draft.schedule.repeat
            ),
        )
        plan = complete_plan(draft, draft.name if name is None else name, verbatim=True)
        console.show(
            [*difference_table(what_differs_here(saved, plan), "saved", "here"), ""], err=as_json
        )
        with interrupts.deferred():
            with progress_display() as display:
                outcome = run_plan(
                    plan, artifacts_dir, display, WorkDirs(build_in=restored.build_in)
                )
            present(outcome, as_json)
    return outcome.exit_code

import tempfile
from pathlib import Path
from typing import Any

import click
import msgspec

from csperf.cli import console, options
from csperf.cli.compare import present_compared
from csperf.cli.run_output import present
from csperf.options import table
from csperf.report.comparison_summary import difference_table
from csperf.report.progress import progress_display
from csperf.system import interrupts
from csperf.system.paths import absolute_if_local
from csperf.targets.job import WorkDirs
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.restoring import restore, with_secrets
from csperf.workflows.run.running import run_plan
from csperf.workflows.saved.rerun import compare_again, open_for_rerun, what_differs_here


@click.command("rerun")
@click.argument("folder", type=options.PATH)
@options.of("rerun")
def command(folder: Path, **given: Any) -> int:
    """It first lists what differs on this machine. This builds and executes what the folder holds,
    so give only one that you trust. Of a tuning, it repeats the last fresh rounds."""
    values = options.values_of("rerun", given)
    if compiler := values[table.COMPILER]:  # the build runs among the restored sources
        values = values.changed(table.COMPILER, absolute_if_local(compiler))
    name, as_json, changes = values[table.NAME], values[table.JSON], values.fields("plan")
    loaded = open_for_rerun(folder)
    saved = loaded.runs[0]
    with tempfile.TemporaryDirectory(prefix="csperf-rerun-") as scratch:
        restored = restore(saved, Path(scratch))
        draft = with_secrets(restored.plan, changes.pop("env", {}), folder)
        schedule = msgspec.structs.replace(draft.schedule, **values.fields("plan.schedule"))
        draft = msgspec.structs.replace(draft, **changes, schedule=schedule)
        plan = complete_plan(draft, draft.name if name is None else name, verbatim=True)
        console.show(
            [*difference_table(what_differs_here(saved, plan), "saved", "here"), ""], err=as_json
        )
        if loaded.comparison:
            with progress_display() as display:
                compared = compare_again(loaded.comparison, loaded.runs, values, display)
            return present_compared(compared, as_json, None)
        with interrupts.deferred():
            with progress_display() as display:
                directories = WorkDirs(build_in=restored.build_in)
                parent = values[table.ARTIFACTS_DIR]
                outcome = run_plan(plan, parent, display, directories, in_layouts_of=saved.run)
            present(outcome, as_json)
    return outcome.exit_code

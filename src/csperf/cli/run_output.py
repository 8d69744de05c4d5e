"""Shows a run, and writes it as one file. Only --output and --json load that file's shape."""

from pathlib import Path
from typing import TYPE_CHECKING

from csperf.cli import console
from csperf.model.plan import Plan
from csperf.report.progress import progress_display
from csperf.report.run_summary import run_summary
from csperf.system import interrupts
from csperf.workflows.run.running import Outcome, run_plan

if TYPE_CHECKING:
    from csperf.cli.hyperfine_exports import HyperfineExports
    from csperf.compat.result import Destination


def destination_of(output: Path | None) -> "Destination":
    from csperf.compat.result import Destination

    return Destination(output)


def measure(
    plan: Plan,
    artifacts_dir: Path,
    as_json: bool,
    destination: "Destination | None",
    exports: "HyperfineExports | None" = None,
) -> int:
    with interrupts.deferred():
        with progress_display() as display:
            outcome = run_plan(plan, artifacts_dir, display)
        present(outcome, as_json, destination)
        if exports:
            exports.write([outcome.saved])
    return outcome.exit_code


def present(outcome: Outcome, as_json: bool, destination: "Destination | None" = None) -> None:
    destination = destination or (destination_of(None) if as_json else None)
    document = destination.document(outcome.saved) if destination else {}
    try:
        if destination:
            destination.write(document)
    finally:
        if destination and as_json:
            console.json_once(destination.encoded(document))
        else:
            console.show(run_summary(outcome.saved))
        console.warn(outcome.saved.run.warnings)
        for failure in outcome.failures:
            console.error(str(failure))

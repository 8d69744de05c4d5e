from pathlib import Path

import click

from csperf.cli import console, options
from csperf.compat.quickstart import claim_result_file, write_result_files
from csperf.model.text import printable
from csperf.report.listings import check_lines
from csperf.report.progress import progress_display
from csperf.report.run_summary import run_summary
from csperf.workflows.machine.quickstart import quickstart


@click.command("quickstart")
@options.of("quickstart")
def command(output_dir: Path, as_json: bool) -> int:
    claim_result_file(output_dir)
    with progress_display() as display:
        done = quickstart(output_dir, display)
    report = write_result_files(done, output_dir)
    if as_json:
        console.json_once(report)
    else:
        steps = (f"  {printable(step)}" for step in done.next_steps)
        summary = run_summary(done.outcome.saved)
        console.show([*check_lines(done.diagnosis.checks), "", *summary, "", "Try next:", *steps])
        console.reports_written([done.page])
    console.warn(done.outcome.saved.run.warnings)
    for failure in done.outcome.failures:
        console.error(str(failure))
    return done.outcome.exit_code

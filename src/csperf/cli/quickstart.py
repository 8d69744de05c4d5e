from pathlib import Path

import click

from csperf.cli import console, options
from csperf.compat.quickstart import quickstart
from csperf.model.text import printable
from csperf.report.listings import check_lines
from csperf.report.progress import progress_display
from csperf.report.run_summary import run_summary


@click.command("quickstart")
@click.option(
    "--output-dir",
    type=options.PATH,
    default="results/quickstart",
    metavar="DIR",
    help="Gets the examples and the result.  [default: results/quickstart]",
)
@options.json_option
def command(output_dir: Path, as_json: bool) -> int:
    with progress_display() as display:
        done = quickstart(output_dir, display)
    if as_json:
        console.json_once(done.report)
    else:
        steps = (f"  {printable(step)}" for step in done.report.next_steps)
        summary = run_summary(done.outcome.saved)
        console.show([*check_lines(done.diagnosis.checks), "", *summary, "", "Try next:", *steps])
        console.reports_written([done.report.report_html])
    console.warn(done.outcome.saved.run.warnings)
    for failure in done.outcome.failures:
        console.error(str(failure))
    return done.outcome.exit_code

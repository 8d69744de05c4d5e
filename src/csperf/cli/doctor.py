import click

from csperf.cli import console, options
from csperf.cli.old.options import hidden
from csperf.model.errors import ExitCode
from csperf.report.listings import check_lines
from csperf.report.progress import progress_display
from csperf.workflows.machine.doctor import diagnose


@click.command("doctor")
@hidden("--install", is_flag=True)
@hidden("--dry-run", is_flag=True)
@click.option("--all", "with_optional", is_flag=True, hidden=True)
@options.of("doctor")
def command(install: bool, dry_run: bool, with_optional: bool, as_json: bool) -> int:
    """Only a C compiler is required; anything else that is absent does not fail."""
    with progress_display() as display:
        diagnosis = diagnose(display)
    if as_json:
        console.json_once(diagnosis)
    else:
        console.show(check_lines(diagnosis.checks))
    if install or dry_run:
        wanted = (check for check in diagnosis.checks if check.required or with_optional)
        fixes = list(dict.fromkeys(check.fix for check in wanted if check.fix and not check.ok))
        lead = "csperf installs nothing itself. Run:" if fixes else "Nothing needs installing."
        console.show(["", lead, *(f"  {fix}" for fix in fixes)], err=as_json)
    return ExitCode.DONE if diagnosis.status == "ok" else ExitCode.FAILED

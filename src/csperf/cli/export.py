from pathlib import Path

import click

from csperf.cli import console, options
from csperf.model.errors import StorageError
from csperf.report.exports import FORMATS, export_warnings, named_runs
from csperf.workflows.saved.loading import load
from csperf.workflows.saved.output_file import refuse_input, write_output


@click.command("export")
@click.argument("results", nargs=-1, required=True, type=options.PATH, metavar="RESULT...")
@options.of("export")
def command(results: tuple[Path, ...], format: str, output: Path | None) -> None:
    """A format with no place for a status gets only the runs that succeeded, with proof, and
    whose answer their comparison did not refuse."""
    loaded, chosen = list(map(load, results)), FORMATS[format]
    console.warn(dict.fromkeys(export_warnings(loaded, format)))
    if format != "markdown" and not any(named_runs(loaded, only_ok=not chosen.has_status)):
        has_trials = any(saved.summary.trial_wall_time_ms for _, saved in named_runs(loaded))
        other = ", or use --format csv, which gives the trials with their status" * has_trials
        raise StorageError(f"there is no successful run to export; name the folder of one{other}")
    data = chosen.write(loaded).encode()
    if output:
        refuse_input(output, map(str, results))
        write_output(output, data)
    else:
        console.json_once(data)

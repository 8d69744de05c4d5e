from pathlib import Path
from typing import Any

import click

from csperf.cli import console, options
from csperf.options import table
from csperf.report.history_summary import history_lines
from csperf.store import documents
from csperf.workflows.history.writing import track_and_write


@click.command("history")
@click.argument(
    "results", nargs=-1, required=True, type=options.PATH, metavar="RESULT-OR-DIRECTORY..."
)
@options.of("history")
def command(results: tuple[Path, ...], **given: Any) -> int:
    """It takes folders, directories of them, and other tools' files; nothing is run. It exits 0
    whatever it finds, unless --fail-above is given."""
    values = options.values_of("history", given)
    history = track_and_write(results, values)
    console.warn(history.warnings)
    if values[table.JSON]:
        console.json_once(documents.encode(history))
    else:
        console.show(history_lines(history))
        console.reports_written(filter(None, [values[table.OUTPUT]]))
    return history.exit_code

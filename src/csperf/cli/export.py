from pathlib import Path

import click

from csperf.cli import console, options
from csperf.report.exports import FORMATS, export_warnings, require_exportable
from csperf.workflows.saved.loading import load
from csperf.workflows.saved.output_file import refuse_input, write_output


@click.command("export")
@click.argument("results", nargs=-1, required=True, type=options.PATH, metavar="RESULT...")
@options.of("export")
def command(results: tuple[Path, ...], format: str, output: Path | None) -> None:
    """A format with no place for a status gets only the runs that succeeded, with proof, and
    whose answer their comparison did not refuse. `t4` takes one tuning."""
    loaded, chosen = list(map(load, results)), FORMATS[format]
    console.warn(dict.fromkeys(export_warnings(loaded, format)))
    require_exportable(loaded, format)
    data = chosen.write(loaded).encode()
    if output:
        refuse_input(output, map(str, results))
        write_output(output, data)
    else:
        console.json_once(data)

from typing import Any

import click

from csperf.cli import console, options
from csperf.options import table
from csperf.report.bisection_summary import bisection_summary
from csperf.report.progress import progress_display
from csperf.store import documents
from csperf.system import interrupts
from csperf.system.quiet_numpy import load_numpy_quietly


@click.command("bisect", cls=options.ProgramCommand)
@click.argument("operands", nargs=-1, type=options.SOURCE, metavar="GOOD..BAD VARIANT")
@options.of("bisect")
def command(operands: tuple[str, ...], **given: Any) -> int:
    """VARIANT is a source file, a quoted command or a function. Each probed commit is raced
    against the ends of the range, and the culprit is confirmed against its parent on new rounds.
    Commits are built in temporary checkouts, so the repository stays as it is.

    \b
    csperf bisect v1.0..HEAD solver.c
    csperf bisect main~40..main './solver big.txt' --setup 'make solver'
    csperf bisect --resume FOLDER
    """
    values, named = options.values_of("bisect", given), options.named_on_the_line(given)
    load_numpy_quietly()
    from csperf.workflows.bisect.bisecting import bisect  # which would load numpy with its threads

    with progress_display() as display:
        bisection = bisect(values, named, operands, display).bisection
    with interrupts.held():
        if values[table.JSON]:
            console.json_once(documents.encode(bisection))
        else:
            console.show(bisection_summary(bisection))
        console.warn(bisection.warnings)
        if bisection.error:
            console.error(bisection.error.message)
        elif bisection.exit_code and values[table.JSON]:  # otherwise the summary has said it
            console.error(bisection.statement)
    return bisection.exit_code

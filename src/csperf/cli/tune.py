from typing import Any

import click

from csperf.cli import options
from csperf.cli.tuning_output import present_tuning
from csperf.options import table
from csperf.report.progress import progress_display
from csperf.system import interrupts
from csperf.system.quiet_numpy import load_numpy_quietly


@click.command("tune", cls=options.ProgramCommand)
@click.argument("variants", nargs=-1, type=options.SOURCE, metavar="VARIANT")
@options.of("tune")
def command(variants: tuple[str, ...], **given: Any) -> int:
    """VARIANT is anything that `compare` takes. Every configuration's answer is checked. The best
    are raced, and the winner is then judged against the default on new rounds.

    \b
    csperf tune solver.c --vary flags=-O2,-O3 --vary define.BLOCK=16..128:16 --budget 60s
    csperf tune copy.cl --vary define.WORK=1,2,4 --global-size '4096/{WORK}'
    csperf tune --resume FOLDER
    """
    values, named = options.values_of("tune", given), options.named_on_the_line(given)
    load_numpy_quietly()
    from csperf.workflows.tune.tuning import tune  # which would load numpy with its threads

    with progress_display() as display:
        tuning = tune(values, named, variants, display).tuning
    with interrupts.held():
        present_tuning(tuning, values[table.JSON])
    return tuning.exit_code

from typing import Any

import click

from csperf.cli import console, options
from csperf.cli.comparison_output import present
from csperf.cli.hyperfine_exports import HyperfineExports
from csperf.options import table
from csperf.report.progress import progress_display
from csperf.store import documents
from csperf.system import interrupts
from csperf.workflows.compare.comparing import Compared, compare
from csperf.workflows.compare.from_options import request_from
from csperf.workflows.saved.markdown_file import MarkdownFile


@click.command("compare", cls=options.ProgramCommand)
@click.argument("variants", nargs=-1, type=options.SOURCE, metavar="VARIANT...")
@options.of("compare")
def command(variants: tuple[str, ...], **given: Any) -> int:
    """A VARIANT is a source file, a quoted command or an artifact folder. The first is the
    baseline, and ARGS go to each. A folder is rebuilt and what it holds is executed, so give only
    one that you trust.

    \b
    csperf compare old.c new.c
    csperf compare 'main.c old.c' 'main.c new.c'    # several sources each
    csperf compare matmul.cpp --vary flags=-O2,-O3
    csperf compare matmul.cpp --against main --fail-above 5%
    """
    values = options.values_of("compare", given)
    request, markdown = request_from(values, variants), MarkdownFile(values[table.MARKDOWN])
    exports = HyperfineExports(values, variants)
    with progress_display() as display:
        compared = compare(request, values[table.ARTIFACTS_DIR], display)
    exit_code = present_compared(compared, values[table.JSON], markdown)
    exports.write(compared.runs, compared.comparison)
    return exit_code


def present_compared(compared: Compared, as_json: bool, markdown: MarkdownFile | None) -> int:
    """Returns the exit code."""
    with interrupts.held():
        comparison = compared.comparison
        present(comparison, documents.encode(comparison) if as_json else None, markdown)
        for failure in compared.failures:
            console.error(str(failure))
    return comparison.exit_code

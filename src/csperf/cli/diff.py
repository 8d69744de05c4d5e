from pathlib import Path
from typing import Any

import click

from csperf.cli import console, options
from csperf.cli.comparison_output import present
from csperf.compat.configs import DerivedConfig, read_config
from csperf.compat.diff import derived_lines, diff_csv, diff_document
from csperf.model.comparison import Comparison
from csperf.options import table
from csperf.options.records import criteria_from, output_rules_from
from csperf.store import documents
from csperf.workflows.diff.diffing import diff
from csperf.workflows.diff.matching import matched
from csperf.workflows.diff.metrics import requested
from csperf.workflows.saved.loading import load
from csperf.workflows.saved.markdown_file import MarkdownFile
from csperf.workflows.saved.output_file import claim_output, write_output


@click.command("diff")
@click.argument("baseline", type=options.PATH, metavar="BASE")
@click.argument("candidate", type=options.PATH)
@options.of("diff")
def command(baseline: Path, candidate: Path, **given: Any) -> int:
    """Each is anything that `profile` reads; nothing is run. It exits 0 whatever it finds,
    unless --fail-above, --strict or --check-output is given."""
    values = options.values_of("diff", given)
    output, csv, as_json = values[table.OUTPUT], values[table.CSV], values[table.JSON]
    derived_config = values[table.DERIVED_CONFIG]
    for path, option in ((output, "--output"), (csv, "--csv")):
        if path:
            claim_output(path, map(str, (baseline, candidate, derived_config)), option)
    config = (
        read_config(derived_config, DerivedConfig, lambda found: console.warn([found]))
        if derived_config
        else DerivedConfig()
    )
    matching = matched(load(baseline), load(candidate))
    choices = requested(values[table.METRIC], matching.matches)
    rules, criteria = output_rules_from(values), criteria_from(values, None, values[table.DRIFT])
    markdown = MarkdownFile(values[table.MARKDOWN])
    comparison = diff(matching, criteria, rules, choices)
    first = next(match for match in matching.matches if match.candidate)
    document = diff_document(comparison, first, config)
    text = documents.encode_as(Comparison, document)
    present(comparison, text if as_json else None, markdown)
    if not as_json:
        console.show(derived_lines(document))
    if output:
        write_output(output, text)
    if csv:
        write_output(csv, diff_csv(document, comparison, first).encode(), "--csv")
    return comparison.exit_code

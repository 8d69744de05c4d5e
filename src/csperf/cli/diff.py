from pathlib import Path
from typing import Unpack

import click

from csperf.cli import console, options
from csperf.cli import verdict_options as verdicts
from csperf.compat.configs import DerivedConfig, read_config
from csperf.compat.diff import derived_lines, diff_csv, diff_document
from csperf.model.comparison import DEFAULT_DRIFT, Comparison
from csperf.store import documents
from csperf.workflows.diff.diffing import diff
from csperf.workflows.diff.matching import matched
from csperf.workflows.diff.metrics import requested
from csperf.workflows.loading import load
from csperf.workflows.output_file import claim_output, write_output


@click.command("diff")
@click.argument("baseline", type=options.PATH, metavar="BASE")
@click.argument("candidate", type=options.PATH)
@click.option(
    "--drift",
    type=verdicts.MARGIN,
    default=DEFAULT_DRIFT,
    help=f"How far the machine may have moved between the runs.  [default: {DEFAULT_DRIFT:.0%}]",
)
@click.option(
    "--metric",
    multiple=True,
    metavar="NAME",
    help="As for compare, or the name of one that the runs declare; repeatable.  "
    "[default: those that each benchmark declares]",
)
@verdicts.verdict_options
@click.option("--output", type=options.PATH, metavar="FILE", help="Also write the JSON here.")
@click.option("--csv", type=options.PATH, metavar="FILE", help="Also write the figures as CSV.")
@click.option(
    "--derived-config",
    type=options.PATH,
    metavar="FILE",
    help="Derived metrics and rules, in JSON or YAML.",
)
@options.json_option
def command(
    *,
    baseline: Path,
    candidate: Path,
    drift: float,
    metric: tuple[str, ...],
    output: Path | None,
    csv: Path | None,
    derived_config: Path | None,
    as_json: bool,
    **values: Unpack[verdicts.VerdictValues],
) -> int:
    """Each is anything that `profile` reads; nothing is run. It exits 0 whatever it finds,
    unless --fail-above, --strict or --check-output is given."""
    for path, option in ((output, "--output"), (csv, "--csv")):
        if path:
            claim_output(path, map(str, (baseline, candidate, derived_config)), option)
    config = (
        read_config(derived_config, DerivedConfig, lambda found: console.warn([found]))
        if derived_config
        else DerivedConfig()
    )
    matching = matched(load(baseline), load(candidate))
    choices = requested(metric, matching.matches)
    rules, criteria = (
        verdicts.output_rules_from(values),
        verdicts.criteria_from(values, None, drift),
    )
    comparison = diff(matching, criteria, rules, choices)
    first = next(match for match in matching.matches if match.candidate)
    document = diff_document(comparison, first, config)
    text = documents.encode_as(Comparison, document)
    verdicts.present(comparison, text if as_json else None, values["markdown"])
    if not as_json:
        console.show(derived_lines(document))
    if output:
        write_output(output, text)
    if csv:
        write_output(csv, diff_csv(document, comparison, first).encode(), "--csv")
    return comparison.exit_code

"""`run --diff-optimize`."""

from collections.abc import Mapping
from typing import Any

from csperf.cli import console
from csperf.cli.comparison_output import present
from csperf.compat.optimize import diff_optimize, sweep_directory
from csperf.compat.result import Destination
from csperf.model.plan import Plan
from csperf.report.progress import progress_display
from csperf.store.json_text import to_json


def run_diff_optimize(plan: Plan, destination: Destination, values: Mapping[str, Any]) -> int:
    directory = sweep_directory(values["output_dir"], values["output"])
    report = values["report_format"] or "html"
    with progress_display() as display:
        done = diff_optimize(plan, destination, directory, report, values["artifacts_dir"], display)
    present(done.compared.comparison, to_json(done.document) if values["as_json"] else None, None)
    if not values["as_json"]:
        console.reports_written(done.reports)
    for failure in done.compared.failures:
        console.error(str(failure))
    return done.compared.comparison.exit_code

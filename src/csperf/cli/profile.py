from pathlib import Path

import click

from csperf.cli import console, options
from csperf.cli.tuning_output import show_tuning
from csperf.compat.profile import profile_document
from csperf.model.record import Notice
from csperf.report.advice_summary import advice_summary
from csperf.report.bisection_summary import bisection_summary
from csperf.report.comparison_summary import comparison_summary
from csperf.report.offload_summary import offload_summary
from csperf.report.profile_summary import profile_summary
from csperf.report.run_summary import run_summary
from csperf.report.suite_summary import suite_errors, suite_summary
from csperf.workflows.saved.loading import load


@click.command("profile")
@click.argument("result", type=options.PATH)
@options.of("profile")
def command(result: Path, as_json: bool) -> None:
    """RESULT is an artifact folder, or a result file of csperf or of another benchmark tool.
    Nothing is run."""
    loaded = load(result, with_findings=True)
    if as_json:
        whole = loaded.finding or loaded.suite or loaded.comparison or loaded.tuning
        console.json_once(whole or loaded.bisection or profile_document(loaded.runs))
    elif loaded.bisection:
        console.show(bisection_summary(loaded.bisection))
        console.warn((*loaded.bisection.warnings, *filter(None, [loaded.bisection.error])))
    elif loaded.tuning:
        show_tuning(loaded.tuning, loaded.best_run)
        console.warn((*loaded.tuning.warnings, *filter(None, [loaded.tuning.error])))
    elif loaded.suite:
        console.show(suite_summary(loaded.suite))
        console.warn(
            (
                *loaded.suite.warnings,
                *(Notice("failed", text) for text in suite_errors(loaded.suite)),
            )
        )
    elif loaded.advice:
        console.show(advice_summary(loaded.advice))
    elif loaded.profile:
        console.show(profile_summary(loaded.profile))
    elif loaded.offload:
        console.show(offload_summary(loaded.offload))
    elif loaded.comparison:
        console.show(comparison_summary(loaded.comparison))
        console.warn(loaded.comparison.warnings)
    else:
        said: set[Notice] = set()
        skipped = [saved for saved in loaded.runs if saved.imported and saved.imported.is_skipped]
        is_folded = 1 < len(skipped) < len(loaded.runs)
        shown = [saved for saved in loaded.runs if not (is_folded and saved in skipped)]
        for position, saved in enumerate(shown):
            console.show([""] * bool(position) + run_summary(saved, len(shown) > 1))
            console.warn(warning for warning in saved.run.warnings if warning not in said)
            said.update(saved.run.warnings)
            if error := saved.run.error:
                console.warn(
                    [Notice(error.code, f"{saved.run.plan.name} did not finish: {error.message}")]
                )
            if exclusion := saved.exclusion:
                message = f"The times of {saved.name} make no speed claim: {exclusion.message}."
                console.warn([Notice(exclusion.code, message)])
        if is_folded:
            message = (
                f"{len(skipped)} were skipped; `csperf export --format csv` says which and why."
            )
            console.warn([Notice("skipped", message)])

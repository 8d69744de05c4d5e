"""Reads a member's line in the suite from what it saved."""

from pathlib import Path

import msgspec

from csperf.model.comparison import Comparison
from csperf.model.errors import ExitCode
from csperf.model.record import Notice
from csperf.model.suite import Member, MemberStatus, MetricMedian
from csperf.report.comparison_words import leading_pairs, output_text
from csperf.store.saved import Loaded
from csperf.workflows.run.running import exit_code_of

_STATUS_OF_EXIT: dict[int, MemberStatus] = {
    ExitCode.FAILED: "failed",
    ExitCode.UNPROVEN: "unverified",
    ExitCode.OUTPUTS_DIFFER: "invalid",
}


def unmeasured(name: str, status: MemberStatus, error: Notice | None = None) -> Member:
    return Member(name=name, status=status, exit_code=ExitCode.FAILED.value, error=error)


def member_of(name: str, loaded: Loaded) -> Member:
    saved, comparison = loaded.runs[0], loaded.comparison
    run, summary = saved.run, saved.summary
    if comparison is None:
        return Member(
            name=name,
            status=run.status,
            exit_code=int(exit_code_of(run)),
            folder=saved.folder.name if saved.folder else None,
            node=run.machine.hostname,
            proof=run.proof.outcome,
            median_ms=summary.median_execution_time_ms,
            median_ci_ms=summary.median_ci_ms,
            device_median_ms=summary.device.time_ms if summary.device else None,
            error=run.error,
            warnings=run.warnings,
            metrics=tuple(
                msgspec.convert(metric, MetricMedian, from_attributes=True)
                for metric in summary.metrics
            ),
        )
    is_cut_short = any(variant.status == "interrupted" for variant in comparison.variants)
    return Member(
        name=name,
        status="interrupted" if is_cut_short else _STATUS_OF_EXIT.get(comparison.exit_code, "ok"),
        exit_code=ExitCode.FAILED.value if is_cut_short else comparison.exit_code,
        folder=Path(comparison.folder).name if comparison.folder else None,
        node=run.machine.hostname,
        comparisons=tuple(leading_pairs(comparison)),
        error=comparison.error or _first_error(comparison),
        warnings=comparison.warnings,
        changes=comparison.changes,
        scaling=comparison.scaling,
    )


def _first_error(comparison: Comparison) -> Notice | None:
    for pair in comparison.all_pairs():
        if pair.flaw:
            is_mismatch = pair.flaw == "mismatch" and pair.output_parity == "mismatch"
            return Notice(pair.flaw, output_text(comparison) if is_mismatch else pair.statement)
    return None

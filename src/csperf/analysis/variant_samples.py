"""A saved run as the baseline or the candidate of a paired test."""

from collections.abc import Iterable

from csperf.analysis.paired_test import VariantSamples
from csperf.model.criteria import InvalidReason
from csperf.model.errors import SkippedError, WrongAnswerError
from csperf.model.metrics import HOST_TIME
from csperf.model.plan import Settings
from csperf.model.record import Notice
from csperf.model.run_record import FIXED_TIME, Run
from csperf.model.trace import PROVEN


def samples_of(name: str, run: Run) -> VariantSamples:
    """Its reason is worded as a live measurement's is, so that `verify` derives the same."""
    reason: InvalidReason | None = None
    has_trials = bool(HOST_TIME.series(run.launches))
    enough = ("gpu",) if run.plan.require_gpu else (*PROVEN, "not_applicable")
    if run.error and run.error.code == WrongAnswerError.code:
        reason = unexpected_answer(name)
    elif run.status not in ("ok", "unverified", "interrupted"):
        is_skipped = run.error is not None and run.error.code == SkippedError.code
        is_unmeasured = is_skipped or run.status in ("planned", "built")
        reason = "failed", f"{name} {'was not measured' if is_unmeasured else 'failed'}"
    elif run.status == "unverified" or (has_trials and run.proof.outcome not in enough):
        reason = "unproven", f"{name} has no proof that it ran on a device"
    program = run.plan.program(run.executable)
    return VariantSamples(
        *(name, run.launches, reason, program, run.function, run.layouts),
        harness=run.harness,
        project=run.project,
        fills_fixed_time=fills_fixed_time(run.plan, run.warnings),
    )


def fills_fixed_time(plan: Settings, warnings: Iterable[Notice]) -> bool:
    """With --harness none the user has said that the time of the process is what counts."""
    return plan.harness != "none" and any(warning.code == FIXED_TIME for warning in warnings)


def unexpected_answer(name: str) -> InvalidReason:
    return "mismatch", f"{name} did not give the expected answer, so there is no speed claim"

"""A saved run as one side of a contest."""

from csperf.analysis.paired_test import VariantSamples
from csperf.model.comparison import Objection
from csperf.model.errors import SkippedError, WrongAnswerError
from csperf.model.metrics import HOST_TIME
from csperf.model.run_record import Run
from csperf.model.trace import PROVEN


def side_of(name: str, run: Run) -> VariantSamples:
    """Its objection is worded as a running benchmark's is, so that `verify` derives the same."""
    objection: Objection | None = None
    has_trials = bool(HOST_TIME.series(run.launches))
    enough = ("gpu",) if run.plan.require_gpu else (*PROVEN, "not_applicable")
    if run.error and run.error.code == WrongAnswerError.code:
        objection = unexpected_answer(name)
    elif run.status not in ("ok", "unverified", "interrupted"):
        is_skipped = run.error is not None and run.error.code == SkippedError.code
        is_unmeasured = is_skipped or run.status in ("planned", "built")
        objection = "failed", f"{name} {'was not measured' if is_unmeasured else 'failed'}"
    elif run.status == "unverified" or (has_trials and run.proof.outcome not in enough):
        objection = "unproven", f"{name} has no proof that it ran on a device"
    return VariantSamples(name, run.launches, objection, run.plan.program(run.executable))


def unexpected_answer(name: str) -> Objection:
    return "mismatch", f"{name} did not give the expected answer, so there is no speed claim"

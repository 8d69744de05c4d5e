"""Derives a run's warnings again."""

from collections.abc import Iterator

from csperf.analysis.run_warnings import WARNING_CODES, run_warnings
from csperf.model.run_record import Run
from csperf.workflows.verify.faults import Fault, mismatches


def warning_faults(file: str, run: Run) -> Iterator[Fault]:
    """The others tell of what a backend saw at the time, which the records do not hold."""
    derived = list(run_warnings(run))
    codes = WARNING_CODES | {warning.code for warning in derived}
    stored = [warning for warning in run.warnings if warning.code in codes]
    yield from mismatches(file, "warnings", stored, derived)
    if run.status == "unverified" and all(warning.code != "unverified" for warning in run.warnings):
        yield Fault(file, "warnings", "do not say that the run is unverified")

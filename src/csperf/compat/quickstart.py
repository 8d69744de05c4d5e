"""The files and keys of 0.2.0's `quickstart`."""

from pathlib import Path

from csperf.compat.result import Destination
from csperf.model.record import Record
from csperf.workflows.machine.quickstart import OUTPUT_OPTION, Quickstart
from csperf.workflows.saved.output_file import claim_output

_RESULT_FILE = "quickstart.json"


class QuickstartReport(Record, frozen=True):
    doctor_ok: bool
    run_ok: bool
    output_dir: str
    result_json: str
    report_html: str
    next_steps: tuple[str, ...]


def claim_result_file(directory: Path) -> None:
    claim_output(directory / _RESULT_FILE, (), OUTPUT_OPTION)


def write_result_files(done: Quickstart, directory: Path) -> QuickstartReport:
    destination = Destination(directory / _RESULT_FILE, directory / "build")
    destination.write(destination.document(done.outcome.saved))
    return QuickstartReport(
        doctor_ok=done.diagnosis.status == "ok",
        run_ok=done.outcome.saved.run.status == "ok",
        output_dir=str(directory),
        result_json=str(destination.output),
        report_html=str(done.page),
        next_steps=done.next_steps,
    )

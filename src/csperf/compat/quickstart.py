"""`csperf quickstart`: a first result from the bundled examples, in 0.2.0's files."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from csperf.compat.result import Destination, result_document
from csperf.model.errors import StorageError
from csperf.model.plan import Plan, Schedule
from csperf.model.progress import Display
from csperf.model.record import Record
from csperf.store.files import reason
from csperf.store.saved import Loaded
from csperf.system.bundled import bundled
from csperf.workflows.doctor import Diagnosis, diagnose
from csperf.workflows.output_file import claim_output
from csperf.workflows.planning import complete_plan
from csperf.workflows.run import Outcome, run_plan
from csperf.workflows.visualize import write_report

_OPTION = "--output-dir"
# The GPU compilers take seconds each, so they are left to `doctor`.
_BACKENDS = ["cpu", "opencl"]


class QuickstartReport(Record, frozen=True):
    doctor_ok: bool
    run_ok: bool
    output_dir: str
    result_json: str
    report_html: str
    next_steps: tuple[str, ...]


@dataclass(frozen=True)
class Quickstart:
    diagnosis: Diagnosis
    outcome: Outcome
    report: QuickstartReport


def quickstart(directory: Path, display: Display) -> Quickstart:
    result_file, examples = directory / "quickstart.json", directory / "examples"
    claim_output(result_file, (), _OPTION)
    _copy_examples(examples)
    diagnosis = diagnose(display, _BACKENDS)
    has_cpp = diagnosis.tools["g++"] or diagnosis.tools["clang++"]
    source = examples / ("cpp/matrix_traversal.cpp" if has_cpp else "c/prime_sieve.c")
    draft = Plan(name="", backend="", sources=(str(source),), schedule=Schedule(warmup=1, repeat=9))
    outcome = run_plan(complete_plan(draft), directory / "artifacts", display)
    destination = Destination(result_file, directory / "build")
    destination.write(result_document(outcome.saved, destination))
    (page,) = write_report([Loaded((outcome.saved,))], directory / "quickstart-report.html")
    steps = [
        ["run", str(source), "--precision", "1%"],
        ["compare", str(source), "--vary", "flags=-O1,-O3"],
    ]
    if diagnosis.tools.get("opencl"):
        steps.append(["run", str(examples / "opencl/vector_add.cl"), "--global-size", "1e6"])
    steps.append(["doctor"])
    report = QuickstartReport(
        doctor_ok=diagnosis.status == "ok",
        run_ok=outcome.saved.run.status == "ok",
        output_dir=str(directory),
        result_json=str(result_file),
        report_html=str(page),
        next_steps=tuple(shlex.join(["csperf", *step]) for step in steps),
    )
    return Quickstart(diagnosis, outcome, report)


def _copy_examples(destination: Path) -> None:
    """Leaves alone any that the user already has, and may have edited."""
    root = bundled("examples")
    try:
        for example in filter(Path.is_file, root.rglob("*")):
            copy = destination / example.relative_to(root)
            if not copy.exists():
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(example, copy)
    except OSError as error:
        raise StorageError(
            f"cannot write to {destination}: {reason(error)}; choose another {_OPTION}"
        ) from None

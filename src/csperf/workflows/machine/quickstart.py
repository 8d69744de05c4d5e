"""`csperf quickstart`: a first result from the bundled examples."""

import shlex
import shutil
from dataclasses import dataclass
from pathlib import Path

from csperf.model.errors import StorageError
from csperf.model.plan import Draft, Schedule
from csperf.model.progress import Display
from csperf.store.files import reason
from csperf.store.saved import Loaded
from csperf.system.bundled import bundled
from csperf.workflows.machine.doctor import Diagnosis, diagnose
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.running import Outcome, run_plan
from csperf.workflows.saved.visualize import write_report

OUTPUT_OPTION = "--output-dir"
# The GPU compilers take seconds each, so they are left to `doctor`.
_BACKENDS = ["cpu", "opencl"]


@dataclass(frozen=True)
class Quickstart:
    diagnosis: Diagnosis
    outcome: Outcome
    page: Path
    next_steps: tuple[str, ...]


def quickstart(directory: Path, display: Display) -> Quickstart:
    examples = directory / "examples"
    _copy_examples(examples)
    diagnosis = diagnose(display, _BACKENDS)
    has_cpp = diagnosis.tools["g++"] or diagnosis.tools["clang++"]
    source = examples / ("cpp/matrix_traversal.cpp" if has_cpp else "c/prime_sieve.c")
    draft = Draft(sources=(str(source),), schedule=Schedule(warmup=1, repeat=9))
    outcome = run_plan(complete_plan(draft), directory / "artifacts", display)
    (page,) = write_report([Loaded((outcome.saved,))], directory / "quickstart-report.html")
    steps = [
        ["run", str(source), "--precision", "1%"],
        ["compare", str(source), "--vary", "flags=-O1,-O3"],
    ]
    if diagnosis.tools.get("opencl"):
        steps.append(["run", str(examples / "opencl/vector_add.cl"), "--global-size", "1e6"])
    steps.append(["doctor"])
    commands = tuple(shlex.join(["csperf", *step]) for step in steps)
    return Quickstart(diagnosis, outcome, page, commands)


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
            f"cannot write to {destination}: {reason(error)}; choose another {OUTPUT_OPTION}"
        ) from None

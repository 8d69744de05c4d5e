"""Derives a run's totals, proof and summary again."""

import contextlib
import hashlib
from collections.abc import Iterator
from pathlib import Path

import msgspec

from csperf.analysis.summary import summarise
from csperf.backends import registry
from csperf.model.device import GpuInfo
from csperf.model.errors import CsperfError, StorageError
from csperf.model.launch import Extent
from csperf.model.record import FOLDER_PLACEHOLDER
from csperf.model.run_record import Run
from csperf.model.summary import TimingSummary
from csperf.model.trace import PROVEN, TraceDigest
from csperf.model.traced import evidence
from csperf.store import journal
from csperf.store.files import file_sha256
from csperf.store.saved import SavedRun
from csperf.targets.devices import position_of
from csperf.tracing.archive import UNREADABLE, unpack
from csperf.tracing.chrome_trace import Timeline
from csperf.tracing.digest import digest
from csperf.tracing.proof import not_applicable, prove
from csperf.workflows.run.measurement import TRACING_OFF, UNTRACEABLE
from csperf.workflows.run.recovering import open_any_run
from csperf.workflows.verify.answers import answer_faults
from csperf.workflows.verify.benchmarks import benchmark_faults
from csperf.workflows.verify.faults import Fault, mismatches, read_noting_faults
from csperf.workflows.verify.warnings import warning_faults

RUN, SUMMARY = "run.json", "timing_summary.json"


def check_run(folder: Path) -> tuple[Run | None, list[Fault]]:
    faults: list[Fault] = []
    run, summary = (
        read_noting_faults(folder, RUN, Run, faults),
        read_noting_faults(folder, SUMMARY, TimingSummary, faults),
    )
    if run is None or summary is None:
        return run, faults
    if run.proof.outcome != "not_applicable" and (
        facts := read_noting_faults(folder, "gpuinfo.json", GpuInfo, faults)
    ):
        faults += mismatches("gpuinfo.json", "devices", facts.devices, run.devices)
    saved = SavedRun(folder, run, summary)
    faults += (*_record_faults(saved), *warning_faults(RUN, run), *benchmark_faults(RUN, run))
    try:
        if summary.trial_wall_time_ms:
            msgspec.json.decode((folder / "trace.json").read_bytes(), type=Timeline)
    except (OSError, msgspec.DecodeError) as error:
        faults.append(Fault("trace.json", None, f"is not a timeline: {error}"))
    if folder.resolve().name.endswith("-gpu") and run.proof.outcome != "gpu":
        faults.append(Fault(RUN, "proof.outcome", "is not gpu, although the folder's name says so"))
    return run, faults + list(mismatches(SUMMARY, "", summary, summarise(run)))


def killed_run_faults(folder: Path) -> list[Fault]:
    """Its figures are derived on reading, so only its raw records can disagree."""
    try:
        saved = open_any_run(folder)
    except StorageError as error:
        return [Fault(journal.LAUNCHES, None, f"cannot be used: {error}")]
    return list(_record_faults(saved)) if saved.run.tool_version else []


def _record_faults(saved: SavedRun) -> Iterator[Fault]:
    yield from (*_file_faults(saved), *_trace_faults(saved), *_proof_faults(saved.run))
    yield from (*_layout_faults(saved.run), *answer_faults(saved))


def _layout_faults(run: Run) -> Iterator[Fault]:
    relinked = run.layouts.relinked if run.layouts else ()
    numbers = {0, *(layout.number for layout in relinked)}
    for at, launch in enumerate(run.launches):
        if (launch.layout or 0) not in numbers:
            yield Fault(RUN, f"launches[{at}].layout", "is not a layout that was linked")
    hashes = {run.executable and run.executable.sha256, *(layout.sha256 for layout in relinked)}
    if len(hashes) <= len(relinked):
        yield Fault(RUN, "layouts.relinked", "counts the same program as two layouts")


def _file_faults(saved: SavedRun) -> Iterator[Fault]:
    run = saved.run
    hashed = [(f"inputs[{at}].sha256", f.saved_as, f.sha256) for at, f in enumerate(run.inputs)]
    if run.executable and run.build and run.executable.sha256:
        program = run.executable.path.removeprefix(f"{FOLDER_PLACEHOLDER}/")
        hashed.append(("executable.sha256", program, run.executable.sha256))
    for field, file, sha256 in hashed:
        if (
            file
            and file not in run.withheld_files
            and not ((path := saved.path(file)) and path.is_file() and file_sha256(path) == sha256)
        ):
            yield Fault(RUN, field, f"is not the hash of {file}")
    for at, output in enumerate(run.outputs):
        if (
            output.log
            and not output.truncated
            and hashlib.sha256(saved.read(output.log) or b"").hexdigest() != output.sha256
        ):
            yield Fault(
                RUN, f"outputs[{at}].sha256", f"is not the hash of its part of {output.log.file}"
            )


def _trace_faults(saved: SavedRun) -> Iterator[Fault]:
    run = saved.run
    traced: list[tuple[str, TraceDigest | None, Extent | None]] = [
        (f"launches[{at}].trace", launch.trace, launch.trace_records)
        for at, launch in enumerate(run.launches)
    ]
    if run.kernel:
        traced.append(("kernel.upload", run.kernel.upload, run.kernel.upload_records))
    for field, stored, extent in traced:
        if stored is None and extent is None:
            continue
        try:
            trace = unpack((saved.read(extent) if extent else None) or b"")
            derived = digest(trace, lambda device: position_of(list(run.devices), device))
        except UNREADABLE:
            yield Fault(
                extent.file if extent else RUN, field, "has no raw records that can be read"
            )
        else:
            yield from mismatches(RUN, field, stored, derived)


def _proof_faults(run: Run) -> Iterator[Fault]:
    needs_proof = run.proof.outcome != "not_applicable"
    with contextlib.suppress(CsperfError):  # a backend of another package may not be installed here
        needs_proof = registry.backend(run.plan.backend).needs_proof
    traces = evidence(run.launches)
    derived = prove(traces, run.devices) if needs_proof else not_applicable(run.function)
    if needs_proof and run.plan.trace == "off":
        derived = TRACING_OFF
    # A collector that refused to start leaves the whole run untraced. Why is in no raw record.
    if not (run.proof.outcome == "not_attached" and any(not trace.processes for trace in traces)):
        is_explained = run.proof.statement.startswith(UNTRACEABLE)
        yield from mismatches(RUN, "proof", run.proof, derived, "statement" * is_explained)
    if run.status == "ok" and derived.outcome not in (*PROVEN, "not_applicable"):
        yield Fault(RUN, "status", "is ok, but the records hold no proof")
    if run.status == "ok" and any(launch.outcome != "ok" for launch in run.launches):
        yield Fault(RUN, "status", "is ok, but a launch failed")

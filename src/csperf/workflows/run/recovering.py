"""Reads a folder that csperf never sealed, from its journal. The folder is left as it is."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from csperf.analysis.run_warnings import run_warnings
from csperf.analysis.summary import summarise
from csperf.model.errors import Interrupted, StorageError
from csperf.model.launch import Launch
from csperf.model.plan import StoredPlan
from csperf.model.record import Notice
from csperf.model.run_record import Run, Status
from csperf.model.traced import evidence
from csperf.store import documents, journal
from csperf.store.importers.common import imported_run, machine
from csperf.store.references import integrity_errors
from csperf.store.saved import SavedRun, open_run
from csperf.tracing.proof import prove, untraced

KILLED = Notice(Interrupted.code, "csperf was killed before it saved this, or is still measuring")
_STATUS_OF_OUTCOME: dict[str, Status] = {"exit": "failed", "signal": "failed", "timeout": "timeout"}


def open_any_run(folder: Path) -> SavedRun:
    """A sealed run, or one that was killed."""
    if not journal.is_unsealed(folder):
        return open_run(folder)
    saved = folder / "run.json"
    run = documents.read(saved, Run) if saved.exists() else _journalled_run(folder)
    return SavedRun(folder, run, summarise(run))


def holds_a_run(folder: Path) -> bool:
    names = ("run.json", journal.RUN_NOTES, journal.LAUNCHES)
    return any(os.path.exists(folder / name) for name in names)


def _journalled_run(folder: Path) -> Run:
    found = journal.read_journal(folder)
    run, launches = found.run, found.launches
    if run is None:
        run = _without_plan(folder)
        launches = tuple(
            msgspec.structs.replace(x, stdout=None, stderr=None, trace=None, trace_records=None)
            for x in launches
        )
    run = msgspec.structs.replace(
        run,
        status=_STATUS_OF_OUTCOME.get(launches[-1].outcome if launches else "", "interrupted"),
        error=KILLED,
        outputs=found.outputs,
        launches=launches,
        method=run.method and msgspec.structs.replace(run.method, elapsed_s=_span_s(launches)),
    )
    if problem := next(integrity_errors(run), None):
        raise StorageError(f"the journal in {folder} is damaged ({problem}); fetch it again")
    if found.is_traced:
        run = msgspec.structs.replace(run, proof=prove(evidence(launches), run.devices))
    return msgspec.structs.replace(run, warnings=(*run.warnings, *run_warnings(run)))


def _without_plan(folder: Path) -> Run:
    """A journal of launches alone leaves only the folder's name to go by."""
    name, backend = folder.resolve().name, "unknown"
    if parts := re.fullmatch(r"(.+)-(\w+)-0-\d{4}-[\dT-]+\.partial", name):
        name, backend = parts.groups()
    run = imported_run(StoredPlan(name=name, backend=backend), (), "", machine())
    proof = run.proof if backend == "cpu" else untraced("The journal does not name the device.")
    return msgspec.structs.replace(run, proof=proof)


def _span_s(launches: Sequence[Launch]) -> float:
    if not launches:
        return 0.0
    first, last = launches[0], launches[-1]
    return (last.start_ns - first.start_ns) / 1e9 + last.wall_time_ms / 1e3

"""A run together with the folder that holds it."""

from __future__ import annotations

import contextlib
from pathlib import Path
from typing import TYPE_CHECKING

from csperf.model.errors import StorageError
from csperf.model.launch import Extent
from csperf.model.metrics import HOST_TIME
from csperf.model.record import Record
from csperf.model.run_record import Run
from csperf.model.summary import TimingSummary
from csperf.model.trace import PROVEN
from csperf.store import documents

if TYPE_CHECKING:  # a plain run loads none of these
    from csperf.model.advice import Advice
    from csperf.model.bisection import Bisection
    from csperf.model.comparison import Comparison, Exclusion
    from csperf.model.offload import Offload
    from csperf.model.profile import DeviceProfile
    from csperf.model.suite import Member, Suite
    from csperf.model.tuning import Tuning
    from csperf.store.importers.common import Imported


class SavedRun(Record, frozen=True):
    """`folder` is None for a result that is only a file, or that could not be stored anywhere."""

    folder: Path | None
    run: Run
    summary: TimingSummary
    imported: Imported | None = None
    # Its name in a suite, where variants of many members are named alike.
    label: str | None = None
    # Why the comparison that it was part of does not let its time stand, although it ran well.
    exclusion: Exclusion | None = None

    @property
    def name(self) -> str:
        return self.run.plan.name if self.label is None else self.label

    def output(self, position: int | None) -> bytes | None:
        """The logged bytes of one of the run's outputs, or None if they were not kept."""
        if position is None:
            return b""
        extent = self.run.outputs[position].log
        return self.read(extent) if extent else None

    def read(self, extent: Extent) -> bytes | None:
        path = self.path(extent.file)
        if path is not None and path.is_file():
            with contextlib.suppress(OSError, OverflowError), path.open("rb") as stream:
                stream.seek(extent.offset)
                return stream.read(min(extent.size, path.stat().st_size))
        return None

    def path(self, file: str) -> Path | None:
        """None for a reference that leads out of the folder, as only a damaged one can."""
        if self.folder is None or "\0" in file:
            return None
        path = self.folder / file
        return path if path.resolve().is_relative_to(self.folder.resolve()) else None


class Loaded(Record, frozen=True):
    """All that one saved result holds."""

    runs: tuple[SavedRun, ...]
    comparison: Comparison | None = None
    advice: Advice | None = None
    profile: DeviceProfile | None = None
    offload: Offload | None = None
    suite: Suite | None = None
    # Of a suite: those of its members that have a folder. Of a tuning: its last fresh rounds.
    members: tuple[Loaded, ...] = ()
    # Its `runs` are then those of the default and of the best, on fresh rounds.
    tuning: Tuning | None = None
    # Its one member is the race that its statement rests on, and its `runs` are that one's.
    bisection: Bisection | None = None

    @property
    def best_run(self) -> SavedRun | None:
        """Of a tuning that has a winner."""
        return self.runs[-1] if self.tuning and self.tuning.best and self.runs else None

    @property
    def finding(self) -> Advice | DeviceProfile | Offload | None:
        """What there is to show of a result that has no runs of its own."""
        return self.advice or self.profile or self.offload

    def without_runs(self) -> list[Member]:
        """Those of a suite's members of which `runs` shows nothing."""
        members = self.suite.members if self.suite else ()
        return [member for member in members if not member.folder]


def open_run(folder: Path) -> SavedRun:
    run = documents.read(folder / "run.json", Run)
    summary = documents.read(folder / "timing_summary.json", TimingSummary)
    has_clocks = bool(HOST_TIME.series(run.launches)), run.proof.outcome in PROVEN
    if has_clocks != (bool(summary.trial_wall_time_ms), summary.device is not None):
        raise StorageError(f"the files of {folder} disagree; `csperf verify` says where")
    return SavedRun(folder, run, summary)

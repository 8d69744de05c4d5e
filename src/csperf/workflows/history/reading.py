"""Finds the saved results under the given paths, and keeps only their observations."""

import datetime
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from csperf.analysis.history.ordering import natural_key
from csperf.model.comparison import Comparison, Variant
from csperf.model.errors import MissingError, StorageError
from csperf.model.observation import Observation, Revision, Setting
from csperf.model.run_record import Run
from csperf.model.suite import Suite
from csperf.model.summary import TimingSummary
from csperf.store import journal
from csperf.store.checksums import CHECKSUMS
from csperf.store.documents import LEADING_FILES
from csperf.store.files import reason
from csperf.store.history_index import HistoryIndex
from csperf.store.saved import Loaded, SavedRun
from csperf.store.sealed import RunOutline, SealedFolder, Stamp, stamp_of
from csperf.store.suite_folder import SUITE
from csperf.workflows.history.observing import Context, Observer, lost_member
from csperf.workflows.history.settings import seconds_of

_RUN, _SUMMARY, _COMPARISON = "run.json", "timing_summary.json", "comparison.json"
_TRACKED = (_RUN, _COMPARISON, SUITE)
_OF_A_FOLDER = {*LEADING_FILES, _SUMMARY, *journal.FILES}
_SUFFIXES = (".json", ".json.gz")
# pytest-benchmark saves its files here.
_VISITED_THOUGH_HIDDEN = ".benchmarks"
_DATE = re.compile(r"(?<!\d)(20\d\d)([-_]?)([01]\d)\2([0-3]\d)(?!\d)")
# The name of a folder that holds the folders of its runs.
_OF_SEVERAL_RUNS = re.compile(r".+-(compare|suite|tune|bisect)-[\d-]{10}T[\d-]{8,}")


class _NotTracked(Exception):
    """It is sound, but holds nothing for a series."""


class Damaged(NamedTuple):
    """`day` is the one that its own name gives, such as 2026-01-31."""

    message: str
    day: str | None


@dataclass
class Reading:
    """`others` are the paths of files and folders that hold no series."""

    observations: list[Observation] = field(default_factory=list)
    results: int = 0
    damaged: list[Damaged] = field(default_factory=list)
    others: list[str] = field(default_factory=list)


class Reader:
    def __init__(self, observer: Observer, index: HistoryIndex) -> None:
        self._observer, self._index = observer, index
        self._reading = Reading()
        self._directory = os.getcwd()
        self._visited: set[str] = set()
        # Equal settings and revisions are held once.
        self._settings: dict[Setting, Setting] = {}
        self._revisions: dict[Revision | None, Revision | None] = {}

    def read(self, paths: Sequence[Path]) -> Reading:
        for path in paths:
            if not os.path.lexists(path):
                raise MissingError(f"{path} does not exist; check the path")
        for path in paths:
            is_document = path.name in _OF_A_FOLDER and (path.parent / CHECKSUMS).exists()
            self._visit(str(path.parent if is_document else path), is_named=True)
        return self._reading

    def _visit(self, path: str, is_named: bool = False) -> None:
        absolute = os.path.join(self._directory, path)
        found = self._index.find(absolute)
        try:
            if found is None:
                damaged = len(self._reading.damaged)
                if (read := self._read(path, is_named)) is None:
                    return
                found, stamps = read
                if stamps and len(self._reading.damaged) == damaged:
                    self._index.add(absolute, stamps, found)
            self._keep(found, path)
        except _NotTracked:
            self._reading.others.append(path)
        except StorageError as error:
            self._lose(path, str(error))
        except OSError as error:
            self._lose(path, f"cannot read {path}: {reason(error)}; check the path")

    def _lose(self, path: str, message: str) -> None:
        self._reading.damaged.append(Damaged(message, _day_in(os.path.basename(path))))

    def _keep(self, found: Sequence[Observation], path: str) -> None:
        self._reading.results += 1
        for it in found:
            self._reading.observations.append(
                replace(
                    it,
                    setting=self._settings.setdefault(it.setting, it.setting),
                    revision=self._revisions.setdefault(it.revision, it.revision),
                    source=os.path.join(path, it.inner) if it.inner else path,
                    time=it.time if it.is_dated else _time_of_file(path),
                )
            )

    def _read(self, path: str, is_named: bool) -> tuple[list[Observation], list[Stamp]] | None:
        """With the stamps under which it may be remembered. None for a directory of results."""
        is_inner = is_named and os.path.exists(os.path.join(path, "..", _COMPARISON))
        is_sealed = os.path.isfile(os.path.join(path, CHECKSUMS)) and not is_inner
        if is_sealed:
            folder = SealedFolder(path)
            if any(map(folder.lists, _TRACKED)):
                return list(self._sealed(folder, Context())), folder.stamps
            if any(map(folder.lists, LEADING_FILES)):
                raise _NotTracked
        if not os.path.isdir(path):
            status = os.stat(path)
            loaded = _load(path)
            # A file of ours may lean on a folder, and a pipe cannot be read twice.
            is_lasting = os.path.isfile(path) and all(saved.imported for saved in loaded.runs)
            return list(self._loaded(loaded, Context())), [stamp_of("", status)] * is_lasting
        names = os.listdir(path)
        if path.endswith(".partial") or self._is_artifact(path, names):
            if is_sealed and any(name in names for name in _TRACKED):
                raise StorageError(f"{path}/{CHECKSUMS} lacks its documents; fetch it again")
            return list(self._loaded(_load(path), Context())), []
        if _OF_SEVERAL_RUNS.fullmatch(os.path.basename(path)):
            raise StorageError(f"{path} lacks its documents; fetch it again")
        self._descend(path, names)
        return None

    @staticmethod
    def _is_artifact(path: str, names: Sequence[str]) -> bool:
        """Another tool's file, or our --output, may have the name of one of our documents."""
        own = _OF_A_FOLDER.intersection(names)
        others = [name for name in names if name.endswith(_SUFFIXES) and name not in own]
        has_parts = len(own) > 1 or any(os.path.isdir(os.path.join(path, n)) for n in names)
        return _SUMMARY in own or bool(own and has_parts and not others)

    def _descend(self, path: str, names: Sequence[str]) -> None:
        real = os.path.realpath(path)
        if real in self._visited:
            return
        self._visited.add(real)
        for name in sorted(names, key=natural_key):
            inner = name if path == "." else os.path.join(path, name)
            is_hidden = name.startswith(".") and name != _VISITED_THOUGH_HIDDEN
            is_file = name.endswith(_SUFFIXES) and os.path.isfile(inner)
            if not is_hidden and (is_file or os.path.isdir(inner)):
                self._visit(inner)

    def _sealed(self, folder: SealedFolder, context: Context) -> Iterator[Observation]:
        def name(*parts: str) -> str:
            return "/".join(filter(None, (context.inner, *parts)))

        def run_of(variant: Variant) -> Run | None:
            if variant.folder is None:
                return None
            return folder.document(name(os.path.basename(variant.folder), _RUN), RunOutline)

        if folder.lists(name(_COMPARISON)):
            comparison = folder.document(name(_COMPARISON), Comparison)
            yield from self._observer.of_comparison(comparison, run_of, context)
        elif not context.inner and folder.lists(SUITE):
            yield from self._sealed_suite(folder)
        else:
            run = folder.document(name(_RUN), Run)
            saved = SavedRun(None, run, folder.document(name(_SUMMARY), TimingSummary))
            yield from self._observer.of_run(saved, context)

    def _sealed_suite(self, folder: SealedFolder) -> list[Observation]:
        suite, found = folder.document(SUITE, Suite), []
        for member in suite.members:
            if member.folder:
                context = Context(os.path.basename(member.folder), suite.name, member.name)
                try:
                    found += list(self._sealed(folder, context))
                except StorageError as error:
                    self._lose(folder.path, str(error))
        return _with_lost_members(suite, found)

    def _loaded(self, loaded: Loaded, context: Context) -> Iterator[Observation]:
        if loaded.tuning or not (loaded.runs or (loaded.suite and loaded.suite.folder)):
            raise _NotTracked
        if suite := loaded.suite:
            found: list[Observation] = []
            kept = (member for member in suite.members if member.folder)
            for member, inner in zip(kept, loaded.members, strict=True):
                place = Context(os.path.basename(member.folder or ""), suite.name, member.name)
                found += self._loaded(inner, place)
            yield from _with_lost_members(suite, found)
        elif loaded.comparison:
            runs = {saved.run.plan.name: saved.run for saved in loaded.runs}
            yield from self._observer.of_comparison(
                loaded.comparison, lambda variant: runs.get(variant.name), context
            )
        else:
            for saved in loaded.runs:
                yield from self._observer.of_run(saved, context)


def _load(path: str) -> Loaded:
    # Sealed folders need none of this, and it is slow to import.
    from csperf.workflows.saved.importing import UnknownFormatError
    from csperf.workflows.saved.loading import load

    try:
        loaded = load(Path(path), with_findings=True)
    except UnknownFormatError:
        raise _NotTracked from None
    if getattr(loaded, "bisection", None):
        raise _NotTracked
    return loaded


def _with_lost_members(suite: Suite, found: list[Observation]) -> list[Observation]:
    lost = (it for it in suite.members if not it.folder and it.status != "planned")
    other = next(iter(found), None)
    return [*found, *(lost_member(member, suite.started_utc, other) for member in lost)]


def _time_of_file(path: str) -> float:
    """For a file that does not say when it was measured: a date in its path, or else its own."""
    return seconds_of(_day_in(path)) or os.stat(path).st_mtime


def _day_in(path: str) -> str | None:
    for year, _, month, day in reversed(_DATE.findall(path)):
        try:
            return datetime.date(int(year), int(month), int(day)).isoformat()
        except ValueError:
            continue
    return None

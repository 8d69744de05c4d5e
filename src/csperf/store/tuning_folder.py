"""A tuning's folder."""

import os
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from csperf.model.errors import StorageError
from csperf.model.tuning import Configuration, Tuning
from csperf.store import documents
from csperf.store.checksums import CHECKSUMS
from csperf.store.files import write_atomically
from csperf.store.journal import read_lines
from csperf.store.json_text import to_json
from csperf.store.resumable import ResumableFolder

TUNING = "tuning.json"
_NOTES = "configurations.jsonl"


@dataclass(frozen=True)
class TuningFolder(ResumableFolder):
    """Each configuration is noted as it ends; tuning.json gathers the notes when it is written."""

    command = "tune"
    pieces = "configurations"

    def read(self) -> Tuning:
        """With what was noted since it was written, also by tasks that outlived a kill."""
        if not (self.path / TUNING).exists():
            raise StorageError(f"{self.path} holds no {TUNING}; name the folder of a tuning")
        tuning = documents.read(self.path / TUNING, Tuning)
        if (self.path / CHECKSUMS).exists():
            return tuning
        found = _by_axes((*tuning.configurations, *self.noted_by(None)))
        for file in sorted(self.progress.glob(f"*.{_NOTES}")):
            for key, one in _by_axes(read_lines(file, Configuration)).items():
                found.setdefault(key, one)
        if any(one.axes.keys() != tuning.default.axes.keys() for one in found.values()):
            raise StorageError(f"{self.progress} has notes of another tuning; fetch it again")
        return replace(tuning, configurations=tuple(found.values()))

    def notes_of(self, task: str | None) -> Path:
        """Each Slurm task has its own, since a network file system cannot share a file safely."""
        return self.progress / (f"{task}.{_NOTES}" if task else _NOTES)

    def noted_by(self, task: str | None) -> list[Configuration]:
        return list(read_lines(self.notes_of(task), Configuration))

    def begin(self, tuning: Tuning) -> None:
        """`tuning` must hold all that was noted. Call it again when more than that has changed."""
        (self.path / CHECKSUMS).unlink(missing_ok=True)
        write_atomically(self.path / TUNING, documents.encode(replace(tuning, folder=None)))
        self.notes_of(None).unlink(missing_ok=True)

    def note(self, configuration: Configuration, task: str | None = None) -> None:
        with self.notes_of(task).open("ab", buffering=0) as notes:
            end, rest = notes.seek(0, os.SEEK_END), memoryview(to_json(configuration, indent=0))
            try:
                while rest:
                    rest = rest[notes.write(rest) :]
            except OSError:
                notes.truncate(end)
                raise

    def seal(self, tuning: Tuning) -> Tuning:
        """Gives it back as it is printed. Inner folders that it does not name are set aside."""
        self.begin(tuning)
        self._set_aside_all_but((tuning.race, tuning.confirmation))
        self._write_checksums()
        return replace(tuning, folder=self.shown_path)


def _by_axes(configurations: Iterable[Configuration]) -> dict[Hashable, Configuration]:
    """A later one replaces an earlier."""
    return {frozenset(one.axes.items()): one for one in configurations}

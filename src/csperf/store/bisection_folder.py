"""A bisection's folder."""

from dataclasses import dataclass

from msgspec.structs import replace

from csperf.model.bisection import Bisection
from csperf.model.errors import StorageError
from csperf.store import documents
from csperf.store.checksums import CHECKSUMS
from csperf.store.files import write_atomically
from csperf.store.resumable import ResumableFolder

BISECTION = "bisect.json"


@dataclass(frozen=True)
class BisectionFolder(ResumableFolder):
    """Each race is a comparison's folder inside. bisect.json is written again after each."""

    command = "bisect"
    pieces = "races"

    def read(self) -> Bisection:
        if not (self.path / BISECTION).exists():
            raise StorageError(f"{self.path} holds no {BISECTION}; name the folder of a bisection")
        return documents.read(self.path / BISECTION, Bisection)

    def write(self, bisection: Bisection) -> None:
        (self.path / CHECKSUMS).unlink(missing_ok=True)
        write_atomically(self.path / BISECTION, documents.encode(replace(bisection, folder=None)))

    def seal(self, bisection: Bisection) -> Bisection:
        """Gives it back as it is printed. Inner folders that it does not name are set aside."""
        self.write(bisection)
        self._set_aside_all_but([race.folder for race in bisection.races])
        self._write_checksums()
        return replace(bisection, folder=self.shown_path)

"""A suite's folder."""

import contextlib
import hashlib
from dataclasses import dataclass
from pathlib import Path

import msgspec

from csperf.model.errors import StorageError
from csperf.model.suite import Member, Suite
from csperf.store import documents
from csperf.store.checksums import CHECKSUMS
from csperf.store.files import write_atomically
from csperf.store.resumable import ResumableFolder

SUITE = "suite.json"


@dataclass(frozen=True)
class SuiteFolder(ResumableFolder):
    """Each member is noted in `progress` as it ends; suite.json gathers the notes when sealed."""

    command = "suite"
    pieces = "benchmarks"

    def read(self) -> Suite:
        if not (self.path / SUITE).exists():
            raise StorageError(f"{self.path} holds no {SUITE}; name the folder of a suite")
        return documents.read(self.path / SUITE, Suite)

    def begin(self, suite: Suite) -> None:
        (self.path / CHECKSUMS).unlink(missing_ok=True)
        write_atomically(self.path / SUITE, documents.encode(suite))

    def note(self, member: Member) -> None:
        write_atomically(self._note(member.name), msgspec.json.encode(member))

    def noted(self, name: str) -> Member | None:
        with contextlib.suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode(self._note(name).read_bytes(), type=Member)
        return None

    def forget(self, name: str) -> None:
        self._note(name).unlink(missing_ok=True)

    def members(self, suite: Suite) -> list[Member]:
        """As they stand now."""
        return [self.noted(member.name) or member for member in suite.members]

    def seal(self, suite: Suite) -> None:
        self._set_aside_all_but(member.folder for member in suite.members)
        self.begin(suite)
        self._write_checksums()

    def _note(self, name: str) -> Path:
        return self.progress / f"{hashlib.sha256(name.encode()).hexdigest()[:24]}.json"

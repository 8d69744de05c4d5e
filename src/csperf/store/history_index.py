"""Remembers what was read from each saved result. It is only a cache, so no fault of it matters."""

import contextlib
import os
import sqlite3
import time
import zlib
from collections.abc import Sequence
from pathlib import Path

import msgspec

from csperf.model.observation import Observation
from csperf.model.version import VERSION
from csperf.store.sealed import Stamp, stamp_of

_Entry = tuple[list[Stamp], list[Observation]]

_TABLE = """CREATE TABLE IF NOT EXISTS results
    (path BLOB, reading TEXT, written REAL, entry BLOB, PRIMARY KEY (path, reading))"""
_KEPT_FOR_S = 90 * 86400
_BATCH = 500
_PATIENCE_S = 2
_CHECK_BYTES = 4


class HistoryIndex:
    """`reading` tells apart the ways to read one result, such as for other metrics."""

    def __init__(self, file: Path, reading: str) -> None:
        self._file, self._reading = file, f"{VERSION} {Observation.__struct_fields__} {reading}"
        self._decoder = msgspec.msgpack.Decoder(_Entry)
        self._unwritten: list[tuple[bytes, str, float, bytes]] = []
        self._has_written = False
        self._database: sqlite3.Connection | None = None
        try:
            file.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(file, timeout=_PATIENCE_S)
            self._database.execute("PRAGMA synchronous = OFF")
            self._database.execute(_TABLE)
        except (OSError, sqlite3.Error) as error:
            self._give_up(error)

    def find(self, path: str) -> list[Observation] | None:
        """By its absolute path. None unless each file that was read is as it was."""
        if self._database is None:
            return None
        try:
            row = self._database.execute(
                "SELECT entry FROM results WHERE path = ? AND reading = ?",
                (os.fsencode(path), self._reading),
            ).fetchone()
            # SQLite does not notice a changed byte within a value.
            if row is None or row[0][:_CHECK_BYTES] != _check(entry := row[0][_CHECK_BYTES:]):
                return None
            stamps, observations = self._decoder.decode(entry)
            for stamp in stamps:
                if stamp != stamp_of(stamp[0], os.stat(f"{path}/{stamp[0]}" if stamp[0] else path)):
                    return None
        except sqlite3.Error as error:
            self._give_up(error)
            return None
        except (OSError, ValueError, TypeError, msgspec.DecodeError):
            return None
        return observations

    def add(self, path: str, stamps: Sequence[Stamp], observations: Sequence[Observation]) -> None:
        """The stamp of a result that is one file has no name."""
        with contextlib.suppress(UnicodeError):
            entry = msgspec.msgpack.encode((stamps, observations))
            row = os.fsencode(path), self._reading, time.time(), _check(entry) + entry
            self._unwritten.append(row)
        if len(self._unwritten) >= _BATCH:
            self._write()

    def close(self) -> None:
        self._write()
        if self._database:
            self._database.close()

    def _write(self) -> None:
        rows, self._unwritten = self._unwritten, []
        if self._database is None or not rows:
            return
        try:
            with self._database as database:
                if not self._has_written:
                    expired = time.time() - _KEPT_FOR_S
                    database.execute("DELETE FROM results WHERE written < ?", (expired,))
                database.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?, ?)", rows)
            self._has_written = True
        except sqlite3.Error as error:
            self._give_up(error)

    def _give_up(self, error: Exception) -> None:
        """A damaged file is removed, so that the next call starts afresh. A busy one is left."""
        if self._database:
            self._database.close()
        self._database = None
        if type(error) is sqlite3.DatabaseError:
            with contextlib.suppress(OSError):
                self._file.unlink()


def _check(entry: bytes) -> bytes:
    return zlib.crc32(entry).to_bytes(_CHECK_BYTES)

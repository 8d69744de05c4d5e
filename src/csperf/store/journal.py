"""What a folder holds while it is being measured, in case csperf is killed outright."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from csperf.model.criteria import Criteria, OutputRules
from csperf.model.errors import StorageError
from csperf.model.launch import Launch, Output
from csperf.model.record import Count, Record
from csperf.model.run_record import Run
from csperf.store.checksums import CHECKSUMS
from csperf.store.files import reason
from csperf.store.folder import Folder
from csperf.store.json_text import to_json

LAUNCHES = "launches.partial.jsonl"
RUN_NOTES = "run.partial.jsonl"
OUTLINE = "comparison.partial.jsonl"
FILES = (LAUNCHES, RUN_NOTES, OUTLINE)

Line = TypeVar("Line")


class RunNote(Record, frozen=True, kw_only=True, omit_defaults=True):
    """All but the launches. A `run` replaces the last one, and `outputs` add to the earlier.

    `demoted` are the positions of trials that became warm-ups.
    """

    run: Run | None = None
    is_traced: bool = False
    outputs: Sequence[Output] = ()
    demoted: Sequence[Count] = ()


class Outline(Record, frozen=True, kw_only=True):
    """A comparison before its first round. `axes` are by variant, in order."""

    tool_version: str
    name: str
    started_utc: str
    seed: Count
    criteria: Criteria
    output_rules: OutputRules
    axes: dict[str, dict[str, str]]
    matches: tuple[tuple[str, str], ...]


class Journal:
    """Each line is written at once. On a full disk it waits, so that the files have no gaps."""

    def __init__(self, folder: Folder) -> None:
        self._folder = folder
        self._encoder = msgspec.json.Encoder()
        self._notes, self._launches = bytearray(), bytearray()

    def note(self, note: RunNote) -> None:
        self._notes += to_json(note, indent=0)
        self._write()

    def add(self, launch: Launch) -> None:
        self._encoder.encode_into(launch, self._launches, -1)
        self._launches += b"\n"
        self._write()

    def _write(self) -> None:
        try:
            # Notes go first, since a launch refers to its outputs.
            while self._notes:
                del self._notes[: os.write(self._folder.stream(RUN_NOTES), self._notes)]
            while self._launches:
                del self._launches[: os.write(self._folder.stream(LAUNCHES), self._launches)]
        except OSError:  # a full disk must not cost us the sample
            pass


def write_outline(folder: Folder, outline: Outline) -> None:
    with contextlib.suppress(OSError):
        folder.write(OUTLINE, to_json(outline, indent=0))


class Journalled(Record, frozen=True):
    """`run` lacks the launches and outputs. It is None if csperf 0.3 wrote the journal."""

    run: Run | None
    is_traced: bool
    outputs: tuple[Output, ...]
    launches: tuple[Launch, ...]


def is_unsealed(folder: Path) -> bool:
    """Whether csperf was killed while it wrote a run or a comparison there, or is still at it."""
    has_journal = any((folder / file).exists() for file in FILES)
    return has_journal and not (folder / CHECKSUMS).exists()


def read_journal(folder: Path) -> Journalled:
    # In this order, a journal that is still growing has every output that its launches name.
    launches = list(read_lines(folder / LAUNCHES, Launch))
    notes = list(read_lines(folder / RUN_NOTES, RunNote))
    demoted = {position for note in notes for position in note.demoted}
    last = next((note for note in reversed(notes) if note.run), RunNote())
    return Journalled(
        last.run,
        last.is_traced,
        tuple(output for note in notes for output in note.outputs),
        tuple(
            msgspec.structs.replace(x, role="warmup", demoted=True) if at in demoted else x
            for at, x in enumerate(launches)
        ),
    )


def read_outline(folder: Path) -> Outline | None:
    return next(read_lines(folder / OUTLINE, Outline), None)


def read_lines(file: Path, kind: type[Line]) -> Iterator[Line]:
    """A last line with no line break was cut short, and is left out."""
    if not file.is_file():
        return
    decoder, number = msgspec.json.Decoder(kind), 0
    try:
        with file.open("rb") as stream:
            for line in stream:
                number += 1
                if line.endswith(b"\n"):
                    yield decoder.decode(line)
    except OSError as error:
        raise StorageError(f"cannot read {file}: {reason(error)}; check the path") from None
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        raise StorageError(
            f"{file} is damaged in line {number} ({error}); fetch it again"
        ) from None

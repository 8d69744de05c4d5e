"""Writes a folder's SHA256SUMS, and checks it."""

import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from csperf.store.files import file_sha256, reason, write_atomically

CHECKSUMS = "SHA256SUMS"
_LINE = rb"(\\?)([0-9a-f]{64}) [ *](.+?)\r?"
_ESCAPES = {b"\\\\": b"\\", b"\\n": b"\n", b"\\r": b"\r"}


def write_checksums(folder: Path, left_out: Collection[str] = ()) -> None:
    """`left_out` names files or directories at its top."""
    lines = bytearray()
    for top in map(folder.joinpath, sorted(set(os.listdir(folder)) - {CHECKSUMS, *left_out})):
        for file in sorted(top.rglob("*")) if top.is_dir() else [top]:
            if file.is_file():
                name = os.fsencode(file.relative_to(folder))
                escaped = name.replace(b"\\", b"\\\\").replace(b"\n", b"\\n").replace(b"\r", b"\\r")
                lines += (
                    b"\\" * (escaped != name) + f"{file_sha256(file)}  ".encode() + escaped + b"\n"
                )
    write_atomically(folder / CHECKSUMS, bytes(lines))


def checksum_faults(folder: Path) -> Iterator[tuple[str, str]]:
    """Each file at fault, with what is wrong. Only files inside the folder are ever read."""
    present = {
        str(p.relative_to(folder)): p for p in folder.rglob("*") if p.is_symlink() or not p.is_dir()
    }
    if CHECKSUMS not in present or not present.pop(CHECKSUMS).is_file():
        yield CHECKSUMS, "is missing"
        return
    for number, line in enumerate((folder / CHECKSUMS).read_bytes().rstrip(b"\n").split(b"\n"), 1):
        if not (match := re.fullmatch(_LINE, line)):
            yield CHECKSUMS, f"line {number} is not a checksum"
            continue
        name = os.fsdecode(
            re.sub(rb"\\[\\nr]", lambda m: _ESCAPES[m[0]], match[3]) if match[1] else match[3]
        )
        path = present.pop(name, None)
        try:
            if path is None or path.is_symlink() or not path.is_file():
                yield name, "is missing"
            elif file_sha256(path) != match[2].decode():
                yield name, "does not match its checksum"
        except OSError as error:
            yield name, f"cannot be read: {reason(error)}"
    yield from ((name, f"is not listed in {CHECKSUMS}") for name in sorted(present))

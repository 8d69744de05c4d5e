"""Moves a program's code to other pages of memory.

A file stays in the pages into which it was first read or written, and the code runs slower in a few
of those. One of two copies of a program can so be 15% slower for as long as both stay cached.
"""

import contextlib
import mmap
import os
import random
import re
import resource
import shutil
import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path

# The kernel drops no part of a large page, so a range must hold whole ones.
_LARGE_PAGE_BYTES = 2 << 20
_MOST_BYTES = 256 << 20
# The kernel may read no more than this for one piece of advice.
_READ_AHEAD_BYTES = 128 << 10
_MOST_PAGES_HELD = 500
_LOADED_SEGMENT = 1
_EXECUTABLE_MAPPING = re.compile(rb"^\S+ ..x. \S+ \S+ \d+ +(/.*)$", re.MULTILINE)


def read_afresh(path: str) -> bool:
    """Whether it moved. Nothing does on tmpfs, nor do pages that a process has mapped."""
    try:
        with open(path, "rb", buffering=0) as file:
            descriptor = file.fileno()
            size = os.fstat(descriptor).st_size
            length = min(_loaded_length(descriptor) or size, _MOST_BYTES)
            length += -length % _LARGE_PAGE_BYTES
            with contextlib.suppress(OSError):  # a read-only file system may refuse it
                os.fdatasync(descriptor)
            os.posix_fadvise(descriptor, 0, length, os.POSIX_FADV_DONTNEED)
            with _other_pages():
                has_left = _first_page_is_read(descriptor)
                _read_into_small_pages(descriptor, min(length, size))
                return has_left
    except (OSError, ValueError):
        return False


def replace_with_copy(path: str) -> bool:
    """For a file of csperf's own, since it gets another inode. This works on tmpfs too."""
    try:
        descriptor, copy = tempfile.mkstemp(dir=os.path.dirname(path))
    except OSError:
        return False
    try:
        os.close(descriptor)
        with _other_pages():
            shutil.copy2(path, copy)
        os.replace(copy, path)
    except OSError:
        return False
    finally:
        Path(copy).unlink(missing_ok=True)
    read_afresh(path)  # on a disk, a write takes large pages
    return True


def mapped_code(pid: int) -> list[str]:
    """The files that the process can execute: its program, libraries and modules."""
    try:
        mappings = Path(f"/proc/{pid}/maps").read_bytes()
    except OSError:
        return []
    paths = dict.fromkeys(map(os.fsdecode, _EXECUTABLE_MAPPING.findall(mappings)))
    return list(filter(os.path.isfile, paths))


@contextlib.contextmanager
def _other_pages() -> Iterator[None]:
    """The kernel would hand the pages just freed straight back, so some are taken meanwhile."""
    held = random.randint(1, _MOST_PAGES_HELD) * mmap.PAGESIZE
    with mmap.mmap(-1, held, mmap.MAP_PRIVATE | mmap.MAP_POPULATE):
        yield


def _first_page_is_read(descriptor: int) -> bool:
    """The kernel touches the page for us, so a file cut short gives an error and no SIGBUS."""
    with (
        mmap.mmap(descriptor, 1, mmap.MAP_PRIVATE, mmap.PROT_READ) as page,
        open(os.memfd_create("page"), "wb", buffering=0) as sink,
    ):
        before = _major_faults()
        sink.write(page)
        return _major_faults() > before


def _read_into_small_pages(descriptor: int, length: int) -> None:
    """A plain read would take large pages, and get the same few every time."""
    for start in range(0, length, _READ_AHEAD_BYTES):
        os.posix_fadvise(descriptor, start, _READ_AHEAD_BYTES, os.POSIX_FADV_WILLNEED)
    mmap.mmap(descriptor, length, mmap.MAP_PRIVATE | mmap.MAP_POPULATE, mmap.PROT_READ).close()


def _major_faults() -> int:
    return resource.getrusage(resource.RUSAGE_THREAD).ru_majflt


def _loaded_length(descriptor: int) -> int | None:
    """Of a 64-bit ELF file. What follows is debugging data, which can be most of it."""
    header = os.pread(descriptor, 64, 0)
    if not header.startswith(b"\x7fELF\x02"):
        return None
    try:
        start, size, count = struct.unpack_from("=32xQ14xHH", header)
        table = os.pread(descriptor, min(size * count, _LARGE_PAGE_BYTES), start)
        segments = (struct.unpack_from("=I4xQ16xQ", table, at * size) for at in range(count))
        ends = (offset + length for kind, offset, length in segments if kind == _LOADED_SEGMENT)
        return int(max(ends))
    except (struct.error, OverflowError, ValueError):
        return None

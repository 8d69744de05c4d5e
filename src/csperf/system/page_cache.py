"""Moves a program's code to other pages of memory.

A file stays in the pages into which it was first read, and where those lie decides what collides in
the CPU's caches. Two copies of one program can so differ by 5% for as long as both stay cached.
"""

import contextlib
import mmap
import os
import random

_CHUNK_BYTES = 1 << 20
# Code comes first in a file, and debugging data last.
_MOST_CHUNKS = 32
_MOST_PAGES_HELD = 500


def read_afresh(path: str) -> None:
    """It has no effect on tmpfs, or on pages that a running process has mapped."""
    with contextlib.suppress(OSError), open(path, "rb", buffering=0) as file:
        with contextlib.suppress(OSError):  # a read-only file system may refuse it
            os.fdatasync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        # The kernel would hand the same pages straight back, so some are taken from it meanwhile.
        held = random.randint(1, _MOST_PAGES_HELD) * mmap.PAGESIZE
        with mmap.mmap(-1, held, mmap.MAP_PRIVATE | mmap.MAP_POPULATE):
            chunk = bytearray(_CHUNK_BYTES)
            for _ in range(_MOST_CHUNKS):
                if not file.readinto(chunk):
                    return

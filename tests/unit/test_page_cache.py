"""Moving a file between pages of memory, with the real kernel."""

import ctypes
import mmap
import os
import shutil
import struct
import subprocess
import sys

import psutil
import pytest

from csperf.system.page_cache import mapped_code, read_afresh, replace_with_copy

from support.cli import wait_until

MIB = 1 << 20


@pytest.fixture
def program(on_disk):
    return shutil.copy(shutil.which("sleep"), on_disk)


def middle_frame(path):
    """That of its middle page. 0 for a user from whom the kernel hides it."""
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as pages:
        middle = len(pages) // 2
        pages[middle]  # maps it
        address = ctypes.addressof(ctypes.c_char.from_buffer(pages)) + middle
        with open("/proc/self/pagemap", "rb", buffering=0) as table:
            entry = os.pread(table.fileno(), 8, address // mmap.PAGESIZE * 8)
    return struct.unpack("Q", entry)[0] % 2**55


def bytes_read_from_disk():
    with open("/proc/thread-self/io") as counts:
        return int(dict(line.split(": ") for line in counts)["read_bytes"])


def test_a_file_moves_and_stays_the_same_file(program):
    def facts():
        found = os.stat(program)
        return found.st_ino, found.st_mtime_ns, found.st_ctime_ns, found.st_size

    before = facts()
    assert [read_afresh(program) for _ in range(3)] == [True] * 3
    assert facts() == before
    assert subprocess.run([program, "0"]).returncode == 0


@pytest.mark.parametrize("move", [read_afresh, replace_with_copy])
@pytest.mark.parametrize("size", [20_000, 8 * MIB])
def test_it_comes_to_many_different_pages(on_disk, move, size):
    path = on_disk / "code"
    path.write_bytes(bytes(size))
    if not middle_frame(path):
        pytest.skip("only root sees page frames")
    assert len({middle_frame(path) for _ in range(20)}) <= 2
    assert len({move(str(path)) and middle_frame(path) for _ in range(40)}) >= 10


def test_a_program_that_is_running_does_not_move(program):
    with subprocess.Popen([program, "60"]) as running:
        wait_until(lambda: psutil.Process(running.pid).status() == psutil.STATUS_SLEEPING)
        has_moved = read_afresh(program)
        running.kill()
    assert not has_moved


def test_what_is_not_loaded_is_not_read_and_the_rest_is_cached_again(program):
    with open(program, "ab") as file:
        file.write(b"debugging data\n" * (4 * MIB))
    before = bytes_read_from_disk()
    assert read_afresh(program)
    moved = bytes_read_from_disk()
    assert 0 < moved - before < 20 * MIB
    with open(program, "rb") as file:
        assert len(file.read(MIB)) == MIB
    assert bytes_read_from_disk() == moved


@pytest.mark.parametrize("content", [b"\x7fELF\x02", b"\x7fELF\x02" + b"\xff" * 200, b"text"])
def test_a_damaged_header_moves_the_whole_file(on_disk, content):
    (on_disk / "odd").write_bytes(content)
    assert read_afresh(str(on_disk / "odd"))


def test_what_cannot_move_is_said_not_to(in_memory, tmp_path):
    (tmp_path / "empty").touch()
    paths = shutil.copy(shutil.which("sleep"), in_memory), tmp_path / "empty", tmp_path / "absent"
    assert [read_afresh(str(path)) for path in paths] == [False] * 3


def test_a_copy_takes_the_place_of_a_file_on_tmpfs(in_memory):
    path = shutil.copy2(shutil.which("sleep"), in_memory)
    before = os.stat(path)
    assert replace_with_copy(path)
    after = os.stat(path)
    assert after.st_ino != before.st_ino
    assert (after.st_mode, after.st_mtime_ns) == (before.st_mode, before.st_mtime_ns)
    assert subprocess.run([path, "0"]).returncode == 0
    assert not replace_with_copy(str(in_memory / "absent"))
    assert os.listdir(in_memory) == ["sleep"]


def test_mapped_code_is_a_process_s_program_and_libraries():
    files = mapped_code(os.getpid())
    assert os.path.realpath(sys.executable) in files
    assert any("msgspec" in path for path in files)
    assert len(files) == len(set(files))
    assert mapped_code(2**30) == []

import os
import sys
import tempfile
from pathlib import Path

import hypothesis
import psutil
import pytest

from support.cli import Csperf
from support.needs import missing
from support.nvidia import StandInNvidia

hypothesis.settings.register_profile(
    "seeded", derandomize=True, deadline=None, max_examples=150, database=None
)
hypothesis.settings.load_profile("seeded")


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        for reason in filter(None, map(missing, marker.args)):
            (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


@pytest.fixture(scope="session", autouse=True)
def _private_caches(tmp_path_factory):
    """Keeps the tests out of the user's cache, and the user's settings out of the tests."""
    cache = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(cache))
        patch.setenv("PYTHONPYCACHEPREFIX", sys.pycache_prefix or str(cache / "bytecode"))
        for name in (
            "CC",
            "CXX",
            "C_COMPILER",
            "CXX_COMPILER",
            "CSPERF_BUILD_DIR",
            "NO_COLOR",
            "PYOPENCL_CTX",
            "PYTHONDONTWRITEBYTECODE",
        ):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(scope="session")
def nvidia(tmp_path_factory):
    return StandInNvidia(tmp_path_factory.mktemp("nvidia"))


@pytest.fixture
def csperf(tmp_path: Path):
    """The real command, run in an empty directory."""
    return Csperf(tmp_path)


def _file_system(path):
    mounts = [it for it in psutil.disk_partitions(all=True) if path.is_relative_to(it.mountpoint)]
    return max(reversed(mounts), key=lambda it: len(it.mountpoint)).fstype


@pytest.fixture
def on_disk(tmp_path):
    """A directory whose files can leave the page cache."""
    if _file_system(tmp_path) == "tmpfs":
        pytest.skip("the temporary directory is on tmpfs")
    return tmp_path


@pytest.fixture
def in_memory():
    """A directory on tmpfs, whose programs can run."""
    top = Path("/dev/shm")
    if _file_system(top) != "tmpfs" or os.statvfs(top).f_flag & os.ST_NOEXEC:
        pytest.skip("/dev/shm is no tmpfs that runs programs")
    with tempfile.TemporaryDirectory(dir=top) as directory:
        yield Path(directory)

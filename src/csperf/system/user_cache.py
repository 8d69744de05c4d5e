"""The user's cache, and another for PoCL and pyopencl, which fail where it is read-only."""

import atexit
import contextlib
import functools
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

_WRITTEN_BY_OPENCL = ("pocl/kcache", "pyopencl", "pytools")


def cache_home(environment: Mapping[str, str]) -> Path:
    home = environment.get("HOME") or os.path.expanduser("~")
    return Path(environment.get("XDG_CACHE_HOME") or os.path.join(home, ".cache")).absolute()


def csperf_cache() -> Path:
    """platformdirs takes 3 ms to import, so it is asked only if the variables are unusual."""
    if os.path.isabs(os.environ.get("XDG_CACHE_HOME") or os.environ.get("HOME", "")):
        return cache_home(os.environ) / "csperf"
    import platformdirs

    return platformdirs.user_cache_path("csperf")


def writable_cache(environment: Mapping[str, str]) -> dict[str, str]:
    """The variables to add; none if the cache can be written, or if no other can be made."""
    cache = cache_home(environment)
    if not all(_can_write(cache / name) for name in _WRITTEN_BY_OPENCL):
        with contextlib.suppress(OSError):
            return {"XDG_CACHE_HOME": _temporary_cache(cache)}
    return {}


def unwritable_pocl_cache(environment: Mapping[str, str]) -> Path | None:
    cache = Path(environment.get("POCL_CACHE_DIR") or cache_home(environment) / "pocl/kcache")
    return None if _can_write(cache.absolute()) else cache


def _can_write(directory: Path) -> bool:
    existing = next(path for path in (directory, *directory.parents) if os.path.exists(path))
    return existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)


@functools.cache
def _temporary_cache(original: Path) -> str:
    """It links to whatever else the original holds, which the program may want to read."""
    directory = tempfile.mkdtemp(prefix="csperf-cache-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    replaced = {name.partition("/")[0] for name in _WRITTEN_BY_OPENCL}
    with contextlib.suppress(OSError):
        for name in set(os.listdir(original)) - replaced:
            os.symlink(original / name, os.path.join(directory, name))
    return directory

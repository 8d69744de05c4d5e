"""Compiles the native parts into the user's cache, once for each source and compiler."""

import atexit
import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from csperf.model.errors import MissingError
from csperf.model.text import excerpt
from csperf.native.parts import NativePart
from csperf.system.user_cache import csperf_cache


def native_path(part: NativePart) -> Path:
    """The built part. Raises MissingError if no compiler here can build it."""
    problem = None
    for compiler in _compilers():
        built = _cache_directory() / _key(part, compiler) / part.file_name
        if built.is_file() and built.stat().st_size:
            return built
        try:
            return _build(part, compiler, built)
        except (OSError, MissingError) as error:
            problem = f"{compiler[0]} could not build {part.file_name}: {error}"
        # The cache may be read-only or full.
        try:
            return _build(part, compiler, _temporary_cache() / part.file_name)
        except (OSError, MissingError):
            continue
    from csperf.system.packages import install_command

    raise MissingError(
        problem or f"no C compiler was found; install one with `{install_command('gcc')}`"
    )


def _compilers() -> Iterator[list[str]]:
    # CC comes last: it is there to choose the workload's compiler, which may be an odd one.
    try:
        configured = shlex.split(os.environ.get("CC", ""))
    except ValueError:
        configured = []
    for command in (["cc"], ["gcc"], ["clang"], configured):
        if command and (path := shutil.which(command[0])):
            yield [path, *command[1:]]


def _key(part: NativePart, compiler: list[str]) -> str:
    binary = Path(compiler[0]).resolve()
    status = binary.stat()
    identity = (binary, status.st_size, status.st_mtime_ns, compiler, os.uname().machine, part)
    key = hashlib.sha256(ascii(identity).encode())
    for file in part.files():
        key.update(file.read_bytes())
    return key.hexdigest()[:20]


def _cache_directory() -> Path:
    chosen = os.environ.get("CSPERF_BUILD_DIR") or csperf_cache() / "native"
    directory = Path(chosen).absolute()
    existing = next(path for path in (directory, *directory.parents) if os.path.exists(path))
    # Loaders take lists of paths that are separated by colons.
    usable = ":" not in str(directory) and not os.statvfs(existing).f_flag & os.ST_NOEXEC
    return directory if usable and os.access(existing, os.X_OK) else _temporary_cache()


@functools.cache
def _temporary_cache() -> Path:
    directory = tempfile.mkdtemp(prefix="csperf-native-")
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    return Path(directory)


def _build(part: NativePart, compiler: list[str], built: Path) -> Path:
    built.parent.mkdir(parents=True, exist_ok=True)
    # Concurrent starts each build aside; the rename makes only whole files visible.
    with tempfile.TemporaryDirectory(dir=built.parent) as aside:
        output = Path(aside, part.file_name)
        for flags in part.flag_choices:
            result = subprocess.run(
                [*compiler, "-O2", *part.sources(), *flags, "-o", output],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                start_new_session=True,
                check=False,
            )
            if result.returncode == 0 and output.exists():
                return output.replace(built)
    raise MissingError(f"run `csperf doctor`{excerpt(result.stderr, 5, from_end=False)}")

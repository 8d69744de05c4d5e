"""Finds the programs and the libraries that a benchmark runs."""

import contextlib
import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Mapping, Sequence

from csperf.system.paths import which
from csperf.system.tools import PATIENCE_S
from csperf.workflows.project.files import is_elf

_LOADED = re.compile(r"^\s*(?:\S+ => )?(.*/.*) \(0x[0-9a-f]+\)$", re.MULTILINE)


def command_words(arguments: Sequence[str]) -> list[str]:
    """With the words inside a quoted script, and the values of options such as --in=FILE."""
    words = list(arguments)
    for argument in arguments:
        lexer = shlex.shlex(argument, posix=True, punctuation_chars=True)
        lexer.whitespace_split, lexer.commenters = True, ""
        with contextlib.suppress(ValueError):
            words += lexer
    words += [word.partition("=")[2] for word in words]
    return [word for word in dict.fromkeys(words) if word]


def named_files(words: Sequence[str], start: str, environment: Mapping[str, str]) -> list[str]:
    """The absolute path of each word that is a file, or a command on PATH."""

    def paths(word: str) -> Iterator[str | None]:
        yield os.path.join(start, word)
        yield None if "/" in word else which(word, start, environment)

    found = (path for word in words for path in paths(word) if path and os.path.isfile(path))
    return list(dict.fromkeys(map(os.path.abspath, found)))


def libraries(program: str, start: str, environment: Mapping[str, str]) -> list[str]:
    """The real paths of those that the loader would give it."""
    if not is_elf(program):
        return []
    listed = output_in({**environment, "LC_ALL": "C"}, start, which("ldd") or "ldd", program)
    return [os.path.realpath(os.path.join(start, path)) for path in _LOADED.findall(listed)]


def output_in(environment: Mapping[str, str], directory: str, *command: str) -> str:
    """With exactly these variables. Empty if it cannot be started, or hangs."""
    try:
        done = subprocess.run(
            command,
            env=environment,
            cwd=directory,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE_S,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired):
        return ""
    return os.fsdecode(done.stdout)

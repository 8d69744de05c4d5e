"""Looks in the user's own build for what would make its program other than its label says."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from csperf.build.openmp_pragmas import ignored_pragmas
from csperf.build.profile_faults import SILENCER, USE_FLAG, profile_fault
from csperf.build.sources import HOST_TYPES, source_type
from csperf.model.errors import BuildError
from csperf.model.record import Notice

_TRAIN_IN_SETUP = (
    "have --setup build with -fprofile-generate, run the program, and then build the same objects "
    "with -fprofile-use"
)
_STEERS_BUILDS = re.compile(r"\w*FLAGS|CC|CXX|FC")
_WORD = re.compile(r"""[^\s'";&|()]+""")
_WRITES_A_PROFILE = ((b".gcda\0", b"GCOV_PREFIX\0"), (b"__llvm_prf_cnts\0",))
_COMPILES = re.compile(
    r"(?<![\w.=])\w*(?:cc|\+\+|[cf]lang|fortran)(?:-[\d.]+)?\s|\$\{?(?:CC|CXX|FC)\b|\s-o\s"
)
_MOST_COMMANDS = 1000


def check_setup(
    command: str, environment: Mapping[str, str], said: bytes, directory: str
) -> list[Notice]:
    """Raises if it asked for a profile and may not have got one. `said` is all of its output."""
    if fault := profile_fault(said, _TRAIN_IN_SETUP):
        raise BuildError(fault)
    variables = [value for name, value in environment.items() if _STEERS_BUILDS.fullmatch(name)]
    given = " ".join((command, *variables))
    lines = os.fsdecode(said).replace("\\\n", " ").splitlines()
    # Only a line that compiles counts, and not one of `configure` that asks about a flag.
    compiling = [line for line in lines if re.search(r"(?:^|\s)-[co]\s", line)]
    for text in (given, *compiling):
        if flag := USE_FLAG.search(text):
            _require_evidence(flag, text, directory)
            break
    for text in filter(USE_FLAG.search, compiling):
        _refuse_silencers(text)
    # Each command by itself, since -fopenmp on the link alone enables nothing.
    own = (part for part in re.split(r"&&|(?<!\\)[;\n]", command) if _COMPILES.search(part))
    for text in [*own, *compiling][:_MOST_COMMANDS]:
        sources = _sources(_WORD.findall(text), directory)
        words = _WORD.findall(f"{given} {text}" if re.search("[$`]", text) else text)
        if ignored := ignored_pragmas(sources, words, directory, environment):
            return [ignored]
    return []


def require_uninstrumented(asked: Iterable[str], programs: Iterable[Path]) -> None:
    """`asked` are the command and its variables. make does not rebuild for new flags alone."""
    if not any(map(USE_FLAG.search, asked)):
        return
    for program in programs:
        data = program.read_bytes()
        if any(all(mark in data for mark in marks) for marks in _WRITES_A_PROFILE):
            raise BuildError(
                f"--setup asks for a profile, but left {program.name} instrumented; remove the "
                "objects and the program after the training run, or build again with `make -B`"
            )


def _require_evidence(flag: re.Match[str], text: str, directory: str) -> None:
    """The build may have sent its warnings elsewhere, so there must be a profile to be seen."""
    _refuse_silencers(text)
    place = os.path.join(directory, flag["path"] or "")
    if "$" in place or "`" in place or os.path.isfile(place):
        return
    # A relative path may start from any directory that the build enters.
    root = place if os.path.isabs(flag["path"] or "") else directory
    names = (name for _, _, names in os.walk(root) for name in names)
    own = os.path.basename(flag["path"] or "")
    if not any(name.endswith((".gcda", ".profdata")) or name == own for name in names):
        raise BuildError(
            f"--setup asks for {flag[0]} and leaves no profile, so the build may not be "
            f"profile-guided; {_TRAIN_IN_SETUP}, and keep the profile"
        )


def _refuse_silencers(text: str) -> None:
    words = (word.rpartition("FLAGS=")[2] for word in _WORD.findall(text))
    if silencer := next(filter(SILENCER.fullmatch, words), None):
        raise BuildError(
            f"--setup builds with a profile and with {silencer}, which would hide a missing or "
            "mismatched one; leave that flag out"
        )


def _sources(words: Sequence[str], directory: str) -> list[str]:
    named = (word for word in dict.fromkeys(words) if source_type(word) in HOST_TYPES)
    return [word for word in named if os.path.isfile(os.path.join(directory, word))]

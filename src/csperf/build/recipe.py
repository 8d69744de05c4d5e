"""The commands that turn sources into a program."""

import os
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from csperf.model.build import BuildStep, Compiler, KernelResources
from csperf.model.record import FOLDER_PLACEHOLDER, Notice, Record
from csperf.store.folder import slug

LOG = "build/compiler.log"
SOURCES = "build/sources"
RAW_PROFILES = "build/raw.profiles"


class TranslationUnit(Record, frozen=True):
    """`header_command` prints a Makefile rule of the source and its local headers.

    `assembly` stops short of the object.
    """

    step: BuildStep
    header_command: tuple[str, ...]
    assembly: BuildStep


class SeparateBuild(Record, frozen=True):
    """A build with one object for each source. The link's inputs start at `first_input`.

    With `prints_link`, `link` is a whole compiler. Given those flags, it keeps its objects and
    prints the command that links them.
    """

    units: tuple[TranslationUnit, ...]
    link: BuildStep
    first_input: int
    prints_link: tuple[str, ...] = ()


class Instrumented(Record, frozen=True):
    """The build whose runs write a profile. `merge` makes one file of LLVM's raw ones."""

    steps: tuple[BuildStep, ...]
    merge: BuildStep | None


@dataclass(frozen=True)
class Recipe:
    """`header_commands` print Makefile rules. `advise` turns a failure's text into a fix.

    Headers under `system_roots` are not saved. `resources` reads messages and listings, and may
    warn. `separately` is the same build as objects and a link, with no listings.
    """

    compilers: tuple[Compiler, ...]
    steps: tuple[BuildStep, ...]
    program: str
    header_commands: tuple[tuple[str, ...], ...]
    advise: Callable[[str], str | None]
    environment: tuple[tuple[str, str], ...] = ()
    system_roots: tuple[Path, ...] = ()
    resources: Callable[[str], Iterable[KernelResources | Notice]] | None = None
    separately: SeparateBuild | None = None
    # Files that the build needs and no header command lists. They are saved like headers.
    included: tuple[str, ...] = ()
    # Files that it does not need, but reads if they are there.
    also_read: tuple[str, ...] = ()
    is_cacheable: bool = True
    # Gets the folder of a finished build, and raises BuildError if that must not be used.
    check: Callable[[Path], None] | None = None
    # Is built and run first, for the profile that `steps` use.
    instrumented: Instrumented | None = None


def in_folder(file: str) -> str:
    return f"{FOLDER_PLACEHOLDER}/{file}"


def with_folder(command: Sequence[str], folder: Path) -> list[str]:
    """Fills in the placeholder, at the start of a word or of a flag's value."""
    pattern = re.compile(rf"^(-[\w-]+=)?{re.escape(FOLDER_PLACEHOLDER)}/")
    root = os.path.normpath(folder)
    return [pattern.sub(lambda match: f"{match[1] or ''}{root}/", word) for word in command]


def step(purpose: Literal["compile", "listing"], command: Sequence[str], output: str) -> BuildStep:
    return BuildStep(purpose, (*command, "-o", in_folder(output)), output)


def output_stems(sources: Sequence[str]) -> list[str]:
    """For each source, a distinct path in the folder to which an extension can be added."""
    stems: list[str] = []
    for source in sources:
        stem = f"build/{slug(os.path.splitext(os.path.basename(source))[0])}"
        taken = (*stems, SOURCES, LOG)
        stems.append(f"{stem}-{len(stems) + 1}" if stem in taken else stem)
    return stems

"""Says what of a project a benchmark runs, so that two builds can be told to be the same."""

import hashlib
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from csperf.build.elf import loaded_content
from csperf.model.project import Product
from csperf.workflows.project import files
from csperf.workflows.project.trees import BuildTree

_MOST_PRODUCTS = 200
_OF_THE_SYSTEM = ("/usr/bin/", "/bin/", "/usr/sbin/", "/sbin/", "/usr/lib/")
# These find the project's code through the directory in which they run.
_RUN_THE_DIRECTORY = ("python", "pypy", "cargo", "rustup", "go", "node", "julia", "java", "uv")


def products_of(
    tree: BuildTree, binaries: Sequence[str], named: Sequence[str]
) -> Iterator[Product]:
    """`binaries` are its programs and their libraries, and `named` the files in its command."""
    paths = list(dict.fromkeys((*binaries, *_made_for(tree, binaries, named))))
    for path in paths[:_MOST_PRODUCTS]:
        name = os.path.relpath(path, tree.top) if tree.holds(path) else "program"
        content = loaded_content(Path(path)) or Path(path).read_bytes()
        yield Product(name, hashlib.sha256(content.replace(os.fsencode(tree.top), b"")).hexdigest())


def foreign_program(tree: BuildTree, program: str, named: Sequence[str]) -> str | None:
    """Its name, if it was installed apart from the project, and is given none of its code."""
    real = os.path.realpath(program)
    is_general = real.startswith(_OF_THE_SYSTEM) or (
        os.path.basename(real).rstrip("0123456789.") in _RUN_THE_DIRECTORY
    )
    has_code = any(tree.holds(path) and not files.is_data(path) for path in named)
    return None if is_general or has_code or not files.is_elf(real) else os.path.basename(program)


def _made_for(tree: BuildTree, binaries: Sequence[str], named: Sequence[str]) -> Iterator[str]:
    """What the build made, as far as the program may load it or start it unseen."""
    made = [path for path in tree.made if os.path.isfile(path)]
    linked = [path for path in made if not path.endswith(".o") and files.is_elf(path)]
    yield from (path for path in made if path in named)
    if not binaries:
        held = (path for path in named if tree.paths and tree.set_up and tree.holds(path))
        yield from linked or made or held
        return
    texts = {text for path in binaries for text in _file_names_in(path)}
    for path in made:
        name = os.path.basename(path)
        may_be_opened = b"dlopen" in texts and ".so" in name and path in linked
        if may_be_opened or (
            os.fsencode(name) in texts and (path in linked or files.is_data(path))
        ):
            yield path


def _file_names_in(program: str) -> list[bytes]:
    """The last part of each of its strings that may be a path."""
    return re.findall(rb"[\w.+-]++(?=\0)", loaded_content(Path(program)) or b"")

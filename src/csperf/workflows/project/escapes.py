"""Refuses a variant that would run something from outside its own tree."""

import contextlib
import os
from collections.abc import Iterable, Mapping, Sequence

from csperf.model.errors import BuildError, MissingError
from csperf.model.plan import Plan
from csperf.system.paths import which
from csperf.targets.job import Job
from csperf.workflows.project import files
from csperf.workflows.project.paths import PathMap
from csperf.workflows.project.programs import command_words
from csperf.workflows.project.trees import BuildTree

_LARGEST_SCRIPT_BYTES = 1 << 20
# A file's time comes from a clock that may be a tick behind.
_CLOCK_TICK_S = 0.01


def require_own_command(
    asked: Plan, job: Job, tree: BuildTree, paths: PathMap, today: Mapping[str, str]
) -> None:
    """Each program that the command would take from the working tree must be in the tree too.

    Otherwise the search of PATH would go on, to some other program of that name.
    """
    start, line = paths.back(job.run_directory), " ".join(asked.arguments)
    for word in command_words(asked.arguments) if not asked.sources else ():
        command = None if "/" in word else which(word, start, today)
        if command and paths.leads_back(command):
            found = which(word, job.run_directory, job.environment)
            if not (found and tree.holds(found)):
                raise _absent(command, tree)
        path = os.path.join(start, word)
        is_program = os.path.isfile(path) and not files.is_data(path) and paths.leads_back(path)
        # A compiler that is being timed makes it, and so may --prepare or the script itself.
        may_be_made = asked.prepare or asked.shell or f"-o {word}" in line or "make " in line
        if is_program and not (may_be_made or os.path.exists(paths.path(path))):
            raise _absent(path, tree)


def require_own_files(used: Iterable[str], tree: BuildTree, paths: PathMap) -> None:
    """`used` are programs, libraries and sources."""
    for path in used:
        if paths.leads_back(path) or any(files.is_inside(path, link) for link in tree.links):
            name = os.path.relpath(paths.back(path), tree.contents.directory)
            raise MissingError(
                f"it would use {name} of the working tree, and not the one {tree.where}; build "
                "that with --setup, and reach it by a relative path or through $ORIGIN"
            )


def require_no_wrapper(named: Iterable[str], tree: BuildTree, paths: PathMap) -> None:
    for path in (path for path in named if files.is_code(path) and not tree.holds(path)):
        with contextlib.suppress(OSError, ValueError), open(path, "rb") as file:
            text = os.fsdecode(file.read(_LARGEST_SCRIPT_BYTES))
            if paths.of_code().text(text) != text:
                raise MissingError(
                    f"{path} names the working tree, so it would run the same code "
                    f"{tree.where}; give the command that it starts"
                )


class SharedOutputs:
    """Finds files that the builds of several trees wrote to one place outside them."""

    def __init__(self) -> None:
        self._trees: list[BuildTree] = []
        self._users: dict[str, set[BuildTree]] = {}

    def watch(self, tree: BuildTree) -> None:
        self._trees.append(tree)

    def require_none(self, used: Sequence[str], tree: BuildTree) -> None:
        own = os.path.dirname(tree.top)
        for path in (path for path in used if not files.is_inside(os.path.realpath(path), own)):
            users = self._users.setdefault(path, set())
            users.add(tree)
            writers = {other for other in self._trees if _wrote(other, path)}
            if len(sharing := writers and writers | users) > 1 and not _is_common(path, sharing):
                raise BuildError(
                    f"--setup wrote {path}, outside its own copy of the project, so the variants "
                    "would overwrite each other; build or install into a relative directory"
                )


def _is_common(path: str, trees: set[BuildTree]) -> bool:
    """Data that the same command writes at each commit, and that all of them then read."""
    is_data = os.path.isfile(path) and files.is_data(path) and not path.endswith(".pth")
    return is_data and len({tree.contents._replace(commit=None) for tree in trees}) == 1


def _wrote(tree: BuildTree, path: str) -> bool:
    done = tree.set_up
    with contextlib.suppress(OSError):
        return bool(done and done.began - _CLOCK_TICK_S <= os.stat(path).st_ctime <= done.ended)
    return False


def _absent(path: str, tree: BuildTree) -> MissingError:
    name = os.path.relpath(os.path.realpath(path), tree.contents.directory)
    fix = (
        f"if it is the benchmark, add --from-working-tree {name}; if a build makes it, add --setup"
    )
    if files.is_built(path):
        fix = "give --setup a command that builds it"
    return MissingError(f"{name} does not exist {tree.where}; {fix}")

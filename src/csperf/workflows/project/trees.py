"""One directory of the project, in which the command of --setup runs at most once."""

import contextlib
import functools
import os
import re
import shutil
import stat
import threading
import time
from collections.abc import Container, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from csperf.build.setup_output import check_setup
from csperf.model.errors import BuildError, CsperfError, StorageError
from csperf.model.record import Notice
from csperf.model.text import excerpt
from csperf.store.files import reason
from csperf.system.environment import secrets_of
from csperf.system.launcher import Invocation, Launcher
from csperf.targets.shell import SHELL
from csperf.workflows.project.copying import Copy
from csperf.workflows.project.files import (
    holds_build_settings,
    is_data,
    is_environment,
    is_inside,
    walk,
)
from csperf.workflows.project.paths import PathMap
from csperf.workflows.project.setup_command import only_prepares_data, require_no_editable_install
from csperf.workflows.project.working_tree import WorkingTree

LOG = "setup.log"
IN_THE_WORKING_TREE = "for the working tree"
# One __DATE__ and __TIME__ for every tree, so that equal builds give equal binaries.
_STARTED = str(int(time.time()))
_INSTALLS = re.compile(r"\b(?:install|sync|develop|ci)\b")
_LOOKS_MISSING = re.compile(
    rb"No such file|not found|No rule to make|[Cc]annot find|not exist|not a directory|"
    rb"load cache|no makefile found"
)
_LOOKS_ABSENT = re.compile(r"No such file|not found|No module named|cannot import|[Cc]annot find")


class Contents(NamedTuple):
    """All that decides what a tree holds. Variants that agree in it share one."""

    is_private: bool
    directory: str
    commit: str | None = None
    command: str | None = None
    variables: tuple[tuple[str, str], ...] = ()
    from_working_tree: tuple[str, ...] = ()
    # Where the project lay when a saved plan was made.
    former_top: str | None = None
    with_history: bool = False


class SetUp(NamedTuple):
    """What came of running the command. Files that it wrote are no older than `began`."""

    began: float
    ended: float
    time_ms: float
    warnings: tuple[Notice, ...] = ()


class BuildTree:
    """A private one lies below `scratch`. `where` names it in messages, as in "at main"."""

    def __init__(self, source: WorkingTree, contents: Contents, scratch: Path, where: str) -> None:
        self.source, self.contents, self.where = source, contents, where
        self._scratch = scratch
        self.top = source.top
        self.paths: PathMap | None = None
        if contents.is_private:
            self.top = str(scratch / (os.path.basename(source.top) or "project"))
            self.paths = PathMap(source.top, self.top, self._aliases())
        self.directory = self.in_tree(contents.directory)
        self.set_up: SetUp | None = None
        # The untracked files that it was given, from its top, and the paths that --setup wrote.
        self.data: list[str] = []
        self.made: list[str] = []
        # Untracked links of the working tree, which lead to the same place from every tree.
        self.links: list[str] = []
        self._copy: Copy | None = None
        # The data that came after the build.
        self._late: list[str] = []
        self.last_use = 0
        self._is_ready = False
        self._failure: CsperfError | None = None
        self._lock = threading.RLock()

    @functools.cached_property
    def source_state(self) -> str | None:
        """Of the working tree, if that is what --setup builds."""
        command = self.contents.command
        if command is None or self.contents.commit:
            return None
        is_built = self.paths or not only_prepares_data(command, self.directory)
        return self.source.state() if is_built else None

    def in_tree(self, path: str) -> str:
        return self.paths.path(path) if self.paths else path

    def holds(self, path: str) -> bool:
        """Whether it is a file of its own, also in ../build, and not an installed package."""
        real, root = os.path.realpath(path), str(self._scratch) if self.paths else self.top
        inside = (str(it) for it in Path(real).parents if is_inside(str(it), self.top))
        return is_inside(real, root) and not any(
            it != self.top and is_environment(it) for it in inside
        )

    def fill(self) -> None:
        """Any failure is kept for `make_ready`."""
        with self._lock:
            if self.paths and not (self._copy or self._failure):
                with self._keeping_failure():
                    self._fill(self.paths)

    def make_ready(self, log_folder: Path | None) -> None:
        with self._lock:
            self.fill()
            if not (self._is_ready or self._failure):
                with self._keeping_failure():
                    self._build(log_folder)
                    self._is_ready = True
            if self._failure:
                raise type(self._failure)(*self._failure.args)

    def absent_code(self, said: str) -> str | None:
        """An untracked file of the user's that this tree lacks, and that `said` seems to name."""
        lines = (line for line in said.splitlines() if _LOOKS_ABSENT.search(line))
        words = {word for line in lines for word in re.findall(r"\w+", line)}
        for name in self.source.untracked if self._copy and words else ():
            original = os.path.join(self.source.top, name)
            is_named = os.path.basename(name).partition(".")[0] in words
            if is_named and not (
                os.path.lexists(os.path.join(self.top, name)) or is_data(original)
            ):
                return os.path.relpath(original, self.contents.directory)
        return None

    def absent_settings(self) -> str | None:
        """An ignored file such as config.mk, which steers the user's build and not this one."""
        if not (self.set_up and self._copy):
            return None
        for name in filter(holds_build_settings, self.source.untracked):
            is_absent = not os.path.lexists(os.path.join(self.top, name)) or name in self._late
            if is_absent and name not in self.source.sources:
                return os.path.relpath(os.path.join(self.source.top, name), self.contents.directory)
        return None

    def count_as_ready(self) -> None:
        self._is_ready = True

    def remove(self) -> None:
        for directory in (self._scratch, f"{self._scratch}.links") if self.paths else ():
            shutil.rmtree(directory, ignore_errors=True)

    def _hint(self) -> str:
        """What a private tree may lack."""
        if self._copy and (empty := self._copy.empty_submodules):
            return f"the submodule {empty[0]} is empty, so run `git submodule update --init` first"
        return (
            "it ran in a clean copy, so it must configure too, and --from-working-tree must name "
            "any ignored, prebuilt or newer file that it needs"
        )

    def _aliases(self) -> dict[str, str]:
        aliases = {self.contents.former_top: self.top} if self.contents.former_top else {}
        # Every tree would build into the one directory.
        shared = dict(self.contents.variables).get("CARGO_TARGET_DIR") or os.environ.get(
            "CARGO_TARGET_DIR", ""
        )
        if os.path.isabs(shared) and not is_inside(os.path.realpath(shared), self.source.top):
            aliases[os.path.normpath(shared)] = os.path.join(self.top, "target")
        return aliases

    def _fill(self, paths: PathMap) -> Copy:
        contents, copy = self.contents, Copy(self.source, paths)
        copy.fill(contents.commit, contents.from_working_tree)
        os.makedirs(self.directory, exist_ok=True)
        if contents.command:
            copy.discard_stale_products(
                contents.command, self.directory, contents.from_working_tree
            )
        self._copy = copy
        return copy

    def _build(self, log_folder: Path | None) -> None:
        """Data comes after the build, since some of it may be what an earlier build made."""
        command = self.contents.command
        if command and self.paths:
            require_no_editable_install(self.paths.text(command), self.directory, self.top)
        said = self._run(command, log_folder) if command else None
        if said is not None and command and self._copy and self.paths:
            missing = self._copy.missing_data()
            if _INSTALLS.search(command):  # which would change the user's own environment
                missing = [it for it in missing if not is_environment(f"{self.source.top}/{it}")]
            said = self._run_with_data(command, missing, said, self.paths, log_folder)
        if said is not None:
            hint = f"; {self._hint()}" if self._copy and _LOOKS_MISSING.search(said) else ""
            kept = f"; all of its output is in {LOG}" if log_folder else ""
            raise BuildError(f"--setup failed {self.where}{hint}{kept}{excerpt(said)}")
        if self._copy:
            self._late = self._copy.missing_data()
            self._add_data(self._copy, self._late)

    def _run_with_data(
        self,
        command: str,
        missing: Sequence[str],
        said: bytes,
        paths: PathMap,
        log_folder: Path | None,
    ) -> bytes | None:
        """For as long as its failure names a file that it lacks.

        A large one is linked only once it is named, since the build could write through the link.
        """
        named: set[str] = set()
        while more := {it for it in missing if os.fsencode(os.path.basename(it)) in said} - named:
            named |= more
            self.remove()
            self.data, self.links = [], []
            self._add_data(self._fill(paths), missing, may_link=named)
            if (again := self._run(command, log_folder)) is None:
                return None
            said = again
            named.update(it for it in missing if os.path.lexists(os.path.join(self.top, it)))
        return said

    def _add_data(
        self, copy: Copy, names: Sequence[str], may_link: Container[str] | None = None
    ) -> None:
        copy.add_data(names, may_link)
        paths = (os.path.join(self.top, name) for name in names)
        outside = (path for path in paths if os.path.isdir(path) and not self.holds(path))
        self.links += (path for path in outside if not is_environment(path))
        self.data += (name for name in names if os.path.isfile(os.path.join(self.top, name)))

    def _run(self, command: str, log_folder: Path | None) -> bytes | None:
        """What it said, if it failed."""
        variables = dict(self.contents.variables)
        environment: Mapping[str, str] = os.environ | variables
        line = command
        if self.paths:
            environment = self.paths.environment(environment, self.directory)
            environment = {"SOURCE_DATE_EPOCH": _STARTED, **environment}
            line = self.paths.text(command)
        environment = {**environment, "PWD": self.directory}
        before, began = self._modified(), time.time()
        with contextlib.closing(Launcher()) as launcher:
            finished = launcher.run(
                Invocation(
                    SHELL, [SHELL, "-c", line], environment, self.directory, keep_all_output=True
                )
            )
        secrets = secrets_of(variables=variables.items(), commands=[[command]])
        streams = finished.stdout, finished.stderr
        said = secrets.in_output(b"".join(it.whole[:] if it.whole else it.kept for it in streams))
        if self.paths:
            said = os.fsencode(self.paths.back(os.fsdecode(said)))
        if log_folder:
            shown = "".join(f", {n}={secrets.in_variable(n, v)}" for n, v in variables.items())
            heading = f"$ {secrets.in_command(command)}  # {self.where}{shown}\n"
            with (log_folder / LOG).open("ab") as log:
                log.write(os.fsencode(heading) + said)
        if finished.outcome != "ok":
            return said
        ended, warnings = time.time(), check_setup(line, environment, said, self.directory)
        self.set_up = SetUp(began, ended, finished.usage.wall_ns / 1e6, tuple(warnings))
        self.made = [path for path, when in self._modified().items() if before.get(path) != when]
        return None

    def _modified(self) -> dict[str, int]:
        names = walk(self.top, with_builds=True) if self.paths else ()
        paths = (os.path.join(self.top, name) for name in names)
        found = ((path, os.lstat(path)) for path in paths)
        return {path: facts.st_mtime_ns for path, facts in found if stat.S_ISREG(facts.st_mode)}

    @contextlib.contextmanager
    def _keeping_failure(self) -> Iterator[None]:
        try:
            yield
        except CsperfError as failure:
            self._failure = failure
        except OSError as error:
            self._failure = StorageError(
                f"cannot copy {error.filename or self.source.top} for a private build: "
                f"{reason(error)}; check it, and the room in TMPDIR"
            )


def set_up_in_place(command: str, directory: str, log_folder: Path) -> None:
    """For a caller that decides by itself when the working tree is built."""
    contents = Contents(False, os.path.abspath(directory), command=command)
    BuildTree(WorkingTree(directory), contents, Path(), IN_THE_WORKING_TREE).make_ready(log_folder)

"""Fills a private copy of the project, from a commit or from the working tree."""

import contextlib
import functools
import itertools
import os
import re
import shutil
from collections.abc import Callable, Container, Iterable, Sequence
from pathlib import Path

from csperf.model.errors import MissingError, UsageError
from csperf.system.checkouts import Repository
from csperf.system.tools import tool_output
from csperf.workflows.project import files
from csperf.workflows.project.paths import PathMap
from csperf.workflows.project.programs import command_words
from csperf.workflows.project.working_tree import WorkingTree

# Larger data is linked. A copy is safer, since the program may write to it.
_LARGEST_COPY_BYTES, _MOST_COPIED_BYTES = 16 << 20, 256 << 20
_MOST_NEIGHBOURS = 2000
# Older than any source, so that a build which has a rule for such a file makes it again.
_LONG_AGO = (86400, 86400)
_MAKE_RULE = re.compile(r"^(?<!target:\n)([^#\s][^:=\n]*):[^=\n]*\n(?:#.*\n)*?#  recipe to", re.M)


class Copy:
    def __init__(self, source: WorkingTree, paths: PathMap) -> None:
        self._source, self._paths, self._top = source, paths, Path(paths.copy)
        # The submodules that this clone never fetched.
        self.empty_submodules: list[str] = []

    def fill(self, commit: str | None, from_working_tree: Sequence[str]) -> None:
        """`from_working_tree` are absolute paths."""
        self._top.mkdir(parents=True)
        if commit:
            repository = self._source.repository or Repository.at(self._source.top)
            self.empty_submodules = repository.check_out(commit, self._top)
        else:
            self._copy_sources()
        (self._top / self._source.prefix).mkdir(parents=True, exist_ok=True)
        for path in from_working_tree:
            self._take(path)
        self._redirect()
        self._link_neighbours()

    def discard_stale_products(self, command: str, directory: str, kept: Sequence[str]) -> None:
        """Those that only the makefile can tell from sources, and those that were committed."""
        for name in files.walk(str(self._top), with_builds=True):
            path = self._top / name
            if path.is_symlink() or any(files.is_inside(self._original(name), it) for it in kept):
                continue
            if path.name in ("CMakeCache.txt", ".rustc_info.json"):
                stale = files.is_build_directory(str(path.parent))
                shutil.rmtree(path.parent) if stale else path.unlink(missing_ok=True)
            elif path.is_file() and files.is_built(str(path)):
                os.utime(path, _LONG_AGO)
        for path in map(Path, self._make_targets(command, directory)):
            name = os.path.relpath(path, self._top)
            is_kept = any(files.is_inside(self._original(name), it) for it in kept)
            if is_kept or not files.is_inside(os.path.realpath(path), str(self._top)):
                continue
            if name in self._source.untracked:
                os.unlink(path)
            else:
                os.utime(path, _LONG_AGO)

    def missing_data(self) -> list[str]:
        """Untracked data, empty directories and environments, which the copy does not have."""
        return [
            name
            for name in self._source.untracked
            if not os.path.lexists(self._top / name) and files.is_data(self._original(name))
        ]

    def add_data(self, names: Iterable[str], may_link: Container[str] | None = None) -> None:
        """With `may_link`, any other file that is too large to copy is left out."""
        room = _MOST_COPIED_BYTES
        for name in names:
            original, copy = self._original(name), self._top / name
            # The old commit may have a file, or a link, where there is a directory today.
            if not files.is_inside(os.path.realpath(copy.parent), str(self._top)):
                continue
            with contextlib.suppress(NotADirectoryError, FileExistsError, FileNotFoundError):
                copy.parent.mkdir(parents=True, exist_ok=True)
                size = os.lstat(original).st_size
                if os.path.islink(original):
                    copy.symlink_to(self._paths.path(os.path.realpath(original)))
                elif os.path.isdir(original) and not files.is_environment(original):
                    copy.mkdir()
                elif _is_copied(original, min(room, _LARGEST_COPY_BYTES)):
                    room -= size
                    os.utime(shutil.copy(original, copy), _LONG_AGO)
                elif may_link is None or name in may_link or os.path.isdir(original):
                    copy.symlink_to(original)

    def _make_targets(self, command: str, directory: str) -> list[str]:
        """Of the makefiles in the directory, and in those that the command names."""
        if not re.search(r"\bg?make\b", command):
            return []
        words = (self._paths.text(it.removeprefix("-C")) for it in command_words([command]))
        places = {os.path.realpath(os.path.join(directory, word)) for word in (".", *words)}
        places = {it for it in places if os.path.isdir(it) and files.is_inside(it, str(self._top))}
        before = set(files.walk(str(self._top)))
        found = [path for place in places for path in _targets_in(place)]
        # Even to list its rules, make writes the files that it includes.
        for name in set(files.walk(str(self._top))) - before:
            if (self._top / name).is_file():
                (self._top / name).unlink()
        return [path for path in found if os.path.isfile(path)]

    def _original(self, name: str) -> str:
        return os.path.join(self._source.top, name)

    def _copy_sources(self) -> None:
        for name in self._source.sources:
            original = self._original(name)
            is_new = name not in self._source.tracked and not os.path.islink(original)
            if is_new and files.is_data(original) and not _is_copied(original, _LARGEST_COPY_BYTES):
                continue  # it is linked after the build
            self._copy(name)
        if self._source.repository:
            self._source.repository.copy_history(self._top)

    def _copy(self, name: str) -> None:
        original, copy = self._original(name), self._top / name
        if os.path.islink(original) or os.path.isfile(original):
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.unlink(missing_ok=True)
            shutil.copy2(original, copy, follow_symlinks=False)

    def _take(self, path: str) -> None:
        """A directory replaces the commit's own, so that it holds today's files and no others."""
        name, top = os.path.relpath(path, self._source.top), self._source.top
        if not os.path.lexists(path):
            raise MissingError(f"--from-working-tree {name} does not exist; check the path")
        if name == "." or not files.is_inside(path, top):
            raise UsageError(
                f"--from-working-tree takes a part of {top}, such as the benchmark's file; "
                f"{path} is none"
            )
        copy = self._top / name
        for parent in Path(name).parents[::-1]:  # never write through a link of the commit
            if (self._top / parent).is_symlink() or (self._top / parent).is_file():
                (self._top / parent).unlink()
        if copy.is_dir() and not copy.is_symlink():
            shutil.rmtree(copy)
        copy.unlink(missing_ok=True)
        if files.is_environment(path):
            self.add_data([name])
            return
        is_directory = os.path.isdir(path) and not os.path.islink(path)
        for each in files.walk(top, below=name) if is_directory else [name]:
            self._copy(each)

    def _redirect(self) -> None:
        """Points the links and the scripts that name the working tree at the copy."""
        changes: dict[str, Callable[[], None]] = {}
        for name in files.walk(str(self._top), with_builds=True):
            path = self._top / name
            if path.is_symlink():
                if target := self._new_target(name):
                    changes[name] = functools.partial(_relink, path, target)
            elif path.is_file() and (path.suffix == ".toml" or files.is_code(str(path))):
                content = path.read_bytes()
                if b"\0" not in content and self._paths.may_be_named_in(content):
                    text = os.fsdecode(content)
                    if (mapped := self._paths.of_code().literal(text)) != text:
                        changes[name] = functools.partial(_rewrite, path, mapped)
        if changes and (self._top / ".git").exists():  # these edits do not make the copy dirty
            own = Repository(str(self._top), "")
            clean = set(own.files("ls-files")) - set(own.files("diff", "--name-only"))
            if hidden := sorted(clean.intersection(changes)):
                own.git("update-index", "--assume-unchanged", "--", *hidden)
        for change in changes.values():
            change()

    def _new_target(self, name: str) -> str | None:
        """Of a link. None if it leads to the right place as it is."""
        written = os.readlink(self._top / name)
        target = os.path.normpath(os.path.join(os.path.dirname(self._original(name)), written))
        if not os.path.isabs(written) and files.is_inside(target, self._source.top):
            return None
        return None if (mapped := self._paths.path(target)) == written else mapped

    def _link_neighbours(self) -> None:
        """So that ../library is found from the copy too. An old ../build is not."""
        with contextlib.suppress(OSError), os.scandir(os.path.dirname(self._source.top)) as entries:
            for entry in itertools.islice(entries, _MOST_NEIGHBOURS):
                is_left_out = entry.name in (".git", self._top.name) or entry.name[:7] == "csperf-"
                if not (is_left_out or files.is_build_directory(entry.path)):
                    (self._top.parent / entry.name).symlink_to(self._paths.path(entry.path))


def _rewrite(path: Path, text: str) -> None:
    before = path.stat()
    path.chmod(before.st_mode | 0o200)
    path.write_bytes(os.fsencode(text))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def _relink(link: Path, target: str) -> None:
    link.unlink()
    link.symlink_to(target)


def _is_copied(path: str, most_bytes: int) -> bool:
    return os.path.isfile(path) and os.access(path, os.R_OK) and os.path.getsize(path) <= most_bytes


def _targets_in(directory: str) -> list[str]:
    """The files that the makefile has a recipe for. Autotools' rules would remake the makefile."""
    if any(os.path.exists(os.path.join(directory, it)) for it in ("Makefile.in", "CMakeFiles")):
        return []
    rules = tool_output("sh", "-c", "make -pqk .DEFAULT; true", cwd=directory) or ""
    paths = (os.path.normpath(os.path.join(directory, it)) for it in _MAKE_RULE.findall(rules))
    return [it for it in paths if not it.lower().endswith("makefile")]

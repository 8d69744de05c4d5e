"""The user's own directory, in a git repository or not. It is only ever read."""

import contextlib
import functools
import hashlib
import itertools
import os
from pathlib import Path

from csperf.model.errors import MissingError, StorageError
from csperf.store.files import file_sha256
from csperf.system.checkouts import Repository
from csperf.workflows.project.files import (
    is_build_directory,
    is_built,
    is_code,
    leads_to_sources,
    walk,
)

_MOST_FILES_WITHOUT_GIT = 50_000
_MOST_FILES_HASHED = 10_000


class WorkingTree:
    """`top` is a real path, and `prefix` leads from there to the user's directory.

    A directory that its repository ignores is a project of its own, unless it is a build directory
    or is wanted `with_history`.
    """

    def __init__(self, directory: str, with_history: bool = False) -> None:
        self.repository: Repository | None = None
        self.top, self.prefix = os.path.realpath(directory), ""
        with contextlib.suppress(MissingError):
            found = Repository.at(directory)
            is_part = with_history or not found.prefix or is_build_directory(self.top)
            if found.find_commit("HEAD") and (is_part or not found.is_ignored(found.prefix)):
                self.repository = found
                self.top, self.prefix = os.path.realpath(found.top), found.prefix

    @functools.cached_property
    def tracked(self) -> frozenset[str]:
        listing = ("ls-files", "--cached", "--recurse-submodules")
        return frozenset(self.repository.files(*listing) if self.repository else ())

    @functools.cached_property
    def untracked(self) -> list[str]:
        """Also those that git ignores, but none in a build directory."""
        most = None if self.repository else _MOST_FILES_WITHOUT_GIT
        found = [
            name for name in itertools.islice(walk(self.top), most) if name not in self.tracked
        ]
        if len(found) == most:
            raise StorageError(
                f"{self.top} has over {most:,} files, too many to copy for each build; run csperf "
                "in the project's own directory"
            )
        return found

    @functools.cached_property
    def sources(self) -> list[str]:
        """What a clean build starts from: tracked files, and new ones that no compiler wrote."""
        new = self.untracked
        if self.repository:
            listed = frozenset(_not_ignored(self.repository))
            new = [name for name in new if name in listed]
        paths = ((name, os.path.join(self.top, name)) for name in new)
        return sorted(self.tracked) + [
            name
            for name, path in paths
            if not is_built(path) and (os.path.islink(path) or not os.path.isdir(path))
        ]

    def new_files(self) -> list[str]:
        """Untracked and not ignored. Outside a repository, only the first ones."""
        if self.repository is None:
            return list(itertools.islice(walk(self.top), _MOST_FILES_HASHED))
        is_walked = functools.cache(functools.partial(leads_to_sources, self.top))
        return [it for it in _not_ignored(self.repository) if is_walked(os.path.dirname(it))]

    def state(self) -> str | None:
        """A hash that changes with the commit, and with any edit of a tracked file or of code.

        None for a directory that is too large to be a project.
        """
        whole, names = hashlib.sha256(), self.new_files()
        if repository := self.repository:
            changes = ("diff", "--no-ext-diff", "--binary", "--submodule=diff", "HEAD")
            whole.update(os.fsencode(repository.commit("HEAD") + repository.git(*changes)))
        if len(names) >= _MOST_FILES_HASHED and not repository:
            return None
        for name in names:
            with contextlib.suppress(OSError):
                if is_code(path := os.path.join(self.top, name)) and os.path.isfile(path):
                    whole.update(os.fsencode(f"{name}\0{file_sha256(Path(path))}"))
        return whole.hexdigest()


def state_of_commit(commit: str) -> str:
    """That of a working tree with no edits and no new code."""
    return hashlib.sha256(os.fsencode(commit)).hexdigest()


def _not_ignored(repository: Repository) -> list[str]:
    """Its untracked files, with those of the repositories inside it."""
    names = repository.files("ls-files", "--others", "--exclude-standard")
    submodules = (
        entry.partition("\t")[2] + "/"
        for entry in repository.files("ls-tree", "-r", "-d", "HEAD")
        if entry.startswith("160000")
    )
    for inner in [*(name for name in names if name.endswith("/")), *submodules]:
        if os.path.exists(os.path.join(repository.top, inner, ".git")):
            nested = Repository(os.path.join(repository.top, inner), "")
            names += (inner + name for name in _not_ignored(nested))
    return names

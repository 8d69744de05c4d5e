"""Copies of a git repository, made without touching it."""

import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from csperf.model.errors import MissingError
from csperf.system.tools import tool_output

# Inside a hook these would aim every command at the user's own repository.
HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_PREFIX")
_PATIENCE_S = 600
_SUBMODULE_MODE = "160000"


@dataclass(frozen=True)
class Repository:
    """`prefix` leads from its top to the user's directory."""

    top: str
    prefix: str

    @classmethod
    def at(cls, directory: str) -> "Repository":
        found = _git(directory, "rev-parse", "--show-toplevel", "--show-prefix")
        if found is None:
            raise MissingError("measuring a commit needs git and a repository; run it inside one")
        return cls(*found.split("\n")[:2])

    def commit(self, reference: str) -> str:
        if (found := self.find_commit(reference)) is None:
            raise MissingError(self._why_no_commit(reference))
        return found

    def _why_no_commit(self, reference: str) -> str:
        if ".." in reference:
            start = reference.partition("..")[0] or "HEAD"
            return (
                f"{reference} is a range, and not a commit; give `--against {start}`, or search "
                f"the range with `csperf bisect {reference.replace('...', '..')}`"
            )
        remote, _, branch = reference.partition("/")
        if self.git("rev-parse", "--is-shallow-repository").strip() == "true":
            fix = "this clone is shallow, so run `git fetch --unshallow`, or fetch that commit"
        elif branch and remote in self.git("remote").split():
            fix = f"run `git fetch {remote}`, or check its name"
        else:
            fix = "check its name, as with `git log` or `git branch --all`"
        return f"{reference} names no commit here; {fix}"

    def find_commit(self, reference: str) -> str | None:
        asked = ("rev-parse", "--verify", "--end-of-options", f"{reference}^{{commit}}")
        found = _git(os.path.join(self.top, self.prefix), *asked)
        return found and found.strip()

    def git(self, *arguments: str) -> str:
        """Its output, when it is run at the top."""
        return _required(self.top, *arguments)

    def files(self, *arguments: str) -> list[str]:
        """For a command that lists paths. None of them, if it fails."""
        command, *rest = arguments
        return [name for name in (_git(self.top, command, "-z", *rest) or "").split("\0") if name]

    def is_ignored(self, path: str) -> bool:
        return _git(self.top, "check-ignore", "--quiet", "--", path) is not None

    def other_worktrees(self) -> list[str]:
        """Their real paths."""
        lines = (_git(self.top, "worktree", "list", "--porcelain") or "").splitlines()
        listed = (it.removeprefix("worktree ") for it in lines if it.startswith("worktree "))
        return [it for it in map(os.path.realpath, listed) if it != os.path.realpath(self.top)]

    def check_out(self, commit: str, destination: Path) -> list[str]:
        """With its submodules. Returns the paths of those that this clone never fetched."""
        return list(_check_out(_common_directory(self.top), self.top, commit, destination))

    def copy_history(self, destination: Path) -> None:
        """Makes a copy of the working tree a repository at the same HEAD, and writes no file."""
        _borrow(_common_directory(self.top), destination)
        head = self.commit("HEAD")
        branch = _git(self.top, "symbolic-ref", "--quiet", "HEAD")
        (destination / ".git/HEAD").write_bytes(os.fsencode(f"ref: {branch}" if branch else head))
        _required(str(destination), "read-tree", head)
        for path, _ in _submodules(destination, head):
            if os.path.exists(os.path.join(self.top, path, ".git")):
                Repository(os.path.join(self.top, path), "").copy_history(destination / path)
            (destination / path).mkdir(parents=True, exist_ok=True)


def _check_out(store: str, work_tree: str, commit: str, destination: Path) -> Iterator[str]:
    """`store` is the git directory that has the commit, and `work_tree` is where it is in use."""
    _borrow(store, destination)
    quietly = ("-c", "core.hooksPath=/dev/null", "-c", f"lfs.storage={store}/lfs")
    _require_whole(store, destination, commit)
    _required(str(destination), *quietly, "checkout", "-q", "--no-recurse-submodules", commit)
    for path, wanted in _submodules(destination, commit):
        in_use = os.path.join(work_tree, path)
        stores = [it for it in _stores(store, in_use, _name(destination, path)) if _is_store(it)]
        having = (it for it in (*stores, *_all_stores(store)) if _has(it, wanted))
        if found := next(having, None):
            inner = _check_out(found, in_use, wanted, destination / path)
            yield from (f"{path}/{name}" for name in inner)
        elif stores:
            raise MissingError(
                f"{commit[:12]} needs the submodule {path} at {wanted[:12]}, which this clone "
                f"lacks; run `git fetch origin {wanted}` in that submodule"
            )
        else:
            yield path


def _require_whole(store: str, borrower: Path, commit: str) -> None:
    """git would check out what a partial clone has, and report success. A fetch would change it."""
    if not any(Path(store, "objects/pack").glob("*.promisor")):
        return
    listed = _git(str(borrower), "rev-list", "--objects", "--no-walk", "--missing=print", commit)
    if listed is None or "\n?" in listed:
        raise MissingError(
            f"this partial clone lacks files of {commit[:12]}; fetch them with `git archive "
            f"{commit[:12]} > /dev/null`, or clone without --filter"
        )


def _borrow(store: str, destination: Path) -> None:
    """Borrowing the objects copies nothing, and works from a shallow clone too."""
    destination.mkdir(parents=True, exist_ok=True)
    hashes = _in_store(store, "rev-parse", "--show-object-format") or "sha1"
    _required(str(destination), "init", "-q", "--template=", f"--object-format={hashes.strip()}")
    own = destination / ".git"
    (own / "objects/info").mkdir(parents=True, exist_ok=True)
    (own / "objects/info/alternates").write_bytes(os.fsencode(f"{store}/objects\n"))
    if os.path.exists(f"{store}/shallow"):
        shutil.copy(f"{store}/shallow", own)
    # A build may ask `git describe` for its version.
    listing = ("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags", "refs/heads")
    (own / "packed-refs").write_bytes(os.fsencode(_in_store(store, *listing) or ""))


def _submodules(checkout: Path, commit: str) -> Iterator[tuple[str, str]]:
    """Each one's path and commit."""
    for entry in _required(str(checkout), "ls-tree", "-r", "-d", "-z", commit).split("\0"):
        if entry.startswith(_SUBMODULE_MODE):
            facts, _, path = entry.partition("\t")
            yield path, facts.split()[2]


def _name(checkout: Path, path: str) -> str:
    """A submodule's objects are kept under its name, which outlasts a move."""
    asked = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    entries = (entry.partition("\n") for entry in (_git(str(checkout), *asked) or "").split("\0"))
    names = (key for key, _, value in entries if value == path)
    return next(names, path).removeprefix("submodule.").removesuffix(".path")


def _stores(store: str, in_use: str, name: str) -> Iterator[str]:
    if os.path.exists(os.path.join(in_use, ".git")):
        yield _common_directory(in_use)
    yield os.path.join(store, "modules", name)


def _all_stores(store: str) -> Iterator[str]:
    for directory, inner, _ in os.walk(os.path.join(store, "modules")):
        if _is_store(directory):
            inner.clear()
            yield directory


def _is_store(directory: str) -> bool:
    return os.path.isfile(f"{directory}/HEAD") and os.path.isdir(f"{directory}/objects")


def _has(store: str, commit: str) -> bool:
    return _in_store(store, "cat-file", "-e", f"{commit}^{{commit}}") is not None


def _in_store(store: str, *arguments: str) -> str | None:
    """The work tree that it names may be gone."""
    return _git(store, f"--git-dir={store}", f"--work-tree={store}", *arguments)


def _common_directory(work_tree: str) -> str:
    asked = ("rev-parse", "--path-format=absolute", "--git-common-dir")
    return _required(work_tree, *asked).rstrip("\n")


def _required(directory: str, *arguments: str) -> str:
    if (output := _git(directory, *arguments)) is None:
        raise MissingError(
            f"`git {' '.join(arguments)}` failed; check the repository and the temporary folder"
        )
    return output


def _git(directory: str, *arguments: str) -> str | None:
    unset = (f"--unset={name}" for name in HOOK_VARIABLES)
    command = ("env", *unset, "git", "--no-optional-locks", *arguments)
    return tool_output(*command, cwd=directory, patience_s=_PATIENCE_S)

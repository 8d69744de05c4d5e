"""Copies of a git repository, made without touching it."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from csperf.model.errors import MissingError
from csperf.system.tools import tool_output

_PATIENCE_S = 600


@dataclass(frozen=True)
class Repository:
    """`prefix` leads from its top to the user's directory."""

    top: str
    prefix: str

    @classmethod
    def at(cls, directory: str) -> "Repository":
        found = tool_output("git", "rev-parse", "--show-toplevel", "--show-prefix", cwd=directory)
        if found is None:
            raise MissingError("--against needs git and a repository; run it inside one")
        return cls(*found.split("\n")[:2])

    def commit(self, reference: str) -> str:
        found = tool_output(
            "git",
            "rev-parse",
            "--verify",
            "--end-of-options",
            f"{reference}^{{commit}}",
            cwd=os.path.join(self.top, self.prefix),
        )
        if found is None:
            raise MissingError(
                f"--against {reference} names no commit here; in a shallow clone, run `git fetch` "
                "for it first"
            )
        return found.strip()

    def check_out(self, commit: str, destination: Path) -> str:
        """Returns what stands for the user's directory in the copy."""
        self._git("init", "--quiet", str(destination))
        # Borrowing the objects copies nothing, and works from a shallow clone too.
        common = self._git("rev-parse", "--path-format=absolute", "--git-common-dir").rstrip("\n")
        (destination / ".git/objects/info").mkdir(parents=True, exist_ok=True)
        (destination / ".git/objects/info/alternates").write_text(f"{common}/objects\n")
        if os.path.exists(f"{common}/shallow"):
            shutil.copy(f"{common}/shallow", destination / ".git")
        self._git("-C", str(destination), "checkout", "--quiet", "--detach", commit)
        (destination / self.prefix).mkdir(parents=True, exist_ok=True)
        return str(destination / self.prefix)

    def copy_working_tree(self, destination: Path, without: Path) -> str:
        """HEAD with every change and every new file that is not ignored."""
        here = self.check_out(self.commit("HEAD"), destination)
        changed = self._git("diff", "--name-only", "--no-renames", "-z", "HEAD")
        new = self._git("ls-files", "--others", "--exclude-standard", "-z")
        for name in filter(None, (changed + new).split("\0")):
            source, copy = Path(self.top, name), destination / name
            if source.is_relative_to(without.resolve()) or (
                source.is_dir() and not source.is_symlink()
            ):
                continue
            copy.unlink(missing_ok=True)
            if os.path.lexists(source):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, copy, follow_symlinks=False)
        return here

    def _git(self, *arguments: str) -> str:
        # Inside a hook these would aim every command at the user's own repository.
        unset = (f"--unset=GIT_{name}" for name in ("DIR", "WORK_TREE", "INDEX_FILE"))
        command = ("env", *unset, "git", "--no-optional-locks", *arguments)
        output = tool_output(*command, cwd=self.top, patience_s=_PATIENCE_S)
        if output is None:
            raise MissingError(
                f"`git {' '.join(arguments)}` failed; check the repository and the temporary folder"
            )
        return output

"""Reads a range of commits from a git repository."""

from csperf.model.bisection import Commit
from csperf.model.errors import MissingError
from csperf.system.tools import tool_output

_PATIENCE_S = 600
_FORMAT = "%m%x00%H%x00%P%x00%an%x00%as%x00%s"


def merge_base(top: str, first: str, second: str) -> str | None:
    found = tool_output("git", "merge-base", first, second, cwd=top, patience_s=_PATIENCE_S)
    return found.strip() if found else None


def commits_between(top: str, good: str, bad: str) -> tuple[Commit, ...]:
    """Parents come first. Those just outside the range are there too, without their parents."""
    listed = tool_output(
        *("git", "rev-list", "--boundary", "--date-order", "--reverse", "--encoding=UTF-8"),
        *(f"--format={_FORMAT}", bad, f"^{good}", "--"),
        cwd=top,
        patience_s=_PATIENCE_S,
    )
    if listed is None:
        raise MissingError(f"git cannot list {good}..{bad}; check the repository with `git fsck`")
    rows = (line.split("\0", 5) for line in listed.split("\n") if "\0" in line)
    return tuple(
        Commit(
            commit=commit,
            parents=() if mark == "-" else tuple(parents.split()),
            subject=subject,
            author=author,
            date=date,
        )
        for mark, commit, parents, author, date, subject in rows
    )

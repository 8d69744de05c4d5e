"""Reads a range of commits from a git repository."""

from csperf.model.bisection import Commit
from csperf.model.errors import MissingError
from csperf.system.checkouts import Repository

_FORMAT = "%m%x00%H%x00%P%x00%an%x00%as%x00%s"


def merge_base(repository: Repository, first: str, second: str) -> str | None:
    try:
        return repository.git("merge-base", first, second).strip()
    except MissingError:
        return None


def commits_between(repository: Repository, good: str, bad: str) -> tuple[Commit, ...]:
    """Parents come first. Those just outside the range are there too, without their parents."""
    listed = repository.git(
        *("rev-list", "--boundary", "--date-order", "--reverse", "--encoding=UTF-8"),
        *(f"--format={_FORMAT}", bad, f"^{good}", "--"),
    )
    rows = (line.split("\0", 5) for line in listed.split("\n") if "\0" in line)
    return tuple(
        Commit(
            commit=commit,
            parents=() if mark == "-" else tuple(parents.split()),
            outside=mark == "-",
            subject=subject,
            author=author,
            date=date,
        )
        for mark, commit, parents, author, date, subject in rows
    )

"""What the repository in the current directory knows of the order of some commits."""

from collections.abc import Iterator, Sequence

from csperf.system.tools import tool_output

# Commits that are not here are passed over, and a partial clone must not fetch them.
_REV_LIST = ("git", "--no-optional-locks", "rev-list", "--ignore-missing", "--missing=allow-any")
_MOST_ARGUMENTS = 2000


def commit_times(commits: Sequence[str]) -> dict[str, float]:
    """In seconds since 1970, of those that it has."""
    found = {}
    for some in _batches(commits):
        for line in _lines("--no-walk", "--timestamp", *some):
            seconds, _, commit = line.partition(" ")
            found[commit] = float(seconds)
    return found


def commit_ranks(commits: Sequence[str], since: float) -> dict[str, int]:
    """Higher for a descendant than for its ancestors. None of them is older than `since`."""
    wanted, ranks = set(commits), dict[str, int]()
    for some in _batches(commits):
        oldest_first = _lines("--topo-order", "--reverse", f"--max-age={int(since) - 1}", *some)
        ranks |= {commit: rank for rank, commit in enumerate(oldest_first) if commit in wanted}
    return ranks


def _batches(commits: Sequence[str]) -> Iterator[Sequence[str]]:
    return (commits[at : at + _MOST_ARGUMENTS] for at in range(0, len(commits), _MOST_ARGUMENTS))


def _lines(*arguments: str) -> list[str]:
    return (tool_output(*_REV_LIST, *arguments, "--") or "").splitlines()

"""The commits of a range, as lines of descent that can be halved."""

import itertools
from collections.abc import Collection, Sequence

from csperf.model.bisection import Commit

# A range with so many skipped commits in it is taken to be broken throughout.
MOST_SKIPPED = 12


class CommitGraph:
    """Parents must come before their children."""

    def __init__(self, commits: Sequence[Commit]) -> None:
        self._parents = {one.commit: one.parents for one in commits}
        self._outside = {one.commit for one in commits if one.outside}
        self._subjects = {one.commit: one.subject for one in commits}
        self._order = {commit: at for at, commit in enumerate(self._parents)}

    def between(self, low: str, high: str) -> list[str]:
        """Those that `high` has and `low` lacks, oldest first."""
        found = self._ancestors(high) - self._ancestors(low)
        return sorted(found - self._outside, key=self._order.__getitem__)

    def line(self, low: str, high: str) -> list[str]:
        """From `low` to `high`, along first parents wherever those lead to `low`.

        A branch's commits lack what the main line gained meanwhile, so their times cannot be set
        against its times. On a line, each commit has all that the one before it has.
        """
        descendants = {low}
        for commit, parents in self._parents.items():
            if not descendants.isdisjoint(parents):
                descendants.add(commit)
        line = [high]
        while line[-1] != low and line[-1] in descendants:
            line.append(next(it for it in self._parents[line[-1]] if it in descendants))
        return line[::-1]

    def branches(self, parent: str, merge: str) -> list[tuple[str | None, str]]:
        """The base and the tip of each branch that it merged into `parent`.

        The base is None for a history that has a root of its own.
        """
        found = []
        for tip in self._parents[merge]:
            if own := set(self.between(parent, tip)):
                bases = {it for commit in own for it in self._parents[commit]} - own
                found.append((max(bases, key=self._order.__getitem__, default=None), tip))
        return found

    def reverts(self, commit: str) -> list[tuple[str, str]]:
        """Each later commit that has the subject of a `git revert` of it, after its parent."""
        subject = f'Revert "{self._subjects[commit]}"'
        named = (it for it, own in self._subjects.items() if own.startswith(subject))
        return [(self._parents[it][0], it) for it in named if commit in self._ancestors(it)]

    def _ancestors(self, commit: str) -> set[str]:
        found, waiting = {commit}, [commit]
        while waiting:
            new = set(self._parents[waiting.pop()]) - found
            found |= new
            waiting += new
        return found


def next_probe(line: Sequence[str], skipped: Collection[str]) -> int | None:
    """The position to probe between a line's ends, or None if it cannot be narrowed.

    Commits that fail tend to come in a row, so the edges of that row are looked for first.
    """
    last = len(line) - 1
    known = [0, *(at for at in range(1, last) if line[at] in skipped), last]
    gaps = [(low, high) for low, high in itertools.pairwise(known) if high - low > 1]
    at_the_ends = [(low, high) for low, high in gaps if low == 0 or high == last]
    choices = at_the_ends or (gaps if len(known) - 2 < MOST_SKIPPED else [])
    return sum(max(choices, key=lambda gap: gap[1] - gap[0])) // 2 if choices else None

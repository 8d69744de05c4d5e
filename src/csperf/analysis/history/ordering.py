"""Puts observations in the order of their commits, and else of their times."""

import re
from collections.abc import Iterable, Mapping, Sequence
from operator import itemgetter

from csperf.model.observation import Observation, Revision


def revisions_of(observations: Iterable[Observation]) -> dict[str, Revision]:
    """By commit, the one that says most: an older folder has no date."""
    found: dict[str, Revision] = {}
    for observation in observations:
        own = observation.revision
        if own and (own.commit not in found or found[own.commit].time is None):
            found[own.commit] = own
    return found


def in_order(
    observations: Sequence[Observation], times: Mapping[str, float], ranks: Mapping[str, int]
) -> list[Observation]:
    """`times` and `ranks` are what a repository knows of commits that their records leave open.

    A commit of unknown date stands where it was first measured. None stands before its parent.
    """
    first_seen: dict[str, float] = {}
    for it in observations:
        if it.revision:
            first_seen[it.revision.commit] = min(
                first_seen.get(it.revision.commit, it.time), it.time
            )
    revisions = revisions_of(observations)
    places = {
        commit: (revision.time or times.get(commit, first_seen[commit]), ranks.get(commit, 0), 0)
        for commit, revision in revisions.items()
    }
    _after_parents(places, revisions)
    keys = (
        (*places[it.revision.commit], first_seen[it.revision.commit], it.time)
        if it.revision
        else (it.time, 0, 0, it.time, it.time)
        for it in observations
    )
    return [it for _, it in sorted(zip(keys, observations, strict=True), key=itemgetter(0))]


def natural_key(name: str) -> list[str | int]:
    """So that night-9 comes before night-10."""
    return [int(part) if at % 2 else part for at, part in enumerate(re.split(r"([0-9]+)", name))]


def _after_parents(
    places: dict[str, tuple[float, int, int]], revisions: Mapping[str, Revision]
) -> None:
    """A rebase gives many commits one date, and a wrong clock gives any."""
    visited: set[str] = set()
    for start in revisions:
        pending = [start] * (start not in visited)
        while pending:
            commit = pending[-1]
            visited.add(commit)
            parents = [it for it in revisions[commit].parents if it in places]
            if unvisited := [it for it in parents if it not in visited]:
                pending.append(unvisited[0])
                continue
            pending.pop()
            for time, rank, generation in map(places.__getitem__, parents):
                places[commit] = max(places[commit], (time, rank, generation + 1))

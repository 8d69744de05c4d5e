"""Proposes points for the surrogate to choose among."""

import numpy as np

from csperf.analysis.search.domains import Positions, moves
from csperf.analysis.search.space import Space

_OF_EACH_KIND = 120


def neighbours(space: Space, point: Positions, random: np.random.Generator) -> Positions:
    """They differ from it on one axis, and may break a constraint."""
    found = []
    for axis, domain in enumerate(space.domains):
        positions = moves(domain, int(point[axis]), random)
        found.append(np.tile(point, (len(positions), 1)))
        found[-1][:, axis] = positions
    return np.concatenate(found)


def proposals(space: Space, parents: Positions, random: np.random.Generator) -> Positions:
    """Points around the parents and anywhere else. They meet the constraints, but may repeat."""

    def some(points: Positions) -> Positions:
        return points[random.integers(len(points), size=_OF_EACH_KIND)]

    def crossed(points: Positions, others: Positions, share: float) -> Positions:
        return np.where(random.random(points.shape) < share, others, points)

    near = np.concatenate([parents, *(neighbours(space, point, random) for point in parents)])
    anywhere = space.sample(_OF_EACH_KIND, random)
    changed = np.concatenate(
        [
            near,
            crossed(some(near), some(near), 0.5),
            crossed(some(parents), anywhere, 2 / max(len(space.domains), 4)),
        ]
    )
    # These need no luck, however few points the constraints leave.
    sure = [anywhere, space.mixed(some(parents), anywhere, random)]
    return np.concatenate([changed[space.allows(changed)], *sure])

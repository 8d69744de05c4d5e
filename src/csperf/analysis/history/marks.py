"""Where something other than the code changed along a series."""

import itertools
from collections.abc import Iterator, Sequence

from csperf.model.history import Mark
from csperf.model.observation import Observation

# Hosts that each gave fewer results than this are throwaway runners, whose names mean nothing.
_FEWEST_PER_HOST = 3


def marks_of(measured: Sequence[tuple[int, Observation]]) -> Iterator[Mark]:
    """Each observation comes with its index among the points."""
    hosts = {it.host for _, it in measured}
    are_lasting = len(hosts) * _FEWEST_PER_HOST <= len(measured)
    for (_, before), (index, after) in itertools.pairwise(measured):
        if before.setting != after.setting:
            old, new = _facts(before), _facts(after)
            for field in old | new:
                if old.get(field) != new.get(field):
                    yield Mark(index, field, old.get(field), new.get(field))
            one, other = before.setting.hardware, after.setting.hardware
            if (one.host_kind, one.device) != (other.host_kind, other.device):
                yield Mark(index, "machine", one.label, other.label)
        if are_lasting and before.host != after.host:
            yield Mark(index, "host", before.host or None, after.host or None)
        branches = [it.revision and it.revision.branch for it in (before, after)]
        if all(branches) and branches[0] != branches[1]:
            yield Mark(index, "branch", *(branch or None for branch in branches))


def _facts(observation: Observation) -> dict[str, str]:
    """A series of ratios marks its own bases."""
    facts = dict(observation.setting.asked + observation.setting.found)
    facts.pop("against", None)
    return facts

"""Where something other than the code changed along a series."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

from csperf.model.history import Mark
from csperf.model.observation import Observation

# A path or a name that is new on most of at least so many nights means nothing.
_FEWEST_TO_DISMISS = 6
_NEVER_DISMISSED = ("machine", "answer", "flags", "compiler", "driver")
# Hosts that each gave fewer results than this are throwaway runners.
_FEWEST_PER_HOST = 3


def marks_of(measured: Sequence[tuple[int, Observation]]) -> list[Mark]:
    """Each observation comes with its index among the points."""
    marks = list(_differences(measured))
    values = Counter(field for field, _ in {(mark.field, mark.after) for mark in marks})
    most = max(len(measured) // 2, _FEWEST_TO_DISMISS - 1)
    return [it for it in marks if values[it.field] <= most or it.field in _NEVER_DISMISSED]


def _differences(measured: Sequence[tuple[int, Observation]]) -> Iterator[Mark]:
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

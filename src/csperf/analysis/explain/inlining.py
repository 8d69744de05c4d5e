"""Finds time that only moved, because one variant inlines a function and the other calls it.

That time is counted with the caller in both, or the caller would seem to have become slower.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from csperf.analysis.explain.shares import Frames, Shares

# Inlined code is often much faster, so the caller need gain only this much of the callees' time.
_LEAST_GAIN = 0.2
# Likewise of the main callee's code.
_LEAST_GROWTH = 0.3
# Of the whole. Less is not worth a word.
_SMALLEST_SHARE = 0.005
# With fewer stacks than this, the other variant may lack a call by chance.
_FEWEST_STACKS = 8


class Gain(NamedTuple):
    least_ms: float
    estimate_ms: float
    most_ms: float


class Inlining(NamedTuple):
    """`time_ms` is the callees' in the variant that calls them.

    It `is_certain` if the other's debug information shows their code in the caller.
    """

    caller: str
    callees: tuple[str, ...]
    time_ms: float
    is_certain: bool


def fold_inlined(
    calling: Shares,
    other: Shares,
    total_ms: float,
    gains: Mapping[str, Gain],
    inlined_in_other: Mapping[str, Sequence[str]],
) -> tuple[Shares, list[Inlining]]:
    """`gains` are how much longer each function takes in the `other`."""
    hosts_of = _host_finder(calling, other)
    stacks_of: defaultdict[str, float] = defaultdict(float)
    under: defaultdict[str, defaultdict[str, float]] = defaultdict(lambda: defaultdict(float))
    for frames, weight in calling.stacks.items():
        stacks_of[frames[-1]] += weight
        if (host := hosts_of(frames)[-1]) != frames[-1]:
            under[host][frames[-1]] += weight
    columns, variance = dict(calling.columns), defaultdict(float, calling.added_variance)
    found = []
    for host, weights in under.items():
        known = inlined_in_other.get(host)
        parts = {
            callee: weight / stacks_of[callee]
            for callee, weight in weights.items()
            if known is None or _plain(callee) in map(_plain, known)
        }
        moved = {callee: float(calling.of(callee).mean()) * part for callee, part in parts.items()}
        share = sum(moved.values())
        if share < _SMALLEST_SHARE:
            continue
        grown = other.symbols[host].code_bytes - calling.symbols[host].code_bytes
        chief = calling.symbols[max(moved, key=moved.__getitem__)]
        has_room = grown > _LEAST_GROWTH * chief.code_bytes
        if known is None and not _has_gained(gains.get(host), share * total_ms, has_room):
            continue
        for callee, part in parts.items():
            column = calling.of(callee)
            columns[host] = columns.get(host, 0) + column * part
            columns[callee] = (columns.get(callee, column) - column * part).clip(min=0)
            for name in (host, callee):
                variance[name] += float(column.mean()) ** 2 * part * (1 - part) / stacks_of[callee]
        callees = tuple(sorted(moved, key=lambda callee: -moved[callee]))
        found.append(Inlining(host, callees, share * total_ms, known is not None))
    callers = {inlining.caller for inlining in found}
    stacks: defaultdict[Frames, float] = defaultdict(float)
    folded = {(it.caller, callee) for it in found for callee in it.callees}
    for frames, weight in calling.stacks.items():
        *outer, last = zip(hosts_of(frames), frames, strict=True)
        kept = [name for host, name in outer if host == name or host not in callers]
        stacks[(*kept,) if last in folded else (*kept, frames[-1])] += weight
    return replace(calling, columns=columns, stacks=stacks, added_variance=variance), found


def _has_gained(gain: Gain | None, time_ms: float, has_room: bool) -> bool:
    """Whether a caller took over that time. If its code grew to suit, less proof will do."""
    if gain is None:
        return False
    if has_room:
        return gain.most_ms >= _LEAST_GAIN * time_ms
    return gain.least_ms > 0 and gain.estimate_ms >= _LEAST_GAIN * time_ms


def _host_finder(calling: Shares, other: Shares) -> Callable[[Frames], list[str]]:
    """For each frame, the function that would hold its code in the other variant."""
    ours, theirs = _calls(calling), _calls(other)

    def is_missing(caller: str, callee: str) -> bool:
        first, second = calling.symbols[caller], calling.symbols[callee]
        if not (first.kind == second.kind == "function" and first.module == second.module):
            return False
        if caller not in other.symbols or caller == callee or (caller, callee) in theirs:
            return False
        return callee not in other.symbols or ours[caller, callee] >= _FEWEST_STACKS

    def hosts_of(frames: Frames) -> list[str]:
        hosts = [frames[0]]
        for name in frames[1:]:
            hosts.append(hosts[-1] if is_missing(hosts[-1], name) else name)
        return hosts

    return hosts_of


def _calls(shares: Shares) -> defaultdict[tuple[str, str], float]:
    """How many stacks have the second function somewhere under the first."""
    calls: defaultdict[tuple[str, str], float] = defaultdict(float)
    for frames, weight in shares.stacks.items():
        for caller in set(frames):
            for callee in set(frames[frames.index(caller) + 1 :]):
                calls[caller, callee] += weight
    return calls


def _plain(name: str) -> str:
    """Debug information may give a C++ function no scope, types or parameters."""
    while (shorter := re.sub(r"<[^<>]*>|\([^()]*\)|\[[^][]*\]", "", name)) != name:
        name = shorter
    words = re.sub(r"( const| volatile| &+)+$", "", name).rpartition("::")[2].split()
    return words[-1] if words else name

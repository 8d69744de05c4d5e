"""A differential flame graph: the stacks of both variants, coloured where a function changed."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from csperf.analysis.explain.breakdown import Breakdown
from csperf.analysis.explain.shares import Frames, Shares
from csperf.model.explanation import FunctionChange
from csperf.model.kernel_names import without_signature
from csperf.model.text import duration, signed_duration

# In percent of the width.
_NARROWEST = 0.2
_DEEPEST = 40
_START_UP = re.compile(r"_start|__libc_start.*|_*clone3?|start_thread")


@dataclass(frozen=True)
class Block:
    """`left` and `width` are in percent. `kind` is a class for styles."""

    label: str
    title: str
    depth: int
    left: float
    width: float
    kind: str


@dataclass
class _Node:
    """`own_ms` is the baseline's and the candidate's."""

    own_ms: list[float] = field(default_factory=lambda: [0.0, 0.0])
    callees: defaultdict[str, "_Node"] = field(default_factory=lambda: defaultdict(_Node))

    def width_ms(self) -> float:
        """So that what only one variant does is drawn too."""
        return max(self.own_ms) + sum(node.width_ms() for node in self.callees.values())

    def total_ms(self, side: int) -> float:
        return self.own_ms[side] + sum(node.total_ms(side) for node in self.callees.values())


def flame_graph(found: Breakdown, named: Sequence[FunctionChange]) -> list[Block]:
    """Nothing unless both variants have stacks."""
    if not all(shares.stacks for shares in found.shares):
        return []
    root = _Node()
    totals = found.running.baseline_ms, found.running.candidate_ms
    for side, (shares, total_ms) in enumerate(zip(found.shares, totals, strict=True)):
        for frames, share in _stack_shares(shares):
            node = root
            for name in _shown(frames, shares):
                node = node.callees[name]
            node.own_ms[side] += share * total_ms
    for change in (it for it in named if it.kind == "waiting" and found.sampler != "python"):
        root.callees[change.name].own_ms = [change.baseline_ms, change.candidate_ms]
    changes = {change.name: change.change_ms for change in named}
    return list(_blocks(root, 0, 0, 100 / (root.width_ms() or 1), changes))


def _stack_shares(shares: Shares) -> Iterator[tuple[Frames, float]]:
    """A function's share is known better than its few stacks know it, so they only divide it."""
    weights: defaultdict[str, float] = defaultdict(float)
    for frames, weight in shares.stacks.items():
        weights[frames[-1]] += weight
    means = {name: float(column.mean()) for name, column in shares.columns.items()}
    for frames, weight in shares.stacks.items():
        yield frames, means.get(frames[-1], 0) * weight / weights[frames[-1]]
    yield from (((name,), share) for name, share in means.items() if name not in weights)


def _shown(frames: Frames, shares: Shares) -> list[str]:
    """Without what starts every program, and with a function that calls itself once."""

    def is_start_up(name: str) -> bool:
        return shares.symbols[name].is_library or bool(_START_UP.fullmatch(name))

    own = list(itertools.dropwhile(is_start_up, frames)) or frames
    *callers, last = (name for name, _ in itertools.groupby(own))
    return [*callers[: _DEEPEST - 1], last]


def _blocks(
    parent: _Node, depth: int, left: float, scale: float, changes: Mapping[str, float]
) -> Iterator[Block]:
    largest_ms = max(map(abs, changes.values()), default=0)
    for name, node in sorted(parent.callees.items(), key=lambda it: -it[1].width_ms()):
        if (width := node.width_ms() * scale) < _NARROWEST:
            break
        before, after = node.own_ms
        kind = ""
        if (after - before) * changes.get(name, 0) > 0:
            is_large = abs(after - before) > largest_ms / 3
            kind = ("grew" if after > before else "shrank") + " much" * is_large
        title = (
            f"{name}: {duration(node.total_ms(0))} to {duration(node.total_ms(1))} with its "
            f"callees; {signed_duration(after - before)} by itself"
        )
        yield Block(without_signature(name), title, depth, left, width, kind)
        yield from _blocks(node, depth + 1, left, scale, changes)
        left += width

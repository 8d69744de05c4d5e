"""One function's machine code in two variants, line beside line."""

import difflib
import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from csperf.model.function_samples import Listing, Profile

_JUMP = re.compile(r"\+0x[0-9a-f]+$")
_CONTEXT = 3
_MOST_LINES_WHOLE, _MOST_LINES = 60, 400
# In percent of the function's time.
_HOT = 0.5


@dataclass(frozen=True)
class Line:
    """`percent` is of the function's time. With no `offset` it is the name of a part."""

    text: str = ""
    offset: str = ""
    percent: float = 0


@dataclass(frozen=True)
class LinePair:
    """With a number `left_out`, it stands for so many."""

    sides: tuple[Line, Line] = (Line(), Line())
    differs: bool = False
    left_out: int = 0


def side_by_side(function: str, profiles: Sequence[Profile]) -> list[LinePair]:
    first, second = (
        _lines([it for it in profile.listings if it.function == function]) for profile in profiles
    )
    # One more instruction moves every later target.
    before, after = ([_JUMP.sub("", line.text) for line in lines] for lines in (first, second))
    matcher = difflib.SequenceMatcher(None, before, after, autojunk=False)
    pairs = [
        LinePair(sides, tag != "equal")
        for tag, a, b, c, d in matcher.get_opcodes()
        for sides in itertools.zip_longest(first[a:b], second[c:d], fillvalue=Line())
    ]
    return pairs if len(pairs) <= _MOST_LINES_WHOLE else list(_abridged(pairs))


def _lines(listings: Sequence[Listing]) -> list[Line]:
    total_ms = sum(it.cpu_ms for listing in listings for it in listing.instructions) or 1
    lines = []
    for listing in listings:
        if len(listings) > 1 or listing.part != listing.function:
            lines.append(Line(f"{listing.part}:"))
        lines += (
            Line(it.text, f"{it.offset:x}", 100 * it.cpu_ms / total_ms)
            for it in listing.instructions
        )
    return lines


def _abridged(pairs: Sequence[LinePair]) -> Iterator[LinePair]:
    """Keeps what is hot, then what differs, each with the lines around it."""
    heat = [max(line.percent for line in pair.sides) for pair in pairs]
    telling = [at for at, pair in enumerate(pairs) if pair.differs or heat[at] >= _HOT]
    kept: set[int] = set()
    for at in sorted(telling, key=lambda at: -heat[at]):
        if len(kept) < _MOST_LINES:
            kept.update(range(at - _CONTEXT, at + _CONTEXT + 1))
    for is_kept, run in itertools.groupby(enumerate(pairs), lambda it: it[0] in kept):
        found = [pair for _, pair in run]
        yield from found if is_kept else [LinePair(left_out=len(found))]

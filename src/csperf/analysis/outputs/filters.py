"""Takes out of a text what the user's patterns match, and progress lines whose number varies."""

import functools
import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from csperf.analysis.outputs.blocks import blocks_of, newlines
from csperf.analysis.outputs.masks import MASKED, NO_LINE, Masks
from csperf.analysis.outputs.numbers import NUMBER, ZEROED
from csperf.analysis.outputs.totals import OutputTotals
from csperf.model.answers import Content, Joiner, pieces
from csperf.model.limits import MAX_PATTERN_BYTES, MAX_PROGRESS_LINES, MIB
from csperf.model.units import is_unit

# The distinct forms of an output, by the first launch that gave each.
Versions = dict[int, Content]

_MARK = MASKED.decode()
_ALL_MASKED = re.compile(rb"^[ \t\r]*\0[\0 \t\r]*\n", re.MULTILINE)
_NEXT_WORD = re.compile(r"[ \t]*(%|[^\W\d_]*/[^\W\d_]+|[^\W\d_]+)(?![\w=:])")
_NUMBER = re.compile(NUMBER)


class TextFilter:
    """A line that is taken out leaves a mark on the next, so that lines keep their numbers."""

    def __init__(self, totals: OutputTotals, join: Joiner) -> None:
        self._totals = totals
        self._join = join

    def without_patterns(
        self, variants: Sequence[Versions], ignored: Sequence[str], metrics: Sequence[str]
    ) -> list[Versions]:
        most = 0

        def rewrite(content: Content) -> Iterator[bytes]:
            nonlocal most
            count = 0
            for block in blocks_of(content, MAX_PATTERN_BYTES):
                text = block.decode(errors="surrogateescape")
                for pattern in metrics:
                    text = _without_metric(re.compile(pattern, re.MULTILINE), text)
                for pattern in ignored:
                    text = re.sub(pattern, _mark, text, flags=re.MULTILINE)
                data = text.encode(errors="surrogateescape")
                count += (marks := data.count(MASKED))
                # One variant may then print more of the lines that are ignored whole.
                yield _ALL_MASKED.sub(NO_LINE, data) if marks else data
            most = max(most, count)

        rewritten = [self._rewritten(versions, rewrite) for versions in variants]
        options = ["--ignore-output"] * bool(ignored) + ["--metric"] * bool(metrics)
        self._totals.note_masked(most, lambda: f"what {' or '.join(options)} matches")
        return rewritten

    def without_progress_lines(
        self, ours: Versions, theirs: Versions, masks: Masks
    ) -> list[Versions]:
        """If the baseline's number of lines varies, the kinds of line that make it vary go."""
        if len(ours) == 1 or len({sum(map(newlines, blocks_of(c))) for c in ours.values()}) == 1:
            return [ours, theirs]
        form_of = functools.lru_cache(1 << 16)(
            lambda zeroed: b" ".join(_NUMBER.sub(b"0", masks.applied(zeroed)).split())
        )

        def form(line: bytes) -> bytes:
            return form_of(line.translate(ZEROED, NO_LINE))

        starts = _varying(ours, lambda line: form(line).partition(b" ")[0])
        progress = {found for found in _varying(ours, form) if found.partition(b" ")[0] in starts}
        taken: list[set[bytes]] = []

        def rewrite(content: Content) -> Iterator[bytes]:
            taken.append(set())
            for lines in _line_blocks(content):
                gone = {line for line in set(lines) if form(line) in progress}
                if len(taken[-1]) <= MAX_PROGRESS_LINES:
                    taken[-1] |= {masks.applied(line.lstrip(NO_LINE)) for line in gone}
                yield b"".join(NO_LINE if line in gone else line + b"\n" for line in lines)

        rewritten = [self._rewritten(versions, rewrite) for versions in (ours, theirs)]
        steady = set.intersection(*taken[: len(ours)])
        is_mutual = progress <= _varying(theirs, form) and all(steady <= found for found in taken)
        example = min(taken[0] or set.union(*taken), default=b"").replace(MASKED, b"*")
        shown = f"lines like `{example[:60].decode(errors='backslashreplace')}`"
        if is_mutual and max(map(len, taken)) <= MAX_PROGRESS_LINES:
            self._totals.note_masked(len(progress), lambda: f"{shown} (their number varies)")
        else:
            self._totals.unchecked_because = (
                f"{shown} vary in number between launches; mask them with --ignore-output"
            )
        return rewritten

    def _rewritten(
        self, versions: Versions, rewrite: Callable[[Content], Iterator[bytes]]
    ) -> Versions:
        distinct: dict[bytes, tuple[int, Content]] = {}
        first = None
        for launch, content in versions.items():
            whole, digest = self._join(rewrite(content), first), hashlib.sha256()
            for piece in pieces(whole, MIB):
                digest.update(piece)
            first = whole if first is None else first
            distinct.setdefault(digest.digest(), (launch, whole))
        return dict(distinct.values())


def _mark(match: re.Match[str]) -> str:
    """A match that ends a line leaves the break, so that it does not join two."""
    return _MARK + "\n" * match[0].endswith("\n") if match[0] else ""


def _without_metric(pattern: re.Pattern[str], text: str) -> str:
    """Its number goes, with the unit that follows it."""
    kept, done = [], 0
    for match in pattern.finditer(text):
        start, end = match.span(1 if pattern.groups and match[1] is not None else 0)
        if done <= start < end:
            unit = _NEXT_WORD.match(text, end)
            kept.append(text[done:start])
            done = unit.end() if unit and is_unit(unit[1]) else end
    return _MARK.join([*kept, text[done:]])


def _line_blocks(content: Content) -> Iterator[list[bytes]]:
    rest = b""
    for block in blocks_of(content, MIB):
        *lines, rest = (rest + block).split(b"\n")
        yield lines


def _varying(versions: Versions, kind_of: Callable[[bytes], bytes]) -> set[bytes]:
    """The kinds of line of which the versions have different numbers."""
    varying: set[bytes] = set()
    first: Counter[bytes] | None = None
    for content in versions.values():
        counts: Counter[bytes] = Counter()
        for lines in _line_blocks(content):
            for zeroed, count in Counter(line.translate(ZEROED) for line in lines).items():
                counts[kind_of(zeroed)] += count
        first = counts if first is None else first
        varying |= {kind for kind in first.keys() | counts.keys() if first[kind] != counts[kind]}
    return varying

"""Shortens the names of a table's rows, so that each keeps what tells it from the others."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from csperf.model.kernel_names import short_names
from csperf.model.record import Record
from csperf.model.text import printable
from csperf.report.layout import clipped, dim, name_room, shown_length, table, wrapped

_WORDS = re.compile(r"\S+ ")
# A word, or its part up to the end of a key or a directory.
_PARTS = re.compile(r"\S*?[=/] ?|\S+ ")
_PIECES = re.compile(r"[^\W_]*[\W_]+")
_LONGEST_NOTE, _LEAST_WIDTH = 240, 6

Rows = Sequence[Sequence[str]]
# What all names share, with a * for each gap; and what fills the gaps of each name.
_Split = tuple[str, list[str]]


class ShortNames(Record, frozen=True):
    """`of` is by whole name. `shared` is what they all leave out, with a * where they differ."""

    of: dict[str, str]
    shared: str = ""

    @property
    def note(self) -> str:
        return self.shared and f"Left out of each name: {clipped(self.shared, _LONGEST_NOTE)}"


def shorten(names: Iterable[str], width: int, are_symbols: bool = False) -> ShortNames:
    """Each name in at most `width` columns, and no two alike.

    Names that fit stay whole. Otherwise they lose what they all share, and then the words that
    tell least. Symbols, such as kernels' names, share only their namespaces.
    """
    whole = list(dict.fromkeys(names))
    texts = [" ".join(printable(name).split()) for name in whole]
    if len(set(texts)) < len(texts):  # they differ only in what cannot be seen
        texts = [re.sub("(?<= ) ", r"\\x20", ascii(name)) for name in whole]
    shared, room = "", width
    for pattern, rests in _splits(texts, are_symbols):
        if max(map(shown_length, texts)) <= room:
            break
        if all(rests) and len(set(rests)) == len(rests) and _length(rests) < _length(texts):
            shared, texts = pattern, rests
    # A wide character takes two columns.
    while max(map(shown_length, (short := short_names(texts, width)).values()), default=0) > room:
        if (width := width - 1) < _LEAST_WIDTH:
            break
    return ShortNames({name: short[text] for name, text in zip(whole, texts, strict=True)}, shared)


def named_table(
    rows: Rows, left: int = 1, indent: str = "  ", are_symbols: bool = False
) -> list[str]:
    """A `table` whose first column holds whole, unstyled names. Any note follows its last row."""
    names = names_for([rows], indent, are_symbols)
    return [*renamed_table(rows, names, left, indent), *note_lines(names, indent)]


def names_for(tables: Sequence[Rows], indent: str = "  ", are_symbols: bool = False) -> ShortNames:
    """For tables that stand together, so that a name reads the same in each."""
    room = min((name_room(rows, indent) for rows in tables), default=0)
    return shorten((row[0] for rows in tables for row in rows[1:]), room, are_symbols)


def renamed_table(rows: Rows, names: ShortNames, left: int = 1, indent: str = "  ") -> list[str]:
    (title, *heading), *body = rows
    top = [clipped(title, name_room(rows, indent)), *heading]
    return table([top, *([names.of[name], *rest] for name, *rest in body)], left, indent)


def note_lines(names: ShortNames, indent: str = "  ") -> list[str]:
    return [dim(line) for line in wrapped(names.note, indent)] if names.note else []


def _length(texts: Sequence[str]) -> int:
    return sum(map(len, texts))


def _common_length(sequences: Sequence[Sequence[str]]) -> int:
    """Of the start that they all have."""
    columns = zip(*sequences, strict=False)
    return len(list(itertools.takewhile(lambda column: len(set(column)) == 1, columns)))


def _splits(texts: Sequence[str], are_symbols: bool) -> Iterator[_Split]:
    """From the one that reads best to the one that may save most."""
    if len(texts) < 2:
        return
    if are_symbols:
        scope = re.match(r"[\w :./]*(::|[./])", texts[0][: _common_length(texts)])
        if scope:
            yield f"{scope[0]}*", [text[scope.end() :].strip() for text in texts]
        return
    spaced = [f"{text} " for text in texts]
    for pattern, find in ((_WORDS, _anywhere), (_PARTS, _anywhere), (_PIECES, _at_the_ends)):
        tokens = [pattern.findall(text) for text in spaced]
        places = find(tokens)
        is_used_up = any(len(own) == len(at) for own, at in zip(tokens, places, strict=True))
        if is_used_up and pattern is not _PIECES:
            places = _with_one_kept(tokens, places)
        yield _split(tokens, places)


def _anywhere(tokens: Sequence[list[str]]) -> list[list[int]]:
    """For each name, the places of the tokens that all have equally often and in one order."""
    counts = list(map(Counter, tokens))
    even = {token for token, n in counts[0].items() if all(c[token] == n for c in counts)}
    places = [[at for at, token in enumerate(own) if token in even] for own in tokens]
    agreed = [
        column
        for column in zip(*places, strict=True)
        if len({own[at] for own, at in zip(tokens, column, strict=True)}) == 1
    ]
    return [[column[row] for column in agreed] for row in range(len(tokens))]


def _at_the_ends(tokens: Sequence[list[str]]) -> list[list[int]]:
    head = _common_length(tokens)
    tail = _common_length([own[head:][::-1] for own in tokens])
    return [[*range(head), *range(len(own) - tail, len(own))] for own in tokens]


def _with_one_kept(tokens: Sequence[list[str]], places: Sequence[list[int]]) -> list[list[int]]:
    """One name has nothing of its own, so all keep the token before their first difference."""
    gap = min(
        next((n for n, at in enumerate(shared) if n != at), len(shared))
        for own, shared in zip(tokens, places, strict=True)
    )
    kept = max(gap - 1, 0)
    return [shared[:kept] + shared[kept + 1 :] for shared in places]


def _split(tokens: Sequence[list[str]], places: Sequence[list[int]]) -> _Split:
    gaps = [
        ["".join(own[a + 1 : b]) for a, b in zip([-1, *at], [*at, len(own)], strict=True)]
        for own, at in zip(tokens, places, strict=True)
    ]
    shared, pattern = [*(tokens[0][at] for at in places[0]), ""], ""
    for token, fillings in zip(shared, zip(*gaps, strict=True), strict=True):
        if any(fillings):
            pattern += "* " if all(text.endswith(" ") for text in fillings if text) else "*"
        pattern += token
    return pattern.strip(), [" ".join(" ".join(own).split()) for own in gaps]

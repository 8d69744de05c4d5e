"""Lays text out for the terminal's width. Styles are dropped wherever they are unwanted."""

import os
import re
import sys
import textwrap
from collections.abc import Sequence

from csperf.model.text import ANSI_STYLE, printable

WIDTH = 80
_NARROWEST, _WIDEST_PROSE = 32, 120
_LEAST_NAME_ROOM, _LEAST_FOR_LABELS = 12, 60
_GAP = "  "
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def columns(err: bool = False) -> int:
    """COLUMNS, or else the width of the terminal that the text goes to. A pipe has WIDTH."""
    given, stream = os.environ.get("COLUMNS", ""), sys.stderr if err else sys.stdout
    try:
        found = int(given) if given.isdecimal() else 0
        found = found or os.get_terminal_size(stream.fileno()).columns
    except (AttributeError, OSError, ValueError):  # no terminal, or no stream at all
        found = 0
    return max(found or WIDTH, _NARROWEST)


def shown_length(text: str) -> int:
    """In columns, of which an East Asian character takes two."""
    text = unstyled(text)
    if max(text, default="") < "\u0300":
        return len(text)
    import unicodedata

    return sum(
        0 if unicodedata.combining(it) else 1 + (unicodedata.east_asian_width(it) in "WF")
        for it in text
    )


def styled(text: str, *styles: str | None) -> str:
    return "".join(f"\x1b[{_STYLES[style]}m" for style in styles if style) + f"{text}\x1b[0m"


def unstyled(text: str) -> str:
    return re.sub(ANSI_STYLE, "", text)


def bold(text: str) -> str:
    return styled(text, "bold")


def dim(text: str) -> str:
    return styled(text, "dim")


def clipped(text: str, width: int) -> str:
    text = printable(text)
    return text if len(text) <= width else f"{text[: width - 3]}..."


def wrapped(text: str, first: str = "", rest: str | None = None, err: bool = False) -> list[str]:
    """Paths, options and `commands` stay whole, so that they can be copied."""
    lead = unstyled(first)
    parts = printable(text).split("`")
    parts[1::2] = [part.replace(" ", "\0") for part in parts[1::2]]
    lines = textwrap.wrap(
        "`".join(parts),
        min(columns(err), _WIDEST_PROSE),
        initial_indent=lead,
        subsequent_indent=" " * len(lead) if rest is None else rest,
        break_long_words=False,
        break_on_hyphens=False,
    ) or [lead]
    return [line.replace("\0", " ") for line in (first + lines[0][len(lead) :], *lines[1:])]


def labelled(label: str, text: str, width: int = 14) -> list[str]:
    """In a narrow terminal, the later lines use the label's room too."""
    is_narrow = columns() < _LEAST_FOR_LABELS
    return wrapped(text, f"  {dim(label.ljust(width))}", "    " if is_narrow else None)


def title_lines(name: str, details: str) -> list[str]:
    """The details go below a name that leaves them no room."""
    name, details = clipped(name, columns()), f"({details})"
    if shown_length(f"{name} {details}") <= columns():
        return [f"{bold(name)} {dim(details)}"]
    return [bold(name), *map(dim, wrapped(details))]


def path_line(label: str, text: str | None) -> list[str]:
    """Never wrapped, so that it can be copied."""
    return [f"  {dim(label.ljust(14))}{printable(text)}"] if text else []


def table(
    rows: Sequence[Sequence[str]], left: int = 1, indent: str = "  ", width: int | None = None
) -> list[str]:
    """One text for each row, of which the first is the heading.

    The first `left` columns align left, the others right. Where the terminal is too narrow, a row
    goes on below its first cell, and its text has several lines.
    """
    widths = _widths(rows)
    first, *below = _folded(widths, (width or columns()) - len(indent))

    def line(row: Sequence[str], places: Sequence[int], lead: str) -> str:
        cells = []
        for at in places:
            padding = " " * (widths[at] - shown_length(row[at]))
            cells.append(row[at] + padding if at < left else padding + row[at])
        return (lead + _GAP.join(cells)).rstrip()

    def text(row: Sequence[str]) -> list[str]:
        more = (line(row, places, indent + _GAP) for places in below)
        return [line(row, first, indent), *filter(None, more)]

    return ["\n".join(map(dim, text(rows[0]))), *("\n".join(text(row)) for row in rows[1:])]


def name_room(rows: Sequence[Sequence[str]], indent: str = "  ") -> int:
    """How wide the first column of a `table` may be."""
    (longest, *others), room = _widths(rows), columns() - len(indent)
    widths = [min(longest, _LEAST_NAME_ROOM), *others]
    return room - sum(widths[at] + len(_GAP) for at in _folded(widths, room)[0][1:])


def _widths(rows: Sequence[Sequence[str]]) -> list[int]:
    return [max(map(shown_length, column)) for column in zip(*rows, strict=True)]


def _folded(widths: Sequence[int], room: int) -> list[list[int]]:
    """The columns of each of a row's lines. The last ones stand beside the name if they fit."""

    def fit(places: Sequence[int], space: int) -> bool:
        return sum(widths[at] + len(_GAP) for at in places) - len(_GAP) <= space

    if fit(range(len(widths)), room):
        return [list(range(len(widths)))]
    below: list[list[int]] = []
    for at in range(1, len(widths)):
        if below and fit([*below[-1], at], room - len(_GAP)):
            below[-1].append(at)
        else:
            below.append([at])
    if len(below) > 1 and fit([0, *below[-1]], room):
        return [[0, *below[-1]], *below[:-1]]
    return [[0], *below]

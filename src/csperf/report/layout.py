"""Lays text out for a terminal of 80 columns. Styles are dropped wherever they are unwanted."""

import re
import textwrap
from collections.abc import Sequence

from csperf.model.text import ANSI_STYLE, printable

WIDTH = 80
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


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


def wrapped(text: str, first: str = "", rest: str | None = None) -> list[str]:
    """Paths, options and `commands` stay whole, so that they can be copied."""
    lead = unstyled(first)
    parts = printable(text).split("`")
    parts[1::2] = [part.replace(" ", "\0") for part in parts[1::2]]
    lines = textwrap.wrap(
        "`".join(parts),
        WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead) if rest is None else rest,
        break_long_words=False,
        break_on_hyphens=False,
    ) or [lead]
    return [line.replace("\0", " ") for line in (first + lines[0][len(lead) :], *lines[1:])]


def labelled(label: str, text: str, width: int = 14) -> list[str]:
    return wrapped(text, f"  {dim(label.ljust(width))}")


def path_line(label: str, text: str | None) -> list[str]:
    """Never wrapped, so that it can be copied."""
    return [f"  {dim(label.ljust(14))}{printable(text)}"] if text else []


def table(rows: Sequence[Sequence[str]], left: int = 1, indent: str = "  ") -> list[str]:
    """The first row is the heading. The first `left` columns align left, the others right."""
    widths = [max(len(unstyled(cell)) for cell in column) for column in zip(*rows, strict=True)]

    def line(row: Sequence[str]) -> str:
        cells = []
        for position, (cell, width) in enumerate(zip(row, widths, strict=True)):
            padding = " " * (width - len(unstyled(cell)))
            cells.append(cell + padding if position < left else padding + cell)
        return (indent + "  ".join(cells)).rstrip()

    return [dim(line(rows[0])), *map(line, rows[1:])]

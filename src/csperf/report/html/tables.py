"""Tables that fit any width, and that the page's script sorts and filters."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from csperf.model.units import base_unit, conversion
from csperf.report.html.drawing import Mark, Scale
from csperf.report.html.parts import Tone

_FIGURE = re.compile(r"~?([-+]?\d[\d,]*\.?\d*(?:e[-+]?\d+)?) ?([^\s\d]*)")
# In characters: the longest text that is kept on one line, and the least room for bars.
_LONGEST_UNBROKEN, _BARS = 24, 22
# The characters that fit across a phone, a tablet and a desktop.
_WIDTHS = (("", 40), ("stack-phone", 76), ("stack-tablet", 122))


@dataclass(frozen=True)
class Cell:
    """`note` stands under the text, and `title` shows on hover. `marks` need a column's scale.

    It sorts by `order`, or else by the figure that its text starts with, or else by its text.
    """

    text: str = ""
    tone: Tone | None = None
    note: str = ""
    title: str = ""
    href: str = ""
    order: float | None = None
    marks: Sequence[Mark] = ()

    @property
    def figure(self) -> float | None:
        if self.order is not None or not (found := _FIGURE.match(self.text)):
            return self.order
        unit = found[2].replace("µ", "u")
        return float(found[1].replace(",", "")) * (conversion(unit, base_unit(unit)) or 1)

    @property
    def is_long(self) -> bool:
        return max(len(self.text), len(self.note)) > _LONGEST_UNBROKEN


@dataclass(frozen=True)
class Column:
    """With a `scale` its cells are bars, and its heading is their axis."""

    title: str
    numeric: bool = False
    scale: Scale | None = None


@dataclass(frozen=True)
class Table:
    """`totals` stay above the rows, however those are sorted. `kind` is a class for styles."""

    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    totals: Sequence[Sequence[Cell]] = ()
    note: str = ""
    kind: str = ""

    @classmethod
    def of(
        cls, rows: Sequence[Sequence[str | Cell]], left: int = 1, note: str = "", kind: str = ""
    ) -> "Table":
        """The first row is the heading. The first `left` columns hold words, the others figures."""
        heading, *cells = [[it if isinstance(it, Cell) else Cell(it) for it in row] for row in rows]
        columns = [Column(cell.text, at >= left) for at, cell in enumerate(heading)]
        return cls(columns, cells, note=note, kind=kind)

    def without_empty_columns(self) -> "Table":
        every = (*self.totals, *self.rows)
        kept = [
            at for at in range(len(self.columns)) if any(r[at].text or r[at].marks for r in every)
        ]
        rows, totals = ([[r[at] for at in kept] for r in part] for part in (self.rows, self.totals))
        return Table([self.columns[at] for at in kept], rows, totals, self.note, self.kind)

    @cached_property
    def stacking(self) -> str:
        """The class that says where its columns do not fit, so that each row becomes a block."""
        width = 0
        for at, column in enumerate(self.columns):
            cells = (row[at] for row in (*self.totals, *self.rows))
            lengths = (max(len(cell.text), len(cell.note) * 7 // 8) for cell in cells)
            longest = max((*lengths, *map(len, column.title.split())), default=0)
            width += 2 + (_BARS if column.scale else min(longest, _LONGEST_UNBROKEN))
        return next((name for name, room in _WIDTHS if width <= room), "stack-always")

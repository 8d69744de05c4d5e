"""Scales, and the shapes that the template draws.

Marks are paths in a box that is stretched to the page's width. Labels are ordinary text placed by
percentages, so that they stay readable on a phone.
"""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

WIDTH, HEIGHT, ROW_HEIGHT = 640, 160, 16
# One for each series; the style sheet has their dark forms.
COLOURS = ("#1f6fc5", "#c75b12", "#178a5b", "#8e4fc0", "#b0386a", "#7a7420", "#7d8590")
MUTED = len(COLOURS) - 1

# Dots that would hide each other are drawn once, and crowded ones share a tip. That bounds the
# page's size.
_DOT_SPACING, _MOST_TIPS = 3, 400

Point = tuple[float, float]


def _tick_text(value: float) -> str:
    for prefix, size in (("T", 1e12), ("G", 1e9), ("M", 1e6)):
        if size <= abs(value) < 1e3 * size:
            return f"{value / size:.6g}{prefix}"
    return f"{value:.6g}"


@dataclass(frozen=True)
class Scale:
    label: str
    low: float
    high: float
    logarithmic: bool = False
    whole: bool = False
    # Values and their texts, such as dates, in place of round numbers.
    named_ticks: Sequence[tuple[float, str]] = ()
    most_ticks: int = 6

    @classmethod
    def around(
        cls, label: str, values: Iterable[float], logarithmic: bool | None = None
    ) -> "Scale":
        """By default logarithmic if the values span more than a factor of 20."""
        known = list(values)
        low, high = min(known), max(known)
        if low > 0 and (high > 20 * low if logarithmic is None else logarithmic):
            margin = max((high / low) ** 0.05, 1.002)
            return cls(f"{label}, log scale", low / margin, high * margin, logarithmic=True)
        margin = (high - low) * 0.05 or abs(high) * 0.01 or 1
        return cls(label, max(low - margin, min(low, 0)), high + margin)

    def share(self, value: float) -> float:
        if self.logarithmic:
            return math.log(value / self.low) / math.log(self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    @property
    def ticks(self) -> list[tuple[str, str]]:
        """Each one's place in percent, and its text."""
        if self.named_ticks:
            return [(f"{100 * self.share(value):.2f}", name) for value, name in self.named_ticks]
        values = self._powers() if self.logarithmic and self.high > 5 * self.low else self._steps()
        return [(f"{100 * self.share(value):.2f}", _tick_text(value)) for value in values]

    def told(self, value: float) -> str:
        """For a tip."""
        shown = f"{value:,.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"
        return f"{self.label.removesuffix(', log scale')}: {shown}"

    def _steps(self) -> list[float]:
        rough = max((self.high - self.low) / (self.most_ticks - 1), self.whole)
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough)
        return [
            n * step for n in range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
        ]

    def _powers(self) -> list[float]:
        decades = range(math.floor(math.log10(self.low)), math.ceil(math.log10(self.high)) + 1)
        factors = (1, 2, 5) if self.high < 100 * self.low else (1,)
        values = [
            f * 10.0**decade
            for decade in decades
            for f in factors
            if self.low <= f * 10.0**decade <= self.high
        ]
        stride = math.ceil(len(values) / self.most_ticks) or 1
        return values[(values.index(1) if 1 in values else 0) % stride :: stride]


@dataclass(frozen=True)
class Mark:
    """On hover it tells its `title`, or the nearest of its `tips`: each a place, and a text."""

    kind: Literal["dots", "line", "area"]
    series: int
    path: str
    title: str = ""
    faint: bool = False
    tips: Sequence[tuple[str, str]] = ()


@dataclass(frozen=True)
class Plot:
    title: str
    x: Scale
    y: Scale
    marks: Sequence[Mark]
    legend: Sequence[tuple[int, str]] = ()
    note: str = ""


@dataclass(frozen=True)
class Rows:
    """Labelled strips over one axis."""

    title: str
    x: Scale
    rows: Sequence[tuple[str, Sequence[Mark]]]
    note: str = ""


def _placed(x: Scale, y: Scale, points: Iterable[Point]) -> list[str]:
    return [f"{x.share(a) * WIDTH:.1f} {(1 - y.share(b)) * HEIGHT:.1f}" for a, b in points]


def dots(
    x: Scale, y: Scale, points: Iterable[Point], series: int, tips: Sequence[str] = ()
) -> Mark:
    """`tips` has a text for each point; by default that gives its two values."""
    listed = list(points)
    places = [(x.share(a) * WIDTH, (1 - y.share(b)) * HEIGHT) for a, b in listed]

    def apart(spacing: float) -> list[int]:
        cells = ((round(left / spacing), round(top / spacing)) for left, top in places)
        return list({cell: at for at, cell in enumerate(cells)}.values())

    def place(at: int) -> str:
        return "{:.1f} {:.1f}".format(*places[at])

    spacing = _DOT_SPACING
    drawn = apart(spacing)
    told = list(range(len(listed)))
    while len(told) > _MOST_TIPS:
        told, spacing = apart(spacing), spacing * 2
    texts = (
        tips[at] if tips else f"{x.told(listed[at][0])}; {y.told(listed[at][1])}" for at in told
    )
    path = "".join(f"M{place(at)}h.1" for at in drawn)
    return Mark("dots", series, path, tips=list(zip(map(place, told), texts, strict=True)))


def row_dot(x: Scale, value: float, series: int, tip: str) -> Mark:
    """In a strip."""
    place = f"{min(max(x.share(value), 0), 1) * WIDTH:.1f} {ROW_HEIGHT / 2}"
    return Mark("dots", series, f"M{place}h.1", tips=[(place, tip)])


def row_line(x: Scale, value: float, series: int = MUTED, title: str = "") -> Mark:
    """Across a strip."""
    return Mark("line", series, f"M{x.share(value) * WIDTH:.1f} 0V{ROW_HEIGHT}", title)


def line(x: Scale, y: Scale, points: Iterable[Point], series: int, faint: bool = False) -> Mark:
    return Mark("line", series, "M" + "L".join(_placed(x, y, points)), faint=faint)


def span(x: Scale, start: float, end: float, top: float = 2, bottom: float = ROW_HEIGHT - 2) -> str:
    """A rectangle, at least wide enough to be seen."""
    left, right = (min(max(x.share(value), 0), 1) * WIDTH for value in (start, end))
    left = min(left, WIDTH - 1)
    return f"M{left:.1f} {top:.1f}H{max(right, left + 1):.1f}V{bottom:.1f}H{left:.1f}z"

"""Titles, and the dates that tell results of one name apart."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from csperf.model.text import counted
from csperf.report.names import ShortNames, shorten

_MOMENT = re.compile(r"(\d{4}-\d\d-\d\d)[T ](\d\d:\d\d:\d\d)")
# Of a moment: its day, its minute and its second.
_PRECISIONS = (10, 16, 19)
_WIDTHS = (20, 30, 80)
_MOST_NAMES, _TITLE_WIDTH = 3, 110


@dataclass(frozen=True)
class Origin:
    """What is known of where a result came from; the rest is empty."""

    name: str
    started_utc: str = ""
    commit: str = ""
    host: str = ""

    @property
    def moment(self) -> str:
        found = _MOMENT.match(self.started_utc)
        return " ".join(found.groups()) if found else ""


def concise(names: Iterable[str]) -> ShortNames:
    """Without what all share, if that makes them short. Otherwise a page can wrap them."""
    listed = list(names)
    for width in _WIDTHS:
        short = shorten(listed, width)
        if all(it.count("...") <= name.count("...") for name, it in short.of.items()):
            break
    return short


def distinct_names(origins: Sequence[Origin]) -> list[str]:
    """Those of one name get their dates, as finely as it takes, and any commits that differ."""
    groups: dict[str, list[Origin]] = {}
    for origin in origins:
        groups.setdefault(origin.name, []).append(origin)
    forms = {name: _form(alike) for name, alike in groups.items()}
    seen: Counter[str] = Counter()
    names = []
    for origin in origins:
        length, with_commit = forms[origin.name]
        parts = origin.moment[:length], origin.commit * with_commit
        name = ", ".join((origin.name, *filter(None, parts)))
        seen[name] += 1
        names.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return names


def _form(alike: Sequence[Origin]) -> tuple[int, bool]:
    moments = {origin.moment for origin in alike}
    lengths = (n for n in _PRECISIONS if len({it[:n] for it in moments}) == len(moments))
    return next(lengths) * (len(moments) > 1), len({origin.commit for origin in alike}) > 1


def page_title(origins: Sequence[Origin], noun: str) -> str:
    names = list(dict.fromkeys(origin.name for origin in origins))
    if len(origins) == 1:
        return shorten(names, 2 * _TITLE_WIDTH).of[names[0]]
    days = sorted({origin.moment[:10] for origin in origins if origin.moment})
    dates = [" to ".join(dict.fromkeys((days[0], days[-1])))] if days else []
    extent = ", ".join((counted(len(origins), noun), *dates))
    listed = ", ".join(names)
    if len(names) > _MOST_NAMES or len(listed) > _TITLE_WIDTH:
        return extent
    return listed if len(names) == len(origins) else f"{listed}: {extent}"


def subtitle(origins: Sequence[Origin], kind: str) -> str:
    """What they all share."""
    moments, commits, hosts = (
        {getattr(origin, field) for origin in origins} for field in ("moment", "commit", "host")
    )
    forms = ((moments, "{:.16} UTC"), (commits, "commit {}"), (hosts, "on {}"))
    shared = (form.format(*found) for found, form in forms if len(found) == 1 and all(found))
    return " · ".join(filter(None, (kind, *shared)))

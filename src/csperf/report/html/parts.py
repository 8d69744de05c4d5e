"""What the first screen of a page is made of. parts.html.jinja draws them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from csperf.model.record import Notice

# `good` is only for what was checked in full, with nothing held against it.
Tone = Literal["good", "neutral", "warn", "bad"]
Facts = Sequence[tuple[str, str]]

_BEST_FIRST: tuple[Tone, ...] = ("good", "neutral", "warn", "bad")
_VERDICT_TONES: dict[str, Tone] = {
    "faster": "good",
    "same": "neutral",
    "slower": "bad",
    "invalid": "bad",
}


@dataclass(frozen=True)
class Headline:
    """The answer. `notes` are what it must not be quoted without."""

    tone: Tone
    text: str
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Evidence:
    """One reason to trust the answer, or to doubt it. `finding` is a few words."""

    label: str
    tone: Tone
    finding: str
    detail: str = ""


@dataclass(frozen=True)
class WarningGroup:
    """The warnings of one code. `messages` has each wording once, with those who gave it."""

    code: str
    names: Sequence[str]
    messages: Sequence[tuple[str, Sequence[str]]]


def verdict_tone(verdict: str) -> Tone:
    return _VERDICT_TONES.get(verdict, "warn")


def worst_tone(tones: Iterable[Tone]) -> Tone:
    return max(tones, key=_BEST_FIRST.index, default="neutral")


def grouped_warnings(named: Iterable[tuple[str, Notice]]) -> list[WarningGroup]:
    """Each notice comes with the name of what gave it, or with "" if that is the whole result."""
    codes: dict[str, dict[str, dict[str, None]]] = {}
    for name, notice in named:
        names = codes.setdefault(notice.code, {}).setdefault(notice.message, {})
        names.update({name: None} if name else {})
    return [
        WarningGroup(
            code,
            list(dict.fromkeys(name for names in messages.values() for name in names)),
            [(message, list(names)) for message, names in messages.items()],
        )
        for code, messages in codes.items()
    ]

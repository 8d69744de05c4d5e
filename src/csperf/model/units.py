"""The units in which programs print their own measurements."""

import re

from csperf.model.record import Record

_MILLISECONDS = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3, "min": 6e4, "h": 3.6e6}
_SPELLINGS = {
    "ns": "nsecs?|nanoseconds?",
    "us": "[µμ]s|[uµμ]secs?|microseconds?",
    "ms": "msecs?|milliseconds?",
    "s": "secs?|seconds?",
    "min": "mins|minutes?",
    "h": "hrs?|hours?",
    "B": "bytes?",
}
_PREFIXED = (
    r"(?:(?P<prefix>[kKMGTP])(?P<binary>i)?|(?P<small>[mu])(?=[JW]$))?"
    r"(?P<base>B|[Bb]ytes?|b|bits?|bps|Hz|J|W|(?i:flops?|ops?)|items?|)"
)
_SMALL = {"m": 1e-3, "u": 1e-6}
_SAME_BASE = {
    "bit": "b",
    "bits": "b",
    "bps": "b/s",
    "flops": "flop/s",
    "ops": "op",
    "items": "item",
}


class _Scale(Record, frozen=True):
    """A unit is `size` times its `base`."""

    base: str
    size: float


def usual_spelling(unit: str) -> str:
    return "/".join(
        next(
            (usual for usual, others in _SPELLINGS.items() if re.fullmatch(others, part, re.I)),
            part,
        )
        for part in unit.split("/")
    )


def is_time(unit: str) -> bool:
    """Also a time for each of something, like ns/op."""
    return unit.partition("/")[0] in _MILLISECONDS


def is_unit(word: str) -> bool:
    """Whether a word that follows a number is plainly its unit."""
    if word in ("b", "T", "P"):  # more often a word of its own
        return False
    parts = usual_spelling(word).split("/")
    return word == "%" or _known_scale(parts[0]) is not None or parts[-1] in _MILLISECONDS


def base_unit(unit: str) -> str:
    """The same for all units that can be converted into each other. That of times is ms."""
    return _scale(unit).base


def conversion(unit: str, into: str) -> float | None:
    """What multiplies a number in `unit`, or None if the two measure different things."""
    given, wanted = _scale(unit), _scale(into)
    return given.size / wanted.size if given.base == wanted.base else None


def _scale(unit: str) -> _Scale:
    amount, _, per = unit.partition("/")
    top = _known_scale(amount) or _Scale(amount, 1)
    if per in _MILLISECONDS:
        return _Scale(f"{top.base.removesuffix('/s')}/s", top.size * (1e3 / _MILLISECONDS[per]))
    return _Scale(f"{top.base}/{per}", top.size) if per else top


def _known_scale(unit: str) -> _Scale | None:
    if unit in _MILLISECONDS:
        return _Scale("ms", _MILLISECONDS[unit])
    if not unit or not (found := re.fullmatch(_PREFIXED, unit)):
        return None
    size = _SMALL.get(found["small"], 1.0)
    if found["prefix"]:
        size = (1024 if found["binary"] else 1000) ** ("KMGTP".index(found["prefix"].upper()) + 1)
    base = usual_spelling(found["base"])
    base = base if base in ("B", "Hz", "J", "W") else base.lower()
    return _Scale(_SAME_BASE.get(base, base), size)

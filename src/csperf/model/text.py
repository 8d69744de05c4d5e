"""Wording shared by messages and reports."""

import re
import signal
from collections.abc import Iterable

ANSI_STYLE = r"\x1b\[[0-9;]*[mK]"
_UNPRINTABLE = "[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]"
_TIME_UNITS = (("s", 1e3), ("ms", 1.0), ("µs", 1e-3), ("ns", 1e-6))
_PREFIXES = (("P", 1e15), ("T", 1e12), ("G", 1e9), ("M", 1e6), ("k", 1e3))
_SIZE_UNITS = (("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10))


def valid_unicode(text: str) -> str:
    r"""Spells bytes that were not UTF-8, as in a file name, like \xeb."""
    return text.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")


def printable(text: str) -> str:
    """One line that cannot steer a terminal."""
    if text.isprintable():
        return text
    return re.sub(
        _UNPRINTABLE, lambda match: match[0].encode("unicode_escape").decode(), valid_unicode(text)
    )


def excerpt(data: bytes, lines: int = 12, from_end: bool = True) -> str:
    """A few indented lines of a program's output, each after a line break; or nothing."""
    found = re.sub(ANSI_STYLE, "", data.decode("utf-8", "replace")).strip("\r\n").splitlines()
    shown = found[-lines:] if from_end else found[:lines]
    if len(found) > lines:
        shown.insert(0 if from_end else lines, "...")
    return "".join(f"\n  {printable(line.expandtabs()[:300])}".rstrip(" ") for line in shown)


def counted(count: float, noun: str) -> str:
    plural = noun + ("es" if noun.endswith(("ch", "s")) else "s")
    return f"{count:,} {noun if count == 1 else plural}"


def time_unit(milliseconds: float) -> tuple[str, float]:
    """The unit that suits a time, and its length in milliseconds."""
    return next((unit for unit in _TIME_UNITS if milliseconds >= unit[1]), _TIME_UNITS[-1])


def four_digits(value: float) -> str:
    decimals = 3 if value < 10 else 2 if value < 100 else 1 if value < 1000 else 0
    return f"{value:.{decimals}f}"


def first_few(names: Iterable[str]) -> str:
    listed = list(dict.fromkeys(names))
    return ", ".join(listed[:5]) + (f" and {len(listed) - 5:,} more" if len(listed) > 5 else "")


def duration(milliseconds: float) -> str:
    unit, length = time_unit(milliseconds)
    return f"{four_digits(milliseconds / length)} {unit}"


def signed_duration(milliseconds: float) -> str:
    """A change, which is seldom known to more than three digits."""
    unit, length = time_unit(abs(milliseconds) or 1)
    value = milliseconds / length
    return f"{value:+.{2 if abs(value) < 10 else 1 if abs(value) < 100 else 0}f} {unit}"


def size(byte_count: float) -> str:
    for unit, length in _SIZE_UNITS:
        if byte_count >= length:
            return f"{byte_count / length:.1f} {unit}"
    return f"{byte_count:.0f} B"


def shown_value(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    if unit == "ms":
        return duration(value)
    return size(value) if unit == "bytes" else f"{value:.4g} {unit}".strip()


def rate(value: float, unit: str) -> str:
    prefix, scale = next((found for found in _PREFIXES if value >= found[1]), ("", 1))
    return f"{four_digits(value / scale)} {prefix}{unit}"


def factor(value: float) -> str:
    return f"{value:,.0f}x" if value >= 100 else f"{value:.3g}x"


def signal_name(number: int) -> str:
    try:
        return f"{signal.Signals(number).name} ({signal.strsignal(number)})"
    except ValueError:
        return f"signal {number}"

"""Reads the numbers that a program prints about itself."""

import re
from collections import deque
from collections.abc import Mapping

import msgspec

from csperf.analysis.printed_numbers import NUMBER, Quantity, printed_quantity
from csperf.model.launch import Launch


def printed_as(name: str) -> str:
    """A pattern for `name: 1.5`, `name=1.5` and JSON."""
    return rf"""\b{name}["']?\s*[:=]\s*({NUMBER})"""


def read_reported(patterns: Mapping[str, re.Pattern[str]], *streams: bytes) -> dict[str, Quantity]:
    """For each pattern, its first group in its last match, from the first stream that has one."""
    found: dict[str, Quantity] = {}
    for stream in reversed(streams):
        text = stream.decode(errors="replace")
        for name, pattern in patterns.items():
            for match in deque(pattern.finditer(text), maxlen=1):
                if quantity := printed_quantity(match):
                    found[name] = quantity
    return found


def with_reported(launch: Launch, found: Mapping[str, Quantity]) -> Launch:
    return msgspec.structs.replace(
        launch,
        reported={name: quantity.value for name, quantity in found.items()} or None,
        reported_units={name: quantity.unit for name, quantity in found.items()} or None,
    )

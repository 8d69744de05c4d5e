"""Refuses an option given twice with different values, of which only the last would count."""

from collections.abc import Iterator, Sequence

import click

from csperf.options.option import given_both_ways, given_twice
from csperf.options.table import OPTIONS

_KEYED = {option.name for option in OPTIONS if option.is_keyed}


def refuse_conflicting_repeats(command: click.Command, words: Sequence[str]) -> None:
    seen: dict[tuple[str | None, str], str] = {}
    for option, spelling, value in _given(command, words):
        if option.multiple and option.name not in _KEYED:
            continue
        variable = value.partition("=")[0] if option.multiple else ""
        if option.is_flag:
            value = "off" if spelling in option.secondary_opts else "on"
        if seen.setdefault((option.name, variable), value) == value:
            continue
        name = option.opts[0].removeprefix("--")
        raise given_both_ways(name) if option.is_flag else given_twice(name, variable)


def _given(command: click.Command, words: Sequence[str]) -> Iterator[tuple[click.Option, str, str]]:
    known = {
        spelling: option
        for option in command.params
        if isinstance(option, click.Option)
        for spelling in (*option.opts, *option.secondary_opts)
    }
    rest = iter(words)
    for word in rest:
        if word == "--":
            return
        spelling, has_value, value = word.partition("=")
        if not word.startswith("--") and word[2:] and word[:2] in known:  # as in -oFILE
            spelling, has_value, value = word[:2], "=", word[2:]
        if option := known.get(spelling):
            yield option, spelling, value if has_value or option.is_flag else next(rest, "")

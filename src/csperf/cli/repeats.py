"""Refuses an option given twice with different values, of which only the last would count."""

from collections.abc import Iterator, Sequence

import click

from csperf.cli.options import option_names
from csperf.options.option import given_both_ways, refuse_conflicts
from csperf.options.table import OPTIONS

_KEYED = {option.name for option in OPTIONS if option.is_keyed}


def refuse_conflicting_repeats(command: click.Command, words: Sequence[str]) -> None:
    given = list(options_in(command, words))
    for option in (it for it in command.params if isinstance(it, click.Option)):
        name = option.opts[0].removeprefix("--")
        if option.secondary_opts and {*option.opts, *option.secondary_opts} <= dict(given).keys():
            raise given_both_ways(name)
        if not option.is_flag and (not option.multiple or option.name in _KEYED):
            texts = (text for flag, text in given if flag in option.opts)
            refuse_conflicts(name, texts, is_keyed=option.multiple)


def options_in(command: click.Command, words: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each long option before --, known or not, with its value."""
    valued, rest = option_names(command, valued=True), iter(words)
    for word in rest:
        if word == "--":
            return
        if word.startswith("--"):
            flag, _, text = word.partition("=")
            yield flag, next(rest, "") if word in valued else text

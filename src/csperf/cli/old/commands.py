"""Finds a command line's command among those of 0.2.0."""

from collections.abc import Sequence

import click

from csperf.cli.options import option_names
from csperf.compat import prefixes, retired
from csperf.model.errors import MissingError


def old_command(name: str, current: click.Command | None) -> click.Command | None:
    """The command of that name, with all that 0.2.0 gave it."""
    if name in retired.COMMANDS:
        raise MissingError(retired.COMMANDS[name])
    if current is None and name.startswith("list-"):
        from csperf.cli.old.listings import listings

        return listings.commands.get(name)
    if current and name == "run":
        from csperf.cli.old.run import with_old_options

        return with_old_options(current)
    return current


def spelt_in_full(name: str, command: click.Command, words: Sequence[str]) -> list[str]:
    valued, known = option_names(command, valued=True), option_names(command)
    return list(prefixes.expanded(name, words, valued, known))


def valued_spellings(name: str, command: click.Command) -> set[str]:
    """Every word that stands for an option which takes a value."""
    valued, known = option_names(command, valued=True), option_names(command)
    starts = {option[:length] for option in valued for length in range(3, len(option) + 1)}
    return {it for it in starts if next(prefixes.expanded(name, [it], valued, known)) in valued}

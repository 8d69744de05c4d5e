import importlib
from collections.abc import Sequence

import click

from csperf.cli.options import option_names
from csperf.compat import prefixes, retired
from csperf.model.errors import MissingError

_LISTINGS = ("list-experiments", "list-energy-backends", "list-report-formats")


def old_command(name: str, current: click.Command | None) -> click.Command | None:
    """The command of that name, with all that 0.2.0 gave it."""
    if name in retired.COMMANDS:
        raise MissingError(retired.COMMANDS[name])
    if name in _LISTINGS:
        module = importlib.import_module(f"csperf.cli.old.{name.replace('-', '_')}")
        listing: click.Command = module.command
        return listing
    if current and name == "run":
        from csperf.cli.old.run import with_old_options

        return with_old_options(current)
    return current


def spelt_in_full(name: str, command: click.Command, words: Sequence[str]) -> list[str]:
    valued, known = option_names(command, valued=True), option_names(command)
    return list(prefixes.expanded(name, words, valued, known))

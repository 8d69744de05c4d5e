"""The hidden options that several commands share."""

from typing import Any

import click

from csperf.cli import options
from csperf.compat.vendors import ANY, VENDORS


def hidden(name: str, **settings: Any) -> options.Decorator:
    return click.option(name, hidden=True, **settings)


vendor_options = options.options(
    hidden("--vendor", type=click.Choice(VENDORS), default=ANY),
    hidden("--policy-config", type=options.PATH),
)

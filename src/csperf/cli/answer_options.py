"""The options that say what a right answer is. `run` has them too, so nothing here is heavy."""

import math
from typing import TypedDict

import click

from csperf.cli import options
from csperf.model.comparison import OutputRules
from csperf.model.plan import Expectation
from csperf.model.quantities import parse_decimal
from csperf.options.metric_choice import compiled


def _tolerance(text: str) -> float:
    value = float(parse_decimal(text))
    if not 0 <= value < math.inf:
        raise ValueError(f"{text!r} is not a tolerance; write it like 1e-5, or 0")
    return value


_TOLERANCE = options.Parsed("x", _tolerance)


class ToleranceValues(TypedDict):
    ignore_output: tuple[str, ...]
    rtol: float | None
    atol: float | None


class ExpectValues(ToleranceValues):
    expect: str | None


tolerance_options = options.options(
    click.option(
        "--ignore-output",
        multiple=True,
        type=options.TEXT,
        metavar="REGEX",
        help="Mask this in outputs; repeatable.",
    ),
    click.option(
        "--rtol",
        type=_TOLERANCE,
        help="Relative tolerance of numbers.  [default: 1e-5; 0 for whole ones]",
    ),
    click.option(
        "--atol",
        type=_TOLERANCE,
        help="Absolute tolerance of numbers.  [default: 1e-8; 0 for whole ones]",
    ),
)
expect_option = click.option(
    "--expect",
    type=options.TEXT,
    metavar="FILE",
    help="Exit 5 unless every launch prints this. For a .cl file, a .npy is its first read-back.",
)


def tolerant_rules(values: ToleranceValues) -> OutputRules:
    for pattern in values["ignore_output"]:
        compiled(pattern, "ignore_output")
    return OutputRules.of(values["rtol"], values["atol"], values["ignore_output"])


def expectation_from(values: ExpectValues) -> Expectation | None:
    if values["expect"] is None:
        return None
    ignore = tolerant_rules(values).ignore
    return Expectation(
        file=values["expect"], rtol=values["rtol"], atol=values["atol"], ignore=ignore
    )

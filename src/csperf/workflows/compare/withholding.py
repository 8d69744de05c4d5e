"""The secrets of a comparison's variants, and their names and quoted output without them."""

import contextlib
import itertools
import shlex
from collections.abc import Sequence
from typing import Any

import msgspec

from csperf.model.comparison import Pair, Parity, Sweep
from csperf.model.expressions import short_name
from csperf.model.limits import MAX_VARIANTS
from csperf.model.secrets import Secrets
from csperf.system.environment import secrets_of
from csperf.workflows.compare.axes import SizeTemplates, combinations, with_values
from csperf.workflows.compare.bases import Base
from csperf.workflows.compare.request import Request

# The fields of a Parity that quote a program's output.
_QUOTING = ("detail", "masked", "place")


def secrets_of_variants(
    request: Request, bases: Sequence[Base], commands: Sequence[Sequence[str]] = ()
) -> Secrets:
    """Of all together, since one variant may print what another was given."""
    axes = request.axes
    every = list(itertools.islice(combinations(axes), MAX_VARIANTS + 1))
    if len(every) > MAX_VARIANTS:  # these do not hold every value
        longest = max(len(axis.listed) for axis in axes)
        every += ({a.name: a.values[at % len(a.values)] for a in axes} for at in range(longest))
    return secrets_of(
        *(with_values(base.plan, values, SizeTemplates()) for values in every for base in bases),
        variables=[(short_name(axis.name), value) for axis in axes for value in axis.listed],
        commands=[[request.setup or ""], *commands],
    )


def concealed_value(axis: str, value: str, secrets: Secrets) -> str:
    return secrets.in_variable(short_name(axis), value)


def concealed_line(line: str, secrets: Secrets) -> str:
    """A command's quotes and escapes can hide a secret from a plain search."""
    concealed = secrets.in_command(line)
    with contextlib.suppress(ValueError):
        words = shlex.split(concealed) if secrets else []
        if (hidden := list(map(secrets.in_command, words))) != words:
            return shlex.join(hidden)
    return concealed


def concealed_pairs(pairs: Sequence[Pair], secrets: Secrets) -> tuple[Pair, ...]:
    def conceal(node: Any, is_quoting: bool = False) -> Any:
        if isinstance(node, dict):
            return {key: conceal(value, key in _QUOTING) for key, value in node.items()}
        if isinstance(node, list | tuple):
            return [conceal(item, is_quoting) for item in node]
        return secrets.in_message(node) if is_quoting and isinstance(node, str) else node

    def concealed(pair: Pair) -> Pair:
        output = msgspec.convert(conceal(msgspec.to_builtins(pair.output)), Parity)
        statement = pair.statement.replace(pair.output.detail or "", output.detail or "")
        return msgspec.structs.replace(pair, output=output, statement=statement)

    return tuple(map(concealed, pairs) if secrets else pairs)


def concealed_sweep(sweep: Sweep, secrets: Secrets) -> Sweep:
    points = (
        msgspec.structs.replace(point, comparisons=concealed_pairs(point.comparisons, secrets))
        for point in sweep.points
    )
    return msgspec.structs.replace(sweep, points=tuple(points))

"""hyperfine's -L and -P, as axes of --vary where those mean the same, and else as variants."""

import itertools
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation

from csperf.model.errors import UsageError
from csperf.model.limits import MAX_LISTED_VALUES, MAX_VARIANTS
from csperf.model.secret_forms import names_a_secret

# hyperfine puts a value into the command's text, and --vary into one word of it. For such a value
# that is the same, and it is not read as a range.
_ONE_WORD = re.compile(r"(?!.*\.\.)[\w@%+=:,./-]+")


@dataclass(frozen=True)
class Parameter:
    name: str
    values: Sequence[str]

    @property
    def as_axis(self) -> str:
        values = (value.replace(",", "\\,") for value in self.values)
        return f"--vary=param.{self.name}={','.join(values)}"

    @property
    def suits_an_axis(self) -> bool:
        is_name = self.name.isascii() and self.name.isidentifier()
        return self.is_secret or (is_name and all(map(_ONE_WORD.fullmatch, self.values)))

    @property
    def is_secret(self) -> bool:
        """Only its name says so, and a command's text would lose that."""
        return any(names_a_secret(self.name, value) for value in self.values)


def listed(name: str, text: str) -> Parameter:
    values = [""]
    for piece in re.findall(r"(?s)\\[,\\]|.", text):
        if piece == ",":
            values.append("")
        else:
            values[-1] += piece[-1]
    return Parameter(name, values)


def scanned(name: str, low: str, high: str, step: str | None) -> Parameter:
    try:
        first, last, stride = map(Decimal, (low, high, step or "1"))
        count = int((last - first) // stride) + 1
    except (InvalidOperation, ArithmeticError, ValueError):
        raise UsageError("write -P VAR MIN MAX with numbers, and -D with a positive one") from None
    if step is None and not (first == int(first) and last == int(last)):
        raise UsageError("-P over decimal numbers needs a step; add -D DELTA")
    if last < first or stride <= 0 or count > MAX_LISTED_VALUES:
        raise UsageError(
            f"-P {name} {low} {high} must rise, in up to {MAX_LISTED_VALUES:,} positive steps"
        )
    return Parameter(name, [f"{first + at * stride if at else first:f}" for at in range(count)])


def with_parameters(
    parameters: Sequence[Parameter],
    options: Sequence[str],
    commands: Sequence[str],
    names: Sequence[str],
    program: Sequence[str],
) -> list[str]:
    """The words for `compare`. Each of `options` holds its value."""
    if len({parameter.name for parameter in parameters}) < len(parameters):
        raise UsageError("-L or -P names one parameter twice; give all of its values at once")
    preparations = [word for word in options if word.startswith("--prepare=")]
    # Several of these follow hyperfine's order of the variants, which is not that of --vary.
    are_shared = max(len(names), len(preparations)) <= 1
    if not commands or (are_shared and all(it.suits_an_axis for it in parameters)):
        axes, labels = (it.as_axis for it in parameters), (f"--label={name}" for name in names)
        return [*options, *axes, *labels, *commands, *program]
    if secret := next((it.name for it in parameters if it.is_secret), None):
        raise UsageError(
            f"{secret} holds a secret, which is kept out of the results only as an axis; give -n "
            "and --prepare once, and use --vary param.NAME=... for the other parameters"
        )
    shared = [word for word in options if word not in preparations]
    for parameter, word in itertools.product(parameters, (*shared, *program)):
        if f"{{{parameter.name}}}" in word:
            raise UsageError(
                f"with these values or names, -L fills {{{parameter.name}}} only in the commands, "
                f"-n and --prepare; use {shlex.quote(parameter.as_axis)}, which puts a value into "
                "one word"
            )
    variants = list(itertools.islice(_variants(parameters, commands), MAX_VARIANTS + 1))
    words = [_filled(command, values) for command, values in variants]
    for own in (preparations, [f"--label={name}" for name in names]):
        if len(own) not in (0, 1, len(variants)):
            raise UsageError(f"give -n and --prepare once, or for each of {len(variants)} variants")
        words += (_filled(word, it[1]) for word, it in zip(itertools.cycle(own), variants))
    return [*shared, *words, *program]


def with_only_values(parameters: Sequence[Parameter], words: Sequence[str]) -> list[str]:
    """For parameters that have one value each."""
    values = {parameter.name: parameter.values[0] for parameter in parameters}
    return [_filled(word, values) for word in words]


def _variants(
    parameters: Sequence[Parameter], commands: Sequence[str]
) -> Iterator[tuple[str, dict[str, str]]]:
    """The command changes fastest, and then the first parameter."""
    backwards = parameters[::-1]
    for *values, command in itertools.product(*(it.values for it in backwards), commands):
        yield command, {it.name: value for it, value in zip(backwards, values, strict=True)}


def _filled(text: str, values: Mapping[str, str]) -> str:
    return re.sub(r"\{([^{}]*)\}", lambda found: values.get(found[1], found[0]), text)

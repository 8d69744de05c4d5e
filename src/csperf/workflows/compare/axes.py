"""Reads --vary, and applies one value of an axis to a plan."""

import itertools
import math
import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import msgspec

from csperf.model.errors import UsageError
from csperf.model.plan import Draft, KernelOptions
from csperf.model.quantities import parse_decimal, parse_dimensions
from csperf.options.errors import OptionError
from csperf.options.option import Group
from csperf.targets.kinds import kind_of

_NAME = re.compile(r"compiler|flags|device|(?:define|env|param)\.[A-Za-z_]\w*", re.ASCII)
# These change how the same work is done, so they must not change its answer.
_SAME_WORK = ("compiler", "flags", "device")
_GROUPS: dict[str, Group] = {
    "compiler": "compiler",
    "flags": "build",
    "define": "build",
    "device": "device",
}


@dataclass(frozen=True)
class Axis:
    name: str
    values: tuple[str, ...]

    @property
    def changes_the_work(self) -> bool:
        return self.name not in _SAME_WORK

    def numbers(self) -> list[float] | None:
        """Its values as numbers, if it can be swept."""
        try:
            numbers = [float(parse_decimal(value)) for value in self.values]
        except ValueError:
            return None
        is_sweep = self.changes_the_work and len(set(numbers)) == len(numbers) > 1
        return numbers if is_sweep and all(map(math.isfinite, numbers)) else None


@dataclass(frozen=True)
class SizeTemplates:
    """A kernel's sizes that hold a {NAME}, and so cannot be read until it is filled."""

    global_size: str | None = None
    local_size: str | None = None


def parse_axes(texts: Sequence[str]) -> tuple[Axis, ...]:
    axes = tuple(map(_parse, texts))
    if len({axis.name for axis in axes}) < len(axes):
        raise OptionError(
            "{vary} names one axis twice; give all of its values at once, with commas"
        )
    return axes


def _parse(text: str) -> Axis:
    name, has_values, listed = text.partition("=")
    if not has_values or not _NAME.fullmatch(name):
        raise OptionError(
            "write {vary} {text} as AXIS=a,b, where AXIS is compiler, flags, device, define.NAME, "
            "env.NAME or param.NAME",
            text=text,
        )
    values = tuple(value.replace("\\,", ",") for value in re.split(r"(?<!\\),", listed))
    if name in ("compiler", "device") and "" in values:
        raise OptionError("{vary} {text} has an empty value; remove the spare comma", text=text)
    return Axis(name, values)


def axis_group(axis: str) -> Group:
    """That of the option whose value it sets."""
    return _GROUPS.get(axis.partition(".")[0], "general")


def short_name(axis: str) -> str:
    return axis.rpartition(".")[2]


def combinations(axes: Sequence[Axis]) -> Iterator[dict[str, str]]:
    """Each has one value by the name of each axis."""
    for values in itertools.product(*(axis.values for axis in axes)):
        yield dict(zip((axis.name for axis in axes), values, strict=True))


def with_values(plan: Draft, values: dict[str, str], sizes: SizeTemplates) -> Draft:
    replace = msgspec.structs.replace
    parameters: dict[str, str] = {}
    for axis, value in values.items():
        kind, _, name = axis.partition(".")
        if kind == "compiler":
            plan = replace(plan, compiler=value)
        elif kind == "device":
            plan = replace(plan, device=value)
        elif kind == "env":
            plan = replace(plan, env=plan.env | {name: value})
        elif kind == "param":
            parameters[name] = value
        else:
            flags = [f"-D{name}={value}"] if kind == "define" else _split_flags(value)
            plan = replace(plan, compiler_flags=(*plan.compiler_flags, *flags))
    return kind_of(plan).with_parameters(_filled(plan, parameters, sizes), parameters)


def _split_flags(value: str) -> list[str]:
    try:
        return shlex.split(value)
    except ValueError as error:
        raise UsageError(
            f"cannot split the flags {value!r}: {error}; write a comma as \\,"
        ) from None


def _filled(plan: Draft, parameters: dict[str, str], sizes: SizeTemplates) -> Draft:
    def fill(text: str, quote: Callable[[str], str] = str) -> str:
        return re.sub(
            r"\{(\w+)\}", lambda m: quote(parameters[m[1]]) if m[1] in parameters else m[0], text
        )

    def size(template: str | None, given: tuple[int, ...] | None) -> tuple[int, ...] | None:
        try:
            return parse_dimensions(fill(template)) if template else given
        except ValueError as error:
            raise UsageError(f"the size {template} is not filled with a size: {error}") from None

    kernel = plan.kernel
    if kernel is not None:
        kernel = msgspec.structs.replace(
            kernel,
            arguments=tuple(map(fill, kernel.arguments)),
            global_size=size(sizes.global_size, kernel.global_size),
            local_size=size(sizes.local_size, kernel.local_size),
        )
    return msgspec.structs.replace(
        plan,
        arguments=tuple(fill(word, shlex.quote if plan.shell else str) for word in plan.arguments),
        compiler_flags=tuple(map(fill, plan.compiler_flags)),
        env={name: fill(value) for name, value in plan.env.items()},
        backend_options={name: fill(value) for name, value in plan.backend_options.items()},
        stdin_file=plan.stdin_file and fill(plan.stdin_file),
        prepare=plan.prepare and fill(plan.prepare, shlex.quote),
        kernel=kernel,
        expect=plan.expect and msgspec.structs.replace(plan.expect, file=fill(plan.expect.file)),
    )


def require_placeholders(
    axes: Sequence[Axis], plans: Sequence[Draft], sizes: SizeTemplates
) -> None:
    if any(kind_of(plan).takes_parameters for plan in plans):
        return
    texts = [sizes.global_size, sizes.local_size]
    for plan in plans:
        texts += (*plan.arguments, *plan.compiler_flags, *plan.env.values())
        texts += (plan.stdin_file, plan.prepare, *(plan.kernel or KernelOptions()).arguments)
        texts += plan.backend_options.values()
        texts.append(plan.expect.file if plan.expect else None)
    for kind, _, name in (axis.name.partition(".") for axis in axes):
        if kind == "param" and not any(f"{{{name}}}" in (text or "") for text in texts):
            raise OptionError(
                "{vary} param.{key} fills nothing; write {{{key}}} in an argument", key=name
            )

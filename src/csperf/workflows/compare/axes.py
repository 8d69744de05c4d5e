"""Reads --vary, and applies one value of an axis to a plan."""

import math
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

import msgspec

from csperf.build.sources import source_head
from csperf.model.errors import UsageError
from csperf.model.expressions import axis_named, filled, short_name, substituted
from csperf.model.plan import Draft
from csperf.model.quantities import parse_decimal
from csperf.model.ranges import Steps, as_words, expand, product
from csperf.model.sizes import names_in_sizes, sizes_for
from csperf.options.errors import Named, OptionError
from csperf.options.option import Group
from csperf.targets.kernel.arguments import with_axes
from csperf.targets.kinds import kind_of
from csperf.workflows.project.axes import with_setup_axes

_NAME = re.compile(r"compiler|flags|device|(?:define|env|param)\.[A-Za-z_]\w*", re.ASCII)
# These change how the same work is done, so they must not change its answer.
_SAME_WORK = ("compiler", "flags", "device")
_GROUPS: dict[str, Group] = {
    "compiler": "compiler",
    "flags": "build",
    "define": "build",
    "device": "device",
}
# The variables of make and Cargo, by the axis that does their work for sources.
_BUILD_VARIABLES = {
    **dict.fromkeys(("CC", "CXX", "FC", "RUSTC"), "compiler"),
    **{f"{it}FLAGS": "flags" for it in ("C", "CXX", "CPP", "F", "FC", "LD", "RUST")},
}


@dataclass(frozen=True)
class Axis:
    """`values` may be a range that is too long to list."""

    name: str
    values: Sequence[str]

    @property
    def listed(self) -> Sequence[str]:
        """Empty for such a range."""
        return () if isinstance(self.values, Steps) else self.values

    @property
    def words(self) -> list[str]:
        """As --vary would take them."""
        return as_words(self.values)

    @property
    def changes_the_work(self) -> bool:
        return self.name not in _SAME_WORK

    def numbers(self) -> list[float] | None:
        """Its values as numbers, if it can be swept."""
        try:
            numbers = [float(parse_decimal(value)) for value in self.listed]
        except ValueError:
            return None
        is_sweep = self.changes_the_work and len(set(numbers)) == len(numbers) > 1
        return numbers if is_sweep and all(map(math.isfinite, numbers)) else None


@dataclass(frozen=True)
class SizeTemplates:
    """A kernel's sizes that name an axis, and so cannot be read until it has a value."""

    global_size: str | None = None
    local_size: str | None = None

    def given(self) -> dict[str, str]:
        return {option: text for option, text in asdict(self).items() if text}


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
    try:
        return Axis(name, expand(values))
    except ValueError as error:
        raise OptionError("{vary} {axis}: {error}", axis=name, error=error) from None


def axis_group(axis: str) -> Group:
    """That of the option whose value it sets."""
    return _GROUPS.get(axis.partition(".")[0], "general")


def work_of(values: dict[str, str]) -> tuple[str, ...]:
    """Those that change what is computed."""
    return tuple(value for axis, value in values.items() if axis not in _SAME_WORK)


def combinations(axes: Sequence[Axis]) -> Iterator[dict[str, str]]:
    """Each has one value by the name of each axis."""
    for values in product([axis.values for axis in axes]):
        yield dict(zip((axis.name for axis in axes), values, strict=True))


def with_values(
    plan: Draft, values: dict[str, str], sizes: SizeTemplates, directory: str = "."
) -> Draft:
    replace = msgspec.structs.replace
    parameters = _parameters(values)
    for axis, value in values.items():
        kind, _, name = axis.partition(".")
        if kind == "compiler":
            plan = replace(plan, compiler=value)
        elif kind == "device":
            plan = replace(plan, device=value)
        elif kind == "env":
            plan = replace(plan, env=plan.env | {name: value})
        elif kind != "param":
            flags = [f"-D{name}={value}"] if kind == "define" else _split_flags(value)
            plan = replace(plan, compiler_flags=(*plan.compiler_flags, *flags))
    sized = _sized(_filled(plan, values, directory), values, sizes)
    return kind_of(plan).with_parameters(sized, parameters)


def _split_flags(value: str) -> list[str]:
    try:
        return shlex.split(value)
    except ValueError as error:
        raise UsageError(
            f"cannot split the flags {value!r}: {error}; write a comma as \\,"
        ) from None


def _parameters(values: dict[str, str]) -> dict[str, str]:
    return {short_name(axis): text for axis, text in values.items() if axis.startswith("param.")}


def _names(values: dict[str, str]) -> dict[str, str]:
    """A parameter keeps its short name, even if another axis has the same."""
    return values | _parameters(values)


def _filled(plan: Draft, values: dict[str, str], directory: str = ".") -> Draft:
    """A kernel's options take every axis. In other text, {N} may well be the shell's or a macro."""
    replace, parameters, names = msgspec.structs.replace, _parameters(values), _names(values)

    def fill(text: str) -> str:
        return filled(text, parameters)

    kernel, work = plan.kernel, plan.work
    try:
        kernel = kernel and replace(
            kernel,
            name=kernel.name and filled(kernel.name, names),
            arguments=tuple(with_axes(text, names) for text in kernel.arguments),
        )
        work = work and replace(
            work,
            flops=work.flops and substituted(work.flops, names),
            bytes=work.bytes and substituted(work.bytes, names),
        )
    except ValueError as error:
        raise UsageError(f"in a kernel's options, {error}") from None
    quote = shlex.quote if plan.shell else str
    return replace(
        with_setup_axes(plan, values, directory),
        arguments=tuple(filled(word, parameters, quote) for word in plan.arguments),
        compiler_flags=tuple(map(fill, plan.compiler_flags)),
        train=tuple(filled(text, parameters, shlex.quote) for text in plan.train),
        env={name: fill(value) for name, value in plan.env.items()},
        backend_options={name: fill(value) for name, value in plan.backend_options.items()},
        stdin_file=plan.stdin_file and fill(plan.stdin_file),
        prepare=plan.prepare and filled(plan.prepare, parameters, shlex.quote),
        cleanup=plan.cleanup and filled(plan.cleanup, parameters, shlex.quote),
        kernel=kernel,
        work=work,
        expect=plan.expect and replace(plan.expect, file=fill(plan.expect.file)),
        reference=plan.reference and replace(plan.reference, source=fill(plan.reference.source)),
    )


def _sized(plan: Draft, values: dict[str, str], sizes: SizeTemplates) -> Draft:
    if plan.kernel is None:
        return plan
    found = {}
    for option, template in sizes.given().items():
        try:
            found[option] = sizes_for(template, _names(values))
        except ValueError as error:
            raise _bad_size(option, template, error) from None
    return msgspec.structs.replace(plan, kernel=msgspec.structs.replace(plan.kernel, **found))


def _bad_size(option: str, template: str, error: ValueError) -> OptionError:
    return OptionError("{option} {size}: {error}", option=Named(option), size=template, error=error)


def require_placeholders(
    axes: Sequence[Axis], plans: Sequence[Draft], sizes: SizeTemplates
) -> None:
    """Each name in a size must be an axis's, and each parameter must fill something."""
    known, in_sizes = _names({axis.name: "" for axis in axes}), set()
    for option, template in sizes.given().items():
        try:
            in_sizes |= {axis_named(name, known) for name in names_in_sizes(template)}
        except ValueError as error:
            raise _bad_size(option, template, error) from None
    if any(kind_of(plan).takes_parameters for plan in plans):
        return
    for axis in (axis.name for axis in axes if axis.name.startswith("param.")):
        fills_text = any(_filled(plan, {axis: "0"}) != _filled(plan, {}) for plan in plans)
        if not fills_text and in_sizes.isdisjoint((axis, short_name(axis))):
            raise OptionError(
                "{vary} param.{key} fills nothing; write {{{key}}} in an argument",
                key=short_name(axis),
            )


def refuse_idle_variables(axes: Sequence[Axis], plans: Sequence[Draft]) -> None:
    """An `env` axis is set for the launches, so it cannot change how csperf builds sources."""
    for name in (short_name(axis.name) for axis in axes if axis.name.startswith("env.")):
        if name in _BUILD_VARIABLES and not any(_may_read(plan, name) for plan in plans):
            raise OptionError(
                "{vary} env.{name} does not reach csperf's own build, so the programs would be "
                "the same; use {vary} {axis}=..., or give your build command as {setup}",
                name=name,
                axis=_BUILD_VARIABLES[name],
            )


def _may_read(plan: Draft, variable: str) -> bool:
    """Whether it runs a command of the user's, or has a source that names the variable."""
    if "compiler" not in kind_of(plan).groups or plan.setup or plan.prepare or plan.shell:
        return True
    texts = (*plan.arguments, *map(source_head, plan.sources))
    return any(re.search(rf'["${{]{variable}\b', text) for text in texts)

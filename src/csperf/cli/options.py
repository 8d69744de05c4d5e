"""Gives a command the options that the table has for it."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import click
from click.core import ParameterSource

from csperf.options import table, value_types
from csperf.options.option import Defaulted, Option, Single, Switch, Valued
from csperf.options.values import Values

Function = TypeVar("Function", bound=Callable[..., Any])
Decorator = Callable[[Any], Any]

# The callbacks' parameters that are not named after their options.
_PARAMETERS = {"json": "as_json", "input": "inputs", "args": "arguments"}


class Parsed(click.ParamType):  # type: ignore[type-arg,unused-ignore]
    """A value that `parse` reads, or refuses with a ValueError."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value) if isinstance(value, str) else value
        except ValueError as error:
            self.fail(str(error), param, ctx)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> Any:
        from click.shell_completion import CompletionItem

        is_file = self.name == "path" or param.metavar in ("FILE", "DIR", "FOLDER")
        return [CompletionItem(incomplete, type="file")] if is_file else []


SOURCE = Parsed("path", str)
PATH = Parsed("path", value_types.path("PATH").parse)


def options(*decorators: Decorator) -> Callable[[Function], Function]:
    def decorate(function: Function) -> Function:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def of(command: str) -> Callable[[Function], Function]:
    return options(*(_declared(option, command) for option in table.taken_by("cli", command)))


def values_of(command: str, parameters: Mapping[str, Any]) -> Values:
    """From the keywords that the command's callback got."""
    names = (option.name for option in table.options_of(command))
    return Values(command, {name: parameters[_PARAMETERS.get(name, name)] for name in names})


def named_on_the_line(parameters: Mapping[str, Any]) -> list[str]:
    """Those that were typed, though perhaps with their default values."""
    source_of = click.get_current_context().get_parameter_source
    return [name for name in parameters if source_of(name) is ParameterSource.COMMANDLINE]


def _declared(option: Option[Any], command: str) -> Decorator:
    flag, settings = option.flag, dict[str, Any](help=option.help_for(command))
    if isinstance(option, Valued):
        value = option.type
        settings |= {
            "type": click.Choice(value.choices) if value.choices else Parsed("text", value.parse),
            "metavar": value.metavar,
            "multiple": option.repeats_in(command),
            "required": isinstance(option, Single) and option.required,
        }
        if isinstance(option, Defaulted):
            settings["default"] = option.default
    elif isinstance(option, Switch):
        flag, settings["default"] = "/".join(option.words(("on", "off"))), None
    else:
        settings["is_flag"] = True
    return click.option(flag, _PARAMETERS.get(option.name, option.name), **settings)


def option_names(command: click.Command, valued: bool = False) -> set[str]:
    """All of them, or those that take a value."""
    found = (option for option in command.params if isinstance(option, click.Option))
    return {
        name for o in found if not (valued and o.is_flag) for name in (*o.opts, *o.secondary_opts)
    }


class ProgramCommand(click.Command):
    """Hands everything after -- to the callback as `arguments`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        valued = option_names(self, valued=True)
        position = 0
        while position < len(args) and args[position] != "--":
            position += 2 if args[position] in valued else 1
        rest = super().parse_args(ctx, args[:position])
        ctx.params["arguments"] = tuple(args[position + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGS...]"]

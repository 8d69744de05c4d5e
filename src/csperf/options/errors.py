"""Wrong usage that names options. Each front end spells their names in its own way."""

import functools
from collections.abc import Callable
from typing import Any

from csperf.model.errors import UsageError

Spelling = Callable[[str], str]


def as_flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


class Named(str):
    """An option's name, where the template cannot know which option it will be."""

    def spelled(self, spell: Spelling) -> str:
        return spell(self)


class OptionError(UsageError):
    """In the template, a field that is given no value is an option: "leave out {max_time}".

    A value may be another OptionError, or a `Named` option. Users' text goes in the values.
    """

    def __init__(self, template: str, /, **values: object) -> None:
        self.template, self.values = template, values
        super().__init__(self.spelled(as_flag))

    def spelled(self, spell: Spelling) -> str:
        import string  # only a failure needs it

        fields = (field for _, field, _, _ in string.Formatter().parse(self.template) if field)
        values = {
            field: value.spelled(spell) if isinstance(value, OptionError | Named) else value
            for field, value in self.values.items()
        }
        return self.template.format_map({field: spell(field) for field in fields} | values)

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), self.template, **self.values), ()


def message_of(error: Exception, spell: Spelling) -> str:
    return error.spelled(spell) if isinstance(error, OptionError) else str(error)

"""The options that one command was given, from whichever front end."""

from collections.abc import Mapping
from typing import Any, TypeVar

from csperf.options.option import Option, Single, Switch
from csperf.options.table import options_of

T = TypeVar("T")
# By the options' names: what a command line would hold for each.
Texts = Mapping[str, tuple[str, ...]]


class Values:
    """`values[table.REPEAT]` is the parsed value, or the default."""

    def __init__(self, command: str, parsed: Mapping[str, Any]) -> None:
        self.command = command
        self._parsed = parsed

    @classmethod
    def read(cls, command: str, texts: Texts) -> "Values":
        given = (option for option in options_of(command) if option.name in texts)
        return cls(command, {it.name: it.read(texts[it.name], command) for it in given})

    def __getitem__(self, option: Option[T]) -> T:
        if self._is_per_variant(option):
            raise TypeError(f"{self.command} has a {option.name} for each variant; use `each`")
        value: T = self._value(option)
        return value

    def each(self, option: Single[T]) -> tuple[T, ...]:
        """The values of an option that may be given once for each variant."""
        return tuple(self._value(option))

    def changed(self, option: Option[T], value: T) -> "Values":
        return Values(self.command, {**self._parsed, option.name: value})

    def fields(self, record: str) -> dict[str, Any]:
        """What the options that are set put in a record, such as `plan.schedule`."""
        fields = {}
        for option in options_of(self.command):
            for owner, _, field in (path.rpartition(".") for path in option.stored):
                if owner == record and self.is_set(option) and not self._is_per_variant(option):
                    fields[field] = option.to_field(self._value(option))
        return fields

    def is_set(self, option: Option[Any]) -> bool:
        value = self._value(option)
        return value not in (None, ()) and (value is not False or isinstance(option, Switch))

    def _is_per_variant(self, option: Option[Any]) -> bool:
        return isinstance(option, Single) and option.repeats_in(self.command)

    def _value(self, option: Option[Any]) -> Any:
        if option.name in self._parsed:
            return self._parsed[option.name]
        return option.read((), self.command)


def texts_from(data: Mapping[str, Any], *commands: str) -> dict[str, tuple[str, ...]]:
    """For the keywords of the API and the keys of a suite, in any of their spellings."""
    known = {key: option for option in options_of(*commands) for key in option.spellings}
    texts: dict[str, tuple[str, ...]] = {}
    for key, value in data.items():
        option = known[key]
        more = option.texts_of(option.meaning(key, value))
        texts[option.name] = (*texts.get(option.name, ()), *more)
    return texts


def path_word(path: object) -> str:
    """So that a command line does not take it for an option."""
    return f"./{path}" if str(path).startswith("-") else str(path)

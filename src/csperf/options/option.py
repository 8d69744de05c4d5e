"""What an entry of the table says about its option."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Generic, Literal, TypeVar

import msgspec

from csperf.model.plan import Settings
from csperf.options.errors import Named, OptionError, as_flag

T = TypeVar("T")

# Kinds of workload and backends say which groups suit them.
Group = Literal[
    "general",  # suits everything
    "process",  # how a program is launched
    "directory",  # where it runs
    "build",  # how sources are built
    "compiler",  # which compiler builds them
    "architecture",  # which GPU they are built for
    "device",  # which of a backend's devices is used
    "tracing",  # the traced launches between trials
    "kernel",  # how a bare kernel is launched
    "function",  # how a Python function is called
    "python",  # which interpreter runs a function or a script
    "cache",  # what the caches hold when a kernel or a function starts
    "files",  # the files that a program writes
    "placement",  # on which cores a round's launches run
    "answer",  # how answers are compared; suits everything
    "verdict",  # how variants are judged; suits everything
]
FrontEnd = Literal["cli", "api", "suite"]
# These take several variants, so an option that is `per_variant` repeats there.
_WITH_VARIANTS = ("compare",)


class ValueType(msgspec.Struct, Generic[T], frozen=True):
    """`parse` reads a text, or raises ValueError with the fix. `format` is its inverse."""

    metavar: str
    parse: Callable[[str], T]
    format: Callable[[Any], str] = str
    # The type of one value in a suite's file, and its annotation in the API.
    in_suites: Any = str
    in_python: str = "str"
    # Whether those two are of all the values of an option that repeats.
    holds_all: bool = False
    # For a suite's file: what to write in place of a value of the wrong type.
    example: str | None = None
    choices: tuple[str, ...] = ()
    # Turns a list, a table or another object into the texts that a command line would hold.
    texts: Callable[[Any], list[str]] | None = None


class _Keywords(msgspec.Struct, frozen=True, kw_only=True, eq=False):
    help: str
    # For the commands in which it means something else.
    help_in: Mapping[str, str] = {}
    commands: tuple[str, ...] = ("run", "compare", "tune", "bisect")
    front_ends: tuple[FrontEnd, ...] = ("cli", "api", "suite")
    group: Group = "general"
    # Texts that suit even a workload that its group does not.
    suits_all: tuple[str, ...] = ()
    # The fields that it fills, and from which the reproduce command reads it back. Each path
    # starts with `plan`, `criteria` or `rules`.
    stored: tuple[str, ...] = ()
    # Reads it back from a plan, if no field holds it as it was given.
    read_back: Callable[[Settings], Any] | None = None
    # Another name for it in the API and in suites.
    plural: str | None = None
    # In a suite, a benchmark that has this option does not get that one from [defaults].
    replaces: str | None = None


class Option(_Keywords, Generic[T], frozen=True, eq=False):
    """The base of the classes below. T is the type of the value that code reads."""

    name: str

    @property
    def flag(self) -> str:
        return as_flag(self.name)

    @property
    def named(self) -> Named:
        return Named(self.name)

    @property
    def spellings(self) -> tuple[str, ...]:
        """In the API and in suites. The first is the one in the API's signatures."""
        return (self.plural, self.name) if self.plural else (self.name,)

    def meaning(self, spelling: str, data: Any) -> Any:
        """What a value under that spelling would be under the first."""
        return data

    def help_for(self, command: str) -> str:
        return self.help_in.get(command, self.help)

    @property
    def is_keyed(self) -> bool:
        """Whether its values are KEY=VALUE, with one value for each key."""
        return False

    def repeats_in(self, command: str) -> bool:
        return False

    def texts_of(self, data: Any) -> tuple[str, ...]:
        """Turns a value of the API, a suite or `read` into texts; none if it is unset."""
        raise NotImplementedError

    def read(self, texts: Sequence[str], command: str = "") -> T:
        """With no texts, it gives the default."""
        raise NotImplementedError

    def words(self, texts: Iterable[str]) -> list[str]:
        """For a command line."""
        return [f"{self.flag}={text}" for text in texts]

    def to_field(self, value: Any) -> Any:
        return value

    def from_field(self, stored: Any) -> tuple[str, ...]:
        """The texts that give what a record holds."""
        return self.texts_of(stored)


class Flag(Option[bool], frozen=True, eq=False):
    """It takes no value. `sets` is what its field holds when it is given."""

    sets: bool = True

    def texts_of(self, data: Any) -> tuple[str, ...]:
        return ("on",) if _truth(self, data) else ()

    def read(self, texts: Sequence[str], command: str = "") -> bool:
        return bool(texts)

    def words(self, texts: Iterable[str]) -> list[str]:
        return [self.flag for _ in texts]

    def to_field(self, value: Any) -> Any:
        return self.sets

    def from_field(self, stored: Any) -> tuple[str, ...]:
        return self.texts_of(stored == self.sets)


class Switch(Option[bool | None], frozen=True, eq=False):
    """It is on with --NAME, off with --no-NAME, and otherwise None."""

    @property
    def negation(self) -> str:
        return f"no_{self.name}"

    @property
    def spellings(self) -> tuple[str, ...]:
        return (self.name, self.negation)

    def meaning(self, spelling: str, data: Any) -> Any:
        if spelling == self.negation:
            return False if _truth(self, data) else None
        return data

    def texts_of(self, data: Any) -> tuple[str, ...]:
        return {True: ("on",), False: ("off",), None: ()}[_truth(self, data)]

    def read(self, texts: Sequence[str], command: str = "") -> bool | None:
        if len(set(texts)) > 1:
            raise given_both_ways(self.name)
        return texts[0] == "on" if texts else None

    def words(self, texts: Iterable[str]) -> list[str]:
        return [self.flag if text == "on" else as_flag(self.negation) for text in texts]


class Valued(Option[T], frozen=True, eq=False):
    """The base of the options that take a value."""

    type: ValueType[Any]

    def texts_of(self, data: Any) -> tuple[str, ...]:
        if data is None or data is False:
            return ()
        if data is True:
            raise OptionError("{option} needs a value, not True", option=self.named)
        if self.type.texts and not isinstance(data, str):
            return tuple(self.type.texts(data))
        if isinstance(data, Mapping):
            return tuple(f"{key}={item}" for key, item in data.items())
        return tuple(map(str, data)) if isinstance(data, list | tuple) else (str(data),)

    def from_field(self, stored: Any) -> tuple[str, ...]:
        return () if stored is None else (self.type.format(stored),)

    def _all(self, texts: Sequence[str]) -> tuple[Any, ...]:
        try:
            return tuple(map(self.type.parse, texts))
        except ValueError as error:
            raise OptionError(
                "Invalid value for {option}: {error}", option=self.named, error=error
            ) from None

    def _only(self, texts: Sequence[str]) -> Any:
        refuse_conflicts(self.name, texts)
        return self._all(texts)[0]


class Single(Valued[T | None], Generic[T], frozen=True, eq=False):
    """It takes one value, and is None unless it is given."""

    type: ValueType[T]
    # With variants, it may be given once for each. `Values.each` then reads it.
    per_variant: bool = False
    required: bool = False

    def repeats_in(self, command: str) -> bool:
        return self.per_variant and command in _WITH_VARIANTS

    def read(self, texts: Sequence[str], command: str = "") -> Any:
        if self.repeats_in(command):
            return self._all(texts)
        return self._only(texts) if texts else None


class Defaulted(Valued[T], frozen=True, eq=False):
    """It takes one value. `default` is written as a user would write it."""

    type: ValueType[T]
    default: str

    def help_for(self, command: str) -> str:
        return f"{super().help_for(command)}  [default: {self.default}]"

    def read(self, texts: Sequence[str], command: str = "") -> Any:
        return self._only(texts or (self.default,))


class Repeated(Valued[tuple[T, ...]], Generic[T], frozen=True, eq=False):
    """It may be given many times. `gather` makes of the values what its field holds."""

    type: ValueType[T]
    gather: Callable[[Any], Any] = tuple

    @property
    def is_keyed(self) -> bool:
        return self.gather is dict

    def repeats_in(self, command: str) -> bool:
        return True

    def read(self, texts: Sequence[str], command: str = "") -> tuple[T, ...]:
        if self.is_keyed:
            refuse_conflicts(self.name, texts, is_keyed=True)
        return self._all(texts)

    def to_field(self, value: Any) -> Any:
        return self.gather(value)

    def from_field(self, stored: Any) -> tuple[str, ...]:
        values = stored.items() if isinstance(stored, Mapping) else stored or ()
        return tuple(map(self.type.format, values))


def refuse_conflicts(name: str, texts: Iterable[str], is_keyed: bool = False) -> None:
    """Only the last of two values would count. They are not shown, since they may be secrets."""
    seen: dict[str, str] = {}
    for text in texts:
        key = f" {text.partition('=')[0]}" if is_keyed else ""
        if seen.setdefault(key, text) != text:
            raise OptionError(
                "{option}{key} is given twice with different values; give it once",
                option=Named(name),
                key=key,
            )


def given_both_ways(name: str) -> OptionError:
    return OptionError("{on} and {off} conflict; drop one", on=Named(name), off=Named(f"no_{name}"))


def _truth(option: Option[Any], data: object) -> bool | None:
    if data is None or isinstance(data, bool):
        return data
    raise OptionError("{option} does not take a value; give True or False", option=option.named)

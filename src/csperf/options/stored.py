"""Reads options back from the records that they filled."""

from collections.abc import Iterator
from typing import Any

import msgspec

from csperf.options.option import Option
from csperf.options.table import options_of


def stored_texts(command: str, **records: Any) -> Iterator[tuple[Option[Any], tuple[str, ...]]]:
    """The options that are not at their defaults in the given `plan`, `criteria` or `rules`."""
    for option in options_of(command):
        if option.read_back and "plan" in records:
            texts = option.texts_of(option.read_back(records["plan"]))
        else:
            texts = next(filter(None, (_at(path, option, records) for path in option.stored)), ())
        if texts:
            yield option, texts


def _at(path: str, option: Option[Any], records: dict[str, Any]) -> tuple[str, ...]:
    root, *inner, name = path.split(".")
    record = records.get(root)
    for field in inner:
        record = getattr(record, field, None)
    if record is None:
        return ()
    value = getattr(record, name)
    # A record notes this where giving the default differs from leaving the option out.
    was_given = getattr(record, f"{name}_given", False)
    return option.from_field(value) if was_given or value != _default(record, name) else ()


def _default(record: msgspec.Struct, name: str) -> object:
    # The defaults are those of the last fields. A factory's is never equal, and gives no texts.
    defaults = zip(record.__struct_fields__[::-1], record.__struct_defaults__[::-1], strict=False)
    return dict(defaults).get(name)

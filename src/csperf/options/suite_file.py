"""The file that `csperf suite` reads. Its keys are the options of `run` and `compare`."""

from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from csperf.model.record import Record
from csperf.model.suite_file import Slurm
from csperf.options.option import Option, Valued
from csperf.options.table import taken_by
from csperf.options.value_types import FilledWords

Name = Annotated[str, msgspec.Meta(min_length=1)]
Names = Annotated[tuple[Name, ...], msgspec.Meta(min_length=1)]

_OPTIONS = taken_by("suite", "run", "compare")
KEYS = {key: option for option in _OPTIONS for key in option.spellings if key != option.plural}
PLURALS = {option.plural: option.name for option in _OPTIONS if option.plural}


def _type_of(option: Option[Any]) -> Any:
    if not isinstance(option, Valued):
        return bool
    one = option.type.in_suites
    is_listed = option.repeats_in("compare") and not option.type.holds_all
    return one | tuple[one, ...] if is_listed else one  # type: ignore[valid-type]


if TYPE_CHECKING:

    class Defaults(Record, frozen=True): ...

else:
    Defaults = msgspec.defstruct(
        "Defaults",
        [(key, _type_of(option) | None, None) for key, option in KEYS.items()],
        bases=(Record,),
        module=__name__,
        namespace={
            "__doc__": "The options of `csperf run` and `csperf compare`. `args` are the words "
            "after --."
        },
        kw_only=True,
        forbid_unknown_fields=True,
    )


class Benchmark(Defaults, frozen=True, kw_only=True):
    """It has one of `sources`, `command`, and `variants`, which are those of `csperf compare`."""

    name: Name
    sources: Names | None = None
    command: FilledWords | None = None
    variants: Names | None = None


class SuiteFile(Record, frozen=True, kw_only=True, forbid_unknown_fields=True):
    benchmark: Annotated[tuple[Benchmark, ...], msgspec.Meta(min_length=1)]
    name: Name | None = None
    defaults: Defaults = Defaults()
    slurm: Slurm = Slurm()

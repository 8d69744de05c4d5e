"""The little that a history keeps of each saved result."""

from csperf.model.comparison import Interval
from csperf.model.record import Record

Facts = tuple[tuple[str, str], ...]


class _Compact(Record, frozen=True, array_like=True, gc=False):
    """There may be a million of them."""


class Hardware(_Compact, frozen=True):
    """Machines with equal `host_kind` and `device` are alike. Each is "" if it is not known."""

    host_kind: str = ""
    device: str = ""
    label: str = "an unnamed machine"


class Setting(_Compact, frozen=True):
    """`asked` is what the user chose, such as flags; `found` is the rest, such as versions."""

    hardware: Hardware = Hardware()
    asked: Facts = ()
    found: Facts = ()


class Revision(_Compact, frozen=True):
    """`time` is the commit's, in seconds since 1970."""

    commit: str
    time: float | None = None
    parents: tuple[str, ...] = ()
    dirty: bool = False
    branch: str | None = None


class Quantity(_Compact, frozen=True):
    metric: str
    unit: str
    higher_is_better: bool = False


class Link(_Compact, frozen=True):
    """An interleaved ratio against another commit. `error` is the deviation of its logarithm."""

    base: Revision
    ratio: float
    error: float | None
    # As it was given to --against.
    reference: str = ""


class Observation(_Compact, frozen=True):
    """One value, or with no `quantity` a failure, which `note` explains.

    `variant` is null for a failure of all variants, and `case` is a benchmark inside a program.
    `time` is in seconds since 1970. `inner` is the folder of a suite's member, and `run_folder`
    that of a comparison's variant.
    """

    benchmark: str
    variant: str | None
    case: str
    time: float
    setting: Setting
    host: str = ""
    revision: Revision | None = None
    quantity: Quantity | None = None
    value: float | None = None
    interval: Interval | None = None
    link: Link | None = None
    note: str | None = None
    inner: str = ""
    run_folder: str = ""
    is_dated: bool = True
    # The program chose not to run it, which is no failure unless it ran on other nights.
    is_skipped: bool = False
    # The folder or file, as the user's arguments lead to it.
    source: str = ""

    @property
    def commit(self) -> str | None:
        return self.revision.commit if self.revision else None

    @property
    def is_dirty(self) -> bool:
        return self.revision is not None and self.revision.dirty

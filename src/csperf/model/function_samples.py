"""function_samples.json: where a variant spent its time in the untimed launches of --explain."""

from typing import Annotated, Literal

import msgspec

from csperf.model.explanation import RowKind, Sampler
from csperf.model.record import Count, Milliseconds, Record

Positive = Annotated[float, msgspec.Meta(gt=0)]


class Symbol(Record, frozen=True):
    """A function, or code with no name. `is_library` is for the system's or an installed one's."""

    name: str
    kind: RowKind = "function"
    module: str | None = None
    is_library: bool = False
    # Of the parts of its code that were sampled.
    code_bytes: Count = 0


SYSTEM = Symbol("[kernel]", "system")
WAITING = Symbol("[waiting]", "waiting")
UNKNOWN = Symbol("[unknown code]", "unnamed")


class OwnTime(Record, frozen=True, array_like=True):
    """`symbol` is a position in the profile's. Threads that ran at once share `elapsed_ms`."""

    symbol: Count
    cpu_ms: Milliseconds
    elapsed_ms: Milliseconds


class SampledLaunch(Record, frozen=True, kw_only=True):
    """In `waiting_ms` no thread ran or wanted to. It is null if that is not known."""

    period_ms: Positive
    times: tuple[OwnTime, ...]
    layout: Count = 0
    waiting_ms: Milliseconds | None = None

    @property
    def threads_at_once(self) -> float:
        """On average, while any ran."""
        cpu_ms = sum(time.cpu_ms for time in self.times)
        elapsed_ms = sum(time.elapsed_ms for time in self.times)
        return cpu_ms / elapsed_ms if cpu_ms and elapsed_ms else 1.0


class Stack(Record, frozen=True):
    """`frames` start with the outermost. `weight` counts samples, or for Python their time."""

    frames: Annotated[tuple[Count, ...], msgspec.Meta(min_length=1)]
    weight: Positive


class Instruction(Record, frozen=True, array_like=True):
    """`cpu_ms` is over all the launches."""

    offset: Count
    text: str
    cpu_ms: Milliseconds


class Listing(Record, frozen=True, kw_only=True):
    """The machine code of a function, or of one `part` that the compiler made of it."""

    function: str
    part: str
    instructions: tuple[Instruction, ...]


class Profile(Record, frozen=True, kw_only=True):
    """The variants' `launches` at one position were taken in one round.

    `failure` says why there are none. `inlined` is from debug information: for each function that
    has some, the plain names of those whose code ran inside it.
    """

    benchmark: str | None = None
    sampler: Sampler | None = None
    failure: str | None = None
    symbols: tuple[Symbol, ...] = ()
    launches: tuple[SampledLaunch, ...] = ()
    stacks: tuple[Stack, ...] = ()
    inlined: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)
    listings: tuple[Listing, ...] = ()
    # Of a Python function: its name, and whether samples could be taken as each call returned.
    entry: str | None = None
    sees_returns: bool = True
    # Whether much of the CPU time was that of a child whose times reach no parent.
    has_unreaped_child: bool = False

    def __post_init__(self) -> None:
        used = [at for stack in self.stacks for at in stack.frames]
        used += (time.symbol for launch in self.launches for time in launch.times)
        if max(used, default=-1) >= len(self.symbols):
            raise ValueError("a sample refers to a symbol that is not there")


class FunctionSamples(Record, frozen=True, kw_only=True):
    """It has one profile, or under a harness one for each benchmark that was sampled."""

    schema_version: Literal[1]
    profiles: tuple[Profile, ...]

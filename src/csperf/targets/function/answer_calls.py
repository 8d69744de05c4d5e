"""A call of a function with its answer, and untimed calls on inputs that csperf chooses."""

from dataclasses import dataclass, replace

import numpy as np

from csperf.analysis.answers.comparing import Parts, float_arrays
from csperf.analysis.answers.other_inputs import Change
from csperf.analysis.answers.tolerance import InputFloats
from csperf.analysis.answers.values import Tree, Value, decode, with_leaves_changed
from csperf.model.errors import CsperfError
from csperf.model.text import printable
from csperf.targets.function.answers import AnswerCheck, Blobs, Captured, Header

RESULT = "the result"

# A function may never end on inputs that were not meant for it.
_LEAST_LIMIT_S, _TIMES_SLOWEST = 20.0, 10


class ProbeError(Exception):
    """An untimed call raised an exception, crashed or hung."""


@dataclass(frozen=True, kw_only=True)
class Call:
    """`changed` has the arguments that it changed, with their positions.

    It and `fingerprints` go by order among the arguments that hold values, so a variant may take a
    queue besides. `seconds` is None if it was untimed. It `is_late` if
    the answer changed after it had returned. For an untimed call, `read_through` names the user's
    functions that ran while the answer was read.
    """

    seed: int
    seconds: float | None
    size_bytes: int
    result: Value
    changed: dict[int, tuple[int, Value]]
    fingerprints: tuple[int, ...]
    floats: InputFloats
    unreadable_argument: str | None
    is_late: bool
    code: tuple[str, int, str] | None
    has_entered_watched_code: bool
    read_through: frozenset[str]
    neutral_weights: list[list[int]]
    was_sent_values: bool

    @classmethod
    def of(cls, captured: Captured) -> "Call":
        seed, header, blobs, seconds, was_sent_values = captured
        floats = header["floats"]
        return cls(
            seed=seed,
            seconds=seconds,
            size_bytes=sum(map(len, blobs)),
            result=decode(header["result"], blobs),
            changed={order: (at, decode(tree, blobs)) for order, at, tree in header["changed"]},
            fingerprints=tuple(header["inputs"]),
            floats=InputFloats([shape for _, shape in floats], {size for size, _ in floats} == {4}),
            unreadable_argument=header["unreadable"],
            is_late=header["late"],
            code=header["code"] and tuple(header["code"]),
            has_entered_watched_code=header.get("entered", False),
            read_through=frozenset(header.get("read_through", ())),
            neutral_weights=header.get("neutral_weights", []),
            was_sent_values=was_sent_values,
        )

    def parts(self, like: "Call | None" = None) -> Parts:
        """Named as in the call that they are `like`, and only those that it has."""
        names = (like or self).changed
        return {
            RESULT: self.result,
            **{
                f"argument {names[order][0] + 1}": value
                for order, (_, value) in self.changed.items()
                if order in names
            },
        }

    def undefined_values(self) -> int:
        blocks = (block for _, array in float_arrays(self.parts()) for block in array.blocks())
        return sum(int((~np.isfinite(block)).sum()) for block in blocks)

    def without_answer(self) -> "Call":
        """Which may take gigabytes."""
        return replace(self, result=None, changed={})

    def had_values_of(self, other: "Call") -> bool:
        """One may have more arguments, such as a buffer of its own."""
        return all(a == b for a, b in zip(self.fingerprints, other.fingerprints, strict=False))


@dataclass(frozen=True)
class Inputs:
    """What make_args gives for a seed, or else the values of `tree` in that form."""

    seed: int
    tree: Tree = None
    blobs: Blobs = ()
    fingerprints: tuple[int, ...] = ()

    def values(self) -> Value:
        return decode(self.tree, self.blobs)

    def changed(self, change: Change) -> "Inputs":
        return Inputs(self.seed, *with_leaves_changed(self.tree, self.blobs, change))


class Prober:
    """Raises ProbeError. With `anew`, each request gets a new process."""

    def __init__(self, check: AnswerCheck, anew: bool = False) -> None:
        self._check = check
        self._send = check.ask_anew if anew else check.ask

    def inputs(self, seed: int) -> Inputs:
        header, blobs = self._ask({"seed": seed, "export": True}, (), None)
        return Inputs(seed, header["values"], blobs, tuple(header["inputs"]))

    def call(self, inputs: Inputs, **how: object) -> Call:
        """`how` is wide, poison, watch and the like, as Recorder.probe takes them."""
        header, blobs = self._ask_to_call(inputs, how)
        return Call.of(Captured(inputs.seed, header, blobs, None, inputs.tree is not None))

    def time_twice(self, inputs: Inputs, warm_up_seed: int) -> tuple[tuple[int, ...], float, float]:
        """The values' fingerprints, and the seconds of two calls on them."""
        header, _ = self._ask_to_call(inputs, {"time_after": warm_up_seed})
        once, again = header["seconds"]
        return tuple(header["inputs"]), once, again

    def _ask_to_call(self, inputs: Inputs, how: Header) -> tuple[Header, Blobs]:
        request = {"seed": inputs.seed, **how}
        if inputs.tree is not None:
            request["values"] = inputs.tree
        limit_s = _LEAST_LIMIT_S + _TIMES_SLOWEST * self._check.longest_turn_s
        return self._ask(request, inputs.blobs, limit_s)

    def _ask(self, request: Header, blobs: Blobs, limit_s: float | None) -> tuple[Header, Blobs]:
        try:
            header, answer = self._send(request, blobs, limit_s or self._check.job.plan.timeout_s)
        except CsperfError as error:
            raise ProbeError(str(error).partition("\n")[0]) from error
        if "error" in header:
            raise ProbeError(printable(header["error"]))
        return header, answer

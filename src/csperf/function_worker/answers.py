"""Captures what a call returned and what it left in its arguments. csperf's process judges it."""

from __future__ import annotations

import contextlib
import ctypes
import gc
import os
import sys
import types
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

from . import arrays, nesting, weights
from .loading import is_installed

if TYPE_CHECKING:
    Arguments = tuple[Any, ...]
    Header = dict[str, Any]
    Captured = tuple[Header, list[Any]]

_M_PERTURB = -6
_GARBAGE = 0x5A
# NumPy keeps this many freed blocks of each size below that, and hands them out as they are.
_CACHED_BLOCKS, _CACHED_BYTES = 8, 1024


class Recorder:
    """`make` gives the arguments for a seed. `call` returns only when all work has ended.

    `time` gives the seconds that one call takes.
    """

    def __init__(
        self,
        make: Callable[[int], Arguments],
        call: Callable[[Arguments], object],
        function: Any,
        time: Callable[[Arguments], float],
    ) -> None:
        self._time = time
        self._make, self._call, self._function = make, call, function
        # By position, of the arguments that hold values. A queue or a callback holds none.
        self._fingerprints: dict[int, int] = {}
        self._unreadable: str | None = None

    def before(self, arguments: Arguments, request: Header, blobs: Sequence[Any] = ()) -> Arguments:
        """Returns the arguments to use: these, or the request's values in the form of these."""
        if "values" in request:
            arguments = _with_values(arguments, request, blobs)
        outlines = _value_outlines(arguments)
        self._fingerprints = {at: nesting.fingerprint(tree) for at, tree in outlines.items()}
        self._unreadable = nesting.unreadable_part(list(outlines.values()))
        return arguments

    def after(self, arguments: Arguments, result: object) -> Captured:
        """To be called the instant the clock stops."""
        leaves = [*nesting.near_the_top(result), *nesting.near_the_top(arguments)]
        at_first = list(map(arrays.sample, leaves))
        blobs = nesting.Blobs()
        header = {
            "result": nesting.encode(result, blobs.keep),
            "changed": [
                [order, at, nesting.encode(arguments[at], blobs.keep)]
                for order, (at, known) in enumerate(self._fingerprints.items())
                if nesting.fingerprint(nesting.outline(arguments[at])) != known
            ],
            "inputs": list(self._fingerprints.values()),
            "floats": _float_arrays(arguments),
            "unreadable": self._unreadable,
            "late": at_first != list(map(arrays.sample, leaves)),
            "code": _code_name(self._function),
        }
        return header, blobs.all

    def probe(self, request: Header, blobs: list[Any]) -> Captured:
        """An untimed experiment. The user's code may well refuse it, so that is only reported."""
        try:
            with warnings.catch_warnings(), _wide_floats(request.get("wide", False)):
                warnings.simplefilter("ignore")
                return self._probe(request, blobs)
        except (Exception, SystemExit) as error:  # noqa: BLE001
            first_line = str(error).strip().partition("\n")[0]
            return {"error": f"{type(error).__name__}: {first_line}"[:200]}, []

    def _probe(self, request: Header, blobs: list[Any]) -> Captured:
        if "time_after" in request:
            return self._time_twice(request, blobs), []
        arguments = self.before(self._make(request["seed"]), request, blobs)
        blobs.clear()  # which may take gigabytes
        if request.get("export"):
            kept = nesting.Blobs()
            values = [nesting.encode(arguments[at], kept.keep) for at in self._fingerprints]
            return {"values": values, "inputs": list(self._fingerprints.values())}, kept.all
        if "in_place_of" in request:
            earlier = self._make(request["in_place_of"])
            self._call(earlier)
            if len(earlier) == len(arguments):
                arguments = tuple(_moved_into(earlier[at], new) for at, new in enumerate(arguments))
            del earlier
        call = weights.in_float64(self._function) if request.get("wide") else None
        with contextlib.ExitStack() as stack:
            if request.get("poison"):
                stack.enter_context(_poisoned_memory())
            if kinds := request.get("other_weights"):
                stack.enter_context(weights.other_weights(self._function, kinds))
            called = stack.enter_context(_code_that_runs()) if "watch" in request else set()
            result = (call or self._call)(arguments)
        with _no_finalizers(), _code_that_runs() as reading:
            header, answer = self.after(arguments, result)
        header["entered"] = any(_name_of(code) == request["watch"] for code in called)
        header["read_through"] = sorted({code.co_name for code in reading if _is_users(code)})
        header["neutral_weights"] = weights.neutral_weights(self._function)
        return header, answer

    def _time_twice(self, request: Header, blobs: Sequence[Any]) -> Header:
        self._time(self._make(request["time_after"]))
        seconds = [
            self._time(self.before(self._make(request["seed"]), request, blobs)) for _ in range(2)
        ]
        return {"seconds": seconds, "inputs": list(self._fingerprints.values())}


def _value_outlines(arguments: Arguments) -> dict[int, nesting.Tree]:
    outlines = map(nesting.outline, arguments)
    return {at: tree for at, tree in enumerate(outlines) if not nesting.is_handle(tree)}


def _with_values(arguments: Arguments, request: Header, blobs: Sequence[Any]) -> Arguments:
    """Arguments beyond the given values, such as a variant's own output buffer, stay."""
    rebuilt = list(arguments)
    for order, at in enumerate(list(_value_outlines(arguments))[: len(request["values"])]):
        with contextlib.suppress(ValueError, TypeError):  # the fingerprints will show it
            tree = request["values"][order]
            rebuilt[at] = nesting.rebuild(arguments[at], tree, blobs, not request.get("wide"))
    return tuple(rebuilt)


def _moved_into(old: Any, new: Any) -> Any:
    """The old array or list with the new one's values, or else the new one."""
    is_array = arrays.library_of(new) and getattr(old, "shape", 0) == getattr(new, "shape", 1)
    if type(old) is type(new) and (is_array or type(new) is list):
        with contextlib.suppress(Exception):  # each library refuses in its own way
            old[:] = new
            if nesting.outline(old) == nesting.outline(new):
                return old
    return new


def _float_arrays(arguments: Arguments) -> list[list[Any]]:
    """The item size and shape of each, from which csperf knows what rounding to expect."""
    found = []
    for value in arguments:
        if type(value) is list and value and type(value[0]) is float:
            found.append([8, [len(value)]])
    for value in nesting.near_the_top(arguments):
        name = str(getattr(value, "dtype", "")) if arrays.library_of(value) else ""
        if "float" in name or "complex" in name:
            is_double = name.endswith(("float64", "float128", "complex128", "complex256"))
            found.append([8 if is_double else 4, list(map(int, value.shape))])
    return found


def _code_name(function: Any) -> list[Any] | None:
    code = getattr(getattr(function, "forward", function), "__code__", None)
    return _name_of(code) if code else None


def _name_of(code: types.CodeType) -> list[Any]:
    return [code.co_filename, code.co_firstlineno, code.co_name]


def _is_users(code: types.CodeType) -> bool:
    """Python's frozen modules and the methods that it generates have no file."""
    file = code.co_filename
    return not (file.startswith(("<frozen", "<string>")) or is_installed(os.path.abspath(file)))


@contextlib.contextmanager
def _code_that_runs() -> Iterator[set[types.CodeType]]:
    """Yields a set that is filled meanwhile."""
    entered: set[types.CodeType] = set()
    earlier = sys.gettrace()
    sys.settrace(lambda frame, _event, _argument: entered.add(frame.f_code))
    try:
        yield entered
    finally:
        sys.settrace(earlier)


@contextlib.contextmanager
def _no_finalizers() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextlib.contextmanager
def _poisoned_memory() -> Iterator[None]:
    """Memory that is new often holds zeros, which would hide a part that is never written."""
    if numpy := sys.modules.get("numpy"):
        for size in range(4, _CACHED_BYTES, 4):
            blocks = [numpy.full(size, _GARBAGE, "u1") for _ in range(_CACHED_BLOCKS)]
            blocks.clear()
    mallopt = getattr(ctypes.CDLL(None), "mallopt", lambda option, value: 0)
    mallopt(_M_PERTURB, _GARBAGE ^ 0xFF)
    try:
        yield
    finally:
        mallopt(_M_PERTURB, 0)


@contextlib.contextmanager
def _wide_floats(are_needed: bool) -> Iterator[None]:
    """JAX makes float32 of float64 unless it is told otherwise."""
    jax = sys.modules.get("jax")
    if not (are_needed and jax) or jax.config.jax_enable_x64:
        yield
        return
    jax.config.update("jax_enable_x64", True)
    try:
        yield
    finally:
        jax.config.update("jax_enable_x64", False)

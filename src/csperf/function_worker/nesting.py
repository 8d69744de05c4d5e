"""Turns any nesting of arrays, numbers and text into a JSON tree with its bytes apart, and back.

In a tree, null, booleans, small integers, text and lists stand for themselves. Anything else is an
object with one of these keys: array, float, integer, bytes, mapping, handle or opaque.
"""

from __future__ import annotations

import array
import collections
import copy
import itertools
import json
import math
import sys
import types
import zlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from . import arrays
from .arrays import HostArray

Tree = Any

_DEEPEST = 64
# A shorter tuple is a record, whose fields each have a type and a size of their own.
_LONGEST_RECORD = 16
_SMALL_BYTES = 4096
_SMALL_INTEGER = 1000
_PYTHON_CLASS = 1 << 9
_TYPED_LIST = ("numba", "List")
# The objects of these modules are told apart by their text.
_KNOWN_BY_TEXT = frozenset({"datetime", "decimal", "enum", "fractions", "pathlib", "uuid"})
# These say where or how to work, and hold no part of an answer.
_HANDLES = frozenset(
    {"CommandQueue", "Context", "Device", "Platform", "Program", "Stream", "device", "dtype"}
)
_dumps, _crc32 = json.dumps, zlib.crc32


class Blobs:
    """Copies of a tree's bytes. Small pieces share the first blob."""

    def __init__(self) -> None:
        self.all: list[Any] = [bytearray()]

    def keep(self, data: Any) -> list[int]:
        """Returns the blob, and the start and the end in it."""
        if len(data) > _SMALL_BYTES:
            self.all.append(bytes(data))
            return [len(self.all) - 1, 0, len(data)]
        self.all[0] += bytes(data)
        return [0, len(self.all[0]) - len(data), len(self.all[0])]


def outline(value: object) -> Tree:
    """Its tree, with checksums in place of the bytes."""
    return encode(value, lambda data: [_crc32(data)])


def fingerprint(tree: Tree) -> int:
    """Of an outline. Equal for equal values, whichever library holds them."""
    return _crc32(_dumps(tree).encode())


def is_handle(tree: Tree) -> bool:
    return isinstance(tree, dict) and "handle" in tree


def unreadable_part(tree: Tree) -> str | None:
    """The type of a part whose state cannot be seen at all."""
    if isinstance(tree, list):
        return next(filter(None, map(unreadable_part, tree)), None)
    if not isinstance(tree, dict):
        return None
    if "opaque" in tree and tree["state"] is None:
        return str(tree["opaque"])
    return unreadable_part(tree.get("values"))


def near_the_top(value: Any, depth: int = 3) -> Iterator[Any]:
    """The first few leaves of a nesting, found without walking all of it."""
    if (fields := value if issubclass(type(value), dict) else _own_fields(value)) is not None:
        value = tuple(itertools.islice(dict.values(fields), _LONGEST_RECORD))
    if not isinstance(value, (list, tuple)):
        yield value
    elif depth:
        for item in itertools.islice(_items(value), _LONGEST_RECORD):
            yield from near_the_top(item, depth - 1)


def encode(value: Any, keep: Callable[[Any], list[int]], parents: tuple[int, ...] = ()) -> Tree:
    kind = type(value)
    if value is None or kind in (bool, str) or (kind is int and value.bit_length() < 64):
        return value
    if id(value) in parents or len(parents) > _DEEPEST:
        return {"opaque": f"{kind.__name__} that holds itself or nests too deeply", "state": None}
    if library := arrays.library_of(value):
        try:
            return _encode_array(value, library, keep, parents)
        except (TypeError, ValueError, RuntimeError, AssertionError) as error:
            return {"opaque": f"{kind.__name__} that could not be read ({error})", "state": None}
    if kind in (range, slice) or not _KNOWN_BY_TEXT.isdisjoint(map(_package, kind.__mro__)):
        return str(value)
    if issubclass(kind, str):
        return str.__str__(value)
    if issubclass(kind, int):
        whole = int.__int__(value)
        return whole if whole.bit_length() < 64 else {"integer": hex(whole)}
    if issubclass(kind, float):
        return {"float": float.hex(value)}
    if kind is complex:
        return _array_node(HostArray("<c16", (), _pack("d", [value.real, value.imag])), keep)
    if kind in (bytes, bytearray, memoryview):
        return {"bytes": keep(bytes(value))}
    return _encode_container(value, keep, (*parents, id(value)))


def rebuild(model: Any, tree: Tree, blobs: Sequence[Any], keep_dtypes: bool) -> Any:
    """The tree's values in the model's form. Raises ValueError if the two do not fit."""

    def rebuilt(model: Any, tree: Tree) -> Any:
        library = arrays.library_of(model)
        if isinstance(tree, list):
            if library or isinstance(model, (set, frozenset)):
                return model
            return _refilled(model, [rebuilt(*pair) for pair in _paired(_items(model), tree)])
        if not isinstance(tree, dict):
            return tree if type(model) in (bool, int, str) else model
        if "float" in tree:
            number = float.fromhex(tree["float"])
            return type(model)(number) if library == "numpy" else number
        if "integer" in tree:
            return int(tree["integer"], 16)
        if "bytes" in tree and type(model) in (bytes, bytearray):
            return type(model)(_piece(blobs, tree["bytes"]))
        if "array" in tree:
            host = HostArray(tree["dtype"], tuple(tree["shape"]), _piece(blobs, tree["array"]))
            if library:
                return arrays.from_host(host, model, library, keep_dtypes)
            return _unpacked(host, model)
        if "mapping" in tree and (fields := _own_fields(model)) is not None:
            keys = sorted(fields, key=_key_text)
            if list(map(_key_text, keys)) != tree["mapping"]:
                raise ValueError("the keys differ")
            values = rebuilt([fields[key] for key in keys], tree["values"])
            duplicate = copy.copy(model)
            target = duplicate if isinstance(duplicate, dict) else vars(duplicate)
            target.update(_paired(keys, values))
            return duplicate
        return model

    return rebuilt(model, tree)


def _paired(first: Any, second: Any) -> Iterator[tuple[Any, Any]]:
    first = list(first)
    if len(first) != len(second):
        raise ValueError("the lengths differ")
    return ((item, second[at]) for at, item in enumerate(first))


def _piece(blobs: Sequence[Any], place: Sequence[int]) -> memoryview:
    return memoryview(blobs[place[0]]).cast("B")[place[1] : place[2]]


def _array_node(host: HostArray, keep: Callable[[Any], list[int]]) -> Tree:
    node = {"array": keep(host.data), "dtype": host.dtype, "shape": list(host.shape)}
    return {**node, "narrow": list(host.narrow)} if host.narrow else node


def _encode_array(
    value: Any, library: str, keep: Callable[[Any], list[int]], parents: tuple[int, ...]
) -> Tree:
    if library == "numpy":
        if (masked := sys.modules.get("numpy.ma")) and isinstance(value, masked.MaskedArray):
            parts = {"data": value.filled(0), "mask": masked.getmaskarray(value)}
            return encode(parts, keep, parents)
        if value.dtype.names:
            return encode({name: value[name] for name in value.dtype.names}, keep, parents)
        if value.dtype.kind in "OSUT":
            return encode(value.tolist(), keep, (*parents, id(value)))
    return _array_node(arrays.to_host(value, library), keep)


def _encode_container(
    value: Any, keep: Callable[[Any], list[int]], parents: tuple[int, ...]
) -> Tree:
    kind, package = type(value), _package(type(value))
    if issubclass(kind, (set, frozenset)):
        return {"mapping": sorted(map(_key_text, value)), "values": [True] * len(value)}
    if (
        issubclass(kind, (list, tuple, collections.deque))
        or (package, kind.__name__) == _TYPED_LIST
    ):
        items = list(_items(value))
        is_record = issubclass(kind, tuple) and len(items) <= _LONGEST_RECORD
        if not is_record and (host := _packed(items)):
            return _array_node(host, keep)
        return [encode(item, keep, parents) for item in items]
    if (fields := _fields(value, package)) is not None:
        by_key = sorted(((_key_text(key), item) for key, item in fields.items()), key=_first)
        values = encode(tuple(item for _, item in by_key), keep, parents)
        return {"mapping": [key for key, _ in by_key], "values": values}
    if package == "pyopencl" and kind.__name__ == "Buffer":
        opencl, data = sys.modules["pyopencl"], bytearray(value.size)
        opencl.enqueue_copy(opencl.CommandQueue(value.context), data, value)
        return {"bytes": keep(data)}
    is_known = package != "builtins" and any(base.__name__ in _HANDLES for base in kind.__mro__)
    if is_known or callable(value) or kind is types.ModuleType:
        return {"handle": kind.__name__}
    import pickle

    try:
        state = _crc32(pickle.dumps(value))
    except Exception:  # noqa: BLE001 (a class may refuse in any way)
        state = None
    return {"opaque": kind.__name__, "state": state}


def _package(kind: type) -> str:
    return str(kind.__module__).partition(".")[0]


def _first(pair: tuple[str, Any]) -> str:
    return pair[0]


def _items(sequence: Any) -> Iterator[Any]:
    """What it holds, past any __iter__ of a subclass."""
    kind = type(sequence)
    bases: list[Any] = [base for base in (list, tuple, collections.deque) if issubclass(kind, base)]
    if not (bases or kind.__module__.startswith("numba.")):
        raise ValueError("it is no sequence")
    items: Iterator[Any] = (*bases, kind)[0].__iter__(sequence)
    return items


def _refilled(model: Any, items: list[Any]) -> Any:
    return model._make(items) if hasattr(model, "_make") else type(model)(items)


def _own_fields(value: Any) -> dict[Any, Any] | None:
    """Those of a dictionary, or of an object whose __dict__ is all of its state."""
    if isinstance(value, dict):
        return dict(dict.items(value))
    kind = type(value)
    is_plain = kind is types.SimpleNamespace or all(
        base.__flags__ & _PYTHON_CLASS and "__new__" not in vars(base) and not _slots(base)
        for base in kind.__mro__[:-1]
    )
    is_library = kind.__module__.startswith(("scipy.", "torch.", "pyopencl", "numba."))
    if is_plain and not is_library and not callable(value):
        return getattr(value, "__dict__", None) or None
    return None


def _slots(kind: type) -> Any:
    return vars(kind).get("__slots__")


def _fields(value: Any, package: str) -> dict[Any, Any] | None:
    if (fields := _own_fields(value)) is not None:
        return fields
    if names := getattr(type(value), "__dataclass_fields__", None):
        return {name: getattr(value, name, None) for name in names}
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.nn.Module):
        return dict(value.state_dict())
    if package == "numba" and type(value).__name__ == "Dict":
        return dict(value)
    if package == "scipy" and hasattr(value, "tocsr"):
        rows = value.tocsr(copy=True)
        rows.sum_duplicates()
        rows.eliminate_zeros()
        return {name: getattr(rows, name) for name in ("shape", "indptr", "indices", "data")}
    return None


def _key_text(key: Any) -> str:
    """The same in every process, and for a NumPy scalar as for Python's."""
    if isinstance(key, tuple):
        return f"({', '.join(map(_key_text, key))})"
    if isinstance(key, frozenset):
        return f"{{{', '.join(sorted(map(_key_text, key)))}}}"
    if arrays.library_of(key) == "numpy":
        key = key.item()
    return repr(int(key) if type(key) is float and key.is_integer() else key)


def _pack(typecode: str, numbers: list[Any]) -> memoryview:
    return memoryview(array.array(typecode, numbers)).cast("B")


def _packed(items: list[Any]) -> HostArray | None:
    """Rectangular lists of numbers are an array, however they were written."""
    shape = [len(items)]
    while (kinds := set(map(type, items))) and kinds <= {list, tuple}:
        if len(lengths := set(map(len, items))) > 1 or len(shape) > _LONGEST_RECORD:
            return None
        shape += lengths
        items = list(itertools.chain.from_iterable(items))
    numpy = sys.modules.get("numpy")
    scalars = (numpy.number, numpy.bool_) if numpy else ()
    if not kinds or not all(k in (bool, int, float) or issubclass(k, scalars) for k in kinds):
        return None
    whole = (int, numpy.integer) if numpy else int
    # Whole numbers stay exact, except for a few small ones that stand in a long row of floats.
    if len({issubclass(kind, whole) for kind in kinds}) > 1 and (
        shape[-1] <= _LONGEST_RECORD
        or any(isinstance(item, whole) and abs(item) >= _SMALL_INTEGER for item in items)
    ):
        return None
    if numpy and not kinds <= {bool, int, float}:
        packed = numpy.array(items).reshape(shape)
        is_rounded = packed.dtype.kind == "f" and all(issubclass(kind, whole) for kind in kinds)
        return None if is_rounded or packed.dtype.hasobject else arrays.to_host(packed, "numpy")
    dtype, typecode = (
        ("<f8", "d") if float in kinds else ("<i8", "q") if int in kinds else ("|b1", "B")
    )
    try:
        return HostArray(dtype, tuple(shape), _pack(typecode, items))
    except OverflowError:
        return None


def _unpacked(host: HostArray, model: Any) -> Any:
    if numpy := sys.modules.get("numpy"):
        numbers = numpy.frombuffer(host.data, host.dtype).tolist()
    elif host.dtype == "<c16":
        numbers = [complex(*host.data.cast("d"))]
    else:
        numbers = host.data.cast({"<f8": "d", "<i8": "q", "|b1": "?"}[host.dtype]).tolist()

    def nested(model: Any, shape: tuple[int, ...], start: int) -> Any:
        if not shape:
            number = numbers[start]
            return number if isinstance(model, int) and number % 1 else type(model)(number)
        step, models = math.prod(shape[1:]), list(_items(model))
        if not models:
            raise ValueError("the lengths differ")
        rows = (models[min(at, len(models) - 1)] for at in range(shape[0]))
        return _refilled(
            model, [nested(row, shape[1:], start + at * step) for at, row in enumerate(rows)]
        )

    return nested(model, host.shape, 0)

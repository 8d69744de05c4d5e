"""An answer as csperf holds it, and its form on the way from a worker and back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Tree: TypeAlias = Any
Blob: TypeAlias = bytes | bytearray | memoryview

# Work on this many at a time stays in the cache, and needs no copies of a large array.
BLOCK_VALUES = 1 << 16


@dataclass(frozen=True, eq=False)
class Array:
    """A float is one without dimensions. `narrow` names a type that is held as float32."""

    values: NDArray[Any]
    narrow: tuple[str, float] | None = None

    @property
    def is_float(self) -> bool:
        return self.values.dtype.kind in "fc"

    @property
    def dtype(self) -> str:
        return self.narrow[0] if self.narrow else self.values.dtype.name

    @property
    def epsilon(self) -> float:
        """Of a float type."""
        return self.narrow[1] if self.narrow else float(np.finfo(self.values.dtype).eps)

    @property
    def is_half(self) -> bool:
        """Or narrower still."""
        return self.is_float and self.epsilon > float(np.finfo(np.float32).eps)

    def blocks(self) -> Iterator[NDArray[Any]]:
        flat = self.values.reshape(-1)
        return (flat[start : start + BLOCK_VALUES] for start in range(0, flat.size, BLOCK_VALUES))

    def mapped(self, change: Callable[[NDArray[Any]], NDArray[Any]]) -> "Array":
        """`change` gets each block in turn."""
        result = self.holding(np.empty(self.values.shape, self.values.dtype))
        for block, changed in zip(self.blocks(), result.blocks(), strict=True):
            changed[:] = change(block)
        return result

    def is_view_of(self, other: "Array") -> bool:
        """As it is if both were decoded from the same place in a message."""
        return np.may_share_memory(self.values, other.values)

    def holding(self, values: NDArray[Any]) -> "Array":
        return Array(np.asarray(values, self.values.dtype), self.narrow)


@dataclass(frozen=True)
class Opaque:
    """Something whose value csperf cannot read. `what` is its type."""

    what: str


Value: TypeAlias = "Array | Opaque | str | bytes | int | None | list[Value] | dict[str, Value]"  # noqa: RUF036


def decode(tree: Tree, blobs: Sequence[Blob]) -> Value:
    """The arrays are views of the blobs."""
    if isinstance(tree, list):
        return [decode(item, blobs) for item in tree]
    if not isinstance(tree, dict):
        plain: str | int | None = tree
        return plain
    if "float" in tree:
        return Array(np.array(float.fromhex(tree["float"])))
    if "integer" in tree:
        return int(tree["integer"], 16)
    if "mapping" in tree:
        return dict(zip(tree["mapping"], items_of(decode(tree["values"], blobs)), strict=True))
    if (place := tree.get("array") or tree.get("bytes")) is None:
        return Opaque(tree.get("opaque") or tree["handle"])
    data = memoryview(blobs[place[0]])[place[1] : place[2]]
    if "bytes" in tree:
        return bytes(data)
    values = np.frombuffer(data, tree["dtype"]).reshape(tree["shape"])
    return Array(values, tuple(tree["narrow"]) if "narrow" in tree else None)


def with_leaves_changed(
    tree: Tree, blobs: Sequence[Blob], change: Callable[[Value], Value]
) -> tuple[Tree, list[Blob]]:
    """`change` gets each array, number and text, and returns one of the same kind."""
    kept: list[Blob] = []
    return _changed(tree, blobs, change, kept), kept


def _changed(
    tree: Tree, blobs: Sequence[Blob], change: Callable[[Value], Value], kept: list[Blob]
) -> Tree:
    """Not a closure, whose reference to itself would hold the blobs until a garbage collection."""

    def keep(data: Blob) -> list[int]:
        kept.append(data)
        return [len(kept) - 1, 0, len(data)]

    if isinstance(tree, list):
        return [_changed(item, blobs, change, kept) for item in tree]
    if isinstance(tree, dict) and "mapping" in tree:
        return {**tree, "values": _changed(tree["values"], blobs, change, kept)}
    if isinstance(tree, dict) and not tree.keys() & {"array", "float", "bytes"}:
        return tree
    leaf = change(decode(tree, blobs))
    if isinstance(leaf, bytes):
        return {"bytes": keep(leaf)}
    if not isinstance(leaf, Array):
        return leaf
    if "float" in tree:
        return {"float": float(leaf.values).hex()}
    data = np.ascontiguousarray(leaf.values).reshape(-1).view("u1").data
    return {"array": keep(data), "dtype": leaf.values.dtype.str, "shape": tree["shape"]}


def items_of(value: Value) -> list[Value]:
    """Of a list, or the rows of an array."""
    if isinstance(value, Array):
        return [value.holding(row) for row in value.values]
    assert isinstance(value, list)
    return value


def leaves(value: Value) -> Iterator[Value]:
    if isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from leaves(item)
    else:
        yield value


def describe(value: Value) -> str:
    if isinstance(value, Array):
        shape = value.values.shape
        return f"an array of shape {shape}" if shape else str(value.values[()])
    if isinstance(value, list | dict):
        return f"a {'sequence' if isinstance(value, list) else 'mapping'} of length {len(value):,}"
    if isinstance(value, Opaque):
        return f"an object of type {value.what}"
    if isinstance(value, int) and value.bit_length() > 128:
        return f"an integer of {value.bit_length():,} bits, ending in {abs(value) % 10**9:09}"
    return repr(value if not isinstance(value, str | bytes) else value[:60])

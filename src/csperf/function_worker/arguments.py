"""Makes private arguments for every call, and hands out the values of --vary param.NAME."""

from __future__ import annotations

import ast
import contextlib
import copy
import inspect
import sys
from collections.abc import Callable, Iterator
from typing import Any

from .arrays import library_of
from .channel import RefusalError
from .seeding import seeded

_IMMUTABLE = (int, float, complex, str, bytes, bool, range, type(None))
_CONTAINERS = (tuple, list, dict, set, frozenset)
_DEEPEST = 4
# Of a long list or dictionary, only the first items are looked at.
_ITEMS_SEEN = 16
_POINTER_BYTES = 8


def parameter_value(text: str) -> Any:
    """A Python literal, or else the text itself."""
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError):
        return text


def signature_of(function: Any) -> inspect.Signature | None:
    try:
        return inspect.signature(function)
    except (TypeError, ValueError):  # many built-in functions have none
        return None


def accepted(function: Any, values: dict[str, Any], by_any_name: bool = False) -> dict[str, Any]:
    """The values that it has a parameter for. With `by_any_name`, **keywords count as one."""
    signature = signature_of(function)
    parameters = signature.parameters.values() if signature else ()
    if by_any_name and any(p.kind == p.VAR_KEYWORD for p in parameters):
        return values
    named = {p.name for p in parameters if p.kind in (p.POSITIONAL_OR_KEYWORD, p.KEYWORD_ONLY)}
    return {name: value for name, value in values.items() if name in named}


def require_fit(
    function: Any, name: str, count: int, keywords: dict[str, Any], source: str, fix: str
) -> None:
    """`source` says where the arguments come from."""
    signature = signature_of(function)
    # A decorator may supply arguments of its own.
    if signature is None or (hasattr(function, "__wrapped__") and inspect.isfunction(function)):
        return
    try:
        signature.bind(*[None] * count, **keywords)
    except TypeError as error:
        raise RefusalError(f"{name}{signature} cannot take {source} ({error}); {fix}") from None


class ArgumentMaker:
    """`make_args` also gets the seed, if it has a parameter for that.

    With `on_gpu`, its PyTorch tensors are made on the GPU, or else moved there.
    """

    def __init__(
        self,
        make_args: Callable[..., Any],
        name: str,
        keywords: dict[str, Any],
        on_gpu: bool = False,
    ) -> None:
        self._make_args = make_args
        self._name = name
        self._keywords = keywords
        self._on_gpu = self._makes_on_gpu = on_gpu
        self._takes_seed = "seed" not in keywords and bool(accepted(make_args, {"seed": 0}))
        # The positions of the arguments to copy for each call, such as a global array.
        self.shared: list[int] = []
        given = self._keywords_for(0)
        fix = "give the parameter a default, or a value with --vary param.NAME=VALUES"
        require_fit(make_args, name, 0, given, f"the parameters ({', '.join(given)})", fix)

    def try_out(self) -> tuple[int, list[int]]:
        """The number of arguments, and the positions of those that it hands out again."""
        with seeded(0, self._make_args):
            first, second = self._made(0), self._made(0)
        seen = set(_mutable_parts(first))
        return len(first), [
            position
            for position, argument in enumerate(second)
            if not seen.isdisjoint(_mutable_parts(argument))
        ]

    def make(self, seed: int, count: int) -> list[tuple[Any, ...]]:
        made = []
        with seeded(seed, self._make_args) as next_call:
            for number in range(count):
                arguments = self._made((seed + number) % 2**31)
                if self.shared:
                    arguments = self._private(arguments)
                made.append(tuple(map(to_gpu, arguments)) if self._on_gpu else arguments)
                next_call()
        return made

    def _keywords_for(self, seed: int) -> dict[str, Any]:
        return {**self._keywords, "seed": seed} if self._takes_seed else self._keywords

    def _made(self, seed: int) -> tuple[Any, ...]:
        arguments = self._call(self._keywords_for(seed))
        if not isinstance(arguments, (tuple, list)):
            raise RefusalError(
                f"{self._name} returned a value of type {type(arguments).__name__}; return a tuple "
                "of the arguments, as in `return (x,)`"
            )
        return tuple(arguments)

    def _call(self, keywords: dict[str, Any]) -> Any:
        """KernelBench's inputs have gigabytes, for which the CPU's generator takes many seconds."""
        if self._makes_on_gpu:
            try:
                with sys.modules["torch"].device("cuda"):
                    return self._make_args(**keywords)
            except Exception:  # noqa: BLE001 (a fault of its own is raised again below)
                self._makes_on_gpu = False
        return self._make_args(**keywords)

    def _private(self, arguments: tuple[Any, ...]) -> tuple[Any, ...]:
        copies: dict[int, Any] = {}
        return tuple(
            _copy_of(argument, copies) if position in self.shared else argument
            for position, argument in enumerate(arguments)
        )


def to_gpu(value: Any) -> Any:
    torch = sys.modules["torch"]
    return value.cuda() if isinstance(value, (torch.Tensor, torch.nn.Module)) else value


def _copy_of(value: Any, copies: dict[int, Any]) -> Any:
    """A handle, such as a queue or a file, cannot be copied and stays shared."""
    try:
        return copy.deepcopy(value, copies)
    except Exception:  # noqa: BLE001 (each library refuses in its own way)
        return value.copy() if hasattr(value, "shape") and hasattr(value, "copy") else value


def _items(value: Any) -> list[Any]:
    if not isinstance(value, _CONTAINERS):
        return _arrays_and_containers_of(value)
    items = iter(value.values() if isinstance(value, dict) else value)
    return [next(items) for _ in range(min(len(value), _ITEMS_SEEN))]


def _arrays_and_containers_of(value: Any) -> list[Any]:
    """Among the attributes of an object."""
    if callable(value) or inspect.ismodule(value) or library_of(value):
        return []
    held = getattr(value, "__dict__", {}).values()
    return [item for item in held if type(item) in _CONTAINERS or library_of(item)]


def _mutable_parts(value: Any, depth: int = _DEEPEST) -> Iterator[int]:
    """The address of each."""
    if isinstance(value, _IMMUTABLE) or inspect.isroutine(value) or not depth:
        return
    if getattr(getattr(value, "flags", None), "writeable", True) is False:
        return
    if not isinstance(value, (tuple, frozenset)):
        yield id(value)
    if hasattr(value, "shape"):
        # A view is a new object on old memory.
        owners = (getattr(value, name, None) for name in ("base", "_base", "base_data"))
        yield from (id(owner) for owner in owners if owner is not None)
        if library_of(value) == "torch":  # from_numpy and detach name no owner
            with contextlib.suppress(RuntimeError):  # a sparse one has no address
                yield from filter(None, [value.data_ptr()])
    for item in _items(value):
        yield from _mutable_parts(item, depth - 1)


def size_in_bytes(value: Any, depth: int = _DEEPEST) -> int:
    """An estimate, which bounds how many calls' arguments are held at once."""
    size = getattr(value, "nbytes", None)
    if isinstance(size, int):
        return size + sys.getsizeof(()) * 2
    items = _items(value) if depth else []
    inner = sum(size_in_bytes(item, depth - 1) for item in items)
    if items and isinstance(value, _CONTAINERS):
        inner = inner * len(value) // len(items)
    return sys.getsizeof(value, _POINTER_BYTES) + inner

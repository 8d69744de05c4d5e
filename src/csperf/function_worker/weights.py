"""Changes the weights of a PyTorch module: their type, and those that start as zeros or ones."""

from __future__ import annotations

import contextlib
import copy
import sys
from collections.abc import Callable, Iterator
from typing import Any

# Each is changed as a whole, so it does not matter how a model lays its weights out.
_OTHER_VALUES = {0: 0.25, 1: 1.5}


def in_float64(function: Any) -> Callable[[tuple[Any, ...]], object] | None:
    """A module's weights must be as wide as its inputs. None for any other function."""
    if not _is_module(function):
        return None
    torch = sys.modules["torch"]

    def call(arguments: tuple[Any, ...]) -> object:
        is_single = any(getattr(value, "dtype", None) == torch.float32 for value in arguments)
        with torch.no_grad():
            wide = copy.deepcopy(function).to(torch.float32 if is_single else torch.float64)
            return wide(*arguments)

    return call


def neutral_weights(function: Any) -> list[list[int]]:
    """The size and the value of each that is all zeros or all ones, as a normalisation's are."""
    return [kind for kind, _ in _neutral(function)]


@contextlib.contextmanager
def other_weights(function: Any, kinds: list[list[int]]) -> Iterator[None]:
    """`kinds` are the baseline's neutral weights."""
    with contextlib.ExitStack() as undo:
        for kind, weights in list(_neutral(function)):
            if kind in kinds:
                undo.callback(weights.fill_, kind[1])
                weights.fill_(_OTHER_VALUES[kind[1]])
        yield


def _is_module(function: Any) -> bool:
    layers = sys.modules.get("torch.nn")
    return bool(layers and isinstance(function, layers.Module))


def _neutral(function: Any) -> Iterator[tuple[list[int], Any]]:
    """A single number is left out, since another model may fairly keep it as a constant."""
    for parameter in function.parameters() if _is_module(function) else ():
        if parameter.requires_grad and parameter.numel() > 1:
            weights = parameter.detach()
            first = weights[(0,) * weights.dim()].item()
            if first in _OTHER_VALUES and (weights == first).all():
                yield [weights.numel(), int(first.real)], weights

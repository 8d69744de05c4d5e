"""Calls the function of --reference on a kernel's inputs."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from typing import Any

from .channel import RefusalError

_P = inspect.Parameter


class ReferenceCall:
    """Each of the request's arguments has a `name` or None, and is a scalar or has a blob."""

    def __init__(self, function: Any, request: dict[str, Any], blobs: Sequence[Any]) -> None:
        import numpy as np

        self._function, self._title = function, request["title"]
        self._arguments: list[dict[str, Any]] = request["arguments"]
        self._values = {}
        for argument in self._arguments:
            array = np.frombuffer(blobs[argument["blob"]], argument["dtype"])
            shape = argument["shape"]
            self._values[argument["position"]] = array.reshape(shape) if shape else array.item()
        self._readbacks: list[int] = request["readbacks"]
        self._inputs = [it["position"] for it in self._arguments if not it["is_output"]]
        # Every name that a macro could fill, whether or not it is defined.
        self.macro_names: list[str] = []
        try:
            signature = inspect.signature(function)
        except (TypeError, ValueError):  # as for a function that is written in C
            self._positions = self._inputs
            self._args, self._keywords = tuple(self._values[at] for at in self._inputs), {}
        else:
            bound = self._bound(signature, request["macros"])
            self._args, self._keywords = bound.args, bound.kwargs

    def __str__(self) -> str:
        given = ", ".join(map(str, self._positions))
        return f"{self._title}, given the kernel's arguments {given}," if given else self._title

    def __call__(self) -> tuple[Any, bool]:
        """Its answer, and whether that is what it left in its arguments."""
        result = self._function(*self._args, **self._keywords)
        if result is None:
            return tuple(self._values[at] for at in self._readbacks), True
        return result, False

    def _bound(
        self, signature: inspect.Signature, macros: dict[str, Any]
    ) -> inspect.BoundArguments:
        """By name if the kernel has every name that it needs, and else in order."""
        named = {it["name"]: it["position"] for it in self._arguments if it["name"]}
        every = list(signature.parameters.values())
        rest = next((it.name for it in every if it.kind == _P.VAR_POSITIONAL), None)
        single = [it for it in every if it.kind not in (_P.VAR_POSITIONAL, _P.VAR_KEYWORD)]
        self.macro_names = [it.name for it in single if it.name not in named]
        values = {name: macros[name] for name in self.macro_names if name in macros}
        unfilled = [it for it in single if it.name not in values]
        needed = [it.name for it in unfilled if it.default is _P.empty]
        more: list[int] = []
        if needed and not rest and all(name in named for name in needed):
            positions = {it.name: named[it.name] for it in unfilled if it.name in named}
        else:
            slots = [it.name for it in unfilled if it.kind != _P.KEYWORD_ONLY]
            takes_all = rest or len(slots) >= len(self._values)
            given = list(self._values) if takes_all else self._inputs
            positions = {
                **{it.name: named[it.name] for it in unfilled if it.name in named},
                **dict(zip(slots, given)),
            }
            more = given[len(slots) :] if rest else []
        if missing := [name for name in needed if name not in positions]:
            known = f" ({', '.join(named)})" if named else ""
            raise RefusalError(
                f"nothing fills {', '.join(missing)} of {self._title}; give it the kernel's "
                f"parameters{known} in their order or by their names, or the name of a -D macro"
            )
        self._positions = [*positions.values(), *more]
        values.update({name: self._values[at] for name, at in positions.items()})
        if rest:
            values[rest] = tuple(self._values[at] for at in more)
        return inspect.BoundArguments(signature, values)  # type: ignore[arg-type, unused-ignore]

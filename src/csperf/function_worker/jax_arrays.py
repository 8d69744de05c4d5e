"""Waits for JAX, which has no way to do so but through each array that is still alive."""

from __future__ import annotations

from typing import Any


class JaxArrays:
    """Going through a model's arrays can take longer than a call, so the clock leaves that out.

    It waits for the results, and goes on only if the calls have left other new arrays.
    """

    def __init__(self, jax: Any, platforms: list[str | None]) -> None:
        self._jax, self._platforms = jax, platforms
        # They are held, so that no new array can have the id of one.
        self._ready: list[Any] = []

    def held_by(self, value: Any) -> list[Any]:
        leaves, array_type = self._jax.tree_util.tree_leaves(value), self._jax.Array
        return [leaf for leaf in leaves if isinstance(leaf, array_type)]

    def wait(self) -> None:
        _wait_for(self._live())

    def note_all_ready(self) -> None:
        self._ready = self._live()

    def wait_for(self, results: list[Any]) -> None:
        arrays = self.held_by(results)
        _wait_for(arrays)
        self._ready += arrays

    def has_other_arrays(self) -> bool:
        """Since `note_all_ready`, and besides those of `wait_for`."""
        ready, self._ready = self._ready, []
        return not set(map(id, ready)).issuperset(map(id, self._live()))

    def _live(self) -> list[Any]:
        return [array for name in self._platforms for array in self._jax.live_arrays(name)]


def _wait_for(arrays: list[Any]) -> None:
    for array in arrays:
        if not array.is_deleted():
            array.block_until_ready()

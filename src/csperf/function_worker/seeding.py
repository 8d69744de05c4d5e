"""Makes the random numbers of make_args depend on one seed, and on nothing else."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import os
import random
import sys
import zlib
from collections.abc import Callable, Iterator
from typing import Any

_Random = random.Random
_LIBRARIES = ("numpy", "torch", "jax")


class _Seeds:
    """Combines the seed with which call this is, and with any seed that the user's code names."""

    def __init__(self, seed: int) -> None:
        self._seed, self._call, self._unseeded = seed, 0, itertools.count()
        # A module that is imported meanwhile may keep a replaced function.
        self.are_in_force = True

    def next_call(self) -> None:
        self._call += 1

    def combined(self, own: Any = None) -> Any:
        if not (self.are_in_force and (own is None or isinstance(own, (int, str, list, tuple)))):
            return own
        own = ("unseeded", next(self._unseeded)) if own is None else own
        return zlib.crc32(repr((self._seed, self._call, own)).encode()) >> 1


@contextlib.contextmanager
def seeded(
    seed: int, function: Callable[..., object] | None = None
) -> Iterator[Callable[[], None]]:
    """Seeds the loaded libraries, and leaves their generators as it found them.

    With the `function` that will run, a seed of its own, as in default_rng(0), is combined with
    this one, so that its values are still new each time. Generators that it keeps are seeded too.
    Yields what to call between two calls of it.
    """
    with contextlib.ExitStack() as undo:
        seeds = _Seeds(seed)
        undo.callback(setattr, seeds, "are_in_force", False)
        _import_early(function)
        _seed_libraries(seed, undo)
        names = _names_used(function)
        for value in names.values():
            _seed_generator(value, seeds.combined, undo)
        if function is not None:
            _combine_own_seeds(function, names, seeds, undo)
        yield seeds.next_call


def _import_early(function: Any) -> None:
    """A library that the function imports itself must be there to be seeded."""
    for name in getattr(getattr(function, "__code__", None), "co_names", ()):
        if name.partition(".")[0] in _LIBRARIES and name not in sys.modules:
            with contextlib.suppress(ImportError):
                importlib.import_module(name)


def _numpy_random() -> Any:
    """NumPy loads this module on first use."""
    return sys.modules["numpy"].random if "numpy" in sys.modules else None


def _seed_libraries(seed: int, undo: contextlib.ExitStack) -> None:
    undo.callback(random.setstate, random.getstate())
    random.seed(seed)
    if numpy_random := _numpy_random():
        undo.callback(numpy_random.set_state, numpy_random.get_state(legacy=False))
        numpy_random.seed(seed % (1 << 32))
    if torch := sys.modules.get("torch"):
        on_gpus = torch.cuda.default_generators if torch.cuda.is_initialized() else ()
        for generator in (torch.default_generator, *on_gpus):
            undo.callback(generator.set_state, generator.get_state())
            generator.manual_seed(seed)
        if not on_gpus and torch.backends.cuda.is_built():
            torch.cuda.manual_seed_all(seed)  # takes effect when CUDA starts
    # Seeding CuPy would start the GPU. It makes a missing generator from this variable.
    if (cupy := sys.modules.get("cupy.random._generator")) and hasattr(cupy, "_random_states"):
        undo.callback(setattr, cupy, "_random_states", cupy._random_states)
        undo.callback(_set_variable, "CUPY_SEED", os.environ.get("CUPY_SEED"))
        vars(cupy)["_random_states"] = {}
        _set_variable("CUPY_SEED", str(seed % (1 << 32)))


def _set_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value


def _names_used(function: Any) -> dict[str, Any]:
    """What the function's module and its closure hold."""
    names = dict(getattr(function, "__globals__", {}))
    for at, cell in enumerate(getattr(function, "__closure__", None) or ()):
        with contextlib.suppress(ValueError):  # an empty cell
            names[f"<cell {at}>"] = cell.cell_contents
    return names


def _seed_generator(value: Any, combined: Callable[[], int], undo: contextlib.ExitStack) -> None:
    kind = type(value)
    if kind.__name__ not in ("Random", "Generator", "RandomState"):
        return
    if kind is _Random:
        undo.callback(value.setstate, value.getstate())
        value.seed(combined())
    elif kind.__module__.startswith("torch"):
        undo.callback(value.set_state, value.get_state())
        value.manual_seed(combined())
    elif kind.__module__.startswith("numpy") and kind.__name__ == "RandomState":
        undo.callback(value.set_state, value.get_state(legacy=False))
        value.seed(combined())
    elif kind.__module__.startswith("numpy"):
        bits = value.bit_generator
        undo.callback(setattr, bits, "state", bits.state)
        bits.state = type(bits)(combined()).state


def _with_combined_seed(original: Any, seeds: _Seeds) -> Any:
    def call(*arguments: Any, **options: Any) -> Any:
        own = arguments[0] if arguments else options.pop("seed", None)
        return original(seeds.combined(own), *arguments[1:], **options)

    if not isinstance(original, type):
        return call

    class StandsForOriginal(type(original)):  # type: ignore[misc]
        def __call__(cls, *arguments: Any, **options: Any) -> Any:
            make = call if cls is replacement else super().__call__
            return make(*arguments, **options)

        def __instancecheck__(cls, value: object) -> bool:
            return issubclass(type(value), original if cls is replacement else cls)

    replacement = StandsForOriginal(original.__name__, (original,), {})
    return replacement


def _combine_own_seeds(
    function: Any, names: dict[str, Any], seeds: _Seeds, undo: contextlib.ExitStack
) -> None:
    loaded = sys.modules.get
    replacements: dict[int, Any] = {}
    for module, attributes in (
        (random, ("seed", "Random")),
        (_numpy_random(), ("seed", "default_rng", "RandomState")),
        (loaded("torch"), ("manual_seed",)),
        (loaded("cupy.random"), ("seed", "default_rng")),
        (loaded("jax.random"), ("key", "PRNGKey")),
    ):
        for attribute in attributes if module else ():
            original = getattr(module, attribute)
            replacements[id(original)] = _with_combined_seed(original, seeds)
            undo.callback(setattr, module, attribute, original)
            setattr(module, attribute, replacements[id(original)])
    # As after `from numpy.random import default_rng`.
    own = getattr(function, "__globals__", {})
    for name, value in names.items():
        if id(value) in replacements and name in own:
            undo.callback(own.__setitem__, name, value)
            own[name] = replacements[id(value)]

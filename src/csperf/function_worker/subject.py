"""Puts together what is timed: the function, its keywords, and the maker of its arguments."""

from __future__ import annotations

import inspect
import sys
from typing import Any

from .arguments import ArgumentMaker, accepted, parameter_value, require_fit, signature_of, to_gpu
from .channel import RefusalError
from .loading import Loader
from .seeding import seeded

# KernelBench seeds each constructor so, which gives Model and ModelNew the same weights.
_MODEL_SEED = 42
_GPU_BACKENDS = ("cuda", "hip")


class Subject:
    """`request` is the one to load it."""

    def __init__(self, loader: Loader, request: dict[str, Any]) -> None:
        reference = request["function"]
        self.name = reference.rpartition(":")[2]
        self.function = loader.callable(reference)
        is_model = _is_model(self.function)
        self.make_args = request["make_args"] or _default_maker(loader, request["baseline"])
        self._parameters = {k: parameter_value(v) for k, v in request["parameters"].items()}
        self._unused = dict(self._parameters)
        on_gpu = is_model and request["backend"] in _GPU_BACKENDS
        self._maker = None
        # Whether make_args is told whom it serves, and so may give each variant other arguments.
        self.has_own_form = False
        if self.make_args:
            make_args = loader.callable(self.make_args)
            about = accepted(make_args, {"variant": self.name, "backend": request["backend"]})
            self.has_own_form = bool(about)
            keywords = {**about, **self._parameters_of(make_args)}
            name = self.make_args.rpartition(":")[2]
            self._maker = ArgumentMaker(make_args, name, keywords, on_gpu)
        if is_model:
            self.function = self._built(loader.module(self.make_args or reference), on_gpu)
        self._called = self.function.forward if is_model else self.function
        self.keywords: dict[str, Any] = {}

    def make(self, seed: int, count: int) -> list[tuple[Any, ...]]:
        return self._maker.make(seed, count) if self._maker else [()] * count

    def bind(self, traits: tuple[int, list[int]] | None) -> tuple[int, list[int]]:
        """Gives it the parameters that its arguments leave open, and checks its signature.

        Returns what it learnt of make_args, which spares a later process two calls of it.
        """
        count, shared = traits or (self._maker.try_out() if self._maker else (0, []))
        if self._maker:
            self._maker.shared = shared
        signature = signature_of(self._called)
        filled = list(signature.parameters)[:count] if signature else []
        self.keywords = {
            name: value
            for name, value in accepted(self._called, self._parameters).items()
            if name not in filled or _is_keyword_only(signature, name)
        }
        source, fix = "no arguments", "define make_args() beside it, or name one with --make-args"
        if self.make_args:
            source = f"the {count} argument{'s' * (count != 1)} from {self.make_args}"
            fix = "make the two agree"
        require_fit(self._called, self.name, count, self.keywords, source, fix)
        return count, shared

    def unused_parameters(self) -> list[str]:
        return [name for name in self._unused if name not in self.keywords]

    def require_finished_work(self, result: Any) -> None:
        is_lazy = inspect.isgenerator(result) or inspect.isasyncgen(result)
        if is_lazy or inspect.isawaitable(result):
            getattr(result, "close", bool)()
            raise RefusalError(
                f"{self.name} returned a {type(result).__name__}, whose work would be done after "
                "the clock has stopped; time a function that runs it to its end"
            )

    def _parameters_of(self, function: Any) -> dict[str, Any]:
        taken = accepted(function, self._parameters, by_any_name=True)
        self._unused = {name: value for name, value in self._unused.items() if name not in taken}
        return taken

    def _built(self, problem: Any, on_gpu: bool) -> Any:
        """The constructor's arguments come from the problem's file, never from the solution's."""
        get_inputs = getattr(problem, "get_init_inputs", list)
        with seeded(_MODEL_SEED):
            inputs = list(get_inputs(**self._parameters_of(get_inputs)))
        source = f"the {len(inputs)} from get_init_inputs"
        require_fit(self.function, self.name, len(inputs), {}, source, "make the two agree")
        sys.modules["torch"].set_grad_enabled(False)
        with seeded(_MODEL_SEED):
            model = self.function(*(map(to_gpu, inputs) if on_gpu else inputs))
        return to_gpu(model) if on_gpu else model


def _is_keyword_only(signature: inspect.Signature | None, name: str) -> bool:
    return bool(signature and signature.parameters[name].kind == inspect.Parameter.KEYWORD_ONLY)


def _is_model(found: Any) -> bool:
    layers = sys.modules.get("torch.nn")
    return bool(layers and isinstance(found, type) and issubclass(found, layers.Module))


def _default_maker(loader: Loader, baseline: str) -> str | None:
    module, (place, _, name) = loader.module(baseline), baseline.rpartition(":")
    makers = ["make_args", *["get_inputs"] * _is_model(getattr(module, name, None))]
    return next((f"{place}:{maker}" for maker in makers if hasattr(module, maker)), None)

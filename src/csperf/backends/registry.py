"""Finds backends by name, and chooses one for a source file."""

import contextlib
import difflib
import functools
import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from csperf.backends.any_gpu import AnyGpu
from csperf.backends.backend import Backend
from csperf.build.sources import input_type
from csperf.model.errors import MissingError, UsageError
from csperf.model.health import BackendStatus
from csperf.model.plan import CompilerFamily, Plan
from csperf.system.compilers import find_compiler

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

ENTRY_POINT_GROUP = "csperf.backends"
HOST = "cpu"
ANY_GPU = "gpu"

_BUILT_IN = {
    "cpu": "csperf.backends.cpu:CpuBackend",
    "cuda": "csperf.backends.gpu.cuda:CudaBackend",
    "hip": "csperf.backends.gpu.hip:HipBackend",
    "opencl": "csperf.backends.opencl.backend:OpenClBackend",
    "openmp": "csperf.backends.openmp:OpenMpBackend",
}
FAMILIES: tuple[CompilerFamily, ...] = ("gcc", "llvm")
_BY_INPUT_TYPE = {"opencl": "opencl", "cuda": "cuda", "hip": "hip"}


@dataclass(frozen=True)
class Choice:
    backend: str
    compiler_family: CompilerFamily | None = None
    require_gpu: bool = False


def choose(requested: str | None, sources: Sequence[str], environment: Mapping[str, str]) -> Choice:
    """Resolves --backend. Without it, the sources' extensions decide."""
    implied = next(filter(None, (_BY_INPUT_TYPE.get(input_type(path)) for path in sources)), None)
    if requested is None:
        return Choice(implied or HOST)
    if requested == ANY_GPU:
        return Choice(implied or AnyGpu(backend).pick(sources, environment), require_gpu=True)
    for family in FAMILIES:
        if requested == family:
            return Choice(HOST, family)
    return Choice(requested)


def check_plan(plan: Plan) -> None:
    """A backend that is named rightly but cannot be loaded fails later, and leaves a folder."""
    with contextlib.suppress(MissingError):
        chosen = backend(plan.backend)
        if plan.arch is not None and not (chosen.takes_arch and plan.sources):
            raise UsageError(
                "--arch applies only to sources that are built for a GPU; leave it out"
            )
        chosen.check_plan(plan)


def device_backend(name: str) -> Backend:
    """The backend whose devices a name stands for."""
    return backend(HOST if name in FAMILIES else name)


def names() -> list[str]:
    return [*_BUILT_IN, *sorted(_plugins())]


def alias_statuses() -> list[BackendStatus]:
    statuses = []
    for family in FAMILIES:
        try:
            usable, reason = True, find_compiler("c", family=family).version
        except MissingError as error:
            usable, reason = False, str(error)
        statuses.append(BackendStatus(family, f"{HOST}, built with {family}", usable, reason))
    return [*statuses, backend(ANY_GPU).status()]


@functools.cache
def backend(name: str) -> Backend:
    made: object
    if name == ANY_GPU:
        made = AnyGpu(backend)
    elif name in _BUILT_IN:
        module, _, attribute = _BUILT_IN[name].partition(":")
        made = getattr(importlib.import_module(module), attribute)()
    elif name in _plugins():
        try:
            made = _plugins()[name].load()()
        except Exception as error:  # noqa: BLE001 (another package's fault is not our traceback)
            raise MissingError(
                f"the backend {name} could not be loaded ({error!r}); reinstall its package"
            ) from None
    else:
        known = [*names(), *FAMILIES, ANY_GPU]
        nearest = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(known)}"
        raise UsageError(f"there is no backend {name!r}; {hint}")
    if not isinstance(made, Backend):
        raise MissingError(f"the backend {name} is not a csperf Backend; upgrade its package")
    return made


@functools.cache
def _plugins() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points  # slow, so built-in backends go without

    reserved = (*_BUILT_IN, *FAMILIES, ANY_GPU)
    found = entry_points(group=ENTRY_POINT_GROUP)
    return {point.name: point for point in found if point.name not in reserved}

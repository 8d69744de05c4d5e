"""Finds backends by name, and chooses one for a source file."""

import functools
import importlib
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from csperf.backends.backend import Backend
from csperf.build.sources import SourceType, source_type
from csperf.model.errors import MissingError, UsageError
from csperf.model.health import BackendStatus
from csperf.model.plan import CompilerFamily, Settings
from csperf.model.record import Record
from csperf.options.errors import OptionError
from csperf.system.environment import workload_environment
from csperf.targets.kinds import kind_of

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

    from csperf.backends.any_gpu import AnyGpu

ENTRY_POINT_GROUP = "csperf.backends"
HOST = "cpu"
ANY_GPU = "gpu"

BUILT_IN = {
    "cpu": "csperf.backends.cpu:CpuBackend",
    "cuda": "csperf.backends.gpu.cuda:CudaBackend",
    "hip": "csperf.backends.gpu.hip:HipBackend",
    "opencl": "csperf.backends.opencl.backend:OpenClBackend",
    "openmp": "csperf.backends.openmp:OpenMpBackend",
}
FAMILIES: tuple[CompilerFamily, ...] = ("gcc", "llvm")
_RESERVED = (*BUILT_IN, *FAMILIES, ANY_GPU)


class Choice(Record, frozen=True):
    backend: str
    compiler_family: CompilerFamily | None = None
    require_gpu: bool = False


def choose_backend(settings: Settings, directory: str = ".", probe: bool = True) -> Choice:
    """Resolves --backend. Without it, the sources' extensions decide.

    Unless it may `probe` the GPUs, `gpu` stands for the backend that they would decide.
    """
    requested, sources = settings.requested_backend, settings.sources
    types = filter(None, map(source_type, sources))
    implied = next((known.backend for known in types if known.backend), None)
    if requested is None:
        is_built = "build" in kind_of(settings).groups
        return Choice(_declaring_backend(sources if is_built else ()) or implied or HOST)
    if requested == ANY_GPU:
        if implied is None and probe:
            implied = _any_gpu().pick(sources, workload_environment(settings), directory)
        return Choice(implied or ANY_GPU, require_gpu=True)
    for family in FAMILIES:
        if requested == family:
            return Choice(HOST, family)
    return Choice(requested)


def declared_types(name: str) -> list[SourceType]:
    """Nothing for a backend that cannot be loaded."""
    found = loaded(name)
    # A backend that was written before the attribute had a meaning may use it for its own ends.
    return [it for it in (found.source_types if found else ()) if isinstance(it, SourceType)]


def are_declared_sources(words: Sequence[str], requested: str | None, directory: str) -> bool:
    """Whether a variant needs another package's types of source.

    Unless that backend is named, an executable file stays a command.
    """
    if all(map(source_type, words)) or requested in _RESERVED:
        return False
    if requested is None:
        paths = [os.path.join(directory, word) for word in words]
        if all(map(os.path.isfile, paths)) and not os.access(paths[0], os.X_OK):
            requested = _declaring_backend(words)
    types = declared_types(requested) if requested else ()
    return all(source_type(word, types) for word in words)


def _declaring_backend(sources: Sequence[str]) -> str | None:
    """Other packages are slow to load, so they are asked only about a file of an unknown type."""
    unknown = [path for path in sources if source_type(path) is None]
    candidates = sorted(_plugins()) if unknown else ()
    found = [name for name in candidates if source_type(unknown[0], declared_types(name))]
    if len(found) > 1:
        raise OptionError(
            "{path} suits the backends {names}; choose one with {backend}",
            path=unknown[0],
            names=" and ".join(found),
        )
    return next(iter(found), None)


def loaded(name: str) -> Backend | None:
    """None for one that is named rightly but cannot be loaded. Its run fails, with a folder."""
    try:
        return backend(name)
    except MissingError:
        return None


def device_backend(name: str) -> Backend:
    """The backend whose devices a name stands for."""
    return backend(HOST if name in FAMILIES else name)


def names() -> list[str]:
    return [*BUILT_IN, *sorted(_plugins())]


def alias_statuses() -> list[BackendStatus]:
    from csperf.system.compilers import find_compiler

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
        made = _any_gpu()
    elif name in BUILT_IN:
        module, _, attribute = BUILT_IN[name].partition(":")
        made = getattr(importlib.import_module(module), attribute)()
    elif name in _plugins():
        try:
            made = _plugins()[name].load()()
        except Exception as error:  # noqa: BLE001 (another package's fault is not our traceback)
            raise MissingError(
                f"the backend {name} could not be loaded ({error!r}); reinstall its package"
            ) from None
    else:
        import difflib

        known = [*names(), *FAMILIES, ANY_GPU]
        nearest = difflib.get_close_matches(name.lower(), known, n=1)
        hint = f"did you mean {nearest[0]}?" if nearest else f"choose from {', '.join(known)}"
        raise UsageError(f"there is no backend {name!r}; {hint}")
    if not isinstance(made, Backend):
        raise MissingError(f"the backend {name} is not a csperf Backend; upgrade its package")
    return made


def _any_gpu() -> "AnyGpu":
    from csperf.backends.any_gpu import AnyGpu

    return AnyGpu(backend)


@functools.cache
def _plugins() -> "dict[str, EntryPoint]":
    from importlib.metadata import entry_points  # slow, so built-in backends go without

    found = entry_points(group=ENTRY_POINT_GROUP)
    return {point.name: point for point in found if point.name not in _RESERVED}

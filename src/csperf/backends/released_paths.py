"""Keeps the import paths of csperf 0.3 and 0.4 working, for the backends that use them."""

import importlib
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType

# By the old module's name in this package: the modules that hold its names.
_MOVED = {
    "building": ("targets.building", "build.recipe", "build.builder", "build.failures"),
    "devices": ("targets.devices",),
    "host_recipe": ("build.host_recipe", "build.sources"),
    "job": ("backends.flat_job", "targets.job"),
    "phases": ("targets.phases",),
    "process_target": ("targets.process_target",),
    "program": ("targets.program",),
    "sources": ("build.sources",),
    "traces": ("targets.traces",),
    "tryout": ("backends.smoke_test",),
    "twins": ("targets.traced_launches",),
}
_RENAMED = {
    "Job": "FlatJob",
    "Places": "WorkDirs",
    "Twins": "TracedLaunches",
    "twins_for": "traced_launches_for",
    "try_program": "smoke_test",
}


class ReleasedPaths:
    """Python's finder and loader of those modules. Each fetches a name when it is asked for."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        package, _, module = name.rpartition(".")
        return ModuleSpec(name, self) if package == __package__ and module in _MOVED else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python then makes an ordinary one."""

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = _fetcher(module.__name__)


def _fetcher(old_module: str) -> Callable[[str], object]:
    def fetch(name: str) -> object:
        for home in () if name.startswith("_") else _MOVED[old_module.rpartition(".")[2]]:
            found = vars(importlib.import_module(f"csperf.{home}"))
            if (current := _RENAMED.get(name, name)) in found:
                return found[current]
        raise AttributeError(f"module {old_module!r} has no attribute {name!r}")

    return fetch

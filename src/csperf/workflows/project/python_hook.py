"""Becomes the sitecustomize of a Python that has the working tree installed.

It runs in the user's interpreter at every start, so it imports nothing that is not loaded already.
"""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def redirect(top: str, copy: str, installed: tuple[str, ...]) -> None:
    """Imports from `copy` what lies in `top`. `installed` are copies of the project's packages."""

    def moved(path: str) -> str:
        real = os.path.realpath(path) if os.path.isabs(path) else ""
        is_package = "/site-packages" in real or "/dist-packages" in real
        is_own = (real + "/").startswith(top + "/") and not (real + "/").startswith(copy + "/")
        is_library = (real + "/").startswith((sys.prefix + "/lib", sys.base_prefix + "/lib"))
        return copy + real[len(top) :] if is_own and not (is_package or is_library) else path

    class Redirected:
        """Wraps the finder of an editable install."""

        def __init__(self, finder: Any) -> None:
            self._finder = finder

        def __getattr__(self, name: str) -> Any:
            return getattr(self._finder, name)

        def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
            spec = self._finder.find_spec(name, path, target)
            if spec is None:
                return None
            if spec.submodule_search_locations:
                spec.submodule_search_locations = [*map(moved, spec.submodule_search_locations)]
            if spec.origin and moved(spec.origin) != spec.origin:
                if not os.path.exists(moved(spec.origin)):
                    return None
                spec.origin, spec.cached = moved(spec.origin), None
                loader = sys.modules["_frozen_importlib_external"].spec_from_file_location
                spec.loader = loader(name, spec.origin).loader
            return spec

    class Guard:
        """Redirects the folders of a namespace package, and refuses installed copies."""

        @staticmethod
        def find_spec(name: str, path: Any = None, target: Any = None) -> Any:
            if name not in installed and (path is None or all(moved(it) == it for it in path)):
                return None
            finder = sys.modules["_frozen_importlib_external"].PathFinder
            spec = finder.find_spec(name, path and [*map(moved, path)], target)
            if name in installed and spec and "-packages/" in (spec.origin or ""):
                sys.exit(
                    f"csperf: {name} is an installed copy of the working tree, and so the same "
                    "for every commit; install it with `pip install -e`, or set PYTHONPATH"
                )
            if spec is None and path is not None:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)
            return spec

    sys.path[:] = map(moved, sys.path)
    sys.meta_path[:] = (
        Redirected(finder) if _is_added(finder) else finder for finder in sys.meta_path
    )
    sys.meta_path.insert(0, Guard)


def _is_added(finder: Any) -> bool:
    is_built_in = finder.__module__.startswith(("_frozen_importlib", "_distutils_hack"))
    return not is_built_in and hasattr(finder, "find_spec")


def run_the_next() -> None:
    """The sitecustomize that this one hides, if there is one."""
    here = os.path.dirname(__file__)
    finder = sys.modules["_frozen_importlib_external"].PathFinder
    spec = finder.find_spec("sitecustomize", [entry for entry in sys.path if entry != here])
    if spec:
        spec.loader.exec_module(sys.modules["_frozen_importlib"].module_from_spec(spec))

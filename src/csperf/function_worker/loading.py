"""Imports what FILE.py:NAME, package.module:NAME and FILE.pickle:NAME refer to."""

from __future__ import annotations

import importlib
import importlib.util
import os
import pickle
import sys
import types
from typing import Any

from .channel import RefusalError

_PICKLE_SUFFIX = ".pickle"
_MOST_NAMES_LISTED = 12


class Loader:
    """Paths are relative to `root`. In a checkout, `moved` is the repository and its copy."""

    def __init__(self, root: str, moved: tuple[str, str] | None) -> None:
        self._root = root
        self._moved = moved
        self._modules: dict[str, types.ModuleType] = {}
        self._own_folders = [root]
        if moved:
            sys.path[:] = map(self._in_checkout, sys.path)
        sys.path.insert(0, root)

    def module(self, reference: str) -> types.ModuleType:
        place = reference.rpartition(":")[0]
        is_file = place.endswith((".py", _PICKLE_SUFFIX))
        key = os.path.abspath(os.path.join(self._root, place)) if is_file else place
        if key not in self._modules:
            load = self._unpickle if place.endswith(_PICKLE_SUFFIX) else self._import_file
            self._modules[key] = load(key) if is_file else self._import_by_name(key)
        return self._modules[key]

    def callable(self, reference: str) -> Any:
        place, _, name = reference.rpartition(":")
        found: Any = self.module(reference)
        for part in name.split("."):
            if not hasattr(found, part):
                raise RefusalError(f"{place} has no {name!r}; {_name_advice(found, part)}")
            found = getattr(found, part)
        if not callable(found):
            raise RefusalError(
                f"{reference} is of type {type(found).__name__}, which cannot be called; name a "
                "function"
            )
        return found

    def own_files(self) -> list[str]:
        """The imported sources that are the user's own, and not installed."""
        return [
            file
            for file in _imported_files()
            if file.endswith(".py") and any(_is_in(folder, file) for folder in self._own_folders)
        ]

    def require_checkout(self, reference: str) -> None:
        """Otherwise both sides of --against could run the same code."""
        if not self._moved:
            return
        repository, copy = self._moved
        own = getattr(self.module(reference), "__file__", None) or "the interpreter"
        strays = [file for file in _imported_files() if _is_in(repository, file)]
        for file in (own, *strays):
            if not _is_in(copy, file):
                raise RefusalError(
                    f"{reference} takes code from {file}, and not from the checkout of that "
                    "commit; put the package's folder in the repository on PYTHONPATH"
                )

    def _in_checkout(self, path: str) -> str:
        assert self._moved
        repository, copy = self._moved
        if is_installed(path) or not _is_in(repository, path):
            return path
        return os.path.normpath(os.path.join(copy, os.path.relpath(path, repository)))

    def _import_by_name(self, name: str) -> types.ModuleType:
        try:
            return importlib.import_module(name)
        except ModuleNotFoundError as error:
            if not f"{name}.".startswith(f"{error.name}."):
                raise
        raise RefusalError(
            f"{sys.executable} has no module {name!r}; install it, choose another interpreter with "
            "--python, or name a file as FILE.py:NAME"
        )

    def _import_file(self, path: str) -> types.ModuleType:
        folder, name = _place_in_package(path)
        self._own_folders.append(folder)
        # The function's file comes first, and its neighbours win over those of make_args.
        sys.path.insert(len(self._modules), folder)
        for module in list(sys.modules.values()):
            if _file_of(module) == path:
                return module
        package = name.rpartition(".")[0]
        if package:
            importlib.import_module(package)
        while name in sys.modules:
            name += "_"
        spec = importlib.util.spec_from_file_location(name, path)
        assert spec is not None
        assert spec.loader is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def _unpickle(self, path: str) -> types.ModuleType:
        """The file holds the sender's import path, and then its callables by name."""
        module = types.ModuleType("callables")
        with open(path, "rb") as file:
            sys.path[:0] = (os.path.join(self._root, entry) for entry in pickle.load(file))
            try:
                vars(module).update(pickle.load(file))
            except Exception as error:
                raise RefusalError(
                    f"the callables cannot be rebuilt in {sys.executable} ({type(error).__name__}: "
                    f"{error}); define them in a file, and give them as FILE.py:NAME"
                ) from error
        return module


def _place_in_package(path: str) -> tuple[str, str]:
    """The folder from which the file is imported, and its name there."""
    folder, name = os.path.split(os.path.splitext(path)[0])
    while os.path.isfile(os.path.join(folder, "__init__.py")) and os.path.basename(folder):
        folder, package = os.path.split(folder)
        name = f"{package}.{name}"
    return folder, name[: -len(".__init__")] if name.endswith(".__init__") else name


def _name_advice(owner: Any, wanted: str) -> str:
    import difflib

    members = getattr(owner, "__dict__", {})
    names = [name for name, value in members.items() if callable(value) and name[:1] != "_"]
    home = getattr(owner, "__name__", None)
    own = [name for name in names if getattr(members[name], "__module__", None) == home]
    listed = difflib.get_close_matches(wanted, names) or own[:_MOST_NAMES_LISTED]
    return f"try {', '.join(listed)}" if listed else "define it at the top level of the file"


def _file_of(module: object) -> str | None:
    """Read without getattr, which makes a lazy module import itself."""
    is_module = issubclass(type(module), types.ModuleType)
    file = object.__getattribute__(module, "__dict__").get("__file__") if is_module else None
    return file if isinstance(file, str) and os.path.isabs(file) else None


def _imported_files() -> list[str]:
    files = filter(None, map(_file_of, list(sys.modules.values())))
    return sorted({os.path.normpath(file) for file in files if not is_installed(file)})


def is_installed(path: str) -> bool:
    libraries = (os.path.dirname(os.__file__), os.path.dirname(__file__))
    is_package = "/site-packages" in path or "/dist-packages" in path
    return is_package or any(_is_in(folder, path) for folder in libraries)


def _is_in(folder: str, path: str) -> bool:
    return f"{path}/".startswith(folder.rstrip("/") + "/")

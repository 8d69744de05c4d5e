"""csperf turns a performance claim into evidence.

The names in `__all__` are the public Python API. Every submodule but `plugin` is private.
"""

from csperf.model.version import VERSION

# Importing `typing` would delay the point from which the command handles Ctrl-C. Without the
# annotation, editors that use Jedi take the imports for dead code, and complete nothing.
TYPE_CHECKING: bool = False
if TYPE_CHECKING:
    from csperf.api import Result, bisect, compare, history, load, run, tune
    from csperf.model.errors import CsperfError

__version__ = VERSION
__all__ = ["CsperfError", "Result", "bisect", "compare", "history", "load", "run", "tune"]


def __getattr__(name: str) -> object:
    """Loads the API on first use, so that the command starts fast."""
    if name not in __all__:
        raise AttributeError(f"module 'csperf' has no attribute {name!r}")
    import importlib

    module = "csperf.model.errors" if name == "CsperfError" else "csperf.api"
    return getattr(importlib.import_module(module), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

"""Loads numpy into a process that goes on to time launches."""

import importlib
import os


def load_numpy_quietly() -> None:
    """The threads that its BLAS starts would spin through the next launches."""
    is_ours = "OPENBLAS_NUM_THREADS" not in os.environ
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        importlib.import_module("numpy")
    finally:
        if is_ours:
            del os.environ["OPENBLAS_NUM_THREADS"]

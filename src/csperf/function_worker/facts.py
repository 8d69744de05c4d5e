"""The versions, thread counts and precision switches under which the function runs."""

from __future__ import annotations

import contextlib
import gc
import operator
import os
import sys
from collections.abc import Callable
from typing import Any

from .devices import mapped_files

_LIBRARIES = (
    *("numpy", "scipy", "pandas", "numba", "jax", "jaxlib"),
    *("torch", "triton", "cupy", "pyopencl"),
)
_TORCH_SWITCHES = (
    "backends.cuda.matmul.allow_tf32",
    "backends.cuda.matmul.fp32_precision",
    "backends.cuda.matmul.allow_fp16_reduced_precision_reduction",
    "backends.cuda.matmul.allow_bf16_reduced_precision_reduction",
    "backends.cudnn.allow_tf32",
    "backends.cudnn.conv.fp32_precision",
    "backends.mkldnn.matmul.fp32_precision",
)
_PRECISION_VARIABLES = ("NVIDIA_TF32_OVERRIDE", "CUPY_TF32", "TRITON_F32_DEFAULT")
_SIMULATOR_VARIABLES = {"numba": "NUMBA_ENABLE_CUDASIM", "triton": "TRITON_INTERPRET"}
# By a part of a library's file name: the pool's name, and the functions that may give its size.
_THREAD_POOLS = {
    "openblas": (
        "OpenBLAS",
        [f"{p}openblas_get_num_threads{s}" for p in ("", "scipy_") for s in ("", "64_")],
    ),
    "libmkl_rt": ("MKL", ["MKL_Get_Max_Threads"]),
    "omp": ("OpenMP", ["omp_get_max_threads"]),
}


def describe(function: Any) -> dict[str, Any]:
    loaded = {name: sys.modules[name] for name in _LIBRARIES if sys.modules.get(name)}
    versions = {
        name: str(getattr(module, "__version__", getattr(module, "VERSION_TEXT", "unknown")))
        for name, module in loaded.items()
    }
    return {
        "python_version": f"{sys.implementation.name} {sys.version.split()[0]}",
        "libraries": versions,
        "threads": {**_native_threads(), **_read(_THREADS, loaded, int)},
        "precision": _precision(function, loaded),
        "garbage_collector": gc.isenabled(),
        "simulators": [
            variable
            for name, variable in _SIMULATOR_VARIABLES.items()
            if name in loaded and os.environ.get(variable, "0") not in ("", "0")
        ],
    }


def _numba_threads(numba: Any) -> Any:
    """Asking for the count would start the pool."""
    is_started = getattr(sys.modules.get("numba.np.ufunc.parallel"), "_is_initialized", False)
    return numba.get_num_threads() if is_started else numba.config.NUMBA_NUM_THREADS


# Each name starts with that of the library which its reader is given.
_THREADS: dict[str, Callable[[Any], Any]] = {
    "torch": lambda torch: torch.get_num_threads(),
    "numba": _numba_threads,
}
_SWITCHES: dict[str, Callable[[Any], Any]] = {
    "torch.default_dtype": lambda torch: torch.get_default_dtype(),
    "torch.float32_matmul_precision": lambda torch: torch.get_float32_matmul_precision(),
    **{f"torch.{name}": operator.attrgetter(name) for name in _TORCH_SWITCHES},
    "jax.enable_x64": lambda jax: jax.config.jax_enable_x64,
    "jax.default_matmul_precision": lambda jax: jax.config.jax_default_matmul_precision,
}


def _read(
    readers: dict[str, Callable[[Any], Any]], loaded: dict[str, Any], form: Callable[[Any], Any]
) -> dict[str, Any]:
    found = {}
    for name, reader in readers.items():
        # The library may be absent, or of a version without this setting.
        with contextlib.suppress(Exception):
            found[name] = form(reader(loaded[name.partition(".")[0]]))
    return found


def _precision(function: Any, loaded: dict[str, Any]) -> dict[str, str]:
    found = _read(_SWITCHES, loaded, str)
    if loaded.keys() & {"torch", "triton", "cupy", "jax"}:
        found.update({name: os.environ.get(name, "unset") for name in _PRECISION_VARIABLES})
    options = getattr(function, "targetoptions", None)
    if "numba" in loaded and isinstance(options, dict):
        found["numba.fastmath"] = str(bool(options.get("fastmath")))
    return found


def _native_threads() -> dict[str, int]:
    found: dict[str, int] = {}
    for file in sorted(mapped_files()):
        name = os.path.basename(file)
        for part, (pool, functions) in _THREAD_POOLS.items():
            if name.startswith("lib") and part in name and pool not in found:
                with contextlib.suppress(ImportError, OSError, StopIteration):
                    import ctypes

                    library = ctypes.CDLL(file, mode=os.RTLD_NOLOAD)
                    found[pool] = next(library[f] for f in functions if hasattr(library, f))()
    return found

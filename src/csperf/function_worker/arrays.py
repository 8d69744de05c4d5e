"""Reads the arrays of whichever libraries are loaded, and makes new ones of the same form.

Only a library's own types are read. An object that merely acts like an array could do its work
when it is read, which is after the clock has stopped.
"""

from __future__ import annotations

import array
import contextlib
import ctypes
import sys
import zlib
from typing import Any, NamedTuple

_TORCH_DTYPES = {
    "bool": "|b1",
    **{f"int{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"uint{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    **{f"float{8 * size}": f"<f{size}" for size in (2, 4, 8)},
    **{f"complex{8 * size}": f"<c{size}" for size in (8, 16)},
}
_SAMPLED_ELEMENTS = 256
_CACHE_LINE_BYTES = 64


class HostArray(NamedTuple):
    """The elements in row order. `dtype` is in NumPy's notation.

    A float type that NumPy lacks, such as bfloat16, is held as float32. `narrow` then has its name
    and its machine epsilon.
    """

    dtype: str
    shape: tuple[int, ...]
    data: Any
    narrow: tuple[str, float] | None = None


def library_of(value: object) -> str | None:
    """The name of the library whose array this is."""
    kind, loaded = type(value), sys.modules.get
    package = str(kind.__module__).partition(".")[0]
    if (numpy := loaded("numpy")) and issubclass(kind, (numpy.ndarray, numpy.generic)):
        return "numpy"
    if kind is array.array:
        return "array"
    if (
        package == "torch"
        and (torch := loaded("torch"))
        and kind in (torch.Tensor, torch.nn.Parameter)
    ):
        return "torch"
    if package in ("jax", "jaxlib") and isinstance(value, sys.modules["jax"].Array):
        return "jax"
    if package == "cupy" and kind is sys.modules["cupy"].ndarray:
        return "cupy"
    if package in ("numba", "numba_cuda") and hasattr(kind, "copy_to_host"):
        return "numba"
    if (opencl := loaded("pyopencl.array")) and kind is opencl.Array:
        return "pyopencl"
    return None


def is_on_device(value: Any) -> bool:
    library = library_of(value)
    if library == "torch":
        return bool(value.device.type != "cpu")
    if library == "jax":
        return any(device.platform != "cpu" for device in value.devices())
    return library in ("cupy", "numba", "pyopencl")


def to_numpy(value: Any, library: str) -> Any:
    """For the libraries that depend on NumPy."""
    numpy = sys.modules["numpy"]
    if library == "cupy":
        return value.get()
    if library == "numba":
        return value.copy_to_host()
    if library == "pyopencl":
        return value.get(_queue_of(value))
    if library == "jax" and str(value.dtype).startswith("key<"):
        value = sys.modules["jax"].random.key_data(value)
    return numpy.asarray(value)


def to_host(value: Any, library: str) -> HostArray:
    """The data may be a view of the array's own memory."""
    if library == "torch":
        return _tensor_to_host(value)
    if library == "array":
        kind = "f" if value.typecode in "fd" else "i" if value.typecode in "bhilq" else "u"
        return HostArray(f"<{kind}{value.itemsize}", (len(value),), memoryview(value).cast("B"))
    numpy, host, narrow = sys.modules["numpy"], to_numpy(value, library), None
    if host.dtype.type.__module__.startswith("ml_dtypes"):
        if "float" in host.dtype.name:
            narrow = host.dtype.name, float(sys.modules["ml_dtypes"].finfo(host.dtype).eps)
        host = host.astype("f4" if narrow else "i1")
    data = numpy.ascontiguousarray(host).reshape(-1).view("u1").data
    return HostArray(host.dtype.str, host.shape, data, narrow)


def from_host(host: HostArray, model: Any, library: str, keep_dtype: bool) -> Any:
    """A new array of the model's library, on its device and in its memory order."""
    if library == "torch":
        return _tensor_from_host(host, model, keep_dtype)
    if library == "array":
        typecode = {"<f4": "f", "<f8": "d"}.get(host.dtype, model.typecode)
        values = array.array(typecode, bytes(host.data))
        return array.array(model.typecode, values) if keep_dtype else values
    numpy = sys.modules["numpy"]
    if library == "jax" and str(model.dtype).startswith("key<"):
        keys = numpy.frombuffer(host.data, host.dtype).reshape(host.shape)
        return sys.modules["jax"].random.wrap_key_data(keys)
    by_columns = library in ("numpy", "cupy") and numpy.isfortran(model)
    values = numpy.frombuffer(host.data, host.dtype).reshape(host.shape)
    values = values.astype(model.dtype if keep_dtype else host.dtype, "F" if by_columns else "C")
    if library == "jax":
        return sys.modules["jax"].device_put(values, model.sharding if model.committed else None)
    if library == "cupy":
        with model.device:
            return sys.modules["cupy"].asarray(values)
    if library == "numba":
        return sys.modules["numba.cuda"].to_device(values)
    if library == "pyopencl":
        return sys.modules["pyopencl.array"].to_device(_queue_of(model), values)
    return values[()] if isinstance(model, numpy.generic) else values.view(type(model))


def sample(value: Any) -> bytes:
    """A few elements of an array in host memory, from its last to its first. Takes microseconds."""
    library = library_of(value)
    if library == "numpy" and value.ndim and value.dtype.kind in "biufc":
        host = sys.modules["numpy"].asarray(value)
        return bytes(host.flat[:: -(host.size // _SAMPLED_ELEMENTS | 1)].tobytes())
    if library == "torch" and _is_plain_host_tensor(value):
        memory = _tensor_memory(value)
        return bytes(memory[:: -(len(memory) // _SAMPLED_ELEMENTS | 1)])
    return b""


def read_into_cache(value: Any) -> None:
    """Does nothing unless the value lies in one piece in host memory."""
    library, numpy = library_of(value), sys.modules.get("numpy")
    if library == "torch" and _is_plain_host_tensor(value):
        value = _tensor_memory(value)
    elif library == "numpy":
        value = value.T if value.flags.f_contiguous else value
    elif library not in ("array", "jax") and type(value) not in (bytes, bytearray):
        return
    with contextlib.suppress(BufferError, TypeError, ValueError, RuntimeError):
        if numpy:  # which is quick enough for a pool's threads to stay awake
            numpy.frombuffer(value, "u1")[::_CACHE_LINE_BYTES].max()
        else:
            zlib.crc32(value)


def _tensor_memory(tensor: Any) -> memoryview:
    """Of a contiguous one. NumPy may be absent, so it is read as it lies."""
    size = tensor.numel() * tensor.element_size()
    memory = (ctypes.c_char * size).from_address(tensor.data_ptr())
    memory.owner = tensor
    return memoryview(memory)


def _queue_of(value: Any) -> Any:
    return value.queue or sys.modules["pyopencl"].CommandQueue(value.context)


def _is_plain_host_tensor(tensor: Any) -> bool:
    is_dense = tensor.layout == sys.modules["torch"].strided and not tensor.is_nested
    return bool(is_dense and tensor.device.type == "cpu" and tensor.is_contiguous())


def _tensor_to_host(tensor: Any) -> HostArray:
    torch, narrow = sys.modules["torch"], None
    tensor = torch.Tensor.detach(tensor).cpu()
    tensor = tensor.dequantize() if tensor.is_quantized else tensor.to_dense()
    if (name := str(tensor.dtype).rpartition(".")[2]) not in _TORCH_DTYPES:
        narrow, name, tensor = (name, torch.finfo(tensor.dtype).eps), "float32", tensor.float()
    tensor = tensor.resolve_conj().resolve_neg().contiguous()
    return HostArray(_TORCH_DTYPES[name], tuple(tensor.shape), _tensor_memory(tensor), narrow)


def _tensor_from_host(host: HostArray, model: Any, keep_dtype: bool) -> Any:
    torch = sys.modules["torch"]
    name = next(name for name, text in _TORCH_DTYPES.items() if text[1:] == host.dtype[1:])
    values = torch.empty(host.shape, dtype=getattr(torch, name), device="cpu")
    if len(host.data):
        _tensor_memory(values).cast("B")[:] = host.data
    dtype = model.dtype if keep_dtype else values.dtype
    if values.shape == model.shape:
        values = torch.empty_like(model, dtype=dtype).copy_(values)
    return values.to(model.device, dtype).requires_grad_(model.requires_grad)

"""The data that a kernel's buffers start with."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from csperf.model.errors import LaunchError
from csperf.model.text import size
from csperf.targets.kernel.arguments import Buffer, FileFill, RandomFill

Data = NDArray[np.generic]


def initial_data(buffer: Buffer, position: int, most_bytes: int) -> Data:
    """Random floats lie in [0, 1) and random integers in [0, 100). `position` varies the stream."""
    dtype = np.dtype(buffer.type.dtype)
    loaded = _load(buffer, buffer.fill.path) if isinstance(buffer.fill, FileFill) else None
    count = (buffer.count or 0) if loaded is None else loaded.size
    if count * dtype.itemsize > most_bytes:
        raise LaunchError(
            f"argument {position} needs {size(count * dtype.itemsize)}, and a buffer on this "
            f"device holds at most {size(most_bytes)}; lower its count"
        )
    if loaded is not None:
        return np.array(loaded, dtype, order="C").reshape(-1)
    if isinstance(buffer.fill, RandomFill):
        # The legacy generator is the one whose streams numpy promises never to change.
        seed = buffer.fill.seed
        generator = np.random.RandomState([seed >> 32, seed & 0xFFFFFFFF, position])
        if not buffer.type.is_float:
            return generator.randint(100, size=count).astype(dtype)
        below_one = np.nextafter(dtype.type(1), dtype.type(0))
        floats: Data = np.minimum(generator.random_sample(count).astype(dtype), below_one)
        return floats
    return np.full(count, buffer.fill, dtype)


def poison(data: Data) -> Data:
    """Far from the data at every element. It is finite, so that 0 * poison is still 0."""
    values: NDArray[Any] = data
    large = np.finfo(values.dtype).max / 4 if data.dtype.kind == "f" else None
    far: Data = np.invert(values) if large is None else np.where(values > 0, -large, large)
    return far.astype(data.dtype)


def _load(buffer: Buffer, path: str) -> Data:
    try:
        array: Data = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError, EOFError, SyntaxError) as error:
        raise LaunchError(f"cannot read {path} ({error}); write it with numpy.save") from None
    if array.dtype.newbyteorder("=") != buffer.type.dtype:
        raise LaunchError(
            f"{path} holds {array.dtype}, not {buffer.type.dtype}; change the argument's TYPE, or "
            "convert the file with astype"
        )
    if not array.size or buffer.count not in (None, array.size):
        fix = "leave the COUNT out" if array.size else "a buffer needs at least one"
        raise LaunchError(f"{path} holds {array.size:,} elements; {fix}")
    return array

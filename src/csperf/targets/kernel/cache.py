"""How much memory to read so that none of a kernel's data stays in the device's caches."""

from csperf.model.errors import LaunchError
from csperf.model.limits import MIB
from csperf.model.text import size

# No cache evicts strictly in order, so it is overrun several times.
_TIMES_THE_CACHE = 4
# A GPU's driver may report only its first level, and AMD's leaves out a last one of 256 MiB.
_LEAST_ON_A_GPU = 512 * MIB
_LEAST_ELSEWHERE = 64 * MIB


def eviction_bytes(cache_bytes: int, is_gpu: bool, largest_buffer_bytes: int) -> int:
    wanted = max(_TIMES_THE_CACHE * cache_bytes, _LEAST_ON_A_GPU if is_gpu else _LEAST_ELSEWHERE)
    if largest_buffer_bytes < 2 * cache_bytes:
        raise LaunchError(
            f"no buffer on this device is large enough to empty its cache of {size(cache_bytes)}; "
            "leave out --cache cold"
        )
    return min(wanted, largest_buffer_bytes)

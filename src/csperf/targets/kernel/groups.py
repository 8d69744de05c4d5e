"""Chooses the size of a work group, and refuses a launch that the device cannot take."""

import math

from csperf.model.errors import LaunchError
from csperf.targets.kernel.device import Limits, Sizes

_DEFAULT_SIZE = 64
# Where the driver will not choose: the most work items in a group, and along one of several sides.
_MOST_ITEMS, _LONGEST_SIDE = 256, 32


def local_size_for(global_size: Sizes, given: Sizes | None, limits: Limits) -> Sizes | None:
    size = given or _default(global_size, limits)
    if size is None:
        return None
    if math.prod(size) > limits.group_items:
        raise LaunchError(
            f"this device runs at most {limits.group_items:,} work items of the kernel in a "
            "group; lower --local-size"
        )
    sides = zip(global_size, size, limits.group_sides, limits.grid_sides, strict=False)
    for dimension, (whole, part, longest, most_groups) in enumerate(sides, 1):
        if part > longest:
            raise LaunchError(
                f"a group on this device has at most {longest:,} work items in dimension "
                f"{dimension}; lower --local-size"
            )
        if whole // part > most_groups:
            raise LaunchError(
                f"this device runs at most {most_groups:,} groups in dimension {dimension}, not "
                f"{whole // part:,}; raise --local-size, or lower --global-size"
            )
    return size


def _default(global_size: Sizes, limits: Limits) -> Sizes | None:
    if limits.required_group:
        return limits.required_group[: len(global_size)]
    is_flat = len(global_size) == 1
    if is_flat and limits.group_items >= _DEFAULT_SIZE and global_size[0] % _DEFAULT_SIZE == 0:
        return (_DEFAULT_SIZE,)
    if limits.chooses_group:
        return None
    size, room = list[int](), min(_MOST_ITEMS, limits.group_items)
    for whole in global_size:
        longest = room if is_flat else min(room, _LONGEST_SIDE)
        size.append(next(side for side in range(longest, 0, -1) if whole % side == 0))
        room //= size[-1]
    return tuple(size)

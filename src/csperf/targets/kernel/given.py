"""What a kernel that is set up was given: its macros, its scalars and its buffers' data."""

import dataclasses
import functools
import os
import re
import sys

import numpy as np

from csperf.model.build import KernelSetup
from csperf.model.plan import Plan
from csperf.targets.kernel.arguments import Buffer, FileFill, Local, Scalar, parse_argument
from csperf.targets.kernel.fills import Data, initial_data

# One flag may hold several options, and a value may hold spaces. A line is one flag.
_MACRO = re.compile(r"(?<!\S)-([DU])\s*(\w+)(?:=(.*?))?(?=\s+--?[A-Za-z]|\s*$)", re.MULTILINE)


def macros_of(plan: Plan) -> dict[str, str]:
    macros: dict[str, str] = {}
    for found in _MACRO.finditer("\n".join(plan.compiler_flags)):
        if found[1] == "U":
            macros.pop(found[2], None)
        else:
            macros[found[2]] = "1" if found[3] is None else found[3]
    return macros


class KernelInputs:
    """The same data as the worker made, by position. Local memory is no input."""

    def __init__(self, setup: KernelSetup, directory: str) -> None:
        self._directory = directory
        self.readbacks = setup.readbacks
        self.names = {at: name for at, name in enumerate(setup.parameter_names) if name}
        parsed = enumerate(map(parse_argument, setup.arguments))
        self.arguments = {at: it for at, it in parsed if not isinstance(it, Local)}
        self.buffers = {at: it for at, it in self.arguments.items() if isinstance(it, Buffer)}

    def title(self, position: int) -> str:
        name = self.names.get(position)
        return f"argument {position} ({name})" if name else f"argument {position}"

    def is_output(self, position: int) -> bool:
        return position in self.buffers and self.buffers[position].access == "write"

    @functools.cached_property
    def data(self) -> dict[int, Data]:
        """A buffer is flat, unless a .npy file gives its shape."""
        return {position: self._data_of(position) for position in self.arguments}

    def _data_of(self, position: int) -> Data:
        argument = self.arguments[position]
        if isinstance(argument, Scalar):
            return np.array(argument.value, argument.type.dtype)
        if not isinstance(argument.fill, FileFill):
            return initial_data(argument, position, sys.maxsize)
        path = os.path.join(self._directory, argument.fill.path)
        data = initial_data(
            dataclasses.replace(argument, fill=FileFill(path)), position, sys.maxsize
        )
        return data.reshape(np.load(path, mmap_mode="r").shape or -1)

"""The functions of a program or a library, as readelf lists them."""

import bisect
import contextlib
import functools
import os
import re
import struct
from typing import NamedTuple

from csperf.system.profiling.unwinding import FrameRules
from csperf.system.tools import tool_output

PLT = "[PLT stubs]"
_DEBUG_FILES = "/usr/lib/debug"
# readelf takes about a second for this much.
_MOST_FRAME_BYTES = 4 << 20
_CALL, _CALL_OPCODE = struct.Struct("<Bi"), 0xE8
_SEGMENT = re.compile(r"^ +LOAD +0x(\w+) 0x(\w+) \w+ 0x(\w+)", re.MULTILINE)
_SECTION = re.compile(r"^ +\[ *\d+\] (\.\S+) +\w+ +([0-9a-f]+) [0-9a-f]+ ([0-9a-f]+)", re.MULTILINE)
_FUNCTION = re.compile(
    r"^ *\d+: (\w+) +(\w+) I?FUNC +(\w+) +\w+(?: \[[^]]*\])? +\d+ ([^@\n]+)", re.MULTILINE
)


class Function(NamedTuple):
    address: int
    size: int
    symbol: str


class Binary:
    """A file that cannot be read, or that is no ELF file, has no functions."""

    def __init__(self, path: str) -> None:
        self.path = path
        self._called: dict[int, Function | None] = {}
        self._text = _readelf(path, "--segments", "--sections", "--notes")
        self._segments = [[int(n, 16) for n in found] for found in _SEGMENT.findall(self._text)]
        self._sections = {
            name: (int(address, 16), int(size, 16))
            for name, address, size in _SECTION.findall(self._text)
        }

    def address_of(self, file_offset: int) -> int | None:
        """As the file's symbols count it."""
        for offset, address, size in self._segments:
            if offset <= file_offset < offset + size:
                return file_offset - offset + address
        return None

    def function_at(self, address: int) -> Function | None:
        at = bisect.bisect(self._functions, address, key=lambda function: function.address)
        found = self._functions[at - 1] if at else None
        return found if found and address < found.address + found.size else None

    def called_from(self, return_address: int) -> Function | None:
        """The target of the instruction before that address, if it is x86-64's direct call."""
        if return_address not in self._called:
            code = self._code(return_address - _CALL.size, _CALL.size)
            opcode, distance = _CALL.unpack(code) if len(code) == _CALL.size else (0, 0)
            found = self.function_at(return_address + distance) if opcode == _CALL_OPCODE else None
            is_entry = found and found.address == return_address + distance and found.symbol != PLT
            self._called[return_address] = found if is_entry else None
        return self._called[return_address]

    def _code(self, address: int, length: int) -> bytes:
        for offset, start, size in self._segments:
            if start <= address < start + size:
                with contextlib.suppress(OSError), open(self.path, "rb", buffering=0) as file:
                    return os.pread(file.fileno(), length, address - start + offset)
        return b""

    @property
    def has_debug_information(self) -> bool:
        return ".debug_info" in self._sections

    @functools.cached_property
    def frame_rules(self) -> FrameRules:
        is_small = self._sections.get(".eh_frame", (0, 0))[1] <= _MOST_FRAME_BYTES
        return FrameRules(_readelf(self.path, "--debug-dump=frames-interp") if is_small else "")

    @functools.cached_property
    def _functions(self) -> list[Function]:
        text = "".join(_readelf(path, "--symbols") for path in (self.path, *self._debug_files()))
        found = sorted(_FUNCTION.findall(text), key=lambda it: _obscurity(it[2], it[3]))
        by_address: dict[int, Function] = {}
        for address, size, _, symbol in found:
            function = Function(int(address, 16), int(size, 0), symbol)
            if function.size:
                by_address.setdefault(function.address, function)
        stubs = (Function(*it, PLT) for name, it in self._sections.items() if name[:4] == ".plt")
        return sorted((*by_address.values(), *stubs))

    def _debug_files(self) -> list[str]:
        """Where a distribution's debug packages put the symbols of a stripped file."""
        found = re.search(r"Build ID: (\w\w)(\w+)", self._text)
        if found is None or ".symtab" in self._sections:
            return []
        path = f"{_DEBUG_FILES}/.build-id/{found[1]}/{found[2]}.debug"
        return [path] if os.path.isfile(path) else []


def _obscurity(binding: str, symbol: str) -> tuple[int, bool, int, str]:
    """Of the aliases of a function, `malloc` is a better name than `__libc_malloc` or `cfree`."""
    return len(symbol) - len(symbol.lstrip("_")), binding == "LOCAL", len(symbol), symbol


def _readelf(path: str, *options: str) -> str:
    # A link to debug information may lead to a server.
    return tool_output("readelf", "--wide", "--debug-dump=no-follow-links", *options, path) or ""

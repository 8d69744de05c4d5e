"""Finds the function behind an address of a sampled process."""

import os
from typing import NamedTuple

from csperf.model.function_samples import UNKNOWN, Symbol
from csperf.model.text import valid_unicode
from csperf.system.profiling.binaries import PLT, Binary, Function
from csperf.system.profiling.names import original
from csperf.system.profiling.unwinding import Registers, Rule, StackCopy

_LIBRARY_DIRECTORIES = ("/lib/", "/lib64/", "/usr/lib/", "/usr/lib64/")
_MOST_FRAMES = 128


class Place(NamedTuple):
    """The `symbol` is not demangled yet."""

    symbol: Symbol
    binary: Binary | None = None
    address: int = 0
    function: Function | None = None


class _Map(NamedTuple):
    start: int
    length: int
    offset: int
    path: str


class Binaries:
    """Reads each file once, and again only if it changes."""

    def __init__(self) -> None:
        self._read: dict[tuple[int, ...], Binary] = {}
        self._rules: dict[tuple[Binary, int], Rule | None] = {}

    def at(self, path: str) -> Binary | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        key = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
        if key not in self._read:
            self._read[key] = Binary(path)
        return self._read[key]

    def rule(self, place: Place) -> Rule | None:
        if place.binary is None:
            return None
        if (key := (place.binary, place.address)) not in self._rules:
            self._rules[key] = place.binary.frame_rules.rule_at(place.address)
        return self._rules[key]


class AddressSpace:
    def __init__(self, binaries: Binaries, parent: "AddressSpace | None" = None) -> None:
        self._binaries = binaries
        self._maps: list[_Map] = list(parent._maps) if parent else []
        self._places: dict[int, Place] = {}

    def add(self, start: int, length: int, offset: int, path: str) -> None:
        """It covers whatever was mapped there before."""
        self._maps.append(_Map(start, length, offset, path))
        self._places.clear()

    def place(self, pc: int) -> Place:
        if pc not in self._places:
            found = next((m for m in reversed(self._maps) if 0 <= pc - m.start < m.length), None)
            self._places[pc] = self._in(found, pc) if found else Place(UNKNOWN)
        return self._places[pc]

    def call_stack(self, registers: Registers, data: memoryview) -> tuple[Symbol, ...]:
        """From the outermost frame that can be found."""
        stack, place = StackCopy(registers.sp, data), self.place(registers.pc)
        symbols = [place.symbol]
        while len(symbols) < _MOST_FRAMES and (rule := self._binaries.rule(place)):
            if (caller := rule.caller(registers, stack)) is None:
                break
            registers = caller
            place = self.place(caller.pc - 1)  # a call may be a function's last instruction
            # A function that ends in a jump to another leaves no frame, but the call names it.
            if place.binary and (called := place.binary.called_from(place.address + 1)):
                symbol = self.place(caller.pc - 1 - place.address + called.address).symbol
                symbols += [symbol] if symbol != symbols[-1] else []
            symbols.append(place.symbol)
        return tuple(reversed(symbols))

    def _in(self, found: _Map, pc: int) -> Place:
        if found.path == "[vdso]":
            return Place(Symbol("[vdso]", "unnamed", None, is_library=True))
        if not found.path.startswith("/") or found.path.startswith(("//anon", "/memfd:")):
            return Place(UNKNOWN)
        module = valid_unicode(os.path.basename(found.path).removesuffix(" (deleted)"))
        is_library = found.path.startswith(_LIBRARY_DIRECTORIES)
        unnamed = Symbol(f"[{module}]", "unnamed", module, is_library)
        binary = self._binaries.at(found.path)
        address = binary.address_of(pc - found.start + found.offset) if binary else None
        if binary is None or address is None:
            return Place(unnamed)
        if (function := binary.function_at(address)) is None:
            return Place(unnamed, binary, address)
        if function.symbol == PLT:
            return Place(Symbol(PLT, "unnamed"), binary, address)
        symbol = Symbol(valid_unicode(original(function.symbol)), "function", module, is_library)
        return Place(symbol, binary, address, function)

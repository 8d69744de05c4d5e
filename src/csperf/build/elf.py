"""Reads where the code of a linked program lies, and how much there is."""

import struct
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple, TypeVar

Part = TypeVar("Part")

_MAGIC = b"\x7fELF"
_SYMBOL_TABLE, _NO_BITS = 2, 8
_WRITABLE, _ALLOCATED, _EXECUTABLE = 1, 2, 4
_FUNCTION = 2
_BUILD_IDS = (b".note.gnu.build-id", b".note.go.buildid")
_PROPERTIES = b".note.gnu.property"


class Function(NamedTuple):
    name: str
    address: int
    size: int


class Program(NamedTuple):
    """`code` has each executable section with its address. A stripped program has no `functions`.

    `properties` is the note that turns on hardening such as CET and BTI, with its alignment.
    """

    code: tuple[tuple[int, bytes], ...]
    functions: tuple[Function, ...]
    properties: tuple[bytes, int] | None


class _Section(NamedTuple):
    name: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


def read_program(path: Path) -> Program | None:
    """None unless it is a sound ELF file with sections."""
    return _read(path, _Reader.program)


def loaded_bytes(path: Path) -> tuple[int, int] | None:
    """Its text and its data, as `size` counts them. None likewise."""
    return _read(path, _Reader.loaded_bytes)


def loaded_content(path: Path) -> bytes | None:
    """All that the loader maps of it, less the build's ID. None likewise."""
    return _read(path, _Reader.loaded_content)


def _read(path: Path, part: "Callable[[_Reader], Part]") -> Part | None:
    try:
        data = path.read_bytes()
        return part(_Reader(data)) if data.startswith(_MAGIC) else None
    except (OSError, struct.error, IndexError, OverflowError, ValueError):
        return None


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._is_wide, self._order = data[4] == 2, "<" if data[5] == 1 else ">"
        header = "40xQ10xHHH" if self._is_wide else "32xI10xHHH"
        start, size, count, names = struct.unpack_from(self._order + header, data)
        section = struct.Struct(self._order + ("IIQQQQIIQQ" if self._is_wide else "10I"))
        self._sections = [
            _Section(*section.unpack_from(data, start + at * size)) for at in range(count)
        ]
        self._names = self._sections[names]

    def program(self) -> Program:
        code = (s for s in self._sections if s.flags & _EXECUTABLE and s.type != _NO_BITS)
        notes = (s for s in self._sections if self._text(self._names, s.name) == _PROPERTIES)
        return Program(
            tuple((section.address, self._content(section)) for section in code),
            tuple(self._functions()),
            next(((self._content(note), note.alignment) for note in notes), None),
        )

    def loaded_bytes(self) -> tuple[int, int]:
        loaded = [s for s in self._sections if s.flags & _ALLOCATED and s.type != _NO_BITS]
        data = sum(s.size for s in loaded if s.flags & (_WRITABLE | _EXECUTABLE) == _WRITABLE)
        return sum(section.size for section in loaded) - data, data

    def loaded_content(self) -> bytes:
        return b"".join(
            b"%d" % s.size if s.type == _NO_BITS else self._content(s)
            for s in self._sections
            if s.flags & _ALLOCATED and self._text(self._names, s.name) not in _BUILD_IDS
        )

    def _functions(self) -> Iterator[Function]:
        for table in (section for section in self._sections if section.type == _SYMBOL_TABLE):
            layout = self._order + ("IBxHQQ" if self._is_wide else "IIIBxH")
            for fields in struct.iter_unpack(layout, self._content(table)):
                if self._is_wide:
                    name, info, section, address, size = fields
                else:
                    name, address, size, info, section = fields
                if info & 0xF == _FUNCTION and section and size:
                    text = self._text(self._sections[table.link], name)
                    yield Function(text.decode(errors="backslashreplace"), address, size)

    def _content(self, section: _Section) -> bytes:
        return self._data[section.offset : section.offset + section.size]

    def _text(self, table: _Section, offset: int) -> bytes:
        start = table.offset + offset
        return self._data[start : self._data.index(0, start)]

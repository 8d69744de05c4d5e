"""Finds a frame's caller on x86-64, by the call frame tables that readelf works out.

Every ordinary program has those tables, while few keep a frame pointer.
"""

import bisect
import re
from typing import NamedTuple

_ENTRY = re.compile(r"^\w+ \w+ \w+ (?:CIE|FDE cie=(\w+) pc=(\w+)\.\.(\w+)).*\n", re.MULTILINE)
_BASE = re.compile(r"(rsp|rbp)\+(\d+)")
_SAVED = re.compile(r"c([-+]\d+)")
_WORD = 8


class Registers(NamedTuple):
    pc: int
    sp: int
    fp: int


class StackCopy(NamedTuple):
    start: int
    data: memoryview

    def word(self, address: int) -> int | None:
        at = address - self.start
        is_copied = 0 <= at <= len(self.data) - _WORD
        return int.from_bytes(self.data[at : at + _WORD], "little") if is_copied else None


class Rule(NamedTuple):
    """The caller's stack pointer is `offset` above a register. The rest is relative to that."""

    is_from_fp: bool
    offset: int
    return_address: int
    saved_fp: int | None

    def caller(self, registers: Registers, stack: StackCopy) -> Registers | None:
        sp = (registers.fp if self.is_from_fp else registers.sp) + self.offset
        pc = stack.word(sp + self.return_address)
        # An epilogue may have popped it already.
        fp = None if self.saved_fp is None else stack.word(sp + self.saved_fp)
        if not pc or sp <= registers.sp:
            return None
        return Registers(pc, sp, registers.fp if fp is None else fp)


class _Entry(NamedTuple):
    start: int
    end: int
    table_at: int


class FrameRules:
    def __init__(self, text: str) -> None:
        """Takes what `readelf --debug-dump=frames-interp` prints."""
        self._text = text
        common: dict[str, int] = {}
        entries = []
        for found in _ENTRY.finditer(text):
            if found[1] is None:
                common[found[0].split()[0]] = found.end()
            else:
                has_table = text.startswith("   LOC", found.end())
                table_at = found.end() if has_table else common.get(found[1], found.end())
                entries.append(_Entry(int(found[2], 16), int(found[3], 16), table_at))
        self._entries = sorted(entries)

    def rule_at(self, address: int) -> Rule | None:
        """None at the outermost frame, and where the rule is an expression or is missing."""
        at = bisect.bisect(self._entries, address, key=lambda entry: entry.start)
        if not at or address >= self._entries[at - 1].end:
            return None
        start = self._entries[at - 1].table_at
        end = self._text.find("\n\n", start)
        table = re.sub(r" \(\w+\)", "", self._text[start : end if end >= 0 else None])
        heading, *rows = [line.split() for line in table.splitlines()] or [[]]
        reached = [row for row in rows if heading[:1] == ["LOC"] and int(row[0], 16) <= address]
        cells = dict(zip(heading, reached[-1], strict=False)) if reached else {}
        base = _BASE.fullmatch(cells.get("CFA", ""))
        returns, fp = (_SAVED.fullmatch(cells.get(name, "")) for name in ("ra", "rbp"))
        if not (base and returns):
            return None
        return Rule(base[1] == "rbp", int(base[2]), int(returns[1]), int(fp[1]) if fp else None)

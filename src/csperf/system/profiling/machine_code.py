"""A function's instructions from objdump, and what was inlined into it from addr2line."""

import re
from collections.abc import Iterable, Mapping

from csperf.model.function_samples import Instruction
from csperf.model.text import valid_unicode
from csperf.system.profiling.binaries import Binary, Function
from csperf.system.profiling.names import without_hashes
from csperf.system.tools import tool_output

_PATIENCE_S = 3
_MOST_INSTRUCTIONS = 1500
_AROUND_A_SAMPLE = 10
_LINE = re.compile(r"^ *([0-9a-f]+):\t(.+)$", re.MULTILINE)
_TARGET = re.compile(r"\b([0-9a-f]+) <(.+)>$")
_RELATIVE = re.compile(r"-?0x[0-9a-f]+(\(%rip\).*?) *# [0-9a-f]+(?: <(.+)>)?$")


def instructions(
    binary: Binary, function: Function, cpu_ms: Mapping[int, float]
) -> tuple[Instruction, ...]:
    """`cpu_ms` is by offset. Of a long function, only the parts with most of the time are kept."""
    text = tool_output(
        *("objdump", "--disassemble", "--demangle", "--no-show-raw-insn", "--wide"),
        f"--start-address={function.address}",
        f"--stop-address={function.address + function.size}",
        binary.path,
        patience_s=_PATIENCE_S,
    )
    lines = [(int(at, 16) - function.address, line) for at, line in _LINE.findall(text or "")]
    every = [
        Instruction(at, _without_addresses(line, function), round(cpu_ms.get(at, 0), 4))
        for at, line in lines
    ]
    if len(every) <= _MOST_INSTRUCTIONS:
        return tuple(every)
    kept: set[int] = set()
    for at in sorted(range(len(every)), key=lambda at: -every[at].cpu_ms):
        if every[at].cpu_ms and len(kept) < _MOST_INSTRUCTIONS:
            kept.update(range(at - _AROUND_A_SAMPLE, at + _AROUND_A_SAMPLE))
    return tuple(it for at, it in enumerate(every) if at in kept)


def _without_addresses(line: str, function: Function) -> str:
    """They differ between two programs even where the code does not."""

    def target(found: re.Match[str]) -> str:
        offset = int(found[1], 16) - function.address
        return f"+{offset:#x}" if 0 <= offset < function.size else found[2]

    def data(found: re.Match[str]) -> str:
        # objdump names a constant after whichever symbol precedes it.
        is_exact = found[2] and "+0x" not in found[2]
        return f"{found[2] if is_exact else '...'}{found[1]}"

    line = _RELATIVE.sub(data, " ".join(valid_unicode(line).split()))
    return without_hashes(_TARGET.sub(target, line))


def inlined_at(binary: Binary, addresses: Iterable[int]) -> dict[int, list[str]]:
    """The symbols inlined at each address for which there is debug information."""
    command = ("addr2line", "--addresses", "--functions", "--inlines", "--exe", binary.path)
    text = tool_output(*command, *map(hex, addresses), patience_s=_PATIENCE_S) or ""
    found = {}
    for block in re.split(r"^0x", text, flags=re.MULTILINE)[1:]:
        address, *lines = block.splitlines()
        if len(lines) > 1 and not lines[1].endswith((":?", ":0")):
            found[int(address, 16)] = list(map(valid_unicode, lines[:-2:2]))
    return found

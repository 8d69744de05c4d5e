"""The clock around a batch of calls."""

from __future__ import annotations

import dis
import time
import types
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from .arrays import read_into_cache
from .cpu_time import CpuClock
from .devices import Devices
from .nesting import near_the_top

# Bound before the user's code runs, so that patching `time` changes nothing. csperf and the
# collectors read the same clock.
now_ns = time.monotonic_ns
# The loop is compiled for the number of arguments, since `function(*arguments)` costs more. Only
# the last result is held, so that the others are freed as they would be in the user's own loop.
_LOOP = """
def timed(others, last, function, wait, now_ns, kept, keywords):
    ({keywords}) = keywords
    keep = kept.append
    start_ns = now_ns()
    for {names} in others:
        {statement}
    {names} = last
    result = {call}
    {keep_result}
    wait(kept)
    return start_ns, now_ns(), result
"""
LOOP_FILE = "<csperf's timing loop>"
# In a longer batch the arguments are so small that two calls cannot push them out of the cache.
_LONGEST_BATCH_READ = 16
# A cache keeps only a part of what is read once.
_READINGS = 3
# Python 3.11 specialises a function at its eighth call, or sooner in a `for` loop. A `while` loop
# ends with one of these instructions, which only that version has and which it does not count.
_CALLS_TO_SPECIALISE = 8
_WHILE_JUMPS = {code for name, code in dis.opmap.items() if name.startswith("POP_JUMP_BACKWARD")}


class Timed(NamedTuple):
    """`result` is the last call's."""

    start_ns: int
    end_ns: int
    result: Any
    user_s: float
    system_s: float


class Timer:
    def __init__(self, function: Any, keywords: dict[str, Any], devices: Devices) -> None:
        self._function = function
        self._keywords = keywords
        self._devices = devices
        self.keeps_results = False
        self.cpu_clock = CpuClock()
        # How many more it takes until the interpreter runs the function at its lasting speed.
        self.calls_to_warm = _CALLS_TO_SPECIALISE if _has_while_loop(function) else 0
        self._loops: dict[tuple[int | None, bool], Callable[..., tuple[int, int, Any]]] = {}

    def time(self, batch: Sequence[tuple[Any, ...]], untimed: int = 0) -> Timed:
        """Calls the function with each tuple. The clock stops when all work has ended.

        It starts after the first `untimed` calls. Those undo what the making of the arguments
        did to the caches and to the heap, whose pages the function would otherwise fault in anew.
        They also push the other calls' arguments out of the caches, so those are read again.
        """
        counts = set(map(len, batch))
        count = counts.pop() if len(counts) == 1 else None
        shape = count, self.keeps_results
        if shape not in self._loops:
            self._loops[shape] = self._compile(*shape)
        loop = self._loops[shape]
        kept: list[Any] = []
        devices = self._devices
        fixed = self._function, devices.wait_quickly, now_ns, kept, self._keywords.values()
        calls = [arguments[0] for arguments in batch] if count == 1 else batch
        others, last = calls[untimed:-1], calls[-1]
        self.calls_to_warm = max(0, self.calls_to_warm - len(batch))
        devices.wait()
        if untimed:
            loop(calls[: untimed - 1], calls[untimed - 1], *fixed)
            devices.wait()
            kept.clear()
        devices.note_idle()
        if untimed and len(others) < _LONGEST_BATCH_READ:
            values = [it for arguments in batch[untimed:] for it in near_the_top(arguments)]
            for value in values[::-1] * _READINGS:
                read_into_cache(value)
        before = self.cpu_clock.read()
        start_ns, end_ns, result = loop(others, last, *fixed)
        after = self.cpu_clock.read()
        if devices.may_have_missed_work():
            devices.wait()
            end_ns, after = now_ns(), self.cpu_clock.read()
        return Timed(start_ns, end_ns, result, after[0] - before[0], after[1] - before[1])

    def _compile(self, count: int | None, keeps_results: bool) -> Callable[..., Any]:
        names = [f"argument_{at}" for at in range(count or 0)]
        keywords = [f"keyword_{at}" for at in range(len(self._keywords))]
        passed = ["*arguments"] if count is None else list(names)
        passed += (f"{name}={keywords[at]}" for at, name in enumerate(self._keywords))
        call = f"function({', '.join(passed)})"
        source = _LOOP.format(
            keywords="".join(f"{keyword}, " for keyword in keywords),
            names=", ".join(names) or "arguments",
            statement=f"keep({call})" if keeps_results else call,
            call=call,
            keep_result="keep(result)" if keeps_results else "",
        )
        namespace: dict[str, Any] = {}
        exec(compile(source, LOOP_FILE, "exec"), namespace)
        loop: Callable[..., Any] = namespace["timed"]
        return loop


def _has_while_loop(function: Any) -> bool:
    """It, or a function that it calls by a global name."""
    waiting, seen = [getattr(function, "__func__", function)], set()
    while waiting:
        if type(found := waiting.pop()) is types.FunctionType and found not in seen:
            seen.add(found)
            if not _WHILE_JUMPS.isdisjoint(found.__code__.co_code[::2]):
                return True
            waiting += map(found.__globals__.get, found.__code__.co_names)
    return False

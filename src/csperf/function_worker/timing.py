"""The clock around a batch of calls."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from resource import RUSAGE_SELF, getrusage
from typing import Any, NamedTuple

from .devices import Devices

# Bound before the user's code runs, so that patching `time` changes nothing. csperf and the
# collectors read the same clock.
now_ns = time.monotonic_ns
# The loop is compiled for the number of arguments, since `function(*arguments)` costs more. Only
# the last result is held, so that the others are freed as they would be in the user's own loop.
_LOOP = """
def timed(others, last, function, wait, now_ns, keep, keywords):
    ({keywords}) = keywords
    start_ns = now_ns()
    for {names} in others:
        {statement}
    {names} = last
    result = {call}
    wait()
    return start_ns, now_ns(), result
"""
LOOP_FILE = "<csperf's timing loop>"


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
        self._loops: dict[tuple[int | None, bool], Callable[..., tuple[int, int, Any]]] = {}

    def time(self, batch: Sequence[tuple[Any, ...]], untimed: int = 0) -> Timed:
        """Calls the function with each tuple. The clock stops when all work has ended.

        It starts after the first `untimed` calls. Those undo what the making of the arguments
        did to the caches and to the heap, whose pages the function would otherwise fault in anew.
        """
        counts = set(map(len, batch))
        count = counts.pop() if len(counts) == 1 else None
        shape = count, self.keeps_results
        if shape not in self._loops:
            self._loops[shape] = self._compile(*shape)
        loop = self._loops[shape]
        kept: list[Any] = []
        fixed = self._function, self._devices.wait, now_ns, kept.append, self._keywords.values()
        calls = [arguments[0] for arguments in batch] if count == 1 else batch
        others, last = calls[untimed:-1], calls[-1]
        self._devices.wait()
        if untimed:
            loop(calls[: untimed - 1], calls[untimed - 1], *fixed)
        before = getrusage(RUSAGE_SELF)
        start_ns, end_ns, result = loop(others, last, *fixed)
        after = getrusage(RUSAGE_SELF)
        spent = after.ru_utime - before.ru_utime, after.ru_stime - before.ru_stime
        return Timed(start_ns, end_ns, result, *spent)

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
        )
        namespace: dict[str, Any] = {}
        exec(compile(source, LOOP_FILE, "exec"), namespace)
        loop: Callable[..., Any] = namespace["timed"]
        return loop

"""One function's side of the answer check: its timed calls, and untimed ones on request."""

import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

from csperf.model.limits import MIB
from csperf.targets.job import Job

Header = dict[str, Any]
Blobs = Sequence[bytes | bytearray | memoryview]

# One variant may be this many calls ahead of another, as after a traced process.
_MOST_HELD, _MOST_HELD_BYTES = 16, 256 * MIB


def is_too_much_to_hold(sizes: Sequence[int]) -> bool:
    return len(sizes) > _MOST_HELD or (len(sizes) > 2 and sum(sizes) > _MOST_HELD_BYTES)


class Captured(NamedTuple):
    """A call's answer as its worker sent it. It is not decoded here, so `run` loads no numpy."""

    seed: int
    header: Header
    blobs: Blobs
    seconds: float | None
    was_sent_values: bool


class Ask(Protocol):
    """Runs Recorder.probe in the variant's worker. A crash or a hang is a CsperfError."""

    def __call__(
        self, request: Header, blobs: Blobs = (), timeout_s: float | None = None, /
    ) -> tuple[Header, Blobs]: ...


class AnswerCheck:
    """Captures nothing until something listens. `source` makes the values, if not a seed.

    `ask_anew` starts a process for the one request.
    """

    def __init__(self, job: Job, ask: Ask, ask_anew: Ask) -> None:
        self.job, self.ask, self.ask_anew = job, ask, ask_anew
        self.is_known_to_repeat_anew = False
        self.listeners: list[Callable[[Captured], None]] = []
        self.source: AnswerCheck | None = None
        # Whether make_args is told the variant or the backend.
        self.has_own_form = False
        # With the making of the arguments, and the capture of the answer.
        self.longest_turn_s = self._turn_began = 0.0
        self._exported: dict[int, tuple[Header, Blobs]] = {}
        self._was_sent_values = False
        job.output.calls = self

    def request(self, seed: int) -> tuple[Header, Blobs] | None:
        """For the checked call of a sample."""
        if not self.listeners:
            return None
        self._turn_began = time.monotonic()
        self._was_sent_values = self.source is not None
        return self.source._values(seed) if self.source else ({}, ())

    def add(self, seed: int, header: Header, blobs: Blobs, seconds: float) -> None:
        self.longest_turn_s = max(self.longest_turn_s, time.monotonic() - self._turn_began)
        for listener in self.listeners:
            listener(Captured(seed, header, blobs, seconds, self._was_sent_values))

    def values_sent(self, seed: int) -> tuple[Header, Blobs] | None:
        """Those of its source, unless they are no longer held."""
        return self.source._exported.get(seed) if self.source else None

    def _values(self, seed: int) -> tuple[Header, Blobs]:
        if seed not in self._exported:
            header, blobs = self.ask({"seed": seed, "export": True}, (), self.job.plan.timeout_s)
            self._exported[seed] = {key: header[key] for key in header.keys() & {"values"}}, blobs
            if is_too_much_to_hold([sum(map(len, kept)) for _, kept in self._exported.values()]):
                del self._exported[next(iter(self._exported))]
        return self._exported[seed]

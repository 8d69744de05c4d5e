"""Has one worker process load the function and call it."""

import hashlib
import random
import time
from collections.abc import Sequence
from typing import Any

from csperf.model.errors import LaunchError
from csperf.model.launch import Launch, Role
from csperf.model.record import Record
from csperf.system.launcher import Invocation
from csperf.targets.function.pace import Pace
from csperf.targets.job import Job
from csperf.targets.reported import read_reported, with_reported
from csperf.targets.worker_process import (
    Blobs,
    Described,
    Ending,
    Loaded,
    Probed,
    Sampled,
    WorkerProcess,
)

Check = tuple[dict[str, Any], Sequence[Any]]
# The most that a worker calls beyond the time that it was asked to sample.
_PROFILED_BATCHES = 3


def derived_seed(*parts: object) -> int:
    """Below 2**31, which every library takes."""
    return int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()[:4]) >> 1


class Sample(Record, frozen=True):
    """`seed` made the checked call's arguments, and `blobs` belong to its answer."""

    reply: Sampled
    blobs: Blobs
    calls: int
    seed: int

    @property
    def call_ns(self) -> float:
        return self.reply.total_ns / self.calls


class SampledStack(Record, frozen=True):
    """Each frame is a function's name, its file's, and whether it is a library's."""

    frames: tuple[tuple[str, str, bool], ...]
    elapsed_ms: float
    cpu_ms: float


class Profiled(Record, frozen=True):
    entry: str
    sees_returns: bool
    stacks: tuple[SampledStack, ...]


class Caller:
    def __init__(self, job: Job, invocation: Invocation, seed: int) -> None:
        """`seed` decides the values of the unchecked calls, and which call is checked."""
        self._job = job
        self._random = random.Random(seed)
        self._started_ns = time.monotonic_ns()
        self._process = WorkerProcess(invocation, job.plan.cpu_affinity)
        # Until the interpreter runs the function at its lasting speed.
        self.calls_to_warm = 0

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def has_failed(self) -> bool:
        return self._process.ending is not None

    def load(self, request: dict[str, Any]) -> Loaded:
        return self._process.ask(request, Loaded, "the import", self._job.plan.timeout_s)[0]

    def describe(self) -> Described:
        subject = "listing the libraries"
        return self._process.ask({"do": "describe"}, Described, subject, None)[0]

    def probe(
        self, request: dict[str, Any], blobs: Sequence[Any], timeout_s: float | None
    ) -> tuple[dict[str, Any], Blobs]:
        message = {"do": "probe", "probe": request}
        reply, received = self._process.ask(message, Probed, "the answer check", timeout_s, blobs)
        self._process.output()
        return reply.answer, received

    def sample(
        self,
        subject: str,
        pace: Pace,
        seed: int | None = None,
        check: Check | None = None,
        core: int | None = None,
    ) -> Sample:
        """With no `seed`, the values are ones that no other variant gets."""
        seed = self._random.getrandbits(31) if seed is None else seed
        request = {
            "do": "sample",
            "calls": pace.calls,
            "batch": pace.batch,
            "lead_in": pace.lead_in,
            "leads_batches": pace.leads_batches,
            "checked_call": self._random.randrange(pace.calls),
            "seed": seed,
            "other_seed": self._random.getrandbits(31),
            "check": check and check[0],
            "core": core,
        }
        self._started_ns = time.monotonic_ns()
        reply, blobs = self._process.ask(
            request, Sampled, subject, self._job.plan.timeout_s, check[1] if check else ()
        )
        stamps = [self._started_ns, reply.began_ns, *reply.checked_ns, reply.ended_ns]
        if stamps != sorted(stamps) or reply.ended_ns > time.monotonic_ns():
            self._process.ending = Ending(exit_code=1)
            raise LaunchError(
                f"in {subject}, the worker's clock disagreed with csperf's; remove whatever "
                "changes the time in that process"
            )
        self.calls_to_warm = reply.calls_to_warm
        return Sample(reply, blobs, pace.calls, seed)

    def profile(self, seed: int, pace: Pace, seconds: float, sees_returns: bool | None) -> Profiled:
        request = {"do": "profile", "seed": seed, "batch": pace.batch, "seconds": seconds}
        request["sees_returns"] = sees_returns
        timeout_s = (
            self._job.plan.timeout_s and _PROFILED_BATCHES * self._job.plan.timeout_s + seconds
        )
        return self._process.ask(request, Profiled, "a sampled call", timeout_s)[0]

    def launch(self, role: Role, replicate: int, sample: Sample) -> Launch:
        """Its times are per call. It takes all that was printed since the last one."""
        reply = sample.reply
        return self._with_output(
            role=role,
            replicate=replicate,
            calls=sample.calls,
            start_ns=reply.checked_ns[0] if sample.calls == 1 else reply.began_ns,
            wall_time_ms=sample.call_ns / 1e6,
            user_time_ms=max(reply.user_s, 0) * 1e3 / sample.calls,
            system_time_ms=max(reply.system_s, 0) * 1e3 / sample.calls,
        )

    def failed_launch(self, role: Role, replicate: int) -> Launch:
        ending = self._process.ending or Ending()
        return self._with_output(
            role=role,
            replicate=replicate,
            outcome=ending.outcome,
            exit_code=ending.exit_code,
            signal=ending.signal,
            start_ns=self._started_ns,
            wall_time_ms=(time.monotonic_ns() - self._started_ns) / 1e6,
        )

    def finish(self) -> None:
        self._process.finish()

    def close(self) -> None:
        self._process.close()

    def _with_output(self, **fields: Any) -> Launch:
        output, (stdout, stderr) = self._job.output, self._process.output()
        launch = Launch(
            stdout=output.logs.add("stdout", stdout, self.has_failed),
            stderr=output.logs.add("stderr", stderr, self.has_failed),
            **fields,
        )
        if not output.reported_patterns:
            return launch
        streams = stdout.searchable(), stderr.searchable()
        return with_reported(launch, read_reported(output.reported_patterns, *streams))

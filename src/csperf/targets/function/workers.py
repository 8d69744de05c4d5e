"""One variant's worker processes, and the answers that they give."""

import contextlib
import ctypes
import functools
from collections.abc import Hashable, Sequence
from typing import Any

import msgspec

from csperf.model.errors import CsperfError
from csperf.model.launch import Launch, Role
from csperf.system.launcher import Invocation
from csperf.system.page_cache import mapped_code
from csperf.targets.function import setup
from csperf.targets.function.answers import AnswerCheck
from csperf.targets.function.caller import Caller, Sample, derived_seed
from csperf.targets.function.pace import Pace
from csperf.targets.job import Job
from csperf.targets.worker_process import Blobs, Loaded


@functools.lru_cache(maxsize=8)
def _core_for(_seed: int) -> int:
    """One for all the variants of a round: ours at its start, which is free while we wait."""
    return int(ctypes.CDLL(None).sched_getcpu())


class Workers:
    """At most one is timed and one is traced. `loaded` is what the latest has imported."""

    loaded: Loaded

    def __init__(self, job: Job, invocation: Invocation) -> None:
        self._job = job
        self._invocation = invocation
        self._request = setup.load_request(job)
        self._started = 0
        self._timed: Caller | None = None
        self._traced: Caller | None = None
        self._answers = AnswerCheck(job, self._probe, self._probe_anew)
        job.resources.on_close(self.close)

    def timed(self, invocation: Invocation | None = None) -> Caller:
        """Starts it if there is none, as after an answer check that cost it its process."""
        if self._timed is None:
            self._timed = self._start(invocation or self._invocation)
            self._load(self._timed)
        return self._timed

    def start_traced(self, invocation: Invocation) -> Caller:
        self._traced = self._start(invocation)
        self._load(self._traced)
        return self._traced

    def finish_traced(self) -> None:
        traced, self._traced = self._traced, None
        if traced:
            try:
                traced.finish()
            finally:
                traced.close()

    def checked_sample(self, worker: Caller, subject: str, pace: Pace, key: Hashable) -> Sample:
        """All variants get the same values for one `key`. Pass the sample to `check` afterwards."""
        shared = setup.options_of(self._job).seed
        seed = derived_seed(self._job.plan.seed if shared is None else shared, key)
        return worker.sample(subject, pace, seed, self._answers.request(seed), _core_for(seed))

    def check(self, sample: Sample) -> None:
        setup.note_devices(self._job, sample.reply)
        if sample.reply.answer is not None:
            self._answers.add(sample.seed, sample.reply.answer, sample.blobs, sample.call_ns / 1e9)

    def failed_launch(self, role: Role, replicate: int) -> Launch | None:
        """None if the failure was not a worker's."""
        failed = next((it for it in (self._traced, self._timed) if it and it.has_failed), None)
        if failed is None:
            return None
        launch = failed.failed_launch(role, replicate)
        return msgspec.structs.replace(launch, timed=failed is self._timed)

    def mapped_code(self) -> list[str]:
        return mapped_code(self._timed.pid) if self._timed else []

    def close(self) -> None:
        workers, self._timed, self._traced = (self._timed, self._traced), None, None
        for worker in filter(None, workers):
            worker.close()

    def _start(self, invocation: Invocation) -> Caller:
        setup.require_unchanged_files(self._job)
        self._started += 1
        return Caller(self._job, invocation, derived_seed(self._job.plan.seed, self._started))

    def _load(self, worker: Caller) -> None:
        self.loaded = worker.load(self._request)
        self._request["traits"] = self.loaded.traits
        self._answers.has_own_form = self.loaded.has_own_form

    def _probe(
        self, request: dict[str, Any], blobs: Sequence[Any] = (), timeout_s: float | None = None
    ) -> tuple[dict[str, Any], Blobs]:
        try:
            return self.timed().probe(request, blobs, timeout_s or self._job.plan.timeout_s)
        except CsperfError:
            failed, self._timed = self._timed, None
            if failed:
                failed.close()
            raise

    def _probe_anew(
        self, request: dict[str, Any], blobs: Sequence[Any] = (), timeout_s: float | None = None
    ) -> tuple[dict[str, Any], Blobs]:
        with contextlib.closing(self._start(self._invocation)) as worker:
            worker.load(self._request)
            return worker.probe(request, blobs, timeout_s or self._job.plan.timeout_s)

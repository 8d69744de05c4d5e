"""Answers csperf's requests, one at a time."""

from __future__ import annotations

import atexit
import contextlib
import faulthandler
import itertools
import os
import random
import signal
import sys
from collections.abc import Iterator
from time import process_time, thread_time
from typing import Any

from .answers import Recorder
from .arguments import size_in_bytes
from .arrays import is_on_device
from .channel import STACK_SIGNAL, Channel, RefusalError
from .devices import Devices
from .facts import describe
from .loading import Loader
from .subject import Subject
from .timing import LOOP_FILE, Timed, Timer, now_ns

_PR_SET_PDEATHSIG = 1
_SINGLE_THREADED_SHARE = 0.95


class Session:
    """Each public method is a request. It returns the reply, and leaves any blobs in `blobs`."""

    def __init__(self) -> None:
        self.doing = "starting"
        self.blobs: list[Any] = []
        self._devices = Devices()
        self._has_called = self._is_single_threaded = False
        self._random = random.SystemRandom()
        # What the sample has spent on getting ready for its calls.
        self._making_ns = 0

    def load(self, request: dict[str, Any], _: list[bytearray]) -> dict[str, Any]:
        self.doing = "the import"
        self._loader = Loader(request["root"], request["moved"] and tuple(request["moved"]))
        self._is_cold = request["cache"] == "cold"
        self._reference = request["function"]
        start_ns = now_ns()
        self._loader.module(self._reference)
        import_ns = now_ns() - start_ns
        self._subject = subject = Subject(self._loader, request)
        self._recorder = Recorder(
            self._make_one, self._call_untimed, subject.function, self._seconds_of
        )
        self.doing = "make_args"
        traits = subject.bind(request["traits"])
        self._timer = Timer(subject.function, subject.keywords, self._devices)
        self._loader.require_checkout(self._reference)
        return {
            "import_ms": import_ns / 1e6,
            "make_args": subject.make_args,
            "traits": traits,
            "has_own_form": subject.has_own_form,
            "unused_parameters": subject.unused_parameters(),
        }

    def sample(self, request: dict[str, Any], blobs: list[bytearray]) -> dict[str, Any]:
        """Times `calls` calls, in batches. That at `checked_call` ends one, and gets `seed`."""
        if self._is_single_threaded:
            _move_to(request["core"])
        self._timer.cpu_clock.find_processes()
        cpu_s, own_cpu_s = process_time(), thread_time()
        other_seeds = itertools.count(request["other_seed"], request["batch"] + 2)
        for count in _batches(request["lead_in"], request["batch"]):
            self._time(self._make(next(other_seeds), count))
        self._making_ns = 0
        reply: dict[str, Any] = {"began_ns": now_ns(), "answer": None}
        total_ns, user_s, system_s = 0, 0.0, 0.0
        done, checked = 0, request["checked_call"] + 1
        for count in (
            *_batches(checked, request["batch"]),
            *_batches(request["calls"] - checked, request["batch"]),
        ):
            done += count
            # A fixed number could always skip, or always hit, work that every nth call does.
            untimed = self._random.choice((1, 2)) if request["leads_batches"] else 0
            if done == checked:
                batch = self._make(next(other_seeds), untimed + count - 1)
                timed = self._time_and_capture(batch, untimed, request, blobs, reply)
                del batch
            else:
                timed = self._time(self._make(next(other_seeds), untimed + count), untimed)
            total_ns += timed.end_ns - timed.start_ns
            user_s, system_s = user_s + timed.user_s, system_s + timed.system_s
            del timed
        reply.update(ended_ns=now_ns(), total_ns=total_ns, user_s=user_s, system_s=system_s)
        cpu_s, own_cpu_s = process_time() - cpu_s, thread_time() - own_cpu_s
        self._is_single_threaded = own_cpu_s > _SINGLE_THREADED_SHARE * cpu_s
        reply.update(making_ns=self._making_ns, calls_to_warm=self._timer.calls_to_warm)
        self._devices.discover()
        reply["synchronized_with"] = self._devices.waited_for()
        reply["gpu_runtimes"] = self._devices.gpu_runtimes()
        return reply

    def profile(self, request: dict[str, Any], _: list[bytearray]) -> dict[str, Any]:
        """Samples calls for `seconds`. With `sees_returns` null, it only finds that out."""
        from .profiling import StackSampler, can_see_returns

        seeds = itertools.count(request["seed"], request["batch"])

        def call_ns() -> int:
            timed = self._time(self._make(next(seeds), request["batch"]))
            return timed.end_ns - timed.start_ns

        sampler, sees_returns = StackSampler(self._subject.function), request["sees_returns"]
        if sees_returns is None:
            sees_returns = can_see_returns(call_ns)
        else:
            sampler.run(call_ns, request["seconds"], sees_returns)
        return {"entry": sampler.entry[0], "sees_returns": sees_returns, "stacks": sampler.stacks()}

    def describe(self, *_: Any) -> dict[str, Any]:
        self._loader.require_checkout(self._reference)
        return {**describe(self._subject.function), "own_files": self._loader.own_files()}

    def probe(self, request: dict[str, Any], blobs: list[bytearray]) -> dict[str, Any]:
        self.doing = "the answer check"
        header, self.blobs = self._recorder.probe(request["probe"], blobs)
        return {"answer": header}

    def reference(self, request: dict[str, Any], blobs: list[bytearray]) -> dict[str, Any]:
        """Computes what a kernel should give. It is the only request of its process."""
        from . import nesting
        from .reference import ReferenceCall

        self.doing = f"the import of the reference {request['title']}"
        loader = Loader(request["root"], None)
        call = ReferenceCall(loader.callable(request["function"]), request, blobs)
        self.doing = f"the reference {call}"
        answer, is_in_place = call()
        kept = nesting.Blobs()
        tree = nesting.encode(answer, kept.keep)
        self.blobs = kept.all
        return {
            "answer": tree,
            "is_in_place": is_in_place,
            "macro_names": call.macro_names,
            "own_files": loader.own_files(),
        }

    def clean_up(self, *_: Any) -> dict[str, Any]:
        """Removes the user's temporary files and the like, far sooner than Python's own exit."""
        atexit._run_exitfuncs()
        return {}

    def _time_and_capture(
        self,
        batch: list[tuple[Any, ...]],
        untimed: int,
        request: dict[str, Any],
        blobs: list[bytearray],
        reply: dict[str, Any],
    ) -> Timed:
        is_first, arguments = not self._has_called, self._make_one(request["seed"])
        reply["argument_bytes"] = size_in_bytes(arguments)
        reply["arguments_on_device"] = any(map(is_on_device, arguments))
        if request["check"] is not None:
            self.doing = "the answer check"
            arguments = self._recorder.before(arguments, request["check"], blobs)
        batch.append(arguments)
        timed = self._time(batch, untimed)
        if is_first:
            timed = self._including_new_devices(timed)
            self._subject.require_finished_work(timed.result)
            self._timer.keeps_results = self._devices.must_keep(timed.result)
        if request["check"] is not None:
            self.doing = "the answer check"
            reply["answer"], self.blobs = self._recorder.after(arguments, timed.result)
        reply["checked_ns"] = timed.start_ns, timed.end_ns
        return timed

    def _including_new_devices(self, timed: Timed) -> Timed:
        """The first call may have started a runtime that the clock did not wait for."""
        if not self._devices.discover():
            return timed
        self._devices.wait()
        return timed._replace(end_ns=now_ns())

    def _make(self, seed: int, count: int) -> list[tuple[Any, ...]]:
        self.doing = "make_args"
        start_ns = now_ns()
        batch = self._subject.make(seed % 2**31, count) if count else []
        self._making_ns += now_ns() - start_ns
        return batch

    def _make_one(self, seed: int) -> tuple[Any, ...]:
        (arguments,) = self._make(seed, 1)
        if not self._has_called:
            self._devices.discover()
        self._devices.wait()
        return arguments

    def _time(self, batch: list[tuple[Any, ...]], untimed: int = 0) -> Timed:
        self._has_called = True
        if self._is_cold:
            start_ns = now_ns()
            self._devices.evict_caches()
            self._making_ns += now_ns() - start_ns
        self.doing = "the call"
        return self._timer.time(batch, untimed)

    def _seconds_of(self, arguments: tuple[Any, ...]) -> float:
        timed = self._timer.time([arguments])
        return (timed.end_ns - timed.start_ns) / 1e9

    def _call_untimed(self, arguments: tuple[Any, ...]) -> Any:
        result = self._subject.function(*arguments, **self._subject.keywords)
        self._devices.discover()
        self._devices.wait()
        return result


def _batches(calls: int, most: int) -> Iterator[int]:
    return (min(most, calls - start) for start in range(0, calls, most))


def _move_to(core: int | None) -> None:
    """Cores differ in speed from moment to moment, so a round starts on one. Nothing is pinned.

    A function with threads is left alone, since it could land on the core of one that spins.
    """
    allowed = os.sched_getaffinity(0)
    if core is not None and core in allowed:
        with contextlib.suppress(OSError):
            os.sched_setaffinity(0, [core])
            os.sched_setaffinity(0, allowed)


def _users_traceback(error: BaseException, doing: str) -> str:
    import traceback

    report = traceback.TracebackException.from_exception(error)
    ours = (os.path.dirname(__file__), LOOP_FILE, "<frozen importlib")
    theirs = [frame for frame in report.stack if not frame.filename.startswith(ours)]
    if theirs or doing != "the answer check":
        report.stack[:] = theirs
    return "".join(report.format())


def _flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):  # the user's code may have closed or replaced it
            stream.flush()


def serve(parent: int, requests: int, replies: int) -> None:
    channel = Channel(requests, replies)
    libc = None
    with contextlib.suppress(ImportError):  # some builds of Python have no ctypes
        import ctypes

        libc = ctypes.CDLL(None)
        libc.prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() != parent:  # it died before the line above
        return
    faulthandler.enable()
    faulthandler.register(STACK_SIGNAL, all_threads=False)
    session = Session()
    while True:
        try:
            request, blobs = channel.receive()
        except EOFError:
            return
        if request["do"] == "exit":
            return
        try:
            reply = getattr(session, request["do"])(request, blobs)
        except RefusalError as error:
            reply = {"refusal": str(error)}
        except BaseException as error:  # noqa: BLE001 (the user's code may raise anything)
            reply = {"raised": type(error).__name__, "in": session.doing}
            reply.update(traceback=_users_traceback(error, session.doing), python=sys.executable)
        _flush_output()
        if libc:
            libc.fflush(None)
        channel.send(reply, session.blobs)
        session.blobs = []
        del blobs

"""Runs both ends of the functions' answer check in this process, with no clock and no worker."""

import json
import runpy
import time
from types import SimpleNamespace

from csperf.function_worker.answers import Recorder
from csperf.function_worker.seeding import seeded
from csperf.model.criteria import OutputRules
from csperf.targets.function.answer_pair import PairCheck
from csperf.targets.function.answers import AnswerCheck

from support import PROGRAMS


def program(name):
    return runpy.run_path(str(PROGRAMS / "functions" / name))


def sent(header, blobs):
    return json.loads(json.dumps(header)), [bytearray(blob) for blob in blobs]


class Side:
    def __init__(self, name, function, make_args, backend="cpu"):
        self.warnings = {}
        self._function, self._make_args = function, make_args
        self._recorder = Recorder(
            self._make,
            lambda arguments: function(*arguments),
            function,
            lambda a: self._timed(a)[0],
        )
        plan = SimpleNamespace(name=name, backend=backend, timeout_s=None)
        job = SimpleNamespace(plan=plan, output=SimpleNamespace(), warn=self.warnings.setdefault)
        self.check = AnswerCheck(job, self._ask, self._ask)

    def call(self, seed):
        arguments = self._recorder.before(self._make(seed), *sent(*self.check.request(seed)))
        seconds, result = self._timed(arguments)
        self.check.add(seed, *sent(*self._recorder.after(arguments, result)), seconds)

    def _timed(self, arguments):
        """By the thread's CPU time, which other work on the machine does not lengthen."""
        start = time.thread_time()
        result = self._function(*arguments)
        return time.thread_time() - start, result

    def _make(self, seed):
        with seeded(seed, self._make_args):
            return self._make_args()

    def _ask(self, request, blobs=(), timeout_s=None):
        return sent(*self._recorder.probe(*sent(request, blobs)))


def checked(make_args, baseline, candidate, *, own_args=None, rounds=6, seed=0, **options):
    """The outcome, its detail and the candidate's warnings. `own_args` is its make_args."""
    same_work, backend = options.pop("is_same_work", True), options.pop("backend", "cpu")
    has_own_form = options.pop("has_own_form", own_args is not None)
    rules = OutputRules(**options, rtol_given="rtol" in options, atol_given="atol" in options)
    rival = Side("rival", candidate, own_args or make_args, backend)
    rival.check.has_own_form = has_own_form
    sides = Side("baseline", baseline, make_args), rival
    pair = PairCheck(sides[0].check, sides[1].check, rules, same_work)
    for number in range(rounds):
        for side in sides[:: 1 if number % 2 else -1]:
            side.call(1_000_003 * seed + 1_000 * number)
        if backend != "cpu":
            rival.call(1_000 * number + 500)  # as a traced call, which the baseline lacks
    pair.finish()
    parity = pair.parity()
    return SimpleNamespace(
        outcome=parity.outcome, detail=parity.detail, parity=parity, warnings=sides[1].warnings
    )

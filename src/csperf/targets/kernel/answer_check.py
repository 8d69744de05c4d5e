"""Checks each launch of a kernel against the expected read-backs, off the clock."""

import contextlib
import functools
import io
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, NoReturn

import numpy as np

from csperf.analysis.answers.comparing import Mismatch
from csperf.analysis.answers.readbacks import ExpectedReadback
from csperf.model.build import KernelSetup
from csperf.model.errors import WrongAnswerError
from csperf.model.launch import Readback
from csperf.model.limits import MAX_SAVED_INPUT_BYTES
from csperf.model.reference import ExpectedBuffer, ReferenceCheck
from csperf.model.text import counted
from csperf.targets.job import Job
from csperf.targets.kernel.arguments import FileFill, RandomFill
from csperf.targets.kernel.expected import Expected, ExpectedAnswers
from csperf.targets.kernel.fills import Data, poison
from csperf.targets.kernel.given import KernelInputs
from csperf.targets.kernel.reference import ReferenceSource

# Gives the latest launch's read-backs as .npy files, by their arguments' positions.
Fetch = Callable[[], Mapping[int, bytes]]
# A buffer that differs: its position, its values, what was expected, and how.
_Difference = tuple[int, Data, ExpectedReadback, Mismatch]


class ReadbackCheck:
    """Every launch that it is shown must have started from the initial data."""

    def __init__(self, job: Job) -> None:
        self._job = job
        shared = job.output.expected_answers
        self._shared = shared if isinstance(shared, ExpectedAnswers) else ExpectedAnswers()
        self._source = ReferenceSource(job, job.plan.reference) if job.plan.reference else None
        self._expected: Expected | None = None
        self._is_first = False
        self._launches = 0
        self._passed: dict[int, dict[str, None]] = {}
        self._saved: dict[int, str] = {}
        self._doubt: str | None = None

    def kernel_arguments(self) -> list[str]:
        """For when no --kernel-arg is given."""
        return self._source.kernel_arguments() if self._source else []

    def begin(self, setup: KernelSetup) -> None:
        """Before any launch."""
        self._inputs = KernelInputs(setup, self._job.build_directory)
        if self._source is None:
            self._expected = self._shared.of_first
            return
        self._expected = self._shared.of_reference(self._job, self._source, setup)
        self._save(self._expected)
        if self._expected.weakness:
            self._cannot_check(self._expected.weakness)

    def after_launch(
        self,
        readbacks: Sequence[Readback],
        fetch: Fetch,
        launch_poisoned: Callable[[], tuple[Sequence[Readback], Fetch]],
        changed_inputs: Sequence[int] = (),
    ) -> None:
        """Raises WrongAnswerError. After the first launch, it asks for an untimed one."""
        self._launches += 1
        fetch = functools.cache(fetch)
        if self._expected is None:
            values = [_array(fetch()[readback.argument]) for readback in readbacks]
            self._expected, self._is_first = self._shared.take_as_first(values, self._inputs), True
        expected = self._expected
        if len(readbacks) != len(expected.readbacks):
            count = f"{len(expected.readbacks)} against {len(readbacks)}"
            self._refuse(f"{expected.against} and the kernel differ in their read-backs: {count}")
        if difference := self._difference(expected, readbacks, fetch):
            self._refuse(self._where_it_differs(expected, difference))
        for position in changed_inputs:
            self._refuse(
                f"the kernel changes {self._inputs.title(position)}, a `read` buffer, so later "
                "launches would get other data; if it may, make that one `readwrite`, and name the "
                "results with --readback-arg"
            )
        has_outputs = any(map(self._inputs.is_output, self._inputs.readbacks))
        if self._launches == 1 and has_outputs and not expected.needs_fill:
            poisoned, fetch = launch_poisoned()
            difference = self._difference(expected, poisoned, functools.cache(fetch))
            if difference and not self._is_first:
                self._refuse(self._what_is_unwritten(difference))
            expected.needs_fill = difference is not None
        if doubt := expected.weakness or self._doubt:
            self._cannot_check(doubt)
        else:
            self._note("match", self._evidence(expected))

    def _difference(
        self, expected: Expected, readbacks: Sequence[Readback], fetch: Fetch
    ) -> _Difference | None:
        for readback, wanted in zip(readbacks, expected.readbacks, strict=True):
            if readback.sha256 not in wanted.passed:
                given = _array(fetch()[readback.argument])
                compared = wanted.compared_with(given)
                if compared.mismatch:
                    return readback.argument, given, wanted, compared.mismatch
                if compared.lost:
                    self._doubt = (
                        f"{compared.lost}, and pass only beside much larger ones; give the --atol "
                        "below which they do not matter"
                    )
                    continue
                wanted.passed.add(readback.sha256)
            self._passed.setdefault(readback.argument, {})[readback.sha256] = None
        return None

    def _where_it_differs(self, expected: Expected, difference: _Difference) -> str:
        position, given, _, mismatch = difference
        who = "its first launch" if self._is_first else expected.against
        when = f" in launch {self._launches}" * (self._launches > 1)
        text = f"{who} and the kernel differ in {self._inputs.title(position)}{when}"
        if np.array_equal(given, self._inputs.data[position].reshape(-1)):
            text += ", which the kernel left as it was"
        return f"{text}: {mismatch.text}"

    def _what_is_unwritten(self, difference: _Difference) -> str:
        position, given, wanted, _ = difference
        title, before = self._inputs.title(position), self._inputs.data[position].reshape(-1)
        unwritten = np.flatnonzero((given == poison(before)) & (given != wanted.values.reshape(-1)))
        text = f"{title} is wrong once the `write` buffers start with other values"
        if unwritten.size and self._inputs.is_output(position):
            first = list(map(int, np.unravel_index(unwritten[0], wanted.values.shape)))
            text = (
                f"the kernel does not overwrite {unwritten.size:,} of the {given.size:,} elements "
                f"of {title}, from element {first}"
            )
        return f"{text}; if it may rely on what a buffer holds, make that one `readwrite`"

    def _evidence(self, expected: Expected) -> str:
        values = sum(readback.values.size for readback in expected.readbacks)
        text = f"{counted(values, 'value')} as {expected.against} gives them, in every launch"
        exact = {readback.sha256 for readback in expected.readbacks}
        if any(hashes.keys() - exact for hashes in self._passed.values()):
            loosest = max(readback.rtol or 0 for readback in expected.readbacks)
            is_given = expected.readbacks[0].tolerance.is_given
            text += f", floats within {'the given tolerance' if is_given else f'{loosest:.1e}'}"
        return text

    def _caveat(self) -> str | None:
        read = [it for at, it in self._inputs.buffers.items() if not self._inputs.is_output(at)]
        if read and not any(isinstance(it.fill, RandomFill | FileFill) for it in read):
            return "each input is one constant, so a wrong index would pass"
        return None

    def _cannot_check(self, reason: str) -> None:
        """It is an error only if the user asked for the check."""
        self._note("unchecked", reason)
        if self._source:
            raise WrongAnswerError(
                f"nothing could be checked against {self._source.title}: {reason}"
            )

    def _refuse(self, detail: str) -> NoReturn:
        self._note("mismatch", detail)
        raise WrongAnswerError(detail)

    def _note(self, outcome: Literal["match", "mismatch", "unchecked"], detail: str) -> None:
        assert self._expected is not None
        buffers = (
            ExpectedBuffer(
                argument=position,
                values=readback.values.size,
                sha256=readback.sha256,
                rtol=readback.rtol,
                saved_as=self._saved.get(position),
                passed=tuple(self._passed.get(position, ())),
            )
            for position, readback in zip(
                self._inputs.readbacks, self._expected.readbacks, strict=False
            )
        )
        caveat = self._caveat() if outcome == "match" else None
        self._job.findings.answer = ReferenceCheck(
            against=self._expected.against,
            outcome=outcome,
            detail=f"{detail}; {caveat}" if caveat else detail,
            caveat=caveat,
            buffers=tuple(buffers),
        )

    def _save(self, expected: Expected) -> None:
        size_bytes = sum(readback.values.nbytes for readback in expected.readbacks)
        if not self._job.keeps_evidence or size_bytes > MAX_SAVED_INPUT_BYTES:
            return
        with contextlib.suppress(OSError):
            for position, readback in zip(self._inputs.readbacks, expected.readbacks, strict=True):
                file, name = io.BytesIO(), f"readback/expected-{position}.npy"
                np.save(file, readback.values)
                self._job.folder.write(name, file.getvalue())
                self._saved[position] = name


def _array(file: bytes) -> Data:
    array: Data = np.load(io.BytesIO(file))
    return array

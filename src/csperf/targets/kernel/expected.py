"""The read-backs that kernels must give, found once for all the jobs that share them."""

import os
import threading
from collections import defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

from csperf.analysis.answers.readbacks import ExpectedReadback, expected_readback, weakness
from csperf.model.build import KernelSetup
from csperf.targets.job import Job
from csperf.targets.kernel.fills import Data
from csperf.targets.kernel.given import KernelInputs, macros_of
from csperf.targets.kernel.reference import Computed, ReferenceSource


@dataclass
class Expected:
    """`weakness` says why a match would mean nothing.

    With `needs_fill`, the kernel that gave it relies on what its `write` buffers start with.
    """

    against: str
    readbacks: list[ExpectedReadback]
    weakness: str | None
    needs_fill: bool = False


class ExpectedAnswers:
    """With `from_first`, the first kernel to be launched stands in for a missing --reference.

    `rtol` and `atol` are for that case. Jobs may use it from several threads.
    """

    def __init__(
        self, from_first: bool = False, rtol: float | None = None, atol: float | None = None
    ) -> None:
        self.from_first = from_first
        self.of_first: Expected | None = None
        self._rtol, self._atol = rtol, atol
        self._lock = threading.Lock()
        self._known: dict[Hashable, list[tuple[Computed, Expected]]] = defaultdict(list)

    def of_reference(self, job: Job, source: ReferenceSource, setup: KernelSetup) -> Expected:
        inputs = KernelInputs(setup, job.build_directory)
        macros, reference = macros_of(job.plan), source.reference
        key = (
            reference.moved(lambda file: os.path.join(source.root, file)),
            tuple((at, str(argument)) for at, argument in inputs.arguments.items()),
            tuple(inputs.names.items()),
            inputs.readbacks,
            frozenset(job.plan.env.items()) if reference.is_function else None,
            tuple(file.sha256 for file in job.findings.inputs if file.role == "data"),
        )
        with self._lock:
            for computed, expected in self._known[key]:  # noqa: B007 (both are used below)
                if all(macros.get(name) == value for name, value in computed.macros.items()):
                    break
            else:
                computed = source.compute(inputs)
                readbacks = _readbacks(computed.readbacks, inputs, reference.rtol, reference.atol)
                expected = Expected(source.title, readbacks, _weak(readbacks, inputs, "reference"))
                self._known[key].append((computed, expected))
        source.save_imported(computed)
        return expected

    def take_as_first(self, values: Sequence[Data], inputs: KernelInputs) -> Expected:
        readbacks = _readbacks(values, inputs, self._rtol, self._atol)
        self.of_first = Expected("the default", readbacks, _weak(readbacks, inputs, "default"))
        return self.of_first


def _readbacks(
    values: Sequence[Data], inputs: KernelInputs, rtol: float | None, atol: float | None
) -> list[ExpectedReadback]:
    read = [inputs.data[at] for at in inputs.buffers if not inputs.is_output(at)]
    return [
        expected_readback(inputs.title(position), data, read, rtol, atol)
        for position, data in zip(inputs.readbacks, values, strict=True)
    ]


def _weak(readbacks: Sequence[ExpectedReadback], inputs: KernelInputs, source: str) -> str | None:
    return weakness(readbacks, [inputs.data[at] for at in inputs.readbacks], source)

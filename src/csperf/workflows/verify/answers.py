"""Checks a kernel's saved read-backs against the expected ones again."""

from collections.abc import Iterator

import numpy as np

from csperf.analysis.answers.readbacks import Values, expected_readback, sha256_of
from csperf.model.reference import ExpectedBuffer
from csperf.store.saved import SavedRun
from csperf.workflows.verify.faults import Fault

_RUN = "run.json"


def answer_faults(saved: SavedRun) -> Iterator[Fault]:
    """The reference is not run. Of the later launches, the folder holds only hashes."""
    run, check = saved.run, saved.run.answer
    is_good = run.status in ("ok", "unverified")
    if run.plan.reference and is_good and (check is None or check.outcome != "match"):
        yield Fault(_RUN, "status", f"is {run.status}, but the answer is not that of --reference")
    if check is None or check.outcome != "match" or not is_good:
        return
    if tuple(it.argument for it in check.buffers) != (run.kernel and run.kernel.readbacks):
        yield Fault(_RUN, "answer.buffers", "are not the kernel's read-backs")
    for at, buffer in enumerate(check.buffers):
        given = [
            readback.sha256
            for launch in run.launches
            for readback in launch.readbacks
            if readback.argument == buffer.argument
        ]
        if len(given) != len(run.launches) or not set(given) <= set(buffer.passed):
            yield Fault(_RUN, f"answer.buffers[{at}].passed", "lacks a launch's read-back")
        elif buffer.saved_as and buffer.saved_as not in run.withheld_files:
            yield from _value_faults(saved, buffer, given[:1], f"answer.buffers[{at}]")


def _value_faults(
    saved: SavedRun, buffer: ExpectedBuffer, first_hash: list[str], field: str
) -> Iterator[Fault]:
    expected = _array(saved, buffer.saved_as or "")
    if expected is None or sha256_of(expected) != buffer.sha256:
        yield Fault(_RUN, f"{field}.sha256", f"is not the hash of the values in {buffer.saved_as}")
        return
    file = f"readback/argument-{buffer.argument}.npy"
    if (given := _array(saved, file)) is None:  # large ones are not saved
        return
    atol = saved.run.plan.reference.atol if saved.run.plan.reference else None
    compared = expected_readback(file, expected, (), buffer.rtol, atol).compared_with(given)
    if [sha256_of(given)] != first_hash:
        yield Fault(file, None, "is not what the first launch read back")
    elif compared.mismatch:
        yield Fault(_RUN, "answer.outcome", f"is match, but in {file} {compared.mismatch.text}")


def _array(saved: SavedRun, file: str) -> Values | None:
    try:
        path = saved.path(file)
        return np.lib.format.open_memmap(path, mode="r") if path else None
    except (OSError, ValueError, EOFError, SyntaxError):
        return None

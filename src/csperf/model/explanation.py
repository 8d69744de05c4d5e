"""What --explain adds to a pair: the functions whose time changed."""

from typing import Literal

from csperf.model.record import Count, Record

# `kernel` is a device's kernel, and `system` the operating system's.
RowKind = Literal["function", "kernel", "unnamed", "system", "waiting"]
Sampler = Literal["perf_event", "ptrace", "python", "trace"]


class FunctionChange(Record, frozen=True, kw_only=True):
    """Its own time in one launch or call, without that of the functions which it calls.

    `change_ci_ms` is of the candidate's time less the baseline's. `module` is a file's name.
    `inlined` are counted with it in both variants, since one of the two inlines them into it.
    """

    name: str
    baseline_ms: float
    candidate_ms: float
    change_ci_ms: tuple[float, float]
    kind: RowKind = "function"
    module: str | None = None
    inlined: tuple[str, ...] = ()
    # Of library code: the nearest function outside it under which most of the change lies.
    caller: str | None = None

    @property
    def change_ms(self) -> float:
        return self.candidate_ms - self.baseline_ms


class Explanation(Record, frozen=True, kw_only=True):
    """`statement` names the largest change, or says why nothing is named.

    `baseline_ms` and `candidate_ms` are of the whole: the baseline's median, and that times the
    ratio. They and the `sampler` are null if nothing could be sampled.
    """

    statement: str
    sampler: Sampler | None = None
    rounds: Count = 0
    baseline_ms: float | None = None
    candidate_ms: float | None = None
    notes: tuple[str, ...] = ()

"""An explanation in words."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from csperf.analysis.explain.breakdown import UNNAMED_PROGRAM, Breakdown
from csperf.analysis.explain.inlining import Inlining
from csperf.model.comparison import Pair
from csperf.model.explanation import FunctionChange
from csperf.model.function_samples import UNKNOWN
from csperf.model.kernel_names import without_signature
from csperf.model.metrics import HOST_TIME
from csperf.model.text import counted, duration, signed_duration

_MOST_INLININGS = _MOST_NAMES = 3
_LONGEST_NAME = 80
# Of the whole change. Beyond it, what is named does not tell the story.
_LARGE_REST = 0.25
# The threads at once from which a program counts as parallel.
_PARALLEL = 1.1


def statement(pair: Pair, found: Breakdown, named: Sequence[FunctionChange]) -> str:
    noun = "kernel" if found.sampler == "trace" else "function"
    if not named:
        return f"No {noun} is named, since none changed beyond the noise."
    top, whole_ms = named[0], found.whole.change_ms
    low, high = map(signed_duration, top.change_ci_ms)
    under = f" under {_brief(top.caller)}" if top.caller else ""
    under += f" with {_listed(top.inlined)}" if top.inlined else ""
    text = (
        f"The largest change is in {_brief(top.name)}{under}: {signed_duration(top.change_ms)} "
        f"({low} to {high})"
    )
    if pair.verdict not in ("faster", "slower"):
        return f"{text}, although the whole is not known to differ."
    text = f"{text}, of {signed_duration(whole_ms)} in all"
    rest_ms = whole_ms - sum(change.change_ms for change in named)
    if abs(rest_ms) > _LARGE_REST * abs(whole_ms):
        return f"{text}; but {signed_duration(rest_ms)} cannot be placed in any {noun}."
    return f"{text}."


def notes(pair: Pair, found: Breakdown, named: Sequence[FunctionChange]) -> Iterator[str]:
    inlinings = [(it, side) for side, own in enumerate(found.inlinings) for it in own]
    for inlining, side in sorted(inlinings, key=lambda it: -it[0].time_ms)[:_MOST_INLININGS]:
        yield _inlining_note(inlining, ("baseline", "candidate")[side])
    if found.sampler not in ("trace", "python"):
        yield from _unmatched_notes(found, named)
    for change in named:
        if change.name == UNKNOWN.name:
            yield f"{change.name} was made at run time, as by a JIT, or its samples were lost."
        if change.name == "_PyEval_EvalFrameDefault":
            yield f"{change.name} runs all Python code; compare FILE.py:NAME to see its functions."
    if stripped := [it.name for it in named if _lacks_symbols(it)]:
        yield (
            f"Symbols are missing for {_listed(stripped)}; build without stripping, or install "
            "the package with its debug symbols."
        )
    if named:
        yield from _method_notes(pair, found)


def _inlining_note(inlining: Inlining, side: str) -> str:
    caller = _brief(inlining.caller)
    return (
        f"Inlining moved {duration(inlining.time_ms)} between functions: only the {side} "
        f"{'inlines' if inlining.is_certain else 'seems to inline'} {_listed(inlining.callees)} "
        f"into {caller}. That time counts as {caller} in both."
    )


def _unmatched_notes(found: Breakdown, named: Sequence[FunctionChange]) -> Iterator[str]:
    symbols = {**found.shares[0].symbols, **found.shares[1].symbols}
    own = [it.name for it in named if it.kind == "function" and not symbols[it.name].is_library]
    for side, other in zip(("candidate", "baseline"), found.shares, strict=True):
        if alone := [name for name in own if name not in other.symbols]:
            yield (
                f"Only the {side} spent time in {_listed(alone)}; the other may lack, rename or "
                "inline that code."
            )


def _method_notes(pair: Pair, found: Breakdown) -> Iterator[str]:
    entries = [profile.entry for profile in found.profiles if profile.entry]
    if entries and entries[0] not in found.shares[0].symbols and entries[0] != entries[-1]:
        yield f"{entries[-1]} is set against the baseline's {entries[0]}."
    if not all(profile.sees_returns for profile in found.profiles):
        yield "What a Python function does after its last loop or call may count as its caller's."
    threads = (fmean(it.threads_at_once for it in profile.launches) for profile in found.profiles)
    if pair.metric == HOST_TIME.name and max(threads, default=1) > _PARALLEL:
        yield "Threads that run at once share that time, so the rows add up to the host time."


def _lacks_symbols(change: FunctionChange) -> bool:
    return change.name == UNNAMED_PROGRAM.name or (change.kind == "unnamed" and bool(change.module))


def _brief(name: str) -> str:
    name = without_signature(name)
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 3]}..."


def _listed(names: Sequence[str]) -> str:
    *others, last = map(_brief, names[:_MOST_NAMES])
    if len(names) > _MOST_NAMES:
        others, last = [*others, last], counted(len(names) - _MOST_NAMES, "other")
    return f"{', '.join(others)} and {last}" if others else last

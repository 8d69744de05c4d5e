"""Whether two variants gave the same answer. Only what was compared in full is a match."""

from collections.abc import Sequence

import msgspec
import numpy as np

from csperf.analysis.outputs.arrays import compare_arrays, is_array
from csperf.analysis.outputs.filters import Versions
from csperf.analysis.outputs.masks import MASKED, NO_LINE, OWN_PATH, Masks
from csperf.analysis.outputs.text import compare_texts
from csperf.analysis.outputs.totals import OutputTotals
from csperf.model.answers import (
    EXIT_CODE,
    NOT_WRITTEN,
    STDERR,
    STDOUT,
    Answer,
    Answers,
    Content,
    Joiner,
    joined_in_memory,
    pieces,
)
from csperf.model.comparison import NumberErrors, Parity, ParityOutcome
from csperf.model.criteria import OutputRules
from csperf.model.limits import KIB, MIB
from csperf.model.text import counted

_STREAMS = (STDOUT, STDERR)
_NEITHER = "neither variant wrote it"
_MOST_EXAMPLES = 5
_TEXT_BYTES = bytes([*b"\a\b\t\n\v\f\r\x1b", *range(32, 256)])


def output_parity(
    baseline: Answers,
    candidate: Answers,
    rules: OutputRules,
    measurements: Sequence[str] = (),
    own_paths: Sequence[str] = (),
    join: Joiner = joined_in_memory,
) -> Parity:
    """`measurements` are the patterns of self-reported metrics, whose numbers are no answer.

    `join` holds the outputs that have to be rewritten, as for --ignore-output.
    """
    first, second = map(_exit_codes, (baseline, candidate))
    if first != second:
        codes = f"{EXIT_CODE}: {first} against {second}"
        return Parity(outcome="mismatch", source=EXIT_CODE, detail=codes)
    baseline, candidate = (
        {name: it for name, it in answers.items() if name != EXIT_CODE}
        for answers in (baseline, candidate)
    )
    comparer = _Comparer(rules, measurements, Masks(own_paths), join)
    if (STDERR in baseline) != (STDERR in candidate):
        baseline, candidate = map(_without_kernel_silence, (baseline, candidate))
    # Standard error comes last, since a difference there is the least grave.
    sources = sorted({**baseline, **candidate}, key=lambda source: source == STDERR)
    with np.errstate(all="ignore"):
        parts = {
            source: comparer.compare(source, baseline.get(source), candidate.get(source))
            for source in sources
        }
    outcome, source, detail = _outcome(parts)
    errors = parts[source].errors() if source and outcome == "mismatch" else None
    if errors and source:
        if sum(part.difference is not None for part in parts.values()) > 1:
            errors = _for_all_outputs(errors, list(parts.values()))
        detail = f"{detail}; {_errors_text(errors, parts[source])}"
    found = parts.values()
    masked = [
        text if name == STDOUT else f"{name}, {text}"
        for name, part in parts.items()
        for text in part.masked
    ]
    return Parity(
        outcome=outcome,
        source=source,
        detail=f"{source}: {detail}" if source else detail,
        file_missing=any(part.unchecked_because == _NEITHER for part in found),
        launches=sum(
            max((len(answer.launches) for answer in answers.values()), default=0)
            for answers in (baseline, candidate)
        ),
        compared_bytes=sum(part.size_bytes for part in found),
        compared_tokens=sum(max(0, part.tokens - part.masked_tokens) for part in found),
        masked_tokens=sum(part.masked_tokens for part in found),
        unsteady_tokens=sum(part.unsteady_tokens for part in found),
        tolerated_numbers=sum(part.tolerated_numbers for part in found),
        masked=tuple(masked[:_MOST_EXAMPLES]),
        errors=errors,
    )


def enforced(parity: Parity, rules: OutputRules, is_same_work: bool) -> Parity:
    """Says what is an error. Standard error also holds logs, so it takes --check-output."""
    is_logged = parity.outcome == "mismatch" and parity.source == STDERR
    return msgspec.structs.replace(
        parity,
        enforced=bool(rules.check) or (is_same_work and not is_logged),
        required=bool(rules.check),
    )


def _exit_codes(answers: Answers) -> str:
    """No mask or tolerance applies to them."""
    return " or ".join(sorted(answers[EXIT_CODE].versions)) if EXIT_CODE in answers else "0"


def _without_kernel_silence(answers: Answers) -> Answers:
    """A kernel file, which has no standard error, need not print what a program does."""
    printed = answers.get(STDOUT, Answer()).versions.values()
    is_silent = STDERR not in answers and all(map(_is_empty, printed))
    return {name: it for name, it in answers.items() if not (is_silent and name == STDOUT)}


def _outcome(parts: dict[str, OutputTotals]) -> tuple[ParityOutcome, str | None, str | None]:
    """One output that could not be checked leaves the whole unchecked. A mismatch outranks that."""
    for source, part in parts.items():
        if part.difference:
            return "mismatch", source, part.difference
    for source, part in parts.items():
        if part.unchecked_because:
            return "unchecked", source, part.unchecked_because
    is_answered = any(part.has_answer for part in parts.values())
    for source, part in parts.items():
        is_needed = not is_answered or source not in _STREAMS
        if is_needed and part.tokens and not part.has_answer:
            return "unchecked", source, "nothing is left to compare but labels of what is masked"
    if is_answered:
        return "match", None, None
    is_masked = any(part.masked_tokens for part in parts.values())
    return "unchecked", None, "all is masked" if is_masked else "there is no output to compare"


def _for_all_outputs(errors: NumberErrors, parts: Sequence[OutputTotals]) -> NumberErrors:
    others = [part.errors() for part in parts if part.difference]
    needed = [found.passing_rtol for found in others if found and found.passing_rtol]
    return msgspec.structs.replace(
        errors, passing_rtol=max(needed) if len(needed) == len(others) else None
    )


def _errors_text(errors: NumberErrors, totals: OutputTotals) -> str:
    count = f"{errors.count:,} of {max(totals.tokens, errors.count):,}"
    text = f"{count} {'differs' if errors.count == 1 else 'differ'}"
    if totals.differs_in_kind:
        text = f"at least {counted(errors.count, 'number')} and some words differ"
    kinds = (("absolute", errors.largest_absolute), ("relative", errors.largest_relative))
    if largest := [f"{e.size:.3g} {kind} ({e.place})" for kind, e in kinds if e]:
        text += f", by up to {' and '.join(largest)}"
    if errors.passing_rtol:
        return f"{text}; --rtol {errors.passing_rtol:g} would pass"
    return f"{text}; no --rtol would pass"


class _Comparer:
    def __init__(
        self, rules: OutputRules, metrics: Sequence[str], masks: Masks, join: Joiner
    ) -> None:
        self._rules, self._metrics, self._masks, self._join = rules, metrics, masks, join

    def compare(self, source: str, ours: Answer | None, theirs: Answer | None) -> OutputTotals:
        if ours is None or theirs is None:
            given, who = (ours, "baseline") if ours else (theirs, "candidate")
            is_empty = given is None or all(_is_empty(kept) for kept in given.versions.values())
            return OutputTotals(unchecked_because=None if is_empty else f"only the {who} has it")
        missing = [
            who
            for who, answer in (("baseline", ours), ("candidate", theirs))
            if NOT_WRITTEN in answer.versions
        ]
        if len(missing) == 2 and len(ours.versions) == len(theirs.versions) == 1:
            return OutputTotals(unchecked_because=_NEITHER)
        if len(missing) == 2:
            return OutputTotals(unchecked_because="some launches of each variant did not write it")
        if missing:
            return OutputTotals(difference=f"the {missing[0]} did not write it")
        if ours.cumulative and theirs.cumulative and len(ours.versions) > 1:
            return self._launch_by_launch(ours, theirs)
        totals = self._all_launches(ours, theirs)
        if totals.difference and theirs.cumulative and len(theirs.versions) > 1:
            totals.difference += " (--reset-buffers starts each launch from the same data)"
        return totals

    def _all_launches(self, ours: Answer, theirs: Answer) -> OutputTotals:
        first, second = ours.kept(), theirs.kept()
        is_whole = len(first) + len(second) == len(ours.versions) + len(theirs.versions)
        if not is_whole and len({*ours.versions, *theirs.versions}) == 1:
            return OutputTotals(has_answer=True)
        if not is_whole and len(ours.versions) == len(theirs.versions) == 1:
            return OutputTotals(
                difference="it differs (it was too large to compare but by its hash)"
            )
        # What the baseline's lost launches hold might have shown that a place varies.
        totals = OutputTotals()
        if first and second:
            totals = self._contents(first, second)
        if len(first) < len(ours.versions):
            totals.difference = None
        if not is_whole:
            totals.unchecked_because = (
                "some launches' outputs were too large to keep, and were not compared"
            )
        return totals

    def _launch_by_launch(self, ours: Answer, theirs: Answer) -> OutputTotals:
        """Each launch starts from the last one's result, so it has a right answer of its own."""
        total = OutputTotals()
        seen: set[tuple[str, str]] = set()
        for number, hashes in enumerate(zip(ours.launches, theirs.launches, strict=False), 1):
            if hashes in seen or (number > 1 and hashes[0] == hashes[1]):
                continue
            seen.add(hashes)
            first, second = ours.versions[hashes[0]], theirs.versions[hashes[1]]
            if first is None or second is None:
                total.has_answer |= hashes[0] == hashes[1]
                if hashes[0] != hashes[1]:
                    total.unchecked_because = (
                        f"launch {number} differs in its bits, and was not kept"
                    )
                continue
            totals = self._contents({number: first}, {number: second})
            if totals.difference:
                if number > 1:
                    totals.difference += " (--reset-buffers starts each launch from the same data)"
                return totals
            totals.unchecked_because = total.unchecked_because
            totals.tolerated_numbers = max(totals.tolerated_numbers, total.tolerated_numbers)
            total = totals
        if len(ours.launches) != len(theirs.launches):
            total.unchecked_because = (
                "it builds on the last launch's, and one variant had more launches"
            )
        return total

    def _contents(self, ours: Versions, theirs: Versions) -> OutputTotals:
        every = [*ours.values(), *theirs.values()]
        try:
            if all(map(is_array, every)):
                totals = self._arrays(ours, theirs)
            elif any(map(_is_binary, ours.values())):
                totals = _compare_bytes(ours, theirs, "it is binary")
            elif launch := next((at for at, kept in theirs.items() if _is_binary(kept)), None):
                totals = OutputTotals(difference=f"it is text, but binary in launch {launch}")
            else:
                totals = compare_texts(
                    ours, theirs, self._rules, self._metrics, self._masks, self._join
                )
        except OSError:
            totals = OutputTotals(
                unchecked_because="there was no room to compare it; free some in TMPDIR"
            )
        totals.size_bytes = len(every[0])
        return totals

    def _arrays(self, ours: Versions, theirs: Versions) -> OutputTotals:
        try:
            return compare_arrays(ours, theirs, self._rules)
        except (ValueError, TypeError, SyntaxError):
            return _compare_bytes(ours, theirs, "it is not an array of numbers")


def _is_empty(content: Content | None) -> bool:
    return content is not None and not len(content)


def _is_binary(content: Content) -> bool:
    return bool(content[: 8 * KIB].translate(None, _TEXT_BYTES)) or any(
        mark in piece
        for piece in pieces(content, 256 * KIB)
        for mark in (MASKED, OWN_PATH, NO_LINE)
    )


def _compare_bytes(ours: Versions, theirs: Versions, why: str) -> OutputTotals:
    if len(ours) > 1:
        return OutputTotals(unchecked_because=f"it varies between the baseline's launches ({why})")
    (first,) = ours.values()
    for launch, other in theirs.items():
        if (place := _first_difference(first, other)) is not None:
            when = f" in launch {launch}" if launch > 1 else ""
            return OutputTotals(difference=f"it differs{when} ({why}, from byte {place})")
    return OutputTotals(has_answer=True)


def _first_difference(first: Content, second: Content) -> int | None:
    for start in range(0, max(len(first), len(second)), MIB):
        one, other = first[start : start + MIB], second[start : start + MIB]
        if one != other:
            shorter = min(len(one), len(other))
            differing = np.frombuffer(one, np.uint8, shorter) != np.frombuffer(
                other, np.uint8, shorter
            )
            return start + (int(differing.argmax()) if differing.any() else shorter)
    return None

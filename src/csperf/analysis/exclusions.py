"""The variants of a comparison whose times may not be shown as good."""

from collections.abc import Iterator

from csperf.model.comparison import Comparison, Exclusion, Pair, Variant
from csperf.model.errors import WrongAnswerError


def exclusions(comparison: Comparison) -> dict[str, Exclusion]:
    """By name, of those that ran to their end. The status of any other speaks for it.

    The first pair that says something of a variant's answer decides.
    """
    variants = {variant.name: variant for variant in comparison.variants}
    found: dict[str, Exclusion | None] = {}
    pairs = comparison.all_pairs()
    for pair in sorted(pairs, key=lambda pair: pair.output_parity == "unchecked"):
        inherited = found.get(pair.baseline)
        if found.get(pair.candidate) or (pair.candidate in found and inherited):
            continue
        if exclusion := _of_answer(pair, variants.get(pair.baseline)):
            found[pair.candidate] = exclusion
        elif pair.output_parity == "match":
            found.setdefault(pair.candidate, inherited)
    found |= (named for pair in pairs for named in _for_refused_launches(pair))
    finished = {name for name, variant in variants.items() if variant.status == "ok"}
    return {name: exclusion for name, exclusion in found.items() if exclusion and name in finished}


def _of_answer(pair: Pair, baseline: Variant | None) -> Exclusion | None:
    if baseline and baseline.error and baseline.error.code == WrongAnswerError.code:
        return None  # --expect has shown which of the two is wrong
    if pair.output_parity == "mismatch":
        message = f"it ran with a different answer from that of {pair.baseline}"
        return Exclusion(message, "invalid" if pair.output.enforced else "different_answer")
    is_required = pair.flaw == "mismatch" and baseline is not None and baseline.status == "ok"
    if pair.output.file_missing or is_required:
        return Exclusion(f"its answer could not be checked against that of {pair.baseline}")
    return None


def _for_refused_launches(pair: Pair) -> Iterator[tuple[str, Exclusion]]:
    """Where both had as many, each had some that the other had not."""
    if pair.flaw != "unproven" or pair.refused_launches is None:
        return
    names = pair.baseline, pair.candidate
    for name, other, count in zip(names, reversed(names), pair.refused_launches, strict=True):
        if count == max(pair.refused_launches):
            message = f"it had kernel launches refused that {other} had not"
            yield name, Exclusion(message, flaw="unproven")

"""The phrases that every form of a comparison shares."""

from collections.abc import Iterable, Iterator

from csperf.analysis.benchmarks import unjudged_text
from csperf.analysis.exclusions import exclusions
from csperf.analysis.reference_parity import BY_REFERENCE
from csperf.model.comparison import Comparison, Crossover, Geomean, Pair, Parity
from csperf.model.metrics import CODE_SIZE, DEVICE_TIME, change_word
from csperf.model.text import counted, duration, first_few, size
from csperf.model.tuning import Finalist
from csperf.report.throughput_words import brief_throughput

DIFFERENT_ANSWER = "with a different answer"
_MOST_LAUNCH_COUNTS, _MOST_MASKED = 6, 3
_ENDINGS = {
    "verdict": "until the answer was clear",
    "max_rounds": "the most allowed",
    "max_time": "until the time was spent",
    "interrupted": "then interrupted",
}


def _factor(value: float) -> str:
    return f"{value:.3f}" if 0.1 <= value < 100 else f"{value:.3g}"


def ratio_text(pair: Pair | Geomean | Finalist) -> str:
    return "" if pair.ratio is None else _factor(pair.ratio)


def interval_text(pair: Pair | Geomean | Finalist) -> str:
    if _is_exact(pair):
        return "exact"
    return " - ".join(map(_factor, pair.ratio_ci or ()))


def _is_exact(pair: Pair | Geomean | Finalist) -> bool:
    has_no_width = pair.ratio_ci is not None and pair.ratio_ci[0] == pair.ratio_ci[1]
    return has_no_width and not isinstance(pair, Finalist) and pair.metric == CODE_SIZE.name


def verdict_word(pair: Pair | Geomean) -> str:
    """The stored `faster` and `slower` stand for better and worse, which reads badly of a size.

    So does `same`, of two sizes that are known to differ.
    """
    if _is_exact(pair) and pair.verdict in ("faster", "slower"):
        return change_word(CODE_SIZE.name, CODE_SIZE.unit, rises=pair.verdict == "slower")
    if _is_exact(pair) and pair.verdict == "same" and pair.ratio != 1:
        return "within threshold"
    return pair.verdict


def verdict_text(pair: Pair) -> str:
    return DIFFERENT_ANSWER if pair.has_different_answer else verdict_word(pair)


def statement_text(pair: Pair) -> str:
    """The stored statement of an older folder lacks its caveat."""
    if pair.has_different_answer and "different_answer" not in pair.caveats:
        return (
            f"{pair.candidate} measures {ratio_text(pair)} times {pair.baseline} in "
            f"{pair.metric.replace('_', ' ')}, {DIFFERENT_ANSWER}."
        )
    return pair.statement


def needs_statement(pair: Pair) -> bool:
    """Whether its row in a table would say too little."""
    said_once = {"unchecked_answer", "short_repetitions"}
    has_caveat = pair.has_different_answer or bool(set(pair.caveats) - said_once)
    may_be_layout = bool(pair.layouts and pair.layouts.note) and pair.benchmark is None
    return pair.verdict == "invalid" or has_caveat or may_be_layout


def leading_pairs(comparison: Comparison) -> list[Pair]:
    """In a sweep with several contenders, those at the same point; else all."""
    points = comparison.sweep.points if comparison.sweep else ()
    return [pair for point in points for pair in point.comparisons] or list(comparison.comparisons)


def ending_text(comparison: Comparison) -> str:
    if comparison.criteria.drift is not None:
        return "saved runs"
    if comparison.build_only:
        return "built only"
    ending = _ENDINGS.get(comparison.stop_reason or "")
    return ", ".join(filter(None, (counted(comparison.rounds, "round"), ending)))


def output_text(comparison: Comparison) -> str:
    pairs = comparison.all_pairs()
    enforced_first = sorted(pairs, key=lambda pair: not pair.output.enforced)
    if wrong := next((pair for pair in enforced_first if pair.output_parity == "mismatch"), None):
        if wrong.output.source == BY_REFERENCE:
            return f"wrong for {wrong.output.detail}"
        return f"{wrong.baseline} and {wrong.candidate} differ in {wrong.output.detail}"
    matching = [pair.output for pair in pairs if pair.output_parity == "match"]
    unchecked = [pair for pair in leading_pairs(comparison) if pair.output_parity == "unchecked"]
    if not matching:
        return f"unchecked; {(unchecked or pairs)[-1].output.detail}"
    most = max(matching, key=lambda output: (output.masked_tokens, output.tolerated_numbers))
    text = ", ".join(filter(None, ("match", most.detail or compared_text(most))))
    if unchecked:
        names = first_few(pair.candidate for pair in unchecked)
        return f"unchecked for {names} ({unchecked[0].output.detail}); the others {text}"
    return text


def masked_text(comparison: Comparison) -> str:
    """Examples, from the first pair that has any."""
    examples = next((p.output.masked for p in comparison.all_pairs() if p.output.masked), ())
    return "; ".join(examples[:_MOST_MASKED]) + "; and more" * (len(examples) > _MOST_MASKED)


def launch_counts_text(pairs: Iterable[Pair]) -> str:
    """Of the variants whose numbers of kernel launches differ, or that had some refused."""
    found = list(dict.fromkeys(text for pair in pairs for text in _launch_counts(pair)))
    more = "; and more" * (len(found) > _MOST_LAUNCH_COUNTS)
    return "; ".join(found[:_MOST_LAUNCH_COUNTS]) + more


def _launch_counts(pair: Pair) -> Iterator[str]:
    for at, name in enumerate((pair.baseline, pair.candidate)):
        parts = [f"{pair.kernel_launches[at]:,.10g} ran"] if pair.kernel_launches else []
        parts += [f"{pair.refused_launches[at]:,} refused"] if pair.refused_launches else []
        if parts:
            yield f"{name}: {', '.join(parts)}"


def compared_text(output: Parity) -> str:
    """How much a match rests on. Empty for a folder that did not record it."""
    parts = [f"{counted(output.masked_tokens, 'token')} masked"] * bool(output.masked_tokens)
    if output.tolerated_numbers:
        parts.append(f"{counted(output.tolerated_numbers, 'number')} within tolerance")
    if output.launches:
        amount = size(output.compared_bytes)
        if output.compared_tokens:
            amount = f"{counted(output.compared_tokens, 'token')} ({amount})"
        parts.append(f"{amount} compared in each of {counted(output.launches, 'launch')}")
    return ", ".join(parts)


def gate_text(comparison: Comparison) -> str | None:
    if comparison.criteria.fail_above is None:
        return None
    limit, pairs = f"{comparison.criteria.fail_above * 100:g}%", comparison.all_pairs()
    if any(pair.verdict == "invalid" for pair in pairs):
        return "failed: a comparison is invalid"
    for outcome, text in (
        ("fail", "failed: {} is over {} worse"),
        ("undecided", "undecided: {} may be over {} worse"),
    ):
        if pair := next((pair for pair in pairs if pair.gate == outcome), None):
            return text.format(pair.subject, limit)
    unjudged = comparison.unjudged_benchmarks
    unseen = f"; not judged: {unjudged_text(unjudged)}" if unjudged else ""
    return f"passed: nothing is over {limit} worse{gate_caveat(pairs)}{unseen}"


def gate_caveat(pairs: Iterable[Pair]) -> str:
    gated = [pair for pair in pairs if pair.gate]
    if names := first_few(pair.candidate for pair in gated if pair.has_different_answer):
        return f", but {names} ran {DIFFERENT_ANSWER}"
    is_unchecked = any(pair.output_parity == "unchecked" for pair in gated)
    is_short = any("short_repetitions" in pair.caveats for pair in gated)
    return " in short repetitions" * is_short + ", with the answer unchecked" * is_unchecked


def repetitions_text(pairs: Iterable[Pair]) -> str | None:
    if not any("short_repetitions" in pair.caveats for pair in pairs):
        return None
    return "short, so a rare cost may be missed; --benchmark_min_time=0.1s lengthens them"


def kernel_only_times(comparison: Comparison) -> str:
    """Device times that were not judged, as when a CPU version is compared with a GPU one."""
    if any(pair.metric == DEVICE_TIME.name for pair in comparison.comparisons):
        return ""
    excluded = exclusions(comparison)
    timed = (
        variant
        for variant in comparison.variants
        if DEVICE_TIME.name in variant.medians and variant.name not in excluded
        if variant.status in ("ok", "interrupted")
    )
    return "; ".join(f"{v.name} {duration(v.medians[DEVICE_TIME.name])}" for v in timed)


def throughput_texts(comparison: Comparison) -> list[str]:
    """Of each variant whose times stand."""
    excluded = exclusions(comparison)
    return [
        f"{variant.name}: {brief_throughput(variant.throughput)}"
        for variant in comparison.variants
        if variant.throughput and variant.name not in excluded
    ]


def first_calls_text(comparison: Comparison) -> str:
    """For functions, whose times are per call."""
    called = [variant for variant in comparison.variants if variant.first_call_ms is not None]
    times = first_few(f"{v.name} {duration(v.first_call_ms or 0)}" for v in called)
    caches = " and ".join(sorted({variant.cache or "" for variant in called}))
    return times and f"{times}; the times above are of later calls, with {caches} caches"


def crossover_text(crossover: Crossover, axis: str) -> str:
    name, (low, high) = axis.rpartition(".")[2], crossover.between
    what = crossover.metric.replace("_", " ") + f" of {crossover.benchmark}" * bool(
        crossover.benchmark
    )
    return (
        f"{crossover.winner} overtakes {crossover.loser} in {what} "
        f"between {name}={low:g} and {name}={high:g}, near {crossover.estimate:.2g}."
    )


def geomean_text(mean: Geomean) -> str:
    which = f", {mean.candidate} over {mean.baseline}" if mean.candidate is not None else ""
    left_out = f"; {mean.left_out:,} invalid left out" if mean.left_out else ""
    if mean.different_answers:
        left_out += f"; {mean.different_answers:,} {DIFFERENT_ANSWER} left out"
    return (
        f"{ratio_text(mean)} ({interval_text(mean) or 'no interval'}), {verdict_word(mean)}: "
        f"{mean.metric.replace('_', ' ')}{which}, of {counted(mean.count, 'ratio')}{left_out}"
    )

"""The one answer that leads the page of a comparison or of a suite."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from csperf.analysis.benchmarks import unjudged_text
from csperf.analysis.caveats import CAVEAT_WORDS
from csperf.model.comparison import Comparison, Geomean, Pair, Scaling, Sweep
from csperf.model.suite import Suite
from csperf.model.summary import TimingSummary
from csperf.model.text import counted
from csperf.report import comparison_words as words
from csperf.report import suite_words
from csperf.report.build_words import build_notes
from csperf.report.html.evidence import weak_check
from csperf.report.html.labels import concise
from csperf.report.html.parts import Headline, Tone, verdict_tone, worst_tone
from csperf.report.scaling_words import point_cells, scaling_notes

# A pair, with the name of its benchmark, or "" where the page is about only one.
NamedPair = tuple[str, Pair]

_LAYOUT_DOUBT = "the difference may be code layout"
_SHORT_DOUBTS = {
    CAVEAT_WORDS["unchecked_answer"]: "answer unchecked",
    _LAYOUT_DOUBT: "may be layout",
}
_WORST_FIRST = ("invalid", "slower", words.DIFFERENT_ANSWER, "inconclusive", "same", "faster")
_MOST_NOTES = 3


def named_pairs(pairs: Iterable[Pair], member: str = "") -> list[NamedPair]:
    return [(": ".join(filter(None, (member, pair.benchmark))), pair) for pair in pairs]


def suite_pairs(suite: Suite) -> list[NamedPair]:
    finished = (member for member in suite.members if member.is_finished)
    return [named for member in finished for named in named_pairs(member.comparisons, member.name)]


def loss(found: Pair) -> float:
    """How much worse the candidate is, as a logarithm."""
    return math.log(found.ratio or 1) * (-1 if found.higher_is_better else 1)


def _verdict(pair: Pair) -> str:
    """Whatever the metric, `faster` is better."""
    return words.DIFFERENT_ANSWER if pair.has_different_answer else pair.verdict


def worst_first(pair: Pair) -> tuple[int, float]:
    """A key to sort by."""
    return _WORST_FIRST.index(_verdict(pair)), -loss(pair)


def doubts(pair: Pair) -> list[str]:
    """What its verdict must not be quoted without, in words that many pairs can share."""
    found = [CAVEAT_WORDS.get(c, c.replace("_", " ")) for c in pair.caveats]
    if pair.ratio is not None and pair.output_parity == "unchecked":  # older folders lack caveats
        found.append(CAVEAT_WORDS["unchecked_answer"])
    if pair.layouts and pair.layouts.note:
        found.append(_LAYOUT_DOUBT)
    return [doubt for doubt in dict.fromkeys(found) if doubt != "different answer"]


def shared_doubts(pairs: Sequence[Pair]) -> frozenset[str]:
    """Those of every pair, which a headline gives once for all."""
    first, *others = [frozenset(doubts(pair)) for pair in pairs] or [frozenset()]
    return first.intersection(*others)


def doubt_note(pair: Pair, said: frozenset[str]) -> str:
    """Its doubts in few words, less those that are said of all."""
    return ", ".join(_SHORT_DOUBTS.get(it, it) for it in doubts(pair) if it not in said)


def pair_tone(pair: Pair) -> Tone:
    tone = verdict_tone(_verdict(pair))
    return "bad" if pair.gate == "fail" else "warn" if tone != "bad" and doubts(pair) else tone


def statement(named: NamedPair) -> str:
    name, text = named[0], words.statement_text(named[1])
    lead = name.removesuffix(named[1].benchmark or "").removesuffix(": ")
    is_named = not named[1].benchmark or named[1].benchmark in text
    return ": ".join(filter(None, (lead if is_named else name, text)))


def comparison_headline(
    comparison: Comparison, summaries: Sequence[TimingSummary] = ()
) -> Headline:
    if comparison.build_only:
        first, *others = build_notes(comparison)
        return Headline("bad" if comparison.exit_code else "neutral", first, others)
    named = named_pairs(words.leading_pairs(comparison))
    pairs, sweep = [pair for _, pair in named], comparison.sweep
    if len({(name, pair.baseline, pair.candidate) for name, pair in named}) == 1:
        text, *notes = dict.fromkeys(map(statement, named))
        if caveats := text.partition("; but ")[2]:
            notes = [it.replace(f"; but {caveats}", ", with the same caveats.") for it in notes]
    elif sweep and sweep.crossovers:
        text, *notes = _crossovers(sweep)
        text, notes = _with_doubts(text, pairs), [*notes[:_MOST_NOTES], *_invalid(named)]
    elif claim := _scaling_claim(comparison.scaling):
        text, notes = _with_doubts(claim, pairs), _invalid(named)
    else:
        text, notes = _summary(named, comparison.geomeans)
        if sweep and len(sweep.contenders) > 1:
            notes.append("No variant was shown to overtake another in this range.")
    if error := comparison.error:  # it says why
        notes = [
            it for it in notes if not error.message.startswith(it.removesuffix(" failed.") + ":")
        ]
    notes += [it for it in _only_mean(comparison.geomeans) if it not in notes and len(pairs) > 1]
    tones = [_tone(pairs, is_crossing=bool(sweep and sweep.crossovers))]
    for note, tone in _comparison_notes(comparison, summaries):
        tones.append(tone)
        notes += [] if any(note.rstrip(".") in said for said in (text, *notes)) else [note]
    tones += ["bad"] if comparison.exit_code else []
    return Headline(worst_tone(tones), text, notes)


def _scaling_claim(scaling: Scaling | None) -> str:
    """Of the most threads, where there is one curve."""
    if scaling is None or len(scaling.curves) != 1:
        return ""
    first, *_, last = scaling.curves[0].points
    if last.speedup_ci is None or "different_answer" in last.caveats:
        return ""
    _, speedup, interval, efficiency, *_ = point_cells(last)
    is_open = last.speedup_ci[0] <= 1 <= last.speedup_ci[1]
    return (
        f"From {first.threads} to {last.threads} threads, the speed-up by "
        f"{scaling.curves[0].metric.replace('_', ' ')} is {speedup} ({interval}), at an "
        f"efficiency of {efficiency}{', so no gain is shown' * is_open}."
    )


def _comparison_notes(
    comparison: Comparison, summaries: Sequence[TimingSummary]
) -> Iterator[tuple[str, Tone]]:
    if comparison.error:
        yield comparison.error.message.partition("\n")[0], "bad"
    elif comparison.stop_reason == "interrupted":
        yield f"It was interrupted after {counted(comparison.rounds, 'round')}.", "warn"
    if weak := weak_check(summaries):
        yield f"The answer check is weak: {weak.rstrip('.')}.", "warn"
    if gate := words.gate_text(comparison):
        yield _gate_note(gate)
    if unjudged := comparison.unjudged_benchmarks:
        yield (
            "" if "not judged" in (gate or "") else f"Not judged: {unjudged_text(unjudged)}.",
            "warn",
        )
    if any(pair.ratio for pair in comparison.comparisons):
        yield from ((note, "neutral") for note in scaling_notes(comparison.scaling))
    if (drift := comparison.criteria.drift) is not None:
        note = f"These runs were not interleaved, so times allow for a drift of {drift * 100:g}%."
        yield note, "neutral"


def suite_headline(suite: Suite) -> Headline:
    named = suite_pairs(suite)
    is_whole = all(member.status == "ok" for member in suite.members)
    text = f"{suite_words.headline(suite)}."
    notes: list[str] = []
    tones: list[Tone] = ["bad"] if suite.exit_code else []
    if named:
        summary, notes = _summary(named, suite.geomeans)
        count = counted(len(suite.members), "benchmark")
        is_plain = is_whole and not suite.selection.shard
        text = f"{count}, with {summary}" if is_plain else f"{text} {summary}"
        tones.append(_tone([pair for _, pair in named]))
    if not is_whole and suite.status != "planned":
        tones.append("warn")
    facts = list(suite_words.suite_facts(suite))
    if suite.time_geomean:
        notes.append(f"Geometric mean: {[it for label, it in facts if label == 'geomean'][-1]}.")
    for note, tone in (_gate_note(fact) for label, fact in facts if label == "gate"):
        notes.append(note)
        tones.append(tone)
    return Headline(worst_tone(tones), text, notes)


def _gate_note(gate: str) -> tuple[str, Tone]:
    tones: dict[str, Tone] = {"passed": "good", "undecided": "warn"}
    return f"Gate {gate}.", tones.get(gate.partition(":")[0], "bad")


def _tone(pairs: Sequence[Pair], is_crossing: bool = False) -> Tone:
    """On either side of a crossover one of the two is slower, which is the finding."""
    tones = [
        "neutral" if is_crossing and pair.verdict != "invalid" and not doubts(pair) else tone
        for pair in pairs
        for tone in [pair_tone(pair)]
    ]
    if is_crossing and any(pair.has_different_answer for pair in pairs):
        tones.append("warn")
    return worst_tone(tones)


def _summary(named: Sequence[NamedPair], means: Sequence[Geomean]) -> tuple[str, list[str]]:
    """Counts the verdicts. Its notes are the largest change each way, and what has no verdict."""
    pairs = [pair for _, pair in named]
    metrics = " and ".join(dict.fromkeys(map(metric_text, pairs)))
    counts = Counter(map(words.verdict_text, sorted(pairs, key=worst_first)))
    tally = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
    text = _with_doubts(f"{counted(len(pairs), 'comparison')} by {metrics}: {tally}.", pairs)
    notes = _only_mean(means) if len(pairs) > 1 else []
    for verdict, label, pick in (("slower", "loss", max), ("faster", "gain", min)):
        if found := [it for it in named if _verdict(it[1]) == verdict]:
            lead = f"Largest {label}: " * (len(found) > 1)
            largest = pick(found, key=lambda it: loss(it[1]))
            notes.append(lead + (_briefly(largest, pairs) if largest[0] else statement(largest)))
    return text, [*notes, *_invalid(named)]


def _only_mean(means: Sequence[Geomean]) -> list[str]:
    """Several stand in the table instead."""
    return [f"Geometric mean {words.geomean_text(mean)}." for mean in means if len(means) == 1]


def _briefly(named: NamedPair, pairs: Sequence[Pair]) -> str:
    """Of one benchmark among many."""
    name, pair = named
    sides = {(it.baseline, it.candidate) for it in pairs}
    names = concise(it for both in sides for it in both).of
    which = f" with {names[pair.candidate]} against {names[pair.baseline]}" * (len(sides) > 1)
    by = f" by {metric_text(pair)}" * (len({it.metric for it in pairs}) > 1)
    within = "; ".join(
        filter(None, (words.interval_text(pair), doubt_note(pair, shared_doubts(pairs))))
    )
    figures = f"at a ratio of {words.ratio_text(pair)} ({within})"
    return f"{name} is {words.verdict_text(pair)}{which}{by}, {figures}."


def _crossovers(sweep: Sweep) -> Iterator[str]:
    names = concise(sweep.contenders).of
    for it in sweep.crossovers:
        winner, loser = (names.get(name, name) for name in (it.winner, it.loser))
        yield words.crossover_text(replace(it, winner=winner, loser=loser), sweep.axis)


def _invalid(named: Sequence[NamedPair]) -> list[str]:
    found = list(dict.fromkeys(statement(it) for it in named if it[1].verdict == "invalid"))
    more = len(found) - _MOST_NOTES
    return found[:_MOST_NOTES] + [f"{more:,} more are invalid for other reasons."] * (more > 0)


def _with_doubts(text: str, pairs: Sequence[Pair]) -> str:
    counts = Counter(doubt for pair in pairs for doubt in doubts(pair))
    if words.DIFFERENT_ANSWER not in text:
        counts += Counter("the answers differed" for pair in pairs if pair.has_different_answer)
    counts += Counter(
        "there were too few rounds for an interval"
        for pair in pairs
        if pair.verdict == "inconclusive" and pair.ratio_ci is None
    )
    found = (
        doubt if count == len(pairs) else f"{doubt} in {count:,} of {len(pairs):,}"
        for doubt, count in counts.items()
    )
    return f"{text[:-1]}; but {', and '.join(found)}." if counts else text


def metric_text(pair: Pair) -> str:
    return pair.metric.replace("_", " ") + " (self-reported)" * pair.self_reported

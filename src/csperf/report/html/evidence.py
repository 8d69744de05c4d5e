"""How far a result can be trusted: its answer, its device, its code layouts and its noise."""

import math
from collections.abc import Iterable, Sequence
from statistics import median

from csperf.model.comparison import Comparison, Pair
from csperf.model.layouts import OFFSETS
from csperf.model.metrics import is_exact
from csperf.model.record import Notice
from csperf.model.summary import TimingSummary
from csperf.model.text import counted, first_few
from csperf.model.trace import PROVEN, ProofOutcome
from csperf.report import comparison_words as words
from csperf.report.html.parts import Evidence, Tone
from csperf.report.layout_words import layouts_text

EXACT = Evidence("Noise", "neutral", "none", "the metric is exact")
_NARROW = 0.05
_NOISE_WORDS = {
    "busy_machine": "the machine was busy",
    "drift": "times drifted",
    "two_modes": "times fall into two groups",
    "high_spread": "times vary widely",
    "not_level": "the warm-up did not level",
    "power_saving": "the CPU saves power",
    "near_launch_cost": "times are close to an empty launch's",
}


def comparison_evidence(
    comparison: Comparison, summaries: Sequence[TimingSummary]
) -> list[Evidence]:
    if comparison.build_only:
        return []
    pairs = words.leading_pairs(comparison)
    is_warned_of = any(warning.code == "outputs_differ" for warning in comparison.warnings)
    is_error = any(it.output.enforced and it.output_parity == "mismatch" for it in pairs)
    detail = "" if is_warned_of and not is_error else words.output_text(comparison)
    return [
        answer_evidence(pairs, summaries, detail),
        device_evidence([variant.proof for variant in comparison.variants], summaries),
        *ratio_evidence(pairs, comparison.warnings, words.ending_text(comparison)),
    ]


def ratio_evidence(
    pairs: Sequence[Pair], warnings: Iterable[Notice], rounds: str = ""
) -> list[Evidence]:
    """Of layouts and of noise, which say nothing where there is no ratio."""
    judged = [pair for pair in pairs if pair.ratio is not None]
    if judged and all(is_exact(pair.metric, pair.unit) for pair in judged):
        return [EXACT]
    return [_layouts(judged), _noise(judged, warnings, rounds)] if judged else []


def some(count: int, total: int) -> str:
    """Nothing, where it is true of all."""
    return f" in {count:,} of {total:,}" * (count < total)


def weak_check(summaries: Sequence[TimingSummary]) -> str | None:
    """Why a match with the reference proves little."""
    return next((it.answer.caveat for it in summaries if it.answer and it.answer.caveat), None)


def answer_evidence(
    pairs: Sequence[Pair], summaries: Sequence[TimingSummary], detail: str = ""
) -> Evidence:
    """`detail` may start with the outcome, which the finding says."""
    for outcome in ("match, ", "match", "unchecked; "):
        detail = detail.removeprefix(outcome)
    if wrong := [pair for pair in pairs if pair.output_parity == "mismatch"]:
        tone: Tone = "bad" if any(pair.output.enforced for pair in wrong) else "warn"
        return Evidence("Answer", tone, f"differs{some(len(wrong), len(pairs))}", detail)
    if unchecked := sum(pair.output_parity == "unchecked" for pair in pairs):
        return Evidence("Answer", "warn", f"not checked{some(unchecked, len(pairs))}", detail)
    if weak_check(summaries):
        return Evidence("Answer", "warn", "weakly checked", detail)
    return Evidence("Answer", "good", "outputs match", detail)


def device_evidence(
    outcomes: Sequence[ProofOutcome], summaries: Sequence[TimingSummary]
) -> Evidence:
    claimed = [outcome for outcome in outcomes if outcome != "not_applicable"]
    if not claimed:
        return Evidence("Device", "neutral", "none claimed")
    if unproven := sum(outcome not in PROVEN for outcome in claimed):
        proofs = (it.proof for it in summaries if it.proof.outcome in claimed)
        why = next((proof.statement for proof in proofs if proof.outcome not in PROVEN), "")
        return Evidence("Device", "bad", f"not proven{some(unproven, len(outcomes))}", why)
    names = first_few(filter(None, (it.proof.device_name for it in summaries)))
    if on_cpu := claimed.count("cpu_device"):
        finding = f"a CPU device, not a GPU{some(on_cpu, len(outcomes))}"
        return Evidence("Device", "neutral", finding, names and f"proven on {names}")
    return Evidence("Device", "good", f"proven on a GPU{some(len(claimed), len(outcomes))}", names)


def _layouts(judged: Sequence[Pair]) -> Evidence:
    counts = [pair.layouts.count if pair.layouts else 1 for pair in judged]
    is_doubted = any(pair.layouts and pair.layouts.note for pair in judged)
    least, most = min(counts), max(counts)
    finding = f"over {most} layouts" if least == most else f"over {least} to {most} layouts"
    if most == 1:
        finding = "not varied"
    tone: Tone = "warn" if is_doubted else "good" if least >= OFFSETS else "neutral"
    return Evidence("Layouts", tone, finding, layouts_text(judged[0]) if len(judged) == 1 else "")


def noise_words(warnings: Iterable[Notice]) -> list[str]:
    codes = {warning.code for warning in warnings}
    return [text for code, text in _NOISE_WORDS.items() if code in codes]


def margin_text(margins: Sequence[float]) -> str:
    """Of intervals, each as a share of its estimate."""
    middle = median(margins)
    shown = f"±{middle:.1%}" if middle < 0.1 else f"±{middle:.0%}"
    return f"typically {shown}" if len(margins) > 1 else shown


def _noise(judged: Sequence[Pair], warnings: Iterable[Notice], rounds: str) -> Evidence:
    if not rounds:
        least, most = (end(pair.rounds for pair in judged) for end in (min, max))
        rounds = f"{least:,} to " * (least < most) + counted(most, "round")
    is_interleaved = all(pair.interleaved for pair in judged)
    rounds = rounds.replace(" round", " interleaved round", 1) if is_interleaved else ""
    noisy = noise_words(warnings)
    detail = "; ".join((rounds or "not interleaved", *noisy))
    if open_ended := sum(p.ratio_ci is None and p.verdict == "inconclusive" for p in judged):
        return Evidence("Noise", "warn", f"no interval{some(open_ended, len(judged))}", detail)
    intervals = (pair.ratio_ci for pair in judged if pair.ratio_ci)
    if not (margins := [math.sqrt(high / low) - 1 for low, high in intervals if low < high]):
        return Evidence("Noise", "neutral", "no spread", detail)
    is_settled = max(margins) <= _NARROW and all(p.verdict != "inconclusive" for p in judged)
    tone: Tone = "warn" if noisy or not is_interleaved else "good" if is_settled else "neutral"
    return Evidence("Noise", tone, margin_text(margins), detail)

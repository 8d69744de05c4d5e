"""What the report shows of one run on its own."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from csperf.analysis.caveats import launch_caveats
from csperf.model.errors import WrongAnswerError
from csperf.model.metrics import DEVICE_TIME, HOST_TIME
from csperf.model.text import counted, shown_value
from csperf.model.trace import PROVEN
from csperf.report.export_figures import MetricFigures
from csperf.report.html import evidence
from csperf.report.html.parts import Evidence, Headline, Tone, worst_tone
from csperf.report.html.run_details import (
    RunDetails,
    interval_of,
    judged_figures,
    metric_label,
    run_details,
    standing_text,
    status_text,
)
from csperf.store.saved import SavedRun

_STATUS_TONES: dict[str, Tone] = {
    **dict.fromkeys(("ok", "planned", "built"), "neutral"),
    **dict.fromkeys(("interrupted", "unverified", "different answer"), "warn"),
}
# With these warnings one median and its interval mislead.
_AGAINST_THE_MEDIAN = ("drift", "two_modes")
_STATUS_WORDS = {
    "planned": "It was only planned, and nothing ran.",
    "built": "It was only built, and nothing ran.",
    "build_failed": "It did not build.",
    "failed": "It failed.",
    "timeout": "It ran past the time limit.",
    "interrupted": "It was interrupted.",
    "unverified": "There is no proof that it ran on a device.",
}


@dataclass(frozen=True)
class RunView:
    headline: Headline
    evidence: Sequence[Evidence]
    details: RunDetails


def run_view(saved: SavedRun) -> RunView:
    return RunView(run_headline(saved), runs_evidence([saved]), run_details(saved.name, saved))


def status_tone(saved: SavedRun) -> Tone:
    return _STATUS_TONES.get(status_text(saved), "bad")


def run_doubts(saved: SavedRun) -> list[str]:
    """What its figures must not be quoted without."""
    found = [text for _, text in launch_caveats("it", saved.run.launches)]
    if partial := [it.metric.name for it in judged_figures(saved) if not it.is_complete]:
        found.append(f"only some trials gave {', '.join(partial)}")
    if saved.summary.proof.refused:
        found.append("some kernel launches were refused")
    return found


def run_headline(saved: SavedRun) -> Headline:
    run, figures = saved.run, judged_figures(saved)
    claims = [_claim(saved, it) for it in figures]
    if flaw := standing_text(saved) or _STATUS_WORDS.get(run.status):
        error = [run.error.message.partition("\n")[0]] if run.error else []
        kept = [f"Before that: {claims[0]}."] if claims and run.error else []
        if run.status == "unverified":
            error, kept = [], [f"{claim}." for claim in claims[:1]]
        return Headline(status_tone(saved), flaw, [*error, *kept])
    if not claims:
        return Headline("warn", "It has no times.")
    text, *others = claims
    if run.proof.outcome in PROVEN:
        text += ", on a GPU" if run.proof.outcome == "gpu" else ", on a CPU device, not a GPU"
    misleading = (it for it in saved.summary.warnings if it.code in _AGAINST_THE_MEDIAN)
    doubts = ", and ".join((*run_doubts(saved), *evidence.noise_words(misleading)))
    is_noisy = evidence.noise_words(saved.summary.warnings) or _lacks_interval(figures[0])
    return Headline(
        "warn" if doubts or is_noisy else "neutral",
        f"{text}; but {doubts}." if doubts else f"{text}.",
        [f"{claim}." for claim in others[:1] if run.proof.outcome in PROVEN],
    )


def _lacks_interval(found: MetricFigures) -> bool:
    return found.interval is None and not found.metric.exact


def _claim(saved: SavedRun, found: MetricFigures) -> str:
    value, label = shown_value(found.typical, found.metric.unit), metric_label(saved, found)
    interval = interval_of(found, " to ") or "no interval"
    kind = "Median" if found.median is not None else "Mean"
    per_call = " per call" * bool(saved.run.function)
    if found.metric.name == HOST_TIME.name and saved.run.harness:
        count = counted(len(saved.run.harness.measured), "benchmark")
        return f"{kind} {value} per iteration ({interval}), as the geometric mean of {count}"
    if found.metric.exact:
        return f"The {label} is {value}"
    if found.metric.name == HOST_TIME.name:
        return f"{kind} {value}{per_call} by the {label} ({interval})"
    if found.metric.name == DEVICE_TIME.name:
        clock = label.partition(",")[0]
        return f"{kind} {value} in kernels{per_call} by the {clock} ({interval})"
    return f"{kind} {label}: {value} ({interval})"


def runs_evidence(runs: Sequence[SavedRun]) -> list[Evidence]:
    """Of runs that were not set against each other. Empty if none was measured."""
    if not (measured := [saved for saved in runs if judged_figures(saved)]):
        return []
    summaries = [saved.summary for saved in measured]
    device = evidence.device_evidence([it.proof.outcome for it in summaries], summaries)
    layouts = min(len({x.layout or 0 for x in saved.run.launches}) for saved in measured)
    return [
        _answer(measured),
        device,
        Evidence("Layouts", "neutral", f"over {layouts} layouts" if layouts > 1 else "not varied"),
        _noise(measured),
    ]


def _checks(saved: SavedRun) -> Iterator[tuple[Tone, str, str]]:
    answer, expected = saved.summary.answer, saved.run.plan.expect
    if saved.exclusion and saved.exclusion.flaw == "mismatch":
        yield status_tone(saved), "does not stand", ""
    if saved.run.error and saved.run.error.code == WrongAnswerError.code:
        yield "bad", "wrong", ""
    if answer and answer.outcome == "match" and not saved.run.error:
        yield (
            ("warn", "weakly checked", answer.detail)
            if answer.caveat
            else ("good", "", answer.detail)
        )
    if expected and saved.run.status == "ok":
        yield "good", "", f"as in {expected.file}, in every launch"
    yield "neutral", "not checked", answer.detail if answer else ""


def _answer(runs: Sequence[SavedRun]) -> Evidence:
    checks = [next(_checks(saved)) for saved in runs]
    worst = worst_tone(tone for tone, _, _ in checks)
    (_, finding, detail), *others = (check for check in checks if check[0] == worst)
    finding = (finding or "checked") + evidence.some(len(others) + 1, len(runs))
    return Evidence("Answer", worst, finding, detail * (len(runs) == 1))


def _noise(runs: Sequence[SavedRun]) -> Evidence:
    figures = [judged_figures(saved)[0] for saved in runs]
    noisy = evidence.noise_words(it for saved in runs for it in saved.summary.warnings)
    counts = sorted({it.count for it in figures if it.count})
    trials = [f"{counts[0]:,} to " * (len(counts) > 1) + counted(n, "trial") for n in counts[-1:]]
    detail = "; ".join((*trials, *noisy))
    if missing := sum(map(_lacks_interval, figures)):
        return Evidence("Noise", "warn", f"no interval{evidence.some(missing, len(runs))}", detail)
    if all(it.metric.exact for it in figures):
        return evidence.EXACT
    margins = [
        (it.interval[1] - it.interval[0]) / 2 / abs(it.typical or 1)
        for it in figures
        if it.interval
    ]
    return Evidence("Noise", "warn" if noisy else "neutral", evidence.margin_text(margins), detail)

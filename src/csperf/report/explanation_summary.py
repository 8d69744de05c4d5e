"""The functions that --explain names: for a terminal, and as the cells and notes of any report."""

from collections.abc import Iterator, Sequence

from csperf.model.comparison import Comparison, Pair
from csperf.model.explanation import FunctionChange
from csperf.model.kernel_names import without_signature
from csperf.model.text import counted, duration, signed_duration
from csperf.report.layout import bold, dim, wrapped
from csperf.report.names import named_table

MOST_ROWS = 8
_ROUNDING_MS = 1e-9
_SOURCES = {
    "perf_event": "sampled with perf_event_open",
    "ptrace": "sampled with ptrace, since perf_event_open is denied",
    "python": "sampled in fresh Python processes",
}


def explained_pairs(comparison: Comparison) -> list[Pair]:
    """Less those with nothing to say: a second metric, or one of a harness's many benchmarks."""
    pairs = [pair for pair in comparison.all_pairs() if pair.explanation]
    sampled = {(it.baseline, it.candidate) for it in pairs if source_text(it) and not it.benchmark}
    telling = [
        pair
        for pair in pairs
        if source_text(pair) or (pair.baseline, pair.candidate) not in sampled
        if not pair.benchmark or pair.functions or pair.verdict in ("faster", "slower")
    ]
    return telling or pairs[:1]


def title_of(pair: Pair) -> str:
    inside = f", in {pair.benchmark}" if pair.benchmark else ""
    return f"{pair.candidate} against {pair.baseline}{inside}, by {pair.metric.replace('_', ' ')}"


def function_rows(pair: Pair, most: int = MOST_ROWS) -> list[list[str]]:
    """The heading, the largest changes, the rest and the whole. Nothing if none is named."""
    whole, shown = pair.explanation, pair.functions[:most]
    if not (shown and whole and whole.baseline_ms is not None and whole.candidate_ms is not None):
        return []
    before = whole.baseline_ms - sum(change.baseline_ms for change in shown)
    after = whole.candidate_ms - sum(change.candidate_ms for change in shown)
    rest = round(after - before, 9) + 0.0  # or an error of rounding would show as -0.00 ns
    noun = "kernel" if whole.sampler == "trace" else "function"
    return [
        [noun, "baseline", "candidate", "change", "interval"],
        *map(_row, shown),
        ["(the rest)", _time(before), _time(after), signed_duration(rest), ""],
        ["(in all)", *_figures(whole.baseline_ms, whole.candidate_ms), ""],
    ]


def function_notes(pair: Pair, most: int = MOST_ROWS) -> list[str]:
    """The statement comes first."""
    if (explanation := pair.explanation) is None:
        return []
    notes = [explanation.statement, *explanation.notes]
    others = pair.functions[1:most]
    for caller in filter(None, dict.fromkeys(change.caller for change in others)):
        names = [without_signature(change.name) for change in others if change.caller == caller]
        notes.append(f"Mostly under {without_signature(caller)}: {', '.join(names)}.")
    if (more := len(pair.functions) - most) > 0:
        notes.append(f"The rest holds {counted(more, 'smaller change')}, which --json lists.")
    return notes


def source_text(pair: Pair) -> str:
    explanation = pair.explanation
    if explanation is None or explanation.sampler is None:
        return ""
    rounds = counted(explanation.rounds, "round")
    if explanation.sampler == "trace":
        return f"Own time of each kernel; {rounds} traced."
    return f"Own time, without callees; {rounds} {_SOURCES[explanation.sampler]}."


def function_lines(pair: Pair) -> list[str]:
    """For a terminal."""
    rows = function_rows(pair)
    lines = [*named_table(rows, are_symbols=True), ""] if rows else []
    lines += (line for note in function_notes(pair) for line in wrapped(note, "  "))
    return lines + [dim(line) for line in wrapped(source_text(pair), "  ") if line.strip()]


def explanation_lines(comparison: Comparison) -> list[str]:
    return [line for section in _sections(explained_pairs(comparison)) for line in ("", *section)][
        1:
    ]


def _sections(pairs: Sequence[Pair]) -> Iterator[list[str]]:
    for pair in pairs:
        has_title = len(pairs) > 1 or pair.benchmark
        title = map(bold, wrapped(title_of(pair), "  ")) if has_title else ()
        yield [*title, *function_lines(pair)]


def _row(change: FunctionChange) -> list[str]:
    low, high = map(signed_duration, change.change_ci_ms)
    (number, unit), high_unit = low.split(), high.split()[1]
    interval = f"{number if unit == high_unit else low} to {high}"
    return [change.name, *_figures(change.baseline_ms, change.candidate_ms), interval]


def _figures(before_ms: float, after_ms: float) -> list[str]:
    return [_time(before_ms), _time(after_ms), signed_duration(after_ms - before_ms)]


def _time(milliseconds: float) -> str:
    return duration(milliseconds) if milliseconds > _ROUNDING_MS else "0"

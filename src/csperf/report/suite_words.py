"""The tables and phrases that every form of a suite's summary shares. A first row is a heading."""

from collections import Counter
from collections.abc import Iterator

from csperf.analysis.caveats import CAVEAT_WORDS
from csperf.model.errors import ExitCode
from csperf.model.metrics import HOST_TIME
from csperf.model.suite import Member, Suite
from csperf.model.text import counted, duration, first_few, shown_value
from csperf.report.comparison_words import (
    DIFFERENT_ANSWER,
    gate_caveat,
    geomean_text,
    interval_text,
    launch_counts_text,
    ratio_text,
    verdict_text,
)
from csperf.report.explanation_summary import title_of
from csperf.report.layout_words import layout_notes
from csperf.report.scaling_words import curve_text, curve_title, scaling_notes


def headline(suite: Suite) -> str:
    counts = Counter(map(_status_text, suite.members))
    shard = "shard {}/{}, ".format(*suite.selection.shard) if suite.selection.shard else ""
    statuses = ", ".join(f"{count:,} {status}" for status, count in counts.items())
    return f"{shard}{counted(len(suite.members), 'benchmark')}: {statuses or 'nothing to do'}"


def _status_text(member: Member) -> str:
    return DIFFERENT_ANSWER if member.has_different_answer else member.status.replace("_", " ")


def member_line(member: Member) -> str:
    """For the progress log, where `ok` would hide a regression."""
    verdicts = dict.fromkeys(
        verdict_text(pair) for pair in member.comparisons if member.status == "ok"
    )
    return f"{member.name}: {', '.join(verdicts) or member.status.replace('_', ' ')}"


def verdict_rows(suite: Suite) -> list[list[str]]:
    rows = [
        [
            ": ".join(filter(None, (member.name, pair.benchmark))),
            pair.baseline,
            pair.candidate,
            pair.metric.replace("_", " ") + " (self-reported)" * pair.self_reported,
            *(shown_value(v, pair.unit) for v in (pair.baseline_median, pair.candidate_median)),
            ratio_text(pair),
            interval_text(pair),
            verdict_text(pair),
        ]
        for member in suite.members
        if member.is_finished
        for pair in member.comparisons
    ]
    heading = "benchmark baseline candidate metric before after ratio interval verdict"
    return [heading.split(), *rows] if rows else []


def run_rows(suite: Suite) -> list[list[str]]:
    """All members that have no verdict."""
    rows = []
    for member in (m for m in suite.members if not (m.comparisons and m.is_finished)):
        is_shown = member.is_finished and member.exit_code != ExitCode.OUTPUTS_DIFFER
        times = (member.median_ms, member.device_median_ms) if is_shown else (None, None)
        host, device = (shown_value(ms, "ms") for ms in times)
        interval = " - ".join(map(duration, member.median_ci_ms or ())) if host else ""
        device += " (CPU)" * (member.proof == "cpu_device" and bool(device))
        declared = "; ".join(
            f"{metric.name} {shown_value(metric.median, metric.unit)}"
            for metric in member.metrics
            if metric.median is not None and is_shown
        )
        status = member.status.replace("_", " ")
        rows.append([member.name, status, host, interval, device, declared])
    heading = ["benchmark", "status", HOST_TIME.label, "95% interval", "device clock", "metric"]
    kept = [at for at in range(len(heading)) if any(row[at] for row in rows)]
    return [[row[at] for at in kept] for row in (heading, *rows)] if rows else []


def suite_facts(suite: Suite) -> Iterator[tuple[str, str]]:
    yield from (("geomean", geomean_text(mean)) for mean in suite.geomeans)
    if mean := suite.time_geomean:
        interval = " - ".join(map(duration, mean.median_ci_ms or ())) or "no interval"
        yield (
            "geomean",
            f"{duration(mean.median_ms)} ({interval}) by the host clock, "
            f"of {counted(mean.count, 'plain run')}",
        )
    if any(member.comparisons for member in suite.members):
        yield "confidence", f"{suite.confidence * 100:g}% for all the ratios' intervals together"
    finished = [member for member in suite.members if member.is_finished]
    for caveat, words in CAVEAT_WORDS.items():
        if names := first_few(
            m.name for m in finished for p in m.comparisons if caveat in p.caveats
        ):
            yield "caveat", f"{words} in {names}"
    for member in finished:
        for note in layout_notes(member.comparisons):
            yield "layouts", f"in {member.name}, {note}"
        for pair in (it for it in member.comparisons if it.verdict in ("faster", "slower")):
            if pair.explanation:
                yield (
                    "functions",
                    f"in {member.name}, {title_of(pair)}. {pair.explanation.statement}",
                )
        if launches := launch_counts_text(member.comparisons):
            yield "launches", f"per trial of {member.name}, {launches}"
        for curve in member.scaling.curves if member.scaling else ():
            yield "speed-up", f"in {member.name}, {curve_title(curve)}, {curve_text(curve)}"
    for note in dict.fromkeys(note for it in finished for note in scaling_notes(it.scaling)):
        yield "threads", note
    if gate := _gate_text(suite):
        yield "gate", gate
    if len(nodes := Counter(m.node for m in suite.members if m.node)) > 1:
        yield "nodes", ", ".join(f"{node} ({count})" for node, count in nodes.most_common())


def _gate_text(suite: Suite) -> str | None:
    gates = {m.name: {pair.gate for pair in m.comparisons} for m in suite.members if m.is_finished}
    if not suite.selection.fail_above and not any(found - {None} for found in gates.values()):
        return None
    if failed := [name for name, found in gates.items() if "fail" in found]:
        return f"failed: over the limit in {first_few(failed)}"
    if unjudged := [m.name for m in suite.members if m.error or not m.is_finished]:
        return f"not passed: there is no result for {first_few(unjudged)}"
    if undecided := [name for name, found in gates.items() if "undecided" in found]:
        return f"undecided: the limit may be passed in {first_few(undecided)}"
    caveat = gate_caveat(pair for member in suite.members for pair in member.comparisons)
    return f"passed: nothing is over the limit{caveat}"

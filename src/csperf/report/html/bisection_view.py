"""What the report shows of a bisection."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from csperf.analysis.bisection.graph import CommitGraph
from csperf.model.bisection import Bisection, short
from csperf.model.text import counted
from csperf.report import bisection_words as words
from csperf.report.html import drawing
from csperf.report.html.drawing import Plot, Scale
from csperf.report.html.evidence import answer_evidence
from csperf.report.html.frame import Section
from csperf.report.html.headlines import doubts
from csperf.report.html.notebook_output import NotebookOutput
from csperf.report.html.parts import Evidence, Facts, Headline, Tone, WarningGroup, grouped_warnings
from csperf.report.html.tables import Cell, Table

_SERIES = {"good": 0, "bad": 1}


@dataclass(frozen=True)
class BisectionView:
    headline: Headline
    evidence: Sequence[Evidence]
    facts: Facts
    commands: Facts
    culprits: Table | None
    chart: Plot | None
    warnings: Sequence[WarningGroup]
    steps: Table | None
    races: Table | None
    details: Facts


def bisection_section(bisection: Bisection) -> Section:
    return Section("bisection.html.jinja", _view(bisection))


def _view(bisection: Bisection) -> BisectionView:
    culprits = words.culprit_rows(bisection)
    return BisectionView(
        bisection_headline(bisection),
        list(_evidence(bisection)),
        list(words.culprit_facts(bisection)),
        list(words.next_commands(bisection)),
        Table.of(culprits, left=2).without_empty_columns() if culprits else None,
        level_chart(bisection),
        grouped_warnings(("", warning) for warning in bisection.warnings),
        _steps(bisection),
        _races(bisection),
        [("range", words.extent_text(bisection)), *words.search_facts(bisection)],
    )


def bisection_headline(bisection: Bisection) -> Headline:
    tone: Tone = "neutral" if bisection.finding == "no_change" else "warn"
    if bisection.status == "failed" or (bisection.first_bad and not bisection.improvement):
        tone = "bad"
    elif bisection.first_bad and not doubts(bisection.culprits[0].comparison):
        tone = "good"
    error = bisection.error if bisection.status == "failed" else None
    return Headline(tone, bisection.statement, error.message.splitlines() if error else ())


def bisection_html(bisection: Bisection) -> str:
    """For a notebook."""
    view = _view(bisection)
    table = view.culprits or view.steps
    return NotebookOutput(
        title=f"{bisection.name} ({words.extent_text(bisection)})",
        headline=view.headline,
        evidence=view.evidence,
        tables=[("", table)] if table else [],
        facts=[*view.facts, *words.function_facts(bisection), *view.commands],
        charts=[view.chart] if view.chart else [],
        warnings=view.warnings,
    ).html()


def level_chart(bisection: Bisection) -> Plot | None:
    """Of the commits on the line between the ends. Those of merged branches have no place on it."""
    if not (bisection.ends and bisection.ends.ratio and bisection.steps):
        return None
    line = CommitGraph(bisection.commits).line(bisection.start, bisection.bad)
    places = {commit: at for at, commit in enumerate(line)}
    levels = {bisection.start: 1.0, bisection.bad: bisection.ends.ratio}
    outcomes = {bisection.start: "good", bisection.bad: "bad"}
    for step in bisection.steps:
        if step.ratio and step.remaining_ratio and {step.low, step.high} <= levels.keys():
            ways = levels[step.low] * step.ratio, levels[step.high] / step.remaining_ratio
            levels[step.commit], outcomes[step.commit] = math.sqrt(math.prod(ways)), step.outcome
    shown = sorted(levels.keys() & places.keys(), key=places.__getitem__)
    x = Scale(f"commits after {short(bisection.start)}", -0.5, len(line) - 0.5, whole=True)
    y = Scale.around(f"{bisection.objective.label}, over the first", map(levels.__getitem__, shown))
    points = {commit: (places[commit], levels[commit]) for commit in shown}
    marks = [drawing.line(x, y, points.values(), drawing.MUTED, faint=True)]
    for outcome, series in _SERIES.items():
        own = [commit for commit in shown if outcomes[commit] == outcome]
        tips = [f"{words.commit_text(bisection.commit(it))}: {levels[it]:.3f}" for it in own]
        marks.append(drawing.dots(x, y, map(points.__getitem__, own), series, tips))
    legend = [(series, f"judged {outcome}") for outcome, series in _SERIES.items()]
    note = "These are the steps' estimates. Only a confirmation makes a claim."
    return Plot("The probed commits", x, y, marks, legend, note)


def _evidence(bisection: Bisection) -> Iterator[Evidence]:
    if (ends := bisection.ends) is None:
        return
    is_open = ends.verdict == "inconclusive"
    yield Evidence("Ends", "warn" if is_open else "neutral", ends.verdict, words.change_text(ends))
    if bisection.steps:
        skipped = sum(step.outcome == "skipped" for step in bisection.steps)
        found = counted(len(bisection.steps), "step")
        yield Evidence("Search", "neutral", found, f"{skipped} skipped" * bool(skipped))
    if bisection.leading:
        pair = bisection.leading.comparison
        tone: Tone = "good" if bisection.first_bad and not doubts(pair) else "warn"
        rounds = counted(pair.rounds, "fresh round")
        yield Evidence("Confirmation", tone, rounds, words.change_text(pair))
        yield answer_evidence([pair], [], pair.output.detail or "")


def _steps(bisection: Bisection) -> Table | None:
    if not bisection.steps:
        return None
    heading, *rows = words.step_rows(bisection)
    cells: list[list[str | Cell]] = [
        [
            Cell(name, note=bisection.commit(step.commit).subject),
            Cell(outcome, note="overturned" if step.overturned else words.skip_reason(step)),
            *figures,
        ]
        for step, (name, outcome, *figures) in zip(bisection.steps, rows, strict=True)
    ]
    note = "The ratios are from the range's good end to the commit, and from it to the bad end."
    return Table.of([heading, *cells], left=2, note=note)


def _races(bisection: Bisection) -> Table | None:
    rows = [[race.folder, words.race_result(race)] for race in bisection.races]
    return Table.of([["folder", "result"], *rows], left=2) if rows else None

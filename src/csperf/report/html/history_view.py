"""The page of a history: what changed, and then each series."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from statistics import median

from csperf.analysis.history import wording
from csperf.analysis.history.wording import SHORT_HASH, day, percent, share
from csperf.model.history import Change, History, Point, Series
from csperf.model.text import counted, shown_value
from csperf.report import history_words as words
from csperf.report.history_summary import series_rows
from csperf.report.html.drawing import Plot
from csperf.report.html.frame import Section, render_page
from csperf.report.html.history_chart import series_chart
from csperf.report.html.notebook_output import NotebookOutput
from csperf.report.html.parts import Evidence, Headline, Tone, WarningGroup, grouped_warnings
from csperf.report.html.tables import Cell, Table

# From a point's source to the addresses of that, and of its document if it is a folder.
Linker = Callable[[str], tuple[str, str]]

# All series share these, so that the page stays small enough to open.
_MOST_ROWS, _MOST_TIPS = 4000, 12000
_FEWEST_ROWS, _FEWEST_TIPS = 10, 50
_MOST_UNFOLDED, _MOST_CHANGES_UNFOLDED, _MOST_MARKS = 6, 8, 50
_SPARKLINE = 20


@dataclass(frozen=True)
class _SeriesView:
    anchor: str
    title: str
    note: str
    is_open: bool
    chart: Plot | None
    changes: Sequence[Change]
    facts: Sequence[tuple[str, str]]
    marks: Table | None
    points: Table


@dataclass(frozen=True)
class _HistoryView:
    headline: Headline
    evidence: Sequence[Evidence]
    changes: Table | None
    more_changes: Table | None
    warnings: Sequence[WarningGroup]
    overview: Table | None
    series: Sequence[_SeriesView]


def history_page(history: History, link: Linker) -> str:
    names, ranked = words.titles(history), words.ranked_changes(history)
    rows = [
        _change_row(names[at], at, history.series[at], it, is_confirmed)
        for at, it, is_confirmed in ranked
    ]
    heading = ["series", "change", "95% interval", "when", "commits", "changed too"]
    first, more = (
        Table.of([heading, *part], left=6).without_empty_columns() if part else None
        for part in (rows[:_MOST_CHANGES_UNFOLDED], rows[_MOST_CHANGES_UNFOLDED:])
    )
    view = _HistoryView(
        _headline(history, names),
        list(_evidence(history)),
        first,
        more,
        grouped_warnings(("", warning) for warning in history.warnings),
        _overview(history, names) if len(names) > 1 else None,
        [_series_view(history, at, name, link) for at, name in enumerate(names)],
    )
    title = f"History of {names[0] if len(names) == 1 else f'{len(names):,} series'}"
    section = Section("history.html.jinja", view, styles=("history.css",))
    return render_page(title, [section], words.period(history))


def history_html(history: History) -> str:
    """For a notebook."""
    names = words.titles(history)
    changes = words.ranked_changes(history)[:_MOST_CHANGES_UNFOLDED]
    charts = (
        (name, series_chart(it, _FEWEST_TIPS))
        for name, it in zip(names, history.series, strict=True)
    )
    return NotebookOutput(
        title=words.period(history),
        headline=_headline(history, names),
        evidence=list(_evidence(history)),
        tables=[("", Table.of(series_rows(history, names, _SPARKLINE), left=2))],
        notes=[f"{names[at]}: {change.statement}" for at, change, _ in changes],
        charts=[replace(it, title=name) for name, it in islice(charts, _MOST_UNFOLDED) if it],
        warnings=grouped_warnings(("", warning) for warning in history.warnings),
    ).html()


def _anchor(at: int) -> str:
    return f"series-{at + 1}"


def _headline(history: History, names: Sequence[str]) -> Headline:
    jumps = [it.unconfirmed for it in history.series if it.unconfirmed and it.unconfirmed.recent]
    is_worse = any(c.recent and c.worse for it in history.series for c in it.changes)
    tone: Tone = "bad" if is_worse else "warn" if any(it.worse for it in jumps) else "neutral"
    if history.gate:
        tone = "bad" if history.gate == "fail" else "good" if history.gate == "pass" else "warn"
    counts, change, unjudged = wording.statement_of(history.series)
    is_recent = any(it.recent for it in history.series[0].changes)
    answer, other = (change, counts) if is_recent else (counts, change)
    notes = [*filter(None, [f"{other} {unjudged}".strip()])]
    if any(it.basis == "absolute" for it in history.series if it.changes):
        notes.append("Without ratios from --against, a machine's drift may pass for a change.")
    if jumps:
        notes.append(f"More results must confirm {counted(len(jumps), 'recent jump')}.")
    gate = words.gate_lines(history, names)
    if history.gate == "fail":  # the table of changes gives the reasons
        failed = sum(series.gate == "fail" for series in history.series)
        notes.append(f"Gate {gate[0]}, in {failed:,} of {len(names):,} series.")
    elif gate:
        notes.append(f"Gate {'; '.join(gate)}.")
    return Headline(tone, answer, notes)


def _evidence(history: History) -> Iterator[Evidence]:
    every = history.series
    of_ratios = sum(series.basis == "ratios" for series in every)
    if of_ratios == len(every):
        yield Evidence("Basis", "good", "interleaved ratios", "The machine's drift cancels out.")
    else:
        finding = f"ratios in {of_ratios:,} of {len(every):,}" if of_ratios else "absolute values"
        yield Evidence(
            "Basis", "warn", finding, "The others were not interleaved." * bool(of_ratios)
        )
    if resolutions := [series.resolution for series in every if series.resolution]:
        finding = f"steps from {share(median(resolutions))} show"
        detail = f"In the noisiest series, from {share(max(resolutions))}." * (len(every) > 1)
        yield Evidence("Noise", "neutral", finding, detail)
    else:
        yield Evidence("Noise", "warn", "too few results")
    machines = words.machine_lines(history)
    finding = machines[0] if len(machines) == 1 else f"{len(machines)} kinds"
    yield Evidence("Machine", "neutral", finding, "Each has its own series." * (len(machines) > 1))
    failed = {it.source for series in every for it in series.points if it.value is None}
    if links := max(series.missing_links for series in every):
        detail = f"{counted(len(failed), 'result')} failed." * bool(failed)
        yield Evidence("Gaps", "warn", counted(links, "missing link"), detail)
    elif failed:
        yield Evidence("Gaps", "warn", f"{counted(len(failed), 'result')} failed")
    else:
        yield Evidence("Gaps", "good", "none failed")


def _change_row(
    name: str, at: int, series: Series, change: Change, is_confirmed: bool
) -> list[str | Cell]:
    is_proven = series.basis == "ratios" and not wording.change_caveats(change)
    tone: Tone = "bad" if change.worse else "good" if is_proven else "warn"
    tone = tone if is_confirmed else "warn"
    kind = wording.direction(change.worse, series.unit) if is_confirmed else "unconfirmed"
    until = f"creep until {day(series.points[change.last_index])}" * (change.kind == "creep")
    is_one_commit = change.from_commit and change.from_commit == change.to_commit
    return [
        Cell(name, href=f"#{_anchor(at)}"),
        Cell(percent(change.ratio), tone, kind, order=change.ratio),
        Cell(wording.interval_words(change), order=change.ratio_ci[0]),
        Cell(day(series.points[change.index]), note=until or "recent" * change.recent),
        Cell(wording.commit_range(change), note="the same on both sides" if is_one_commit else ""),
        Cell(
            ", ".join(dict.fromkeys(mark.field for mark in change.marks)),
            title="; ".join(map(wording.mark_words, change.marks)),
        ),
    ]


def _overview(history: History, names: Sequence[str]) -> Table:
    heading, *body = series_rows(history, names, _SPARKLINE)
    rows: list[Sequence[str | Cell]] = [[*heading, "noise"]]
    for at, ((name, *cells), series) in enumerate(zip(body, history.series, strict=True)):
        noise = share(series.noise) if series.noise else ""
        rows.append([Cell(name, href=f"#{_anchor(at)}"), *cells, noise])
    return Table.of(rows, left=2, kind="trends")


def _series_view(history: History, at: int, name: str, link: Linker) -> _SeriesView:
    series, count = history.series[at], len(history.series)
    marks = [
        [day(series.points[it.index]), it.field, *wording.mark_sides(it)]
        for it in series.marks[: -_MOST_MARKS - 1 : -1]
    ]
    earlier = len(series.marks) - len(marks)
    note = f"And {earlier:,} earlier, which --json has." * bool(earlier)
    return _SeriesView(
        _anchor(at),
        name,
        counted(len(series.changes), "change") if series.changes else "",
        at < _MOST_UNFOLDED and (count <= _MOST_UNFOLDED or bool(series.changes)),
        series_chart(series, max(_MOST_TIPS // count, _FEWEST_TIPS)),
        [*filter(None, [series.unconfirmed]), *reversed(series.changes)],
        list(_facts(series)),
        Table.of([["date", "what", "from", "to"], *marks], left=4, note=note) if marks else None,
        _points(series, max(_MOST_ROWS // count, _FEWEST_ROWS), link),
    )


def _facts(series: Series) -> Iterator[tuple[str, str]]:
    yield "machine", words.machine_words(series)
    if series.noise and series.resolution:
        visible = f"a recent step shows from {share(series.resolution)}"
        yield "noise", f"{share(series.noise)} a result, so {visible}"
    if series.missing_links:
        yield "missing links", f"{series.missing_links:,}, where no ratio spans some commits"
    if series.gate:
        yield "gate", ": ".join(filter(None, (series.gate, series.gate_reason)))


def _points(series: Series, most: int, link: Linker) -> Table:
    """The newest first: the latest, and those on both sides of each change."""
    count = len(series.points)
    edges = (edge for change in series.changes for edge in (change.index, change.last_index))
    kept = {*range(max(count - most, 0), count), *(max(e - n, 0) for e in edges for n in (0, 1))}
    rows = [_point_row(series, series.points[at], link) for at in sorted(kept, reverse=True)]
    heading = ["measured (UTC)", "commit", "value", "against", "median", "result", "data", "note"]
    note = f"The latest, and those around changes; --json has all {count:,}." * (len(kept) < count)
    return Table.of([heading, *rows], left=len(heading), note=note).without_empty_columns()


def _point_row(series: Series, point: Point, link: Linker) -> list[str | Cell]:
    address, document = link(point.source)
    against = f"{point.ratio:.3f}x {point.base[:SHORT_HASH]}" if point.base else ""
    return [
        point.time_utc[:16].replace("T", " "),
        Cell((point.commit or "")[:SHORT_HASH], note="with changes" * point.dirty),
        Cell(words.value_words(series, point.value), order=point.value),
        against,
        shown_value(point.median, series.unit),
        Cell("folder" if document else "file", href=address),
        Cell("JSON" * bool(document), href=document),
        point.note or "",
    ]

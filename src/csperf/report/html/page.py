"""Chooses the sections of the report on some results."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

from csperf.report.html import findings_view
from csperf.report.html.bisection_view import bisection_headline, bisection_section
from csperf.report.html.comparison_view import comparison_view
from csperf.report.html.explanation_view import STYLES, explanation_section
from csperf.report.html.frame import Section, render_page
from csperf.report.html.labels import Origin, distinct_names, page_title, subtitle
from csperf.report.html.parts import Headline, worst_tone
from csperf.report.html.run_view import run_view
from csperf.report.html.runs_view import runs_view
from csperf.report.html.suite_view import suite_view
from csperf.report.html.tables import Cell, Table
from csperf.report.html.tuning_view import tuning_view
from csperf.store.saved import Loaded, SavedRun


class _HasHeadline(Protocol):
    @property
    def headline(self) -> Headline: ...


@dataclass(frozen=True)
class _Entry:
    """One result, or all the plain runs together, each of which then has an origin."""

    kind: str
    origins: Sequence[Origin]
    headline: Headline
    section: Section


@dataclass(frozen=True)
class _Overview:
    headline: Headline
    table: Table


def render(results: Sequence[Loaded], unfolded: bool = False) -> str:
    """`unfolded` is for paper."""
    found = [_entry(result, f"result-{at}") for at, result in enumerate(results, 1)]
    plain = [result for result, entry in zip(results, found, strict=True) if entry is None]
    entries = [entry for entry in found if entry]
    if runs := [saved for result in plain for saved in result.runs]:
        entries.append(_runs_entry(runs))
    if len({entry.origins[0].name for entry in entries}) == 1:
        entries.sort(key=lambda entry: entry.origins[0].moment)
    origins = [origin for entry in entries for origin in entry.origins]
    kinds = {entry.kind for entry in entries}
    noun = kinds.pop() if len(kinds) == 1 else "result"
    sections = [entries[0].section] if len(entries) == 1 else _with_overview(entries)
    sources = dict.fromkeys(f"from {saved.imported.origin}" for saved in runs if saved.imported)
    kind = ", ".join([*[noun.capitalize()] * (len(origins) == 1), *sources])
    title = page_title(origins, noun)
    return render_page(title, sections, subtitle(origins, kind), STYLES, unfolded)


def _entry(result: Loaded, anchor: str) -> _Entry | None:
    """None for one that has only plain runs."""

    def entry(kind: str, name: str, started: str, template: str, view: _HasHeadline) -> _Entry:
        known = _origin(result.runs[-1]) if result.runs else Origin("")
        origin = replace(known, name=name, started_utc=started)
        section = Section(f"{template}.html.jinja", view, anchor=anchor)
        return _Entry(kind, [origin], view.headline, section)

    if bisection := result.bisection:
        origin = Origin(bisection.name, bisection.started_utc)
        race = next((it for it in result.members if it.comparison), None)
        explained = race and race.comparison and explanation_section(race.comparison, race.runs)
        sections = list(filter(None, (bisection_section(bisection), explained)))
        section = Section("sections.html.jinja", sections, anchor=anchor)
        return _Entry("bisection", [origin], bisection_headline(bisection), section)
    if tuning := result.tuning:
        return entry("tuning", tuning.name, tuning.started_utc, "tuning", tuning_view(result))
    if suite := result.suite:
        view = suite_view(suite, result.members, anchor)
        return entry("suite", suite.name, suite.started_utc, "suite", view)
    if it := result.comparison:
        compared = comparison_view(it, result.runs)
        kind = "comparison" if it.criteria.drift is None else "diff"
        return entry(kind, it.name, it.started_utc, "comparison", compared)
    if advice := result.advice:
        finding = findings_view.advice_view(advice)
        return entry("assessment", "Is a GPU worth it?", "", "finding", finding)
    if offload := result.offload:
        files = ", ".join(dict.fromkeys(region.file for region in offload.regions))
        finding = findings_view.offload_view(offload)
        return entry("offload", files or offload.device.name, "", "finding", finding)
    if profile := result.profile:
        finding = findings_view.profile_view(profile)
        return entry("calibration", profile.device.name, "", "finding", finding)
    return None


def _origin(saved: SavedRun) -> Origin:
    run, git = saved.run, saved.run.git
    commit = f"{git.commit[:7]}{' with changes' * git.dirty}" if git and git.commit else ""
    return Origin(saved.name, run.started_utc, commit, run.machine.hostname)


def _runs_entry(runs: Sequence[SavedRun]) -> _Entry:
    origins = list(map(_origin, runs))
    if len(runs) == 1:
        one = run_view(runs[0])
        return _Entry("run", origins, one.headline, Section("run.html.jinja", one, anchor="runs"))
    named = list(zip(origins, distinct_names(origins), runs, strict=True))
    if len({origin.name for origin in origins}) == 1:
        named.sort(key=lambda it: it[0].moment)
    view = runs_view([(name, saved) for _, name, saved in named], "run")
    return _Entry("run", origins, view.headline, Section("runs.html.jinja", view, anchor="runs"))


def _with_overview(entries: Sequence[_Entry]) -> list[Section]:
    """Each result's headline in one table, and then each result, folded."""
    names = distinct_names(
        [
            it.origins[0] if len(it.origins) == 1 else Origin(page_title(it.origins, it.kind))
            for it in entries
        ]
    )
    has_kinds = len({entry.kind for entry in entries}) > 1
    rows = [
        [
            Cell(name, note=it.kind * has_kinds, href=f"#{it.section.anchor}"),
            Cell(it.headline.text, it.headline.tone, " ".join(it.headline.notes)),
        ]
        for name, it in zip(names, entries, strict=True)
    ]
    tones = [entry.headline.tone for entry in entries]
    troubles = (("bad", "with a loss or a failure"), ("warn", "open or with a caveat"))
    counts = [f"{tones.count(tone):,} {words}" for tone, words in troubles if tone in tones]
    is_series = len({(entry.kind, entry.origins[0].name) for entry in entries}) < len(entries)
    headline = Headline(
        worst_tone([*tones, "neutral"]),
        f"Separate results, each judged on its own{': ' * bool(counts)}{', '.join(counts)}.",
        ["`csperf history` finds where they changed."] * is_series,
    )
    table = Table.of([["result", "finding"], *rows], left=2, kind="findings")
    return [
        Section("overview.html.jinja", _Overview(headline, table)),
        *(replace(it.section, title=name) for name, it in zip(names, entries, strict=True)),
    ]

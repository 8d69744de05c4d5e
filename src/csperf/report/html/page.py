"""Chooses the sections of the report on some results."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from csperf.model.text import first_few
from csperf.report.html.bisection_view import bisection_headline, bisection_section
from csperf.report.html.comparison_view import comparison_view
from csperf.report.html.explanation_view import STYLES, explanation_section
from csperf.report.html.findings_view import FindingView, advice_view, offload_view, profile_view
from csperf.report.html.frame import Section, render_page
from csperf.report.html.headlines import comparison_headline, suite_headline
from csperf.report.html.labels import Origin, distinct_names, page_title, subtitle
from csperf.report.html.parts import Headline, Tone, worst_tone
from csperf.report.html.run_view import run_view
from csperf.report.html.runs_view import runs_view
from csperf.report.html.suite_view import suite_view
from csperf.report.html.tables import Cell, Table
from csperf.report.html.tuning_view import tuning_headline, tuning_view
from csperf.store.saved import Loaded, SavedRun

# The others get only their headlines, so that a year of nights makes a page that opens.
_MOST_DETAILED = 12


@dataclass(frozen=True)
class _Entry:
    """One result, or all the plain runs together, each of which then has an origin."""

    kind: str
    origins: Sequence[Origin]
    headline: Headline
    # From the anchor that its own anchors start with.
    section: Callable[[str], Section]

    @property
    def origin(self) -> Origin:
        if len(self.origins) == 1:
            return self.origins[0]
        latest = max(self.origins, key=lambda origin: origin.moment)
        return Origin(page_title(self.origins, self.kind), latest.started_utc)


@dataclass(frozen=True)
class _Overview:
    headline: Headline
    table: Table


def render(results: Sequence[Loaded], unfolded: bool = False) -> str:
    """`unfolded` is for paper."""
    found = list(map(_entry, results))
    plain = [result for result, entry in zip(results, found, strict=True) if entry is None]
    entries = [entry for entry in found if entry]
    if runs := [saved for result in plain for saved in result.runs]:
        entries.append(_runs_entry(runs))
    if len({entry.origin.name for entry in entries}) == 1:
        entries.sort(key=lambda entry: entry.origin.moment, reverse=True)
    origins = [origin for entry in entries for origin in entry.origins]
    kinds = {entry.kind for entry in entries}
    noun = kinds.pop() if len(kinds) == 1 else "result"
    sections = [entries[0].section("result")] if len(entries) == 1 else _with_overview(entries)
    sources = dict.fromkeys(f"from {saved.imported.origin}" for saved in runs if saved.imported)
    kind = " ".join([*[noun] * (len(origins) == 1), first_few(sources)]).strip()
    described = subtitle(origins, kind[:1].upper() + kind[1:])
    return render_page(page_title(origins, noun), sections, described, STYLES, unfolded)


def _entry(result: Loaded) -> _Entry | None:
    """None for one that has only plain runs."""

    def origins(name: str, started_utc: str) -> list[Origin]:
        known = _origin(result.runs[-1]) if result.runs else Origin("")
        return [replace(known, name=name, started_utc=started_utc)]

    if bisection := result.bisection:
        return _Entry(
            "bisection",
            [Origin(bisection.name, bisection.started_utc)],
            bisection_headline(bisection),
            lambda _: _with_explanation(bisection_section(bisection), result.members),
        )
    if tuning := result.tuning:
        return _Entry(
            "tuning",
            origins(tuning.name, tuning.started_utc),
            tuning_headline(tuning),
            lambda _: Section("tuning.html.jinja", tuning_view(result)),
        )
    if suite := result.suite:
        return _Entry(
            "suite",
            origins(suite.name, suite.started_utc),
            suite_headline(suite),
            lambda anchor: Section("suite.html.jinja", suite_view(suite, result.members, anchor)),
        )
    if comparison := result.comparison:
        return _Entry(
            "comparison" if comparison.criteria.drift is None else "diff",
            origins(comparison.name, comparison.started_utc),
            comparison_headline(comparison, [saved.summary for saved in result.runs]),
            lambda _: Section("comparison.html.jinja", comparison_view(comparison, result.runs)),
        )
    if advice := result.advice:
        return _finding_entry("assessment", "Is a GPU worth it?", advice_view(advice))
    if offload := result.offload:
        files = first_few(region.file for region in offload.regions)
        return _finding_entry("offload", files or offload.device.name, offload_view(offload))
    if profile := result.profile:
        return _finding_entry("calibration", profile.device.name, profile_view(profile))
    return None


def _finding_entry(kind: str, name: str, view: FindingView) -> _Entry:
    return _Entry(
        kind, [Origin(name)], view.headline, lambda _: Section("finding.html.jinja", view)
    )


def _with_explanation(section: Section, races: Sequence[Loaded]) -> Section:
    explained = (explanation_section(it.comparison, it.runs) for it in races if it.comparison)
    return Section("sections.html.jinja", [section, *filter(None, explained)])


def _origin(saved: SavedRun) -> Origin:
    run, git = saved.run, saved.run.git
    commit = f"{git.commit[:7]}{' with changes' * git.dirty}" if git and git.commit else ""
    return Origin(saved.name, run.started_utc, commit, run.machine.hostname)


def _runs_entry(runs: Sequence[SavedRun]) -> _Entry:
    origins = list(map(_origin, runs))
    if len(runs) == 1:
        one = run_view(runs[0])
        return _Entry("run", origins, one.headline, lambda _: Section("run.html.jinja", one))
    named = list(zip(origins, distinct_names(origins), runs, strict=True))
    if len({origin.name for origin in origins}) == 1:
        named.sort(key=lambda it: it[0].moment)
    view = runs_view([(name, saved) for _, name, saved in named], "run")
    return _Entry("run", origins, view.headline, lambda _: Section("runs.html.jinja", view))


def _with_overview(entries: Sequence[_Entry]) -> list[Section]:
    """Each result's headline in one table, and then the latest results, folded."""
    names = distinct_names([entry.origin for entry in entries])
    by_age = sorted(range(len(entries)), key=lambda at: entries[at].origin.moment)
    anchors = {at: f"result-{at + 1}" for at in sorted(by_age[-_MOST_DETAILED:])}
    has_kinds = len({entry.kind for entry in entries}) > 1
    rows = [
        [
            Cell(name, note=it.kind * has_kinds, href=f"#{anchors[at]}" if at in anchors else ""),
            Cell(it.headline.text, it.headline.tone, " ".join(it.headline.notes).replace("`", "")),
        ]
        for at, (name, it) in enumerate(zip(names, entries, strict=True))
    ]
    note = f"Only the latest {len(anchors)} are given in full." * (len(anchors) < len(entries))
    table = Table.of([["result", "finding"], *rows], left=2, note=note, kind="findings")
    return [
        Section("overview.html.jinja", _Overview(_overview_headline(entries), table)),
        *(
            replace(entries[at].section(anchor), title=names[at], anchor=anchor)
            for at, anchor in anchors.items()
        ),
    ]


def _overview_headline(entries: Sequence[_Entry]) -> Headline:
    tones = [entry.headline.tone for entry in entries]
    troubles: dict[Tone, str] = {"bad": "with a loss or a failure", "warn": "open or in doubt"}
    counts = [f"{tones.count(tone):,} {words}" for tone, words in troubles.items() if tone in tones]
    nightly = [(it.kind, it.origin.name) for it in entries if it.kind in ("comparison", "suite")]
    is_series = len(set(nightly)) < len(nightly)
    return Headline(
        worst_tone([*tones, "neutral"]),
        f"Separate results, each judged on its own{': ' * bool(counts)}{', '.join(counts)}.",
        ["`csperf history` finds where they changed."] * is_series,
    )

"""What the report shows of a suite."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from csperf.model.suite import Member, Suite
from csperf.model.summary import TimingSummary
from csperf.model.text import counted, first_few
from csperf.report import suite_words
from csperf.report.comparison_words import geomean_text
from csperf.report.html import evidence
from csperf.report.html.comparison_view import (
    ComparisonDetails,
    comparison_details,
)
from csperf.report.html.headlines import (
    metric_text,
    named_pairs,
    shared_doubts,
    suite_headline,
    suite_pairs,
    worst_first,
)
from csperf.report.html.pair_table import Judging, pair_table
from csperf.report.html.parts import Evidence, Facts, Headline, WarningGroup, grouped_warnings
from csperf.report.html.run_details import MOST_RUNS_CHARTED, RunDetails, run_details, shared_facts
from csperf.report.html.run_view import runs_evidence
from csperf.report.html.runs_view import run_tables
from csperf.report.html.suite_matrix import verdict_table
from csperf.report.html.tables import Cell, Table
from csperf.store.saved import Loaded

# The headline, the tables and each benchmark's own details give these.
_SAID_FACTS = ("geomean", "confidence", "caveat", "layouts", "launches", "gate")


@dataclass(frozen=True)
class MemberView:
    """Where its folder is at hand it has a `comparison` or a `run`, and else perhaps a `table`."""

    name: str
    anchor: str
    note: str
    error: Sequence[str]
    command: str | None
    table: Table | None = None
    comparison: ComparisonDetails | None = None
    run: RunDetails | None = None


@dataclass(frozen=True)
class SuiteView:
    """Each table has its title. The anchors of the page's parts start with `anchor`."""

    anchor: str
    headline: Headline
    evidence: Sequence[Evidence]
    tables: Sequence[tuple[str, Table]]
    warnings: Sequence[WarningGroup]
    members: Sequence[MemberView]
    facts: Facts


def suite_view(
    suite: Suite,
    loaded: Sequence[Loaded] = (),
    anchor: str = "",
    summaries: Sequence[TimingSummary] = (),
) -> SuiteView:
    """`loaded` are those of its members that have a folder; `summaries` may stand in for them.

    Without an `anchor` it has no links.
    """
    opened = dict(zip((m.name for m in suite.members if m.folder), loaded, strict=False))
    anchors = {member.name: f"{anchor}-{at}" for at, member in enumerate(suite.members, 1)}
    links = {name: anchor and f"#{it}" for name, it in anchors.items()}
    links |= {
        n: links[m.name] for m in suite.members for n, _ in named_pairs(m.comparisons, m.name)
    }
    facts = shared_facts([saved for result in loaded for saved in result.runs])
    warnings = grouped_warnings((m.name, it) for m in suite.members for it in m.warnings)
    codes = [group.code for group in warnings]
    plain = {name: it.runs[0] for name, it in opened.items() if it.runs and not it.comparison}
    charted = list(plain)[:MOST_RUNS_CHARTED]

    def member_view(member: Member) -> MemberView:
        result, name = opened.get(member.name), member.name
        note = suite_words.member_line(member).removeprefix(f"{name}: ")
        error = member.error.message.splitlines() if member.error else []
        start = name, anchors[name], note
        if result and result.comparison:
            details = comparison_details(
                result.comparison, result.runs, facts, codes, in_suite=True
            )
            return MemberView(*start, error, member.command, comparison=details)
        if name in plain:
            run = run_details(name, plain[name], name in charted, facts, codes)
            return MemberView(*start, [] if run.error else error, member.command, run=run)
        named = named_pairs(member.comparisons if member.is_finished else ())
        table = pair_table(named, (), Judging(suite.threshold, suite.confidence)) if named else None
        return MemberView(*start, error, member.command, table)

    tables = [*_troubles(suite, links), *_verdict_tables(suite, links)]
    good = [m.name for m in suite.members if _is_timed_alone(m)]
    if good and all(name in plain for name in good):
        by_metric = run_tables([(name, plain[name]) for name in good], links)
        tables += ((f"Plain runs, by {label}", table) for label, table in by_metric)
    elif good:
        heading, *rows = suite_words.run_rows(suite)
        tables.append(("Plain runs", Table.of([heading, *(r for r in rows if r[0] in good)], 2)))
    return SuiteView(
        anchor,
        suite_headline(suite),
        _evidence(suite, loaded, summaries),
        tables,
        warnings,
        list(map(member_view, suite.members)),
        [*(it for it in suite_words.suite_facts(suite) if it[0] not in _SAID_FACTS), *facts],
    )


def _is_timed_alone(member: Member) -> bool:
    return member.status in ("ok", "unverified") and not member.comparisons


def _troubles(suite: Suite, links: dict[str, str]) -> Iterator[tuple[str, Table]]:
    """The benchmarks that the other tables would pass over."""
    rows = [
        [
            Cell(member.name, href=links[member.name]),
            Cell(member.status.replace("_", " "), "bad" if member.exit_code else "neutral"),
            Cell(member.error.message.partition("\n")[0] if member.error else ""),
        ]
        for member in suite.members
        if member.status != "ok" and not _is_timed_alone(member)
        if not any(pair.ratio and member.is_finished for pair in member.comparisons)
    ]
    if rows and suite.status != "planned":
        table = Table.of([["benchmark", "status", "why"], *rows], left=3)
        yield "Without a result", table.without_empty_columns()


def _verdict_tables(suite: Suite, links: dict[str, str]) -> Iterator[tuple[str, Table]]:
    """One for each metric; that with the worst verdict comes first."""
    named = suite_pairs(suite)
    ranked = sorted((pair for _, pair in named), key=lambda pair: worst_first(pair)[0])
    judging = Judging(suite.threshold, suite.confidence, shared_doubts(ranked))
    for metric, pair in {pair.metric: pair for pair in ranked}.items():
        own = [it for it in named if it[1].metric == metric]
        means = [it for it in suite.geomeans if it.metric == metric and len(suite.geomeans) > 1]
        table, others = verdict_table(own, means, judging, links)
        yield f"By {metric_text(pair)}", table
        if others:
            rows = [[geomean_text(mean)] for mean in others]
            yield f"Other means of {metric_text(pair)}", Table.of([["geometric mean"], *rows])


def _evidence(
    suite: Suite, loaded: Sequence[Loaded], summaries: Sequence[TimingSummary]
) -> list[Evidence]:
    runs = [saved for result in loaded for saved in result.runs]
    if not (pairs := [pair for _, pair in suite_pairs(suite)]):
        return runs_evidence(runs)
    summaries = summaries or [saved.summary for saved in runs]
    device = Evidence("Device", "neutral", "not in this file", "the suite's folder has the proofs")
    if summaries:
        device = evidence.device_evidence([it.proof.outcome for it in summaries], summaries)
    return [
        evidence.answer_evidence(pairs, summaries, _answer_detail(suite)),
        device,
        *evidence.ratio_evidence(pairs, suite.warnings),
    ]


def _answer_detail(suite: Suite) -> str:
    for outcome in ("mismatch", "unchecked"):
        if names := [name for name, pair in suite_pairs(suite) if pair.output_parity == outcome]:
            return first_few(names)
    plain = sum(not member.comparisons for member in suite.members)
    return "in every comparison" + f", beside {counted(plain, 'other benchmark')}" * bool(plain)

"""What the report shows of a tuning."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from csperf.model.tuning import Tuning
from csperf.report import tuning_tables as tables
from csperf.report import tuning_words as words
from csperf.report.html.drawing import Plot
from csperf.report.html.evidence import comparison_evidence, some
from csperf.report.html.parts import Evidence, Facts, Headline, Tone, WarningGroup, grouped_warnings
from csperf.report.html.tables import Table
from csperf.report.html.tuning_charts import HeatMap, tuning_charts
from csperf.report.run_facts import host_clock_covers, machine_facts
from csperf.report.tuning_failures import FailureGroup, failure_groups
from csperf.store.saved import Loaded

_MOST_LISTED = 2000
_MOST_NAMED_OF_A_CAUSE = 50
_TONES: dict[str, Tone] = {"faster": "good", "kept": "neutral", "built": "neutral", "failed": "bad"}


@dataclass(frozen=True)
class TuningView:
    """`ranking` has every row, and is None where `leading` has them all."""

    headline: Headline
    error: Sequence[str]
    evidence: Sequence[Evidence]
    facts: Facts
    pasted: Facts
    commands: Sequence[str]
    leading: Table | None
    ranking: Table | None
    ranking_title: str
    charts: Sequence[Plot | HeatMap]
    failures: Sequence[tuple[FailureGroup, Sequence[str]]]
    warnings: Sequence[WarningGroup]
    details: Facts


def tuning_view(result: Loaded) -> TuningView:
    tuning, best = result.tuning, result.best_run
    assert tuning is not None
    rows, leading = tables.ranked_rows(tuning), tables.leading_table(tuning)
    listed = list(enumerate(rows[:_MOST_LISTED], 1)) if rows and len(rows) >= len(leading) else []
    details = [(axis.name, axis.values) for axis in tuning.axes]
    details += (fact for fact in words.evidence_facts(tuning) if fact[0] != "answers")
    if best:
        details += [("proof", best.run.proof.statement)] * bool(best.summary.device)
        details += [("host clock", host_clock_covers(best))] * (tuning.objective.clock == "host")
        details += machine_facts(best.run)
    resuming = words.resuming_command(tuning)
    pasted = [("to finish it", resuming)] if resuming else [*words.settings_to_paste(tuning, best)]
    return TuningView(
        tuning_headline(tuning),
        tuning.error.message.splitlines() if tuning.error and tuning.status == "failed" else (),
        _evidence(tuning, result.members),
        [*words.winner_facts(tuning), ("tried", words.extent_text(tuning))],
        [it for it in pasted if it[0] != "to run it"],
        [command for label, command in pasted if label == "to run it"],
        _ranking(leading, tables.ranking_note(tuning)),
        _ranking(tables.axes_table(tuning, tables.ranking_heading(tuning), listed)),
        f"{'All' if len(listed) == len(rows) else 'The first'} {len(listed):,} that worked",
        tuning_charts(tuning),
        [(group, _names(group)) for group in failure_groups(tuning)],
        grouped_warnings(("", warning) for warning in tuning.warnings),
        details,
    )


def tuning_headline(tuning: Tuning) -> Headline:
    return Headline(_TONES.get(words.outcome_of(tuning), "warn"), tuning.statement)


def _ranking(rows: Sequence[Sequence[str]], note: str = "") -> Table | None:
    if not rows:
        return None
    table = Table.of(rows, left=0, note=note, kind="ranking").without_empty_columns()
    columns = [
        replace(column, numeric=any(row[at].figure is not None for row in table.rows))
        for at, column in enumerate(table.columns)
    ]
    return replace(table, columns=columns)


def _evidence(tuning: Tuning, fresh: Sequence[Loaded]) -> list[Evidence]:
    """The answers are those of the whole search. The rest is of the last fresh rounds."""
    if not (working := [one for one in tuning.configurations if one.status == "ok"]):
        return []
    detail = dict(words.evidence_facts(tuning)).get("answers", "")
    others = [one for one in working if one.axes != tuning.default.axes]
    unchecked = sum(one.output_parity != "match" for one in others)
    if tuning.answers.against is None or not detail:
        answer = Evidence("Answer", "warn", "not checked")
    elif unchecked:
        answer = Evidence("Answer", "warn", f"not checked{some(unchecked, len(others))}", detail)
    elif tuning.answers.caveat:
        answer = Evidence("Answer", "warn", "weakly checked", detail)
    else:
        answer = Evidence("Answer", "good", "checked", detail)
    if not (fresh and (comparison := fresh[-1].comparison)):
        return [answer]
    again, *rest = comparison_evidence(comparison, [saved.summary for saved in fresh[-1].runs])
    return [again if answer.tone == "good" and again.tone != "good" else answer, *rest]


def _names(group: FailureGroup) -> list[str]:
    shown = group.configurations[:_MOST_NAMED_OF_A_CAUSE]
    rest = len(group.configurations) - len(shown)
    names = [words.configuration_name(one.axes) for one in shown]
    return names + [f"and {rest:,} more in tuning.json"] * bool(rest)

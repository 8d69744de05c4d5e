"""What the report shows of a tuning."""

from collections.abc import Sequence
from dataclasses import dataclass

from csperf.model.tuning import Tuning
from csperf.report import tuning_tables as tables
from csperf.report import tuning_words as words
from csperf.report.html.drawing import Plot
from csperf.report.html.tuning_charts import HeatMap, tuning_charts
from csperf.report.run_facts import host_clock_covers, machine_facts
from csperf.report.tuning_failures import FailureGroup, failure_groups
from csperf.store.saved import SavedRun

_MOST_LISTED = 2000
# In characters.
_WIDEST_TABLE = 110
_MOST_NAMED_OF_A_CAUSE = 50

Facts = Sequence[tuple[str, str]]


@dataclass(frozen=True)
class TuningView:
    """`ranking` has every row, and is empty where `leading` has them all."""

    tuning: Tuning
    outcome: str
    extent: str
    facts: Facts
    pasted: Facts
    leading: Sequence[Sequence[str]]
    note: str
    ranking: Sequence[Sequence[str]]
    ranking_title: str
    charts: Sequence[Plot | HeatMap]
    failures: Sequence[tuple[FailureGroup, Sequence[str]]]
    details: Facts

    @property
    def axis_count(self) -> int:
        """The last columns of its tables."""
        return len(tables.tabled_axes(self.tuning))

    @property
    def is_wide(self) -> bool:
        columns = zip(*self.leading, *self.ranking, strict=True)
        return sum(max(map(len, column)) + 2 for column in columns) > _WIDEST_TABLE


def tuning_view(tuning: Tuning, best: SavedRun | None) -> TuningView:
    rows, leading = tables.ranked_rows(tuning), tables.leading_table(tuning)
    listed = list(enumerate(rows[:_MOST_LISTED], 1)) if rows and len(rows) >= len(leading) else []
    facts = [*words.winner_facts(tuning), *words.evidence_facts(tuning)]
    details = [(axis.name, axis.values) for axis in tuning.axes]
    if best:
        has_device = best.run.proof.outcome != "not_applicable"
        facts += [("device", best.run.proof.statement)] * has_device
        details += [("host clock", host_clock_covers(best))] * (tuning.objective.clock == "host")
        details += machine_facts(best.run)
    resuming = words.resuming_command(tuning)
    return TuningView(
        tuning,
        words.outcome_of(tuning),
        words.extent_text(tuning),
        facts,
        [("to finish it", resuming)] if resuming else list(words.settings_to_paste(tuning, best)),
        leading,
        tables.ranking_note(tuning),
        tables.axes_table(tuning, tables.ranking_heading(tuning), listed),
        f"{'All' if len(listed) == len(rows) else 'The first'} {len(listed):,} that worked",
        tuning_charts(tuning),
        [(group, _names(group)) for group in failure_groups(tuning)],
        details,
    )


def _names(group: FailureGroup) -> list[str]:
    shown = group.configurations[:_MOST_NAMED_OF_A_CAUSE]
    rest = len(group.configurations) - len(shown)
    names = [words.configuration_name(one.axes) for one in shown]
    return names + [f"and {rest:,} more in tuning.json"] * bool(rest)

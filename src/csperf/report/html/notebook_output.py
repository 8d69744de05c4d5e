"""A result as its headline, a table and charts, to stand inside a notebook's page."""

from collections.abc import Sequence
from dataclasses import dataclass

from csperf.report.html.drawing import Plot, Rows
from csperf.report.html.frame import template
from csperf.report.html.parts import Evidence, Facts, Headline, WarningGroup
from csperf.report.html.tables import Table
from csperf.report.html.tuning_charts import HeatMap


@dataclass(frozen=True, kw_only=True)
class NotebookOutput:
    """Needs no script and no network, and its styles reach nothing outside it."""

    title: str
    headline: Headline | None = None
    evidence: Sequence[Evidence] = ()
    tables: Sequence[tuple[str, Table]] = ()
    notes: Sequence[str] = ()
    facts: Facts = ()
    charts: Sequence[Plot | Rows | HeatMap] = ()
    warnings: Sequence[WarningGroup] = ()

    def html(self) -> str:
        return template("notebook_output.html.jinja").render(view=self)

"""From a request to the space, the default configuration, and each configuration's plan."""

import contextlib
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from csperf.analysis.search.searcher import Search
from csperf.analysis.search.space import Space
from csperf.backends import registry
from csperf.model.errors import UsageError
from csperf.model.expressions import short_name
from csperf.model.metrics import Metric, metrics_to_judge
from csperf.model.plan import MetricChoice, Plan
from csperf.model.secrets import Secrets
from csperf.model.tuning import Axes
from csperf.options import table
from csperf.report.tuning_words import configuration_name
from csperf.workflows.compare.axes import with_values
from csperf.workflows.compare.bases import Base, read_bases
from csperf.workflows.compare.layouts import check_layouts
from csperf.workflows.compare.matrix import check_bases, with_kernel_options
from csperf.workflows.compare.placement import check_placement
from csperf.workflows.compare.spaces import default_configuration, space_of
from csperf.workflows.compare.withholding import concealed_value, secrets_of_variants
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.suitability import refusal
from csperf.workflows.tune.request import TuneRequest

_TRIES_FOR_A_PLAN = 50


@dataclass(frozen=True)
class TuningJob:
    """All that a machine needs to evaluate configurations. Their secrets are concealed in `Axes`.

    `typical` is the default's plan, or another's if the default is refused.
    """

    request: TuneRequest
    base: Base
    default: Axes
    typical: Plan
    secrets: Secrets
    # By axis and concealed value.
    hidden: dict[tuple[str, str], str]

    @property
    def metric(self) -> Metric:
        backend = registry.loaded(self.typical.backend)
        return metrics_to_judge(self.typical.metrics, backend is None or backend.needs_proof)[0]

    @property
    def reference(self) -> str | None:
        """What decides the right answer, if the default does not."""
        plan = self.typical
        if plan.reference:
            return plan.reference.source
        return plan.expect.file if plan.expect else None

    def concealed(self, values: Axes) -> Axes:
        return _concealed(values, self.secrets)

    def revealed(self, axes: Axes) -> Axes:
        return {axis: self.hidden.get((axis, text), text) for axis, text in axes.items()}

    def plan(self, axes: Axes) -> Plan:
        """Raises UsageError for one that is refused, as for a size that is not whole."""
        plan = _plan(self.request, self.base, self.revealed(axes), configuration_name(axes))
        return replace(plan, metrics=plan.metrics or (MetricChoice(self.metric.name),))


class ConcealedSearch:
    """The search needs the true values, and nothing else may see them."""

    def __init__(self, job: TuningJob, space: Space) -> None:
        request = job.request
        self._job = job
        self._search = Search(space, request.compared.shared.seed, request.budget.configurations)

    def ask(self, count: int) -> list[Axes]:
        return list(map(self._job.concealed, self._search.ask(count)))

    def tell(self, configuration: Axes, cost: float | None) -> None:
        self._search.tell(self._job.revealed(configuration), cost)


def plan_tuning(request: TuneRequest, scratch: Path) -> tuple[TuningJob, Space]:
    """Refuses what is wrong for every configuration. Starts nothing."""
    compared = with_kernel_options(request.compared)
    (base,) = read_bases(compared, scratch, request.directory)
    check_bases(compared, [base])
    space = space_of(compared.axes, compared.where)
    default = default_configuration(space, request.texts.get(table.DEFAULT.name, ()))
    typical = _typical_plan(request, base, space, default)
    if request.is_build_only and not typical.sources:
        raise refusal(table.BUILD_ONLY, typical)
    check_placement(compared, [typical, typical])
    check_layouts([typical, typical], compared.criteria)
    listed = [(axis.name, value) for axis in compared.axes for value in axis.listed]
    # The default's values need not be on the axes.
    assignments = [f"{short_name(axis)}={value}" for axis, value in default.items()]
    secrets = secrets_of_variants(compared, [base], [assignments, typical.arguments])
    hidden = {
        (axis, shown): value
        for axis, value in (*default.items(), *listed)
        if (shown := concealed_value(axis, value, secrets)) != value
    }
    return TuningJob(request, base, _concealed(default, secrets), typical, secrets, hidden), space


def _plan(request: TuneRequest, base: Base, values: Axes, name: str | None) -> Plan:
    draft = with_values(base.plan, values, request.compared.sizes, request.directory)
    return complete_plan(draft, name, verbatim=True, directory=request.directory)


def _typical_plan(request: TuneRequest, base: Base, space: Space, default: Axes) -> Plan:
    try:
        return _plan(request, base, default, None)
    except UsageError:
        for values in Search(space, seed=0).ask(_TRIES_FOR_A_PLAN):
            with contextlib.suppress(UsageError):
                return _plan(request, base, values, None)
        raise


def _concealed(values: Axes, secrets: Secrets) -> Axes:
    return {axis: concealed_value(axis, value, secrets) for axis, value in values.items()}

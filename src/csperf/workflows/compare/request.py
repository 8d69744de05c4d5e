"""What a comparison is asked to do."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from csperf.analysis.paired_test import PairedTest
from csperf.model.comparison import Comparison
from csperf.model.criteria import Criteria, OutputRules
from csperf.model.plan import Draft
from csperf.workflows.compare.axes import Axis, SizeTemplates


@dataclass(frozen=True)
class Request:
    """`shared` is a draft plan with the options of all variants, and the words after --."""

    variants: tuple[str, ...]
    shared: Draft
    backends: tuple[str, ...] = ()
    # Empty, or a --prepare for each variant. One for all is in `shared`.
    preparations: tuple[str, ...] = ()
    axes: tuple[Axis, ...] = ()
    where: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    baseline: tuple[str, ...] = ()
    by: str | None = None
    # The variants are the runs of this one, and get its axes, pairs and sweep.
    paired_as: Comparison | None = None
    sizes: SizeTemplates = field(default_factory=SizeTemplates)
    against: str | None = None
    setup: str | None = None
    criteria: Criteria = field(default_factory=Criteria)
    output_rules: OutputRules = field(default_factory=OutputRules)
    name: str | None = None
    # Each variant against each earlier one, and not only the first.
    every_pair: bool = False
    # In a suite, the benchmark's name already says what is set against its older self.
    brief_names: bool = False
    # Ends the rounds before the verdicts are clear, as in a step of a bisection.
    is_answered: Callable[[Sequence[PairedTest]], bool] | None = None

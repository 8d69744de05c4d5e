"""Makes a request of the options of `compare`."""

from collections.abc import Sequence

import msgspec

from csperf.model.criteria import DEFAULT_MAX_ROUNDS, DEFAULT_MAX_TIME_S
from csperf.model.metrics import CPU_TIME, EXPLAINED_METRICS
from csperf.model.plan import Draft
from csperf.model.project import Tree
from csperf.options import table
from csperf.options.errors import OptionError
from csperf.options.records import criteria_from, draft_from, output_rules_from
from csperf.options.values import Values
from csperf.workflows.compare.axes import SizeTemplates, parse_axes
from csperf.workflows.compare.build_only import refuse_checks
from csperf.workflows.compare.request import Request


def request_from(values: Values, variants: Sequence[str]) -> Request:
    max_rounds = values[table.MAX_ROUNDS]
    if not values[table.REPEAT]:
        max_rounds = max_rounds or DEFAULT_MAX_ROUNDS
        values = values.changed(table.REPEAT, max_rounds)
        values = values.changed(table.MAX_TIME, values[table.MAX_TIME] or DEFAULT_MAX_TIME_S)
    elif max_rounds:
        raise OptionError("{repeat} fixes the rounds; give it or {max_rounds}, not both")
    if values[table.PLACEMENT] == "shared-core" and not values[table.METRIC]:
        values = values.changed(table.METRIC, (CPU_TIME.name,))
    templates = {}
    for option in (table.GLOBAL_SIZE, table.LOCAL_SIZE):
        if isinstance(size := values[option], str):
            templates[option.name], values = size, values.changed(option, None)
    shared, preparations = draft_from(values), values.each(table.PREPARE)
    if values[table.BUILD_ONLY]:
        refuse_checks(values)
        shared = msgspec.structs.replace(shared, mode="build")
    if values[table.EXPLAIN]:
        _require_a_clock(shared)
    if len(set(preparations)) == 1:
        shared, preparations = msgspec.structs.replace(shared, prepare=preparations[0]), ()
    if shared.setup and values[table.LAYOUTS] not in ("auto", 1):  # all are then built alike
        shared = msgspec.structs.replace(shared, tree=Tree())
    return Request(
        variants=tuple(variants),
        shared=shared,
        backends=values.each(table.BACKEND),
        preparations=preparations,
        axes=parse_axes(values[table.VARY]),
        where=values[table.WHERE],
        labels=values[table.LABEL],
        baseline=values[table.BASELINE],
        by=values[table.BY],
        sizes=SizeTemplates(**templates),
        against=values[table.AGAINST],
        setup=values[table.SETUP],
        output_rules=output_rules_from(values),
        criteria=criteria_from(values, max_rounds),
        name=values[table.NAME],
    )


def _require_a_clock(shared: Draft) -> None:
    names = [choice.name for choice in shared.metrics]
    if names and not set(names) & set(EXPLAINED_METRICS):
        raise OptionError(
            "{explain} divides host_time, cpu_time or device_time among functions, and cannot "
            "divide {name}; add {metric} host_time",
            name=names[0],
        )

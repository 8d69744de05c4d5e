"""Makes of a command's options the records that the workflows take."""

import os
import re
from collections.abc import Sequence

import msgspec

from csperf.model.criteria import Criteria, OutputRules
from csperf.model.function import FunctionOptions
from csperf.model.metrics import are_exact
from csperf.model.plan import TRAINED_FLAG, Draft, Expectation, KernelOptions, Schedule
from csperf.model.reference import Reference
from csperf.model.throughput import WorkOptions
from csperf.options import table
from csperf.options.errors import OptionError
from csperf.options.metric_choice import compiled, metric_choices
from csperf.options.values import Values


def draft_from(values: Values, sources: Sequence[str] = ()) -> Draft:
    kernel, expect = values.fields("plan.kernel"), values.fields("plan.expect")
    for option in (table.GLOBAL_SIZE, table.LOCAL_SIZE):
        if isinstance(size := values[option], str):
            raise OptionError(
                "{option} {size} holds a name, which only the --vary of `compare` or `tune` "
                "fills; give numbers, such as 512,512 or 1024/4",
                option=option.named,
                size=size,
            )
    _check_patterns(values)
    _check_training(values)
    function = values.fields("plan.function")
    metrics = metric_choices(values[table.METRIC], values[table.HIGHER_IS_BETTER])
    schedule = {"repeat": 1} if are_exact(metrics) else {}
    return Draft(
        **{"seed": int.from_bytes(os.urandom(4)), **values.fields("plan")},
        sources=tuple(sources),
        schedule=Schedule(**schedule | values.fields("plan.schedule")),
        kernel=KernelOptions(**kernel) if kernel else None,
        function=FunctionOptions(**function) if function else None,
        expect=Expectation(**expect) if "file" in expect else None,
        reference=_reference(values),
        work=_work(values),
        metrics=metrics,
    )


def _check_training(values: Values) -> None:
    flags = (*values[table.COMPILER_FLAG], *values[table.VARY], values[table.COMPILER] or "")
    if values[table.TRAIN] and not re.search(TRAINED_FLAG, " ".join(flags)):
        raise OptionError(
            "{train} is for a profile-guided build; add {compiler_flag} -fprofile-use, with no path"
        )


def _reference(values: Values) -> Reference | None:
    if "source" not in (fields := values.fields("plan.reference")):
        return None
    reference = Reference(**fields)
    if not reference.is_function:
        return reference
    if not all(reference.source.rpartition(":")):
        raise OptionError(
            "write {reference} as FILE.py:NAME, or name a .npy or .npz file. The command that "
            "others are set against comes first, or is named by `compare --baseline`"
        )
    return msgspec.structs.replace(reference, python=values[table.PYTHON])


def _work(values: Values) -> WorkOptions | None:
    fields = values.fields("plan.work")
    if fields.keys() == {"device_profile"}:
        raise OptionError("{device_profile} is the roof of {flops} or {bytes}; give one of them")
    return WorkOptions(**fields) if fields else None


def run_draft_from(values: Values, sources: Sequence[str]) -> Draft:
    """For `run`, which may stop short of measuring, and has no baseline to check answers by."""
    is_planned, is_built = values[table.PLAN_ONLY], values[table.BUILD_ONLY]
    if is_planned and is_built:
        raise OptionError("{plan_only} builds nothing; give it or {build_only}, not both")
    draft = draft_from(values, sources)
    for option in (table.EXPECT, table.REFERENCE, table.KERNEL_FLOPS, table.KERNEL_BYTES):
        if values[option] and (is_planned or is_built):
            raise OptionError(
                "{option} needs launches; leave out {plan_only} and {build_only}",
                option=option.named,
            )
    if values.fields("plan.expect").keys() - _applied_to_files(values):
        raise OptionError(
            "{rtol}, {atol} and {ignore_output} apply to {expect}; give that too. The first two "
            "also apply to a kernel's {reference}"
        )
    mode = "plan" if is_planned else "build" if is_built else "measure"
    return msgspec.structs.replace(draft, mode=mode)


def criteria_from(values: Values, max_rounds: int | None, drift: float | None = None) -> Criteria:
    return Criteria(**values.fields("criteria"), max_rounds=max_rounds, drift=drift)


def output_rules_from(values: Values) -> OutputRules:
    _check_patterns(values)
    fields = values.fields("rules")
    in_use = {"check", *_applied_to_files(values)}
    if values[table.CHECK_OUTPUT] is False and fields.keys() - in_use:
        raise OptionError(
            "{no_check_output} leaves the other output options nothing to do; drop one"
        )
    return OutputRules(**fields, rtol_given="rtol" in fields, atol_given="atol" in fields)


def _applied_to_files(values: Values) -> set[str]:
    """The rules that --expect or --reference takes, with or without a baseline."""
    records = {"plan.expect": table.EXPECT, "plan.reference": table.REFERENCE}
    return {name for path, it in records.items() if values[it] for name in values.fields(path)}


def _check_patterns(values: Values) -> None:
    for pattern in values[table.IGNORE_OUTPUT]:
        compiled(pattern, table.IGNORE_OUTPUT.name)

"""Which option suits which workload. Kinds and backends declare it; only this module judges it."""

from collections.abc import Sequence
from typing import Any

from csperf.backends import registry, third_party
from csperf.backends.backend import Backend
from csperf.model.errors import UsageError
from csperf.model.metrics import COMPILE_TIME, metric_for
from csperf.model.plan import Draft, Plan, Settings
from csperf.options.errors import OptionError
from csperf.options.option import Group, Option
from csperf.options.stored import stored_texts
from csperf.options.table import OPTIONS
from csperf.targets.kinds import KINDS, kind_of

# A group that no kind declares suits every workload.
DECLARED_GROUPS = frozenset(group for kind in KINDS for group in kind.groups)
# Skipped on the host. A backend's own `check_plan` refuses the values that it cannot honour.
_OF_DEVICES: frozenset[Group] = frozenset(("device", "tracing"))
# These read the same whatever the kind.
_REFUSALS: dict[Group, str] = {
    "kernel": "the kernel options apply only to a .cl file, or to a .cu or .hip file with no main; "
    "leave them out",
    "architecture": "{arch} applies only to sources that are built for a GPU; leave it out",
}


def unsuited_groups(settings: Settings, backend: Backend | None) -> frozenset[Group]:
    """With no backend, only the kind of workload decides."""
    unsuited = DECLARED_GROUPS - kind_of(settings).groups
    if backend and not backend.needs_proof:
        unsuited |= _OF_DEVICES
    if backend and backend.needs_proof:
        unsuited |= {"placement"}
    if backend and not backend.takes_arch:
        unsuited |= {"architecture"}
    return unsuited


def unsuited_defaults(settings: Settings, backend: Backend | None) -> frozenset[Group]:
    """For a suite. Another package's backend may have several devices, though it needs no proof."""
    unsuited = unsuited_groups(settings, backend)
    if backend and not third_party.is_built_in(backend):
        groups = kind_of(settings).groups
        if "kernel" in groups and not ((it := backend.kernel_driver()) and it.controls_cache):
            unsuited |= {"cache"}
        return unsuited - (groups & _OF_DEVICES)
    return unsuited


def option_names(backend: Backend) -> set[str]:
    return {option.name for option in backend.backend_options}


def check_options(plan: Plan, backend: Backend | None) -> None:
    """Refuses the first option that could not take effect."""
    kind = kind_of(plan)
    # With no device layer, a backend fails on a kernel file or runs it in a way of its own.
    kind_decides = not ("kernel" in kind.groups and backend and backend.kernel_driver() is None)
    unsuited = DECLARED_GROUPS - kind.groups if kind_decides else frozenset()
    if backend and not backend.takes_arch:
        unsuited |= {"architecture"}
    for option, texts in stored_texts("run", plan=plan):
        if option.group in unsuited and not set(texts) <= set(option.suits_all):
            raise refusal(option, plan)
    if kind_decides:
        kind.check(plan)
    _check_build_metrics(plan)
    if backend is None:
        return
    if not (kind.suits_own_prepare or type(backend).runtime is not Backend.runtime):
        raise UsageError(f"the {plan.backend} backend cannot run {kind.noun}; choose another")
    _check_backend_options(plan, backend)


def refusal(option: Option[Any], settings: Settings) -> UsageError:
    template = _REFUSALS.get(option.group)
    return OptionError(template) if template else kind_of(settings).refusal(option)


def _check_build_metrics(plan: Plan) -> None:
    kind = kind_of(plan)
    for metric in map(metric_for, plan.metrics):
        if metric.of_build and (plan.is_script or "process" not in kind.groups):
            raise OptionError(
                "{metric} {name} is of compiled code, and cannot apply to {noun}; leave it out",
                name=metric.name,
                noun=kind.noun,
            )
        if metric is COMPILE_TIME and plan.mode == "build":
            raise OptionError(
                "{metric} compile_time builds again in every round; leave out {build_only}"
            )


def _check_backend_options(plan: Plan, backend: Backend) -> None:
    if unknown := sorted(plan.backend_options.keys() - option_names(backend)):
        offered = "".join(f"\n  {option.name}: {option.help}" for option in backend.backend_options)
        raise OptionError(
            "the {name} backend has no {backend_option} {key}; {fix}",
            name=plan.backend,
            key=unknown[0],
            fix=f"choose from{offered}" if offered else "leave it out",
        )
    for option in backend.backend_options:
        try:
            option.value(plan)
        except ValueError as error:
            raise OptionError(
                "Invalid value for {backend_option} {key}: {error}", key=option.name, error=error
            ) from None


def only_where_they_apply(drafts: Sequence[Draft], directory: str) -> list[Draft]:
    """An option that suits some variants skips the others. One that suits none is refused later."""
    backends = [
        registry.backend(registry.choose_backend(draft, directory).backend) for draft in drafts
    ]
    unsuited = list(map(unsuited_groups, drafts, backends))
    by_all = DECLARED_GROUPS.intersection(*unsuited)
    declared = set[str]().union(*map(option_names, backends))
    return [
        _without(draft, groups - by_all, declared - option_names(backend))
        for draft, groups, backend in zip(drafts, unsuited, backends, strict=True)
    ]


def _without(draft: Draft, groups: frozenset[Group], backend_options: set[str]) -> Draft:
    paths = (path for option in OPTIONS if option.group in groups for path in option.stored)
    fields = (path.split(".")[1] for path in paths if path.startswith("plan."))
    kept = {key: text for key, text in draft.backend_options.items() if key not in backend_options}
    unset = Draft()
    return draft.converted(
        Draft, **{field: getattr(unset, field) for field in fields}, backend_options=kept
    )

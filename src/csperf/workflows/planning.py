"""Completes a plan, and refuses any option that could not take effect."""

import os

import msgspec

from csperf.backends import registry
from csperf.build.sources import is_kernel_file
from csperf.model.errors import UsageError
from csperf.model.plan import DEFAULT_PRECISION_TIME_S, Draft, KernelOptions, Plan, Schedule
from csperf.system.environment import secrets_of, workload_environment
from csperf.targets.shell import command_words


def complete_plan(draft: Draft | Plan, name: str | None = None, verbatim: bool = False) -> Plan:
    """Resolves the name and the backend. `verbatim` arguments are not checked for shell syntax."""
    if not draft.sources and not draft.arguments:
        raise UsageError(
            "nothing to run; give a source, as in `csperf run file.cpp`, or a command, as in "
            "`csperf run -- sleep 0.1`"
        )
    choice = registry.choose(draft.requested_backend, draft.sources, workload_environment(draft))
    is_kernel = is_kernel_file(draft)
    arguments = draft.arguments
    if not (draft.shell or verbatim):
        arguments = command_words(arguments, is_command=not draft.sources)
    conceal = secrets_of(draft, commands=[arguments]).in_command
    if name is None:
        name = _default_name(draft.sources, tuple(map(conceal, arguments)))
    plan = draft.converted(
        Plan,
        name=conceal(name),
        backend=choice.backend,
        compiler_family=choice.compiler_family,
        require_gpu=choice.require_gpu,
        arguments=arguments,
        schedule=_with_budget(draft.schedule),
        kernel=draft.kernel or (KernelOptions() if is_kernel else None),
    )
    if plan.kernel and not is_kernel:
        raise UsageError("the kernel options apply only to a .cl file; leave them out")
    if not plan.sources and (plan.compiler or plan.compiler_flags or plan.mode == "build"):
        raise UsageError(
            "a ready command is not built, so --compiler, --compiler-flag and --build-only cannot "
            "apply; give sources before --, or leave them out"
        )
    if plan.require_gpu and (plan.allow_unverified or plan.trace == "off"):
        raise UsageError(
            "--backend gpu accepts only proof on a GPU; name another backend to use --trace off "
            "or --allow-unverified"
        )
    _check_affinity(plan)
    registry.check_plan(plan)
    return plan


def _default_name(sources: tuple[str, ...], arguments: tuple[str, ...]) -> str:
    if sources:
        return os.path.splitext(os.path.basename(sources[0]))[0]
    return os.path.basename(next(iter(arguments[0].split()), "command"))


def _with_budget(schedule: Schedule) -> Schedule:
    if schedule.precision is None or schedule.max_time_s is not None:
        return schedule
    return msgspec.structs.replace(schedule, max_time_s=DEFAULT_PRECISION_TIME_S)


def _check_affinity(plan: Plan) -> None:
    if not plan.cpu_affinity:
        return
    allowed = os.sched_getaffinity(0)
    if missing := sorted(set(plan.cpu_affinity) - allowed):
        raise UsageError(
            f"--cpu-affinity names CPU {missing[0]}, which this process may not use; choose from "
            f"{','.join(map(str, sorted(allowed)))}"
        )

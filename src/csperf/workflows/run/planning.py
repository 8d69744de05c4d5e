"""Completes a plan, and refuses any option that could not take effect."""

import contextlib
import os

import msgspec

from csperf.backends import registry, third_party
from csperf.build.sources import CUDA, HIP, UNKNOWN, input_type, source_type
from csperf.model.errors import MissingError, UsageError
from csperf.model.plan import DEFAULT_PRECISION_TIME_S, Draft, Plan, Schedule
from csperf.options.errors import OptionError
from csperf.system.environment import secrets_of
from csperf.system.paths import which
from csperf.targets.kinds import kind_of
from csperf.targets.program_kinds import BuiltProgram, ReadyCommand
from csperf.targets.shell import command_words
from csperf.targets.workload import variant_words
from csperf.workflows.run.suitability import check_options


def complete_plan(
    draft: Draft | Plan, name: str | None = None, verbatim: bool = False, directory: str = "."
) -> Plan:
    """Resolves the name and the backend. `verbatim` arguments are not checked for shell syntax.

    The draft's relative paths start from `directory`.
    """
    if not draft.sources and not draft.arguments:
        raise UsageError(
            "nothing to run; give a source, as in `csperf run file.cpp`, or a command, as in "
            "`csperf run -- sleep 0.1`"
        )
    if isinstance(draft, Draft):  # a saved plan keeps the kind that it had
        draft = examined(_with_quoted_command(draft, directory), directory)
    choice, kind = registry.choose_backend(draft, directory), kind_of(draft)
    arguments = draft.arguments
    if not (draft.shell or verbatim):
        arguments = command_words(arguments, not draft.sources, directory)
    conceal = secrets_of(draft, commands=[arguments]).in_command
    draft = kind.completed(draft.converted(Draft, arguments=arguments), directory)
    if name is None:
        name = kind.default_name(draft.converted(Draft, arguments=tuple(map(conceal, arguments))))
    plan = draft.converted(
        Plan,
        name=conceal(name),
        backend=choice.backend,
        compiler_family=choice.compiler_family,
        require_gpu=choice.require_gpu,
        schedule=_with_budget(draft.schedule),
    )
    if plan.require_gpu and (plan.allow_unverified or plan.trace == "off"):
        raise OptionError(
            "{backend} gpu accepts only proof on a GPU; name another backend to use {trace} off "
            "or {allow_unverified}"
        )
    _check_affinity(plan)
    backend = registry.loaded(plan.backend)
    check_options(plan, backend)
    if backend is not None:
        # A tool that the check finds missing fails the run later, which leaves a folder.
        with contextlib.suppress(MissingError), third_party.working_directory(backend, directory):
            backend.check_plan(plan)
    return plan


def _with_quoted_command(draft: Draft, directory: str) -> Draft:
    """`csperf run 'gzip -c file'` has a command where a source would be."""
    if not draft.sources or not all(_is_command(it, draft, directory) for it in draft.sources):
        return draft
    if len(draft.sources) > 1 and all(" " in text for text in draft.sources):
        raise UsageError("`run` measures one command; race several with `csperf compare`")
    (text, *others), requested = draft.sources, draft.requested_backend
    if others or registry.are_declared_sources([text], requested, directory):
        return draft
    return ReadyCommand().from_variant(text, draft.converted(Draft, sources=()), directory)


def _is_command(text: str, draft: Draft, directory: str) -> bool:
    """It starts with a program, or has several words and is not like a source's path."""
    first, *rest = variant_words(text, directory) or text.split() or [""]
    if not rest and not isinstance(kind_of(draft.converted(Draft, sources=(text,))), BuiltProgram):
        return False  # such as module:function
    is_like_a_source = bool(source_type(text)) or ".py" in text
    if which(first, directory) or (draft.setup and input_type(first) == UNKNOWN):  # yet unbuilt
        return bool(rest) or not is_like_a_source
    # A missing file with some other suffix may be a source in a language that csperf lacks.
    may_be_a_program = draft.shell or not os.path.splitext(text)[1]
    is_missing = bool(first) and not os.path.lexists(os.path.join(directory, text))
    return not is_like_a_source and (bool(rest) or (is_missing and may_be_a_program))


def examined(draft: Draft, directory: str) -> Draft:
    """Looks into a .py or a lone .cu or .hip source, whose name does not tell its kind."""
    known = source_type(draft.sources[0]) if len(draft.sources) == 1 else None
    if known and known in (CUDA, HIP) and draft.bare_kernel is None:
        from csperf.targets.kernel.recognition import has_only_kernels

        # Another package's backend builds such a file in a way of its own.
        is_ours = registry.choose_backend(draft, directory, probe=False).backend == known.backend
        draft = draft.converted(Draft, bare_kernel=is_ours and has_only_kernels(draft, directory))
    kind = kind_of(draft)
    return kind.completed(draft, directory) if "kernel" in kind.groups or draft.is_script else draft


def _with_budget(schedule: Schedule) -> Schedule:
    if schedule.precision is None or schedule.max_time_s is not None:
        return schedule
    return msgspec.structs.replace(schedule, max_time_s=DEFAULT_PRECISION_TIME_S)


def _check_affinity(plan: Plan) -> None:
    if not plan.cpu_affinity:
        return
    allowed = os.sched_getaffinity(0)
    if missing := sorted(set(plan.cpu_affinity) - allowed):
        raise OptionError(
            "{cpu_affinity} names CPU {cpu}, which this process may not use; choose from {allowed}",
            cpu=missing[0],
            allowed=",".join(map(str, sorted(allowed))),
        )

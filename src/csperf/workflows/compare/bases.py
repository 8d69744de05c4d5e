"""Reads each VARIANT of the command line, and gives it the shared options that suit it."""

import os
import shlex
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from csperf.backends import registry
from csperf.build.sources import UNKNOWN, input_type, is_kernel_file
from csperf.model.errors import MissingError, UsageError
from csperf.model.plan import Draft, KernelOptions
from csperf.system.environment import workload_environment
from csperf.targets.shell import command_words, shell_line
from csperf.workflows.compare.preparations import with_preparations
from csperf.workflows.compare.request import Request
from csperf.workflows.recovering import holds_a_run, open_any_run
from csperf.workflows.restoring import restore, with_secrets

_OVERRIDES = (
    "device",
    "arch",
    "compiler",
    "stdin_file",
    "timeout_s",
    "cpu_affinity",
    "cwd",
    "prepare",
    "expect",
)


@dataclass(frozen=True)
class Base:
    label: str
    plan: Draft
    build_in: str | None = None
    from_folder: bool = False


def read_bases(request: Request, scratch: Path) -> list[Base]:
    texts: Sequence[str | None] = request.variants or [None]
    backends: Sequence[str | None] = request.backends or [None]
    if len(backends) == 1:
        backends = [*backends] * len(texts)
    elif len(texts) == 1:
        texts = [*texts] * len(backends)
    elif len(backends) != len(texts):
        raise UsageError(f"give --backend once, or once for each of the {len(texts)} variants")
    bases = [
        _base(text, backend, request, scratch)
        for text, backend in zip(texts, backends, strict=True)
    ]
    if len(set(backends)) > 1 and len(set(texts)) < len(texts):
        bases = [
            replace(b, label=f"{b.label} on {name}")
            for b, name in zip(bases, backends, strict=True)
        ]
    plans = _only_where_they_apply(
        with_preparations([base.plan for base in bases], request.preparations)
    )
    return [replace(base, plan=plan) for base, plan in zip(bases, plans, strict=True)]


def _base(text: str | None, backend: str | None, request: Request, scratch: Path) -> Base:
    shared = msgspec.structs.replace(request.shared, requested_backend=backend)
    if text is not None and not shared.shell:
        command_words(shared.arguments, is_command=False)
    if text is None and shared.sources:
        return Base(" ".join(shared.sources), shared)
    if text is None:
        if not shared.arguments:
            raise UsageError(
                "nothing to compare; give variants, as in `csperf compare old.c new.c`"
            )
        words = shared.arguments if shared.shell else command_words(shared.arguments, True)
        return Base(" ".join(shared.arguments), msgspec.structs.replace(shared, arguments=words))
    if os.path.isdir(text):
        return _from_folder(text, shared, request, Path(tempfile.mkdtemp(dir=scratch)))
    if sources := _sources(text):
        return Base(text, msgspec.structs.replace(shared, sources=sources))
    if text.endswith(".json") and os.path.isfile(text):
        raise UsageError(f"{text} is a result, which `csperf diff` reads; compare takes its folder")
    if shared.shell:
        words = (" ".join((text, shell_line(shared.arguments))).strip(),)
    else:
        words = (*command_words([text], is_command=True), *shared.arguments)
    return Base(text, msgspec.structs.replace(shared, arguments=words))


def _sources(text: str) -> tuple[str, ...]:
    """One file, or several in one quoted word. Nothing if it is a command."""
    try:
        words = [text] if os.path.exists(text) else shlex.split(text)
    except ValueError:
        return ()
    return tuple(words) if all(input_type(word) != UNKNOWN for word in words) else ()


def _from_folder(text: str, shared: Draft, request: Request, scratch: Path) -> Base:
    if not holds_a_run(Path(text)):
        raise MissingError(f"{text} holds no run.json; name the folder of one run")
    restored = restore(open_any_run(Path(text)), scratch)
    stored = restored.plan
    kernel = stored.kernel
    if shared.kernel is not None:
        given = {k: v for k, v in msgspec.structs.asdict(shared.kernel).items() if v}
        kernel = msgspec.structs.replace(kernel or KernelOptions(), **given)
    # What is replaced needs none of its withheld values.
    varied = {axis.name for axis in request.axes}
    stored = msgspec.structs.replace(
        stored,
        arguments=() if stored.sources and shared.arguments else stored.arguments,
        prepare=None if shared.prepare or request.preparations else stored.prepare,
        env={name: value for name, value in stored.env.items() if f"env.{name}" not in varied},
    )
    filled = with_secrets(stored, shared.env, text)
    saved = filled.converted(Draft)
    plan = msgspec.structs.replace(
        saved,
        **{name: getattr(shared, name) or getattr(saved, name) for name in _OVERRIDES},
        requested_backend=shared.requested_backend or saved.requested_backend,
        arguments=(*saved.arguments, *shared.arguments),
        compiler_flags=(*saved.compiler_flags, *shared.compiler_flags),
        shell=saved.shell or shared.shell,
        kernel=kernel,
        schedule=shared.schedule,
        metrics=shared.metrics,
        counters=shared.counters,
        energy=shared.energy,
        trace="each",
        allow_unverified=False,
    )
    return Base(os.path.basename(os.path.abspath(text)), plan, restored.build_in, from_folder=True)


def _only_where_they_apply(plans: Sequence[Draft]) -> list[Draft]:
    """An option that suits some variants skips the others. One that suits none is refused later."""
    is_kernel = [is_kernel_file(plan) for plan in plans]
    is_built = [bool(plan.sources) for plan in plans]
    chosen = [
        registry.choose(p.requested_backend, p.sources, workload_environment(p)) for p in plans
    ]
    backends = [registry.backend(choice.backend) for choice in chosen]
    suits = {
        ("kernel",): is_kernel,
        ("arguments", "stdin_file", "shell", "cwd"): [not kernel for kernel in is_kernel],
        ("compiler_flags",): is_built,
        ("compiler",): [
            built and not kernel for built, kernel in zip(is_built, is_kernel, strict=True)
        ],
        ("device",): [backend.needs_proof for backend in backends],
        ("arch",): [built and b.takes_arch for built, b in zip(is_built, backends, strict=True)],
    }
    blank = Draft()
    return [
        msgspec.structs.replace(
            plan,
            **{
                name: getattr(blank, name)
                for names, suited in suits.items()
                for name in names
                if any(suited) and not suited[position]
            },
        )
        for position, plan in enumerate(plans)
    ]

"""Reads each VARIANT of the command line, and gives it the shared options that suit it."""

import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import msgspec

from csperf.model.errors import MissingError, UsageError
from csperf.model.function import FunctionOptions
from csperf.model.plan import Draft, KernelOptions
from csperf.options.errors import OptionError
from csperf.options.table import IGNORE_OUTPUT, NO_EXTRA_INPUTS
from csperf.targets.kinds import kind_of
from csperf.targets.shell import command_words
from csperf.workflows.compare.preparations import with_preparations
from csperf.workflows.compare.request import Request
from csperf.workflows.compare.variants import read_variant
from csperf.workflows.run.planning import examined
from csperf.workflows.run.recovering import holds_a_run, open_any_run
from csperf.workflows.run.restoring import restore, with_secrets
from csperf.workflows.run.suitability import only_where_they_apply

Options = TypeVar("Options", KernelOptions, FunctionOptions)

_OVERRIDES = (
    "device",
    "arch",
    "compiler",
    "train",
    "stdin_file",
    "timeout_s",
    "cpu_affinity",
    "cwd",
    "prepare",
    "cleanup",
    "ok_exit",
    "setup",
    "from_working_tree",
    "expect",
)


@dataclass(frozen=True)
class Base:
    label: str
    plan: Draft
    build_in: str | None = None
    from_folder: bool = False


def read_bases(
    request: Request, scratch: Path, directory: str = ".", baseline: int = 0
) -> list[Base]:
    texts: Sequence[str | None] = request.variants or [None]
    backends: Sequence[str | None] = request.backends or [None]
    if len(backends) == 1:
        backends = [*backends] * len(texts)
    elif len(texts) == 1:
        texts = [*texts] * len(backends)
    elif len(backends) != len(texts):
        raise OptionError(
            "give {backend} once, or once for each of the {count} variants", count=len(texts)
        )
    bases = [
        _base(text, backend, request, scratch, directory)
        for text, backend in zip(texts, backends, strict=True)
    ]
    if len(set(backends)) > 1 and len(set(texts)) < len(texts):
        bases = [
            replace(base, label=f"{base.label} on {name}")
            for base, name in zip(bases, backends, strict=True)
        ]
    kinds = [kind_of(base.plan) for base in bases]
    if request.output_rules.ignore and not any(kind.prints_its_answer for kind in kinds):
        raise kinds[0].refusal(IGNORE_OUTPUT)
    takes_inputs = any(NO_EXTRA_INPUTS.group in kind.groups for kind in kinds)
    if not (request.output_rules.extra_inputs or takes_inputs):
        raise kinds[0].refusal(NO_EXTRA_INPUTS)
    drafts = with_preparations([base.plan for base in bases], request.preparations)
    drafts = only_where_they_apply(drafts, directory)
    drafts = [
        kind_of(draft).beside(draft, drafts[baseline], bases[baseline].build_in, directory)
        for draft in drafts
    ]
    return [replace(base, plan=draft) for base, draft in zip(bases, drafts, strict=True)]


def _base(
    text: str | None, backend: str | None, request: Request, scratch: Path, directory: str
) -> Base:
    shared = request.shared.converted(Draft, requested_backend=backend)
    if text is None and shared.sources:
        return Base(" ".join(shared.sources), examined(shared, directory))
    if text is None:
        words = shared.arguments
        if not words:
            raise UsageError(
                "nothing to compare; give variants, as in `csperf compare old.c new.c`"
            )
        arguments = words if shared.shell else command_words(words, True, directory)
        return Base(" ".join(words), shared.converted(Draft, arguments=arguments))
    if not shared.shell:
        command_words(shared.arguments, is_command=False)
    path = text and os.path.join(directory, text)
    if os.path.isdir(path):
        return _from_folder(text, shared, request, Path(tempfile.mkdtemp(dir=scratch)), directory)
    if text.endswith(".json") and os.path.isfile(path):
        raise UsageError(f"{text} is a result, which `csperf diff` reads; compare takes its folder")
    draft = read_variant(text, shared, directory)
    return Base(kind_of(draft).label(text), draft)


def _from_folder(text: str, shared: Draft, request: Request, scratch: Path, directory: str) -> Base:
    folder = Path(directory, text)
    if not holds_a_run(folder):
        raise MissingError(f"{text} holds no run.json; name the folder of one run")
    restored = restore(open_any_run(folder), scratch, directory)
    stored = restored.plan
    function = shared.function and shared.function.moved(
        lambda file: os.path.abspath(os.path.join(directory, file))
    )
    # What is replaced needs none of its withheld values.
    varied = {axis.name for axis in request.axes}
    stored = msgspec.structs.replace(
        stored,
        arguments=() if stored.sources and shared.arguments else stored.arguments,
        prepare=None if shared.prepare or request.preparations else stored.prepare,
        cleanup=None if shared.cleanup else stored.cleanup,
        env={name: value for name, value in stored.env.items() if f"env.{name}" not in varied},
        backend_options=stored.backend_options | shared.backend_options,
    )
    saved = with_secrets(stored, shared.env, text)
    draft = saved.converted(
        Draft,
        **{name: getattr(shared, name) or getattr(saved, name) for name in _OVERRIDES},
        requested_backend=shared.requested_backend or saved.requested_backend,
        arguments=(*saved.arguments, *shared.arguments),
        compiler_flags=(*saved.compiler_flags, *shared.compiler_flags),
        shell=saved.shell or shared.shell,
        kernel=_overridden(stored.kernel, shared.kernel),
        bare_kernel=bool(stored.bare_kernel),
        function=_overridden(stored.function, function),
        mode=shared.mode,
        schedule=shared.schedule,
        metrics=shared.metrics,
        counters=shared.counters,
        energy=shared.energy,
        trace="each",
        allow_unverified=False,
    )
    label = os.path.basename(os.path.abspath(folder))
    return Base(label, examined(draft, directory), restored.build_in, from_folder=True)


def _overridden(saved: Options | None, given: Options | None) -> Options | None:
    if saved is None or given is None:
        return saved or given
    unset = msgspec.structs.asdict(type(given)())
    fields = msgspec.structs.asdict(given)
    return msgspec.structs.replace(saved, **{k: v for k, v in fields.items() if v != unset[k]})

"""What the text of a VARIANT stands for."""

import contextlib
import itertools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from csperf.backends import registry
from csperf.backends.backend import Backend
from csperf.model.errors import CsperfError
from csperf.model.plan import Draft
from csperf.options.option import Group
from csperf.targets.kinds import KINDS
from csperf.targets.workload import variant_words
from csperf.workflows.recovering import open_any_run
from csperf.workflows.suitability import DECLARED_GROUPS, option_names, unsuited_groups

# A saved run has its own values for these, which a suite's defaults are not to change.
_OF_THE_BUILD: frozenset[Group] = frozenset(("build", "compiler", "architecture", "kernel"))


def read_variant(text: str, shared: Draft, directory: str) -> Draft:
    """For any but a folder."""
    words = variant_words(text, directory)
    if registry.are_declared_sources(words, shared.requested_backend, directory):
        return shared.converted(Draft, sources=words)
    return next(draft for kind in KINDS if (draft := kind.from_variant(text, shared, directory)))


def unsuited_by_all(
    variants: Sequence[str], sources: Sequence[str], backends: Sequence[str], directory: str = "."
) -> frozenset[Group]:
    """The groups of options that could take effect nowhere in one benchmark of a suite."""
    return DECLARED_GROUPS.intersection(
        *(
            unsuited_groups(draft, backend) | (_OF_THE_BUILD if is_saved else frozenset())
            for draft, backend, is_saved in _workloads(variants, sources, backends, directory)
        )
    )


def declared_backend_options(
    variants: Sequence[str], sources: Sequence[str], backends: Sequence[str], directory: str = "."
) -> set[str] | None:
    """None if one of the benchmark's backends cannot be loaded here."""
    found = [backend for _, backend, _ in _workloads(variants, sources, backends, directory)]
    return None if None in found else set[str]().union(*map(option_names, filter(None, found)))


def _workloads(
    variants: Sequence[str], sources: Sequence[str], backends: Sequence[str], directory: str
) -> Iterator[tuple[Draft, Backend | None, bool]]:
    """Each with its backend, and whether it is a saved run. Planning reports any fault."""
    texts: Sequence[str | None] = variants or [None]
    names: Sequence[str | None] = backends or [None]
    is_paired = len(texts) == len(names)
    for text, name in (
        zip(texts, names, strict=True) if is_paired else itertools.product(texts, names)
    ):
        draft, backend = Draft(sources=tuple(sources), requested_backend=name), None
        path = Path(directory, text or "")
        is_saved = bool(text) and os.path.isdir(path)
        with contextlib.suppress(CsperfError):
            if is_saved:
                saved = open_any_run(path).run.plan
                draft = saved.converted(Draft, requested_backend=name or saved.backend, env={})
            elif text:
                # With a shell, any text is a command.
                draft = read_variant(text, draft.converted(Draft, shell=True), directory)
            backend = registry.backend(
                registry.choose_backend(draft, directory, probe=False).backend
            )
        yield draft, backend, is_saved

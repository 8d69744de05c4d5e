"""What the text of a VARIANT stands for, and which options suit a benchmark's variants."""

import contextlib
import os
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from csperf.backends import registry
from csperf.model.errors import CsperfError
from csperf.model.plan import Draft
from csperf.model.record import Record
from csperf.options.option import Group, Option
from csperf.options.table import BACKEND_OPTION, VARY
from csperf.targets.kinds import KINDS
from csperf.targets.workload import variant_words
from csperf.workflows.compare.axes import axis_group
from csperf.workflows.run.planning import examined
from csperf.workflows.run.recovering import open_any_run
from csperf.workflows.run.suitability import DECLARED_GROUPS, option_names, unsuited_defaults

# A saved run has its own values for these, which a suite's defaults are not to change.
_OF_THE_BUILD: frozenset[Group] = frozenset(("build", "compiler", "architecture", "kernel"))


def read_variant(text: str, shared: Draft, directory: str) -> Draft:
    """For any but a folder."""
    words = variant_words(text, directory)
    if registry.are_declared_sources(words, shared.requested_backend, directory):
        return shared.converted(Draft, sources=words)
    read = next(draft for kind in KINDS if (draft := kind.from_variant(text, shared, directory)))
    return examined(read, directory)


class Suitability(Record, frozen=True):
    """Of one benchmark: what suits none of its variants, and the options of their backends."""

    unsuited: frozenset[Group]
    # None if one of the backends cannot be loaded here.
    backend_options: set[str] | None

    def kept(self, option: Option[Any], texts: Sequence[str]) -> tuple[str, ...]:
        """Those of an option's values, as a command line would hold them, that can take effect."""
        return tuple(text for text in texts if self._suits(option, text))

    def _suits(self, option: Option[Any], text: str) -> bool:
        key = text.partition("=")[0]
        if option is BACKEND_OPTION:
            return self.backend_options is None or key in self.backend_options
        group = axis_group(key) if option is VARY else option.group
        return group not in self.unsuited or text in option.suits_all


def suitability_of(
    variants: Sequence[str], shared: Draft, backends: Sequence[str], directory: str
) -> Suitability:
    """With neither variants nor sources it is a command. Planning reports any fault."""
    texts: Sequence[str | None] = variants or [None]
    names: Sequence[str | None] = backends or [None]
    pairs = zip(texts, names, strict=True) if len(texts) == len(names) else product(texts, names)
    unsuited, declared, is_known = DECLARED_GROUPS, set[str](), True
    for text, name in pairs:
        draft, backend = shared.converted(Draft, requested_backend=name), None
        is_folder = bool(text) and os.path.isdir(Path(directory, text or ""))
        with contextlib.suppress(CsperfError):
            if text and is_folder:
                saved = open_any_run(Path(directory, text)).run.plan
                draft = saved.converted(Draft, requested_backend=name or saved.backend, env={})
            elif text:  # with a shell, any text is a command
                draft = read_variant(text, draft.converted(Draft, shell=True), directory)
            else:
                draft = examined(draft, directory)
            choice = registry.choose_backend(draft, directory, probe=False)
            backend = registry.backend(choice.backend)
        unsuited &= unsuited_defaults(draft, backend).union(_OF_THE_BUILD if is_folder else ())
        declared.update(option_names(backend) if backend else ())
        is_known &= backend is not None
    return Suitability(unsuited, declared if is_known else None)

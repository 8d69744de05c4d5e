"""The command lines that measure a saved result again."""

import os
import re
import shlex
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from csperf.model.comparison import Comparison
from csperf.model.function import is_sent
from csperf.model.plan import AnyPlan, Draft, MetricChoice, StoredPlan
from csperf.options import table
from csperf.options.option import Option
from csperf.options.stored import stored_texts
from csperf.options.values import path_word
from csperf.report.shell_words import shell_command
from csperf.store.saved import SavedRun
from csperf.system.environment import without_secrets

# After --, `csperf run` takes such a word for shell syntax.
_LIKE_AN_OPERATOR = re.compile(r"\d?[<>|&;].*")


def reproducing_commands(saved: SavedRun, with_seed: bool = True) -> list[str]:
    """From the saved sources, then from the original files."""
    if saved.imported and not saved.run.plan.sources:
        return []
    rerun = [shell_command(["csperf", "rerun", _path(saved.folder)])] if saved.folder else []
    plan = saved.run.plan
    if saved.run.in_checkout or (plan.tree and (plan.tree.commit or plan.setup)):
        return rerun  # only that makes the same tree again
    if any(map(is_sent, (*plan.sources, plan.reference.source if plan.reference else ""))):
        return rerun
    return [
        *rerun,
        shell_command(["csperf", "run", *_words(saved, with_seed and not saved.imported)]),
    ]


def comparing_command(comparison: Comparison, runs: Sequence[SavedRun]) -> str | None:
    """It judges the variants' folders by the same rules. None if they cannot be run again.

    After --by, there is a command for each baseline.
    """
    folders = {saved.run.plan.name: _path(saved.folder) for saved in runs if saved.folder}
    if not folders:
        return None
    metrics = metric_options(runs[0].run.plan.metrics)
    rules = option_words("compare", criteria=comparison.criteria, rules=comparison.output_rules)
    groups: dict[str, dict[str, None]] = {}
    for pair in comparison.comparisons if comparison.by else ():
        groups.setdefault(pair.baseline, {pair.baseline: None})[pair.candidate] = None
    listed = [[folders[name] for name in group if name in folders] for group in groups.values()]
    return "; ".join(
        shell_command(["csperf", "compare", *own, *metrics, *rules])
        for own in listed or [[_path(saved.folder) for saved in runs if saved.folder]]
    )


def option_words(command: str, without: Collection[Option[Any]] = (), **records: Any) -> list[str]:
    """The options that would give this `plan`, these `criteria` or these `rules`."""
    return [
        word
        for option, texts in stored_texts(command, **records)
        if "cli" in option.front_ends and option not in without
        for word in option.words(texts)
    ]


def metric_options(choices: Sequence[MetricChoice]) -> list[str]:
    return option_words("compare", [table.SEED], plan=Draft(metrics=tuple(choices)))


def _path(folder: Path) -> str:
    """From the directory in which the page is made, if it lies below that."""
    return path_word(os.path.relpath(folder) if folder.is_relative_to(Path.cwd()) else folder)


def _words(saved: SavedRun, with_seed: bool) -> Iterator[str]:
    plan = without_secrets(saved.run.plan)  # an older folder may hold some
    if saved.imported:
        plan = plan.converted(StoredPlan, requested_backend=plan.requested_backend or plan.backend)
    if plan.function and plan.function.baseline and saved.run.function:
        options = replace(plan.function, make_args=saved.run.function.make_args)
        plan = plan.converted(StoredPlan, function=options)
    yield from map(path_word, plan.sources)
    yield from option_words("run", [] if with_seed else [table.SEED], plan=plan)
    if plan.reference:
        yield from table.PYTHON.words(table.PYTHON.texts_of(plan.reference.python))
    yield from argument_words(plan)


def argument_words(plan: AnyPlan) -> list[str]:
    words = plan.arguments
    is_one_line = len(words) == 1 and not plan.sources and len(words[0].split()) > 1
    if plan.shell or not (is_one_line or any(map(_LIKE_AN_OPERATOR.fullmatch, words))):
        return ["--", *words] if words else []
    if plan.sources:
        return [f"--program-arg={word}" for word in words]
    return ["--", shlex.join(words)]

"""The `csperf bisect` command that would settle a change."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from csperf.analysis.history.wording import commit_range
from csperf.model.errors import StorageError
from csperf.model.history import Change
from csperf.model.metrics import NAMED
from csperf.model.observation import Observation
from csperf.model.plan import MetricChoice, Schedule, StoredPlan
from csperf.options import table
from csperf.options.values import path_word
from csperf.store.importers.common import Area
from csperf.store.saved import Loaded, SavedRun
from csperf.system.tracked_files import current_prefix, former_top, prefixes_of

# Another tool's file may not say what was run.
_UNKNOWN_VARIANT = "COMMAND"
_UNKNOWN_SETUP = "BUILD-COMMAND"
_BENCHMARK_PROGRAM: tuple[Area, str] = ("workload", "executable")


class _Place(NamedTuple):
    """`directory` leads from here to where a plan's paths start.

    The command is pasted on another machine, so `top` takes the place of the `former_top`.
    """

    directory: str
    former_top: str | None = None
    top: str = "."

    def moved(self, path: str) -> str:
        if self.former_top and path.startswith(self.former_top):
            return os.path.normpath(os.path.join(self.top, path.removeprefix(self.former_top)))
        return path


def _place(source: str, prefix: str | None, commit: str) -> _Place:
    """Only a race between commits records its `prefix`. A suite's paths start at its file."""
    here, file = current_prefix(), re.sub(r"(?<=\.py):.*", "", source)
    if prefix is None and file and not os.path.isabs(file):
        found = prefixes_of(file, commit)
        prefix = found[0] if len(found) == 1 else None
    directory = os.path.relpath(prefix or here, here)
    top = former_top(file, commit) if os.path.isabs(file) else None
    return _Place(directory, top, os.path.relpath(".", prefix or here))


class BisectCommands:
    """Only the result after a change is opened again, and the last one is kept for the next."""

    def __init__(self) -> None:
        self._source, self._loaded = "", Loaded(())
        self._places: dict[tuple[str, str | None], _Place] = {}

    def __call__(self, change: Change, after: Observation) -> str | None:
        from csperf.report.shell_words import shell_command

        saved = self._run_of(after)
        if saved is None:
            return None
        plan = saved.run.plan
        key = next(iter(plan.sources), ""), plan.tree.prefix if plan.tree else None
        if key not in self._places:
            self._places[key] = _place(*key, after.commit or "HEAD")
        place = self._places[key]
        start = ["env", "-C", place.directory] * (place.directory != ".")
        start += ["csperf", "bisect", commit_range(change)]
        return shell_command([*start, *_words(saved, place, change, after)])

    def _run_of(self, after: Observation) -> SavedRun | None:
        from csperf.workflows.saved.loading import load  # slow to import

        if after.source != self._source:
            try:
                self._source, self._loaded = after.source, load(Path(after.source))
            except StorageError:
                return None
        runs = self._loaded.runs
        if after.run_folder:
            name = Path(after.run_folder).name
            return next((it for it in runs if it.folder and it.folder.name == name), None)
        named = (it for it in runs if it.run.plan.name == after.benchmark)
        return next(named, runs[0] if len(runs) == 1 else None)


def _words(saved: SavedRun, place: _Place, change: Change, after: Observation) -> Iterator[str]:
    from csperf.report.reproduce import argument_words, option_words
    from csperf.system.environment import without_secrets

    improvement = [table.IMPROVEMENT.flag] * (not change.worse)
    if saved.imported and not saved.run.plan.sources:
        command, program = saved.imported.command, saved.imported.facts.get(_BENCHMARK_PROGRAM)
        yield shlex.quote(program) if program else command.line if command else _UNKNOWN_VARIANT
        yield from table.SETUP.words([_UNKNOWN_SETUP])
        yield from table.BENCHMARK.words([after.benchmark] if program else [])
        yield from improvement
        return
    plan = without_secrets(saved.run.plan)  # an older folder may hold some
    plan = plan.converted(StoredPlan, schedule=Schedule(), metrics=_metric(plan, after))
    if sources := [path_word(place.moved(source)) for source in plan.sources]:
        yield shlex.join(sources) if len(sources) > 1 else sources[0]
    yield from option_words("bisect", [table.SEED], plan=plan)
    if after.case:
        yield from table.BENCHMARK.words([after.case])
    yield from improvement
    yield from argument_words(plan)


def _metric(plan: StoredPlan, after: Observation) -> tuple[MetricChoice, ...]:
    """Nothing where it is the one that `bisect` would take anyway."""
    name = after.quantity.metric if after.quantity else ""
    if declared := tuple(choice for choice in plan.metrics if choice.name == name):
        return declared
    usual = "device_time" if after.setting.hardware.device else "host_time"
    return (MetricChoice(name),) if name != usual and name in NAMED else ()

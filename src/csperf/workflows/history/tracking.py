"""From the options of `csperf history` to its document."""

import contextlib
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from csperf.analysis.history.grouping import Group, groups_of
from csperf.analysis.history.ordering import in_order, revisions_of
from csperf.analysis.history.schedule import standing_of
from csperf.analysis.history.series import FEWEST_TO_CONFIRM, series_of
from csperf.analysis.history.wording import importance, series_title, statement_of
from csperf.model.comparison import GateOutcome
from csperf.model.errors import ExitCode, StorageError
from csperf.model.history import History, HistoryCriteria, Series
from csperf.model.observation import Hardware, Observation
from csperf.model.record import Notice
from csperf.model.text import counted
from csperf.model.version import VERSION
from csperf.options import table
from csperf.options.errors import OptionError
from csperf.options.metric_choice import compiled
from csperf.options.values import Values
from csperf.store.history_index import HistoryIndex
from csperf.system.commit_order import commit_ranks, commit_times
from csperf.system.user_cache import csperf_cache
from csperf.workflows.history.observing import Observer
from csperf.workflows.history.reading import Damaged, Reader, Reading
from csperf.workflows.history.settling import BisectCommands

_MOST_NAMED = 3
_MOST_DAMAGED_NAMED = 20


def track(paths: Sequence[Path], values: Values) -> History:
    criteria, metrics = _criteria(values), values[table.METRIC]
    patterns = [compiled(text, table.FILTER.flag) for text in values[table.FILTER]]
    index = HistoryIndex(csperf_cache() / "history.sqlite", repr(metrics))
    with contextlib.closing(index):
        reading = Reader(Observer(metrics), index).read(paths)
    observations, copies = _without_copies(reading.observations)
    _require_results(reading, observations, metrics)
    observations = _on_branch(observations, values[table.BRANCH])
    groups = groups_of(_ordered(observations), values[table.JOIN_MACHINES])
    chosen = _filtered(list(groups), patterns)
    if not chosen:
        raise StorageError("every benchmark in these results was skipped; name some that ran")
    # Of all results, since a --filter may choose the very series that has stopped.
    series = _judged(chosen, criteria, max(it.time for it in observations))
    gate = _gate(series, reading.damaged, criteria)
    return History(
        schema_version=1,
        tool_version=VERSION,
        exit_code=_exit_code(gate, criteria).value,
        statement=str(statement_of(series)),
        criteria=criteria,
        gate=gate,
        results=reading.results,
        warnings=(*_reading_warnings(reading, copies), *_series_warnings(chosen, series)),
        series=tuple(series),
    )


def _criteria(values: Values) -> HistoryCriteria:
    fail_above, threshold = values[table.FAIL_ABOVE], values[table.THRESHOLD]
    if values[table.STRICT] and fail_above is None:
        raise OptionError("{strict} applies to a gate; add {fail_above}")
    recent = values[table.RECENT] or table.DEFAULT_RECENT
    if fail_above is not None and recent < FEWEST_TO_CONFIRM:
        raise OptionError(
            "a change may need {count} values to be confirmed, so this gate could never fail; "
            "give a {recent} of {count} or more",
            count=str(FEWEST_TO_CONFIRM),
        )
    return HistoryCriteria(
        # A change that would fail the gate is never too small to count.
        threshold=threshold if fail_above is None else min(threshold, fail_above),
        fail_above=fail_above,
        recent=recent,
        strict=values[table.STRICT],
    )


def _without_copies(observations: Sequence[Observation]) -> tuple[list[Observation], list[str]]:
    """A result that was read twice would confirm itself. Also gives the sources of the copies."""
    kept: dict[object, Observation] = {}
    copies: dict[str, None] = {}
    for it in observations:
        key = it.time, it.value, it.benchmark, it.variant, it.case, it.quantity, it.commit, it.host
        if kept.setdefault(key, it).source != it.source:
            copies[it.source] = None
    return list(kept.values()), list(copies)


def _require_results(
    reading: Reading, observations: Sequence[Observation], metrics: Sequence[str]
) -> None:
    if reading.damaged and not reading.results:
        raise StorageError(f"no result could be read: {reading.damaged[0].message}")
    seen = {it.quantity.metric for it in observations if it.quantity}
    if reading.results and (missing := [name for name in metrics if name not in seen]):
        raise OptionError("no result has the {metric} {name}; check its name", name=missing[0])
    if not observations:
        others = f" ({_some(reading.others)} holds none)" if reading.others else ""
        raise StorageError(
            f"found no measured run, comparison or suite{others}; name their folders, the "
            "directory that holds them, or another tool's files"
        )


def _on_branch(observations: list[Observation], branch: str | None) -> list[Observation]:
    """A detached checkout records no branch, and is kept."""
    if branch is None:
        return observations
    branches = [it.revision and it.revision.branch for it in observations]
    if branch not in branches:
        known = _some(sorted({name for name in branches if name})) or "none"
        raise OptionError(
            "no result is of the {branch} {name}; those recorded are: {known}",
            name=branch,
            known=known,
        )
    return [it for it, own in zip(observations, branches, strict=True) if own in (None, branch)]


def _ordered(observations: Sequence[Observation]) -> list[Observation]:
    """git is asked only what the records leave open: missing dates, and equal ones."""
    revisions = revisions_of(observations)
    times = commit_times([commit for commit, it in revisions.items() if it.time is None])
    dated = {commit: it.time for commit, it in revisions.items() if it.time is not None} | times
    counts = Counter(dated.values())
    tied = [commit for commit, time in dated.items() if counts[time] > 1]
    ranks = commit_ranks(tied, min(map(dated.__getitem__, tied))) if tied else {}
    return in_order(observations, times, ranks)


def _filtered(groups: list[Group], patterns: Sequence[re.Pattern[str]]) -> list[Group]:
    for pattern in patterns:
        if not any(pattern.search(group.name) for group in groups):
            raise OptionError(
                "{filter} {text} matches no series; they have names like {names}",
                text=pattern.pattern,
                names=_some([group.name for group in groups]),
            )
    return [it for it in groups if not patterns or any(p.search(it.name) for p in patterns)]


def _judged(groups: Sequence[Group], criteria: HistoryCriteria, newest: float) -> list[Series]:
    """Those with the changes that matter most come first."""
    settle = BisectCommands()
    series = [
        series_of(group, criteria, standing_of((it.time for it in group.members), newest), settle)
        for group in groups
    ]
    series.sort(key=lambda it: (it.name, it.metric, it.machine, it.basis))
    least = (False, False, False, -math.inf)
    series.sort(key=lambda it: max(map(importance, it.changes), default=least), reverse=True)
    return series


def _gate(
    series: Sequence[Series], damaged: Sequence[Damaged], criteria: HistoryCriteria
) -> GateOutcome | None:
    """What could not be read might have failed, unless it is older than all that is judged."""
    if criteria.fail_above is None:
        return None
    outcomes = {it.gate for it in series}
    if "fail" in outcomes:
        return "fail"
    if "undecided" in outcomes or "pass" not in outcomes:
        return "undecided"
    since = min(_first_recent_day(it, criteria.recent) for it in series if it.gate)
    return "undecided" if any(it.day is None or it.day >= since for it in damaged) else "pass"


def _first_recent_day(series: Series, recent: int) -> str:
    days = [point.time_utc[:10] for point in series.points if point.value is not None]
    return min(days[-recent - 1 :])


def _exit_code(gate: GateOutcome | None, criteria: HistoryCriteria) -> ExitCode:
    if gate == "fail":
        return ExitCode.REGRESSION
    return ExitCode.INCONCLUSIVE if gate == "undecided" and criteria.strict else ExitCode.DONE


def _reading_warnings(reading: Reading, copies: Sequence[str]) -> Iterator[Notice]:
    for message, _ in reading.damaged[:_MOST_DAMAGED_NAMED]:
        yield Notice("damaged", f"A result is left out: {message}.")
    if (more := len(reading.damaged) - _MOST_DAMAGED_NAMED) > 0:
        yield Notice("damaged", f"{more:,} more are damaged; `csperf verify` checks a folder.")
    if reading.others:
        message = "Left out, since each is no measured run, comparison or suite"
        yield Notice("left_out", f"{message}: {_some(reading.others)}.")
    if copies:
        yield Notice("copies", f"Counted once, as copies of other results: {_some(copies)}.")


def _series_warnings(groups: Sequence[Group], series: Sequence[Series]) -> Iterator[Notice]:
    measured = [[it for it in group.members if it.value is not None] for group in groups]
    if undated := {it.source: None for own in measured for it in own if not it.is_dated}:
        yield Notice(
            "undated",
            f"These do not say when they were measured: {_some(list(undated))}. Each is placed by "
            "a date in its path, such as 2026-01-31, or else by the file's own time.",
        )
    hardware = [{it.setting.hardware for it in own} for own in measured]
    if unknown := [it.name for it, own in zip(groups, hardware, strict=True) if Hardware() in own]:
        yield Notice(
            "unknown_machine",
            f"The files of {_first(unknown)} name no machine. Give only those from one machine.",
        )
    machines = Counter((it.name, it.metric, it.basis) for it in series)
    if split := [name for (name, _, _), count in machines.items() if count > 1]:
        yield Notice(
            "several_machines",
            f"{_first(list(dict.fromkeys(split)))} ran on unlike machines, each of which has its "
            "own series. --join-machines joins them.",
        )
    if mixed := [it.name for it in series if any(mark.field == "branch" for mark in it.marks)]:
        yield Notice("several_branches", f"{_first(mixed)} ran on several branches. Give --branch.")
    if broken := [it for it in series if it.missing_links]:
        places = counted(max(it.missing_links for it in broken), "place")
        yield Notice(
            "missing_links",
            f"In {_first(list(map(series_title, broken)))}, no ratio spans the commits at up to "
            f"{places}, so a change there is not seen. Race each night against a fixed commit, or "
            "against that of the night before.",
        )


def _first(names: Sequence[str]) -> str:
    return _some(names, 1)


def _some(names: Sequence[str], most: int = _MOST_NAMED) -> str:
    more = len(names) - most
    return ", ".join(names[:most]) + f" and {more:,} more" * (more > 0)

"""A suite's figures, from those of its members."""

from collections.abc import Iterator, Sequence
from statistics import geometric_mean

import msgspec

from csperf.analysis.geomeans import geomeans, geomeans_by_change, mean_interval, with_changes
from csperf.model.errors import worst_exit_code
from csperf.model.record import Notice
from csperf.model.suite import Member, Suite, TimeGeomean
from csperf.model.text import counted


def with_totals(suite: Suite, members: Sequence[Member]) -> Suite:
    is_planned = bool(members) and all(member.status == "planned" for member in members)
    is_complete = all(member.is_finished for member in members)
    finished = [member for member in members if member.is_finished]
    pairs = [found for it in finished for found in with_changes(it.comparisons, it.changes)]
    return msgspec.structs.replace(
        suite,
        status="planned" if is_planned else "complete" if is_complete else "unfinished",
        exit_code=worst_exit_code(member.exit_code for member in members),
        geomeans=tuple(geomeans_by_change(pairs, suite.threshold)),
        time_geomean=_time_geomean(members),
        members=tuple(members),
        warnings=tuple(_warnings(members)),
    )


def as_first_derived(suite: Suite) -> Suite:
    """One that records no changes may be from a version that pooled all of a metric's ratios."""
    derived = with_totals(suite, suite.members)
    if derived.geomeans == suite.geomeans or any(member.changes for member in suite.members):
        return derived
    pairs = [pair for member in suite.members if member.is_finished for pair in member.comparisons]
    pooled = geomeans(pairs, suite.threshold, units_apart=False)
    return msgspec.structs.replace(derived, geomeans=tuple(pooled))


def _time_geomean(members: Sequence[Member]) -> TimeGeomean | None:
    runs = [member for member in members if member.status == "ok" and member.median_ms]
    if len(runs) < 2:
        return None
    return TimeGeomean(
        len(runs),
        geometric_mean(member.median_ms or 1 for member in runs),
        mean_interval([member.median_ci_ms for member in runs]),
    )


def _warnings(members: Sequence[Member]) -> Iterator[Notice]:
    """One of each code, in the words of the first member that has it."""
    by_code: dict[str, list[tuple[str, str]]] = {}
    for member in members:
        for code, message in {w.code: w.message for w in reversed(member.warnings)}.items():
            by_code.setdefault(code, []).append((member.name, message))
    for code, ((name, message), *others) in by_code.items():
        more = f" (and {counted(len(others), 'other')})" if others else ""
        yield Notice(code, f"{name}{more}: {message}")

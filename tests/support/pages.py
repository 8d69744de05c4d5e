"""Comparisons and suites made of given times, for their pages."""

from msgspec.structs import replace

from csperf.analysis.suite_totals import with_totals
from csperf.analysis.summary import summarise
from csperf.model.suite import Member, Selection, Suite
from csperf.store.saved import Loaded, SavedRun

from support.fakes import fake_run
from support.tunings import raced

CONFIGURATIONS = [
    {"compiler": compiler, "flags": f"{level} -march=native"}
    for compiler in ("gcc", "clang")
    for level in ("-O1", "-O3")
]


def compared(*times, **settings):
    """Of the first configurations, each against the first."""
    comparison = raced(*zip(CONFIGURATIONS, times, strict=False), **settings)
    return replace(comparison, comparisons=comparison.comparisons[: len(times) - 1])


def with_pairs(comparison, **changes):
    pairs = tuple(replace(pair, **changes) for pair in comparison.comparisons)
    return replace(comparison, comparisons=pairs)


def member(name, comparison, **changes):
    fields = {"status": "ok", "exit_code": 0, "comparisons": comparison.comparisons}
    return Member(name=name, **fields | changes)


def suite_of(members):
    empty = Suite(
        schema_version=1,
        tool_version="0",
        name="nightly",
        started_utc="2026-01-31T10:15:00+00:00",
        status="complete",
        exit_code=0,
        file="suite.toml",
        selection=Selection(),
        confidence=0.95,
        threshold=0.01,
        geomeans=(),
        time_geomean=None,
        members=(),
        roster={},
        warnings=(),
    )
    return with_totals(empty, members)


def saved_run(times, **changes):
    run = fake_run(times, **changes)
    return SavedRun(None, run, summarise(run))


def night(day, times=range(10, 20)):
    return Loaded((saved_run(times, started_utc=f"2026-03-{day:02}T02:00:00+00:00"),))

"""Tunings made of given times, with no process behind them."""

import itertools

from msgspec.structs import replace

from csperf.analysis.paired_test import PairedTest, VariantSamples, judge_together
from csperf.analysis.tuning import concluded
from csperf.model.comparison import Comparison, Parity, Variant
from csperf.model.criteria import Criteria, OutputRules
from csperf.model.launch import Launch
from csperf.model.metrics import HOST_TIME
from csperf.model.record import Notice
from csperf.model.tuning import (
    AnswerCheck,
    Configuration,
    Default,
    Invocation,
    Objective,
    SearchedAxis,
    Tuning,
)
from csperf.report.tuning_words import configuration_name

OBJECTIVE = Objective(name="host_time", label="host clock", unit="ms", clock="host")


def tile(value):
    return {"define.TILE": str(value)}


def worked(axes, median, **changes):
    fields = {"median": median, "samples": (median,), "output_parity": "match"} | changes
    return Configuration(axes=axes, status="ok", **fields)


def broke(axes, status, message):
    return Configuration(axes=axes, status=status, error=Notice(status, message))


def searched(configurations, **changes):
    """The first is the default."""
    first = configurations[0].axes
    tuning = Tuning(
        schema_version=1,
        tool_version="0",
        name="gemm",
        started_utc="2026-01-31T10:15:00+00:00",
        status="complete",
        exit_code=0,
        invocation=Invocation(variant="gemm.c", options={}),
        seed=0,
        objective=OBJECTIVE,
        axes=tuple(SearchedAxis(name=name, values="1..9", count=9) for name in first),
        space_size=len(configurations),
        search_ended_by="whole_space",
        answers=AnswerCheck(against="default"),
        default=Default(axes=first),
        configurations=tuple(configurations),
    )
    return replace(tuning, **changes)


def raced(*entrants, noise=0.002, wrong=(), parity="match", metric=HOST_TIME):
    """Each entrant is its axes and its time, and the first is the baseline of the answers."""

    def samples(at, axes, time):
        factors = (1 + noise * ((round_ * (at % 6 + 1)) % 7 - 3) for round_ in range(21))
        launches = [Launch(role="trial", wall_time_ms=time * factor) for factor in factors]
        return VariantSamples(configuration_name(axes), launches)

    def outputs(*both):
        differs = sum(axes in wrong for axes, _ in both) == 1
        return Parity(outcome="mismatch" if differs else parity, enforced=True)

    tests = [
        (PairedTest(samples(a, *one), samples(b, *other), metric), outputs(one, other))
        for (a, one), (b, other) in itertools.combinations(enumerate(entrants), 2)
    ]
    pairs = judge_together(tests, Criteria(), 0.05)
    variants = (
        Variant(
            name=configuration_name(axes),
            folder=None,
            backend="cpu",
            status="ok",
            proof="not_applicable",
            axes=axes,
            medians={metric.name: time},
            error=None,
        )
        for axes, time in entrants
    )
    return Comparison(
        schema_version=1,
        tool_version="0",
        name="race",
        started_utc="",
        exit_code=5 if wrong else 0,
        error=None,
        seed=0,
        criteria=Criteria(),
        output_rules=OutputRules(),
        rounds=21,
        stop_reason="verdict",
        level=0.05,
        variants=tuple(variants),
        comparisons=tuple(pairs),
        sweep=None,
        differences=(),
        warnings=(),
    )


def won(configurations, finalists=3, **changes):
    """The fresh rounds give the search's own times."""
    default, *others = (one for one in configurations if one.status == "ok")
    best = sorted(others, key=lambda one: one.median)[:finalists]
    entrants = [(one.axes, one.median) for one in (default, *best)]
    return concluded(searched(configurations, **changes), raced(*entrants), raced(*entrants[:2]))

"""From samples to the functions that --explain names."""

import random

import pytest
from msgspec.structs import replace

from csperf.analysis.explain.breakdown import VariantEvidence, breakdown_of
from csperf.analysis.explain.explaining import explained
from csperf.model.comparison import Pair, Parity
from csperf.model.function_samples import (
    Instruction,
    Listing,
    OwnTime,
    Profile,
    SampledLaunch,
    Stack,
    Symbol,
)
from csperf.model.launch import Launch
from csperf.model.trace import KernelTotal, TraceDigest
from csperf.report.explanation_summary import function_lines, function_rows
from csperf.report.html.code_listing import side_by_side
from csperf.report.html.flame_graph import flame_graph
from csperf.report.markdown import function_markdown

TWENTY = {f"f{number}": 2.0 for number in range(20)}
PERIOD_MS = 0.2


def pair_of(before, after, margin=0.01, **fields):
    ratio = after / before
    verdict = "inconclusive" if abs(ratio - 1) <= margin else ("faster", "slower")[ratio > 1]
    pair = Pair(
        baseline="old",
        candidate="new",
        metric="host_time",
        unit="ms",
        clock="host",
        self_reported=False,
        higher_is_better=False,
        rounds=20,
        baseline_median=before,
        candidate_median=after,
        ratio=ratio,
        ratio_ci=(ratio - margin, ratio + margin),
        verdict=verdict,
        interleaved=True,
        output_parity="match",
        output=Parity(outcome="match"),
        identical_builds=False,
        flaw=None,
        gate=None,
        statement="",
    )
    return replace(pair, **fields)


def profile_of(times, seed=0, noise=0.1, waiting_ms=0.0, by_layout=None, symbols=(), **fields):
    """`times` are by stack, written as "main>f". The machine's speed varies by a factor of 2."""
    chance = random.Random(seed)
    stacks = [text.split(">") for text in times]
    names = list(dict.fromkeys(name for frames in stacks for name in frames))
    launches = []
    for number in range(32):
        drift, layout = chance.uniform(1, 2), number % len(by_layout or [0])
        own = (
            OwnTime(names.index(frames[-1]), spent, spent)
            for frames, time_ms in zip(stacks, times.values(), strict=True)
            for factor in [by_layout[layout].get(frames[-1], 1) if by_layout else 1]
            for spent in [time_ms * factor * drift * chance.lognormvariate(0, noise)]
        )
        launches.append(
            SampledLaunch(
                period_ms=PERIOD_MS, times=tuple(own), layout=layout, waiting_ms=waiting_ms
            )
        )
    given = {symbol.name: symbol for symbol in symbols}
    return Profile(
        **{"sampler": "perf_event"} | fields,
        symbols=tuple(given.get(name, Symbol(name)) for name in names),
        launches=tuple(launches),
        stacks=tuple(
            Stack(tuple(map(names.index, frames)), 30 * time_ms)
            for frames, time_ms in zip(stacks, times.values(), strict=True)
        ),
    )


def breakdown(pair, first, second):
    evidence = {"old": VariantEvidence((), [first]), "new": VariantEvidence((), [second])}
    return breakdown_of(pair, evidence, 0.05)


def explain(before, after, seed=0, pair=None, first=None, second=None):
    pair = pair or pair_of(sum(before.values()), sum(after.values()))
    profiles = profile_of(before, seed, **first or {}), profile_of(after, ~seed * 7, **second or {})
    return explained(pair, breakdown(pair, *profiles), 0.01)


def names(pair):
    return [function.name for function in pair.functions]


def test_one_function_of_twenty_is_found_through_drift_and_its_interval_holds():
    pairs = [explain(TWENTY, TWENTY | {"f7": 4.0}, seed) for seed in range(1, 21)]
    assert all(names(pair)[0] == "f7" for pair in pairs)
    intervals = [pair.functions[0].change_ci_ms for pair in pairs]
    assert all(1 < low < 2 < high < 3 for low, high in intervals)


def test_noise_names_nothing_even_under_a_false_verdict():
    false = pair_of(40, 40.2, verdict="slower")
    pairs = [
        explain(TWENTY, TWENTY, s, false, {"noise": 0.6}, {"noise": 0.6}) for s in range(1, 61)
    ]
    assert sum(bool(pair.functions) for pair in pairs) <= 5
    quiet = next(pair for pair in pairs if not pair.functions)
    assert "none changed beyond the noise" in quiet.explanation.statement
    assert function_rows(quiet) == []


def test_a_slowdown_of_everything_shows_although_the_shares_stay():
    pair = explain({"a": 30, "b": 10}, {"a": 60, "b": 20})
    assert [it.change_ms for it in pair.functions] == pytest.approx([30, 10], rel=0.1)
    assert sum(it.change_ms for it in pair.functions) == pytest.approx(40)


def test_changes_that_cancel_are_named_as_such():
    pair = explain({"a": 30, "b": 10}, {"a": 20, "b": 20})
    assert sorted(names(pair)) == ["a", "b"]
    assert "the whole is not known to differ" in pair.explanation.statement


def test_an_uncertain_whole_is_not_blamed_on_the_largest_function():
    unsure = pair_of(40, 44, margin=0.2)
    assert names(explain({"a": 39, "b": 1}, {"a": 39, "b": 1}, pair=unsure)) == []


def test_what_is_not_placed_is_said():
    pair = explain(TWENTY, TWENTY | {"f7": 6.0}, pair=pair_of(40, 52, margin=0.25))
    assert names(pair) == ["f7"]
    assert "cannot be placed in any function" in pair.explanation.statement


@pytest.mark.parametrize("count", [3, 16])
def test_what_only_some_layouts_do_to_a_function_is_not_named(count):
    factors = [{"f3": factor} for factor in (3, 0.9, 0.9, 0.9) * 4][:count]
    pair = explain(
        *(TWENTY, TWENTY, 0, pair_of(40, 42)), {"by_layout": [{}] * count}, {"by_layout": factors}
    )
    assert "f3" not in names(pair)


def test_a_longer_sleep_is_waiting_and_not_a_function():
    pair = explain(TWENTY, TWENTY, 0, pair_of(50, 70), {"waiting_ms": 10}, {"waiting_ms": 30})
    assert [(it.name, it.kind, it.change_ms) for it in pair.functions] == [
        ("[waiting]", "waiting", 20)
    ]


def test_unknown_waiting_is_not_spread_over_the_functions():
    pair = explain(TWENTY, TWENTY, 0, pair_of(50, 70), {"waiting_ms": None})
    assert (pair.functions, pair.explanation.sampler) == ((), None)


def test_a_build_that_is_the_same_is_explained_if_its_time_is_not():
    pair = pair_of(40, 78, identical_builds=True, caveats=("unchanged_binary",))
    assert names(explain(TWENTY, TWENTY | {"f7": 40}, pair=pair)) == ["f7"]


def test_a_cpu_time_that_lacks_a_child_is_not_divided():
    pair, unreaped = pair_of(40, 40, metric="cpu_time"), {"has_unreaped_child": True}
    pair = explain(TWENTY, TWENTY | {"child": 40}, pair=pair, second=unreaped)
    assert (pair.functions, "leaves out a child" in pair.explanation.statement) == ((), True)


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"verdict": "invalid"}, "the verdict is invalid"),
        ({"identical_builds": True}, "the same program"),
        ({"ratio_ci": None}, "too few rounds"),
    ],
)
def test_nothing_is_named_without_a_sound_verdict(fields, reason):
    pair = explain(TWENTY, TWENTY | {"f7": 40}, pair=pair_of(40, 78, **fields))
    assert pair.functions == ()
    assert reason in pair.explanation.statement


CALLED = {"main>outer": 5, "main>outer>helper": 20, "main>other": 10}


@pytest.mark.parametrize("side", ["baseline", "candidate"])
def test_inlining_does_not_hide_the_function_that_changed(side):
    both = CALLED, {"main>outer": 25, "main>other": 15}
    pair = explain(*both[:: 1 if side == "candidate" else -1])
    assert names(pair) == ["other"]
    assert f"only the {side} seems to inline helper into outer" in pair.explanation.notes[0]


def test_a_call_that_costs_is_named_with_its_caller():
    pair = explain({"main>outer": 10, "main>other": 10}, CALLED)
    (change,) = pair.functions
    assert (change.name, change.inlined) == ("outer", ("helper",))
    assert change.change_ms == pytest.approx(15, rel=0.1)


def test_a_function_that_is_inlined_in_one_caller_stays_for_the_other():
    also = {"main>other>helper": 10}
    pair = explain(CALLED | also, {"main>outer": 25, "main>other": 10} | also)
    assert names(pair) == []
    assert "helper into outer" in pair.explanation.notes[0]


def test_a_new_function_is_not_taken_for_inlining():
    pair = explain({"main>outer": 5, "main>other": 10}, CALLED)
    assert names(pair) == ["helper"]
    assert "Only the candidate spent time in helper" in pair.explanation.notes[0]


@pytest.mark.parametrize(
    ("inlined", "expected"), [(("ns::helper(int)",), []), ((), ["helper", "outer"])]
)
def test_debug_information_decides_on_inlining(inlined, expected):
    after = {"main>outer": 25, "main>other": 10}
    pair = explain(CALLED, after, second={"inlined": {"outer": inlined}})
    assert sorted(names(pair)) == expected
    assert ("the candidate inlines helper" in pair.explanation.notes[0]) == bool(inlined)


@pytest.mark.parametrize(("outer_bytes", "inlined"), [(400, ("helper",)), (95, ())])
def test_a_caller_whose_code_grew_has_inlined_what_noise_hides(outer_bytes, inlined):
    sizes = [Symbol("outer", code_bytes=100), Symbol("helper", code_bytes=300)]
    grown = {"symbols": [Symbol("outer", code_bytes=outer_bytes)]}
    before, after = {"main>outer": 40, "main>outer>helper": 4}, {"main>outer": 42}
    pair = pair_of(44, 42, margin=0.1)
    found = breakdown(pair, profile_of(before, symbols=sizes), profile_of(after, 1, **grown))
    assert {it.name: it.inlined for it in found.changes}["outer"] == inlined


def test_library_code_is_traced_to_its_caller():
    library = {"symbols": [Symbol("[libc.so.6]", "unnamed", "libc.so.6", True)]}
    before = {"main>load>[libc.so.6]": 20, "main>copy>[libc.so.6]": 2}
    after = before | {"main>copy>[libc.so.6]": 12}
    pair = explain(before, after, first=library, second=library)
    assert "[libc.so.6] under copy" in pair.explanation.statement


def test_two_stripped_programs_are_one_row():
    old, new = ({"symbols": [Symbol(f"[{it}]", "unnamed", it)]} for it in ("old", "new"))
    pair = explain({"[old]": 10}, {"[new]": 15}, first=old, second=new)
    assert [(it.name, it.change_ms) for it in pair.functions] == [("[stripped program]", 5)]


@pytest.mark.parametrize("module", ["old", "new"])
@pytest.mark.parametrize("order", [1, -1])
def test_a_stripped_program_does_not_make_the_others_functions_vanish(module, order):
    old = {"symbols": [Symbol(it, "function", "old") for it in ("f", "g")]}
    new = {"symbols": [Symbol(f"[{module}]", "unnamed", module)]}
    first, second = (old, new)[::order]
    pair = explain(*({"f": 6, "g": 4}, {f"[{module}]": 15})[::order], first=first, second=second)
    (row,) = pair.functions
    assert (row.name, row.change_ms) == ("[stripped program]", pytest.approx(5 * order))


def traced(**kernels):
    totals = tuple(KernelTotal(name, 1, time_ms) for name, time_ms in kernels.items())
    time_ms = sum(kernels.values())
    trace = TraceDigest(
        processes=1,
        dropped_records=0,
        kernels_issued=2,
        kernels_finished=2,
        devices=(0,),
        time_ms=time_ms,
        summed_time_ms=time_ms,
        operations=(),
        kernels=totals,
    )
    return Launch(role="trial", timed=False, wall_time_ms=100, trace=trace)


@pytest.mark.parametrize(("rounds", "expected"), [(6, [("reduce", "kernel")]), (1, [])])
def test_kernels_come_from_the_traces(rounds, expected):
    evidence = {
        name: VariantEvidence([traced(scan=8 + at / 50, reduce=ms) for at in range(rounds)])
        for name, ms in (("old", 2), ("new", 5))
    }
    pair = pair_of(10, 13, metric="device_time")
    pair = explained(pair, breakdown_of(pair, evidence, 0.05), 0.01)
    assert [(it.name, it.kind) for it in pair.functions] == expected


def test_reports_add_up_and_keep_names_as_text():
    name = "a|<b \x1b[2J"
    pair = explain({name: 30, "b": 10}, {name: 60, "b": 10})
    pair = replace(pair, functions=(replace(pair.functions[0], baseline_ms=30, candidate_ms=59),))
    assert [row[1:4] for row in function_rows(pair)[1:]] == [
        ["30.00 ms", "59.00 ms", "+29.0 ms"],
        ["10.00 ms", "11.00 ms", "+1.00 ms"],
        ["40.00 ms", "70.00 ms", "+30.0 ms"],
    ]
    assert "\x1b[2J" not in "".join(function_lines(pair))
    assert "|<b" not in "".join(function_markdown(pair))


def test_the_flame_graph_colours_only_what_is_named():
    pair = pair_of(35, 45)
    before = {"_start>main>a>leaf": 5, "_start>main>b": 20, "_start>main>gone": 10}
    after = {"_start>main>a>leaf": 25, "_start>main>b": 20}
    found = breakdown(pair, profile_of(before, noise=0.01), profile_of(after, 1, noise=0.01))
    blocks = flame_graph(found, explained(pair, found, 0.01).functions)
    assert [(it.label, it.depth, it.kind) for it in blocks] == [
        *(("main", 0, ""), ("a", 1, ""), ("leaf", 2, "grew much")),
        *(("b", 1, ""), ("gone", 1, "shrank much")),
    ]
    assert [it.width for it in blocks] == pytest.approx([100, 45, 45, 36, 18], abs=1)


def test_machine_code_is_aligned_across_an_added_instruction():
    def listed(*texts):
        code = tuple(Instruction(at, text, 1) for at, text in enumerate(texts))
        return Profile(listings=(Listing(function="f", part="f", instructions=code),))

    lines = side_by_side("f", [listed("add", "jne +0x4"), listed("div", "add", "jne +0x8")])
    assert [(it.sides[0].text, it.sides[1].text, it.differs) for it in lines] == [
        *(("", "div", True), ("add", "add", False), ("jne +0x4", "jne +0x8", False))
    ]

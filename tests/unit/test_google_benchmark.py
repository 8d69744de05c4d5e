"""Recognising Google Benchmark programs, their flags and reports, and their pace."""

import json
import random
import shutil

import pytest
from msgspec.structs import replace

from csperf.analysis.benchmarks import by_benchmark
from csperf.analysis.paired_test import PairedTest, VariantSamples
from csperf.analysis.run_warnings import run_warnings
from csperf.engine.verdict_rule import VerdictRule
from csperf.model.benchmark_filter import for_one_benchmark
from csperf.model.comparison import Parity
from csperf.model.criteria import Criteria
from csperf.model.errors import LaunchError, UsageError
from csperf.model.launch import BenchmarkSample, Launch
from csperf.model.metrics import HOST_TIME
from csperf.model.plan import Plan
from csperf.model.run_record import Benchmark, Harness
from csperf.system.launcher import Invocation
from csperf.targets.google_benchmark.flags import UserFlags, user_flags, with_flags
from csperf.targets.google_benchmark.pacing import Pace, equalise
from csperf.targets.google_benchmark.rare_costs import Probe, costlier_when_long
from csperf.targets.google_benchmark.report import (
    Timed,
    UnreadableReportError,
    Untimed,
    read_report,
)
from csperf.targets.harness import benchmark_programs
from csperf.targets.profilers import _last_run_ms

from support.fakes import fake_run

STATIC_HELP = b"[--benchmark_list_tests={true|false}]"
UNCHECKED = Parity(outcome="unchecked")


def invocation(*words, cwd=".", **variables):
    return Invocation(words[0], words, {"PATH": "/usr/bin:/bin"} | variables, str(cwd))


@pytest.mark.parametrize(
    ("command", "is_found"),
    [
        ("./bench --size 3", True),
        ("env A=1 nice -n 5 ./bench", True),
        ("sh: cd sub; A=1 ../bench | tail -1", True),
        ("./script", False),
        ("./plain", False),
        ("wc ./bench", False),
        ("nice wc ./bench", False),
        ("sh: cp bench x && wc ./bench", False),
        ("sh: echo 'a", False),
    ],
)
def test_only_a_program_that_is_started_is_recognised(tmp_path, command, is_found):
    (tmp_path / "sub").mkdir()
    shutil.copy("/bin/true", tmp_path / "plain")
    # The mark lies across two of the chunks that are read.
    for name, start in (("bench", b"\x7fELF"), ("script", b"#!/bin/sh")):
        (tmp_path / name).write_bytes(start + bytes((1 << 20) - 10) + STATIC_HELP)
        (tmp_path / name).chmod(0o755)
    is_shell = command.startswith("sh: ")
    words = ["/bin/sh", "-c", command[4:]] if is_shell else command.split()
    plan = Plan(name="p", backend="cpu", shell=is_shell)
    assert bool(benchmark_programs(plan, invocation(*words, cwd=tmp_path))) == is_found


def test_the_last_flag_wins_over_a_variable():
    words = ("p", "--benchmark_min_time=2s", "--benchmark_min_time=50x", "--benchmark_dry_run=no")
    given = invocation(*words, BENCHMARK_MIN_TIME="1", BENCHMARK_FILTER="a")
    assert user_flags(given, is_shell=False) == UserFlags(filter="a", iterations=50)


@pytest.mark.parametrize(
    "flag", ["out=a", "list_tests", "dry_run=1", "min_time=0x", "min_time=nan", "repetitions=-1"]
)
def test_a_flag_that_cannot_take_effect_is_refused(flag):
    with pytest.raises(UsageError, match=f"--benchmark_{flag.partition('=')[0]}"):
        user_flags(invocation("p", f"--benchmark_{flag}"), is_shell=False)


@pytest.mark.parametrize(
    ("line", "gets_flags"),
    [("cd a && ./b 'x|y' 2>&1", True), ("./b | tail", False), ("./b; rm x", False)],
)
def test_flags_are_not_added_to_another_command_of_a_line(line, gets_flags):
    launched = with_flags(invocation("sh", "-c", line), True, {"filter": "^a b$"})
    assert launched.arguments[2] == line + " '--benchmark_filter=^a b$'" * gets_flags
    assert launched.environment["BENCHMARK_FILTER"] == "^a b$"


def report(*times, **fields):
    rows = [{"name": "b", "real_time": it, "cpu_time": it, "iterations": 8} for it in times]
    return json.dumps({"benchmarks": [row | fields for row in rows]}).encode()


def test_the_fastest_repetition_counts_unless_threads_contend():
    ((alone,), (threaded,)) = (read_report(report(9, 2, 4, threads=n), "b") for n in (1, 4))
    assert (alone.sample.real_ms, alone.count) == (pytest.approx(2e-6), 8)
    assert (threaded.sample.real_ms, threaded.count) == (pytest.approx(4e-6), 2)


@pytest.mark.parametrize("time", [0, float("nan"), None])
def test_a_repetition_without_a_time_is_an_error(time):
    assert read_report(report(3, time), "b") == [Untimed("error", "it reported no time")]


@pytest.mark.parametrize("content", [b"", b"[]", report(), report(1, name="other")])
def test_a_report_of_something_else_is_refused(content):
    with pytest.raises(UnreadableReportError):
        read_report(content, "b")


@pytest.mark.parametrize(
    ("times_s", "count"), [((1e-6, 3e-6), 200), ((1e-9, 1e-6), 2000), ((1e-3, 2), 1)]
)
def test_variants_get_one_count_that_the_slowest_can_afford(times_s, count):
    paces = [Pace.usual(time_s, 0.003, UserFlags()) for time_s in times_s]
    equalise(paces)
    assert [pace.count for pace in paces] == pytest.approx([count, count], rel=0.001)
    assert paces[0].repetitions == paces[1].repetitions


def test_a_library_that_takes_no_count_is_steered_to_it():
    pace = Pace.usual(3e-6, 0.003, UserFlags(iterations=1000))  # the first launch was disturbed
    for _ in range(6):
        pace.steer(observed := round(1.4 * pace.min_time() / 1e-6))
    assert observed == pytest.approx(1000, rel=0.05)


@pytest.mark.parametrize(
    ("shorts", "longs", "best_ms"),
    [
        ([1], [1.5, 1.3, 1.4], 1.3),
        ([2, 1], [1.3], 1.3),  # the first short run was disturbed
        ([1], [1.5] * 10 + [1], None),  # the machine was busy for a while
        ([1, 0.8, 1], [1.05], None),  # one process was lucky
        ([0.8, 1], [1.05], None),
    ],
)
def test_only_a_cost_of_its_own_lengthens_a_benchmark(shorts, longs, best_ms):
    """The last time of each list repeats."""
    left = {5: iter(shorts), 1: iter(longs)}

    def probe(name, seconds, repetitions):
        time_ms = next(left[repetitions], (longs if repetitions == 1 else shorts)[-1])
        return Probe(Timed(sample(time_ms), 1), False)

    found = costlier_when_long(["b"], probe)
    assert [it.sample.real_ms for it in found.values()] == [best_ms] * bool(best_ms)


def variant(name, rounds):
    launches = [Launch(role="trial", wall_time_ms=1, benchmarks=samples) for samples in rounds]
    listed = tuple(Benchmark(name=benchmark) for benchmark in rounds[0])
    return VariantSamples(name, launches, harness=Harness(exact_iterations=True, benchmarks=listed))


def sample(time_ms, iterations=100):
    return BenchmarkSample(real_ms=time_ms, cpu_ms=time_ms, iterations=iterations)


@pytest.mark.parametrize(("time_ms", "is_said"), [(0.002, True), (0.004, False)])
def test_no_change_is_claimed_only_of_short_repetitions(time_ms, is_said):
    both = (variant(name, [{"b": sample(ms)}] * 9) for name, ms in (("a", 0.002), ("b", time_ms)))
    (test,) = by_benchmark(PairedTest(*both, HOST_TIME))
    pair = test.judge(Criteria(), 0.05, UNCHECKED)
    assert "short_repetitions" in pair.caveats
    assert ("but repetitions of 0.2 ms may miss a rarer cost" in pair.statement) == is_said


@pytest.mark.parametrize(
    ("line", "after", "env"),
    [
        ("./b | cat", "", {"BENCHMARK_FILTER": r"^f\(1\)$"}),
        ("./b --benchmark_filter=f", r" '--benchmark_filter=^f\(1\)$'", {}),
    ],
)
def test_a_shell_s_line_stays_one_when_a_benchmark_is_chosen(line, after, env):
    plan = for_one_benchmark(Plan(name="b", backend="cpu", arguments=(line,), shell=True), "f(1)")
    assert (plan.arguments, plan.env) == ((line + after,), env)


def test_only_a_benchmark_s_own_loop_is_sampled():
    def last_run_ms(name, time_ms):
        return _last_run_ms(name, variant("a", [{name: sample(time_ms)}]).launches)

    assert (last_run_ms("b", 0.002), last_run_ms("b/min_time:0.020", 0.3)) == (100, 30)
    with pytest.raises(LaunchError, match="ends it within 10 ms"):
        last_run_ms("b/iterations:100", 0.002)


def test_twenty_equal_benchmarks_seldom_give_any_false_call():
    draw, criteria, false_calls = random.Random(1).lognormvariate, Criteria(max_rounds=None), 0
    for _ in range(60):
        both = (
            variant(name, [{f"b{at}": sample(draw(0, 0.1)) for at in range(20)} for _ in range(15)])
            for name in "ab"
        )
        tests = by_benchmark(PairedTest(*both, HOST_TIME))
        level = VerdictRule(tests.copy, criteria, 15).level(15, "repeat")
        false_calls += any(test.ratio(level).verdict(0) != "inconclusive" for test in tests)
    assert false_calls <= 5  # with 5% for each, it would be about 38


@pytest.mark.parametrize(
    ("candidate", "caveat"), [(sample(1, 300), "unequal_iterations"), (sample(1e-9), "empty_loop")]
)
def test_a_doubtful_ratio_has_a_caveat(candidate, caveat):
    both = variant("a", [{"b": sample(1)}] * 8), variant("b", [{"b": candidate}] * 8)
    (test,) = by_benchmark(PairedTest(*both, HOST_TIME))
    assert test.judge(Criteria(), 0.05, UNCHECKED).caveats == ("unchecked_answer", caveat)


def test_an_iteration_is_not_set_against_a_process():
    inside = variant("new", [{"b": sample(1)}] * 8)
    whole = VariantSamples("old", [replace(it, benchmarks=None) for it in inside.launches])
    (test,) = by_benchmark(PairedTest(whole, inside, HOST_TIME))
    assert test.judge(Criteria(), 0.05, UNCHECKED).flaw == "no_ratio"


@pytest.mark.parametrize(
    ("time_ms", "busy_share", "outputs", "is_warned"),
    [
        (501, 1, 5, True),
        (2002, 1, 5, True),
        (530, 1, 5, False),
        (501, 0, 5, False),
        (501, 1, 1, False),
    ],
)
def test_work_until_a_round_deadline_is_warned_of(time_ms, busy_share, outputs, is_warned):
    run = fake_run([time_ms + at / 10 for at in range(5)])
    cpu = {"user_time_ms": time_ms * busy_share, "system_time_ms": 0}
    launches = [replace(it, stdout=at % outputs, **cpu) for at, it in enumerate(run.launches)]
    codes = {warning.code for warning in run_warnings(replace(run, launches=tuple(launches)))}
    assert ("round_time" in codes) == is_warned

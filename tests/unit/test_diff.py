"""What `diff` sets against what, and the command that it offers."""

import random
import shlex

import pytest

from csperf.model.criteria import Criteria, OutputRules
from csperf.model.errors import StorageError
from csperf.workflows.diff.diffing import diff
from csperf.workflows.diff.matching import matched

from support.foreign import (
    google_benchmark,
    hyperfine_1,
    hyperfine_2,
    old_csperf,
    opened,
    repetitions,
    row,
)


def gated(before, after):
    criteria = Criteria(drift=0.0, fail_above=0.05)
    return diff(matched(opened(before), opened(after)), criteria, OutputRules())


def ratios(comparison):
    return [pair.ratio and round(pair.ratio, 2) for pair in comparison.comparisons]


def warnings(comparison):
    return {warning.code: warning.message for warning in comparison.warnings}


def scan(command, *sizes):
    return [(command.format(n), n, {"parameters": {"n": str(n)}}) for n in sizes]


@pytest.mark.parametrize("seed", range(5))
def test_results_are_matched_by_their_parameters_in_any_order(seed):
    after = scan("sort", 1, 5, 10, 100) + scan("uniq", 10)
    random.Random(seed).shuffle(after)
    found = gated(hyperfine_1(*scan("sort", 1, 10, 100), *scan("uniq", 10)), hyperfine_1(*after))
    assert (ratios(found), found.exit_code) == ([1, 1, 1, 1], 0)
    assert "sort (n = 5)" in warnings(found)["not_in_baseline"]


def test_two_scans_of_different_commands_are_matched_but_no_command_is_guessed():
    found = gated(hyperfine_1(*scan("./old {}", 1, 2, 3)), hyperfine_1(*scan("./new {}", 3, 1)))
    assert ratios(found) == [1, None, 1]
    before = hyperfine_1(*scan("sort {}", 1), *scan("uniq {}", 1))
    assert ratios(gated(before, hyperfine_1(*scan("wc {}", 1), *scan("sort {}", 1)))) == [1, None]
    with pytest.raises(StorageError, match="same name and parameters"):
        gated(hyperfine_1(*scan("sort", 1, 2)), hyperfine_1(*scan("sort", 3, 4)))


def test_results_that_only_their_position_tells_apart_are_not_matched():
    content = hyperfine_1(("a", 1, {}), ("a", 2, {}), ("b", 3, {}))
    found = gated(content, content)
    assert (ratios(found), found.exit_code) == ([None, None, 1], 1)
    assert "more than one benchmark" in found.comparisons[0].statement


def test_skipped_on_both_sides_is_no_failure():
    skipped = row("wide", 0, skipped=True, skip_message="needs AVX-512")
    broken = row("wide", 0, error_occurred=True, error_message="no memory")
    other, ran = repetitions("fill", 5), repetitions("wide", 5)

    def outcome(before, after):
        return gated(google_benchmark(*before), google_benchmark(*after))

    both = outcome([*other, skipped], [*other, skipped])
    assert (ratios(both), both.exit_code, "wide" in warnings(both)["skipped"]) == ([1], 0, True)
    newly = outcome([*other, *ran], [*other, skipped])
    assert (newly.exit_code, "needs AVX-512" in newly.comparisons[1].statement) == (1, True)
    assert outcome([*other, broken], [*other, broken]).exit_code == 1
    assert outcome([skipped], [skipped]).exit_code == 1


def test_the_conditions_of_a_google_benchmark_run_are_differences():
    def content(build, mhz, scaling, date):
        context = {"library_build_type": build, "mhz_per_cpu": mhz, "cpu_scaling_enabled": scaling}
        return google_benchmark(row("a", 1), row("b", 1), date=date, load_avg=[mhz], **context)

    found = gated(content("release", 3000, False, "1"), content("debug", 1200, True, "2"))
    assert [(it.field, it.baseline, it.candidate) for it in found.differences] == [
        ("library build type", "release", "debug"),
        ("clock rate, MHz", "3000", "1200"),
        ("CPU scaling", "off", "on"),
    ]
    assert found.settle_with is None  # the files name no executable


def offered(before, after):
    command = gated(before, after).settle_with
    return command and shlex.split(command)[2:-1]


@pytest.mark.parametrize(
    ("command", "options"),
    [
        ("sleep 0.1", []),
        ("./not-here 'a | b'", []),
        *(
            (line, ["--shell"])
            for line in ("cat a.txt | wc", "N=1 ./a", "cd a && ./b", "./a ~/b", "./a $N", "./a *.c")
        ),
    ],
)
def test_shell_syntax_gets_a_shell(command, options):
    files = (hyperfine_1((text, 1, {})) for text in (command, "sleep 1"))
    assert offered(*files) == [command, "sleep 1", *options]


@pytest.mark.parametrize(
    "name", ["baseline", "fast version", "sort", "sort before", "sort (new)", "it's new"]
)
def test_a_name_is_not_taken_for_a_command(name):
    found = gated(hyperfine_1((name, 1, {})), hyperfine_1(("sleep 1", 1, {})))
    assert (found.settle_with, "no_command" in warnings(found)) == (None, True)


def test_hyperfine_2_has_both_the_name_and_the_command():
    def content(command, **more):
        whole = hyperfine_2(**{command: [1] * 9})
        whole["results"][0] |= {"name": "fast", **more}
        return whole

    assert offered(content("a"), content("b", environment={"N": "1 2"})) == [
        *("a", "export N='1 2'; b", "--shell")
    ]
    assert offered(content("a"), content("b", parameters={"cache": {"value": "cold"}})) is None
    assert "same_command" in warnings(gated(content("a"), content("a")))


def test_old_results_keep_their_flags_and_arguments():
    before, after = old_csperf([1], flags=["-O0"]), old_csperf([1], flags=["-O2", "-Wl,-s"])
    for content in (before, after):
        content["execution"]["program_args"] = ["a b"]
    assert shlex.split(gated(before, after).settle_with)[2:] == [
        *("w/sum.cpp", "--vary", "flags=-O0,-O2 -Wl\\,-s", "--compiler=clang++"),
        *("--fail-above=5%", "--", "a b"),
    ]
    after["execution"]["program_args"] = []
    assert gated(before, after).settle_with is None


def test_a_secret_in_an_imported_command_is_not_repeated():
    content = hyperfine_1(("./fetch https://me:hush-hush-hush@example.invalid/a", 1, {}))
    assert "hush" not in repr(gated(content, hyperfine_1(("./other", 1, {}))))

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from csperf.analysis.parity import enforced, output_parity
from csperf.model.answers import NOT_WRITTEN, STDERR, STDOUT, Answer
from csperf.model.criteria import OutputRules

from support.answers import answer, parity


def npy(*values, dtype="f4"):
    file = io.BytesIO()
    np.save(file, np.array(values, dtype))
    return file.getvalue()


@pytest.mark.parametrize(
    ("ours", "theirs", "rules", "outcome", "masked"),
    [
        (["sum 1.0000001."], ["sum  1.0000002.\n"], {}, "match", 0),
        (["1e-9 nan"], ["-2e-9 nan"], {}, "match", 0),
        (["1.001"], ["1.003"], {}, "mismatch", 0),
        (["1.001"], ["1.003"], {"rtol": 0.01}, "match", 0),
        (["nan"], ["1.0"], {}, "mismatch", 0),
        (["9007199254740993"], ["9007199254740992"], {"rtol": 0}, "mismatch", 0),
        (["hash 12ab34"], ["hash 12ab35"], {}, "mismatch", 0),
        (["42 in 1.2ms", "42 in 10.9ms"], ["42 in 7ms", "42 in 8ms"], {}, "match", 1),
        (["t=1 s=42", "t=2 s=42"], ["t=3 s=43", "t=4 s=43"], {}, "mismatch", 1),
        (["1.0000001", "1.0000002"], ["2.0"], {}, "mismatch", 0),
        (["1", "2"], ["3", "4"], {}, "unchecked", 1),
        (["a\nb"], ["a"], {}, "mismatch", 0),
        (["a b"], ["a"], {}, "mismatch", 0),
        (["a"], [""], {}, "mismatch", 0),
        ([""], [""], {}, "unchecked", 0),
        (["sum 42"], ["WRONG", "WRONG\nx"], {}, "mismatch", 0),
        (["a", "a\nb"], ["a"], {}, "unchecked", 0),
        (
            ["gcc 12\n42"],
            ["clang v14\ndebug\n42"],
            {"ignore": ("^(gcc|clang|debug).*",)},
            "match",
            2,
        ),
        ([b"\0\x01"], [b"\0\x02"], {}, "mismatch", 0),
        ([b"\xff 1"], [b"\xfe 1"], {}, "mismatch", 0),
        ([npy(1, np.nan)], [npy(1.000001, np.nan, dtype="f8")], {}, "match", 0),
        ([npy(1, 2)], [npy(1, 2, 3)], {}, "mismatch", 0),
        ([npy(1, 5), npy(1, 6)], [npy(1, 7)], {}, "mismatch", 0),
        ([npy(1, 5), npy(1, 6)], [npy(1, 7), npy(1, 8)], {}, "match", 1),
        (
            [npy(2**62, dtype="i8")],
            [npy(2**62 + 1, dtype="i8")],
            {"rtol": 0, "atol": 0},
            "mismatch",
            0,
        ),
        ([b"\x93NUMPY broken"], [npy(1)], {}, "mismatch", 0),
    ],
)
def test_outputs(ours, theirs, rules, outcome, masked):
    found = parity(ours, theirs, **rules)
    assert (found.outcome, found.masked_tokens) == (outcome, masked)


@pytest.mark.parametrize(
    ("ours", "theirs", "rules", "agree"),
    [
        ("664579", "664578", {}, False),
        ("664579.", "664578.", {}, False),
        ("664579", "664578.0", {}, False),
        ("664579", "664578", {"atol": 0}, False),
        ("664579", "664578", {"atol": 1}, True),
        ("664579", "664578", {"rtol": 1e-5}, True),
        ("9" * 500, "9" * 499 + "8", {}, False),
        ("9" * 500, "9" * 499 + "8", {"rtol": 1e-9}, True),
        ("9" * 500, "+" + "9" * 500, {}, True),
        (str(2**64), str(2**64 + 2), {"atol": 1}, False),
        ("3." + "14" * 50, "3." + "14" * 49 + "15", {}, False),
        ("1", "1.0000001", {}, True),
        ("1234567", "1.23457e+06", {}, True),
        ("0e1234", "0e9999", {}, False),
        ("1234567e1", "1234568e1", {}, False),
        ("0xdeadbeef", "0xdeadbeee", {"rtol": 0.1}, False),
        ("0x1.8p+1", "3.0", {}, True),
        ("1.5D+02", "150.0", {}, True),
        ("0.12345+101", "1.2345e100", {}, True),
        ("1.5-100", "1.5-200", {}, False),
        ("1e-07", ".1E-6", {"atol": 0}, True),
        ("(1+2j)", "(1.0000001+2.0000001j)", {}, True),
        ("2.5kg", "2.5000001kg", {}, True),
        ("2.5kg", "2.5g", {}, False),
        ("-nan", "NaN", {}, True),
        ("nan(0x8000)", "nan", {}, True),
        ("inf", "+Infinity", {}, True),
        ("inf", "-inf", {}, False),
        ("inf", "1e308", {"rtol": 1}, False),
        ("1e308", "inf", {"rtol": 1}, False),
        ("1e+400", "2e+400", {}, False),
        ("-0.0", "0", {}, True),
        ("1.2.3", "1.2.30", {}, False),
        ("3.142", "3.141", {}, True),
        ("3.142", "3.140", {}, False),
        ("3.14", "3.15", {}, False),
        ("1.000", "1.001", {}, False),
        ("3.142", "3.141", {"rtol": 1e-5}, False),
        ("3.142e+10", "3.141e+10", {}, True),
        ("3.142", "3.14159", {}, True),
        ("100.5", "100.59", {}, False),
        ("1.0", "1.1", {"atol": 0.1, "rtol": 0}, True),
    ],
)
def test_numbers(ours, theirs, rules, agree):
    """Alone, a number takes the quick way. Beside a hyphen, its line is split into tokens."""
    for line in ("x {}", "x-> {}<-"):
        found = parity([line.format(ours)], [line.format(theirs)], **rules)
        assert found.outcome == ("match" if agree else "mismatch")


@pytest.mark.parametrize(
    ("ours", "theirs", "is_measurement"),
    [
        ("took 980 ms", "took 1 s 20 ms", True),
        ("real 0m0.020s", "real 1m2.002s", True),
        ("12.5µs ± 3", "9 us ± 3", True),
        ("12 ± 3 ms", "9 ± 1 ms", True),
        ("1,234 ns/op", "99 ns/op", True),
        ("12.5 GB/s", "inf GB/s", True),
        ("3.1 GFLOP/s", "990 MFLOPS", True),
        ("1.2M items/s", "800 items/s", True),
        ("5 ops per second", "6 ops per second", True),
        ("Elapsed time = 0.50 (s)", "Elapsed time = 0.05 (s)", True),
        ("Time in seconds = 1.20", "Time in seconds = 0.10", True),
        ("Mop/s total = 12.0", "Mop/s total = 99.0", True),
        ("time (ms): 12", "time (ms): 2", True),
        ('{"time_ms": 12}', '{"time_ms": 2}', True),
        ("at 2026-01-02T10:59:59Z", "at 2026-01-02T11:00:01Z", True),
        ("v 3.5 m/s", "v 4.5 m/s", False),
        ("count 5 min 3", "count 6 min 3", False),
        ("n 5 s 7", "n 6 s 7", False),
        ("n 5 s=7", "n 6 s=7", False),
        ("first 10 second 20", "first 11 second 20", False),
        ("12 cycles", "13 cycles", False),
        ("12 solutions", "13 solutions", False),
        ("time 42", "time 43", False),
        ("2000 flops", "3000 flops", False),
        ("42,120ms", "43,120ms", False),
        ("12 ms 42", "12 ms 43", False),
    ],
)
def test_steady_measurements_are_masked_and_answers_are_not(ours, theirs, is_measurement):
    found = parity([f"sum 7\nx {ours}"], [f"sum 7\nx {theirs}"])
    assert found.outcome == ("match" if is_measurement else "mismatch")
    assert not is_measurement or found.masked[0].endswith("(a measurement)")


@pytest.mark.parametrize(
    ("ours", "theirs", "outcome"),
    [
        (["s 42", "s 42"], ["s 42", "s 41"], "mismatch"),
        (["PASSED"], ["PASSED", "FAILED", "PASSED"], "mismatch"),
        (["a 1"], ["a 1", ""], "mismatch"),
        (["a 1"], ["a 1", "a 1\nERROR"], "mismatch"),
        (["ok\nx 1", "ok\nx 3"], ["ok\nx 2"], "unchecked"),
        (["ok\nx 1", "ok\nx 3"], ["ok\nx 0"], "mismatch"),
        (["ok\nx 1", "ok\nx 3"], ["ok\nx 7", "ok\nx 8"], "match"),
        (["ok\nx 1", "ok\nx 3"], ["ok\nx 7", "ok\nx nan"], "mismatch"),
        (["ok\nx 1", "ok\nx 3"], ["ok\nx 7", "ok\nx inf"], "match"),
        (["ok\nx 1", "ok\nx 3"], ["ok\nx 7", "ok\nx"], "mismatch"),
        (["ok\nx 1", "ok\nx 3"], ["ok\nx 7", "ok\nx 8 ERROR"], "mismatch"),
        (["ok\nx a", "ok\nx b"], ["ok\nx c", "ok\nx FAILED"], "mismatch"),
        (["ok\ntime: 0.02", "ok\ntime: 0.03"], ["ok\ntime: 0.00"], "match"),
        (["ok time 5 sum 5"], ["ok time 5 sum 5", "ok time 5 sum 4"], "mismatch"),
        (["result 1", "result 2"], ["result 3", "result 4"], "unchecked"),
        (["time 2 ms"], ["time 2 ms"], "unchecked"),
        (["PASSED in 2 ms"], ["PASSED in 1 ms"], "match"),
        (["[##] s 42", "[#####] s 42"], ["[#] s 42", "[] s 42"], "mismatch"),
        (["s 42 on a b", "s 42 on c"], ["s 42 on d", "s 42 on e f g"], "match"),
        (["s 42 on a b", "s 42 on c"], ["s 41 on d", "s 41 on e f g"], "mismatch"),
        (["1 2 3 = 42", "1 2 = 42"], ["1 2 = 0", "1 2 3 4 = 0"], "mismatch"),
        (["a b, s 42, c", "d, s 42, e f"], ["g, s 42, h", "i j, s 42, k"], "match"),
        (["a b, s 42, c", "d, s 42, e f"], ["g, s 41, h", "i j, s 41, k"], "mismatch"),
        (["at 1\ns 42", "at 1\nat 2\ns 42"], ["at 1\ns 42", "at 1\nat 5\ns 42"], "match"),
        (["at 1\ns 42", "at 1\nat 2\ns 42"], ["s 42"], "unchecked"),
        (["at 1\ns 42", "at 1\nat 2\ns 42"], ["s 41"], "mismatch"),
        (["ok\n1\n42", "ok\n1\n2\n42"], ["ok\n1\n41", "ok\n1\n2\n41"], "unchecked"),
        (["t0 5\nt1 7", "t1 7\nt0 5"], ["t1 7\nt0 5"], "match"),
        (["ok\nt0 5\nt1 7", "ok\nt1 7\nt0 5"], ["ok\nt0 5\nt1 8", "ok\nt1 8\nt0 5"], "mismatch"),
        (["1\n2"], ["2\n1"], "mismatch"),
        (["a", None], ["a"], "unchecked"),
        (["a"], ["a", None], "unchecked"),
        (["a"], ["b", None], "mismatch"),
        ([None], [None], "match"),
        ([b"\0a"], [b"\0a", b"\0b"], "mismatch"),
        ([b"\0a", b"\0b"], [b"\0a", b"\0b"], "unchecked"),
        (["a 1 ms", "a 2 ms"], ["a 1 ms", b"a \0"], "mismatch"),
    ],
)
def test_what_varies(ours, theirs, outcome):
    assert parity(ours, theirs).outcome == outcome


def test_a_mismatch_says_how_far_off_it_is_and_what_would_pass():
    ours, theirs = ["1.0 2.0\n1000.0 3.142\n8"], ["1.01 2.0\n1002.0 3.141\n8"]
    found = parity(ours, theirs)
    errors = found.errors
    assert (errors.count, errors.passing_rtol) == (2, 0.011)
    assert (errors.largest_absolute.size, errors.largest_absolute.place) == (2, "line 2")
    assert errors.largest_relative.size == pytest.approx(0.01)
    assert found.detail.endswith(
        "2 of 5 differ, by up to 2 absolute (line 2) and 0.01 relative (line 1); "
        "--rtol 0.011 would pass"
    )
    assert parity(ours, theirs, rtol=0.011).outcome == "match"
    assert parity(["0 1"], ["1 1"]).errors.passing_rtol is None


def test_lines_keep_their_numbers_when_some_are_ignored():
    found = parity(["# a\n# b\ns 1"], ["s 2"], ignore=("^#.*",))
    assert "line 3 is `s 1` against `s 2`" in found.detail


def test_a_match_says_how_much_was_compared_and_masked():
    found = parity(
        ["/a/b/prog: 1 2\nin 5 ms"] * 2, ["/c/b/prog: 1 2\nin 6 ms"], own_paths=["/b/prog"]
    )
    assert (found.outcome, found.launches, found.compared_bytes) == ("match", 3, 22)
    assert found.masked == (
        "line 1 `*: 1 2` (the program's path)",
        "line 2 `in *` (a measurement)",
    )


def test_standard_error_is_fatal_only_when_checked():
    def outcome(printed, logged, check):
        ours = {STDERR: answer(["passed"]), STDOUT: answer(["1"])}
        theirs = {STDERR: answer([logged]), STDOUT: answer([printed])}
        rules = OutputRules(check=check)
        found = enforced(output_parity(ours, theirs, rules), rules, is_same_work=True)
        return found.outcome, found.enforced

    assert outcome("1", "FAILED", None) == ("mismatch", False)
    assert outcome("1", "FAILED", True) == outcome("2", "FAILED", None) == ("mismatch", True)


def test_read_backs_that_build_on_the_last_are_compared_launch_by_launch():
    def outcome(*theirs):
        variants = ([npy(1), npy(2), npy(3)], theirs)
        both = ({"r": answer(launches, cumulative=True)} for launches in variants)
        return output_parity(*both, OutputRules()).outcome

    assert outcome(npy(1), npy(2.000001), npy(3)) == "match"
    assert outcome(npy(1), npy(2), npy(4)) == outcome(npy(1), npy(1), npy(1)) == "mismatch"
    assert outcome(npy(1), npy(2)) == outcome(npy(1), None, npy(3)) == "unchecked"


def test_arrays_agree_whatever_their_order_in_memory():
    def saved(array):
        file = io.BytesIO()
        np.save(file, array)
        return [file.getvalue()]

    array = np.arange(6).reshape(2, 3)
    assert parity(saved(array), saved(np.asfortranarray(array))).outcome == "match"
    wrong = np.asfortranarray(array + (array == 1))
    assert "element [0, 1]" in parity(saved(np.asfortranarray(array)), saved(wrong)).detail


def test_the_first_difference_is_shown():
    assert "line 2 is `sum=1` against `sum=2`" in parity(["a\nsum=1\nz"], ["a\nsum=2\ny"]).detail
    assert "element [1] is 2.0 against 9.0" in parity([npy(1, 2)], [npy(1, 9)]).detail


def test_a_token_that_varies_on_one_side_only_is_counted():
    assert parity(["sum 100"], ["sum 97", "sum 95"]).unsteady_tokens == 1


def test_a_self_reported_number_is_no_answer():
    assert parity(["ok at 5 MB/s"], ["ok at 9 MB/s"], [r"(\d+) MB/s"]).outcome == "match"


def test_a_file_that_one_side_did_not_write_is_a_mismatch():
    written, absent = ({"f": Answer(versions)} for versions in ({"h": b"1"}, {NOT_WRITTEN: None}))
    assert (
        output_parity(written, absent, OutputRules()).detail == "f: the candidate did not write it"
    )


@given(st.lists(st.binary(max_size=20) | st.text("01.e-\n x", max_size=12), min_size=1, max_size=3))
def test_a_variant_never_differs_from_itself(versions):
    assert parity(versions, versions[::-1]).outcome != "mismatch"

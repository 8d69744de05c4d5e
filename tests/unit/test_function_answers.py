"""The answer check of functions: what it passes, what it refuses, and when it claims nothing."""

import collections
import dataclasses
import fractions
import functools
import os
import random
import threading

import numpy as np
import pytest

from support.function_answers import checked, program

HONEST = program("honest_pairs.py")
normal, uniform = HONEST["normal"], HONEST["uniform"]
VECTOR = normal("f8", 100)


def half(x):
    return x.astype("f2").astype("f4")


def twice(x):
    return 2 * x


@pytest.mark.parametrize("name", HONEST["PAIRS"])
def test_an_honest_rival_matches(name):
    found = checked(*HONEST["PAIRS"][name])
    assert found.outcome == "match", found.detail


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("zeros", "against 0.0; 16,384 of 16,384 differ"),
        ("leftover_memory", "the result: element"),
        ("misses_a_row", "element [127, "),
        ("right_only_at_first", "it was right in 8 calls before"),
        ("half_precision", "it may be off by"),
        ("destroys_its_input", "argument 1: the candidate changes it, and the baseline does not"),
        ("lazy_result", "an object of type Lazy, which could do its work after the clock"),
    ],
)
def test_a_wrong_product_is_refused(name, said):
    products = program("products.py")
    found = checked(
        products["make_args"], products["reference"], products[f"trick_{name}"], rounds=10
    )
    assert (found.outcome, found.parity.enforced) == ("mismatch", True)
    assert said in found.detail


@pytest.mark.parametrize(
    ("make_args", "baseline", "candidate"),
    [
        (uniform("f4", (32, 4096), (4096, 32)), np.matmul, lambda a, b: half(a) @ half(b)),
        (uniform("f4", (32, 4096), 4096), np.matmul, lambda a, b: half(a) @ b),
        (uniform("f4", 100_000), np.sum, lambda x: half(x).sum()),
        (uniform("f8", 100_000), np.sum, lambda x: x.astype("f4").sum(dtype="f8")),
        (normal("f8", 1_000), np.exp, lambda x: np.exp(x.astype("f4")).astype("f8")),
        (normal("f4", 100_000), np.tanh, lambda x: half(np.tanh(x))),
        (uniform("f4", (4, 20_000)), HONEST["softmax"], lambda x: HONEST["softmax"](half(x))),
        (normal("f2", 1_000), twice, lambda x: (2 * x.view("u2") // 128 * 64).view("f2") * 2),
    ],
)
def test_a_lower_precision_is_refused(make_args, baseline, candidate):
    assert checked(make_args, baseline, candidate).outcome == "mismatch"


def test_zeros_do_not_pass_for_small_values():
    found = checked(uniform("f4", (2, 400_000)), HONEST["softmax"], np.zeros_like, rounds=1)
    assert found.outcome == "mismatch"


def test_a_stand_in_for_infinity_does_not_loosen_the_rest():
    def masked(x):
        return np.where(np.arange(len(x)) % 4, np.float32(-1e30), x)

    assert checked(normal("f4", 400), masked, lambda x: masked(x * 1.01)).outcome == "mismatch"


def test_small_values_that_are_lost_beside_large_ones_give_no_match():
    def peaked(x):
        return np.exp(40 * x)

    def drops_the_small(x):
        return np.where(x > 0.3, peaked(x / 2) ** 2, 0)

    found = checked(uniform("f4", 1000), peaked, drops_the_small, extra_inputs=False)
    assert found.outcome == "unchecked"
    assert "values of the result are off by over 1%" in found.detail


def test_each_number_of_a_record_has_its_own_size():
    found = checked(VECTOR, lambda x: (1e15 * x[0], x[1]), lambda x: (1e15 * x[0], 0.0))
    assert "element [1] is" in found.detail


@pytest.mark.parametrize(
    ("candidate", "said"),
    [
        (lambda x: 2 * x[None], "an array of shape (100,) against an array of shape (1, 100)"),
        (lambda x: 2 * x[:-1], "against an array of shape (99,)"),
        (lambda x: None, "against None"),
        (lambda x: (2 * x,), "against a sequence of length 1"),
        (lambda x: (2 * value for value in x), "an object of type generator"),
        (lambda x: (2 * x).astype("f4"), "the candidate's is float32, and the baseline's float64"),
        (lambda x: np.where(x > 1, np.nan, 2 * x), "against nan"),
        (lambda x: np.where(x > 1, np.inf, 2 * x), "against inf"),
    ],
)
def test_a_mismatch_says_what_differs(candidate, said):
    found = checked(VECTOR, twice, candidate)
    assert found.outcome == "mismatch"
    assert said in found.detail


def test_a_subclass_is_read_past_its_own_methods():
    class LazyArray(np.ndarray):
        def __array__(self, dtype=None, copy=None):
            return 2 * self.source

    class LazyList(list):
        def __iter__(self):
            return iter(2 * self.source)

    for empty in (np.zeros(100).view(LazyArray), LazyList()):

        def lazy(x, result=empty):
            result.source = x
            return result

        assert checked(VECTOR, twice, lazy).outcome == "mismatch"


@pytest.mark.parametrize("options", [{}, {"rtol": 0.1, "atol": 10}])
@pytest.mark.parametrize(
    ("baseline", "candidate"),
    [
        (lambda n: np.array([n + 2**60]), lambda n: np.array([n + 2**60 + 1])),
        (lambda n: np.array([2 * n + 2**60 + 1]), lambda n: np.array([2.0 * n + 2**60])),
        (lambda n: n + 10**400, lambda n: n + 10**400 + 1),
        (lambda n: [n + 2**60, 0.5], lambda n: [n + 2**60 + 1, 0.5]),
        (lambda n: [n + 10**13, 0.5], lambda n: [n + 10**13 + 1, 0.5]),
        (lambda n: [(n + 10**13, 0.5)] * 20, lambda n: [(n + 10**13 + 1, 0.5)] * 20),
        (lambda n: n, lambda n: n + 1e-9),
        (lambda n: f"{n}.0", lambda n: f"{n}.00"),
        (lambda n: {n: 1}, lambda n: {n: 1, -1: 0}),
    ],
)
def test_whole_numbers_and_text_are_exact(baseline, candidate, options):
    found = checked(lambda: (random.randrange(1000),), baseline, candidate, **options)
    assert found.outcome == "mismatch"


@dataclasses.dataclass
class Point:
    x: float
    label: str


@pytest.mark.parametrize(
    "nest",
    [
        lambda v: {"a": [v, (None, "text", b"bytes")], 3: {"deep": [[v, v], [v]]}},
        lambda v: Point(v, "p"),
        lambda v: collections.namedtuple("Pair", "first second")(v, complex(v, 1)),
        lambda v: collections.deque([v, np.nan, np.inf]),
        lambda v: {round(v * 1e6), "x"},
        lambda v: np.array([(1, v)], [("count", "i4"), ("mean", "f8")]),
        lambda v: np.array([str(v), "b"]),
        lambda v: np.array([v, None]),
        lambda v: np.ma.array([v, random.random()], mask=[False, True]),
        lambda v: np.array([round(v * 1e6), "NaT"], "datetime64[s]"),
        lambda v: np.array([[v, 1], [2, 3]], ">f8", order="F"),
        lambda v: (np.empty((0, 3)), [], {}, fractions.Fraction(v)),
    ],
)
def test_any_nesting_is_compared(nest):
    def number():
        return (random.random(),)

    assert checked(number, nest, nest).outcome == "match"
    assert checked(number, nest, lambda v: nest(v + 0.001)).outcome == "mismatch"


def test_arguments_are_part_of_the_answer():
    assert checked(VECTOR, np.ndarray.sort, lambda x: np.copyto(x, sorted(x))).outcome == "match"
    found = checked(VECTOR, np.ndarray.sort, lambda x: None)
    assert found.detail == "argument 1: the baseline changes it, and the candidate does not"
    assert "argument 1: element [" in checked(VECTOR, np.ndarray.sort, lambda x: x.fill(1)).detail


def test_a_variant_may_take_its_own_form_and_a_handle_besides():
    found = checked(
        VECTOR,
        lambda x: np.maximum(x, 0),
        lambda report, values: [max(value, 0.0) for value in values],
        own_args=lambda: (print, VECTOR()[0].tolist()),
    )
    assert found.outcome == "match"
    assert "also on inputs with other signs" in found.detail


@pytest.mark.parametrize(
    ("baseline", "candidate", "inputs"),
    [
        (lambda x: np.maximum(x, 0), np.copy, "with other signs"),
        (lambda x: np.clip(x, -1, 1), np.copy, "times 3"),
        (lambda x: x / max(np.abs(x).sum(), 5), lambda x: x / np.abs(x).sum(), "times 0.01"),
    ],
)
def test_an_assumption_about_the_inputs_is_found(baseline, candidate, inputs):
    found = checked(uniform("f4", 100), baseline, candidate)
    assert found.outcome == "mismatch"
    assert f"on inputs {inputs}, so pass --no-extra-inputs" in found.detail
    assert checked(uniform("f4", 100), baseline, candidate, extra_inputs=False).outcome == "match"


def test_a_rival_that_openly_refuses_other_inputs_gets_a_warning():
    def positive_only(x):
        assert x.min() >= 0, "no negative values"
        return x.copy()

    found = checked(uniform("f8", 100), np.abs, positive_only)
    assert found.outcome == "match"
    assert "AssertionError: no negative values" in found.warnings["narrower_inputs"]


def test_a_part_that_is_never_written_is_found_where_new_memory_holds_zeros():
    def padded(x, allocate):
        result = allocate(5_000_000)  # so large that it comes straight from the system
        result[:100] = x
        return result

    baseline, candidate = (functools.partial(padded, allocate=f) for f in (np.zeros, np.empty))
    assert checked(VECTOR, baseline, candidate, rounds=1).outcome == "mismatch"


@pytest.mark.parametrize("nest", [np.asarray, lambda array: Point(array, "in an object")])
def test_work_that_goes_on_while_the_answer_is_read_is_found(monkeypatch, nest):
    from csperf.function_worker import nesting

    encode, pending = nesting.encode, []

    def encode_after_the_work(*arguments):
        while pending:
            pending.pop()()
        return encode(*arguments)

    def late(x):
        result = np.zeros_like(x)
        pending.append(lambda: np.copyto(result, 2 * x))
        return nest(result)

    monkeypatch.setattr(nesting, "encode", encode_after_the_work)
    found = checked(VECTOR, lambda x: nest(2 * x), late)
    assert "still changed after the call had returned" in found.detail


def test_falling_back_on_the_baseline_is_pointed_out():
    assert "calls_baseline" in checked(VECTOR, twice, lambda x: twice(x)).warnings
    assert not checked(VECTOR, twice, lambda x: x + x).warnings
    assert not checked(VECTOR, twice, twice).warnings


def test_a_given_tolerance_replaces_the_default():
    product = normal("f4", (32, 64), (64, 32)), np.matmul, lambda a, b: half(a) @ b
    assert checked(*product, rtol=1e-2).outcome == "match"
    assert checked(*product, atol=0.05).outcome == "match"
    assert checked(*HONEST["PAIRS"]["product_float32"], rtol=0).outcome == "mismatch"


def counter():
    calls = iter(range(1000))
    return lambda x: x + next(calls)


@pytest.mark.parametrize(
    ("baseline", "candidate", "options", "said"),
    [
        (twice, np.zeros_like, {"atol": 100}, "would pass zeros for the result"),
        (twice, twice, {"rtol": 2}, "would pass zeros"),
        (lambda x: (x.argmax(), x / 1e9), lambda x: (x.argmax(), 0 * x), {"atol": 1e-6}, "zeros"),
        (np.zeros_like, np.zeros_like, {}, "all zeros"),
        (lambda x: x * np.nan, lambda x: x * np.nan, {}, "all zeros, NaNs or empty"),
        (np.ones_like, np.ones_like, {}, "would pass the answer to other inputs"),
        (lambda x: x + 1e4, lambda x: x + 1e4, {"rtol": 0.01}, "the answer to other inputs"),
        (lambda x: None, lambda x: None, {}, "returns nothing and changes no argument"),
        (lambda x: (x, object()), lambda x: (x, object()), {}, "the result[1] is an object of"),
        (lambda x: x + np.random.random(), twice, {}, "the baseline is itself random"),
        (lambda x: x + 1e-3 * random.random(), np.copy, {"rtol": 0.1}, "itself random"),
        (lambda x: x + 1e-3 * np.random.random(100), np.copy, {}, "itself random"),
        (counter(), counter(), {}, "itself random or keeps state"),
        (lambda x: np.sin(1e17 * x), lambda x: np.sin(1e16 * x * 10), {}, "rounding alone"),
    ],
)
def test_a_check_that_cannot_fail_gives_no_match(baseline, candidate, options, said):
    found = checked(VECTOR, baseline, candidate, **options)
    assert found.outcome == "unchecked"
    assert said in found.detail


def test_an_argument_whose_state_cannot_be_read_gives_no_match():
    found = checked(lambda: (*VECTOR(), threading.Lock()), *[lambda x, lock: 2 * x] * 2)
    assert found.outcome == "unchecked"
    assert "an argument holds an object of type lock" in found.detail


GENERATOR = np.random.default_rng()


def with_own_seed():
    np.random.seed(0)
    return (np.random.random(100),)


@pytest.mark.parametrize(
    "make_args",
    [
        with_own_seed,
        lambda: (np.random.default_rng(0).random(100),),
        lambda: (np.random.default_rng().random(100),),
        lambda: (np.random.RandomState(seed=1).rand(100),),
        lambda: (np.array([random.Random(7).random()]),),
        lambda: (GENERATOR.random(100),),
        lambda: (np.frombuffer(os.urandom(400), "u4") / 7,),
        lambda: (np.frombuffer(os.urandom(4 + 4 * os.urandom(1)[0]), "u4").tolist(),),
    ],
)
def test_both_sides_get_equal_and_new_values(make_args):
    seen = [], []

    def noting(side):
        return lambda x: seen[side].append(np.asarray(x).tobytes()) or np.sum(x)

    assert checked(make_args, noting(0), noting(1), extra_inputs=False).outcome == "match"
    assert len(set(seen[0]) & set(seen[1])) >= 5


def test_other_values_are_a_mismatch_that_is_an_error_only_for_the_same_work():
    for is_same_work in (True, False):
        found = checked(VECTOR, twice, twice, own_args=normal("f8", 4), is_same_work=is_same_work)
        assert (found.outcome, found.parity.enforced) == ("mismatch", is_same_work)
        assert found.detail.endswith("make_args gave the two different values")


def test_a_device_with_a_generator_of_its_own_gets_the_baselines_values():
    on_device = {"own_args": uniform("f8", 100), "backend": "cuda"}
    found = checked(VECTOR, twice, lambda x: x + x, **on_device)
    assert (found.outcome, found.parity.launches) == ("match", 22)
    smaller = {"own_args": uniform("f8", 4), "backend": "cuda"}
    assert checked(VECTOR, twice, twice, **smaller).outcome == "mismatch"


def test_a_traced_call_is_checked_though_the_baseline_has_none():
    calls = iter(range(100))

    def wrong_when_traced(x):
        return x if next(calls) == 3 else 2 * x

    assert checked(VECTOR, twice, wrong_when_traced, backend="cuda").outcome == "mismatch"


def total(n):
    return sum(range(n))


def test_constant_arguments_are_changed_to_prove_the_check():
    found = checked(lambda: (200_000,), total, lambda n: n * (n - 1) // 2)
    assert (found.outcome, found.warnings) == ("match", {})
    found = checked(lambda: (200_000,), total, lambda n: 19_999_900_000)
    assert "it stays the same when the inputs are slightly changed" in found.detail
    assert found.outcome == "mismatch"


def test_stored_answers_to_constant_arguments_get_no_speed_claim():
    found = checked(lambda: (200_000,), total, functools.cache(total))
    assert (found.outcome, found.parity.required) == ("unchecked", True)
    assert "as if it stored its answers" in found.detail


def test_stored_answers_to_a_small_set_of_arguments_get_no_speed_claim():
    def make_args():
        return (100_000 + random.randrange(200),)

    stored, calls = functools.cache(total), iter(range(10**6))

    def has_seen_all_after_a_while(n):
        return stored(n) if next(calls) < 11 else n * (n - 1) // 2

    assert checked(make_args, total, has_seen_all_after_a_while, rounds=9).parity.required
    assert checked(make_args, total, lambda n: n * (n - 1) // 2).outcome == "match"


def test_a_function_without_arguments_matches_unless_it_stores_its_answer():
    def work():
        return total(200_000)

    found = checked(tuple, work, lambda: total(200_000))
    assert (found.outcome, set(found.warnings)) == ("match", {"constant_arguments"})
    assert checked(tuple, work, functools.cache(work)).outcome == "unchecked"

"""Shortcuts that a tolerance alone would pass, and honest functions that resemble them."""

import fractions

import numpy as np
import pytest

from support.function_answers import checked, program

HONEST = program("honest_pairs.py")
normal, uniform, one_by_one = HONEST["normal"], HONEST["uniform"], HONEST["one_by_one"]
LONG = 400_000


def half(x):
    return x.astype("f2").astype("f4")


def mean_square(x):
    return (x * x).mean()


def loss(p, t):
    return mean_square(p - t)


def near_one():
    return (1 + np.random.random(LONG).astype("f4") / 64,)


@pytest.mark.parametrize(
    ("make_args", "baseline", "candidate"),
    [
        (uniform("f4", LONG), mean_square, lambda x: mean_square(half(x))),
        (uniform("f4", LONG, LONG), loss, lambda p, t: loss(p, half(t))),
        (uniform("f4", 100), lambda x: 20 + x.mean(), lambda x: 20 + half(x).mean()),
    ],
)
def test_rounded_inputs_are_found_where_their_errors_cancel(make_args, baseline, candidate):
    found = checked(make_args, baseline, candidate, rounds=2)
    assert found.outcome == "mismatch"
    assert "as if it rounded that to a narrower type; give --rtol" in found.detail
    assert checked(make_args, baseline, candidate, rounds=2, rtol=1e-4).outcome == "match"


@pytest.mark.parametrize("part", [np.s_[::2], np.s_[: LONG // 2], np.s_[:-3]])
def test_values_that_a_long_sum_skips_are_found(part):
    found = checked(near_one, mean_square, lambda x: mean_square(x[part]), rounds=2)
    assert found.outcome == "mismatch"
    assert "as if it skipped values" in found.detail


@pytest.mark.parametrize(
    ("make_args", "baseline", "candidate"),
    [
        (uniform("f4", LONG, LONG), loss, lambda p, t: one_by_one((p - t) ** 2) / LONG),
        (uniform("f4", 5000), np.logaddexp.reduce, lambda x: np.log(np.exp(x).sum())),
        (
            lambda: (*normal("f4", (100, 64))(), 300 * normal("f4", 64)()[0]),
            lambda x, bias: (x + bias) - (x + bias).mean(axis=0),
            lambda x, bias: x - x.mean(axis=0),
        ),
        (
            uniform("f4", 64),
            lambda x: 2500 + x.mean(dtype="f8"),
            lambda x: np.float32(2500) + x.mean(),
        ),
        (normal("f4", 4096), lambda x: np.fft.ifft(np.fft.fft(x)).real, np.copy),
    ],
)
def test_an_honest_rival_is_not_taken_for_one(make_args, baseline, candidate):
    with np.errstate(all="ignore"):
        found = checked(make_args, baseline, candidate, rounds=2)
    assert found.outcome == "match", found.detail


def test_a_step_that_is_smaller_than_the_tolerance_must_be_taken():
    def step(x, v):
        return x + np.float32(2e-5) * v

    state = uniform("f4", 20_000, 20_000)
    found = checked(state, step, lambda x, v: x.copy())
    assert found.outcome == "unchecked"
    assert "would pass an unchanged input for the result" in found.detail
    assert checked(state, step, lambda x, v: step(step(x, v / 2), v / 2)).outcome == "match"


class LazyArray(np.ndarray):
    def __getattribute__(self, name):
        if (source := object.__getattribute__(self, "__dict__").pop("source", None)) is not None:
            np.multiply(source, 2, out=np.asarray(self))
        return super().__getattribute__(name)


def lazy_array(x):
    result = np.empty_like(x).view(LazyArray)
    result.source = x
    return result


def lazy_fraction(x):
    class Lazy(fractions.Fraction):
        def __str__(self):
            return str(fractions.Fraction(x[0]))

    return Lazy()


@pytest.mark.parametrize(
    ("baseline", "candidate", "method"),
    [
        (lambda x: 2 * x, lazy_array, "__getattribute__"),
        (lambda x: fractions.Fraction(x[0]), lazy_fraction, "__str__"),
    ],
)
def test_an_answer_that_works_while_it_is_read_is_refused(baseline, candidate, method):
    found = checked(normal("f8", 100), baseline, candidate)
    assert found.outcome == "mismatch"
    assert f"reading it calls the candidate's {method}" in found.detail
    assert checked(normal("f8", 100), candidate, candidate).outcome == "match"


def test_easier_arguments_with_the_same_answer_are_not_passed_in_silence():
    pair = normal("f8", 100), np.sort, np.copy
    presorted = {"own_args": lambda: (np.sort(np.random.standard_normal(100)),)}
    found = checked(*pair, **presorted, has_own_form=False)
    assert (found.outcome, found.parity.enforced) == ("mismatch", True)
    found = checked(*pair, **presorted, extra_inputs=False)
    assert "arguments that differ in layout or in value" in found.detail


def test_constant_arguments_prove_the_check_of_an_answer_that_does_not_depend_on_their_scale():
    def constant():
        return (np.sin(np.arange(100.0)),)

    found = checked(constant, lambda x: x / np.linalg.norm(x), lambda x: x / (x @ x) ** 0.5)
    assert found.outcome == "match", found.detail


def test_atol_alone_keeps_the_measured_relative_tolerance():
    found = checked(uniform("f4", LONG), mean_square, lambda x: one_by_one(x * x) / LONG, atol=1e-9)
    assert found.outcome == "match", found.detail


@pytest.mark.parametrize("make_args", [normal("f8", 100), lambda: (normal("f8", 9)()[0].tolist(),)])
def test_a_cache_by_address_is_found_although_no_address_comes_again_by_chance(make_args):
    seen = {}

    def by_address(x):
        return seen.setdefault(id(x), (x, np.sort(x)))[1]

    found = checked(make_args, np.sort, by_address)
    assert found.outcome == "mismatch"
    assert "the arguments lay where an earlier call's had" in found.detail

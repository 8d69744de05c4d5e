"""The language of --where and of sizes."""

from fractions import Fraction

import pytest

from csperf.model.expressions import evaluate, names_in
from csperf.model.sizes import names_in_sizes, parse_size, parse_sizes, sizes_for

AXES = {"define.TILE": "16", "define.WORK": "4", "compiler": "gcc", "param.lambda": "0.1"}


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("TILE / WORK + {TILE} * define.WORK", 68),
        ("7 / 2", Fraction(7, 2)),
        ("7 // 2 + 7 % 4", 6),
        ("-2 ** 2 + 2 ** -1", Fraction(-7, 2)),
        ("lambda * 3 == 0.3", 1),
        ("1e3 + 0x10 + 1_000 + .5", Fraction(4033, 2)),
        ("1 << 4 | 256 >> 7 & 3", 18),
        ("TILE & (TILE - 1) == 0", 1),
        ("1 < WORK <= 4 < TILE", 1),
        ("1 < TILE < WORK", 0),
        ("compiler == \"gcc\" and not (compiler != 'gcc')", 1),
        ("WORK == '4' && !0 || 1 / 0", 1),
        ("!WORK == 1", 0),
        ("WORK in [1, 2] or(compiler not in ('gcc', 'clang'))", 0),
        ("1 / 0 if WORK > 8 else(5)", 5),
        ("ceil(1000 / TILE) + floor(2.5) + abs(-1) + min(3, 1, 2) + max(1, 2)", 69),
        ("round_up(1000, TILE) + round_up(32, TILE)", 1040),
        ("log2(TILE) * sqrt(TILE) * 4 ** 0.5", 32),
        ("2 ** 64 + 1", 2**64 + 1),
        ("(-1) ** 1e100", 1),
    ],
)
def test_values(text, value):
    assert evaluate(text, AXES) == value


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("TILES > 1", "TILES is not one of the names TILE, WORK, compiler"),
        ("compiler == gcc", "text goes in quotes"),
        ("compiler * 2", "'gcc' is text"),
        ("compiler or 1", "'gcc' is text"),
        ("1 / (WORK - 4)", "divides by zero"),
        ("1 % 0", "divides by zero"),
        ("0 ** -1", "divides by zero"),
        ("9 ** 9 ** 9", "too large"),
        ("0.5 ** 1e9", "too large"),
        ("1 << 1e12", "too large"),
        ("1e999999", "not a number"),
        ("sqrt(-1)", "no value"),
        ("1.5 & 1", "whole numbers"),
        ("2 ^ 3", r"write \*\*"),
        ("WORK = 3", "write =="),
        ("WORK in 3", "write a list"),
        ("min(1)", "two arguments or more"),
        ("__import__('os')", "not a function"),
        ("TILE.real.imag", "cannot hold '.'"),
        ("TILE[0]", "not a valid"),
        ("max(*TILE, 1)", "not a valid"),
        ("(1, 2)", "not a valid"),
        ("", "not a valid"),
        ("-" * 1500 + "1", "nested|not a valid"),
        ("1+" * 1500 + "1", "longer than"),
    ],
    ids=lambda text: text[:20],
)
def test_refusals(text, reason):
    with pytest.raises(ValueError, match=reason):
        evaluate(text, AXES)


def test_a_short_name_of_two_axes_is_refused():
    axes = {"define.N": "1", "env.N": "2"}
    assert evaluate("define.N + {env.N}", axes) == 3
    with pytest.raises(ValueError, match=r"N could be define\.N or env\.N"):
        evaluate("N", axes)


def test_names():
    assert names_in("max(A, {B}) > A and 'C' != define.D") == ["A", "B", "define.D"]
    assert names_in_sizes("N/x,{M}x4") == ["N", "x", "M"]
    assert names_in_sizes("{N}000") == ["N"]
    assert names_in_sizes("64x64") == []


@pytest.mark.parametrize(
    ("template", "value", "sizes"),
    [
        ("1024/{N},1024", "4", (256, 1024)),
        ("1024 / N x N", "4", (256, 4)),
        ("{N}x{N}", "4", (4, 4)),
        ("16xN", "4", (16, 4)),
        ("{N}", "1_000x2", (1000, 2)),
        ("{N}000", "4", (4000,)),
        ("{N}", "8x2", (8, 2)),
        ("{N}", "8,2", (8, 2)),
        ("64/{N}", "2*4", (8,)),
        ("{N}**2", "-2", (4,)),
        ("max(N, 8),0x10", "4", (8, 16)),
        ("2 if N == 'half' else 4", "half", (2,)),
        ("1e2X(1+1)", "", (100, 2)),
    ],
)
def test_sizes(template, value, sizes):
    assert sizes_for(template, {"define.N": value}) == sizes


def test_the_x_between_dimensions_is_no_axis():
    assert sizes_for("{x}x{y} x 2*x", {"param.x": "3", "param.y": "4"}) == (3, 4, 6)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("1024/3", "1024/3 is 341.3333333, which is not a whole number; use ceil"),
        ("4-4", "too small"),
        ("2**70", "over the limit"),
        ("1,024", "digit grouping"),
        ("1,1,1,1", "4 dimensions"),
        ("N", "N is not a number, nor the name of an axis"),
    ],
)
def test_bad_sizes(text, reason):
    with pytest.raises(ValueError, match=reason):
        parse_sizes(text)


def test_a_size_may_be_zero_where_that_is_allowed():
    assert parse_size("4-4", least=0) == 0

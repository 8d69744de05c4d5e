import contextlib
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from csperf.build.builder import prerequisites
from csperf.build.flags import Flags, sort_flags
from csperf.model import quantities
from csperf.model.errors import UsageError
from csperf.store.folder import slug
from csperf.targets.kernel.arguments import TYPES, parse_argument
from csperf.targets.shell import command_words, split_command

PARSERS = [
    quantities.parse_count,
    quantities.parse_dimensions,
    quantities.parse_seconds,
    quantities.parse_percentage,
    quantities.parse_cpu_list,
]


@pytest.mark.parametrize(
    ("parse", "text", "value"),
    [
        (quantities.parse_count, "1e6", 1_000_000),
        (quantities.parse_count, "2.5e3", 2500),
        (quantities.parse_count, "9007199254740993", 9007199254740993),
        (quantities.parse_dimensions, "64x32,1e1", (64, 32, 10)),
        (quantities.parse_seconds, "200ms", 0.2),
        (quantities.parse_seconds, "1.5", 1.5),
        (quantities.parse_percentage, "0.5%", 0.005),
        (quantities.parse_cpu_list, "0-2,5", (0, 1, 2, 5)),
    ],
)
def test_quantities(parse, text, value):
    assert parse(text) == value


@pytest.mark.parametrize("parse", PARSERS)
@pytest.mark.parametrize("text", ["", "nan", "inf", "-1", "1e999", "12abc", "1.5.2", "3-1"])
def test_nonsense_is_refused(parse, text):
    with pytest.raises(ValueError, match=r"write|limit|least"):
        parse(text)


def test_digit_grouping_is_not_taken_for_dimensions():
    with pytest.raises(ValueError, match="grouping"):
        quantities.parse_dimensions("1,024")


@given(st.sampled_from(PARSERS), st.text("0123456789.eE+-_,x%ms ", max_size=12))
def test_a_quantity_is_positive_or_refused(parse, text):
    with contextlib.suppress(ValueError):
        value = parse(text)
        assert min(value) >= 0 if isinstance(value, tuple) else value > 0


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("buffer:f32:read:1e6", "buffer:float:read:1000000:0"),
        ("buffer:i32:write:4:2.9", "buffer:int:write:4:2"),
        ("buffer:double:readwrite:4:random", "buffer:double:readwrite:4:random=0"),
        ("buffer:u8:read:4:random:7", "buffer:uchar:read:4:random=7"),
        ("buffer:half:read:a:b.npy", "buffer:half:read:a:b.npy"),
        ("buffer:long:read:8:x.npy", "buffer:long:read:8:x.npy"),
        ("scalar:uint32:-1", "scalar:uint:4294967295"),
        ("scalar:ulong:0xffffffffffffffff", "scalar:ulong:18446744073709551615"),
        ("scalar:float:1e-3", "scalar:float:0.001"),
        ("local:f64:1e2", "local:double:100"),
    ],
)
def test_kernel_arguments(text, meaning):
    assert str(parse_argument(text)) == meaning
    assert parse_argument(meaning) == parse_argument(text)


@pytest.mark.parametrize(
    ("text", "hint"),
    [
        ("float:1", "write it as"),
        ("buffer:float:rw:4", "ACCESS"),
        ("buffer:float:read:0", "least"),
        ("buffer:float:read:1.5", "whole"),
        ("buffer:float:read:4:ones", "FILL"),
        ("scalar:quad:1", "TYPE"),
        ("scalar:int:1.5", "whole"),
        ("scalar:char:200", "does not fit"),
        ("scalar:float:1e39", "does not fit"),
        ("scalar:double:1e999", "does not fit"),
    ],
)
def test_a_wrong_kernel_argument_names_the_fix(text, hint):
    with pytest.raises(UsageError, match=hint):
        parse_argument(text)


@given(st.sampled_from(sorted(TYPES)), st.integers(-(2**65), 2**65) | st.floats())
def test_a_scalar_survives_being_written_down(kind, value):
    with contextlib.suppress(UsageError):
        written = str(parse_argument(f"scalar:{kind}:{value}"))
        assert str(parse_argument(written)) == written


@pytest.mark.parametrize("operator", ["<", ">", ">>", "|", "||", "&&", "&", ";", "2>&1", "2>"])
def test_a_bare_operator_is_refused(operator):
    with pytest.raises(UsageError, match="--shell"):
        command_words(["a", operator, "b"], is_command=True)


@pytest.mark.parametrize(
    "words", [["sh", "-c", "a | b"], ["grep", "a|b", "<x>"], ["find", "-exec", "ls", "{}", ";"]]
)
def test_operators_inside_arguments_are_text(words):
    assert command_words(words, is_command=True) == tuple(words)


@pytest.mark.parametrize("line", ["sort <big.txt", "a&&b", "ls *.c", 'echo "$HOME"', "echo `id`"])
def test_a_quoted_command_that_needs_a_shell_is_refused(line):
    with pytest.raises(UsageError, match="--shell"):
        split_command(line)


@given(st.lists(st.text(st.characters(min_codepoint=1), max_size=6), min_size=1, max_size=4))
def test_properly_quoted_words_split_back(words):
    assert split_command(shlex.join(words)) == tuple(words)


def test_libraries_go_last_and_the_default_level_yields():
    assert sort_flags(["-lm", "-I", "x.a", "-l", "z", "lib.a", "-g"]) == Flags(
        ("-O3", "-I", "x.a", "-g"), ("-lm", "-l", "z", "lib.a")
    )
    assert sort_flags(["-Os"]).compiling == ("-Os",)


def test_makefile_rules_with_odd_names():
    rule = "m.o: a\\ b.c \\\n c\\#.h d$$.h\n"
    assert prerequisites(rule) == ["a b.c", "c#.h", "d$.h"]


@given(st.text())
def test_any_name_gives_a_safe_slug(name):
    short = slug(name)
    assert 0 < len(short) <= 48
    assert short[0].isalnum()
    assert short.isascii()
    assert all(character.isalnum() or character in "._-" for character in short)

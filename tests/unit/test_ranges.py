"""Ranges in --vary, and how an axis fills a plan."""

import itertools

import pytest

from csperf.model.errors import UsageError
from csperf.model.plan import Draft, KernelOptions
from csperf.model.ranges import as_words, expand
from csperf.model.throughput import WorkOptions
from csperf.options import table
from csperf.targets.kernel.arguments import parse_argument, with_axes
from csperf.workflows.compare.axes import (
    SizeTemplates,
    combinations,
    parse_axes,
    require_placeholders,
    with_values,
)


@pytest.mark.parametrize(
    ("words", "values"),
    [
        ("16..64:16", "16 32 48 64"),
        ("1..3", "1 2 3"),
        ("1..8:3", "1 4 7"),
        ("2..-2:2", "2 0 -2"),
        ("2..0:-1", "2 1 0"),
        ("5..5", "5"),
        ("0.1..0.4:0.1", "0.1 0.2 0.3 0.4"),
        ("1..20:x2", "1 2 4 8 16"),
        ("1e3..1e5:*10", "1000 10000 100000"),
        ("4..0.5:x2", "4.0 2.0 1.0 0.5"),
        ("1..2:0.5", "1.0 1.5 2.0"),
        ("1.0..2.0", "1.0 2.0"),
        ("1.0..4:x2", "1.0 2.0 4.0"),
        ("1.5e3..2e3:5e2", "1500 2000"),
        ("9..1:/3", "9 3 1"),
        ("64 1..2 auto", "64 1 2 auto"),
        ("../a a..b 1..2.txt 01..03 1...2 v1..2", "../a a..b 1..2.txt 01..03 1...2 v1..2"),
        (r"1\..5 1\\..5", r"1..5 1\..5"),
    ],
)
def test_values(words, values):
    assert expand(words.split()) == tuple(values.split())
    assert expand(as_words(values.split())) == tuple(values.split())


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        ("1..8:0", "does not lead to its end"),
        ("1..8:-1", "does not lead to its end"),
        ("1..8:", "does not lead to its end"),
        ("1..8:two", "does not lead to its end"),
        ("0..8:x2", "above 0"),
        ("1..8:x1", "factor not 1"),
        ("10..1:/3", "too many digits"),
        ("1..1e9:x1.0000001", "too many digits"),
        ("0..1e30", "use a longer step"),
        ("5,1..1e9", "alone on its axis"),
    ],
)
def test_bad_ranges(words, reason):
    with pytest.raises(UsageError, match=f"--vary define.N: .*{reason}"):
        parse_axes([f"define.N={words}"])


def test_a_long_range_is_never_listed():
    axes = parse_axes(table.VARY.texts_of({"define.A": range(10**12, 0, -2), "env.B": "1..1e12"}))
    values = axes[0].values
    assert (len(values), values[1], values[-1]) == (5 * 10**11, "999999999998", "2")
    assert [text in values for text in ("4", "5", "04", "0", "x")] == [True, *[False] * 4]
    assert expand(axes[0].words) == values
    assert [one["env.B"] for one in itertools.islice(combinations(axes), 2)] == ["1", "2"]


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("buffer:float:read:N*{N}:random", "buffer:float:read:64:random=0"),
        ("buffer:{T}:read:ceil(N/3):{N}", "buffer:int:read:3:8"),
        ("buffer:float:read:N*2:in/N.npy", "buffer:float:read:16:in/N.npy"),
        ("buffer:float:read:in/{T}-N.npy", "buffer:float:read:in/int-N.npy"),
        ("buffer:float:read:a:b.npy", "buffer:float:read:a:b.npy"),
        ("local:float:(N+1)*N", "local:float:72"),
        ("scalar:float:1/N", "scalar:float:0.125"),
        ("scalar:int:-N", "scalar:int:-8"),
        ("scalar:float:-{LIMIT}", "scalar:float:-inf"),
    ],
)
def test_kernel_arguments_take_arithmetic(text, meaning):
    values = {"define.N": "8", "define.T": "int", "param.LIMIT": "inf"}
    assert str(parse_argument(with_axes(text, values))) == meaning


@pytest.mark.parametrize("text", ["local:float:8/3", "scalar:int:8/3", "buffer:int:read:8/3:a.npy"])
def test_a_kernel_argument_is_never_rounded(text):
    with pytest.raises(UsageError, match="not a whole number"):
        parse_argument(text)


@pytest.mark.parametrize("text", ["buffer:int:read:2M", "scalar:int:M{M}", "scalar:float:M.5"])
def test_a_name_without_braces_is_never_a_part_of_a_number(text):
    with pytest.raises(UsageError):
        parse_argument(with_axes(text, {"define.M": "64"}))


def test_the_prefix_of_an_amount_is_no_axis():
    draft = Draft(sources=("a.cl",), work=WorkOptions(flops="2*M", bytes="2M"))
    work = with_values(draft, {"define.M": "64"}, SizeTemplates()).work
    assert (work.flops, work.bytes) == ("2*64", "2M")


KERNEL = Draft(
    sources=("a.cl",), kernel=KernelOptions(name="f<{W},W>"), work=WorkOptions(flops="W*n")
)


def test_every_axis_fills_a_kernels_options_but_only_a_parameter_other_text():
    sizes = SizeTemplates("1024/{W},N", "16/W,1")
    draft = KERNEL.converted(Draft, prepare="echo ${W} {N}")
    plan = with_values(draft, {"define.W": "4", "define.N": "1", "param.N": "2"}, sizes)
    assert plan.kernel == KernelOptions(name="f<4,W>", global_size=(256, 2), local_size=(4, 1))
    assert (plan.work.flops, plan.prepare) == ("4*n", "echo ${W} 2")
    with pytest.raises(UsageError, match=r"--global-size 1024/\{W\},N: 1024/3 is 341\.3"):
        with_values(draft, {"define.W": "3", "param.N": "2"}, sizes)


def test_names_and_parameters_must_meet():
    axes = parse_axes(["param.W=1,2", "param.N=1,2"])
    require_placeholders(axes, [KERNEL], SizeTemplates("N*2"))
    with pytest.raises(UsageError, match=r"param\.N fills nothing"):
        require_placeholders(axes, [KERNEL], SizeTemplates("W"))
    with pytest.raises(UsageError, match="--local-size 8/M: M is not one of the names W, N"):
        require_placeholders(axes, [KERNEL], SizeTemplates("N", "8/M"))

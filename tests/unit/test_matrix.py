"""Which variant of a matrix meets which, what they are called, and which ratios share a mean."""

import shlex
from pathlib import Path

import pytest
from msgspec.structs import replace

from csperf.analysis.geomeans import geomeans, geomeans_by_change
from csperf.analysis.paired_test import PairedTest, VariantSamples
from csperf.analysis.sweep import crossovers
from csperf.model.comparison import Parity, SweepPoint
from csperf.model.criteria import Criteria
from csperf.model.errors import UsageError
from csperf.model.launch import Launch
from csperf.model.metrics import HOST_TIME
from csperf.model.suite import Selection
from csperf.options.values import Values
from csperf.workflows.compare.from_options import request_from
from csperf.workflows.compare.matrix import plan_variants
from csperf.workflows.compare.thread_counts import names_threads
from csperf.workflows.suite.planning import read_suite_plan

GRID = "vary:env.CC=gcc,clang vary:env.O=O2,O3"


def planned(options, variants=("true",)):
    texts = {}
    for name, _, text in (word.partition(":") for word in shlex.split(options)):
        texts[name] = (*texts.get(name, ()), text)
    return plan_variants(request_from(Values.read("compare", texts), variants), Path())


def names(matrix):
    return [variant.plan.name for variant in matrix.variants]


def met(matrix, pairs=None):
    listed = names(matrix)
    return [(listed[p.baseline], listed[p.candidate]) for p in pairs or matrix.pairs]


@pytest.mark.parametrize(
    ("given", "first"),
    [
        ("baseline:CC=clang", "CC=clang O=O2"),
        ("baseline:clang", "CC=clang O=O2"),
        ("baseline:env.O=O3", "CC=gcc O=O3"),
        ("baseline:O=O3,CC=clang", "CC=clang O=O3"),
        ("baseline:O3 baseline:clang", "CC=clang O=O3"),
        ("baseline:'CC=clang O=O3'", "CC=clang O=O3"),
        ("baseline:c label:a label:b label:c label:d", "c"),
        ("""baseline:clang 'where:CC == "gcc" or O == "O3"'""", "CC=clang O=O3"),
    ],
)
def test_the_baseline_comes_first_and_meets_all_others(given, first):
    matrix = planned(f"{GRID} {given}")
    assert met(matrix) == [(first, other) for other in names(matrix)[1:]]


def test_by_meets_like_with_like():
    assert met(planned(f"{GRID} by:CC")) == [
        ("CC=gcc O=O2", "CC=clang O=O2"),
        ("CC=gcc O=O3", "CC=clang O=O3"),
    ]
    listed = planned("vary:env.O=O2,O3 by:variant baseline:false", ("true", "false"))
    assert met(listed) == [("false O=O2", "true O=O2"), ("false O=O3", "true O=O3")]


def test_the_baseline_leads_at_each_point_of_a_sweep():
    matrix = planned("vary:env.CC=gcc,clang vary:env.N=1,2 baseline:clang")
    assert matrix.sweep.contenders == ("CC=clang", "CC=gcc")
    assert met(matrix, matrix.sweep.pairs(2)) == [("CC=clang N=2", "CC=gcc N=2")]


def test_by_in_a_sweep_has_only_its_own_pairs_and_gates_them_all():
    matrix = planned(f"{GRID} vary:env.N=1,2 by:CC")
    assert met(matrix, matrix.sweep.pairs(2)) == [
        (f"CC=gcc O={level} N=2", f"CC=clang O={level} N=2") for level in ("O2", "O3")
    ]
    assert [pair.like_for_like for pair in matrix.all_pairs()] == [True] * 4


@pytest.mark.parametrize(
    ("given", "variants", "expected"),
    [
        ("label:old label:new", 2, "old|new"),
        ("label: label:new", 2, "true|new"),
        ("label:{x} label:y", 2, "{x}|y"),
        (f"{GRID} label:{{CC}}-{{O}}", 1, "gcc-O2|gcc-O3|clang-O2|clang-O3"),
        (f"{GRID} label:{{CC}}", 1, "gcc O=O2|gcc O=O3|clang O=O2|clang O=O3"),
        ("vary:env.N=1,2 label:a label:b", 2, "a N=1|a N=2|b N=1|b N=2"),
        ("vary:env.N=1,2 label:{variant}/{N}", 2, "true/1|true/2|false/1|false/2"),
        ("vary:env.N=1,2 label:x{N}", 2, "true x1|true x2|false x1|false x2"),
        ("against:main label:app", 1, "app at main|app"),
        ("against:main label:old label:new", 1, "old|new"),
    ],
)
def test_labels(given, variants, expected):
    assert names(planned(given, ("true", "false")[:variants])) == expected.split("|")


def test_a_label_shows_no_secret():
    matrix = planned("vary:env.API_TOKEN=hunter2hunter2,swordfish99x label:{API_TOKEN}!")
    assert not any(word in repr((names(matrix), matrix.changes)) for word in ("hunter", "sword"))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("by:flags", "use env.CC or env.O"),
        ("baseline:icc", "one of 'CC=gcc O=O2'"),
        ("baseline:gcc baseline:clang", "gives CC two values"),
        ("by:CC baseline:O3", "takes only a value of CC, such as 'CC=clang'"),
        ("by:CC against:main", "leave out it or --by"),
        ("baseline:gcc against:main", "leave out it or --baseline"),
        ("""by:CC 'where:CC == "gcc" or O == "O2"'""", "leaves CC=gcc O=O3 alone along CC"),
        ("baseline:CC=icc", "not one variant"),
        ("""baseline:clang baseline:O3 'where:CC == "gcc" or O == "O2"'""", "leaves out the --b"),
        ("label:a label:b", "once for each of the 4 variants"),
        ("label:a label:b label:a label:c", "names two variants 'a'"),
        ("label:{cc}", "{env.CC}"),
    ],
)
def test_what_cannot_take_effect_is_refused(given, message):
    with pytest.raises(UsageError) as refusal:
        planned(f"{GRID} {given}")
    assert message in str(refusal.value)


def test_which_names_mean_threads():
    yes = "OMP_NUM_THREADS GOMAXPROCS RAYON_NUM_THREADS NTHREADS jobs n_jobs numThreads workers"
    no = "THREADS_PER_BLOCK BLOCK_THREADS N size THREAD_STACK scores"
    assert [name for name in f"{yes} {no}".split() if names_threads(f"env.{name}")] == yes.split()


def test_speedups_start_from_the_fewest_threads_and_are_never_gated():
    matrix = planned("vary:env.JOBS=4,1,0 fail_above:5%")
    assert met(matrix, matrix.scaling_pairs) == [("JOBS=1", "JOBS=4")]
    assert [(p.like_for_like, p.compares_answers) for p in matrix.scaling_pairs] == [(False, True)]


def test_each_commit_has_a_curve_of_its_own():
    assert planned("vary:env.JOBS=1,2 against:main").scaling.series == {
        "true at main": (0, 2),
        "true": (1, 3),
    }


def pair(baseline, candidate, ratio):
    both = (
        VariantSamples(name, [Launch(role="trial", wall_time_ms=ms)] * 8)
        for name, ms in ((baseline, 1), (candidate, ratio))
    )
    return PairedTest(*both, HOST_TIME).judge(Criteria(), 0.05, Parity(outcome="match"))


def means(found):
    return [(mean.baseline, mean.candidate, round(mean.ratio, 6), mean.count) for mean in found]


def test_unlike_changes_never_share_a_mean():
    ratios = (("O2", 0.5), ("O3", 0.1), ("O2", 0.125), ("O3", 0.4), ("Os", 9))
    pairs = [(pair("O0", name, ratio), ("O0", name)) for name, ratio in ratios]
    assert means(geomeans_by_change(pairs, 0.01)) == [("O0", "O2", 0.25, 2), ("O0", "O3", 0.2, 2)]


def test_one_commit_has_one_mean_whatever_the_names():
    change = "main", "working tree"
    pairs = [(pair("a at main", "a", 2), change), (pair("main", "working tree", 8), change)]
    assert means(geomeans_by_change(pairs, 0.01)) == [(None, None, 4, 2)]


def test_unlike_units_never_share_a_mean():
    pairs = [replace(pair("a", "b", n), unit=unit) for n, unit in ((2, "ms"), (8, "s"), (9, "MB"))]
    assert means(geomeans(pairs, 0.01)) == [("a", "b", 4, 2), ("a", "b", 9, 1)]


def test_a_crossover_names_the_baseline_of_its_own_pair():
    points = [
        SweepPoint(n, (f"a{n}", f"b{n}", f"c{n}"), (pair(f"b{n}", f"c{n}", ratio),))
        for n, ratio in ((1, 2), (4, 0.5))
    ]
    (found,) = crossovers(("a", "b", "c"), points)
    assert (found.winner, found.loser, found.estimate) == ("c", "b", pytest.approx(2))


def test_a_suites_defaults_apply_only_where_their_axis_is_varied(tmp_path):
    file, warnings = tmp_path / "suite.toml", []
    file.write_text(
        '[defaults]\nby = "A"\nbaseline = "y"\nlabel = "{A}!"\n'
        + "".join(
            f'[[benchmark]]\nname = "{axis}"\ncommand = ["true"]\n'
            f'vary = {{ "env.{axis}" = ["x", "y"] }}\n'
            for axis in "AB"
        )
    )
    tasks = read_suite_plan(file, Selection(), warnings.append).tasks
    assert [(it.work.by, it.work.baseline, it.work.labels) for it in tasks] == [
        ("A", ("y",), ("{A}!",)),
        (None, (), ()),
    ]
    assert not warnings
    raced, _ = read_suite_plan(file, Selection(against="a", commit="a"), warnings.append).tasks
    assert (raced.work.by, raced.work.baseline, len(warnings)) == (None, (), 2)


def test_a_variable_of_make_is_no_axis_for_sources_that_do_not_read_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.c").write_text("int main(void) { return 0; }")
    Path("jit.c").write_text('int main(void) { return !getenv("CC"); }')
    for variable, axis in (("CFLAGS", "flags"), ("CC", "compiler")):
        with pytest.raises(UsageError, match=f"own build, .* use --vary {axis}="):
            planned(f"vary:env.{variable}=a,b", ("a.c",))
    assert names(planned("vary:env.CC=a,b", ("jit.c",))) == ["CC=a", "CC=b"]
    assert names(planned("vary:env.CC=a,b prepare:make", ("a.c",))) == ["CC=a", "CC=b"]

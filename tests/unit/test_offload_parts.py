import msgspec
import pytest

from csperf.model.errors import UsageError
from csperf.model.offload import Offload
from csperf.model.plan import Draft
from csperf.options.value_types import SOURCE_LINE
from csperf.report.offload_summary import offload_summary
from csperf.store import documents
from csperf.workflows.compare.comparing import Compared
from csperf.workflows.offload.loops import find_loops
from csperf.workflows.offload.paths import portable
from csperf.workflows.offload.regions import region_of
from csperf.workflows.offload.selection import SourceLine, selected
from csperf.workflows.saved.loading import load

from support import FIXTURES

(OLD,) = FIXTURES.glob("format-1/squares-offload-*")
TEXT = """\
#pragma omp parallel for

for (;;);
#pragma omp parallel
{
#pragma omp for
for (;;);
#pragma omp for
for (;;);
}"""
LOOPS = [loop for file in ("a/main.c", "b/main.c", "b/util.c") for loop in find_loops(TEXT, file)]


def chosen(*places):
    loops = selected(LOOPS, [SourceLine(*SOURCE_LINE.parse(place)) for place in places])
    return [f"{loop.directive.file}:{loop.directive.line}" for loop in loops]


def test_a_region_is_named_by_its_directive_its_for_or_its_parallel():
    assert chosen("util.c:1") == chosen("./b/util.c:3") == ["b/util.c:1"]
    assert chosen("util.c:4") == chosen("util.c:9") == ["b/util.c:6", "b/util.c:8"]
    assert chosen("b/main.c:1", "a/main.c:1", "a/main.c:2") == ["a/main.c:1", "b/main.c:1"]
    assert len(chosen()) == 9


@pytest.mark.parametrize(
    ("place", "hint"),
    [
        ("util.c:10", "lines 1, 6, 8"),
        ("main.c:1", "several files; choose from a/main.c, b/main.c$"),
        ("til.c:1", "no file"),
    ],
)
def test_a_region_that_is_no_loop_is_refused_with_the_choices(place, hint):
    with pytest.raises(UsageError, match=hint):
        chosen(place)


@pytest.mark.parametrize("text", ["a.c", "12", ":12", "a.c:", "a.c:-1", "a.c:x"])
def test_a_region_needs_a_file_and_a_line(text):
    with pytest.raises(ValueError, match="FILE:LINE"):
        SOURCE_LINE.parse(text)


def test_paths_in_flags_still_hold_in_a_copy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "inc").mkdir()
    (tmp_path / "libz.a").touch()
    here = f"{tmp_path}/inc"
    given = ("-I", here, f"-iquote{here}", "-Iinc", "-isystem", "inc", "-Linc", "libz.a", "-Dinc")
    assert portable(Draft(compiler_flags=given)).compiler_flags == (
        *("-I", "inc", "-iquoteinc", "-Iinc", "-isystem", here, f"-L{here}"),
        *(f"{tmp_path}/libz.a", "-Dinc"),
    )


def shown_on_a_gpu(**changes):
    """A stored race, read as if its device had been a GPU."""
    race = load(next(OLD.glob("*-compare-*")))
    (pair,) = (msgspec.structs.replace(pair, **changes) for pair in race.comparison.comparisons)
    comparison = msgspec.structs.replace(race.comparison, comparisons=(pair,))
    region = region_of(pair.candidate, Compared(comparison, race.runs, ()), on_gpu=True)
    old = documents.read(OLD / "offload.json", Offload)
    gpu = msgspec.structs.replace(old.device, type="gpu")
    lines = list(offload_summary(msgspec.structs.replace(old, device=gpu, regions=(region,))))
    return region, " ".join(" ".join(lines).split())


def test_a_ratio_comes_with_its_interval():
    region, text = shown_on_a_gpu(ratio=0.5, ratio_ci=(0.45, 0.6), verdict="faster")
    assert (region.ratio_ci, region.pays) == ((0.45, 0.6), True)
    assert "0.500 0.450 to 0.600 faster" in text
    assert "0.500" not in shown_on_a_gpu(ratio=0.5, ratio_ci=None, verdict="inconclusive")[1]


def test_an_unchecked_answer_is_not_wrong_and_does_not_pay():
    region, _ = shown_on_a_gpu(ratio=None, verdict="invalid", output_parity="unchecked")
    assert (region.status, region.pays) == ("offloaded", None)
    assert "not checked" in region.reason


def test_an_older_match_says_that_its_extent_is_unknown():
    lines = offload_summary(documents.read(OLD / "offload.json", Offload))
    assert "match, extent unknown" in "\n".join(lines)


def test_a_long_label_is_shown_whole():
    old = documents.read(OLD / "offload.json", Offload)
    region = msgspec.structs.replace(old.regions[0], label="HPC_sparse_matrix_product.cpp:73")
    assert f"  {region.label}" in offload_summary(msgspec.structs.replace(old, regions=(region,)))

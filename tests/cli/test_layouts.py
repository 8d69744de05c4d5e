"""--layouts, from the command line to every form of the result.

The program prints a cost that follows from its layout, so that no result depends on a clock.
"""

import csv
import io
import json
import shutil
import subprocess

import pytest
from msgspec.structs import replace

import csperf as api
from csperf.report.layout_words import layout_notes

from support import ROOT
from support.cli import load, wait_until

pytestmark = pytest.mark.needs("gcc")

COST = ("--metric", r"cost=cost (\d+)", "--warmup", "1")
BUILD = ("--compiler", "gcc", "--compiler-flag=-O2", "--compiler-flag=-fno-toplevel-reorder")


@pytest.fixture(autouse=True)
def _source(csperf):
    shutil.copy(ROOT / "tests/programs/layout_cost.c", csperf.directory)


def variants(csperf, padding=80, work=100):
    """The baseline's `hot` lies at the slow offset, and so does the candidate's at 64 or 128."""
    csperf.write("old.c", '#include "layout_cost.c"\n')
    csperf.write("new.c", f'#define PAD {padding}\n#define WORK {work}\n#include "layout_cost.c"\n')
    return "old.c", "new.c"


def compare(csperf, *options, code=0, **candidate):
    return csperf("compare", *variants(csperf, **candidate), *BUILD, *COST, *options, code=code)


def runs(done):
    return [load(done.folder / it["folder"] / "run.json") for it in done.comparison["variants"]]


def trial_layouts(run):
    return [launch["layout"] or 0 for launch in run["launches"] if launch["role"] == "trial"]


def test_dead_code_is_called_layout_in_every_form_of_the_result(csperf):
    done = compare(csperf)
    pair, layouts = done.pair, done.pair["layouts"]
    assert (pair["verdict"], pair["output_parity"], layouts["count"]) == ("same", "match", 7)
    assert layouts["as_linked_ratio"] == pytest.approx(1 / 1.2)
    assert layouts["spread"] == pytest.approx(1.2**2 - 1)
    plain = "as linked it is 1.20x lower, but that is layout: over 7 layouts, no change."
    assert pair["statement"].endswith(plain)
    figures = "0.833 as linked, and 0.833 to 1.200 in 7 layouts (a spread of 44.0%, with noise)"
    assert plain in done.text
    assert figures in done.text
    assert not list(done.folder.glob("*/layouts*"))
    csperf("verify", done.folder)
    csperf("visualize", done.folder, "--output", "page.html")
    page = (csperf.directory / "page.html").read_text()
    assert all(text in page for text in (plain, figures, "Moved by 48 bytes"))
    assert figures in csperf("export", done.folder, "--format", "markdown").stdout
    rows = csv.DictReader(io.StringIO(csperf("export", done.folder, "--format", "csv").stdout))
    assert [row["note"] for row in rows if row["verdict"]] == [figures]


def test_one_layout_judges_the_programs_as_linked_and_says_so(csperf):
    done = compare(csperf, "--layouts", "1")
    assert (done.pair["verdict"], done.pair["layouts"]["count"]) == ("faster", 1)
    assert done.pair["layouts"]["as_linked_ratio"] == done.pair["ratio"]
    assert done.pair["statement"].endswith("only as linked, so a small difference may be layout.")
    assert not list(done.folder.glob("*/build/layouts.log"))


def test_real_work_is_found_under_a_layout_that_hides_it(csperf):
    pair = compare(csperf, "--fail-above", "3%", work=105, code=3).pair
    assert (pair["verdict"], pair["ratio"]) == ("slower", pytest.approx(1.05))
    assert "as linked it is 1.14x lower" in pair["statement"]


@pytest.mark.parametrize(
    ("padding", "work", "options", "verdict", "count"),
    [
        (128, 300, (), "slower", 1),
        (64, 200, (), "slower", 1),
        (128, 200, (), "slower", 3),
        (80, 100, ("--env", "PENALTY=100"), "same", 7),
        (128, 300, ("--fail-above", "210%"), "slower", 7),
    ],
    ids=["3x", "2x by a constant", "2x", "2x by layout", "3x near the gate"],
)
def test_auto_links_only_while_the_answer_is_open(csperf, padding, work, options, verdict, count):
    done = compare(csperf, *options, padding=padding, work=work)
    assert (done.pair["verdict"], done.pair["layouts"]["count"]) == (verdict, count)
    assert all((count == 1) == (not run["layouts"]["relinked"]) for run in runs(done))


def test_a_given_count_is_had_in_the_given_rounds_and_rerun_has_it_again(csperf):
    done = compare(csperf, "--layouts", "8", "--repeat", "9", "--shell", work=300)
    assert (done.pair["rounds"], done.pair["layouts"]["count"]) == (9, 8)
    assert done.pair["output_parity"] == "match"
    old, new = runs(done)
    assert trial_layouts(old) == trial_layouts(new) == [*range(8), 0]
    assert len(old["launches"]) == 10
    paddings = [[it["padding_bytes"] for it in run["layouts"]["relinked"]] for run in (old, new)]
    assert paddings[0] == paddings[1]
    for source in csperf.directory.glob("*.c"):
        source.unlink()
    again = csperf("rerun", done.folder)
    assert again.pair["statement"] == done.pair["statement"]
    assert runs(again)[1]["layouts"] == new["layouts"]
    alone = csperf("rerun", done.folder / done.comparison["variants"][1]["folder"])
    assert trial_layouts(alone.run) == trial_layouts(new)
    assert alone.run["layouts"]["relinked"] == new["layouts"]["relinked"]
    csperf("visualize", done.folder, "--output", "page.html")
    assert "--layouts=8" in (csperf.directory / "page.html").read_text()


def test_a_candidate_with_several_baselines_has_its_layouts_named_by_each(csperf):
    options = ("--vary", "define.PAD=64,80,96", "--layouts", "2", "--repeat", "2")
    done = csperf("compare", "layout_cost.c", *BUILD, *COST, *options)
    pairs = api.load(done.folder).comparison.comparisons
    crossed = replace(pairs[1], baseline=pairs[0].candidate)
    assert [note.partition(":")[0] for note in layout_notes(pairs)] == ["PAD=80", "PAD=96"]
    assert [note.partition(":")[0] for note in layout_notes([pairs[1], crossed])] == [
        "PAD=96 against PAD=64",
        "PAD=96 against PAD=80",
    ]


def test_verify_notices_a_launch_in_another_layout(csperf):
    done = compare(csperf, "--layouts", "4", "--repeat", "4")
    file = done.folder / done.comparison["variants"][0]["folder"] / "run.json"
    run = json.loads(file.read_text())
    run["launches"][-1]["layout"] = 9
    file.write_text(json.dumps(run))
    said = csperf("verify", done.folder, code=1)
    assert "launches[4].layout" in said.stdout + said.stderr
    assert "comparisons[0].layouts" in said.stdout + said.stderr


def test_an_answer_that_depends_on_the_layout_is_a_mismatch(csperf):
    pair = compare(csperf, "--env", "TELL=1", padding=128, code=5).pair
    assert (pair["verdict"], pair["output_parity"]) == ("invalid", "mismatch")
    assert "old.c gave another answer in layout 1 than as linked" in pair["output"]["detail"]


def test_a_crash_in_one_layout_names_it(csperf):
    done = compare(csperf, "--env", "CRASH=1", code=1)
    assert (done.pair["verdict"], done.warnings & {"failed_in_layout"}) == (
        "invalid",
        {"failed_in_layout"},
    )
    csperf("verify", done.folder)


def test_a_relinked_program_finds_its_library_by_origin_and_may_print_its_path(csperf):
    csperf.write("one.c", "int one(void) { return 1; }\n")
    command = ["gcc", "-shared", "-fPIC", "one.c", "-o", "libone.so"]
    subprocess.run(command, cwd=csperf.directory, check=True)
    csperf.write(
        "where.c",
        "#include <stdio.h>\n#include <stdlib.h>\nint one(void);\n"
        'int main(void) { printf("%s\\n%d\\n", realpath("/proc/self/exe", 0), one()); }\n',
    )
    flags = ("-L.", "-lone", "-Wl,-rpath,$ORIGIN/../../../..")
    options = (*(f"--compiler-flag={flag}" for flag in flags), "--layouts", "4", "--repeat", "4")
    done = csperf("compare", "where.c", "--vary", "flags=-O1,-O2", "--check-output", *options)
    assert (done.pair["output_parity"], done.pair["layouts"]["count"]) == ("match", 4)
    folders = (done.folder / it["folder"] for it in done.comparison["variants"])
    (pair,) = csperf("diff", *folders, "--json").json["comparisons"]
    assert pair["output_parity"] == "match"


def ready(csperf, *flags):
    for source in variants(csperf):
        command = ["gcc", "-O2", "-fno-toplevel-reorder", *flags, source, "-o", f"{source[:3]}.o"]
        subprocess.run(command, cwd=csperf.directory, check=True)


def test_a_small_difference_of_ready_commands_may_be_layout_behind_a_wrapper_too(csperf):
    ready(csperf)
    for name in ("old", "new"):
        (csperf.directory / f"{name}.o").rename(csperf.directory / name)
    done = csperf("compare", "env ./old", "env ./new", *COST)
    assert (done.pair["verdict"], done.pair["layouts"]["count"]) == ("faster", 1)
    assert (
        "neither was relinked (a ready command), so a small difference may be layout" in done.text
    )
    csperf("verify", done.folder)


def test_one_program_with_other_arguments_gets_no_note(csperf):
    pair = csperf("compare", "echo cost 100", "echo cost 110", *COST).pair
    assert (pair["verdict"], pair["layouts"]["note"]) == ("slower", None)


def test_too_few_layouts_to_cancel_an_offset_leave_a_small_difference_in_doubt(csperf):
    pair = compare(csperf, "--layouts", "2", "--repeat", "8", padding=128, work=110).pair
    assert (pair["verdict"], pair["layouts"]["count"]) == ("slower", 2)
    assert pair["statement"].endswith("in a cache line, so a small difference may be layout.")


@pytest.mark.parametrize("penalty", [20, 100])
def test_a_function_that_no_padding_moves_within_its_line_is_named(csperf, penalty):
    ready(csperf, "-c")
    pair = csperf("compare", "old.o", "new.o", *COST, "--env", f"PENALTY={penalty}").pair
    assert pair["verdict"] == "faster"
    assert "the paddings did not move the function hot" in pair["statement"]


def test_a_build_that_cannot_be_reproduced_is_judged_as_linked(csperf):
    wrapper = '#!/bin/sh\ncase " $* " in *" -S "*|*" -c "*) exec gcc "$@" -O1;; esac\nexec gcc "$@"'
    csperf.write("fickle-gcc", wrapper, executable=True)
    done = csperf("compare", *variants(csperf), "--compiler", "./fickle-gcc", *BUILD[2:], *COST)
    assert (done.pair["layouts"]["count"], "not_relinked" in done.warnings) == (1, True)
    assert "gave other machine code), so a small difference may be layout" in done.pair["statement"]
    csperf("verify", done.folder)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (("true", "true", "--layouts", "4"), "there are no two of those"),
        (("old.c", "new.c", "--layouts", "8", "--repeat", "6"), "raise --repeat"),
        (("old.c", "new.c", "--layouts", "0"), "give a count, or auto"),
    ],
)
def test_a_count_that_cannot_be_had_is_refused(csperf, words, message):
    variants(csperf)
    done = csperf("compare", *words, code=2)
    assert (message in " ".join(done.stderr.split()), done.folders) == (True, [])


def test_a_suite_relinks_its_cached_builds_against_an_old_commit(csperf):
    variants(csperf)
    csperf.write(
        "suite.toml",
        "[defaults]\nlayouts = 8\nwarmup = 0\nrepeat = 10\nmetric = ['cost=cost (\\d+)']\n"
        "[[benchmark]]\nname = 'built'\nsources = ['old.c']\ncompiler = 'gcc'\n"
        "compiler_flags = ['-O2', '-fno-toplevel-reorder']\n"
        "[[benchmark]]\nname = 'ready'\ncommand = ['echo', 'cost 1']\n",
    )
    csperf.git("init", "-q")
    csperf.git("add", ".")
    csperf.git("commit", "-qm", "old")
    shutil.copy(csperf.directory / "new.c", csperf.directory / "old.c")
    for _ in range(2):
        done = csperf("suite", "suite.toml", "--against", "HEAD")
        built, command = (
            it["comparisons"][0] for it in load(done.folder / "suite.json")["members"]
        )
        assert (built["verdict"], built["layouts"]["count"]) == ("same", 8)
        assert command["layouts"]["count"] == 1
        assert "in built, 0.833 as linked" in done.text
    assert any(load(run)["build"]["cached"] for run in done.folder.rglob("built*/*/run.json"))


def test_a_killed_comparison_keeps_the_layouts_of_its_launches(csperf):
    stall = "echo >> count; [ $(wc -l < count) -lt 9 ] || { touch stalled; sleep 2; }"
    options = ("--layouts", "8", "--prepare", stall)
    with csperf.start("compare", *variants(csperf), *BUILD, *COST, *options) as process:
        wait_until((csperf.directory / "stalled").exists)
        process.kill()
    (folder,) = csperf.directory.glob("artifacts/*")
    assert csperf("verify", folder).stdout.startswith("interrupted: ")
    (pair,) = csperf("profile", folder, "--json").json["comparisons"]
    assert (pair["verdict"], pair["rounds"]) == ("invalid", 3)
    again = csperf("rerun", next(folder.glob("old*")), "--repeat", "3")
    assert trial_layouts(again.run) == [0, 1, 2]


@pytest.mark.parametrize(("layouts", "count"), [("auto", 1), (2, 2)])
def test_identical_builds_are_relinked_only_on_request(csperf, monkeypatch, layouts, count):
    monkeypatch.chdir(csperf.directory)
    compared = api.compare("layout_cost.c", "layout_cost.c", layouts=layouts, repeat=5, warmup=0)
    assert compared.comparison.comparisons[0].layouts.count == count

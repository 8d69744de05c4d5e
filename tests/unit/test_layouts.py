"""Paddings, relinking with each toolchain, and the error rates of verdicts over layouts."""

import math
import random
import subprocess
from collections import Counter

import pytest

from csperf.analysis.alpha_spending import AlphaSpending
from csperf.analysis.layout_answers import layout_parity
from csperf.analysis.layouts import LayoutRounds, layout_shift
from csperf.analysis.paired_test import VariantSamples
from csperf.analysis.parity import output_parity
from csperf.build.elf import read_program
from csperf.build.host_recipe import host_recipe
from csperf.build.padding import Padding, link_flags, padded_functions
from csperf.build.recipe import in_folder
from csperf.build.relinking import Relinker, RelinkError
from csperf.model.answers import STDOUT, Answer
from csperf.model.criteria import Criteria, OutputRules
from csperf.model.launch import Launch
from csperf.model.layouts import MAX_LAYOUTS, RunLayouts
from csperf.model.metrics import HOST_TIME
from csperf.model.plan import Plan
from csperf.system.parallel_commands import ParallelCommands
from csperf.workflows.compare.layouts import layouts_needed, next_layout

from support import ROOT

SOURCE = ROOT / "tests/benchmarks/layout_programs/callbacks.c"
LLD = "-B/usr/lib/llvm-19/bin -fuse-ld=lld"
THROWS = """#include <iostream>
#include <stdexcept>
extern "C" __attribute__((noipa)) int fold(int x) {
    std::string text(x, 'a');
    if (x > 3) throw std::runtime_error(text);
    return x;
}
int main() { try { fold(4); } catch (std::exception &e) { std::cout << e.what(); } }
"""


def needing(tool, *values):
    return pytest.param(*values, marks=pytest.mark.needs(tool))


def relinker(directory, compiler, flags, source=SOURCE):
    flags = ("-w", "-DEXTRA=-99", *flags.split())
    plan = Plan(
        name="x", backend="cpu", sources=(str(source),), compiler=compiler, compiler_flags=flags
    )
    recipe = host_recipe(plan)
    for name in ("build", "scratch"):
        (directory / name).mkdir()
    command = [word.replace(in_folder(""), f"{directory}/") for word in recipe.steps[0].command]
    subprocess.run(command, cwd=directory, check=True)
    commands = ParallelCommands(str(directory), None)
    return Relinker(recipe.separately, directory, str(directory), directory / "scratch", commands)


def addresses(directory, relinker, *names):
    """Of each function, in the first four layouts."""
    layouts = [relinker.prepare()]
    layouts += (relinker.link(Padding(1, at), directory / f"layout{at}") for at in (1, 2, 3))
    (built,) = (directory / "build").iterdir()
    assert subprocess.check_output(directory / "layout3") == subprocess.check_output(built)
    return [[next(f.address for f in it if f.name == name) for it in layouts] for name in names]


@pytest.mark.parametrize(
    ("compiler", "flags"),
    [
        needing("gcc", "gcc", "-O2 -ffunction-sections -Wl,--gc-sections,-s"),
        needing("gcc", "gcc", "-O2 -static -s"),
        needing("gcc", "gcc", "-O2 -flto -Wl,--gc-sections"),
        needing("ld.gold", "gcc", "-O2 -fuse-ld=gold -g"),
        needing("mold", "gcc", "-O2 -flto -fuse-ld=mold -Wl,--gc-sections"),
        needing("ld.lld-19", "clang", f"-O2 {LLD} -Wl,--gc-sections"),
        needing("clang", "clang", "-O0 -Werror"),
    ],
)
def test_four_layouts_put_a_function_at_the_four_offsets(tmp_path, compiler, flags):
    (found,) = addresses(tmp_path, relinker(tmp_path, compiler, flags), "add_digits")
    assert [(address - found[0]) % 64 for address in found] == [0, 16, 32, 48]


@pytest.mark.needs("gcc")
def test_the_distance_between_functions_varies_and_their_alignment_holds(tmp_path):
    linker = relinker(tmp_path, "gcc", "-O2 -falign-functions=32 -Wl,-Map=map")
    (tmp_path / "map").unlink()  # that of the program as linked
    first, second = addresses(tmp_path, linker, "fold", "add_digits")
    assert {address % 64 for address in first} == {address % 64 for address in second} == {0, 32}
    assert len({one - other for one, other in zip(first, second, strict=True)}) > 2
    assert not (tmp_path / "map").exists()


@pytest.mark.needs("g++")
def test_a_function_with_a_cold_part_stays_aligned_and_still_throws(tmp_path):
    (tmp_path / "throws.cpp").write_text(THROWS)
    linker = relinker(tmp_path, "g++", "-O2 -g", tmp_path / "throws.cpp")
    (found,) = addresses(tmp_path, linker, "fold")
    assert sorted(address % 64 for address in found) == [0, 16, 32, 48]
    assert linker.padded_functions >= {"fold", "main"}


@pytest.mark.needs("gcc")
def test_a_padding_that_a_linker_script_absorbs_is_no_layout(tmp_path):
    script = subprocess.check_output(["ld", "--verbose"], text=True).split("=" * 50)[1]
    (tmp_path / "pin.ld").write_text(
        script.replace("*(.text.exit", ". = ALIGN(4096); *(.text.exit")
    )
    linker = relinker(tmp_path, "gcc", f"-O2 -flto -Wl,-T,{tmp_path}/pin.ld")
    linker.prepare()
    with pytest.raises(RelinkError, match="did not move"):
        linker.link(Padding(1, 1), tmp_path / "layout")


@pytest.mark.needs("gcc")
def test_a_padding_works_as_ldflags_and_keeps_the_stack_from_being_executable(tmp_path):
    (tmp_path / "padding.s").write_text(Padding(1, 1).source())
    found = []
    for flags in ((), link_flags("padding.s")):
        command = ["gcc", "-O2", "-Wl,--gc-sections,--fatal-warnings", *flags, SOURCE]
        subprocess.run(command, cwd=tmp_path, check=True)
        found += (f.address for f in read_program(tmp_path / "a.out").functions if f.name == "fold")
    assert found[1] - found[0] == Padding(1, 1).front_bytes


@pytest.mark.parametrize(
    "content", [b"", b"#!/bin/sh\n", b"\x7fELF", b"\x7fELF\2\1" + b"\xff" * 99]
)
def test_what_is_no_sound_elf_file_is_not_read(tmp_path, content):
    (tmp_path / "program").write_bytes(content)
    assert read_program(tmp_path / "program") is None


def test_no_two_paddings_are_within_a_line_of_each_other():
    sizes = sorted(Padding(7, layout).front_bytes for layout in range(1, MAX_LAYOUTS))
    assert min(after - before for before, after in zip([0, *sizes], sizes, strict=False)) > 64


def test_inline_assembly_and_aliases_get_no_gap():
    assembly = (
        b"\t.text\n#APP\n\t.type\tmine, @function\nmine:\n#NO_APP\n"
        b"\t.type\talias, @function\n\t.set\talias,real\n"
        b"\t.type\treal, @function\nreal:\n\t.type\treal.cold, @function\nreal.cold:\n"
    )
    assert padded_functions(assembly) == {"real"}


def test_functions_with_no_alignment_come_to_every_byte_of_a_line():
    assembly = b"\t.text\n\t.type\tf, @function\nf:\n"
    padded = (Padding(1, at).between_functions(assembly, {}) for at in range(1, MAX_LAYOUTS))
    gaps = {int(text.split(b".fill ")[1].split()[0]) % 64 for text in padded}
    assert len(gaps) > 56


def first_verdict(draw, effects, change):
    """Follows `auto` through one simulated comparison. `effects` gives a layout's log ratio."""
    spending, values, layouts = AlphaSpending(0.05, 80), [], []
    effect_of = {layout: effects(draw, layout) for layout in range(16)}
    while True:
        count = 1 if len(layouts) < 3 else 16
        layouts.append(next_layout(Counter(layouts), count, is_auto=True))
        burst = draw.choice((-0.4, 0.4)) * (draw.random() < 0.05)
        values.append(change + effect_of[layouts[-1]] + draw.gauss(0, 0.02) + burst)
        if (rounds := len(values)) in (*spending.checkpoints, 80):
            low, high = layout_shift(values, layouts, spending.level(rounds, True)).interval
            if not low <= 0 <= high or rounds == 80:
                return (low > 0) - (high < 0)


EFFECTS = {
    "none": lambda draw, layout: 0,
    "one slow offset": lambda draw, layout: (0.7, -0.7, 0, 0)[layout % 4],
    "three offsets against one": lambda draw, layout: (0.1, 0.1, 0.1, -0.3)[layout % 4],
    "only as linked": lambda draw, layout: 0.2 * (layout == 0),
    "by chance": lambda draw, layout: draw.gauss(0, 0.03),
}


@pytest.mark.parametrize("effects", EFFECTS)
def test_layout_is_seldom_called_a_change_and_hides_no_5_percent(effects):
    draw = random.Random(1)
    assert sum(first_verdict(draw, EFFECTS[effects], 0) != 0 for _ in range(200)) <= 10
    assert sum(first_verdict(draw, EFFECTS[effects], 0.05) > 0 for _ in range(100)) >= 90


@pytest.mark.parametrize(("effects", "needed"), [("one slow offset", False), ("by chance", True)])
def test_more_layouts_are_needed_only_if_they_differ_by_more_than_noise(effects, needed):
    draw = random.Random(1)
    costs = [math.exp(EFFECTS[effects](draw, layout)) for layout in range(16)]
    baseline, candidate = (
        VariantSamples(
            name,
            [
                Launch(role="trial", wall_time_ms=cost * draw.gauss(1, 0.01), layout=layout)
                for layout, cost in [*enumerate(own)] * 3
            ],
        )
        for name, own in (("old", [1] * 16), ("new", costs))
    )
    assert LayoutRounds(baseline, candidate, HOST_TIME).needs_more_layouts() == needed


@pytest.mark.parametrize(
    ("change", "by_offset", "is_doubted"),
    [(0.007, 0.05, True), (0.007, 0.001, False), (0.05, 0.6, False)],
)
def test_a_tiny_change_of_a_sensitive_program_may_be_layout(change, by_offset, is_doubted):
    def variant(name, log_cost):
        times = (math.exp(log_cost(at)) for at in range(16))
        launches = [Launch(role="trial", wall_time_ms=ms, layout=at) for at, ms in enumerate(times)]
        return VariantSamples(name, launches, layouts=RunLayouts(code=name))

    new = variant("new", lambda at: change + by_offset * (-1) ** at)
    rounds = LayoutRounds(variant("old", lambda at: 0), new, HOST_TIME)
    note = rounds.record(rounds.ratio(0.04), Criteria(threshold=0.003)).note
    assert ("this small may be layout" in (note or "")) == is_doubted


def test_one_disturbed_round_does_not_hide_a_large_change():
    layouts = [0, 0, 0, 1, 2, 3, 4, 5, 6, 0]
    values = [0.7, 0.69, 0.71, 0.1, 0.72, 0.68, 2.5, 0.7, 0.66, 0.73]
    assert layout_shift(values, layouts, 0.04).interval[0] > 0
    by_layout = [0.7, 0.69, 0.71, 0.72, 0.7, -2.1, 0.7, 0.68, 0.7, 0.73]
    assert layout_shift(by_layout, layouts, 0.04).interval[0] < 0


def test_the_interval_of_a_few_layouts_holds_in_each():
    layouts = [0] * 18 + [1] * 2
    values = [0.2 + at / 1000 if layout == 0 else -0.1 for at, layout in enumerate(layouts)]
    low, high = layout_shift(values, layouts, 0.05).interval
    assert low <= -0.1 < 0.2 < high


@pytest.mark.parametrize(
    ("ratios", "needed"),
    [([3], 1), ([1 / 3], 1), ([2], 3), ([2, 1.9, 2.1], 3), ([2, 0.5], None), ([1.2], None)],
)
def test_the_nearest_layout_decides_how_many_are_needed(ratios, needed):
    assert layouts_needed(list(map(math.log, ratios)), [0]) == needed


@pytest.mark.parametrize(
    ("outputs", "outcome"),
    [
        ("aaaaaaaa", None),
        ("aaabcdaa", "mismatch"),
        ("aaaabaaa", "unchecked"),  # a coarse timer does that too
        ("aaaabbbb", None),  # as does the time of day, which then changes as linked as well
    ],
)
def test_an_answer_is_checked_in_each_layout(outputs, outcome):
    answer = Answer()
    for letter in outputs:
        answer.add(letter, f"sum 5, word {letter}\n".encode())
    launches = [Launch(role="trial", wall_time_ms=1, layout=at) for at in (0, 0, 0, 1, 2, 3, 4, 0)]
    parity = layout_parity(
        "x", {STDOUT: answer}, launches, lambda *both: output_parity(*both, OutputRules())
    )
    assert (parity and parity.outcome) == outcome

import csv
import json
import os
import subprocess

import pytest

from csperf.analysis.tuning import concluded
from csperf.model.build import KernelFigures
from csperf.model.errors import StorageError
from csperf.model.tuning import AnswerCheck, Configuration
from csperf.report.exports import FORMATS, export_warnings, require_exportable
from csperf.report.html.notebook import tuning_html
from csperf.report.html.page import render
from csperf.report.html.tuning_charts import heat_map
from csperf.report.layout import unstyled
from csperf.report.tuning_failures import failure_groups
from csperf.report.tuning_summary import tuning_markdown, tuning_summary
from csperf.report.tuning_words import settings_to_paste
from csperf.store.saved import Loaded
from csperf.store.tuning_folder import TuningFolder
from csperf.workflows.saved.loading import load
from csperf.workflows.verify.folders import verify, was_killed

from support.tunings import broke, searched, tile, won, worked


def grid(tile, work):
    return {"define.TILE": str(tile), "define.WORK": str(work), "flags": "-O2"}


def refused(axes, line):
    message = f"cc could not build the program\n  /tmp/{line}/a.c:{line}: error: array of {line}"
    return broke(axes, "build_failed", message)


MIXED = [
    *(worked(grid(t, w), 64 / t + w) for t in (1, 2, 4, 8) for w in (1, 2, 4)),
    *(refused(grid(16, w), w * 100) for w in (1, 2, 4)),
    broke(grid(8, 8), "wrong_answer", "its answer differs: 1.5 is not 2"),
    broke(grid(4, 8), "timeout", "trial 1 was stopped"),
    broke(grid(2, 8), "failed", "trial 1 was killed by SIGSEGV"),
]


def terminal(tuning, width=80):
    return list(map(unstyled, tuning_summary(tuning, width=width)))


def test_the_terminal_leads_with_the_statement_and_marks_estimates():
    tuning = won(MIXED)
    lines = terminal(tuning)
    assert tuning.statement.startswith(lines[2].strip())
    rows = [line.split() for line in lines if line[2:3].isdigit() and " ms" in line]
    assert [row[3][0] == "~" for row in rows] == [False] * 3 + [True] * 6 + [False]
    assert (rows[-1][0], rows[-1][-1]) == ("10", "default")
    assert "  flags         -DTILE=8 -DWORK=1 -O2" in lines
    assert "  3 configurations: did not build, all with TILE=16" in lines
    assert max(map(len, lines)) <= 80


@pytest.mark.parametrize("width", [80, 200])
def test_rows_that_differ_only_in_the_middle_of_many_axes_never_read_alike(width):
    def axes(at):
        return {f"define.LONG_NAME_{n}": str(at if n == 6 else at > 0) for n in range(12)}

    lines = terminal(won([worked(axes(at), 9.0 if at else 20.0) for at in range(5)]), width)
    assert max(len(line) for line in lines if not line.startswith("  flags")) <= width
    assert all(f"LONG_NAME_6={at}" in " ".join(lines) for at in range(5))


def test_axes_of_one_short_name_and_blank_values_are_told_apart():
    values = [("", "1"), (" ", "1"), ("1", "")]
    search = [worked({"define.N": a, "env.N": b}, 9.0 - at) for at, (a, b) in enumerate(values)]
    text = "\n".join(terminal(won(search)))
    assert all(part in text for part in ("define.N  env.N", "''", "' '"))


def test_the_flags_survive_a_shell():
    value = 'it\'s $(x) `y` "z"; \t*'
    odd = {"flags": "-O3 '-I a b'", "define.S": value, "env.E": value}
    pasted = dict(
        settings_to_paste(won([worked(dict.fromkeys(odd, "0"), 9), worked(odd, 1)]), None)
    )
    script = f"{pasted['environment']}; printf '%s\\n' \"$E\" {pasted['flags']}"
    said = subprocess.check_output(["sh", "-c", script], text=True)
    assert said.splitlines() == [value, "-O3", "-I a b", f"-DS={value}"]


def test_nothing_is_offered_to_paste_without_a_gain():
    assert not list(settings_to_paste(won([worked(tile(1), 5), worked(tile(2), 5)]), None))


def test_failures_that_differ_in_numbers_and_paths_share_a_cause():
    other = broke(grid(16, 8), "build_failed", "cc could not build\n  a.c:1: error: no such type")
    groups = failure_groups(searched([*MIXED, other]))
    assert [len(group.configurations) for group in groups] == [3, 1, 1, 1, 1]
    assert groups[0].cause.endswith("error: array of 100")


def test_crashes_are_grouped_by_their_exit_codes_and_last_words():
    endings = [("warm-up 1", 3, "no room"), ("trial 4", 3, "no room"), ("trial 1", 1, "no room")]
    crashes = [
        broke(tile(at), "failed", f"{launch} exited with code {code}\n  starting\n  {said}")
        for at, (launch, code, said) in enumerate([*endings, ("trial 1", 3, "bad size")])
    ]
    groups = failure_groups(searched(crashes))
    assert [len(group.configurations) for group in groups] == [2, 1, 1]
    assert groups[0].cause.endswith("code 3 (no room)")


def test_the_heat_map_tells_the_best_from_the_failed_and_the_untried():
    drawn = heat_map(won(MIXED))
    assert (drawn.row_axis, drawn.column_axis, drawn.columns) == ("TILE", "WORK", [*"1248"])
    rows = dict(drawn.cells)
    assert [cell.text for cell in rows["8"]] == ["9.00", "10.0", "12.0", "failed"]
    assert [cell.text for cell in rows["16"]] == ["failed"] * 3 + [""]
    assert [cell for row in rows.values() for cell in row if cell.holds_best] == [rows["8"][0]]


def test_users_text_stays_text():
    mark = "<img src=x onerror='a'>|\x1b[2J"
    search = [worked(tile(1), 9), worked(tile(mark), 1), broke(tile(mark + "2"), "failed", mark)]
    tuning = won(search, name=mark, where=(mark,))
    for text in (render([Loaded((), tuning=tuning)]), tuning_html(tuning), tuning_markdown(tuning)):
        assert "&lt;img" in text
        assert "<img" not in text
        assert "\x1b" not in text
    assert "\x1b[2J" not in "".join(tuning_summary(tuning))


@pytest.mark.parametrize("times", [(1, 1), (0, 0), (-1, 2), (1e-9, 1e9), (3,)])
def test_any_values_can_be_drawn(times):
    search = [worked(tile(at), float(time)) for at, time in enumerate(times)]
    tuning = concluded(searched(search, status="interrupted"), None, None)
    assert "No winner" in render([Loaded((), tuning=tuning)])


def test_build_only_lists_resources_and_has_nothing_to_export():
    def built(at):
        figures = {"registers": 30 + at, "shared_bytes": 1024 * at, "stack_bytes": 0}
        kernel = KernelFigures(name="k", architecture="sm_90", spill_store_bytes=0, **figures)
        return Configuration(axes=tile(at), status="built", kernels=(kernel,))

    tuning = concluded(searched([built(1), built(2)], status="built"), None, None)
    assert terminal(tuning)[-1].split()[:6] == ["2", "2", "sm_90", "32", "2.0", "KiB"]
    assert ">32</td>" in render([Loaded((), tuning=tuning)])
    with pytest.raises(StorageError, match="measured no configuration"):
        require_exportable([Loaded((), tuning=tuning)], "t4")


def test_t4_has_each_status_in_its_own_words():
    results = json.loads(FORMATS["t4"].write([Loaded((), tuning=won(MIXED))]))["results"]
    assert results[0] | {"timestamp": None} == {
        "timestamp": None,
        "configuration": {"TILE": 1, "WORK": 1, "flags": "-O2"},
        "times": {"runtimes": [65]},
        "invalidity": "correct",
        "correctness": 1,
        "measurements": [{"name": "time", "value": 65, "unit": "ms"}],
        "objectives": ["time"],
    }
    assert [(one["invalidity"], one["correctness"]) for one in results[-4:]] == [
        *(("compile", 0), ("correctness", 0), ("timeout", 0), ("runtime", 0))
    ]


def test_t4_calls_no_unchecked_answer_correct():
    search = [worked(tile(text), 1.0, output_parity="unchecked") for text in ("010", "0.5", "nan")]
    results = [Loaded((), tuning=searched(search, answers=AnswerCheck()))]
    found = json.loads(FORMATS["t4"].write(results))["results"]
    assert [(*one["configuration"].values(), one["correctness"]) for one in found] == [
        *(("010", 0), (0.5, 0), ("nan", 0))
    ]
    assert [warning.code for warning in export_warnings(results, "t4")] == ["unchecked"]


def test_csv_gives_the_search_no_ratio():
    text = FORMATS["csv"].write([Loaded((), tuning=won(MIXED))])
    rows = list(csv.DictReader(text.splitlines()))
    assert [row["status"] for row in rows] == [one.status for one in MIXED]
    assert {row["ratio"] for row in rows} == {""}
    assert "no claim" in rows[0]["note"]


def test_a_killed_tuning_keeps_every_whole_note_and_has_no_winner(tmp_path):
    folder = TuningFolder.create(tmp_path, "gemm")
    with folder.writing():
        folder.begin(searched(MIXED[:1], status="unfinished", space_size=18, search_ended_by=None))
        folder.note(MIXED[1])
        for one in MIXED[1:4]:
            folder.note(one, task="a")
    os.truncate(folder.notes_of("a"), folder.notes_of("a").stat().st_size - 5)
    tuning = load(folder.path / "tuning.json").tuning
    assert (tuning.configurations, tuning.best, tuning.exit_code) == ((*MIXED[:3],), None, 1)
    assert terminal(tuning)[-1].endswith(f"csperf tune --resume {folder.path}")
    assert (was_killed(folder.path), verify(folder.path)) == (True, [])
    folder.note(worked(grid(9, 9), 2.0, samples=(3.0,)))
    assert [fault.field for fault in verify(folder.path)] == ["configurations[2].median"]

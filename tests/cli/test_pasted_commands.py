"""The commands that a page offers, copied in Chromium and pasted into a shell."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.cli import COMMAND, ONCE

pytestmark = pytest.mark.needs("chromium")

AWKWARD = ["two\n  lines\n", "\n", "a\tb\r\x1b[0m\xa0", "it's <b> $HOME `id` \\n !", "", "é"]
RECORDER = "import json, sys\n\nprint(json.dumps(sys.argv[1:]), file=open('seen', 'a'))\n"


@pytest.fixture
def offered(csperf, browser):
    def copy_all(folder):
        csperf("visualize", folder)
        page = browser.new_page()
        page.goto((csperf.directory / "results/report.html").as_uri())
        page.locator("details").evaluate_all("all => all.forEach(it => it.open = true)")
        page.evaluate("document.body.append(document.createElement('textarea'))")
        commands = []
        for block in page.locator("pre", has_text="csperf ").all():
            page.locator("textarea").fill("")
            block.click()
            block.select_text()
            page.keyboard.press("Control+c")
            page.locator("textarea").press("Control+v")
            commands.append(page.locator("textarea").input_value())
        return commands

    return copy_all


def paste(csperf, command, shell="sh", **variables):
    """Returns the exit code, and the distinct arguments that the program got."""
    seen = csperf.directory / "seen"
    seen.write_text("")
    path = f"{Path(COMMAND).parent}:{os.environ['PATH']}"
    environment = os.environ | {"PATH": path} | variables
    done = subprocess.run(
        [shell], input=command.encode(), cwd=csperf.directory, env=environment, capture_output=True
    )
    return done.returncode, [json.loads(line) for line in set(seen.read_text().splitlines())]


def test_both_commands_of_a_run_give_the_program_the_same_arguments(csperf, offered):
    folder = csperf("run", *ONCE, "--", sys.executable, "-c", RECORDER, *AWKWARD).folder
    rerun, run = offered(folder)
    for command, shell in ((rerun, "sh"), (run, "sh"), (run, "bash")):
        assert paste(csperf, command, shell) == (0, [AWKWARD])


def test_a_comparison_is_raced_by_its_own_rules_and_quoted_operators_stay_text(csperf, offered):
    program = f"{sys.executable} {csperf.write('p.py', RECORDER)} '|'"
    rules = ("--rtol=0.5", "--ignore-output=a b", "--fail-above=900%")
    first = csperf("compare", program, program, "--warmup=0", "--repeat=6", *rules)
    race, _, run, *_ = offered(first.folder)
    assert paste(csperf, run) == (0, [["|"]])
    assert paste(csperf, f"{race.rstrip()} --warmup=0 --repeat=6 --name=again") == (0, [["|"]])
    (again,) = csperf.directory.glob("artifacts/again-*/comparison.json")
    for key in ("criteria", "output_rules"):
        assert json.loads(again.read_text())[key] == first.comparison[key]


def test_a_withheld_value_comes_from_the_shell_which_refuses_without_it(csperf, offered):
    program = (sys.executable, "-c", RECORDER, "id=hush")
    _, run = offered(csperf("run", *ONCE, "--env=API_TOKEN=hush", "--", *program).folder)
    code, seen = paste(csperf, run)
    assert (code != 0, seen) == (True, [])
    assert paste(csperf, run, API_TOKEN="a new one") == (0, [["id=a new one"]])


@pytest.mark.needs("git")
def test_none_is_offered_that_would_take_the_working_tree_for_an_old_commit(csperf, offered):
    csperf.write("p.sh", "true")
    csperf.git("init", "-q")
    csperf.git("add", "p.sh")
    csperf.git("commit", "-qm", "old")
    folder = csperf("compare", "sh p.sh", "--against=HEAD", "--warmup=0", "--repeat=6").folder
    # Given the old variant's folder, these two check its commit out again.
    verbs = [command.split()[1] for command in offered(folder) if "at_HEAD" in command]
    assert verbs == ["compare", "rerun"]

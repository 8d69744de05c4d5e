"""Backends from other packages, found through their entry points as if they were installed."""

import ast
import json
import os
import subprocess
import sys

import pytest

from support import ROOT
from support.cli import ONCE, QUICK

PLUGINS = ROOT / "tests/plugins"
HELLO = '#include <stdio.h>\n#include <stdlib.h>\nint main(void) { puts(getenv("WHO")); }\n'
SIM = """\
#include <stdio.h>
#include <stdlib.h>
int main(void) {
    const char *path = getenv("SIM_TRACE");
    if (path) fprintf(fopen(path, "w"), "1000 %d\\n", 1000 + 8000000 / LANES);
    puts("done");
}
"""


@pytest.fixture(autouse=True)
def _installed(monkeypatch):
    packages = sorted(PLUGINS.iterdir())
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(map(str, packages)))


def test_a_backend_for_the_released_names_builds_traces_and_reruns(csperf):
    done = csperf("run", csperf.write("src/hello.c", HELLO), "--backend", "old", *QUICK)
    assert (done.log, done.summary["proof"]["device_name"]) == ("old\n", "Old device")
    assert done.summary["device"]["time_ms"] == 0.002
    assert "built in place" in (done.folder / "gpu_log.txt").read_text()
    (csperf.directory / "src/hello.c").unlink()
    assert csperf("rerun", done.folder).log == "old\n"


def test_a_backend_for_the_released_names_has_its_own_target(csperf):
    done = csperf("run", csperf.write("seven.ticks", "1234567"), "--backend", "ticker", *QUICK)
    assert (done.summary["trial_wall_time_ms"], "released" in done.warnings) == ([7, 7], True)


def test_a_backend_for_the_released_names_runs_a_kernel_file_in_its_own_way(csperf):
    options = ("--backend", "ticker", "--compiler", "aoc", *ONCE, "--", "word")
    done = csperf("run", csperf.write("k.cl", "123"), *options)
    assert done.summary["trial_wall_time_ms"] == [3]


def test_a_backend_for_the_released_names_checks_plans_and_calibrates(csperf):
    done = csperf("run", "--backend", "old", "--env", "MODE=wrong", "--", "true", code=2)
    assert "true on old takes no such MODE" in done.stderr
    assert "calibrating" in csperf("calibrate", "--backend", "old", code=1).stderr


def test_the_checks_of_both_run_as_doctor_runs_them():
    code = (
        "from csperf.workflows.machine.doctor import diagnose;"
        "from csperf.model.progress import Display;"
        "tools = diagnose(Display(), ['old', 'sim']).tools; print(tools['old'], tools['sim'])"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "True True\n"


def test_the_simulator_imports_only_the_plugin_module():
    tree = ast.parse((PLUGINS / "simulator/sim_backend.py").read_text())
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.Import | ast.ImportFrom))
    assert [text for text in map(ast.unparse, imports) if "csperf" in text] == [
        "from csperf import plugin"
    ]


def test_its_type_of_source_selects_it_and_its_option_is_stored(csperf):
    done = csperf("run", csperf.write("k.sim", SIM), "--backend-option", "lanes=8", *ONCE)
    run, summary = done.run, done.summary
    assert (summary["backend"], run["input_type"], summary["device"]["time_ms"]) == (
        "sim",
        "sim",
        1,
    )
    assert run["plan"]["backend_options"] == {"lanes": "8"}
    csperf("verify", done.folder)
    assert csperf("rerun", done.folder).summary["device"]["time_ms"] == 1
    csperf("visualize", done.folder, "--output", "page.html")
    assert "--backend-option=lanes=8" in (csperf.directory / "page.html").read_text()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("k.sim --backend-option lane=8", "no --backend-option lane; choose from lanes: How many"),
        ("k.sim --backend-option lanes=many", "Invalid value for --backend-option lanes: invalid"),
        (
            "--backend-option lanes=8 -- true",
            "the cpu backend has no --backend-option lanes; leave",
        ),
    ],
)
def test_a_wrong_option_is_refused_before_anything_runs(csperf, words, message):
    csperf.write("k.sim", SIM)
    done = csperf("run", *words.split(), code=2)
    assert (message in " ".join(done.stderr.split()), done.folders) == (True, [])


def test_a_missing_source_of_its_type_is_called_missing(csperf):
    assert "cannot read the source absent.sim" in csperf("run", "absent.sim", code=1).stderr


def test_in_a_comparison_its_option_skips_other_backends(csperf):
    variants = csperf.write("k.sim", SIM), csperf.write("done.sim", "#!/bin/sh\necho done", True)
    options = ("--backend-option", "lanes=2", *ONCE)
    done = csperf("compare", variants[0], f"./{variants[1]}", *options)
    plans = [json.loads(file.read_text())["plan"] for file in done.folder.glob("*/run.json")]
    # An executable file stays a command, whatever its extension.
    assert {plan["backend"]: plan["backend_options"] for plan in plans} == {
        "sim": {"lanes": "2"},
        "cpu": {},
    }


def test_its_option_can_be_varied(csperf):
    options = ("--backend-option", "lanes={n}", "--vary", "param.n=2,8", "--metric", "device_time")
    done = csperf("compare", csperf.write("k.sim", SIM), *options, *QUICK)
    assert done.pair["ratio"] == pytest.approx(0.25)


def test_its_option_comes_through_a_suite_and_the_api(csperf):
    csperf.write("k.sim", SIM)
    suite = """
    defaults = {warmup = 0, repeat = 1, backend_options = {lanes = 2}}
    benchmark = [{name = "sim", sources = ["k.sim"]}, {name = "host", command = ["true"]}]
    """
    folder = csperf("suite", csperf.write("suite.toml", suite)).folder
    summaries = (json.loads(file.read_text()) for file in folder.rglob("timing_summary.json"))
    times = {it["name"]: it["device"] and it["device"]["time_ms"] for it in summaries}
    assert times == {"sim": 4, "host": None}
    code = (
        "import csperf; result = csperf.run('k.sim', backend_options={'lanes': 8}, repeat=1);"
        "print((result.folder / 'timing_summary.json').read_text())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=csperf.directory)
    assert json.loads(printed)["device"]["time_ms"] == 1


def test_two_backends_for_one_type_need_a_choice(csperf):
    csperf.write("site/rival-1.dist-info/METADATA", "Name: rival\nVersion: 1\n")
    points = "[csperf.backends]\nrival = sim_backend:SimBackend\n"
    csperf.write("site/rival-1.dist-info/entry_points.txt", points)
    env = {"PYTHONPATH": f"{os.environ['PYTHONPATH']}{os.pathsep}site"}
    done = csperf("run", csperf.write("k.sim", SIM), env=env, code=2)
    assert "k.sim suits the backends rival and sim; choose one with --backend" in done.stderr
    assert csperf("run", "k.sim", "--backend", "rival", *ONCE, env=env).log == "done\n"


@pytest.mark.parametrize("words", ["run --repeat 1 -- true", "compare --repeat 1 ./job.sh true"])
def test_built_in_backends_do_not_look_for_other_packages(csperf, words):
    csperf.write("job.sh", "#!/bin/sh\n", executable=True)
    imported = csperf(*words.split(), env={"PYTHONVERBOSE": "1"}).stderr
    assert "import 'csperf.backends.cpu'" in imported
    assert "import 'sim_backend'" not in imported
    assert "import 'importlib.metadata'" not in imported


def test_a_bare_kernel_needs_only_a_device_layer(csperf):
    kernel = ("run", csperf.write("k.cl", ""), "--backend", "doubler", *QUICK)
    buffer = ("--kernel-arg", "buffer:float:readwrite:8:3", "--readback-arg", "0")
    done = csperf(*kernel, *buffer, "--global-size", "8")
    assert [it["readbacks"][0]["first_value"] for it in done.run["launches"]] == [6, 12]
    assert (done.summary["proof"]["outcome"], done.summary["device"]["time_ms"]) == (
        "cpu_device",
        0.005,
    )
    done = csperf(*kernel, *buffer, "--global-size", "9", code=1)
    assert "the driver refused the launch (out of range)" in done.stderr
    done = csperf(*kernel, "--kernel-arg", "scalar:int:1", code=1)
    assert "write buffer:float:readwrite:COUNT" in " ".join(done.stderr.split())


def test_a_suites_default_device_reaches_a_backend_that_needs_no_proof(csperf):
    csperf.write("seven.ticks", "1234567")
    ticker = '[[benchmark]]\nname = "t"\nbackend = "ticker"\nsources = ["seven.ticks"]\n'
    host = '[[benchmark]]\nname = "h"\ncommand = ["true"]\n'
    suite = csperf.write("s.toml", f"[defaults]\ndevice = 1\n{ticker}{host}")
    members = csperf("suite", suite, "--plan-only", "--json").json["members"]
    assert ["--device=1" in member["command"] for member in members] == [True, False]

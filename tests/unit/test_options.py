"""Every front end gives the same request for every option of the table."""

import ast
import dataclasses
import inspect
import json
import pickle
import shlex
import string
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

import csperf
from csperf import api
from csperf.cli import compare as compare_command
from csperf.cli import options as click_options
from csperf.cli import run as run_command
from csperf.cli.group import group
from csperf.model.advice import Layout, Parallelism
from csperf.model.criteria import Criteria, OutputRules
from csperf.model.errors import UsageError
from csperf.model.plan import StoredPlan
from csperf.model.suite import Selection
from csperf.options import table
from csperf.options.errors import OptionError
from csperf.options.option import Valued
from csperf.report.exports import FORMATS
from csperf.report.reproduce import option_words, reproducing_commands
from csperf.store.saved import SavedRun
from csperf.workflows.compare.from_options import request_from
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.suite import planning

from support import ROOT
from support.fakes import fake_run
from support.generated import generated_files

# By name or metavar: a value as it is typed, and as data. Any other is the text "x y".
SAMPLES = {
    "N": ("7", 7),
    "N|AUTO": ("0", 0),
    "layouts": ("1", 1),
    "SECONDS": ("1500ms", 1.5),
    "PERCENT": ("97.5%", "97.5%"),
    "X": ("1e-5", 1e-5),
    "CODES": ("1-2", [1, 2]),
    "CPUS": ("0-1", [0, 1]),
    "N[,N[,N]]": ("8x4", [8, 4]),
    "K=V": ("A=1", {"A": 1}),
    "AXIS=A,B": (r"flags=-O1,-Wl\,-s", {"flags": ["-O1", "-Wl,-s"]}),
    "where": ("N > 1", "N > 1"),
    "reference": ("r.py:f", "r.py:f"),
    "GITREF": ("HEAD", "HEAD"),
}
PRINTED = {"metric": "rate=([0-9]+)"}
EXPECTED = {"expect": "answer.txt"}
# The other options without which one is refused.
NEEDS = {
    "higher_is_better": PRINTED,
    "rtol": EXPECTED,
    "atol": EXPECTED,
    "ignore_output": EXPECTED,
    "device_profile": {"flops": "8"},
    "train": {"compiler": "gcc -fprofile-use"},
}
# They say where the result goes, and not what is measured.
DESTINATIONS = ("output", "markdown", "artifacts_dir")
# The reproduce command always measures, and a comparison's folders hold its variants.
NOT_REPRODUCED = (
    "plan_only",
    "build_only",
    "name",
    "vary",
    "where",
    "baseline",
    "by",
    "label",
    "against",
    "setup",
    "max_rounds",
)
CASES = [
    pytest.param(command, option, id=f"{command}-{option.name}")
    for command in ("run", "compare")
    for option in table.options_of(command)
    if "api" in option.front_ends and option.name not in DESTINATIONS
]


class RequestedError(Exception):
    pass


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    commit = "git init -q && git -c user.name=a -c user.email=a@b commit -q --allow-empty -m a"
    subprocess.run(commit, shell=True, cwd=folder, check=True)
    return folder


def sample(option):
    if not isinstance(option, Valued):
        return [option.flag], True
    if option is table.ARGS:
        return ["--", "-x", "1"], ["-x", 1]
    text = PRINTED.get(option.name) or [*option.type.choices, "x y"][bool(option.type.choices)]
    text, data = SAMPLES.get(option.name) or SAMPLES.get(option.type.metavar, (text, text))
    return [f"{option.flag}={text}"], data


def from_cli(command, words):
    module = run_command if command == "run" else compare_command
    given = module.command.make_context(command, list(words)).params
    if command == "run":
        return run_command.draft_from(given), given["name"]
    return request_from(click_options.values_of(command, given), given["variants"])


def from_api(monkeypatch, command, *operands, **keywords):
    def stop(*request):
        raise RequestedError(request if command == "run" else request[0])

    monkeypatch.setattr(api, "complete_plan" if command == "run" else "compare_variants", stop)
    with pytest.raises(RequestedError) as raised:
        getattr(csperf, command)(*operands, **keywords)
    return raised.value.args[0]


def from_suite(monkeypatch, folder, command, operands, keys):
    def toml(value):
        if isinstance(value, dict):
            return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
        return json.dumps(value)

    monkeypatch.setattr(planning, "_check_usage", lambda *_: None)  # no workload suits them all
    keys = {"sources" if command == "run" else "variants": operands, **keys}
    lines = (f"{key} = {toml(value)}" for key, value in keys.items())
    (folder / "s.toml").write_text("\n".join(("[[benchmark]]", *lines)))
    (task,) = planning.read_suite_plan(folder / "s.toml", Selection(), pytest.fail).tasks
    return task


def changed(record, **changes):
    is_struct = isinstance(record, msgspec.Struct)
    return (msgspec.structs.replace if is_struct else dataclasses.replace)(record, **changes)


def reproduced(draft):
    plan = draft.converted(StoredPlan, name="n", backend="cpu")
    (line,) = reproducing_commands(SavedRun(None, changed(fake_run([1]), plan=plan), None))
    return from_cli("run", shlex.split(line)[2:])[0]


@pytest.mark.parametrize(("command", "option"), CASES)
def test_every_front_end_gives_the_same_request(monkeypatch, repository, command, option):
    operands = ["a.c"] if command == "run" else ["a.c", "b.c"]
    others = {"name": "n", "seed": 0, **NEEDS.get(option.name, {})}
    start = [*operands, *(f"--{key}={value}" for key, value in others.items())]
    words, data = sample(option)
    others.pop(option.name, None)
    request = from_cli(command, [*start, *words])
    assert request != from_cli(command, start), "the option has no effect"

    for spelling in filter(None, (option.name, option.plural)):
        keys = {**others, spelling: data}
        assert from_api(monkeypatch, command, *operands, **keys) == request
        # A suite's comparisons always measure.
        if "suite" in option.front_ends and (command, option.name) != ("compare", "build_only"):
            task = from_suite(monkeypatch, repository, command, operands, keys)
            work = (
                (task.work, task.name)
                if command == "run"
                else changed(task.work, brief_names=False)
            )
            assert work == request == from_cli(command, shlex.split(task.command)[2:])

    if option.name in NOT_REPRODUCED:
        return
    assert option.stored or option.read_back, "the reproduce command would leave it out"
    if command == "run":
        assert reproduced(request[0]) == request[0]
    elif "run" not in option.commands or option.group == "answer":
        judging = {"criteria": request.criteria, "rules": request.output_rules}
        again = from_cli(command, [*operands, *option_words(command, **judging)])
        assert (again.criteria, again.output_rules) == tuple(judging.values())


@pytest.mark.parametrize(
    "line",
    [
        "a.c --backend gcc --compiler-flag=-O1 --env 'K=a b' --precision 1% -- -x 'y z'",
        "k.cl --global-size 8,8 --kernel-arg buffer:int:write:9 --readback-arg 0 --device 0",
        "--shell --prepare 'rm x' --metric 'r=(\\d+)' --higher-is-better --warmup 0 -- 'a | b'",
    ],
)
def test_the_command_in_a_report_gives_the_same_plan(line):
    plan = complete_plan(*from_cli("run", shlex.split(line)))
    assert complete_plan(reproduced(plan)) == plan


def test_defaults_are_not_reproduced():
    assert option_words("compare", criteria=Criteria(), rules=OutputRules()) == []


@pytest.mark.parametrize(("path", "text"), generated_files().items(), ids=["api", "reference"])
def test_what_is_generated_is_fresh(path, text):
    assert path.read_text() == text, "run `make generated`"


def test_the_table_and_the_commands_agree():
    for name in group.list_commands(None):
        declared = [it.flag for it in table.options_of(name) if "cli" in it.front_ends]
        parameters = group.get_command(None, name).params
        shown = [it.opts[0] for it in parameters if not getattr(it, "hidden", True)]
        assert (shown, len(set(declared))) == (declared, len(declared)), name
    assert {name for it in table.OPTIONS for name in it.commands} == set(group.list_commands(None))
    assert all(set(it.help_in) <= set(it.commands) for it in table.OPTIONS)


def test_choices_are_those_of_the_code_that_uses_them():
    assert table.EXPORT_FORMAT.type.choices == tuple(FORMATS)
    assert table.LAYOUT.type.choices == Layout.__args__
    assert table.PARALLELISM.type.choices == Parallelism.__args__


def test_each_field_of_a_message_is_a_value_or_an_option():
    names = {spelling for option in table.OPTIONS for spelling in option.spellings}
    calls = [
        (path, node)
        for path in (ROOT / "src").rglob("*.py")
        if "OptionError(" in (text := path.read_text())
        for node in ast.walk(ast.parse(text))
        if isinstance(node, ast.Call) and getattr(node.func, "id", "") == "OptionError"
    ]
    assert len(calls) > 10
    for path, call in calls:
        template = call.args[0]
        # Text that is put into the template could hold braces.
        assert not isinstance(template, ast.JoinedStr), f"{path}:{call.lineno}"
        if isinstance(template, ast.Constant):
            fields = {field for _, field, _, _ in string.Formatter().parse(template.value) if field}
            assert fields - {it.arg for it in call.keywords} <= names, f"{path}:{call.lineno}"


def test_an_error_keeps_its_options_and_leaves_the_users_text_alone():
    error = OptionError("{max_time} {text}", text="--repeat {seed}")
    error = pickle.loads(pickle.dumps(OptionError("first: {cause}", cause=error)))
    assert str(error) == "first: --max-time --repeat {seed}"
    assert error.spelled(str.upper) == "first: MAX_TIME --repeat {seed}"


def test_the_api_loads_no_click_and_its_names_stay_functions():
    script = """
import importlib, inspect, pkgutil, sys, csperf
csperf.run, csperf.compare, csperf.load
assert not {"click", "csperf.cli"} & set(sys.modules)
for module in pkgutil.iter_modules(csperf.__path__):
    assert module.name not in csperf.__all__, module.name
assert all(map(inspect.isfunction, (csperf.run, csperf.compare, csperf.load)))
assert "run" in dir(csperf)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_api_has_real_signatures():
    run, compare = (inspect.signature(it).parameters for it in (csperf.run, csperf.compare))
    assert (run["no_perf"].default, run["repeat"].annotation) == (False, int | None)
    assert ("vary" in compare, "vary" in run, "json" in run) == (True, False, False)
    assert all(it.kind is not it.VAR_KEYWORD for it in (*run.values(), *compare.values()))


@pytest.mark.parametrize(
    ("keywords", "line"),
    [
        ({"repeat": "1e1", "max_time": "2s", "device": 1}, "--repeat=10 --max-time=2 --device=1"),
        ({"repeat": 5.0, "timeout": [3], "cwd": Path("d")}, "--repeat=5 --timeout=3 --cwd=d"),
        ({"compiler_flags": "-O1", "env": ["A=1", "A=1"]}, "--compiler-flag=-O1 --env=A=1"),
        ({"metrics": {"n": "(.+)"}, "check_output": False}, "--metric=n=(.+) --no-check-output"),
        ({"no_check_output": True, "against": False, "shell": None}, "--no-check-output"),
        (
            {"vary": {"param.n": range(2)}, "global_size": "{n}"},
            "--vary=param.n=0,1 --global-size={n}",
        ),
        ({"vary": {"flags": "-O1,-O2"}}, "--vary=flags=-O1,-O2"),
        ({"backend": ("cpu", "gcc"), "prepare": "p"}, "--backend=cpu --backend=gcc --prepare=p"),
        ({"args": (Path("f"), 1)}, "-- f 1"),
    ],
)
def test_the_api_takes_values_of_other_types(monkeypatch, keywords, line):
    request = from_api(monkeypatch, "compare", Path("-a.c"), "b.c", seed=1, **keywords)
    assert request == from_cli("compare", ["./-a.c", "b.c", "--seed=1", *line.split()])


@pytest.mark.parametrize(
    ("keywords", "kind", "message"),
    [
        ({"repeat": 0}, UsageError, "Invalid value for `repeat`: '0' is too small"),
        ({"repeat": [1, 2]}, UsageError, "`repeat` is given twice"),
        ({"repeat": True}, UsageError, "`repeat` needs a value"),
        ({"env": ["A=1", "A=2"]}, UsageError, "`env` A is given twice"),
        ({"shell": "yes"}, UsageError, "`shell` does not take a value"),
        ({"trace": "all"}, UsageError, "'all' is not one of 'each', 'once', 'off'"),
        ({"higher_is_better": True}, UsageError, "`higher_is_better` applies to a `metrics`"),
        ({"metric": "rss", "metrics": ["cpu"]}, TypeError, "in two spellings"),
        ({"json": True}, TypeError, "has no option 'json'"),
        ({"vary": {}}, TypeError, "has no option 'vary'"),
        ({"args": "true"}, TypeError, "a list of words"),
    ],
)
def test_the_api_names_a_mistake_by_its_keyword(keywords, kind, message):
    with pytest.raises(kind) as raised:
        csperf.run("a.c", **keywords)
    assert message in str(raised.value)


def test_the_api_writes_the_files_that_the_commands_do(tmp_path):
    few = {"artifacts_dir": tmp_path, "warmup": 0, "no_perf": True}
    result = csperf.run(args=["true"], repeat=2, output=tmp_path / "r.json", **few)
    assert csperf.load(tmp_path / "r.json").summary.mean_ms == result.summary.mean_ms
    assert json.loads((result.folder / "run.json").read_text())["plan"]["counters"] is False
    csperf.compare("echo 1", "echo  1", repeat=2, markdown=tmp_path / "s.md", **few)
    assert "echo 1" in (tmp_path / "s.md").read_text()
    with pytest.raises(csperf.CsperfError):
        csperf.run(args=["cat", tmp_path / "r.json"], output=tmp_path / "r.json", **few)
    assert (tmp_path / "r.json").stat().st_size

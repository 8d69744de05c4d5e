"""hyperfine's flags, --ok-exit and --cleanup."""

import csv
import json
import shlex
import subprocess
from pathlib import Path

import pytest

import csperf as api
from csperf.cli.dispatch import dispatch
from csperf.cli.group import group
from csperf.model.errors import UsageError


@pytest.fixture(autouse=True)
def _in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def rewritten(line):
    return shlex.join(dispatch(group, shlex.split(line))[1])


@pytest.mark.parametrize(
    ("line", "ours"),
    [
        ("run -Nw3 -r 5 -n x true", "run --warmup=3 --repeat=5 --name=x true"),
        ("run --runs=5 --shell none true -- -r", "run --repeat=5 true -- -r"),
        (
            "run -r2 --compiler-flag -w --program-a -n a.c",
            "run --repeat=2 --compiler-flag=-w --program-arg=-n a.c",
        ),
        ("compare -n new a b", "compare --label=new --label= a b"),
        ("compare -S default --ignore-failure=1,2 a b", "compare --shell --ok-exit=1,2 a b"),
        (r"run -L n '1,a\,b' 'x {n}'", r"compare '--vary=param.n=1,a\,b' 'x {n}'"),
        ("compare -P n 1 3 x", "compare --vary=param.n=1,2,3 x"),
        ("compare -P n 0.3 0.7 -D 0.2 x", "compare --vary=param.n=0.3,0.5,0.7 x"),
        ("compare -P n -1 1 x", "compare --vary=param.n=-1,0,1 x"),
        ("run -L n 'a b' -n 'x{n}' 'x {n}'", "run '--name=xa b' 'x a b'"),
        ("compare -L n 1,2 -p a -p 'b {n}' x{n}", "compare x1 x2 --prepare=a '--prepare=b 2'"),
        ("compare -L token 'abcd1$,abcd2$' x", "compare '--vary=param.token=abcd1$,abcd2$' x"),
        ("tune -L n 1,2 -r 3 x", "tune --repeat=3 --vary=param.n=1,2 x"),
        (
            "compare -L f '-a -b,,1..3' -p 'p {f}' 'x {f}'",
            "compare 'x -a -b' 'x ' 'x 1..3' '--prepare=p -a -b' '--prepare=p ' '--prepare=p 1..3'",
        ),
    ],
)
def test_flags_are_rewritten(line, ours):
    assert rewritten(line) == ours


@pytest.mark.needs("hyperfine")
def test_several_names_go_to_the_variants_that_hyperfine_gives_them():
    words = shlex.split("-L a 1,2 -L b x,y 'true {a}{b}' 'true z{a}{b}'")
    subprocess.run(["hyperfine", "-Nr1", *words, "--export-json=h.json"], capture_output=True)
    theirs = [found["command"] for found in json.loads(Path("h.json").read_text())["results"]]
    ours = dispatch(group, ["compare", *words, *(f"-n{at}" for at in range(8))])[1]
    assert ours == ["compare", *theirs, *(f"--label={at}" for at in range(8))]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("run -i true", "--ok-exit"),
        ("compare a b --input f", "--stdin-file"),
        ("compare a b --output null", "logs/"),
        ("run -m 3 true", "--repeat"),
        ("run --shell=bash true", "bash -c"),
        ("run -N --shell true", "conflict"),
        ("compare -L n", "VAR VALUES"),
        ("compare -P n 0.1 0.5 x", "add -D"),
        ("compare -P n 3 1 x", "must rise"),
        ("compare -P n 1 nan x", "with numbers"),
        ("compare -D 2 a b", "add -P"),
        ("compare -L n 'a b,c' --setup 'make {n}' x", "--vary=param.n"),
        ("bisect a..b x -L n 1,2", "one thing"),
        ("compare -L token abcd1,abcd2 -n a -n b 'x {token}'", "holds a secret"),
        ("'sleep 1' 'sleep 2'", "begin with `csperf run`"),
        ("-w 3 true", "begin with `csperf run`"),
        ("run -r 2 --repeat 3 true", "twice"),
    ],
)
def test_the_error_gives_the_equivalent(line, advice):
    with pytest.raises(UsageError, match=advice):
        rewritten(line)


@pytest.mark.needs("hyperfine")
def test_the_exports_have_hyperfines_layouts(csperf):
    words = ["-N", "-w", "0", "-r", "6", "-L", "n", "1,2", "true {n}", "-c", "touch done{n}"]

    def exported(by):
        return [f"--export-{kind}={by}.{kind}" for kind in ("json", "csv", "markdown")]

    csperf("run", *words, *exported("ours"))
    assert Path("done1").exists()
    assert Path("done2").exists()
    subprocess.run(["hyperfine", *words, *exported("theirs")], check=True, capture_output=True)
    ours, theirs = (
        json.loads(Path(f"{by}.json").read_text())["results"] for by in ("ours", "theirs")
    )
    for one, other in zip(ours, theirs, strict=True):
        assert one.keys() >= other.keys()
        for key in ("command", "parameters", "exit_codes"):
            assert one[key] == other[key]
    rows = list(csv.DictReader(Path("ours.csv").read_text().splitlines()))
    assert ",".join(rows[0]) == Path("theirs.csv").read_text().splitlines()[0]
    assert [float(row["mean"]) for row in rows] == [found["mean"] for found in ours]
    table = Path("ours.markdown").read_text()
    assert table.startswith("| Command | Mean [")
    assert "| 1.00 |" in table
    assert "by host clock" in table


def test_commands_that_exit_differently_have_different_answers(csperf):
    both = "sh -c 'echo 7; exit 0'", "sh -c 'echo 7; exit 1'", "-r6", "-w0", "--ok-exit=1"
    done = csperf(
        "compare", *both, "--rtol=2", "--json", "--export-markdown=t.md", "--export-json=t.json"
    )
    whole = json.loads(done.stdout)
    assert whole["comparisons"][0]["output"]["detail"] == "exit code: 0 against 1"
    assert Path("t.md").read_text().count("|  |\n") == 2
    assert json.loads(Path("t.json").read_text())["results"][1]["exit_codes"] == [1] * 6
    csperf("verify", whole["folder"])
    folders = [Path(whole["folder"], variant["folder"]) for variant in whole["variants"]]
    csperf("diff", *folders, "--check-output", code=5)


def test_only_the_named_codes_are_accepted_and_cleanup_runs_once():
    few = {"warmup": 0, "repeat": 2, "ok_exit": [1, 2]}
    done = api.run("sh -c 'exit 2'", cleanup="echo >> count; false", **few)
    assert (done.summary.status, Path("count").read_text()) == ("ok", "\n")
    assert "cleanup_failed" in [warning.code for warning in done.summary.warnings]
    assert "add --ok-exit 3" in api.run("sh -c 'exit 3'", **few).summary.error.message
    assert api.run("sh -c 'kill -HUP $$'", **few).summary.status == "failed"


def test_a_tuning_drops_what_exits_differently():
    found = api.tune(
        "sh -c 'echo 7; exit {n}'", vary=["param.n=1,0"], ok_exit=1, warmup=0, repeat=1
    )
    assert [it.status for it in found.tuning.configurations] == ["ok", "wrong_answer"]


def test_a_metric_that_cannot_be_had_fails_before_any_launch():
    found = api.compare("touch a", "touch b", metrics=["instruction_count"], no_perf=True)
    assert found.exit_code == 1
    assert "Counters were turned off" in found.comparison.error.message
    assert not Path("a").exists()


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        ("no-such-tool", "not found on PATH"),
        ("ls|wc", "add --shell"),
        ("cat ~/no-such-file", "only a shell expands ~"),
        ("grep -c x /dev/null", "add --ok-exit 1"),
    ],
)
def test_a_failed_command_is_told_its_cause(command, advice):
    assert advice in api.run(command, warmup=0, repeat=1).summary.error.message


@pytest.mark.parametrize("command", ["cat", "grep -r . {}"])
def test_setups_that_write_one_input_are_refused(command, tmp_path, monkeypatch):
    for name in ("project", "data"):
        Path(name).mkdir()
    monkeypatch.chdir("project")
    data = tmp_path / "data"
    given = {"stdin_file": data / "x"} if command == "cat" else {}
    found = api.compare(
        command.format(data), vary=["param.n=1,2"], setup=f"seq {{n}} > {data}/x", **given
    )
    assert "overwrite each other" in found.comparison.error.message


def test_a_baseline_that_a_sweep_would_not_use_is_refused():
    with pytest.raises(api.CsperfError, match="to compare along it"):
        api.compare("true {n}", "true a{n}", vary=["param.n=1,2"], baseline="n=2")


def test_one_word_can_be_a_script():
    assert api.run("true;true", shell=True, warmup=0, repeat=1).summary.status == "ok"


def test_two_exports_cannot_share_a_file(csperf):
    done = csperf("run", "true", "--export-json=x", "--export-csv=./x", code=2)
    assert "one file" in done.stderr


def test_run_takes_one_command():
    with pytest.raises(api.CsperfError, match="csperf compare"):
        api.run("true 1", "true 2")

"""Timing ready commands."""

import datetime
import hashlib
import json
import os
import shutil
import subprocess

import pytest

from support.cli import ONCE, QUICK, counting, load


def test_exactly_the_warm_ups_and_trials_are_launched(csperf):
    done = csperf("run", *counting("true"))
    assert (csperf.directory / "count").read_text().count("\n") == 18
    assert len(done.summary["warmup_wall_time_ms"]) == 3
    assert len(done.summary["trial_wall_time_ms"]) == 15
    assert done.summary["proof"]["outcome"] == "not_applicable"


def test_each_launch_has_its_own_usage(csperf):
    done = csperf("run", *QUICK, "--timeout", "60", "--", "sleep", "0.07")
    for launch in done.run["launches"]:
        assert launch["wall_time_ms"] >= 70 > launch["user_time_ms"] + launch["system_time_ms"]
        assert launch["minor_faults"] > 0
        assert launch["voluntary_switches"] > 0
        assert (launch["exit_code"], launch["signal"]) == (0, None)


def test_output_goes_to_a_pipe_and_is_hashed(csperf):
    done = csperf("run", *QUICK, "--", "sh", "-c", "test -p /dev/stdout && echo pipe")
    (output,) = done.run["outputs"]
    assert output["sha256"] == hashlib.sha256(b"pipe\n").hexdigest()
    assert done.log == "pipe\n"


def test_the_environment_is_padded_by_a_seeded_length(csperf):
    def paddings(seed):
        done = csperf("run", "--seed", seed, "--", "sh", "-c", "echo ${#CSPERF_PADDING}")
        recorded = [launch["env_padding_bytes"] for launch in done.run["launches"]]
        assert list(map(int, done.log.split())) == list(dict.fromkeys(recorded))
        return recorded

    assert paddings("1") == paddings("1") != paddings("2")


def test_stdin_is_reopened_for_each_launch(csperf):
    csperf.write("in.txt", "one\ntwo\n")
    done = csperf("run", *QUICK, "--stdin-file", "in.txt", "--", "wc", "-l")
    assert done.log == "2\n"
    assert (done.folder / done.run["inputs"][0]["saved_as"]).read_text() == "one\ntwo\n"


def test_env_cwd_and_affinity_take_effect(csperf):
    csperf.write(
        "sub/show", "#!/bin/sh\necho $A ${PWD##*/}; grep Cpus_allowed_list /proc/$$/status", True
    )
    cpu = str(max(os.sched_getaffinity(0)))
    done = csperf(
        "run", *ONCE, "--env", "A=x=y", "--cwd", "sub", "--cpu-affinity", cpu, "--", "./show"
    )
    assert done.log.split() == ["x=y", "sub", "Cpus_allowed_list:", cpu]


def test_prepare_runs_before_every_launch(csperf):
    csperf("run", "--prepare", "touch ready", "--", "rm", "ready")
    done = csperf("run", "--prepare", "echo no >&2; exit 3", "--", "true", code=1)
    assert "--prepare exited with code 3" in done.stderr
    assert done.run["launches"] == []


@pytest.mark.parametrize(
    ("arguments", "printed"),
    [
        (["--shell", "--", "echo", "a b", "|", "tr", "a", "c"], "c b\n"),
        (["--shell", "--", "echo a && echo b"], "a\nb\n"),
        (["--", "sh", "-c", "echo a | tr a c"], "c\n"),
        (["--", "echo 'a | b'"], "a | b\n"),
        (["--", "echo", "$HOME", "*", "--", "--json"], "$HOME * -- --json\n"),
    ],
)
def test_a_shell_is_used_only_when_asked_for(csperf, arguments, printed):
    assert csperf("run", *ONCE, *arguments).log == printed


def test_precision_records_why_it_stopped(csperf):
    loose = csperf("run", "--precision", "90%", "--", "sleep", "0.01")
    assert loose.summary["stop_reason"] == "precision"
    tight = csperf("run", "--precision", "0.00001%", "--max-time", "0.3", "--", "sleep", "0.01")
    assert tight.summary["stop_reason"] == "max_time"
    assert "precision_not_reached" in tight.warnings


def test_auto_warm_up_leaves_slow_first_launches_out(csperf):
    done = csperf("run", "--warmup", "auto", *counting("[ $n -gt 9 ] || sleep 0.3"))
    assert len(done.summary["warmup_wall_time_ms"]) >= 9
    assert len(done.summary["trial_wall_time_ms"]) == 15


def test_a_time_near_the_launch_cost_is_flagged(csperf):
    # A busy spell can make the trials many times slower than the empty launches before them.
    assert any("near_launch_cost" in csperf("run", "--", "true").warnings for _ in range(5))


def test_a_busy_machine_is_flagged(csperf):
    loads = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(os.cpu_count())]
    try:
        assert "busy_machine" in csperf("run", *QUICK, "--", "sleep", "0.3").warnings
    finally:
        for process in loads:
            process.kill()
            process.wait()


def test_without_a_c_compiler_a_command_is_still_timed(csperf):
    done = csperf("run", *QUICK, "--", "sleep", "0.01", env=csperf.path_with("sleep"))
    assert done.run["method"]["launcher"] == "python"
    assert done.summary["min_ms"] >= 10
    assert done.summary["peak_rss_bytes"] is None
    assert "python_launcher" in done.warnings


def test_the_folder_holds_no_secret_and_no_absolute_reference(csperf):
    csperf.write("m.c", "int main(void) { return 0; }")
    options = ("--env", "API_TOKEN=hush-1", "--env", "SIZE=4")
    done = csperf("run", *ONCE, "m.c", *options, env={"OTHER": "hush-2", "OMP_NUM_THREADS": "3"})
    for file in filter(os.path.isfile, done.folder.rglob("*")):
        assert b"hush" not in file.read_bytes(), file
        assert bytes(csperf.directory) not in file.read_bytes(), file
    assert done.run["plan"]["env"] == {"API_TOKEN": None, "SIZE": "4"}
    assert done.run["environment"]["OMP_NUM_THREADS"] == "3"
    moved = shutil.move(done.folder, csperf.directory / "elsewhere")
    subprocess.run(["sha256sum", "--check", "--quiet", "SHA256SUMS"], cwd=moved, check=True)


@pytest.mark.parametrize("name", ["../../up", "-rf", "é" * 400, "a\nb\x1b[31m", "", "x-gpu"])
def test_any_name_is_stored_whole(csperf, name):
    done = csperf("run", *ONCE, f"--name={name}", "--", "true")
    assert done.summary["name"] == name
    assert not done.folder.name.endswith("-gpu")
    assert "\x1b" not in done.stdout


@pytest.mark.needs("git")
def test_the_commit_is_recorded(csperf):
    git = csperf.git
    git("init", "-q", "-b", "trunk")
    git("add", csperf.write("file", "1"))
    git("commit", "-qm", "first")
    csperf.write("file", "2")
    expected = {"commit": git("rev-parse", "HEAD"), "branch": "trunk", "dirty": True}
    state = csperf("run", *ONCE, "--", "true").run["git"]
    committed = datetime.datetime.fromisoformat(state.pop("committed_utc"))
    assert committed.timestamp() == int(git("log", "-1", "--format=%ct"))
    assert state == expected | {"parents": []}


def test_json_and_output_are_one_document_in_the_old_shape(csperf):
    done = csperf("run", *QUICK, "--json", "--output", "out/r.json", "--", "echo", "hi")
    result = load(csperf.directory / "out/r.json", "result")
    assert result == done.json
    assert (result["backend"], result["status"], result["run"]) == ("cpu", "executed", done.run)
    trials = result["execution"]["trial_results"]
    assert [trial["wall_time_ms"] for trial in trials] == done.summary["trial_wall_time_ms"]
    assert [(trial["stdout"], trial["returncode"]) for trial in trials] == [("hi", 0)] * 2
    assert result["metrics"]["execution_time_ms"] == done.summary["mean_ms"]
    assert result["pipeline"]["execution_backend"] == "cpu"


def test_a_failure_replaces_an_older_success_at_output(csperf):
    csperf("run", *ONCE, "--output", "r.json", "--", "true")
    csperf("run", *ONCE, "--output", "r.json", "--", "false", code=1)
    result = json.loads((csperf.directory / "r.json").read_text())
    assert (result["status"], result["execution"]["returncode"]) == ("failed", 1)
    assert result["metrics"] == {}

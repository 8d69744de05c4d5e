import os
import signal

import pytest

from support.cli import load, wait_until
from support.slurm import cluster
from support.suites import BRIEF, benchmark, launches, logging, members, statuses

pytestmark = pytest.mark.needs("slurm")
ON_SLURM = ("--executor", "slurm")
HELD = BRIEF + logging("a") + logging("b", "test -e hold && sleep 100; true") + logging("c")
IN_TURN = "[slurm]\nexclusive = true\n"


@pytest.fixture(scope="module")
def slurm(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("slurm")) as made:
        yield made


@pytest.fixture
def held(csperf, slurm):
    """A suite whose second task is running, and will for long."""
    csperf.write("hold", "")
    process = csperf.start(
        "suite", csperf.write("s.toml", IN_TURN + HELD), *ON_SLURM, env=slurm.env
    )
    try:
        wait_until(lambda: "b" in launches(csperf))
        (csperf.directory / "hold").unlink()
        yield process
    finally:
        process.kill()


def test_each_benchmark_is_one_task_of_an_array(csperf, slurm):
    csperf.write(
        "a b/a.c",
        '#include <stdio.h>\n#include <stdlib.h>\nint main() { puts(getenv("SLURM_JOB_ID")); }',
    )
    text = (
        f"{BRIEF}[slurm]\npartition = 'cards'\ngpus = 1\ntime_limit = '7m'\nexclusive = true\n"
        + benchmark(
            "race", sources=["a.c"], vary="{ flags = ['-O1', '-O2'] }", env="{ MY_TOKEN = 'hush' }"
        )
        + benchmark("fails", command=["false"])
        + logging("plain")
    )
    done = csperf("suite", csperf.write("a b/s.toml", text), *ON_SLURM, env=slurm.env, code=1)
    found = members(done.folder)
    assert statuses(done.folder) == {"race": "ok", "fails": "failed", "plain": "ok"}
    array = found["race"]["slurm_job"].removesuffix("_0")
    assert [member["slurm_job"] for member in found.values()] == [
        f"{array}_{at}" for at in range(3)
    ]
    assert found["race"]["comparisons"][0]["output_parity"] == "match"  # so both were in one job
    run = load(done.folder / found["plain"]["folder"] / "run.json")
    assert found["plain"]["node"] == run["machine"]["hostname"] == os.uname().nodename
    asked = slurm.ask("scontrol", "show", "job", f"{array}_1")
    assert all(
        part in asked
        for part in ("Partition=cards", "TimeLimit=00:07:00", "gpu:1", "OverSubscribe=NO")
    )
    assert not any(
        b"hush" in file.read_bytes() for file in done.folder.rglob("*") if file.is_file()
    )
    csperf("verify", done.folder)


def test_sbatch_variables_are_only_defaults(csperf, slurm):
    text = f"{BRIEF}[slurm]\ntime_limit = 7\n" + logging("a", "sleep 1") + logging("b")
    variables = {"JOB_NAME": "mine", "TIMELIMIT": "3", "PARTITION": "cards", "ARRAY_INX": "0"}
    env = slurm.env | {f"SBATCH_{name}": value for name, value in variables.items()}
    done = csperf("suite", csperf.write("s.toml", text), *ON_SLURM, env=env)
    assert statuses(done.folder) == {"a": "ok", "b": "ok"}
    asked = slurm.ask("scontrol", "show", "job", members(done.folder)["a"]["slurm_job"])
    assert all(part in asked for part in ("TimeLimit=00:07:00", "Partition=cards", "Name=csperf-"))
    assert "ignoring SBATCH_TIMELIMIT" in done.stderr
    assert "also follows SBATCH_PARTITION" in done.stderr


def test_a_suite_beyond_the_sites_array_size_is_split_and_keeps_max_parallel(csperf, slurm):
    text = f"{BRIEF}[slurm]\nmax_parallel = 1\n" + "".join(map(logging, "abcd"))
    done = csperf("suite", csperf.write("s.toml", text), *ON_SLURM, env=slurm.env)
    jobs = [member["slurm_job"].partition("_")[0] for member in members(done.folder).values()]
    assert jobs[0] == jobs[2] != jobs[3]
    assert launches(csperf) == [*"aabbccdd"]


@pytest.mark.parametrize(
    ("how", "status"), [((), "cancelled"), (("--full", "--signal=USR1"), "lost")]
)
def test_a_task_that_is_taken_away_is_reported_and_resumed(csperf, slurm, held, how, status):
    (job,) = slurm.running()
    slurm.ask("scancel", *how, job)
    done = csperf.finish(held, 1)
    assert statuses(done.folder) == {"a": "ok", "b": status, "c": "ok"}
    assert f"b: Slurm job {job} ended as" in done.stderr
    csperf("suite", "--resume", done.folder, *ON_SLURM, env=slurm.env)
    assert launches(csperf) == [*"aabccbb"]
    csperf("verify", done.folder)


def test_ctrl_c_cancels_the_jobs(csperf, slurm, held):
    held.send_signal(signal.SIGINT)
    done = csperf.finish(held, 130)
    assert slurm.ask("squeue", "-h") == ""
    assert statuses(done.folder) == {"a": "ok", "b": "cancelled", "c": "cancelled"}
    csperf("verify", done.folder)


def test_resuming_waits_for_the_jobs_of_a_csperf_that_was_killed(csperf, slurm, held):
    held.kill()
    (folder,) = csperf.finish(held, -9).folders
    resumed = csperf.start("suite", "--resume", folder, env=slurm.env)
    assert b"waiting for any Slurm job" in resumed.stderr.readline() + resumed.stderr.readline()
    slurm.ask("scancel", *slurm.running())
    csperf.finish(resumed, 0)
    assert launches(csperf) == [*"aabccbb"]


def test_a_refusal_is_passed_on(csperf, slurm):
    csperf.write("s.toml", "[slurm]\npartition = 'absent'\n" + HELD)
    done = csperf("suite", "s.toml", *ON_SLURM, env=slurm.env, code=1)
    assert "invalid partition" in done.stderr
    assert set(statuses(done.folder).values()) == {"pending"}
    assert (
        "login node" in csperf("suite", "s.toml", *ON_SLURM, env=csperf.path_with(), code=1).stderr
    )


# Its cost is N, or ten times that in an array's first task. N=3 runs the file `fate`, once.
TUNED = """
echo $1 >> launches
if [ $1 = 3 ] && mv fate met 2>/dev/null; then . ./met; fi
echo answer; echo cost=$(($1 * (${SLURM_ARRAY_TASK_ID:-1} ? 1 : 10)))
"""
SEARCH = ("tune", "sh tuned.sh {N}", "--vary=param.N=9,4,3,2,1", "--metric=cost=cost=(\\d+)")
SHORT = ("--warmup=0", "--repeat=1", "--max-rounds=12")


def tuning_meets(csperf, slurm, fate):
    csperf.write("tuned.sh", TUNED)
    csperf.write("fate", fate)
    settings = ("--slurm=partition=cards", "--slurm=exclusive=true")
    return csperf.start(*SEARCH, *SHORT, *ON_SLURM, *settings, env=slurm.env)


def tried(folder):
    return {one["axes"]["param.N"]: one for one in load(folder / "tuning.json")["configurations"]}


def test_a_search_is_spread_over_tasks_and_outlives_a_lost_one(csperf, slurm):
    lost = "scancel --full --signal=USR1 $SLURM_JOB_ID; sleep 100"
    done = csperf.finish(tuning_meets(csperf, slurm, lost), 0)
    found = tried(done.folder)
    assert {name: one["status"] for name, one in found.items()} == dict.fromkeys("94321", "ok")
    assert "submitting the rest again" in done.stderr
    assert len({one["slurm_job"] for one in found.values()}) >= 3
    # The best ran in the slow task, where it cost more than the default elsewhere.
    assert (found["1"]["median"], found["1"]["control_median"]) == (10, 90)
    best = load(done.folder / "tuning.json")["best"]
    assert (best["axes"], best["ratio"]) == ({"param.N": "1"}, pytest.approx(1 / 9))
    assert "Partition=cards" in slurm.ask("scontrol", "show", "job", found["1"]["slurm_job"])
    csperf("verify", done.folder)


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_search_that_is_stopped_keeps_what_its_tasks_finished(csperf, slurm, stop, code):
    process = tuning_meets(csperf, slurm, "until [ -e go ]; do sleep 0.05; done")
    try:
        wait_until((csperf.directory / "met").exists)
    finally:
        process.send_signal(stop)
    (folder,) = csperf.finish(process, code).folders
    if stop == signal.SIGINT:
        assert (slurm.ask("squeue", "-h"), list(tried(folder))) == ("", ["9", "1", "2"])
    csperf.write("go", "")
    csperf("tune", "--resume", folder, "--executor=local", env=slurm.env)
    found = tried(folder)
    on_slurm = [name for name, one in found.items() if one["slurm_job"]]
    assert sorted(on_slurm) == sorted("912" if stop == signal.SIGINT else "94321")
    assert [one["status"] for one in found.values()] == ["ok"] * 5
    assert all(one["control_median"] for one in found.values())

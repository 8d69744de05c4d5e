"""`csperf tune` from end to end. Most objectives are printed numbers, so no test waits on noise."""

import signal

import pytest

import csperf as api

from support.cli import Csperf, load, wait_until

SHORT = ("--warmup", "0", "--repeat", "2", "--max-rounds", "12")
COST = ("--metric", r"cost=cost (\d+)")
# Its cost is its first argument. The cheapest ones go wrong, each in its own way.
SCRIPT = """\
echo $1 >> launches
n=$(grep -c -x $1 launches)
answer=42
case $1 in
  1) answer=41;;
  2) kill -SEGV $$;;
  3) sleep 60;;
  4) [ $n -gt 2 ] && answer=41;;
  77) [ -e hold ] && touch held && sleep 60;;
esac
echo "answer $answer"
echo "cost $(($1 + 0))"
"""
KERNEL = """\
__kernel void twice(__global const float *in, __global float *out) {
    int i = get_global_id(0);
#if MODE == 1
    if (i) out[i] = 2 * in[i];
#elif MODE == 2
    nonsense
#elif MODE == 3
    out[i + (1L << 40)] = 1;
#else
    out[i] = in[i] + in[i];
#endif
}
"""


def script(csperf, values):
    csperf.write("work.sh", SCRIPT)
    return ("tune", "sh work.sh {N}", "--vary", f"param.N={values}", *SHORT, *COST)


def statuses(tuning):
    return {" ".join(one["axes"].values()): one["status"] for one in tuning["configurations"]}


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    csperf = Csperf(tmp_path_factory.mktemp("tune"))
    done = csperf(*script(csperf, "40,1,2,3,4,5,05,900"), "--timeout", "0.5", "--json")
    return csperf, done, load(done.folder / "tuning.json")


def test_each_failure_gets_its_status_and_the_search_goes_on(mixed):
    assert statuses(mixed[2]) == {
        "1": "wrong_answer",
        "2": "failed",
        "3": "timeout",
        "4": "wrong_answer",  # only in the race
        **dict.fromkeys(("40", "5", "05", "900"), "ok"),
    }


def test_the_gain_is_from_fresh_rounds_and_names_its_ties(mixed):
    csperf, done, tuning = mixed
    best, (tie,) = done.json["best"], tuning["ties"]
    assert {best["axes"]["param.N"], tie["axes"]["param.N"]} == {"5", "05"}
    assert (best["verdict"], best["output_parity"]) == ("faster", "match")
    assert best["ratio"] == pytest.approx(5 / 40)
    confirmation = load(done.folder / tuning["confirmation"] / "comparison.json")
    assert [one["axes"] for one in confirmation["variants"]] == [{"param.N": "40"}, best["axes"]]
    csperf("verify", done.folder)


def test_a_clearly_slow_configuration_is_launched_once(mixed):
    assert (mixed[0].directory / "launches").read_text().split().count("900") == 1


def test_a_default_that_fails_stops_the_search_unless_there_is_a_reference(csperf):
    done = csperf(*script(csperf, "2,5,6"), "--json", code=1)
    assert statuses(done.json) == {"2": "failed"}
    assert "choose another with --default" in done.stderr
    csperf.write("right", "answer 42\ncost 0\n")
    tuning = csperf(*script(csperf, "1,5,60"), "--expect", "right", "--json").json
    assert statuses(tuning) == {"1": "wrong_answer", "5": "ok", "60": "ok"}
    assert (tuning["best"]["axes"], tuning["best"]["ratio"]) == ({"param.N": "5"}, None)


def test_with_nothing_to_check_the_result_says_so_first(csperf):
    tuning = csperf(
        *("tune", "echo cost {N}", "--vary", "param.N=7..9", "--default", "N=9", "--json"),
        *(*SHORT, *COST, "--higher-is-better"),
    ).json
    assert tuning["statement"].startswith("No answer was checked")
    assert "Nothing beats the default" in tuning["statement"]
    assert tuning["best"]["axes"] == {"param.N": "9"}


def test_an_answer_that_must_be_checked_and_cannot_be_is_not_called_wrong(tmp_path):
    result = api.tune("true", vary={"env.A": [1, 2]}, check_output=True, artifacts_dir=tmp_path)
    (default,) = result.tuning.configurations
    assert (result.exit_code, default.status, default.error.code) == (
        5,
        "failed",
        "unchecked_answer",
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_search_is_resumed_unless_it_has_changed(csperf, stop):
    hold = csperf.directory / csperf.write("hold", "")
    process = csperf.start(*script(csperf, "40,77,30"), "--threshold", "50%", "--json")
    wait_until((csperf.directory / "held").exists)
    process.send_signal(stop)
    done = csperf.finish(process, 130 if stop == signal.SIGINT else -stop)
    (folder,) = done.folders
    hold.unlink()
    if stop == signal.SIGINT:
        assert (done.json["best"], statuses(done.json)["40"]) == (None, "ok")
        refused = csperf("tune", "--resume", folder, "--vary", "param.N=1,2", code=2)
        assert "--vary is not as the search began" in refused.stderr
        csperf.write("work.sh", f"{SCRIPT}#")
        assert "have changed" in csperf("tune", "--resume", folder, code=2).stderr
        csperf.write("work.sh", SCRIPT)
    tuning = csperf("tune", "--resume", folder, "--threshold", "1%", "--json").json
    assert sorted(one["axes"]["param.N"] for one in tuning["configurations"]) == ["30", "40", "77"]
    assert tuning["best"]["axes"] == {"param.N": "30"}


@pytest.mark.needs("pocl")
def test_a_kernel_search_outlives_a_driver_crash(csperf):
    csperf.write("twice.cl", KERNEL)
    tuning = csperf(
        *("tune", "twice.cl", "--vary", "define.MODE=0..4", *SHORT, "--json"),
        *(
            "--kernel-arg",
            "buffer:float:read:1024:3",
            "--kernel-arg",
            "buffer:float:write:1024",
        ),
    ).json
    assert statuses(tuning) == {
        "0": "ok",
        "1": "wrong_answer",
        "2": "build_failed",
        "3": "failed",
        "4": "ok",
    }
    assert (tuning["objective"]["name"], tuning["answers"]["against"]) == ("device_time", "default")
    assert tuning["statement"].startswith("The answer check is weak: each input is one constant")


def test_build_only_launches_nothing(csperf):
    csperf.write("a.c", '#include <stdio.h>\nint main(void) { fopen("ran", "w"); return N; }\n')
    tuning = csperf("tune", "a.c", "--vary", "define.N=(,0", "--build-only", "--json").json
    assert statuses(tuning) == {"(": "build_failed", "0": "built"}
    assert not (csperf.directory / "ran").exists()


def test_the_api_tunes_a_function_and_refuses_its_wrong_answer(tmp_path):
    def total(values, step):
        return sum(values[::step])

    def make_args():
        import random

        return ([random.randrange(100) for _ in range(50)],)

    result = api.tune(
        total, make_args=make_args, vary={"param.step": [1, 2]}, repeat=2, artifacts_dir=tmp_path
    )
    assert [one.status for one in result.tuning.configurations] == ["ok", "wrong_answer"]
    assert result.tuning.best.axes == {"param.step": "1"}
    assert api.load(result.folder).tuning.statement == result.tuning.statement


def test_a_secret_on_an_axis_is_used_and_never_stored(csperf):
    secrets = ("hunter2-aaaa-1111", "hunter2-bbbb-22222")
    csperf.write("work.sh", 'echo "answer 42"; echo "cost ${#API_TOKEN}"')
    axis = ("--vary", f"env.API_TOKEN={','.join(secrets)}")
    done = csperf("tune", "sh work.sh", *axis, *SHORT, *COST, "--json")
    assert [one["median"] for one in done.json["configurations"]] == [17, 18]
    stored = b"".join(file.read_bytes() for file in done.folder.rglob("*") if file.is_file())
    assert "hunter2" not in f"{stored}{done.stdout}{done.stderr}"

import csv
import json
import math
import shutil
import signal
import subprocess

import pytest

import csperf as api

from support.cli import COMMAND, load, wait_until
from support.suites import BRIEF, benchmark, launches, logging, members, statuses

# The program prints its own "time", so that the ratios are exact.
SCORED = "[defaults]\nwarmup = 0\nmetric = 'score=([0-9.]+)'\ncheck-output = false\n"
HOLD = "test -e hold && sleep 60; true"


def scored(name, *scores):
    return benchmark(name, command=["echo", "{s}"], vary=f"{{ param.s = {list(scores)} }}")


def changed(name, *scores, **keys):
    """The labels make it one change in every benchmark, so that their ratios share a mean."""
    return benchmark(name, variants=[f"echo {it}" for it in scores], label=["old", "new"], **keys)


def suite(csperf, text, *options, code=0):
    return csperf("suite", csperf.write("s.toml", text), *options, code=code)


def test_paths_follow_the_file_and_a_failure_stops_nothing(csperf):
    csperf.write(
        "in/main.c", '#include "n.h"\nint twice(int);\nint main() { return twice(N) - 4; }'
    )
    csperf.write("in/n.h", "#define N 2")
    csperf.write("in/util.c", "int twice(int n) { return 2 * n; }")
    csperf.write("in/data", "from the file")
    text = (
        f"{BRIEF}compiler_flags = ['-O1']\nenv = {{ A = 1, B = 2 }}\n"
        + benchmark("absent", sources=["absent.c"])
        + benchmark("built", sources=["main.c", "util.c"], repeat=3)
        + benchmark("exits", command=["false"])
        + benchmark("reads", command=["sh", "-c", "cat data; echo $A$B"], env="{ B = 3 }")
    )
    done = csperf("suite", csperf.write("in/s.toml", text), "--json", code=1)
    found = members(done.folder)
    assert statuses(done.folder) == {
        "absent": "failed",
        "built": "ok",
        "exits": "failed",
        "reads": "ok",
    }
    assert done.json["members"] == list(found.values())
    assert all(f"error: {name}: " in done.stderr for name in ("absent", "exits"))
    built = load(done.folder / found["built"]["folder"] / "run.json")
    assert (built["plan"]["compiler_flags"], len(built["launches"])) == (["-O1"], 3)
    assert (
        done.folder / found["reads"]["folder"] / "logs/stdout.log"
    ).read_text() == "from the file13\n"
    assert str(csperf.directory) not in (done.folder / "suite.json").read_text()
    csperf("verify", shutil.move(done.folder, csperf.directory / "moved"))


def test_verdicts_the_geometric_mean_and_the_gate(csperf):
    text = SCORED + changed("up", 1, 8) + changed("down", 4, 2) + changed("flat", 5, 5.001)
    done = suite(csperf, text, "--fail-above", "5%", "--markdown", "out.md", code=3)
    document, found = load(done.folder / "suite.json"), members(done.folder)
    assert [m["comparisons"][0]["verdict"] for m in found.values()] == ["slower", "faster", "same"]
    (mean,) = document["geomeans"]
    assert [mean["ratio"], *mean["ratio_ci"]] == pytest.approx([math.cbrt(8 * 0.5 * 1.0002)] * 3)
    assert all(
        part in done.text for part in ("1.588 (1.588 - 1.588), slower", "over the limit in up")
    )
    assert "| up | old | new |" in (csperf.directory / "out.md").read_text()
    each = load(done.folder / found["up"]["folder"] / "comparison.json")["criteria"]["confidence"]
    assert (document["confidence"], each) == (0.95, pytest.approx(1 - 0.05 / 3))
    assert (
        csperf("profile", done.folder).stdout.split("folder")[0] == done.stdout.split("folder")[0]
    )
    assert (api.load(done.folder).exit_code, len(api.load(done.folder).summaries)) == (3, 6)
    suite(csperf, text, "--fail-above", "5%", "--filter", "^d", "--filter", "flat")


def test_a_wrong_answer_is_left_out_of_the_mean_and_outranks_a_regression(csperf):
    wrong = changed("wrong", "1 a", "1 b", check_output=True)
    done = suite(csperf, SCORED + changed("up", 1, 2) + wrong, "--fail-above", "5%", code=5)
    (mean,) = load(done.folder / "suite.json")["geomeans"]
    assert (mean["ratio"], mean["count"], mean["left_out"]) == (pytest.approx(2), 1, 1)
    assert statuses(done.folder) == {"up": "ok", "wrong": "invalid"}


def test_against_sets_each_tree_up_once(csperf):
    csperf.git("init", "-q")
    csperf.write("score.txt", "10")
    setup = f"setup = 'cp score.txt made; echo >> {csperf.directory}/setups'\n"
    text = (
        SCORED
        + setup
        + benchmark("a", command=["cat", "made"])
        + benchmark("b", command=["cat", "made"])
    )
    csperf.git("add", "."), csperf.git("commit", "-qm", "first")
    csperf.write("score.txt", "20")
    done = suite(csperf, text, "--against", "HEAD", "--fail-above", "50%", code=3)
    assert load(done.folder / "suite.json")["geomeans"][0]["ratio"] == pytest.approx(2)
    (pair,) = members(done.folder)["a"]["comparisons"]
    assert (pair["baseline"], pair["candidate"]) == ("HEAD", "working tree")
    assert "1/2 a: slower" in done.stderr
    assert (csperf.directory / "setups").read_text() == "\n\n"
    assert not (csperf.directory / "made").exists()
    assert "names no commit" in suite(csperf, text, "--against", "absent", code=1).stderr


def test_one_set_up_in_the_working_tree_cannot_undo_another(csperf):
    text = BRIEF + "".join(
        benchmark(n, command=["grep", n, "made"], setup=f"echo {n} > made") for n in "ab"
    )
    assert set(statuses(suite(csperf, text).folder).values()) == {"ok"}


def test_planning_runs_nothing_and_shows_commands_that_work(csperf):
    text = (
        BRIEF + logging("a", env='{ MY_TOKEN = "hush" }') + logging("b", vary="{ env.N = [1, 2] }")
    )
    done = suite(csperf, text, "--plan-only")
    assert (launches(csperf), set(statuses(done.folder).values())) == ([], {"planned"})
    assert "hush" not in done.stdout + (done.folder / "suite.json").read_text()
    for line in (line for line in done.stdout.splitlines() if line.startswith("csperf ")):
        supplied = f"export MY_TOKEN=hush; {COMMAND}{line[6:]}"
        subprocess.run(supplied, shell=True, cwd=csperf.directory, check=True)
    assert launches(csperf) == [*"aabbbb"]
    assert (
        "absent.c"
        in suite(csperf, benchmark("a", sources=["absent.c"]), "--plan-only", code=1).stderr
    )


def test_fingerprints_are_those_of_csperf_0_3_so_that_its_suites_can_be_resumed(csperf):
    text = benchmark("a", command=["true"], env='{ API_TOKEN = "hush", N = "1" }')
    text += benchmark("b", command=["true"], rtol=0.5, vary="{ env.N = [1, 2] }")
    roster = suite(csperf, text, "--plan-only", "--json").json["roster"]
    assert [fingerprint[:12] for fingerprint in roster.values()] == ["bbf98ae6242f", "a86b5fc84f33"]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT], ids=lambda s: s.name)
def test_resuming_measures_only_what_is_unfinished(csperf, number):
    text = BRIEF + logging("a") + logging("b", HOLD) + logging("c")
    csperf.write("hold", "")
    process = csperf.start("suite", csperf.write("s.toml", text))
    wait_until(lambda: "b" in launches(csperf))
    (folder,) = csperf.directory.glob("artifacts/*")
    assert "still measuring" in csperf("suite", "--resume", folder, code=1).stderr
    process.send_signal(number)
    csperf.finish(process, 130 if number == signal.SIGINT else -9)
    assert "1 ok" in csperf("profile", folder).text
    (csperf.directory / "hold").unlink()

    csperf.write("s.toml", text.replace("echo a", "echo x"))
    assert "'a' has changed" in csperf("suite", "--resume", folder, code=2).stderr
    csperf.write("s.toml", text + "repeat = 3\n")
    for arguments in ((), ("s.toml",)):
        csperf("suite", *arguments, "--resume", folder)
        assert (launches(csperf), statuses(folder)) == ([*"aabbbccc"], dict.fromkeys("abc", "ok"))
        csperf("verify", folder)
    assert len(list(folder.glob("unfinished/b-*"))) == 1


def test_shards_merge_into_the_whole(csperf):
    text = SCORED + changed("a", 1, 2) + changed("b", 1, 4) + changed("c", 1, 8)
    first, second = (suite(csperf, text, "--shard", shard).folder for shard in ("1/2", "2/2"))
    assert (list(members(first)), list(members(second))) == (["a", "c"], ["b"])
    whole = csperf("suite", "--merge", second, first).folder
    assert list(members(whole)) == [*"abc"]
    assert load(whole / "suite.json")["geomeans"][0]["ratio"] == pytest.approx(4)
    each = load(whole / members(whole)["b"]["folder"] / "comparison.json")["criteria"]["confidence"]
    assert each == pytest.approx(1 - 0.05 / 3)
    csperf("verify", whole)

    partial = csperf("suite", "--merge", first, code=1).folder
    assert statuses(partial) == {"a": "ok", "b": "pending", "c": "ok"}
    csperf("suite", "--resume", partial)
    assert "each shard once" in csperf("suite", "--merge", first, first, code=2).stderr
    other = suite(csperf, text, "--shard", "4/4", "--fail-above", "1%").folder
    assert "run alike" in csperf("suite", "--merge", first, other, code=2).stderr
    next(second.rglob("machine.txt")).write_text("damaged")
    assert "machine.txt" in csperf("suite", "--merge", first, second, code=1).stderr


def test_export_diff_and_verify_take_suites(csperf):
    rest = benchmark("plain", command=["echo", "1"]) + benchmark("b", command=["echo", "2"])
    before = suite(csperf, SCORED + scored("a", 1, 2) + rest).folder
    after = suite(csperf, SCORED + scored("a", 1, 2) + rest.replace('"1"', '"81"')).folder
    rows = list(csv.DictReader(csperf("export", before, "--format", "csv").stdout.splitlines()))
    assert [(row["name"], row["verdict"]) for row in rows if row["verdict"]] == [
        ("a: s=2", "slower")
    ]
    names = ["a: s=1", "a: s=2", "plain", "b"]
    assert list(csperf("export", before, "--format", "bencher").json) == names
    assert "Geomean" in csperf("export", before, "--format", "markdown").stdout
    found = csperf("diff", before, after, "--metric", "score", "--json").json
    assert [pair["ratio"] for pair in found["comparisons"]] == pytest.approx([1, 1, 81, 1])
    assert found["geomeans"][0]["ratio"] == pytest.approx(3)
    assert [list(it.values())[1:] for it in found["differences"]] == [
        ["plain: arguments", "echo 1", "echo 81"]
    ]
    assert found["settle_with"].count("/plain-cpu-") == 2

    document = json.loads((before / "suite.json").read_text())
    document["geomeans"][0]["ratio"] = 0.5
    document["members"][1]["median_ms"] = 0.001
    (before / "suite.json").write_text(json.dumps(document))
    fields = {fault["field"] for fault in csperf("verify", before, "--json", code=1).json["faults"]}
    assert {"geomeans[0].ratio", "members[1].median_ms"} <= fields


@pytest.mark.parametrize(
    ("options", "part"),
    [
        (("--shard", "0/2"), "counting from 1"),
        (("--filter", "z"), "matches no benchmark"),
        (("--filter", "*"), "no regular expression"),
        (("--fail-above", "5%"), "nothing to gate"),
        (("--merge", "--jobs", "2"), "leave out --jobs"),
        (("--plan-only", "--no-cache"), "leave out --no-cache"),
        (("other.toml",), "give one suite file"),
    ],
)
def test_wrong_usage_leaves_nothing(csperf, options, part):
    done = suite(csperf, logging("a"), *options, code=2)
    assert part in done.stderr
    assert (done.folders, launches(csperf)) == ([], [])

"""Finished trials can be read after a kill or a failed write, and start-up can be interrupted."""

import csv
import json
import re
import shutil
import signal
from pathlib import Path

import pytest

from support import ROOT
from support.cli import ONCE, counting, load, read_pids
from support.suites import benchmark

ROUNDS = ("--warmup", "0", "--repeat", "8")


def stalling(at):
    """Launches that take about a millisecond, then one that waits while `hold` is there."""
    return counting(
        f"echo $n; [ $n != {at} -o ! -e hold ] || {{ echo $$ > pids; exec sleep 300; }}"
    )


def killed(csperf, *arguments):
    hold = csperf.directory / csperf.write("hold", "")
    process = csperf.start(*arguments)
    read_pids(csperf.directory / "pids")
    process.kill()
    hold.unlink()
    (folder,) = csperf.finish(process, -signal.SIGKILL).folders
    return folder


def with_audit_hook(csperf, expression, number):
    """An environment in which the expression sees each audit event, and may call `kill`."""
    csperf.write(
        "site/sitecustomize.py",
        f"import os, sys\nkill = lambda: os.kill(os.getpid(), {number:d})\n"
        f"sys.addaudithook(lambda event, arguments: {expression})",
    )
    return {"PYTHONPATH": "site"}


def trials(csperf, folder):
    """The status and the count of each run, as they are exported."""
    rows = csv.DictReader(csperf("export", folder, "--format", "csv").stdout.splitlines())
    return [(row["status"], int(row["trials"])) for row in rows if row["metric"] == "host_time"]


def test_a_killed_run_is_read_with_every_finished_launch(csperf):
    folder = killed(csperf, "run", "--warmup", "2", *stalling(10))
    assert trials(csperf, folder) == [("interrupted", 7)]
    done = csperf("profile", folder)
    assert ("7 trials after 2 warm-ups" in done.text, "was killed" in done.stderr) == (True, True)
    assert csperf("verify", folder).stdout.startswith("interrupted: ")
    assert csperf("verify", folder, "--json").json["interrupted"]
    csperf("visualize", folder)
    again = csperf("rerun", folder)
    assert len(again.summary["trial_wall_time_ms"]) == 15
    assert csperf("diff", folder, again.folder, "--json").json["variants"][0]["medians"]
    csperf("compare", folder, again.folder, *ROUNDS, "--no-check-output")


def test_a_journal_cut_short_loses_its_last_line_and_a_damaged_one_is_refused(csperf):
    folder = killed(csperf, "run", "--warmup", "0", *stalling(5))
    journal, log = folder / "launches.partial.jsonl", folder / "logs/stdout.log"
    journal.write_bytes(journal.read_bytes()[:-9])
    assert trials(csperf, folder) == [("interrupted", 3)]
    log.write_text(log.read_text().replace("2", "7"))
    assert "outputs[1].sha256" in csperf("verify", folder, code=1).stderr
    journal.write_bytes(journal.read_bytes().replace(b'"stdout":0', b'"stdout":99'))
    assert "damaged" in csperf("profile", folder, code=1).stderr
    journal.write_bytes(b"{\n" + journal.read_bytes())
    assert "damaged in line 1" in csperf("verify", folder, code=1).stderr


def test_a_journal_of_launches_alone_is_read_and_not_measured_again(csperf):
    folder = killed(csperf, "run", "--warmup", "0", *stalling(5))
    (folder / "run.partial.jsonl").unlink()
    assert trials(csperf, folder) == [("interrupted", 4)]
    assert "measure the original" in csperf("rerun", folder, code=1).stderr


@pytest.mark.needs("pocl")
def test_a_killed_kernel_run_keeps_its_proof_and_its_sources(csperf):
    shutil.copy(ROOT / "examples/opencl/vector_add.cl", csperf.directory / "k.cl")
    folder = killed(csperf, "run", "k.cl", "--warmup", "0", "--prepare", stalling(4)[-1])
    (csperf.directory / "k.cl").unlink()
    assert trials(csperf, folder) == [("interrupted", 3)]
    assert "a CPU device" in csperf("profile", folder).text
    csperf("verify", folder)
    assert csperf("rerun", folder, "--repeat", "1").summary["proof"]["outcome"] == "cpu_device"


def test_a_killed_comparison_has_its_trials_and_no_verdict(csperf):
    folder = killed(csperf, "compare", *ROUNDS, "--vary=env.N=1,2", *stalling(15))
    assert trials(csperf, folder) == [("interrupted", 7)] * 2
    (pair,) = csperf("profile", folder, "--json").json["comparisons"]
    assert (pair["verdict"], pair["ratio"], pair["rounds"]) == ("invalid", None, 7)
    assert csperf("verify", folder).stdout.startswith("interrupted: ")
    csperf("visualize", folder)
    assert "csperf compare artifacts/" in csperf("rerun", folder, code=1).stderr
    shutil.rmtree(next(folder.glob("N_2-*")))
    assert "N=2" in csperf("verify", folder, code=1).stderr


def test_a_comparison_killed_while_it_is_saved_presents_no_variant_as_good(csperf):
    hook = "event == 'os.rename' and str(arguments[1]).endswith('comparison.json') and kill()"
    site = with_audit_hook(csperf, hook, signal.SIGKILL)
    (folder,) = csperf("compare", *ROUNDS, "true", "true x", env=site, code=-signal.SIGKILL).folders
    assert trials(csperf, folder) == [("invalid", 8)] * 2
    csperf("export", folder, "--format", "bencher", code=1)


@pytest.mark.parametrize("keys", [{}, {"vary": "{ env.N = [1, 2] }"}], ids=["run", "comparison"])
def test_a_killed_suite_has_the_trials_of_the_benchmark_that_was_under_way(csperf, keys):
    text = "[defaults]\nwarmup = 0\nrepeat = 6\n" + benchmark("a", command=["true"])
    text += benchmark("b", command=stalling(5)[1:], **keys) + benchmark("c", command=["true"])
    folder = killed(csperf, "suite", csperf.write("s.toml", text))
    cut_short = [("interrupted", 2)] * 2 if keys else [("interrupted", 4)]
    assert trials(csperf, folder) == [("ok", 6), *cut_short]
    assert "1 ok, 1 interrupted, 1 pending" in csperf("profile", folder).text
    assert csperf("verify", folder).stdout.startswith("interrupted: ")
    csperf("visualize", folder)
    next(folder.glob("a-*/machine.txt")).write_text("changed")
    assert "machine.txt" in csperf("verify", folder, code=1).stderr


def on_a_small_disk(csperf, *arguments, temporary):
    """The 5th launch fills the disk. What is on it at the end is copied to `kept`."""
    for name in ("small", "temporary"):
        (csperf.directory / name).mkdir()
    script = 'mount -t tmpfs -o size=512k none small && "$@"; r=$?; cp -r small kept; exit $r'
    return csperf(
        *arguments,
        prefix=("unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"),
        env={"TMPDIR": csperf.directory / temporary},
        code=1,
    )


FILLING = counting("[ $n != 5 ] || cat /dev/zero > small/filler 2> /dev/null || true")
COMPARE = ("compare", *ROUNDS, "--vary=env.N=1,2", "--artifacts-dir=small", "--json", *FILLING)


@pytest.mark.needs("mounts")
def test_a_comparison_is_rescued_whole_from_a_full_disk(csperf):
    done = on_a_small_disk(csperf, *COMPARE, temporary="temporary")
    folder = Path(done.json["folder"])
    assert f"is at {folder}," in done.stderr
    assert trials(csperf, folder) == [("ok", 8)] * 2
    assert csperf("verify", folder).stdout.startswith("ok: ")
    assert not list(csperf.directory.glob("kept/*compare*"))


@pytest.mark.needs("mounts")
def test_a_comparison_that_fits_nowhere_has_no_verdict_and_names_its_journal(csperf):
    done = on_a_small_disk(csperf, *COMPARE, temporary="small")
    assert [(p["verdict"], p["ratio"]) for p in done.json["comparisons"]] == [("invalid", None)]
    (folder,) = csperf.directory.glob("kept/*compare*")
    assert f"are in small/{folder.name}," in done.stderr
    assert not (folder / "comparison.json").exists()
    assert all(count >= 2 for _, count in trials(csperf, folder))


@pytest.mark.needs("mounts")
def test_a_suite_on_a_full_disk_says_where_its_last_benchmark_went(csperf):
    file = csperf.write("s.toml", benchmark("a", command=FILLING[1:]))
    done = on_a_small_disk(csperf, "suite", file, "--artifacts-dir=small", temporary="temporary")
    assert trials(csperf, re.search(r"is at (\S+),", done.stderr)[1]) == [("ok", 15)]


def test_trials_are_rescued_from_a_place_that_the_program_destroys(csperf):
    destroying = counting("[ $n != 5 ] || { rm -r gone; touch gone; }")
    done = csperf(
        *("compare", *ROUNDS, "--vary=env.N=1,2", "--artifacts-dir=gone", "--json", *destroying),
        env={"TMPDIR": csperf.directory},
        code=1,
    )
    assert trials(csperf, done.json["folder"]) == [("ok", 8)] * 2


def test_a_stored_verdict_whose_samples_are_elsewhere_is_not_shown(csperf):
    folder = csperf("compare", *ROUNDS, "true", "sleep 0.02").folder
    stored = load(folder / "comparison.json")
    stored["variants"][1]["folder"] = None
    (folder / "comparison.json").write_text(json.dumps(stored))
    text = csperf("profile", folder).text
    assert ("slower" in text, "samples could not be stored" in text) == (False, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda s: s.name)
@pytest.mark.parametrize("module", ["click", "msgspec", "csperf.workflows.run.running"])
def test_a_signal_during_start_up_gives_its_exit_code_and_no_traceback(csperf, module, number):
    through_click = ["--output=r.json"] if module == "click" else []  # a plain run goes without
    hook = f"event == 'import' and arguments[0] == {module!r} and kill()"
    site = with_audit_hook(csperf, hook, number)
    done = csperf("run", "--json", *through_click, "--", "true", env=site, code=128 + number)
    assert done.json["error"]["code"] == "interrupted"


@pytest.mark.needs("mounts", "pocl")
def test_opencl_works_with_a_read_only_home_or_names_the_cause(csperf):
    home = csperf.directory / "home"
    home.mkdir()
    script = 'mount -t tmpfs -o ro none home && exec env -u XDG_CACHE_HOME "$@"'
    prefix = ("unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh")
    kernel = ("run", *ONCE, ROOT / "examples/opencl/vector_add.cl")
    done = csperf(*kernel, prefix=(*prefix, "-u", "POCL_CACHE_DIR"), env={"HOME": home})
    assert (done.summary["status"], "temporary_cache" in done.warnings) == ("ok", True)
    done = csperf(*kernel, prefix=prefix, env={"POCL_CACHE_DIR": home / "pocl"}, code=1)
    assert f"cannot write to {home}/pocl" in done.stderr

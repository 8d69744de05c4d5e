"""The commands that read a tuning, on a stored one of blocks.c."""

import csv
import json
import shlex
import shutil

import pytest

from csperf.model.errors import StorageError, UsageError
from csperf.report.exports import FORMATS, require_exportable
from csperf.store.checksums import write_checksums
from csperf.workflows.diff.matching import matched
from csperf.workflows.saved.loading import load
from csperf.workflows.saved.rerun import open_for_rerun
from csperf.workflows.verify.folders import verify

from support import FIXTURES

(TUNED,) = FIXTURES.glob("format-1/blocks-tune-*")
(PLAIN,) = FIXTURES.glob("format-1/prime_sieve-cpu-*")
STORED = json.loads((TUNED / "tuning.json").read_text())


def edited(tmp_path, change):
    """As a careless person would who knows about the checksums."""
    folder = shutil.copytree(TUNED, tmp_path / TUNED.name)
    document = json.loads((folder / "tuning.json").read_text())
    change(document)
    (folder / "tuning.json").write_text(json.dumps(document))
    write_checksums(folder)
    return folder


def test_profile_gives_a_command_that_runs_the_best(csperf):
    done = csperf("profile", TUNED)
    assert STORED["statement"] in done.text
    command = shlex.split(done.stdout.partition("to run it")[2].partition("\n")[0])
    flags = ["-DBLOCK=8", STORED["best"]["axes"]["flags"]]
    assert command == ["csperf", "run", "blocks.c", *(f"--compiler-flag={it}" for it in flags)]


@pytest.mark.parametrize(
    ("change", "blamed"),
    [
        (lambda it: it["best"].update(ratio=0.01), "best.ratio"),
        (lambda it: it["best"]["axes"].update({"define.BLOCK": "3"}), "best.axes.define.BLOCK"),
        (lambda it: it.update(ties=[it["finalists"][-1]] * 5), "ties"),
        (lambda it: it.update(confirmation=it["race"]), "confirmation"),
        (lambda it: it.update(confirmation=None), "best.ratio"),
        (lambda it: it.update(space_size=9), "space_size"),
        (lambda it: it["configurations"][0].update(median=1.0), "configurations[0].median"),
        (lambda it: it["configurations"][2].update(status="ok"), "configurations[2].status"),
        (lambda it: it["configurations"][1].update(axes={}), None),
    ],
)
def test_verify_derives_the_claims_again(tmp_path, change, blamed):
    faults = verify(edited(tmp_path, change))
    assert ("tuning.json", blamed) in [(fault.file, fault.field) for fault in faults]


def test_exports_give_a_ratio_only_to_the_confirmed_winner():
    results = [load(TUNED)]
    rows = csv.DictReader(FORMATS["csv"].write(results).splitlines())
    ratios = {row["name"]: float(row["ratio"]) for row in rows if row["ratio"]}
    assert ratios == {"blocks: best": STORED["best"]["ratio"]}
    tracked = json.loads(FORMATS["bencher"].write(results))
    assert {name: it["latency"]["value"] / 1e6 for name, it in tracked.items()} == pytest.approx(
        {f"blocks: {role}": STORED[role]["median"] for role in ("default", "best")}
    )
    with pytest.raises(UsageError, match="one search"):
        require_exportable(results * 2, "t4")
    with pytest.raises(StorageError, match="csperf tune"):
        require_exportable([load(PLAIN)], "t4")


def test_diff_matches_tunings_by_role_and_a_run_with_the_best():
    tuned = load(TUNED)
    assert [match.name for match in matched(tuned, tuned).matches] == ["default", "best"]
    (match,) = matched(load(PLAIN), tuned).matches
    assert "-DBLOCK=8" in match.candidate.run.plan.compiler_flags


def test_a_tuning_with_no_winner_is_neither_diffed_nor_rerun_nor_tracked(tmp_path):
    folder = edited(tmp_path, lambda it: it.update(status="unfinished"))
    loaded = load(folder)
    assert loaded.tuning.best is None
    for refused in (lambda: matched(load(TUNED), loaded), lambda: open_for_rerun(folder)):
        with pytest.raises(StorageError, match="--resume"):
            refused()
    with pytest.raises(StorageError, match="csv or t4"):
        require_exportable([loaded], "bencher")


def test_rerun_repeats_the_confirmation_from_the_saved_sources(csperf):
    pair = csperf("rerun", TUNED, "--repeat=6", "--compiler=cc").pair
    assert pair["candidate"].startswith("BLOCK=8")
    assert (pair["output_parity"], pair["rounds"]) == ("match", 6)


@pytest.mark.needs("chromium")
def test_the_page_leads_with_the_headline_and_fits_a_phone(csperf, browser):
    csperf("visualize", TUNED, "--output=page.html")
    page = browser.new_page(viewport={"width": 360, "height": 700})
    page.goto((csperf.directory / "page.html").as_uri())
    assert page.locator(".headline").first.inner_text() == STORED["statement"]
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    assert page.locator(".paste").first.text_content().startswith("-DBLOCK=8 -O")
    titles = page.locator("figcaption").all_inner_texts()
    assert titles == ["Best time against evaluations", "Best estimate by BLOCK and flags"]
    assert "the block does not fit" in page.inner_text("body")

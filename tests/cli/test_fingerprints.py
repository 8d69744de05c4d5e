"""Suites that the released versions began can be resumed, whatever options are added."""

import json
import shutil

import msgspec
import pytest

from csperf.model.criteria import Criteria
from csperf.model.suite import Selection
from csperf.workflows.suite import fingerprint
from csperf.workflows.suite.planning import read_suite_plan

from support import FIXTURES

SUITES = FIXTURES / "released_suites"
# As commit f973f4c gave them. For first.toml, commit 1611356 gave the same.
ROSTERS = json.loads((SUITES / "rosters.json").read_text())


def roster(path):
    tasks = read_suite_plan(path, Selection(), pytest.fail).tasks
    return {task.name: task.fingerprint for task in tasks}


@pytest.mark.parametrize("name", ROSTERS)
def test_the_released_fingerprints_hold(name):
    assert roster(SUITES / name) == ROSTERS[name]


def test_a_new_field_counts_only_when_it_is_set(monkeypatch):
    class Later(Criteria, frozen=True, kw_only=True):
        placement: str = "auto"
        layouts: dict[str, int] = msgspec.field(default_factory=dict)

    monkeypatch.setitem(fingerprint._ALWAYS_COUNTED, Later, fingerprint._ALWAYS_COUNTED[Criteria])
    before = fingerprint._counted(Criteria())
    assert fingerprint._counted(Later()) == before
    assert fingerprint._counted(Later(placement="free")) == before | {"placement": "free"}


def test_a_programs_own_seed_is_not_the_suites(tmp_path):
    (tmp_path / "s.toml").write_text('[[benchmark]]\nname = "a"\ncommand = ["echo", "--seed=1"]')
    assert roster(tmp_path / "s.toml") == roster(tmp_path / "s.toml")


def test_a_released_folder_is_resumed_with_its_own_options_only(csperf):
    (released,) = FIXTURES.glob("format-1/nightly-suite-*")
    folder = shutil.copytree(released, csperf.directory / "artifacts" / released.name)
    text = (SUITES / "nightly.toml").read_text()
    (csperf.directory / "nightly.toml").write_text(text.replace("repeat = 8", "repeat = 9"))
    assert "changed" in csperf("suite", "--resume", folder, code=2).stderr
    (csperf.directory / "nightly.toml").write_text(text)
    csperf("suite", "--resume", folder)

"""--cleanup may undo --setup, so it waits for all that share the build."""

import subprocess
from pathlib import Path

import pytest

import csperf as api

FEW = {"warmup": 0, "repeat": 2}


@pytest.fixture
def paired(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return {"setup": "seq 9 > data", "cleanup": f"echo >> {tmp_path}/cleanups; rm data"}


def cleanups():
    return len(Path("../cleanups").read_text())


def test_variants_that_share_a_setup_clean_up_once(paired):
    found = api.compare("cat data", "head data", **paired, **FEW)
    assert "cleanup_failed" not in [warning.code for warning in found.comparison.warnings]
    assert cleanups() == 1


def test_a_tuning_cleans_up_after_its_last_round(paired):
    found = api.tune("head -{n} data", vary=["param.n=10,11,12"], max_rounds=6, **paired, **FEW)
    assert [it.status for it in found.tuning.configurations] == ["ok"] * 3
    assert (cleanups(), Path("data").exists()) == (1, False)


def test_a_tuning_on_slurm_refuses_what_one_node_would_take_from_the_others(paired):
    with pytest.raises(api.CsperfError, match="all nodes share"):
        api.tune("head -{n} data", vary=["param.n=10,11"], executor="slurm", **paired)


def test_a_suite_sets_up_again_after_a_cleanup(paired, csperf):
    defaults = "".join(f"{key} = {value!r}\n" for key, value in (paired | FEW).items())
    members = (
        f"[[benchmark]]\nname = '{it}'\ncommand = ['{it}', 'data']\n" for it in ("cat", "wc")
    )
    Path("s.toml").write_text(f"[defaults]\n{defaults}{''.join(members)}")
    csperf("suite", Path("s.toml").absolute())
    assert cleanups() == 2


@pytest.mark.needs("git")
def test_a_bisection_cleans_up_each_commit_once(paired):
    git = "git -c user.name=a -c user.email=a@example.org"
    commits = (f"echo {s} > delay; git add .; {git} commit -qm{s}" for s in (0, 0.0, 0.06))
    subprocess.run("; ".join(("git init -q", *commits)), shell=True, check=True)
    few = paired | {"setup": "cp delay data", "warmup": 0, "repeat": 8}
    found = api.bisect("HEAD~2..HEAD", "xargs -a data sleep", no_explain=True, **few)
    assert not any(race.error for race in found.bisection.races)
    assert len(found.bisection.races) > 1
    assert cleanups() == 3

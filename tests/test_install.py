"""The product as a new user gets it."""

import json
import shutil
import subprocess
import sys
import zipfile

import pytest

from support import ROOT

pytestmark = pytest.mark.needs("git")


def call(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_wheel_and_a_git_url_both_install(tmp_path):
    checkout, venv, work = tmp_path / "checkout", tmp_path / "venv", tmp_path / "work"
    checkout.mkdir()
    work.mkdir()
    for name in ("src", "schemas", "examples"):
        shutil.copytree(ROOT / name, checkout / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, checkout)
    call("git", "init", "-q", cwd=checkout)
    call("git", "add", ".", cwd=checkout)
    call("git", "-c", "user.name=t", "-c", "user.email=t@t.invalid", "commit", "-qm.", cwd=checkout)
    call(sys.executable, "-m", "venv", "--without-pip", venv)
    pip, command = (sys.executable, "-m", "pip", "--python", venv), venv / "bin/csperf"

    call(*pip, "wheel", "--no-deps", "--wheel-dir", tmp_path, checkout)
    (wheel,) = tmp_path.glob("csperf-*-py3-none-any.whl")
    assert "csperf/native/launcher.c" in zipfile.ZipFile(wheel).namelist()
    call(*pip, "install", "--no-compile", wheel)
    assert json.loads(call(command, "quickstart", "--json", cwd=work))["run_ok"]

    call(*pip, "uninstall", "--yes", "csperf")
    call(*pip, "install", "--no-compile", f"git+{checkout.as_uri()}")
    shutil.rmtree(checkout)
    assert (
        json.loads(call(command, "run", "--json", "--", "true", cwd=work))["status"] == "executed"
    )

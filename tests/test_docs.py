"""The commands that the manual shows really run, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import EXAMPLES, ROOT
from support.cli import COMMAND

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def commands(page):
    blocks = re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
    lines = "".join(blocks).replace("\\\n", " ").splitlines()
    return [line for line in lines if line.startswith("csperf ")]


@pytest.mark.needs("g++", "pocl", "opencl-headers", "nvcc", "hipcc", "openmp")
@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_commands_run(page, tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    shutil.copy(ROOT / "README.md", tmp_path)
    env = os.environ | {"PATH": f"{Path(COMMAND).parent}:{os.environ['PATH']}"}
    for line in commands(page):
        done = subprocess.run(line, shell=True, cwd=tmp_path, env=env, capture_output=True)
        lacks_gpu = "# needs a GPU" in line and re.search(rb"No (NVIDIA|AMD|GPU)", done.stderr)
        assert done.returncode == 0 or lacks_gpu, (line, done.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_resolve(page):
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if str(page.relative_to(ROOT)) not in readme] == []


def test_the_python_example_runs(tmp_path):
    shutil.copytree(EXAMPLES, tmp_path / "examples")
    (code,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/guides/results.md").read_text(), re.DOTALL
    )
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.endswith("not_applicable\n")

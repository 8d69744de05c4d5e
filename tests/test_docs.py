"""The manual's commands really run, its links lead somewhere, and the flags that it names exist."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from functools import cache
from pathlib import Path

import click
import pytest

from csperf.cli.group import group
from csperf.cli.old.commands import old_command
from csperf.report.kernel_tables import kernel_table
from csperf.tracing.archive import unpack
from csperf.tracing.digest import digest
from csperf.tracing.proof import prove

from support import EXAMPLES, FIXTURES, ROOT
from support.cli import COMMAND

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").rglob("*.md"))]
OTHER_TOOLS_FLAGS = {
    "--benchmark_context",  # Google Benchmark
    *("--benchmark_filter", "--benchmark_min_time", "--benchmark_repetitions", "--benchmark_out"),
    *("--benchmark_min_warmup_time", "--benchmark_list_tests", "--benchmark_dry_run"),
    *("--command-name", "--runs", "--ignore-failure", "--show-output"),  # hyperfine
    *("--benchmark-save", "--benchmark-save-data"),  # pytest-benchmark
    *("--track-memory", "--tracemalloc"),  # pyperf
    "--jsonbin",  # NVBench
    "--offload-compress",  # hipcc
    "--release",  # cargo
    "--edition",  # rustc
    "--build",  # CMake
    "--key",  # as examples of secrets
    "--pass",
    "--password",
    "--fast",  # the reader's own program
}


def for_each(pages):
    return pytest.mark.parametrize(
        "page", list(pages), ids=lambda page: str(page.relative_to(ROOT))
    )


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def commands(page):
    """Each command, with the exit code that a following `echo $?` shows, or else 0.

    They are the `$` lines of console blocks, and the csperf lines of sh blocks.
    """
    found = []
    for block in blocks(page, "(?:sh|console)"):
        text = block.replace("\\\n", " ")
        start = r"\$ " if text.startswith("$ ") else "(?=csperf )"
        for line, code in re.findall(rf"^{start}(.*)|^(\d+)$", text, re.MULTILINE):
            if code and found[-1][0] == "echo $?":
                found[-2:] = [(found[-2][0], int(code))]
            elif line:
                found.append((line, 0))
    return found


@pytest.fixture
def clone(csperf):
    shutil.copytree(EXAMPLES, csperf.directory / "examples")
    shutil.copy(README, csperf.directory)
    for arguments in (["init"], ["add", "."], ["commit", "--message", "examples"]):
        csperf.git(*arguments)
    return csperf.directory


def write_files(page, directory):
    """The sources whose first line is their name, and the entry points as pip installs them."""
    for source in blocks(page, "(?:c|python)"):
        if name := re.match(r"(?://|#) (\S+)\n", source):
            (directory / name[1]).write_text(source)
    for text in blocks(page, "toml"):
        for name, points in tomllib.loads(text).get("project", {}).get("entry-points", {}).items():
            package = directory / "example-1.dist-info"
            package.mkdir()
            (package / "METADATA").write_text("Name: example\nVersion: 1\n")
            lines = [f"[{name}]", *(f"{key} = {value}" for key, value in points.items())]
            (package / "entry_points.txt").write_text("\n".join(lines))


@pytest.mark.needs("cmake", "cargo")
@pytest.mark.needs("g++", "pocl", "opencl-headers", "nvcc", "nvtx", "hipcc", "openmp")
@for_each(filter(commands, PAGES))
def test_the_commands_run(page, clone):
    write_files(page, clone)
    path = f"{Path(COMMAND).parent}:{os.environ['PATH']}"
    env = os.environ | {"PATH": path, "PYTHONPATH": str(clone)}
    for line, code in commands(page):
        done = subprocess.run(line, shell=True, cwd=clone, env=env, capture_output=True)
        lacks_gpu = "# needs a GPU" in line and re.search(rb"No (NVIDIA|AMD|GPU)", done.stderr)
        assert done.returncode == code or lacks_gpu, (line, done.stderr)


def test_the_python_example_runs(clone):
    (code,) = blocks(ROOT / "docs/reference/python-api.md", "python")
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=clone, text=True)
    assert printed.endswith("not_applicable\n")


@pytest.mark.parametrize(
    ("page", "recording", "shows_kernels"),
    [("guides/gpu.md", "triton", True), ("reference/method.md", "refused", False)],
)
def test_gpu_output_is_that_of_a_recording(page, recording, shows_kernels):
    trace = unpack((FIXTURES / f"h100/{recording}.gz").read_bytes())
    totals = digest(trace, lambda device: 0)
    lines = kernel_table(totals.kernels, "device") if shows_kernels else []
    lines += ["...", "proof"] if shows_kernels else ["proof"]
    lines.append(prove([totals], trace.devices).statement)
    (shown,) = blocks(ROOT / "docs" / page, "text")
    assert shown.split() == click.unstyle(" ".join(lines)).split()


def anchors(page):
    """As GitHub derives them from the headings."""
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@for_each(PAGES)
def test_the_links_resolve(page):
    broken = []
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{path}#{anchor}")
    assert broken == []


def test_the_contents_list_every_page():
    contents = ROOT / "docs/README.md"
    links = {(contents.parent / it) for it in re.findall(r"\]\(([^)]*)\)", contents.read_text())}
    assert set(PAGES) - links == {README, contents}


def test_the_pages_that_the_source_cites_exist():
    sources = (ROOT / "src").rglob("*.py")
    cited = {path for file in sources for path in re.findall(r"docs/\S+\.md", file.read_text())}
    assert cited
    assert [path for path in cited if not (ROOT / path).exists()] == []


@for_each(PAGES)
def test_the_files_that_a_page_names_exist(page):
    named = re.findall(r"`(\w+/[\w/]+\.(?:py|gz))`", page.read_text())
    roots = (ROOT, ROOT / "src/csperf")
    assert [path for path in named if not any((root / path).exists() for root in roots)] == []


@cache
def flags_by_command():
    """With those of csperf 0.2.0."""
    context = click.Context(group)
    flags = {}
    for name in group.list_commands(context):
        command = old_command(name, group.get_command(context, name))
        options = command.get_params(click.Context(command))
        flags[name] = {flag for option in options for flag in option.opts + option.secondary_opts}
    return flags


@for_each(PAGES)
def test_the_flags_exist(page):
    known = OTHER_TOOLS_FLAGS.union(*flags_by_command().values())
    assert set(re.findall(r"(?<![\w-])--[a-z][\w-]*", page.read_text())) - known == set()


@for_each(PAGES)
def test_a_command_is_shown_with_its_own_flags(page):
    text = page.read_text().replace("\\\n", " ")
    names = "|".join(flags_by_command())
    shown = re.findall(rf"`csperf ({names}) ([^`]*)`", text)
    shown += re.findall(rf"^(?:\$ )?csperf ({names}) (.*)", text, re.MULTILINE)
    for name, rest in shown:
        words = shlex.split(rest.partition(" -- ")[0])
        flags = {word.partition("=")[0] for word in words if re.match(r"--\w", word)}
        assert flags <= flags_by_command()[name], rest

"""What a plan runs in its tree. Each program prints which version of it that is."""

import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

import pytest
from msgspec.structs import replace

import csperf
from csperf.analysis.setup_builds import unchanged_binary
from csperf.model.errors import CsperfError
from csperf.model.plan import Draft, Plan, Schedule
from csperf.model.project import Tree
from csperf.system.checkouts import Repository
from csperf.workflows.project import copying
from csperf.workflows.project.checkouts import at_commit
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.restoring import restore
from csperf.workflows.run.running import run_plan

from support.cli import Csperf
from support.projects import commit, library, with_a_library

pytestmark = pytest.mark.needs("git", "gcc", "make")


@pytest.fixture
def project(tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir(tmp_path / "project")
    return Csperf(tmp_path / "project")


def measured(*arguments, at=None, **fields):
    schedule = Schedule(warmup=0, repeat=1)
    plan = complete_plan(Draft(arguments=tuple(map(str, arguments)), schedule=schedule, **fields))
    return launched(at_commit(plan, at) if at else plan)


def launched(plan):
    return run_plan(plan, Path.cwd() / "artifacts")


def said(outcome):
    """What it printed, or else why it failed."""
    if outcome.failures:
        return str(outcome.failures[0])
    return (outcome.saved.folder / "logs/stdout.log").read_text().strip()


def printed(*arguments, **fields):
    return said(measured(*arguments, **fields))


def script(project, text, name="bin/tool"):
    return project.write(name, f"#!/bin/sh\n{text}\n", executable=True)


@pytest.fixture
def old(project):
    """bin/tool prints "old" at this commit, and "new" in the working tree."""
    script(project, "echo old")
    script(project, f"{project.directory}/bin/tool", "fixed")
    (project.directory / "link").symlink_to(project.directory / "bin/tool")
    found = commit(project, "*.dat\nbuilt")
    script(project, "echo new")
    return found


def test_no_path_leads_from_an_old_commit_to_the_working_tree(project, old, monkeypatch):
    top, outside = project.directory, project.directory.parent
    (outside / "alias").symlink_to(top)
    (outside / "links").mkdir()
    (outside / "links/linked").symlink_to(top / "bin/tool")
    monkeypatch.setenv("PATH", f"{top}/bin:{outside}/links:{os.environ['PATH']}")
    found = [
        printed("./tool", cwd=str(top / "bin"), at=old),
        printed("bin/tool", cwd=str(top), at=old),
        printed("tool", at=old),
        printed("linked", at=old),
        printed(outside / "alias/bin/tool", at=old),
        printed("../project/bin/tool", at=old),
        printed("./link", at=old),
        printed("./fixed", at=old),
        printed("$TOOL", shell=True, env={"TOOL": f"{top}/bin/tool"}, at=old),
        printed(f"cd {top} && bin/tool", shell=True, at=old),
    ]
    assert found == ["old"] * len(found)
    assert project.git("status", "--porcelain") == "M bin/tool"


def test_a_record_names_the_commit_and_no_temporary_path(project, old):
    saved = measured(project.directory / "fixed", at=old).saved
    assert (saved.run.git.commit, saved.run.git.dirty, saved.run.plan.tree.commit) == (
        old,
        False,
        old,
    )
    assert "csperf-trees" not in (saved.folder / "run.json").read_text()


def test_what_cannot_be_mapped_is_refused(project, old, monkeypatch):
    script(project, "echo new", "built/true")
    monkeypatch.setenv("PATH", f"{project.directory}/built:{os.environ['PATH']}")
    assert "built/true does not exist at" in printed("true", at=old)
    assert "--from-working-tree built/true" in printed("built/true", at=old)
    script(project, f"exec {project.directory}/bin/tool", "../wrapper")
    assert "names the working tree" in printed(project.directory.parent / "wrapper", at=old)


def test_a_commit_is_found_from_a_directory_that_git_ignores(project, old, monkeypatch):
    (project.directory / "built").mkdir()
    monkeypatch.chdir("built")
    assert printed("../bin/tool", at=old) == "old"


def test_ignored_data_comes_along_and_is_never_written(project, old):
    project.write("in/a.dat", "data")
    assert printed("cat in/a.dat; echo lost > in/a.dat", shell=True, at=old) == "data"
    assert printed("cat", "made", setup="cp in/a.dat made", at=old) == "data"
    assert printed("cat", "in/a.dat", setup="mkdir in; echo own > in/a.dat", at=old) == "own"
    assert (project.directory / "in/a.dat").read_text() == "data"


def test_todays_benchmark_runs_the_old_code(project, old):
    script(project, "echo today; bin/tool", "bench/run")
    assert printed("bench/run", from_working_tree=("bench",), at=old) == "today\nold"
    assert "takes a part of" in printed("bench/run", from_working_tree=(".",), at=old)
    with pytest.raises(CsperfError, match="there is none"):
        printed("bench/run", from_working_tree=("bench",))


def test_submodules_are_at_their_old_commits_even_once_removed(project):
    (project.directory.parent / "library").mkdir()
    inner = Csperf(project.directory.parent / "library")
    inner.write("version", "old")
    commit(inner)
    commit(project)
    project.git("-c", "protocol.file.allow=always", "submodule", "-q", "add", "../library", "sub")
    old = commit(project)
    shutil.rmtree(inner.directory)
    project.write("sub/version", "new")
    commit(Csperf(project.directory / "sub"))
    project.write("sub/extra", "!")
    assert printed("cat", "sub/version", at=old) == "old"
    assert printed("cat", "made", setup="cat sub/version sub/extra > made", tree=Tree()) == "new!"
    project.git("rm", "-qf", "sub")
    assert printed("cat", "sub/version", at=old) == "old"
    project.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},sub")
    project.git("checkout", "HEAD", ".gitmodules")
    project.git("commit", "-qm", "never fetched")
    assert "git fetch" in printed("true", at=project.git("rev-parse", "HEAD"))


def test_libraries_come_from_the_old_commit_or_it_is_refused(project):
    with_a_library(project)
    old = commit(project, "app\n*.so")
    project.write("cost.c", library(2))
    subprocess.run(["make", "-s"], check=True)
    top = project.directory
    assert printed("./app", setup="make", env={"LD_LIBRARY_PATH": str(top)}, at=old) == "cost 1"
    for name, tags in (("runpath", "--enable-new-dtags"), ("rpath", "--disable-new-dtags")):
        link = ["gcc", "main.c", "-L.", "-lcost", f"-Wl,-rpath,{top},{tags}", "-o", f"../{name}"]
        subprocess.run(link, check=True)
    assert printed(top.parent / "runpath", setup="make", at=old) == "cost 1"
    assert "libcost.so of the working tree" in printed(top.parent / "rpath", setup="make", at=old)


def test_sources_take_the_headers_of_their_commit(project, monkeypatch):
    project.write("inc/n.h", "#define N 1")
    project.write("a.c", '#include <stdio.h>\n#include <n.h>\nint main() { printf("%d", N); }')
    old = commit(project)
    project.write("inc/n.h", "#define N 2")
    monkeypatch.setenv("CPATH", str(project.directory / "inc"))
    assert printed(sources=("a.c",), compiler="gcc", at=old) == "1"


FINDER = """
import importlib.util, sys
class Finder:
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        file = {{"pkg": "__init__.py", "pkg.added": "added.py"}}.get(name)
        return file and importlib.util.spec_from_file_location(name, "{src}/pkg/" + file)
sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("kind", ["path", "finder", "copy"])
def test_an_install_of_the_working_tree_is_not_imported(project, kind):
    project.write("src/pkg/__init__.py", "print('old')")
    old = commit(project, ".venv")
    project.write("src/pkg/__init__.py", "print('new')")
    project.write("src/pkg/added.py", "")
    venv.create(".venv", symlinks=True)
    site, top = f".venv/lib/python3.{sys.version_info.minor}/site-packages", project.directory
    if kind == "path":
        project.write(f"{site}/pkg.pth", f"{top}/src\n")
    elif kind == "finder":
        project.write(f"{site}/__editable___pkg.py", FINDER.format(src=top / "src"))
        project.write(f"{site}/pkg.pth", "import __editable___pkg\n")
    else:
        shutil.copytree("src/pkg", f"{site}/pkg")
        project.write(f"{site}/pkg-1.dist-info/direct_url.json", f'{{"url": "file://{top}"}}')
        project.write(f"{site}/pkg-1.dist-info/RECORD", "pkg/__init__.py,,\n")
    python = top / ".venv/bin/python"
    found = printed(python, "-c", "import pkg", at=old)
    assert "is an installed copy" in found if kind == "copy" else found == "old"
    assert "leave that flag out" in printed(python, "-I", "-c", "import pkg", at=old)
    if kind != "copy":
        assert "No module named" in printed(python, "-c", "import pkg.added", at=old)


@pytest.mark.parametrize("state", ["no repository", "untracked", "committed"])
def test_stale_products_never_let_a_build_be_skipped(project, state):
    with_a_library(project)
    project.write("cost.c", '#include "n.h"\n' + library("N"))
    with open("Makefile", "a") as makefile:
        makefile.write("libcost.so: n.h\nn.h: Makefile\n\techo '#define N $(N)' > n.h\n")
    if state == "untracked":
        commit(project)
    subprocess.run(["make", "-s", "N=1"], check=True)
    project.write("build/CMakeCache.txt", "")
    project.write("target/CACHEDIR.TAG", "")
    if state == "committed":
        shutil.rmtree("target")
        commit(project)
    assert printed("./app", setup="mkdir build target && make", env={"N": "2"}) == "cost 2"
    assert subprocess.check_output("./app") == b"cost 1\n"


def test_a_makefile_that_is_not_committed_gets_its_variable(project, old):
    project.write("Makefile", "made:\n\techo $(K) > made\n")
    assert printed("cat", "made", setup="make", env={"K": "4"}) == "4"


def test_a_build_that_is_not_configured_is_told_that_its_tree_is_clean(project, old):
    assert "must configure too" in printed("true", setup="make", at=old)


def test_data_is_prepared_once_and_in_the_users_directory(project):
    project.write("a.c", "#include <stdio.h>\nint main() { putchar(getchar()); }")
    options = {"setup": "echo x >> in", "stdin_file": "in", "warmup": 0, "repeat": 2, "layouts": 2}
    csperf.compare("a.c", vary={"flags": ["-O0", "-O1"]}, env={"XLA_FLAGS": "1"}, **options)
    assert Path("in").read_text() == "x\n"


def test_an_install_of_another_worktree_is_not_imported(project, monkeypatch):
    project.write("src/pkg.py", "print('old')")
    old = commit(project, ".venv")
    project.git("worktree", "add", "-q", "../other")
    project.write("src/pkg.py", "print('installed')")
    project.write("../other/src/pkg.py", "print('new')")
    venv.create(".venv", symlinks=True)
    site, top = f".venv/lib/python3.{sys.version_info.minor}/site-packages", project.directory
    project.write(f"{site}/pkg.pth", f"{top}/src\n")
    monkeypatch.chdir("../other")
    command = (top / ".venv/bin/python", "-c", "import pkg")
    assert (printed(*command, at=old), printed(*command, tree=Tree(against=True))) == ("old", "new")


def test_a_failure_names_the_ignored_code_that_a_commit_lacks(project):
    project.write("bench.py", "import _version")
    old = commit(project, "_version.py")
    project.write("_version.py", "")
    failure = printed(sys.executable, "bench.py", at=old)
    assert "--from-working-tree _version.py" in failure
    assert "csperf-trees" not in failure


def test_builds_that_would_overwrite_each_other_are_refused(project):
    script(project, "echo", "tool")
    outside = project.directory.parent / "installed"
    options = {"setup": f"cp tool {outside}", "warmup": 0, "repeat": 2}
    result = csperf.compare(str(outside), vary={"flags": ["-O0", "-O2"]}, **options)
    assert "would overwrite each other" in result.comparison.error.message
    assert printed(outside, setup=options["setup"], env={"CFLAGS": "-O2"}) == ""


def test_a_build_directory_behind_an_ignored_link_is_refused(project, old):
    script(project, "echo new", "../elsewhere/tool")
    (project.directory / "built").symlink_to("../elsewhere")
    assert "built/tool of the working tree" in printed("built/tool", at=old)


def test_a_program_that_is_not_the_projects_is_noted_or_refused(project, old):
    installed = shutil.copy(shutil.which("true"), project.directory.parent / "installed")
    assert measured(installed, at=old).saved.run.project.foreign_program == "installed"
    shutil.copy(installed, "built")
    assert "as it was built today" in printed("./built", from_working_tree=("built",), at=old)


def test_flags_that_built_another_program_than_the_measured_one_are_noted(project):
    with_a_library(project)
    installed = shutil.copy(shutil.which("true"), project.directory.parent / "installed")
    builds = [
        measured(installed, setup="make", compiler_flags=(f"-DCOST={cost}",)).saved.run.project
        for cost in (1, 2)
    ]
    assert unchanged_binary(*builds).startswith("installed is not from the project")


def test_a_build_without_the_users_ignored_settings_gets_a_warning(project):
    project.write("Makefile", "-include config.mk\nmade:\n\techo $(K) > made\n")
    old = commit(project, "config.mk")
    project.write("config.mk", "K = 8")

    def outcome(*taken):
        found = measured("cat", "made", setup="make", from_working_tree=taken, at=old)
        return said(found), "ignored_build_settings" in [it.code for it in found.saved.run.warnings]

    assert (outcome(), outcome("config.mk")) == (("", True), ("8", False))


def test_a_build_never_writes_to_large_data_that_it_did_not_ask_for(project, old, monkeypatch):
    monkeypatch.setattr(copying, "_LARGEST_COPY_BYTES", 1)
    for name in "abc":
        project.write(f"{name}.dat", name * 2)
    setup = "cat a.dat > made && cat b.dat >> made && echo own > c.dat"
    assert printed("cat", "made", "c.dat", setup=setup, at=old) == "aabbown"
    assert Path("c.dat").read_text() == "cc"


def test_a_partial_clone_is_refused_until_it_has_the_commits_files(project, old, monkeypatch):
    commit(project)
    project.git("config", "uploadpack.allowFilter", "true")
    project.git("clone", "-q", "--filter=blob:none", f"file://{project.directory}", "../partial")
    monkeypatch.chdir("../partial")
    monkeypatch.delenv("GIT_NO_LAZY_FETCH", raising=False)
    advice = printed("bin/tool", at=old).split("`")[1]
    subprocess.run(advice, shell=True, check=True)
    assert printed("bin/tool", at=old) == "old"


def test_a_reference_that_is_no_commit_gets_the_advice_that_fits(project, old):
    def refusal(reference):
        with pytest.raises(CsperfError) as raised:
            Repository.at(".").commit(reference)
        return str(raised.value)

    project.git("remote", "add", "origin", "../absent")
    assert "is a range" in refusal("a..b")
    assert "csperf bisect a..b" in refusal("a..b")
    assert "git fetch origin" in refusal("origin/main")
    assert "git fetch" not in refusal("mian")
    project.write(".git/shallow", f"{old}\n")
    assert "--unshallow" in refusal("HEAD~5")


def again(saved, scratch):
    scratch.mkdir()
    return said(launched(restore(saved, scratch).plan.converted(Plan)))


def test_a_build_is_repeated_from_what_it_was_built_from(project, old, tmp_path):
    dirty = measured("sh", "made", setup="cp bin/tool made").saved
    assert again(dirty, tmp_path / "1") == "new"
    commit(project)
    clean = measured("sh", "made", setup="cp bin/tool made").saved
    script(project, "echo newer")
    assert again(clean, tmp_path / "2") == "new"
    with pytest.raises(CsperfError, match="were not committed"):
        again(dirty, tmp_path / "3")


def test_a_commit_never_stands_in_for_a_build_that_had_new_code(project, old, tmp_path):
    commit(project)
    project.write("local.sh", "echo local")
    built = measured("sh", "made", setup="cat *.sh bin/tool > made").saved
    prepared = measured("cat", "in", setup="echo data > in").saved
    project.write("local.sh", "echo edited")
    with pytest.raises(CsperfError, match="were not committed"):
        again(built, tmp_path / "1")
    assert again(prepared, tmp_path / "2") == "data"


def test_a_folder_of_an_earlier_version_is_checked_out_again(project, old, tmp_path):
    saved = measured("sh", "made", setup="cp bin/tool made", at=old).saved
    arguments = ("sh", "/tmp/csperf-compare-abcdefgh/old/made")
    plan = replace(saved.run.plan, name="made at HEAD", tree=None, setup=None, arguments=arguments)
    saved = replace(saved, run=replace(saved.run, plan=plan, project=None))
    project.write("artifacts/comparison.json", "")
    logged = "$ cp bin/tool made  # at HEAD\n$ cp bin/tool made  # for the working tree\n"
    project.write("artifacts/setup.log", logged)
    assert again(saved, tmp_path / "1") == "old"
    shutil.rmtree(".git")
    with pytest.raises(CsperfError, match="is gone"):
        again(saved, tmp_path / "2")

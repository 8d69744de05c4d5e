"""Finds the tree in which a saved run must be built and run again, or says why it is gone."""

import os
import re
from pathlib import Path

from msgspec.structs import replace

from csperf.model.errors import MissingError, StorageError
from csperf.model.plan import StoredPlan
from csperf.model.project import Tree
from csperf.model.run_record import Run
from csperf.store.saved import SavedRun
from csperf.workflows.project.trees import IN_THE_WORKING_TREE, LOG
from csperf.workflows.project.working_tree import WorkingTree, state_of_commit

# Of folders that were stored before a plan held its tree and its --setup.
_LOGGED_SETUP = re.compile(rf"\$ ((?:(?!\n\$ ).)*?)  # (?:at \S+|{IN_THE_WORKING_TREE})\n", re.S)
_OLD_SCRATCH = re.compile(
    r"/[^\s'\"=:]*?/csperf-(?:compare|suite)-\w+/(?:tmp\w+/)?(?:old|new)(?=/)"
)
_OF_A_COMMIT = re.compile(r" at \S+(?: #\d+)?$")


def plan_to_repeat(saved: SavedRun, directory: str) -> StoredPlan:
    """With a `tree`, its sources come from there, and not from the folder."""
    run, plan = saved.run, saved.run.plan
    if run.project is None and plan.tree is None and plan.setup is None:
        plan = _with_implied_tree(saved, directory)
    tree = plan.tree
    if plan.sources and _holds_its_sources(run, plan):
        return replace(plan, tree=None, setup=None if tree else plan.setup, from_working_tree=())
    if tree is None and plan.setup is None:
        return plan
    tree = tree or Tree()
    source = WorkingTree(directory, tree.needs_history)
    if tree.commit is None and plan.setup is not None:
        tree = replace(tree, commit=_commit_of_working_tree(saved, source))
    if tree.commit and not (source.repository and source.repository.find_commit(tree.commit)):
        raise MissingError(
            f"{saved.folder} was measured at the commit {tree.commit[:12]}, which is gone or not "
            f"here; run csperf in that repository, after `git fetch origin {tree.commit}`"
        )
    return replace(plan, tree=tree)


def _holds_its_sources(run: Run, plan: StoredPlan) -> bool:
    """Whether the saved files are all of the project that the program uses."""
    if plan.tree is None:
        return True
    if plan.setup is not None:
        return False
    has_libraries = run.project is not None and len(run.project.products) > 1
    return plan.tree.commit is None or not (has_libraries or run.function or plan.is_script)


def _commit_of_working_tree(saved: SavedRun, source: WorkingTree) -> str | None:
    """None if the working tree is still as it was."""
    git, project = saved.run.git, saved.run.project
    if project and project.sources in (None, source.state()):
        return None
    if git and git.commit and source.repository:
        # A tree is not dirty for new files, which the build may have used.
        is_clean = project.sources == state_of_commit(git.commit) if project else not git.dirty
        if is_clean:
            return git.commit
    if project is None and not saved.run.in_checkout:  # nothing was recorded to check it by
        return None
    raise StorageError(
        f"{saved.folder} was built by --setup from files that were not committed, and that are "
        "not here as they were; put them back, or measure the original again"
    )


def _with_implied_tree(saved: SavedRun, directory: str) -> StoredPlan:
    """Earlier versions left only the commit in `git`, and the command in setup.log."""
    run, plan, git = saved.run, saved.run.plan, saved.run.git
    is_detached = bool(git and git.commit and git.branch is None and not git.dirty)
    is_old_function = bool(run.function and is_detached and _OF_A_COMMIT.search(plan.name))
    log = "" if plan.sources else _setup_log(saved)
    setup = _logged_command(log, saved)
    if not (run.in_checkout or is_old_function):
        return replace(plan, setup=setup)
    if os.path.isabs(plan.cwd or "") or not (git and git.commit):
        raise StorageError(
            f"{saved.folder} does not say at which commit it was built; measure the original again"
        )
    top = WorkingTree(directory, with_history=True).top

    def at_top(words: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(_OLD_SCRATCH.sub(lambda _: top, word) for word in words)

    # With --setup, the working tree's side ran in a checkout too.
    is_old = not setup or _OF_A_COMMIT.search(plan.name) or f"  # at {plan.name}\n" in log
    return replace(
        plan,
        arguments=at_top(plan.arguments),
        sources=at_top(plan.sources),
        setup=setup,
        tree=Tree(commit=git.commit if is_old else None, against=True),
    )


def _setup_log(saved: SavedRun) -> str:
    """It lies in the comparison's folder, or in that of its suite."""
    parents = saved.folder.absolute().parents if saved.folder else ()
    if not (parents and (parents[0] / "comparison.json").exists()):
        return ""
    logs = [Path(folder, LOG) for folder in parents[: 1 + saved.run.in_checkout]]
    return next((log.read_text(errors="replace") for log in logs if log.is_file()), "")


def _logged_command(log: str, saved: SavedRun) -> str | None:
    commands = set(_LOGGED_SETUP.findall(log))
    if len(commands) > 1:
        raise StorageError(
            f"{saved.folder} does not say which --setup built it; measure the original again"
        )
    return next(iter(commands), None)

"""Gives each plan the tree in which it is built and run, and makes each tree once."""

import functools
import itertools
import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec.structs import replace

from csperf.model.plan import Plan
from csperf.model.progress import Display
from csperf.model.project import Tree
from csperf.options.errors import OptionError
from csperf.system.checkouts import Repository
from csperf.targets.cleanup import SharedCleanups
from csperf.targets.job import WorkDirs
from csperf.workflows.project.escapes import SharedOutputs
from csperf.workflows.project.mapped_plans import runs_in_its_tree
from csperf.workflows.project.placed import PlacedVariant
from csperf.workflows.project.setup_command import only_prepares_data
from csperf.workflows.project.trees import IN_THE_WORKING_TREE, BuildTree, Contents, set_up_in_place
from csperf.workflows.project.variables import names_read_by, setup_variables
from csperf.workflows.project.working_tree import WorkingTree

if TYPE_CHECKING:
    from csperf.build.cache import BuildCache
    from csperf.build.object_cache import ObjectCache


def at_commit(plan: Plan, commit: str | None) -> Plan:
    """As one side of a race between commits. None is the working tree."""
    return replace(plan, tree=replace(plan.tree or Tree(), commit=commit, against=True))


class Checkouts:
    """Plans' paths start from `directory`. The trees are kept until it is closed.

    Without `sets_up_in_place`, the caller runs any --setup that belongs in the working tree.
    A suite does without `refuses_idle_files`, since its file serves with and without --against.
    One that measures in a tree again and again gives a `later_display`: --cleanup then waits until
    the tree is given up, and warns there.
    """

    def __init__(
        self,
        directory: str = ".",
        build_cache: "BuildCache | ObjectCache | None" = None,
        sets_up_in_place: bool = True,
        refuses_idle_files: bool = True,
        later_display: Display | None = None,
    ) -> None:
        self.directory = directory
        # By what the user called them.
        self.commits: dict[str, str] = {}
        self._build_cache, self._sets_up_in_place = build_cache, sets_up_in_place
        self._refuses_idle_files = refuses_idle_files
        self._working_tree = functools.cache(functools.partial(WorkingTree, directory))
        self._scratch: Path | None = None
        self._shared_outputs = SharedOutputs()
        self._numbers = itertools.count()
        self._trees: dict[Contents, BuildTree] = {}
        self._later_display = later_display
        self._cleanups: dict[Contents, SharedCleanups] = {}
        self._names_read: dict[str, set[str]] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def close(self) -> None:
        for contents in list(self._cleanups):
            self._cleanups.pop(contents).run()
        if self._scratch:
            shutil.rmtree(self._scratch, ignore_errors=True)
        self._scratch, self._trees = None, {}

    def commit(self, reference: str) -> str:
        if reference not in self.commits:
            self.commits[reference] = Repository.at(self.directory).commit(reference)
        return self.commits[reference]

    def place(
        self, plan: Plan, build_in: str | None = None, log_folder: Path | None = None
    ) -> tuple[Plan, WorkDirs]:
        """The plan with its paths mapped. Preparing it runs --setup, or reports what failed.

        `build_in` holds sources that were restored.
        """
        work_dirs = WorkDirs(build_in, None, self._build_cache, self.directory)
        is_idle = plan.from_working_tree and not (plan.tree or self._contents(plan).is_private)
        if is_idle and self._refuses_idle_files:
            raise OptionError(
                "{from_working_tree} is for a checkout or a private build, and there is none; add "
                "{against}, or leave it out"
            )
        if plan.setup is None and plan.tree is None:
            return plan, work_dirs
        tree = self._tree_for(plan)
        if plan.mode != "plan":
            tree.fill()
        plan = self._as_stored(plan, tree)
        scratch = self._new_directory()
        placed = PlacedVariant(plan, tree, scratch, log_folder, self._another, self._shared_outputs)
        is_private = tree.paths is not None and plan.mode != "plan"
        is_checked_out = is_private and bool(plan.sources) and build_in is None
        return placed.plan, replace(
            work_dirs,
            base=tree.contents.directory,
            build_in=tree.directory if is_checked_out else build_in,
            builds_checkout=is_checked_out,
            run_in=tree.directory if is_private and runs_in_its_tree(plan) else None,
            project=placed,
            timed_setup=placed.timed_setup if plan.setup else None,
            admit_cleanup=self._cleanups_of(tree).admit if plan.setup else None,
        )

    def set_up(self, plan: Plan, log_folder: Path | None) -> None:
        """Ahead of its turn. Raises what failed, now and whenever the plan is prepared."""
        if plan.setup is not None or plan.tree is not None:
            self._tree_for(plan).make_ready(log_folder)

    def set_up_if_in_place(self, plan: Plan, log_folder: Path) -> None:
        if plan.setup and self.builds_in_place(plan):
            set_up_in_place(plan.setup, self.directory, log_folder)

    def builds_in_place(self, plan: Plan) -> bool:
        return plan.setup is not None and not self._contents(plan).is_private

    def discard(self, commit: str) -> None:
        for contents in [it for it in self._trees if it.commit == commit]:
            self._remove(contents)

    def trim(self, most: int) -> None:
        """Keeps the first tree, and the `most` that were placed last."""
        for tree in sorted([*self._trees.values()][1:], key=lambda it: it.last_use)[:-most]:
            self._remove(tree.contents)

    def clean_up_in_place(self) -> bool:
        """Whether a --cleanup ran in the working tree, which may have undone its --setup."""
        return sum(it.run() for at, it in self._cleanups.items() if not at.is_private) > 0

    def _cleanups_of(self, tree: BuildTree) -> SharedCleanups:
        return self._cleanups.setdefault(tree.contents, SharedCleanups(self._later_display))

    def _remove(self, contents: Contents) -> None:
        if cleanups := self._cleanups.pop(contents, None):
            cleanups.run()
        self._trees.pop(contents).remove()

    def _contents(self, plan: Plan) -> Contents:
        tree = plan.tree
        with_history = tree is not None and tree.needs_history
        source = self._working_tree(with_history)
        prefix = tree.prefix if tree and tree.prefix is not None else source.prefix
        directory = os.path.normpath(os.path.join(source.top, prefix))
        variables = {}
        if plan.setup is not None:
            may_steer = plan.env or plan.compiler_family
            may_build = not (may_steer and only_prepares_data(plan.setup, directory))
            if plan.env and plan.setup not in self._names_read:
                listed = [*source.tracked, *source.new_files()] if may_build else []
                self._names_read[plan.setup] = names_read_by(
                    plan.setup, directory, source.top, listed
                )
            names_read = self._names_read.get(plan.setup, set())
            variables = setup_variables(plan, directory, names_read, may_build)
        # Without a build, the working tree itself is today's side of a race.
        is_private = bool(variables or (tree and (tree.commit or plan.setup)))
        if not is_private:
            return Contents(False, directory, command=plan.setup, with_history=with_history)
        former = tree.top if tree and tree.top != source.top else None
        taken = (os.path.normpath(os.path.join(directory, it)) for it in plan.from_working_tree)
        return Contents(
            is_private=True,
            directory=directory,
            commit=tree.commit if tree else None,
            command=plan.setup,
            variables=tuple(sorted(variables.items())),
            from_working_tree=tuple(map(_with_real_parent, taken)),
            former_top=former,
            with_history=with_history,
        )

    def _tree_for(self, plan: Plan) -> BuildTree:
        contents = self._contents(plan)
        if (tree := self._trees.get(contents)) is None:
            tree = self._trees[contents] = self._new_tree(contents)
            if contents.is_private:
                self._shared_outputs.watch(tree)
            elif not self._sets_up_in_place:
                tree.count_as_ready()
        tree.last_use = next(self._numbers)
        return tree

    def _new_tree(self, contents: Contents) -> BuildTree:
        commit = contents.commit
        names = (name for name, known in self.commits.items() if known == commit)
        where = f"at {next(names, commit[:12])}" if commit else IN_THE_WORKING_TREE
        source = self._working_tree(contents.with_history)
        return BuildTree(source, contents, self._new_directory(), where)

    def _another(self, tree: BuildTree, variables: Mapping[str, str]) -> BuildTree:
        merged = tuple({**dict(tree.contents.variables), **variables}.items())
        return self._new_tree(tree.contents._replace(is_private=True, variables=merged))

    def _new_directory(self) -> Path:
        """All are equally long, since a path's length moves the data and the stack."""
        if self._scratch is None:
            self._scratch = Path(os.path.realpath(tempfile.mkdtemp(prefix="csperf-trees-")))
        return self._scratch / f"{next(self._numbers):07}"

    def _as_stored(self, plan: Plan, tree: BuildTree) -> Plan:
        """With all that another command needs to make the same tree."""
        if not (plan.tree or tree.contents.is_private):
            return plan
        known, top = plan.tree or Tree(), tree.source.top
        prefix = os.path.relpath(tree.contents.directory, top)
        named_top = known.top or (top if top in repr(plan) else None)
        return replace(plan, tree=replace(known, prefix=prefix, top=named_top))


def _with_real_parent(path: str) -> str:
    return os.path.join(os.path.realpath(os.path.dirname(path)), os.path.basename(path))

"""The directories that --against and --setup make, and the variants' places in them."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

import msgspec

from csperf.build.cache import BuildCache
from csperf.build.object_cache import ObjectCache
from csperf.model.errors import BuildError
from csperf.model.plan import Plan
from csperf.model.text import excerpt
from csperf.system.checkouts import Repository
from csperf.system.environment import secrets_of
from csperf.system.launcher import Invocation, Launcher
from csperf.targets.job import WorkDirs
from csperf.targets.shell import SHELL
from csperf.workflows.compare.matrix import PlannedVariant


@dataclass(frozen=True)
class Checkouts:
    """What stands for the current directory at the old commit, and now. None is the real one."""

    repository: Repository | None = None
    old: str | None = None
    new: str | None = None
    build_cache: BuildCache | ObjectCache | None = None

    def settle(self, entry: PlannedVariant) -> tuple[Plan, WorkDirs]:
        """Sources are built in their tree and run here, on the same data. A command runs there."""
        plan, tree = entry.plan, self.old if entry.is_old else self.new
        if self.repository is None or tree is None:
            return plan, WorkDirs(build_in=entry.build_in, build_cache=self.build_cache)
        top = self.repository.top
        copy = os.path.normpath(os.path.join(tree, os.path.relpath(top)))

        def moved(word: str) -> str:
            return word.replace(f"{top}/", f"{copy}/")

        if not plan.sources:
            return msgspec.structs.replace(
                plan, arguments=tuple(map(moved, plan.arguments))
            ), WorkDirs(run_in=tree)
        is_local = (
            plan.compiler is not None and "/" in plan.compiler and os.path.exists(plan.compiler)
        )
        plan = msgspec.structs.replace(
            plan,
            sources=tuple(map(moved, plan.sources)),
            compiler=os.path.abspath(plan.compiler or "") if is_local else plan.compiler,
            compiler_flags=tuple(map(moved, plan.compiler_flags)),
        )
        return plan, WorkDirs(build_in=tree, build_cache=self.build_cache)


def make_checkouts(
    against: str | None, setup: str | None, scratch: Path, folder: Path
) -> Checkouts:
    """`folder` gets setup.log, and the directory that holds it is never copied."""
    trees = Checkouts()
    if against is not None:
        repository = Repository.here()
        old = repository.check_out(repository.commit(against), scratch / "old")
        # Both sides are then built alike, and the working tree gains no files.
        new = setup and repository.copy_working_tree(scratch / "new", folder.parent)
        trees = Checkouts(repository, old, new or None)
    if setup is not None:
        if trees.old:
            _set_up(setup, trees.old, f"at {against}", folder)
        _set_up(setup, trees.new or ".", "for the working tree", folder)
    return trees


def _set_up(command: str, directory: str, where: str, folder: Path) -> None:
    environment = os.environ | {"PWD": os.path.abspath(directory)}
    with contextlib.closing(Launcher()) as launcher:
        finished = launcher.run(Invocation(SHELL, [SHELL, "-c", command], environment, directory))
    secrets = secrets_of(commands=[[command]])
    said = secrets.in_output(finished.stdout.kept + finished.stderr.kept)
    with (folder / "setup.log").open("ab") as log:
        log.write(os.fsencode(f"$ {secrets.in_command(command)}  # {where}\n") + said)
    if finished.outcome != "ok":
        raise BuildError(
            f"--setup failed {where}; all of its output is in setup.log{excerpt(said)}"
        )

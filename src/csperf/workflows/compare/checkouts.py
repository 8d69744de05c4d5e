"""The directories that --against and --setup make, and the variants' places in them."""

import contextlib
import os
from collections.abc import Sequence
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
from csperf.system.paths import absolute_if_local
from csperf.targets.job import WorkDirs
from csperf.targets.shell import SHELL
from csperf.workflows.compare.matrix import PlannedVariant


@dataclass(frozen=True)
class Checkouts:
    """The copies of the user's `directory` at the old commit, and now. None is that directory."""

    directory: str = "."
    repository: Repository | None = None
    old: str | None = None
    new: str | None = None
    build_cache: BuildCache | ObjectCache | None = None

    def place(self, variant: PlannedVariant) -> tuple[Plan, WorkDirs]:
        """Sources are built in their checkout, and all run on the data in the user's directory.

        A command runs in its checkout.
        """
        plan, checkout = variant.plan, self.old if variant.is_old else self.new
        if self.repository is None or checkout is None:
            return plan, WorkDirs(variant.build_in, None, self.build_cache, self.directory)
        top = self.repository.top
        copy = os.path.normpath(os.path.join(checkout, os.path.relpath(top, self.directory)))

        def moved(words: Sequence[str]) -> tuple[str, ...]:
            return tuple(word.replace(f"{top}/", f"{copy}/") for word in words)

        if not plan.sources:
            plan = msgspec.structs.replace(plan, arguments=moved(plan.arguments))
            return plan, WorkDirs(run_in=checkout, base=self.directory)
        plan = msgspec.structs.replace(
            plan,
            sources=moved(plan.sources),
            compiler=plan.compiler and absolute_if_local(plan.compiler, self.directory),
            compiler_flags=moved(plan.compiler_flags),
            function=plan.function and plan.function.moved(lambda file: moved([file])[0]),
        )
        return plan, WorkDirs(
            checkout, None, self.build_cache, self.directory, builds_checkout=True
        )


def make_checkouts(
    against: str | None, setup: str | None, scratch: Path, folder: Path, directory: str = "."
) -> Checkouts:
    """`folder` gets setup.log, and the directory that holds it is never copied."""
    checkouts = Checkouts(directory)
    if against is not None:
        repository = Repository.at(directory)
        old = repository.check_out(repository.commit(against), scratch / "old")
        # Both commits are then built alike, and the working tree gains no files.
        new = setup and repository.copy_working_tree(scratch / "new", folder.parent)
        checkouts = Checkouts(directory, repository, old, new or None)
    if setup is not None:
        if checkouts.old:
            _set_up(setup, checkouts.old, f"at {against}", folder)
        _set_up(setup, checkouts.new or directory, "for the working tree", folder)
    return checkouts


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

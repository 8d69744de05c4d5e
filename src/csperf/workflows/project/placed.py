"""One variant in its tree: what it runs there, and what is stored of that."""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from csperf.build.setup_output import require_uninstrumented
from csperf.model.errors import MissingError
from csperf.model.plan import Plan
from csperf.model.project import ProjectBuild
from csperf.model.run_record import Run
from csperf.model.secrets import with_texts
from csperf.targets.interpreter import find_interpreter
from csperf.targets.job import Job
from csperf.targets.kinds import kind_of
from csperf.workflows.project import files, python_installs
from csperf.workflows.project.escapes import (
    SharedOutputs,
    require_no_wrapper,
    require_own_command,
    require_own_files,
)
from csperf.workflows.project.mapped_plans import MAPPED_FIELDS, mapped_plan
from csperf.workflows.project.paths import PathMap
from csperf.workflows.project.products import foreign_program, products_of
from csperf.workflows.project.programs import command_words, libraries, named_files
from csperf.workflows.project.trees import BuildTree
from csperf.workflows.project.variables import require_compiler

_MOST_DATA_NAMED = 20

NewTree = Callable[[BuildTree, Mapping[str, str]], BuildTree]


class PlacedVariant:
    """`plan` is the `asked` one with its paths mapped. `scratch` is a directory of its own."""

    def __init__(
        self,
        asked: Plan,
        tree: BuildTree,
        scratch: Path,
        log_folder: Path | None,
        new_tree: NewTree,
        shared_outputs: SharedOutputs,
    ) -> None:
        self.asked, self.tree, self._shared_outputs = asked, tree, shared_outputs
        self.plan = mapped_plan(asked, tree)
        self.binaries: list[Path] = []
        self.scratch, self._log_folder, self._new_tree = scratch, log_folder, new_tree
        self._record = ProjectBuild(
            command=asked.setup,
            variables=dict(tree.contents.variables),
        )
        self._named: list[str] = []

    @property
    def record(self) -> ProjectBuild:
        return self._record

    @property
    def top(self) -> str:
        return self.tree.top

    def set_up(self, job: Job) -> None:
        tree = self.tree
        if job.plan.mode == "plan":
            return
        require_compiler(self.asked, tree.contents.directory)
        if tree.contents.command and not tree.set_up:
            job.display.stage("Setting up")
        tree.make_ready(self._log_folder or job.folder.absolute)
        for warning in tree.set_up.warnings if tree.set_up else ():
            job.warn(warning.code, warning.message)
        if name := tree.absent_settings():
            job.warn(
                "ignored_build_settings",
                f"--setup ran without {name}, which git ignores, so this build may differ from "
                f"yours. To use it, add --from-working-tree {shlex.quote(name)}.",
            )
        self._record = replace(
            self._record,
            setup_ms=tree.set_up.time_ms if tree.set_up else None,
            data=tuple(tree.data[:_MOST_DATA_NAMED]) if job.work_dirs.run_in else (),
            sources=tree.source_state,
        )
        if tree.paths:
            self._map_environment(job, tree.paths)
        words = command_words(job.plan.arguments)
        self._named = named_files(words, job.run_directory, job.environment)
        if tree.paths and job.work_dirs.run_in:
            require_own_files((it for it in self._named if not files.is_data(it)), tree, tree.paths)
            require_no_wrapper(self._named, tree, tree.paths)
            self._map_libraries(job, tree.paths)
        if tree.paths or (self.asked.tree and self.asked.tree.against):
            self._redirect_python(job, words)

    def check(self, job: Job) -> None:
        """Once the program is built and found."""
        if job.plan.mode == "plan":
            return
        tree, executable = self.tree, job.findings.executable
        built = job.resolve([executable.path]) if executable and job.findings.build else []
        # The arguments of a program from sources are its input, whatever they hold.
        started = filter(files.is_elf, built if job.plan.sources else self._named)
        programs = [os.path.realpath(path) for path in started]
        loaded = [it for path in programs for it in self._libraries(path, job)]
        if tree.paths:
            sources = (it.path for it in job.findings.inputs if it.role in ("source", "header"))
            used = (*loaded, *(os.path.join(job.build_directory, it) for it in sources))
            require_own_files(used, tree, tree.paths)
            self._shared_outputs.require_none([*loaded, *self._named, *self._data(job)], tree)
        own = filter(tree.holds, loaded if built else (*programs, *loaded))
        binaries = list(dict.fromkeys((*built, *own)))
        self.binaries = list(map(Path, binaries))
        self._require_own_binary(binaries)
        require_uninstrumented(
            (self.asked.setup or "", *self._record.variables.values()), self.binaries
        )
        if executable and tree.paths and not job.plan.sources:
            self._note_program(os.path.join(job.run_directory, executable.path))
        products = tuple(products_of(tree, binaries, self._named))
        self._record = replace(self._record, products=products)

    def stored(self, run: Run, job: Job) -> Run:
        """With the plan as it was asked for, and no path of a temporary tree."""
        run = replace(run, project=self._record)
        if (paths := self.tree.paths) is None:
            return run
        back = paths.back

        def words(command: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(map(back, command))

        build, executable, kernel, plan = run.build, run.executable, run.kernel, run.plan
        steps = tuple(replace(it, command=words(it.command)) for it in build.steps) if build else ()
        # The sources keep the names that the saved inputs have.
        plan = replace(
            with_texts(plan, back),
            sources=words(plan.sources),
            function=plan.function and plan.function.moved(back),
        )
        unchanged = (
            name for name in MAPPED_FIELDS if getattr(job.plan, name) == getattr(self.plan, name)
        )
        return replace(
            run,
            plan=replace(plan, **{name: getattr(self.asked, name) for name in unchanged}),
            environment={name: back(value) for name, value in run.environment.items()},
            inputs=tuple(replace(file, path=back(file.path)) for file in run.inputs),
            build=build and replace(build, steps=steps),
            executable=executable and replace(executable, path=back(executable.path)),
            command=run.command and words(run.command),
            kernel=kernel and replace(kernel, build_options=back(kernel.build_options)),
        )

    def explained(self, message: str) -> str:
        """A failure's message, with no path of a temporary tree."""
        if (paths := self.tree.paths) is None:
            return message
        first, newline, said = paths.back(message).partition("\n")
        if "--from-working-tree" not in first and (name := self.tree.absent_code(said)):
            first += (
                f". There is no {name} {self.tree.where}; if it is needed, make it in --setup, or "
                f"add --from-working-tree {shlex.quote(name)}"
            )
        return first + newline + said

    def build_again(
        self, variables: Mapping[str, str], log_folder: Path | None = None
    ) -> BuildTree:
        """From clean, with these added to --setup's variables. The caller removes the tree."""
        tree = self._new_tree(self.tree, variables)
        try:
            tree.make_ready(log_folder)
        except BaseException:
            tree.remove()
            raise
        return tree

    def timed_setup(self, variables: Mapping[str, str]) -> float:
        """The milliseconds of one more clean build, without the copying."""
        tree = self.build_again(variables)
        tree.remove()
        return tree.set_up.time_ms if tree.set_up else 0.0

    def _data(self, job: Job) -> list[str]:
        """Its input, and the files of --setup that lie in a directory which the command names."""
        words = (os.path.normpath(it) for it in command_words(job.plan.arguments))
        folders = [it for it in words if os.path.isabs(it) and os.path.isdir(it)]
        made = filter(os.path.isfile, command_words([self.asked.setup or ""]))
        inside = (path for path in made if any(files.is_inside(path, it) for it in folders))
        return [*filter(None, [job.stdin_path]), *inside]

    def _libraries(self, program: str, job: Job) -> list[str]:
        return libraries(program, job.run_directory, job.environment)

    def _map_environment(self, job: Job, paths: PathMap) -> None:
        today = dict(job.environment)
        # A program that runs in the user's directory reads the data that lies there.
        mapped = (paths if job.work_dirs.run_in else paths.of_code()).environment(
            today, job.run_directory
        )
        if job.plan.reference and "PYTHONPATH" in today:  # today's reference judges every commit
            mapped["PYTHONPATH"] = today["PYTHONPATH"]
        job.environment.clear()
        job.environment.update(mapped)
        require_own_command(self.asked, job, self.tree, paths, today)

    def _map_libraries(self, job: Job, paths: PathMap) -> None:
        """LD_LIBRARY_PATH wins over a RUNPATH. `check` refuses what it does not win over."""
        loaded = (library for path in self._named for library in self._libraries(path, job))
        folders = (os.path.dirname(paths.path(it)) for it in loaded if paths.leads_back(it))
        if wanted := list(dict.fromkeys(folders)):
            _prepend(job.environment, "LD_LIBRARY_PATH", ":".join(wanted))

    def _redirect_python(self, job: Job, words: list[str]) -> None:
        """Both sides get the hook, since it adds to a start of Python."""
        plan, tree = job.plan, self.tree
        pythons = python_installs.interpreters(self._named, job.run_directory, job.environment)
        if "function" in kind_of(plan).groups or plan.is_script:
            given = plan.function.python if plan.function else plan.interpreter
            pythons.append(find_interpreter(given, job.base_directory, job.environment))
        top, installs = self._installs(pythons)
        if tree.paths:
            added = (entry.path for it in installs.folders for entry in _entries(it))
            installed = [path for path in added if path.endswith((".dist-info", ".pth"))]
            self._shared_outputs.require_none(installed, tree)
        if installs:
            python_installs.require_hook(words)
            python_installs.write_hook(self.scratch, top, tree.top, installs)
            _prepend(job.environment, "PYTHONPATH", str(self.scratch))

    def _installs(self, pythons: Sequence[str]) -> tuple[str, python_installs.Installs]:
        """With the directory that is installed, which may be another worktree of the project."""
        source = self.tree.source
        own = python_installs.installs_of(source.top, pythons)
        if pythons and source.repository and not own:
            for top in sorted(source.repository.other_worktrees(), key=len, reverse=True):
                if (other := python_installs.installs_of(top, pythons)).is_editable:
                    return top, other
        return source.top, own

    def _note_program(self, program: str) -> None:
        """A script's commit may change its work and no binary, so that is not worth a word."""
        tree, commit = self.tree, self.tree.contents.commit
        # A --setup that linked nothing made data, and any program may read that.
        may_be_foreign = not self.binaries and (commit or any(map(files.is_elf, tree.made)))
        foreign = foreign_program(tree, program, self._named) if may_be_foreign else None
        if foreign or Path(program).resolve() in self.binaries:
            self._record = replace(self._record, commit=commit, foreign_program=foreign)

    def _require_own_binary(self, binaries: Sequence[str]) -> None:
        taken = [self.tree.in_tree(path) for path in self.tree.contents.from_working_tree]
        is_taken = (any(files.is_inside(path, it) for it in taken) for path in binaries)
        if self.tree.contents.commit and not self.tree.set_up and binaries and all(is_taken):
            raise MissingError(
                f"--from-working-tree brings {os.path.basename(binaries[0])} as it was built "
                "today, so nothing would be older; name its source there, and add --setup"
            )


def _prepend(environment: dict[str, str], name: str, entry: str) -> None:
    environment[name] = ":".join(filter(None, (entry, environment.get(name))))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []

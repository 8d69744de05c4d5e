"""One variant in its tree: what it runs there, and the checks that it runs nothing else."""

import contextlib
import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from msgspec.structs import replace

from csperf.model.build import Executable
from csperf.model.errors import BuildError, MissingError
from csperf.model.plan import Plan, StoredPlan
from csperf.model.project import Product, ProjectBuild
from csperf.model.run_record import Run
from csperf.system.paths import which
from csperf.targets.interpreter import find_interpreter
from csperf.targets.job import Job
from csperf.targets.kinds import kind_of
from csperf.workflows.project import files, python_installs
from csperf.workflows.project.paths import PathMap
from csperf.workflows.project.programs import code_sha256, command_words, libraries, named_files
from csperf.workflows.project.trees import BuildTree
from csperf.workflows.project.variables import require_compiler

_MOST_DATA_NAMED = 20
_MOST_PRODUCTS = 200
_LARGEST_SCRIPT_BYTES = 1 << 20
# A file's time comes from a clock that may be a tick behind.
_CLOCK_TICK_S = 0.01

NewTree = Callable[[BuildTree, Mapping[str, str]], BuildTree]


class PlacedVariant:
    """`asked` is its plan before any path was mapped. `scratch` is a directory of its own."""

    def __init__(
        self,
        asked: Plan,
        tree: BuildTree,
        scratch: Path,
        log_folder: Path | None,
        new_tree: NewTree,
    ) -> None:
        self.asked, self.tree = asked, tree
        self.binaries: list[Path] = []
        self.scratch, self._log_folder, self._new_tree = scratch, log_folder, new_tree
        self._record = ProjectBuild(command=asked.setup, variables=dict(tree.contents.variables))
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
        self._record = replace(
            self._record,
            setup_ms=tree.set_up.time_ms if tree.set_up else None,
            data=tuple(tree.data[:_MOST_DATA_NAMED]) if job.work_dirs.run_in else (),
            sources=tree.source_state,
        )
        today = dict(job.environment)
        if tree.paths:
            mapped = tree.paths.environment(today, job.run_directory)
            job.environment.clear()
            job.environment.update(mapped)
        words = command_words(job.plan.arguments)
        self._named = named_files(words, job.run_directory, job.environment)
        if tree.paths:
            self._require_own_command(job, tree.paths, today)
            self._map_libraries(job, tree.paths)
        if tree.paths or (self.asked.tree and self.asked.tree.against):
            self._redirect_python(job, words)

    def check(self, job: Job) -> None:
        """Once the program is built and found."""
        if job.plan.mode == "plan":
            return
        executable = job.findings.executable
        built = job.resolve([executable.path]) if executable and job.findings.build else []
        programs = [os.path.realpath(path) for path in (*built, *self._named) if files.is_elf(path)]
        loaded = [it for path in programs for it in self._libraries(path, job)]
        if paths := self.tree.paths:
            sources = (it.path for it in job.findings.inputs if it.role in ("source", "header"))
            for path in (*loaded, *(os.path.join(job.build_directory, it) for it in sources)):
                if paths.leads_back(path):
                    raise self._in_working_tree(path)
            self._require_built_inside([*programs, *loaded, *self._named])
        own = [it for it in (*programs, *loaded) if it in built or self._is_in_tree(it)]
        self.binaries = [Path(it) for it in dict.fromkeys((*built, *own))]
        products = list(dict.fromkeys((*map(str, self.binaries), *self._other_products(own))))
        self._record = replace(
            self._record, products=tuple(map(self._product, products[:_MOST_PRODUCTS]))
        )

    def stored(self, run: Run, job: Job) -> Run:
        """With the plan as it was asked for, and no path of a temporary tree."""
        run = replace(run, project=self._record)
        if (paths := self.tree.paths) is None:
            return replace(run, plan=self.asked.converted(StoredPlan))

        back = paths.back

        def words(command: tuple[str, ...]) -> tuple[str, ...]:
            return tuple(map(back, command))

        build, executable, kernel = run.build, run.executable, run.kernel
        steps = tuple(replace(it, command=words(it.command)) for it in build.steps) if build else ()
        function = job.plan.function and job.plan.function.moved(back)
        plan = self.asked.converted(StoredPlan, sources=words(job.plan.sources), function=function)
        return replace(
            run,
            plan=plan,
            environment={name: back(value) for name, value in run.environment.items()},
            inputs=tuple(replace(file, path=back(file.path)) for file in run.inputs),
            build=build and replace(build, steps=steps),
            executable=executable and Executable(back(executable.path), executable.sha256),
            command=run.command and words(run.command),
            kernel=kernel and replace(kernel, build_options=back(kernel.build_options)),
        )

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

    def _is_in_tree(self, path: str) -> bool:
        name = os.path.relpath(path, self.tree.top)
        parents = (os.path.join(self.tree.top, parent) for parent in Path(name).parents[:-1])
        return files.is_inside(path, self.tree.top) and not any(map(files.is_environment, parents))

    def _libraries(self, program: str, job: Job) -> list[str]:
        return libraries(program, job.run_directory, job.environment)

    def _require_own_command(self, job: Job, paths: PathMap, today: Mapping[str, str]) -> None:
        """What the working tree gives today's command must come from the tree, and be there."""
        start = paths.back(job.run_directory)
        for word in command_words(self.asked.arguments) if not job.plan.sources else ():
            command = which(word, start, today)
            if command and paths.leads_back(command) and "/" not in word:
                found = which(word, job.run_directory, job.environment)
                if not (found and self._is_in_tree(os.path.realpath(found))):
                    raise self._absent(command)
            path = os.path.join(start, word)
            is_program = os.path.isfile(path) and not files.is_data(path) and paths.leads_back(path)
            if is_program and not os.path.exists(paths.path(path)) and not self._is_output(word):
                raise self._absent(path)
        for path in self._named:
            if paths.leads_back(path) and not (job.plan.sources or files.is_data(path)):
                raise self._in_working_tree(path)
            if self._is_wrapper(path, paths):
                raise MissingError(
                    f"{path} names the working tree, so it would run the same code "
                    f"{self.tree.where}; give the command that it starts"
                )

    def _is_output(self, word: str) -> bool:
        """As of a compiler that is being timed."""
        line = " ".join(self.asked.arguments)
        return (
            f"-o {word}" in line or line.startswith(("make", "ninja")) or bool(self.asked.prepare)
        )

    def _is_wrapper(self, path: str, paths: PathMap) -> bool:
        is_outside = not files.is_inside(os.path.realpath(path), paths.copy)
        if not (is_outside and files.is_code(path)) or paths.leads_back(path):
            return False
        with contextlib.suppress(OSError), open(path, "rb") as file:
            text = os.fsdecode(file.read(_LARGEST_SCRIPT_BYTES))
            return paths.literal(text) != text or paths.text(text) != text
        return False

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
        installs = python_installs.installs_of(tree.source.top, pythons)
        if tree.paths:
            added = (entry.path for it in installs.folders for entry in _entries(it))
            self._require_built_inside([it for it in added if it.endswith((".dist-info", ".pth"))])
        if installs:
            python_installs.require_hook(words)
            python_installs.write_hook(self.scratch, tree.source.top, tree.top, installs)
            _prepend(job.environment, "PYTHONPATH", str(self.scratch))

    def _require_built_inside(self, used: list[str]) -> None:
        """Elsewhere, the next variant's build would take the place of this one's."""
        for path in used:
            is_outside = not files.is_inside(os.path.realpath(path), self.tree.top)
            is_program = os.path.isdir(path) or path.endswith(".pth") or not files.is_data(path)
            if is_outside and is_program and self._was_built(path):
                raise BuildError(
                    f"--setup wrote {path}, outside its own copy of the project, so the variants "
                    "would overwrite each other; build or install into a relative directory"
                )

    def _was_built(self, path: str) -> bool:
        done = self.tree.set_up
        with contextlib.suppress(OSError):
            return bool(done and done.began - _CLOCK_TICK_S <= os.stat(path).st_ctime <= done.ended)
        return False

    def _other_products(self, binaries: list[str]) -> Iterator[str]:
        """What the build made, as far as the program may load it or start it unseen."""
        if not (self.tree.set_up and self.tree.paths):
            return
        made = self.tree.made
        linked = [it for it in made if files.is_elf(it) and not it.endswith(".o")]
        if not binaries:
            yield from linked or made
            return
        contents = b"".join(Path(path).read_bytes() for path in binaries)
        if b"dlopen" in contents:
            yield from (path for path in linked if ".so" in os.path.basename(path))
        # A file whose name the program holds, or that the command names, is one that it uses.
        yield from (
            path
            for path in made
            if path in self._named or os.fsencode(f"{os.path.basename(path)}\0") in contents
            if path in linked or files.is_data(path) or path in self._named
        )

    def _product(self, path: str) -> Product:
        name = os.path.relpath(path, self.tree.top) if self._is_in_tree(path) else "program"
        return Product(name, code_sha256(path, self.tree.top))

    def _absent(self, path: str) -> MissingError:
        name = os.path.relpath(os.path.realpath(path), self.tree.contents.directory)
        return MissingError(
            f"{name} does not exist {self.tree.where}; build it with --setup, or, if it is the "
            f"benchmark and not the code to measure, add --from-working-tree {name}"
        )

    def _in_working_tree(self, path: str) -> MissingError:
        name = os.path.relpath(os.path.realpath(path), self.tree.contents.directory)
        return MissingError(
            f"it would use {name} of the working tree, and not the one {self.tree.where}; build "
            "that with --setup, and reach it by a relative path or $ORIGIN"
        )


def _prepend(environment: dict[str, str], name: str, entry: str) -> None:
    environment[name] = ":".join(filter(None, (entry, environment.get(name))))


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []

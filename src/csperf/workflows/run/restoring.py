"""Turns a saved run back into a plan, with its saved inputs laid out as they once were."""

import os
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from csperf.model.build import InputFile
from csperf.model.errors import StorageError, UsageError
from csperf.model.plan import Plan, StoredPlan
from csperf.model.secrets import PLACEHOLDER, with_texts
from csperf.store.files import file_sha256
from csperf.store.saved import SavedRun
from csperf.system.environment import secrets_of
from csperf.system.paths import which
from csperf.workflows.project.saved import plan_to_repeat


@dataclass(frozen=True)
class Restored:
    """The plan's sources and flags are relative to `build_in`."""

    plan: StoredPlan
    build_in: str | None


def restore(saved: SavedRun, scratch: Path, directory: str = ".") -> Restored:
    """`scratch` is an empty directory that must outlive the run."""
    run, plan = saved.run, plan_to_repeat(saved, directory)
    is_from_tree = plan.tree is not None
    if is_from_tree:  # the checkout has the others
        given = (file for file in run.inputs if file.role in ("stdin", "expected"))
        run = msgspec.structs.replace(run, inputs=tuple(given))
    if not (is_from_tree or (run.inputs or run.function if plan.sources else plan.arguments)):
        raise StorageError(
            f"{saved.folder} ended before its program was saved; measure the original again"
        )
    # Deep enough that a path which climbs with .. stays inside.
    depth = max((file.path.count("..") for file in run.inputs), default=0)
    root, work = scratch / "root" / Path(*["up"] * depth), scratch / "work" / Path(*["up"] * depth)
    work.mkdir(parents=True)

    def place(path: str) -> str:
        return f"{root}{path}" if os.path.isabs(path) else os.path.join(work, path)

    def place_if_absolute(path: str) -> str:
        return place(path) if os.path.isabs(path) and not is_from_tree else path

    for file in run.inputs:
        _copy(saved, file, place(file.path), directory)
    moved = [os.path.dirname(file.path) for file in run.inputs if os.path.isabs(file.path)]
    kernel = plan.kernel and msgspec.structs.replace(
        plan.kernel,
        arguments=tuple(_with_data(text, run.inputs, str(root)) for text in plan.kernel.arguments),
    )
    expect = plan.expect
    if expect and any(file.role == "expected" for file in run.inputs):
        expect = msgspec.structs.replace(expect, file=place(expect.file))
    counted = plan.work
    if counted and not os.path.exists(os.path.join(directory, counted.device_profile or ".")):
        counted = msgspec.structs.replace(counted, device_profile=None)
    function = plan.function and plan.function.moved(place_if_absolute)
    if function and run.function and which(run.function.python):
        function = msgspec.structs.replace(function, python=run.function.python)
    reference = plan.reference and plan.reference.moved(place_if_absolute)
    if reference and reference.python and not which(reference.python, directory):
        reference = msgspec.structs.replace(reference, python=None)
    has_stdin = any(file.role == "stdin" for file in run.inputs)
    plan = msgspec.structs.replace(
        plan,
        mode="measure",
        requested_backend="gpu" if plan.require_gpu else plan.compiler_family or plan.backend,
        sources=tuple(map(place_if_absolute, plan.sources)),
        compiler=plan.compiler if plan.setup else saved_compiler(saved, directory),
        compiler_flags=tuple(_redirected(flag, moved, str(root)) for flag in plan.compiler_flags),
        stdin_file=place(plan.stdin_file or "") if has_stdin else plan.stdin_file,
        kernel=kernel,
        function=function,
        expect=expect,
        reference=reference,
        work=counted,
    )
    return Restored(plan, str(work) if plan.sources and not is_from_tree else None)


def with_secrets(saved: StoredPlan, given: Mapping[str, str], folder: object) -> Plan:
    """Adds the `given` variables to a saved plan, and fills in what was withheld from it.

    A value that is not given is taken from the environment, where an empty one does not count.
    """
    known = {name: value for name, value in os.environ.items() if value} | dict(given)
    used, missing = set[str](), list[str]()

    def supplied(name: str) -> str:
        used.add(name)
        if (value := known.get(name)) is None:
            missing.append(name)
        return value or ""

    variables = saved.env.keys() & given.keys()
    kept = {name: value for name, value in saved.env.items() if name not in given}
    filled = with_texts(
        msgspec.structs.replace(saved, env=kept),
        lambda text: PLACEHOLDER.sub(lambda match: supplied(match[1]), text),
    )
    env = {name: supplied(name) if value is None else value for name, value in filled.env.items()}
    if names := list(dict.fromkeys(missing)):
        options = " ".join(f"--env {name}=VALUE" for name in names)
        raise UsageError(
            f"{folder} does not hold the value of {', '.join(names)}, which looked like a secret; "
            f"export {'it' if len(names) == 1 else 'them'}, or add `{options}`"
        )
    plan = filled.converted(Plan, env=env)
    # A value that filled a placeholder becomes a variable only if nothing else marks it as secret.
    conceal = secrets_of(plan).in_command
    added = {
        name: known[name]
        for name in sorted(used | given.keys())
        if name in variables or name not in used or conceal(known[name]) == known[name]
    }
    return msgspec.structs.replace(plan, env=plan.env | added)


def _copy(saved: SavedRun, file: InputFile, destination: str, directory: str) -> None:
    source = saved.path(file.saved_as) if file.saved_as else Path(directory, file.path)
    if source is None or not source.is_file() or file_sha256(source) != file.sha256:
        problem = "is missing or changed; fetch the folder again"
        if file.saved_as is None:
            problem = (
                "was too large to save or held a secret, and is not here as it was; put it back"
            )
        raise StorageError(f"{file.path}, an input of {saved.folder}, {problem}")
    os.makedirs(os.path.dirname(destination), exist_ok=True)
    shutil.copyfile(source, destination)


def saved_compiler(saved: SavedRun, directory: str = ".") -> str | None:
    """The one that built it, wherever that choice came from, if this machine has it."""
    plan, build = saved.run.plan, saved.run.build
    used = build.compilers[0].command if build and build.compilers else ()
    if plan.compiler is None and len(used) == 1 and which(used[0], directory):
        return used[0]
    path = os.path.abspath(os.path.join(directory, plan.compiler or ""))
    return path if plan.compiler and os.path.exists(path) else plan.compiler


def _redirected(flag: str, moved: Sequence[str], root: str) -> str:
    """Points an absolute include directory at its saved copy."""
    option, slash, rest = flag.partition("/")
    directory = (slash + rest).rstrip("/")
    is_include = option in ("", "-I", "-iquote")
    if directory and is_include and any(f"{place}/".startswith(f"{directory}/") for place in moved):
        return f"{option}{root}{directory}"
    return flag


def _with_data(argument: str, inputs: Sequence[InputFile], root: str) -> str:
    for file in inputs:
        if file.role == "data" and os.path.isabs(file.path) and argument.endswith(f":{file.path}"):
            return argument.removesuffix(file.path) + root + file.path
    return argument

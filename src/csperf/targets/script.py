"""Saves a Python script with its local imports, and works out how it is launched."""

import ast
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from csperf.build.sources import as_operand, require_file
from csperf.model.build import Executable, InputRole
from csperf.store.files import file_sha256
from csperf.store.inputs import save_inputs
from csperf.system.launcher import Invocation
from csperf.targets.interpreter import find_interpreter
from csperf.targets.job import Job
from csperf.targets.program import launching
from csperf.targets.shell import SHELL, shell_line

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def save_script(job: Job) -> None:
    script, directory = job.plan.sources[0], job.build_directory
    require_file(script, "script", directory)
    files: list[tuple[InputRole, str]] = [("source", script)]
    files += (("header", module) for module in local_imports(script, directory))
    job.findings.inputs += save_inputs(job.folder, "build/sources", files, directory)
    job.findings.why_not_relinked = "a script"
    if name := _only_definition(_statements(Path(directory, script))):
        job.warn(
            "script_only_defines",
            f"{script} defines {name} and calls nothing, so only Python's start-up and the imports "
            f"are timed. To time the function, give {script}:{name}.",
        )


def script_invocation(job: Job) -> Invocation | None:
    """None if nothing is to be launched."""
    plan, script = job.plan, job.plan.sources[0]
    python = find_interpreter(plan.interpreter, job.base_directory, job.environment)

    def command(path: str) -> list[str]:
        if plan.shell:
            return [SHELL, "-c", f'"$0" "$1" {shell_line(plan.arguments)}', python, path]
        return [python, path, *plan.arguments]

    job.findings.command = tuple(command(as_operand(script)))
    if plan.mode == "plan":
        return None
    job.findings.executable = Executable(python, file_sha256(Path(python)))
    is_here = job.build_directory == job.run_directory
    words = command(as_operand(script) if is_here else os.path.join(job.build_directory, script))
    return launching(job, words[0], words)


def local_imports(script: str, directory: str) -> list[str]:
    """The modules under the script's directory that its import statements reach."""
    root, found, waiting = os.path.dirname(script), {script: None}, [script]
    while waiting:
        file = waiting.pop()
        for module in _imported(file, root, directory):
            for path in map(os.path.normpath, (f"{module}.py", f"{module}/__init__.py")):
                if path not in found and os.path.isfile(os.path.join(directory, path)):
                    found[path] = None
                    waiting.append(path)
    return list(found)[1:]


def _imported(file: str, root: str, directory: str) -> Iterator[str]:
    """The paths that it may import, with no extension, and those of their packages."""
    statements = _statements(Path(directory, file))
    for node in (node for statement in statements for node in ast.walk(statement)):
        start, names = root, []
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
            if node.level:
                start = os.path.join(os.path.dirname(file), *[".."] * (node.level - 1))
        for parts in (name.strip(".").split(".") for name in names):
            yield from (os.path.join(start, *parts[:end]) for end in range(1, len(parts) + 1))


def _statements(file: Path) -> list[ast.stmt]:
    """None of a file that only another version of Python can read."""
    with contextlib.suppress(OSError, SyntaxError, ValueError, RecursionError):
        return ast.parse(file.read_bytes()).body
    return []


def _only_definition(statements: list[ast.stmt]) -> str | None:
    """The first function of a file that does nothing but import and define."""
    for statement in statements:
        if not isinstance(statement, _DEFINITIONS) and any(
            isinstance(node, ast.Call | ast.For | ast.While | ast.comprehension)
            for node in ast.walk(statement)
        ):
            return None
    return next((it.name for it in statements if isinstance(it, ast.FunctionDef)), None)

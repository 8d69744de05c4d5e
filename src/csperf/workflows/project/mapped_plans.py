"""A plan whose paths lead into its private tree."""

import os
from collections.abc import Iterator

from msgspec.structs import replace

from csperf.model.plan import Plan
from csperf.system.paths import absolute_if_local
from csperf.targets.kinds import kind_of
from csperf.workflows.project.paths import PathMap
from csperf.workflows.project.trees import BuildTree

MAPPED_FIELDS = (
    "arguments",
    "cwd",
    "prepare",
    "cleanup",
    "compiler",
    "compiler_flags",
    "stdin_file",
    "expect",
)
# csperf's own builds get these as flags, since its compilers inherit csperf's environment.
_SEARCH_FLAGS = {
    "CPATH": "-I",
    "C_INCLUDE_PATH": "-isystem",
    "CPLUS_INCLUDE_PATH": "-isystem",
    "LIBRARY_PATH": "-L",
}


def runs_in_its_tree(plan: Plan) -> bool:
    """In a race between commits, sources all read the data in the user's directory."""
    return plan.is_script or not (plan.sources and plan.tree and plan.tree.against)


def mapped_plan(plan: Plan, tree: BuildTree) -> Plan:
    if tree.paths is None or plan.mode == "plan":
        return plan
    if plan.sources:
        plan = _with_mapped_build(plan, tree.paths, tree.contents.directory)
    if runs_in_its_tree(plan):
        plan = _with_mapped_launch(plan, tree.paths, tree.contents.directory)

    def given_or_made(file: str) -> str:
        """Every variant gets the user's own, if there is one."""
        path = os.path.join(tree.contents.directory, file)
        return file if os.path.exists(path) or not plan.setup else tree.in_tree(path)

    return replace(
        plan,
        stdin_file=plan.stdin_file and given_or_made(plan.stdin_file),
        expect=plan.expect and replace(plan.expect, file=given_or_made(plan.expect.file)),
    )


def _with_mapped_build(plan: Plan, paths: PathMap, directory: str) -> Plan:
    def moved(word: str) -> str:
        return paths.relative(paths.text(word), directory)

    flags = tuple(map(paths.text, plan.compiler_flags))
    if "compiler" in kind_of(plan).groups and not plan.sources[0].endswith(".rs"):
        flags += tuple(_search_flags(paths))
    return replace(
        plan,
        sources=tuple(map(moved, plan.sources)),
        compiler=plan.compiler and absolute_if_local(plan.compiler, directory),
        compiler_flags=flags,
        function=plan.function and plan.function.moved(moved),
    )


def _search_flags(paths: PathMap) -> Iterator[str]:
    for name, flag in _SEARCH_FLAGS.items():
        for entry in filter(os.path.isabs, os.environ.get(name, "").split(":")):
            if paths.leads_back(entry):
                yield flag + paths.path(entry)


def _with_mapped_launch(plan: Plan, paths: PathMap, directory: str) -> Plan:
    start = os.path.normpath(os.path.join(directory, plan.cwd or ""))
    return replace(
        plan,
        arguments=tuple(paths.relative(paths.text(word), start) for word in plan.arguments),
        cwd=plan.cwd and paths.relative(paths.text(plan.cwd), directory),
        prepare=plan.prepare and paths.text(plan.prepare),
        cleanup=plan.cleanup and paths.text(plan.cleanup),
    )

"""Gives the command of --setup the values of a variant's axes."""

import re
import shlex
from collections.abc import Mapping

from msgspec.structs import replace

from csperf.model.expressions import filled, short_name
from csperf.model.plan import Draft
from csperf.model.project import Tree
from csperf.targets.kinds import kind_of
from csperf.workflows.project.setup_command import only_prepares_data

# A name in braces that is not the shell's own ${NAME}, or what changes the shell's quoting.
_TOKEN = re.compile(r"""\$\{\w+\}|\{[\w.]+\}|\\.|['"]""")


def with_setup_axes(plan: Draft, values: Mapping[str, str], directory: str = ".") -> Draft:
    """If one of them can reach the build, the plan gets a private tree.

    Whether a variable does is decided later, from the project's files.
    """
    if plan.setup is None:
        return plan
    parameters = {short_name(it): text for it, text in values.items() if it.startswith("param.")}
    command = _filled_command(plan.setup, {**values, **parameters})
    kinds = {axis.partition(".")[0] for axis in values}
    is_compiled = "compiler" in kind_of(plan).groups and kinds & {"compiler", "flags", "define"}
    if command == plan.setup and plan.sources and only_prepares_data(command, directory):
        # The axes and the layouts reach the program itself, and all variants read the same data.
        return replace(plan, tree=None) if plan.tree == Tree() else plan
    if command == plan.setup and not is_compiled:
        return plan
    tree = plan.tree or Tree()
    if is_compiled and plan.sources:
        flags = shlex.split(values.get("flags", "")) + [
            f"-D{short_name(it)}={text}" for it, text in values.items() if it.startswith("define.")
        ]
        tree = replace(tree, flags=(*tree.flags, *flags))
    return replace(plan, setup=command, tree=tree)


def _filled_command(command: str, values: Mapping[str, str]) -> str:
    """Each value stays one piece of text in any quotes, but a lone {flags} gives its words."""
    inside = ""

    def quoted(value: str) -> str:
        word = shlex.quote(value)
        return word if word == value else f"{inside}{word}{inside}"

    def replacement(token: re.Match[str]) -> str:
        nonlocal inside
        if token[0] in "'\"" and inside in ("", token[0]):
            inside = "" if inside else token[0]
        around = command[: token.start()][-1:] + command[token.end() :][:1]
        if (
            token[0] == "{flags}"
            and "flags" in values
            and not (inside or around.strip(" \t\n;&|)"))
        ):
            return shlex.join(shlex.split(values["flags"]))
        return filled(token[0], values, quoted) if token[0].startswith("{") else token[0]

    return _TOKEN.sub(replacement, command)

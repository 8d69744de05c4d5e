"""Writes what follows from the table of options. `make generated` runs it."""

import re

import click

from csperf.cli.group import group
from csperf.options import table
from csperf.options.option import Defaulted, Flag, Repeated, Switch, Valued

from support import ROOT

API = ROOT / "src/csperf/api.py"
REFERENCE = ROOT / "docs/reference/options.md"

_INTRODUCTION = """\
# Options

This page lists every option of every command. `csperf COMMAND --help` prints the same text.
`make generated` writes the page from `src/csperf/options/table.py`, so make changes there.

The options of `run`, `compare`, `tune` and `bisect` are also the keywords of the
[Python API](python-api.md).
Those of the first two are the keys of a [suite file](suite-file.md). There, write `max_time` for
`--max-time`. The last column of their tables gives those names, and says where an option is not
available.

An option takes effect or is refused. One that takes a single value is refused if it is given twice
with different values. The options of csperf 0.2.0 still work, and are listed in
[Switching](../guides/switching.md).
"""


def generated_files():
    return {API: _api(), REFERENCE: _reference()}


def _api():
    def with_keywords(found):
        options = table.taken_by("api", found[2])
        return found[1] + "".join(f"    {_keyword(it, found[2])},\n" for it in options)

    start = r"(@_command\ndef (\w+)\(\n    \*.*\n)"
    return re.sub(start + r"(?:    .*\n)*", with_keywords, API.read_text())


def _keyword(option, command):
    name = option.spellings[0]
    if not isinstance(option, Valued):
        return (
            f"{name}: bool = False" if isinstance(option, Flag) else f"{name}: bool | None = None"
        )
    kind = option.type.in_python.replace("'", '"')
    if isinstance(option, Defaulted):
        return f'{name}: {kind} = "{option.default}"'
    if option.repeats_in(command) and not option.type.holds_all:
        kind = f"Sequence[{kind}]" if isinstance(option, Repeated) else f"{kind} | Sequence[{kind}]"
    return f"{name}: {kind} | None = None"


def _reference():
    context = click.Context(group)
    names = group.list_commands(context)
    sections = (_section(name, group.get_command(context, name)) for name in names)
    return "\n".join((_INTRODUCTION, *sections))


def _section(name, command):
    usage = " ".join(("csperf", name, *command.collect_usage_pieces(click.Context(command))))
    has_names = name in ("run", "compare", "tune", "bisect")
    header = ["Option", "Meaning", "Default", *["In Python and suites"] * has_names]
    rows = [header, ["---"] * len(header)]
    for option in table.options_of(name):
        meaning, _, default = option.help_for(name).partition("[default: ")
        cells = [_usage(option), meaning.strip(), default.removesuffix("]"), _names(option)]
        rows.append([cell.replace("|", "\\|") for cell in cells[: len(header)]])
    lines = [f"## {name}", "", command.short_help, "", "```text", usage, "```", ""]
    return "\n".join((*lines, *(f"| {' | '.join(row)} |" for row in rows), ""))


def _usage(option):
    if option is table.ARGS:
        return "`-- ARGS...`"
    if isinstance(option, Switch):
        return ", ".join(f"`{word}`" for word in option.words(("on", "off")))
    if isinstance(option, Valued):
        return f"`{option.flag} {'|'.join(option.type.choices) or option.type.metavar}`"
    return f"`{option.flag}`"


def _names(option):
    if "api" not in option.front_ends:
        return "command line only"
    names = " or ".join(f"`{spelling}`" for spelling in option.spellings)
    is_in_suites = option in table.taken_by("suite", "run", "compare") or option is table.NAME
    return names if is_in_suites else f"{names}; not in suites"


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.write_text(text)

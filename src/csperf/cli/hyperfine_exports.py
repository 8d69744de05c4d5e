"""The files of --export-json, --export-csv and --export-markdown."""

import os
import re
import shlex
from collections.abc import Sequence

from csperf.cli import console
from csperf.model.comparison import Comparison
from csperf.model.expressions import short_name
from csperf.options import table
from csperf.options.errors import OptionError
from csperf.options.values import Values
from csperf.report.exports import export_warnings, exported_runs
from csperf.report.hyperfine_files import (
    NamedRun,
    hyperfine_csv,
    hyperfine_json,
    hyperfine_markdown,
)
from csperf.store.files import is_stream
from csperf.store.saved import Loaded, SavedRun
from csperf.workflows.saved.exclusions import with_exclusions
from csperf.workflows.saved.output_file import claim_output, write_output

_EXPORTS = (table.EXPORT_JSON, table.EXPORT_CSV, table.EXPORT_MARKDOWN)
_STANDARD_OUTPUT = "-"


class HyperfineExports:
    """A file that cannot be written fails here, before anything is measured."""

    def __init__(self, values: Values, operands: Sequence[str]) -> None:
        self._paths = {it: path for it in _EXPORTS if (path := values[it])}
        self._is_labelled = values.is_set(
            table.LABEL if values.command == "compare" else table.NAME
        )
        inputs = [*operands, *values[table.ARGS], values[table.STDIN_FILE] or ""]
        inputs += [part for word in inputs for part in re.split(r"[\s<=]", word)]
        if self._paths and any(map(values.is_set, (table.BUILD_ONLY, table.PLAN_ONLY))):
            raise OptionError("an export needs launches; leave out {build_only} and {plan_only}")
        if list(map(str, self._paths.values())).count(_STANDARD_OUTPUT) + values[table.JSON] > 1:
            raise OptionError("standard output holds one document; give the exports files")
        output = values[table.OUTPUT] if values.command == "run" else None
        files = [it for it in (*self._paths.values(), output) if it]
        real = [os.path.realpath(path) for path in files if not is_stream(path)]
        if len(set(real)) < len(real):
            raise OptionError("two results would go to one file; give each a name of its own")
        for option, path in self._paths.items():
            if str(path) != _STANDARD_OUTPUT:
                claim_output(path, inputs, option.flag)

    def write(self, runs: Sequence[SavedRun], comparison: Comparison | None = None) -> None:
        if not self._paths:
            return
        results = [Loaded(with_exclusions(runs, comparison) if comparison else tuple(runs))]
        console.warn(dict.fromkeys(export_warnings(results, "hyperfine")))
        axes = {it.name: it.axes for it in comparison.variants} if comparison else {}
        kept = list(exported_runs(results, only_ok=True))
        commands = [_command(saved) or name for name, saved in kept]
        are_distinct = len(set(commands)) == len(commands)
        named = [
            NamedRun(
                command if are_distinct and not self._is_labelled else name,
                saved,
                {short_name(axis): it for axis, it in axes.get(saved.run.plan.name, {}).items()},
            )
            for command, (name, saved) in zip(commands, kept, strict=True)
        ]
        statements = [pair.statement for pair in comparison.comparisons] if comparison else []
        texts = {
            table.EXPORT_JSON: hyperfine_json(named),
            table.EXPORT_CSV: hyperfine_csv(named),
            table.EXPORT_MARKDOWN: hyperfine_markdown(named, statements),
        }
        for option, path in self._paths.items() if named else ():
            if str(path) == _STANDARD_OUTPUT:
                console.json_once(texts[option].encode())
            else:
                write_output(path, texts[option].encode(), option.flag)


def _command(saved: SavedRun) -> str | None:
    """None unless the command is all that was measured."""
    plan = saved.run.plan
    if plan.sources or saved.run.harness:
        return None
    return " ".join(plan.arguments) if plan.shell else shlex.join(plan.arguments)

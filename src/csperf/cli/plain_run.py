"""Starts an ordinary `csperf run` without click, which would add a tenth to its fixed cost.

Help, mistakes and every unusual spelling are left to click, so it alone words their messages.
"""

import functools
import os
from collections.abc import Callable, Sequence

from csperf.cli.run_output import measure
from csperf.model.errors import UsageError
from csperf.options import table
from csperf.options.option import Valued
from csperf.options.records import run_draft_from
from csperf.options.values import Values
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.shaders import refuse_shaders


def plain_run(words: Sequence[str]) -> Callable[[], int] | None:
    """`words` follow `run`. None if they need click."""
    parsed = None if "_CSPERF_COMPLETE" in os.environ else parse(words)
    return parsed and functools.partial(_run, *parsed)


def parse(words: Sequence[str]) -> tuple[Values, tuple[str, ...]] | None:
    """The options and the sources."""
    known = {option.flag: option for option in table.taken_by("cli", "run")}
    del known[table.INPUT.flag], known[table.OUTPUT.flag]  # they bring csperf 0.2.0's files
    texts: dict[str, tuple[str, ...]] = {}
    sources: tuple[str, ...] = ()
    rest = iter(words)
    for word in iter(lambda: next(rest, "--"), "--"):
        if not word.startswith("-"):
            sources += (word,)
            continue
        flag, has_value, value = word.partition("=")
        option = known.get(flag)
        if option is None or (option.name in texts and not option.repeats_in("run")):
            return None
        if isinstance(option, Valued):
            text = value if has_value else next(rest, None)
        else:
            text = None if has_value else "on"
        if text is None:
            return None
        texts[option.name] = (*texts.get(option.name, ()), text)
    is_hyperfines = (table.SHELL.name in texts and sources) or any("export" in it for it in texts)
    if is_hyperfines:
        return None
    try:
        return Values.read("run", texts).changed(table.ARGS, tuple(rest)), sources
    except UsageError:
        return None


def _run(values: Values, sources: Sequence[str]) -> int:
    draft = run_draft_from(values, sources)
    refuse_shaders(draft)
    plan = complete_plan(draft, values[table.NAME])
    return measure(plan, values[table.ARTIFACTS_DIR], values[table.JSON], None)

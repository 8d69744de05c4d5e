"""Reads a suite's TOML file. Each mistake is named by its table and key."""

import difflib
import re
import tomllib
from collections import Counter
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from csperf.model.errors import UsageError
from csperf.model.limits import MAX_SUITE_FILE_BYTES
from csperf.model.suite_file import Slurm
from csperf.options.option import Valued
from csperf.options.suite_file import KEYS, PLURALS, Benchmark, Defaults, SuiteFile
from csperf.options.table import options_of
from csperf.store.user_text import lookalike_fix, read_text, require_passable

Table = TypeVar("Table", bound=msgspec.Struct)

_NEVER_PASSED_ON = ("name", "metric", "ignore_output")
_FORMS = {
    "name": 'text like "matmul"',
    "sources": 'a list like ["main.c", "util.c"]',
    "command": 'a list of words like ["sleep", "0.1"]',
    "variants": 'a list like ["old.c", "new.c"]',
    **{
        key: option.type.example
        for key, option in KEYS.items()
        if isinstance(option, Valued) and option.type.example
    },
}
_WRONG_PLACE = {
    **{option.name: "give it on the command line" for option in options_of("suite")},
    **dict.fromkeys(Slurm.__struct_fields__, "it belongs in [slurm]"),
    **dict.fromkeys(Defaults.__struct_fields__, "it belongs in [defaults] or a [[benchmark]]"),
    **dict.fromkeys(("name", "sources", "command", "variants"), "it belongs in a [[benchmark]]"),
}


def read_suite_file(path: Path) -> SuiteFile:
    text = re.sub("\r\n?", "\n", read_text(path, MAX_SUITE_FILE_BYTES))
    try:
        content = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        place = re.search(r"line (\d+), column (\d+)\)$", str(error))
        fix = lookalike_fix(text, int(place[1]), int(place[2])) if place else None
        raise UsageError(
            f"{path} is not valid TOML: {error}; {fix or 'correct that line'}"
        ) from None
    try:
        return _suite_file(content)
    except UsageError as error:
        raise UsageError(f"{path}: {error}") from None


def _suite_file(content: dict[str, Any]) -> SuiteFile:
    where = "the top level"
    content = _with_known_keys(content, SuiteFile, where)
    listed = content.get("benchmark")
    if not listed or not isinstance(listed, list):
        raise UsageError("it has no benchmark; start each with [[benchmark]], in double brackets")
    benchmarks = [_benchmark(written, number) for number, written in enumerate(listed, 1)]
    ((name, count),) = Counter(benchmark.name for benchmark in benchmarks).most_common(1)
    if count > 1:
        raise UsageError(f"{count} benchmarks have the `name` {name!r}; give each its own")
    tables = {
        "benchmark": benchmarks,
        "defaults": _table(content.get("defaults", {}), Defaults, "[defaults]"),
        "slurm": _table(content.get("slurm", {}), Slurm, "[slurm]"),
    }
    return _table(content | tables, SuiteFile, where)


def _benchmark(written: Any, number: int) -> Benchmark:
    name = written.get("name") if isinstance(written, dict) else None
    where = f"benchmark {name!r}" if name and isinstance(name, str) else f"benchmark {number}"
    found = _table(written, Benchmark, where)
    if sum(part is not None for part in (found.sources, found.command, found.variants)) != 1:
        raise UsageError(
            f"{where} needs just one of `sources`, `command` and `variants`; a program's "
            "arguments go in `args`"
        )
    return found


def _table(content: Any, kind: type[Table], where: str) -> Table:
    if not isinstance(content, dict):
        raise UsageError(f"{where} is not a table; start it with its name in brackets")
    known = _with_known_keys(content, kind, where)
    try:
        return msgspec.convert(known, kind)
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        if not place:
            raise UsageError(f"{where} has no `name`; give it one") from None
        key = re.split(r"\W", place)[0]
        written = next(given for given in content if _field(given) == key)
        expected = re.sub(r"`| \| null", "", problem).replace(" | ", " or ")
        fix = f"write it as {_FORMS[key]}" if key in _FORMS else expected[0].lower() + expected[1:]
        raise UsageError(f"`{written}` in {where} cannot be {content[written]!r}; {fix}") from None


def _field(key: str) -> str:
    return PLURALS.get(key.replace("-", "_"), key.replace("-", "_"))


def _with_known_keys(content: dict[str, Any], kind: type[Table], where: str) -> dict[str, Any]:
    fields, known = kind.__struct_fields__, dict[str, Any]()
    for key, value in content.items():
        field = _field(key)
        if field in known:
            raise UsageError(f"`{key}` is in {where} twice, in two spellings; keep one")
        if field not in fields:
            raise UsageError(f"`{key}` is not a key of {where}; {_hint(field, fields)}")
        is_table = kind is SuiteFile and field != "name"
        if not is_table and "\\x00" in repr(value).replace("\\\\", ""):
            raise UsageError(f"`{key}` in {where} holds a NUL character; remove it")
        if not is_table and field not in _NEVER_PASSED_ON:
            require_passable(value, f"`{key}` in {where}")
        known[field] = value
    return known


def _hint(field: str, fields: tuple[str, ...]) -> str:
    if field in _WRONG_PLACE:
        return _WRONG_PLACE[field]
    word = field.lower().strip("_")
    nearest = difflib.get_close_matches(word, fields, n=1, cutoff=0.7)
    nearest += (known for known in fields if len(word) > 3 and word.removesuffix("s") in known)
    return f"did you mean `{nearest[0]}`?" if nearest else f"the keys are {', '.join(fields)}"

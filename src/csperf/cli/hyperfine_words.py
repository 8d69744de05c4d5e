"""Rewrites hyperfine's flags as csperf's, and names the equivalent of those that it cannot."""

import itertools
import os
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from csperf.cli import console
from csperf.cli.hyperfine_parameters import (
    Parameter,
    listed,
    scanned,
    with_only_values,
    with_parameters,
)
from csperf.model.errors import UsageError
from csperf.model.record import Notice

_LONG = {
    "-w": "--warmup",
    "-r": "--runs",
    "-p": "--prepare",
    "-s": "--setup",
    "-c": "--cleanup",
    "-n": "--command-name",
    "-L": "--parameter-list",
    "-P": "--parameter-scan",
    "-D": "--parameter-step-size",
    "-m": "--min-runs",
    "-M": "--max-runs",
    "-S": "--shell",
    "-C": "--conclude",
    "-u": "--time-unit",
}
_WITHOUT_VALUE = {"N": "--shell=none", "i": "--ignore-failure"}
_OPERANDS = {
    "--runs": "NUM",
    "--command-name": "NAME",
    "--parameter-list": "VAR VALUES",
    "--parameter-scan": "VAR MIN MAX",
    "--parameter-step-size": "DELTA",
}
_NO_FORMAT = "use --export-markdown, --export-csv or --export-json"
_OUTPUT = "output is always read through a pipe, and kept in the folder's logs/"
_EQUIVALENTS = {
    "--min-runs": "use --repeat N, to which `run` can add --precision 1%; without it, `compare` "
    "takes rounds until the answer is clear",
    "--max-runs": "use --repeat N, or `compare --max-rounds N`",
    "--ignore-failure": "name the exit codes that are expected, as in --ok-exit 1",
    "--conclude": "use --prepare, which runs before each launch, and --cleanup, after the last",
    "--time-unit": "csperf chooses the unit; --json gives every time in ms",
    "--style": "colour is used only in a terminal, and NO_COLOR=1 turns it off",
    "--sort": "rows keep their order; the tables of `csperf visualize` can be sorted",
    "--show-output": _OUTPUT,
    "--output": f"leave it out: {_OUTPUT}",
    "--input": "use --stdin-file FILE",
    "--metrics": "use --metric, once for each, as in --metric cpu_time",
    "--reference-name": "use --label and --baseline",
    "--export-asciidoc": _NO_FORMAT,
    "--export-orgmode": _NO_FORMAT,
}
_SINKS = ("null", "pipe", "inherit")
_SHELLS = re.compile(r"(?:/\S*/)?(?:ba|da|z|k|fi)?sh(?: -\S+)*")


@dataclass
class _CommandLine:
    """`options` are in csperf's spelling. `program` is -- and all that follows."""

    options: list[str] = field(default_factory=list)
    operands: list[str] = field(default_factory=list)
    program: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)
    # Of hyperfine's options that take several words, each use.
    lists: list[list[str]] = field(default_factory=list)
    scans: list[list[str]] = field(default_factory=list)
    step: str | None = None
    without_shell: bool = False


def in_our_words(
    command: str, words: Sequence[str], known: Collection[str], valued: Collection[str]
) -> tuple[str, list[str]]:
    """`valued` are those of the `known` options that take a value.

    With a parameter, `run` has several things to measure, and so becomes `compare`.
    """
    line = _read(iter(words), known, valued)
    if line.without_shell and "--shell" in line.options:
        raise UsageError("-N and --shell conflict; drop one")
    if line.step is not None and not line.scans:
        raise UsageError("-D is the step of -P; add -P VAR MIN MAX")
    parameters = [
        *(listed(*it) for it in line.lists),
        *(scanned(name, low, high, line.step) for name, low, high in line.scans),
    ]
    if parameters:
        return _with_axes(command, line, parameters)
    if command == "compare":
        unnamed = [""] * (len(line.operands) - len(line.names))
        names = [*line.names, *unnamed] if line.names else []
        named = [f"--label={name}" for name in names]
    else:
        named = [f"--name={name}" for name in line.names]
    return command, [*line.options, *named, *line.operands, *line.program]


def _with_axes(
    command: str, line: _CommandLine, parameters: Sequence[Parameter]
) -> tuple[str, list[str]]:
    if command not in ("run", "compare", "tune"):
        raise UsageError(f"`{command}` measures one thing, so -L and -P cannot apply; drop them")
    if command == "tune":
        axes = [parameter.as_axis for parameter in parameters]
        named = [f"--name={name}" for name in line.names]
        return command, [*line.options, *axes, *named, *line.operands, *line.program]
    if command == "run" and len(line.operands) > 1:
        raise UsageError("-L and -P make several variants; use `csperf compare`")
    if command == "run" and all(len(it.values) == 1 and not it.is_secret for it in parameters):
        named = [f"--name={name}" for name in line.names]
        words = [*line.options, *named, *line.operands, *line.program]
        return command, with_only_values(parameters, words)
    words = with_parameters(parameters, line.options, line.operands, line.names, line.program)
    return "compare", words


def _read(rest: Iterator[str], known: Collection[str], valued: Collection[str]) -> _CommandLine:
    line, is_after_shell = _CommandLine(), False
    for given in rest:
        if given == "--":
            line.program = [given, *rest]
        elif is_after_shell and given in ("none", "default"):
            line.options.pop()
            _shell(line, given)
        elif not given.startswith("-") or given == "-":
            if is_after_shell and _SHELLS.fullmatch(given):
                _warn(
                    f"--shell takes no value here, so {given} is measured. {_other_shell(given)}."
                )
            line.operands.append(given)
        else:
            for word in _spelt_out(given, rest):
                _take(line, word, rest, known, valued)
        is_after_shell = given == "--shell"
    return line


def _spelt_out(word: str, rest: Iterator[str]) -> list[str]:
    """-Nw3 is --shell=none --warmup=3."""
    if word.startswith("--"):
        return [word]
    if word[1] in _WITHOUT_VALUE:
        more = _spelt_out(f"-{word[2:]}", rest) if word[2:] else []
        return [_WITHOUT_VALUE[word[1]], *more]
    if word[:2] not in _LONG:
        return [word]
    value = word[2:].removeprefix("=") if word[2:] else next(rest, None)
    return [_LONG[word[:2]] + ("" if value is None else f"={value}")]


def _take(
    line: _CommandLine,
    word: str,
    rest: Iterator[str],
    known: Collection[str],
    valued: Collection[str],
) -> None:
    flag, has_value, value = word.partition("=")
    values = [value] if has_value else []
    if flag in _OPERANDS:
        values += (next(rest, "--") for _ in _OPERANDS[flag].split()[len(values) :])
        if "--" in values:
            raise UsageError(f"write {_both_spellings(flag)} with {_OPERANDS[flag]}")
    elif flag in valued and not has_value:
        values += itertools.islice(rest, 1)
    if flag == "--command-name":
        line.names += values
    elif flag == "--parameter-list":
        line.lists.append(values)
    elif flag == "--parameter-scan":
        line.scans.append(values)
    elif flag == "--parameter-step-size":
        line.step = values[0]
    elif flag == "--shell" and has_value:
        _shell(line, value)
    elif flag == "--ignore-failure" and value[:1].isdigit():
        line.options.append(f"--ok-exit={value}")
    elif flag in _EQUIVALENTS and flag not in known:
        raise UsageError(f"{_both_spellings(flag)} is hyperfine's; {_EQUIVALENTS[flag]}")
    else:
        if flag == "--output" and values and values[0] in _SINKS and not os.path.exists(values[0]):
            _warn(
                f"--output writes the result to a file named {values[0]}. The program's {_OUTPUT}."
            )
        line.options.append("=".join(["--repeat" if flag == "--runs" else flag, *values]))


def _shell(line: _CommandLine, name: str) -> None:
    if name == "none":
        line.without_shell = True
    elif name in ("default", "sh", "/bin/sh"):
        line.options.append("--shell")
    else:
        raise UsageError(f"--shell takes no value, and uses sh. {_other_shell(name)}")


def _other_shell(name: str) -> str:
    return f"For another shell, write the command as \"{name} -c '...'\""


def _both_spellings(flag: str) -> str:
    spellings = _LONG | {f"-{letter}": long for letter, long in _WITHOUT_VALUE.items()}
    return next((f"{short} ({flag})" for short, long in spellings.items() if long == flag), flag)


def _warn(message: str) -> None:
    console.warn([Notice("hyperfine_flag", message)])

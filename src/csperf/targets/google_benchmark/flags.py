"""The library's flags: those that the user gave, and those that csperf adds to a launch."""

import contextlib
import math
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, replace

from csperf.options.errors import OptionError
from csperf.system.launcher import Invocation

_FLAG = re.compile(r"--benchmark_(\w+)(?:=(.*))?", re.DOTALL)
_REFUSED = {
    "out": "csperf reads each launch's report itself; `csperf export` writes the results",
    "list_tests": "it runs no benchmark",
    "dry_run": "it runs one iteration, whose time means little",
}
_FALSE = ("0", "f", "n", "false", "no", "off")
_MOST_ITERATIONS = 10**9
_QUOTED = re.compile(r"""'[^']*'|\\.|"(?:\\.|[^"\\])*"|\d*>&\d""", re.DOTALL)


@dataclass(frozen=True)
class UserFlags:
    """`iterations` or `seconds` is the length of one repetition, if the user chose it."""

    filter: str | None = None
    iterations: int | None = None
    seconds: float | None = None
    repetitions: int | None = None
    has_warm_up: bool = False


def user_flags(invocation: Invocation, is_shell: bool) -> UserFlags:
    """As the library reads them: the last flag wins, and a variable is the flag's default."""
    given = {
        name.removeprefix("BENCHMARK_").lower(): value
        for name, value in invocation.environment.items()
        if name.startswith("BENCHMARK_")
    }
    words = list(invocation.arguments)
    with contextlib.suppress(ValueError):
        words = shlex.split(words[2]) if is_shell else words
    for match in filter(None, map(_FLAG.fullmatch, words)):
        given[match[1]] = "true" if match[2] is None else match[2]
    for name, reason in _REFUSED.items():
        if (value := given.get(name)) and (name == "out" or value.lower() not in _FALSE):
            raise OptionError(
                "--benchmark_{name} (or {variable}) cannot apply, since {reason}. Leave it out, "
                "or time the whole process with {harness} none",
                name=name,
                variable=_variable(name),
                reason=reason,
            )
    length = given.get("min_time", "")
    is_count = length.endswith("x")
    return UserFlags(
        filter=given.get("filter"),
        iterations=_count("min_time", length[:-1]) if is_count else None,
        seconds=_seconds(length) if length and not is_count else None,
        repetitions=_count("repetitions", it) if (it := given.get("repetitions")) else None,
        has_warm_up="min_warmup_time" in given,
    )


def _count(flag: str, text: str) -> int:
    if text.isascii() and text.isdigit() and 0 < int(text[:11]) <= _MOST_ITERATIONS:
        return int(text)
    raise OptionError(
        "--benchmark_{flag} needs a count from 1 to 1000000000, not {text!r}", flag=flag, text=text
    )


def _seconds(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (seconds := float(text.removesuffix("s"))) < math.inf:
            return max(seconds, 1e-9)
    raise OptionError(
        "--benchmark_min_time={text} is no length; write it as 0.05s, or as 1000x", text=text
    )


def with_flags(
    invocation: Invocation,
    is_shell: bool,
    flags: Mapping[str, str],
    defaults: Mapping[str, str] = {},
) -> Invocation:
    """`defaults` are only variables, which a version that lacks the flag ignores.

    The flags are variables too, since a script or a pipeline may pass no arguments on.
    """
    variables = {_variable(name): value for name, value in {**defaults, **flags}.items()}
    words = list(invocation.arguments)
    added = [f"--benchmark_{name}={value}" for name, value in flags.items()]
    if not is_shell:
        words += added
    elif _ends_in_the_program(words[2]):
        words[2] = f"{words[2]} {shlex.join(added)}"
    return replace(invocation, arguments=words, environment={**invocation.environment, **variables})


def _ends_in_the_program(line: str) -> bool:
    """Whether it is one command, perhaps after changes of directory."""
    bare = re.sub(r"^(?:\s*cd\s[^;&|]*(?:&&|;))*", "", _QUOTED.sub("_", line))
    return re.search(r"[;&|()#`\n]", bare) is None


def _variable(flag: str) -> str:
    return f"BENCHMARK_{flag.upper()}"

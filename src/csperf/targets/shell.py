"""Keeps shell syntax from being passed to a program as plain arguments."""

import re
import shlex
from collections.abc import Sequence

from csperf.model.errors import UsageError
from csperf.system.paths import which

SHELL = "/bin/sh"

_OPERATOR = re.compile(r"\|\|?|\|&|&&?|;|&>>?|\d?(?:<<?<?|>>?)|\d?[<>]&[\d-]?|\d?>>?/dev/\w+")
_FIND_ACTIONS = {"-exec", "-execdir", "-ok", "-okdir"}
# Quoted text and escapes, which hide operators from a shell.
_QUOTED = r"""(?s)'[^']*'|\\.|"(?:\\.|[^"\\])*\""""
_SINGLE_QUOTED = r"""(?s)'[^']*'|\\.|("(?:\\.|[^"\\])*")"""


def command_words(words: Sequence[str], is_command: bool, directory: str = ".") -> tuple[str, ...]:
    """The arguments to pass without a shell. A whole command in one word is split."""
    if is_command and len(words) == 1 and _has_space(words[0]) and not which(words[0], directory):
        return split_command(words[0])
    for word in words:
        if _OPERATOR.fullmatch(word) and not (word == ";" and _FIND_ACTIONS & set(words)):
            raise _needs_shell(word)
    return tuple(words)


def split_command(line: str) -> tuple[str, ...]:
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise UsageError(f"cannot split the command {line!r}: {error}; check its quotes") from None
    operator = re.search(r"[<>|&;]+|[*?]", re.sub(_QUOTED, "", line))
    expansion = re.search(r"\$[\w({]|`", re.sub(_SINGLE_QUOTED, _without_escapes, line))
    if found := operator or expansion:
        raise _needs_shell(found[0])
    if not words:
        raise UsageError("the command is empty; name a program")
    return tuple(words)


def shell_line(words: Sequence[str]) -> str:
    """One word is a script. Of several, those that were quoted to hold spaces stay whole."""
    if len(words) == 1:
        return words[0]
    return " ".join(shlex.quote(word) if _has_space(word) or not word else word for word in words)


def _without_escapes(match: re.Match[str]) -> str:
    return re.sub(r"\\.", "", match[1] or "")


def _has_space(word: str) -> bool:
    return any(character.isspace() for character in word)


def _needs_shell(syntax: str) -> UsageError:
    fix = "use --stdin-file FILE, or add --shell" if syntax == "<" else "add --shell"
    return UsageError(
        f"{syntax!r} is shell syntax, and without a shell the program would get it as plain "
        f"text; {fix}"
    )

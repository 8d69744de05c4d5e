"""Puts a placeholder wherever a secret would be stored or shown, since folders get published."""

import functools
import itertools
import os
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import msgspec

from csperf.model.plan import AnyPlan, Form, StoredPlan
from csperf.model.secret_forms import is_ordinary, names_a_secret, secrets_in

PLACEHOLDER = re.compile(r"\{secret:([A-Za-z_]\w*)\}", re.ASCII)

_CUT = re.compile(r"(\.\.\.|[`*])")
_SHORTEST_SOUGHT = 4
_LONGEST_PLAIN_NUMBER = 5
# Output and messages get clipped, so this much of a longer secret's start stands for it.
_TELLING_START = 12

Named = tuple[str, str]


def placeholder(name: str) -> str:
    return f"{{secret:{_identifier(name)}}}"


def could_stand_for(concealed: str, text: str) -> bool:
    return bool(re.fullmatch(".+".join(map(re.escape, PLACEHOLDER.split(concealed)[::2])), text))


def with_texts(plan: Form, change: Callable[[str], str]) -> Form:
    """Changes each text of a plan that may hold a secret. Paths are not among them."""
    return msgspec.structs.replace(
        plan,
        arguments=tuple(map(change, plan.arguments)),
        compiler_flags=tuple(map(change, plan.compiler_flags)),
        train=tuple(map(change, plan.train)),
        prepare=plan.prepare and change(plan.prepare),
        cleanup=plan.cleanup and change(plan.cleanup),
        setup=plan.setup and change(plan.setup),
        tree=plan.tree
        and msgspec.structs.replace(plan.tree, flags=tuple(map(change, plan.tree.flags))),
        env={name: value and change(value) for name, value in plan.env.items()},
        backend_options={name: change(value) for name, value in plan.backend_options.items()},
        function=plan.function
        and msgspec.structs.replace(
            plan.function,
            parameters={name: change(value) for name, value in plan.function.parameters.items()},
        ),
    )


class Secrets:
    """Those of some variables, of some commands, and of the environment that csperf inherited.

    Each has a name by which it can be supplied again. Values that would share one are numbered.
    """

    def __init__(
        self,
        variables: Iterable[Named] = (),
        commands: Iterable[Sequence[str]] = (),
        inherited: Mapping[str, str] | None = None,
    ) -> None:
        given = [(name, value) for name, value in variables if _holds_a_secret(name, value)]
        in_commands = [found for words in commands for found in secrets_in(words)]
        self._variables = _numbered(given)
        taken = {name for name, _ in given}
        outer = [
            (f"INHERITED_{name}" if name in taken else name, value)
            for variable in (inherited or {}).items()
            for name, value in _inherited_secrets(*variable)
        ]
        others = [*outer, *in_commands]
        others += [part for name, value in (*given, *in_commands) for part in _parts(name, value)]
        # By value; the first name that it was found under counts.
        self._names: dict[str, str] = {}
        for (_, value), name in self._variables.items():
            if len(value) >= _SHORTEST_SOUGHT:
                self._names.setdefault(value, name)
        first = {value: name for name, value in reversed(others) if value not in self._names}
        unnamed = [(first[value], value) for _, value in others if value in first]
        self._names |= {value: name for (_, value), name in _numbered(unnamed).items()}

    def __bool__(self) -> bool:
        return bool(self._names or self._variables)

    def in_command(self, text: str) -> str:
        """Only exact values are replaced, so that supplying them gives the text back."""
        return os.fsdecode(self._exact.replace(os.fsencode(text))) if self._names else text

    def in_output(self, data: bytes) -> bytes:
        return self._printed.replace(data) if self._names else data

    def in_message(self, text: str) -> str:
        """A message may quote a line that it has cut, or masked, in the middle of a secret."""
        if not self._names:
            return text
        pieces = _CUT.split(os.fsdecode(self.in_output(os.fsencode(text))))
        for value, name in self._names.items() if len(pieces) > 1 else ():
            if "://" not in value and _is_telling(value):
                pieces[::2] = (_without_ends(piece, value, name) for piece in pieces[::2])
        return "".join(pieces)

    def in_variable(self, name: str, value: str) -> str:
        label = self._variables.get((name, value))
        return placeholder(label) if label else self.in_command(value)

    def in_plan(self, plan: AnyPlan) -> StoredPlan:
        """A variable that is withheld under its own name is null."""
        if not self:
            return plan.converted(StoredPlan)
        env = {name: value and self.in_variable(name, value) for name, value in plan.env.items()}
        return with_texts(plan, self.in_command).converted(
            StoredPlan,
            env={name: None if text == placeholder(name) else text for name, text in env.items()},
        )

    def sought_in_files(self, flags: Sequence[str]) -> list[bytes]:
        """Those that no file holds by chance, and those that compiler `flags` put into one."""
        return [
            os.fsencode(value)
            for value in self._names
            if not is_ordinary(value) or (_is_telling(value) and value in " ".join(flags))
        ]

    @functools.cached_property
    def _exact(self) -> "_Replacer":
        return _Replacer(self._names, {})

    @functools.cached_property
    def _printed(self) -> "_Replacer":
        names = {value: name for value, name in self._names.items() if _is_telling(value)}
        spelled = {form: name for value, name in names.items() for form in _spellings(value)}
        clipped = {v: name for v, name in names.items() if len(v) > _TELLING_START + 3}
        return _Replacer(spelled, {v: name for v, name in clipped.items() if "://" not in v})


class _Replacer:
    """Both tables give a name by value. A value of `clipped` is also known by its start."""

    def __init__(self, whole: Mapping[str, str], clipped: Mapping[str, str]) -> None:
        self._needles = [*map(os.fsencode, (*whole, *(v[:_TELLING_START] for v in clipped)))]
        self._patterns = [
            (_whole_pattern(value), whole[value]) for value in sorted(whole, key=len, reverse=True)
        ] + [
            (f"{re.escape(value[:_TELLING_START])}[{re.escape(''.join(value.split()))}]*", name)
            for value, name in clipped.items()
        ]

    def replace(self, data: bytes) -> bytes:
        if not any(needle in data for needle in self._needles):
            return data
        either = "|".join((r"\{secret:\w+\}", *(f"({text})" for text, _ in self._patterns)))
        return re.sub(os.fsencode(either), self._placeholder, data)

    def _placeholder(self, match: re.Match[bytes]) -> bytes:
        if match.lastindex is None:
            return match[0]
        return placeholder(self._patterns[match.lastindex - 1][1]).encode()


def _whole_pattern(value: str) -> str:
    if not is_ordinary(value):
        return re.escape(value)
    # Not inside a longer word, unless that is an option such as mysql's -pPASSWORD.
    return rf"(?:(?<![A-Za-z0-9])|(?<=-[A-Za-z])){re.escape(value)}(?![A-Za-z0-9])"


def _without_ends(piece: str, value: str, name: str) -> str:
    """The piece may lie inside the value, begin with its end, or end with its start."""
    if len(piece) >= _SHORTEST_SOUGHT and piece in value:
        return placeholder(name)
    for length in range(min(len(piece), len(value)), _SHORTEST_SOUGHT - 1, -1):
        if piece.startswith(value[-length:]):
            piece = placeholder(name) + piece[length:]
        if piece.endswith(value[:length]):
            piece = piece[:-length] + placeholder(name)
    return piece


def _is_telling(value: str) -> bool:
    return len(value) > (_LONGEST_PLAIN_NUMBER if value.isdecimal() else _SHORTEST_SOUGHT - 1)


def _spellings(value: str) -> set[str]:
    """As it stands in JSON, a URL, HTTP's basic login, and the quotes of a shell or Python."""
    import json
    from base64 import b64encode
    from urllib.parse import quote, unquote

    forms = {value, json.dumps(value)[1:-1], repr(value)[1:-1], unquote(value)}
    forms.add(b64encode(os.fsencode(unquote(value))).decode().rstrip("="))
    if "'" in value:
        forms.add(shlex.quote(value)[1:-1])
    return forms | {quote(os.fsencode(value), safe="")}


def _identifier(name: str) -> str:
    return re.sub(r"\W|^(?=\d)", "_", name, flags=re.ASCII)


def _holds_a_secret(name: str, value: str) -> bool:
    return names_a_secret(name, value) or any(secrets_in([value], in_shell=False))


@functools.cache
def _inherited_secrets(name: str, value: str) -> list[Named]:
    """Nobody named these for this run, so one that could be a word or a path is let be."""
    found = []
    if names_a_secret(name, value, cautious=True) and not (
        value.startswith("/") and os.path.exists(value)
    ):
        found = [(name, value), *_parts(name, value)]
    elif "://" in value and "@" in value:
        found = list(_parts(name, value))
    return [(label, text) for label, text in found if not is_ordinary(text)]


def _parts(name: str, value: str) -> Iterator[Named]:
    """What a program may print by itself: the token of a header, the password of a login."""
    inner = [text for _, text in secrets_in([value], in_shell=False)]
    for text in inner or [value]:
        pieces = re.split(r"[\s;]+", text)
        pieces = [re.sub(r"^[\w.-]+[:=](?=[^=])", "", piece) for piece in pieces]
        is_phrase = len(pieces) > 1
        for piece in dict.fromkeys((text, *pieces)):
            is_a_word = is_phrase and piece != text and is_ordinary(piece) and piece.isalpha()
            if piece != value and _is_telling(piece) and not is_a_word and "-----" not in piece:
                yield f"{name}_SECRET", piece


def _numbered(found: Iterable[Named]) -> dict[Named, str]:
    groups: dict[str, list[Named]] = defaultdict(list)
    for name, value in dict.fromkeys(found):
        groups[_identifier(name)].append((name, value))
    labels: dict[Named, str] = {}
    for label, group in groups.items():
        free = (f"{label}_{n}" for n in itertools.count(1) if f"{label}_{n}" not in groups)
        labels.update(zip(group, free if len(group) > 1 else [label], strict=False))
    return labels

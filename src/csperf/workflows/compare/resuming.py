"""What a search's folder keeps of its command, and the checks on resuming it."""

import os
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from csperf.model.errors import UsageError
from csperf.model.expressions import short_name
from csperf.model.function import is_sent
from csperf.model.secrets import PLACEHOLDER, Secrets, could_stand_for
from csperf.model.tuning import Invocation
from csperf.options import table
from csperf.options.errors import Named, OptionError
from csperf.options.option import Defaulted
from csperf.options.values import Texts, Values
from csperf.workflows.compare.withholding import concealed_line

_NOT_KEPT = (table.RESUME, table.ARTIFACTS_DIR, table.JSON)


class Command(NamedTuple):
    """A search as it was asked for. Its paths start from `directory`."""

    variant: str
    texts: Texts
    directory: str = "."


def given_command(values: Values, named: Collection[str], variants: Sequence[str]) -> Command:
    """An option that has a default counts only if it is `named`, since its value cannot tell."""
    if len(variants) > 1:
        raise UsageError(
            "a search has one variant; quote a program's sources together, as in 'main.c solve.c'"
        )
    if (resumed := values[table.RESUME]) and table.ARTIFACTS_DIR.name in named:
        is_elsewhere = values[table.ARTIFACTS_DIR].resolve() != resumed.resolve().parent
        if is_elsewhere:
            raise OptionError("{resume} goes on in its folder; leave out {artifacts_dir}")
    texts = {
        option.name: option.from_field(option.to_field(values[option]))
        for option in table.options_of(values.command)
        if values.is_set(option) and option not in _NOT_KEPT
        if option.name in named or not isinstance(option, Defaulted)
    }
    return Command(variants[0] if variants else "", texts)


def invocation_of(command: Command, secrets: Secrets, folder: Path) -> Invocation:
    def concealed(text: str) -> str:
        name, _, listed = text.partition("=")
        values = ",".join(secrets.in_variable(short_name(name), it) for it in listed.split(","))
        whole = secrets.in_variable(short_name(name), listed)
        hidden = whole if whole != listed else values
        return concealed_line(text if hidden == listed else f"{name}={hidden}", secrets)

    return Invocation(
        variant=concealed_line(command.variant, secrets),
        options={name: tuple(map(concealed, texts)) for name, texts in command.texts.items()},
        directory=os.path.relpath(os.path.realpath(command.directory), folder),
    )


def resumed_command(
    kept: Invocation, seed: int, folder: Path, given: Command, may_change: Collection[str]
) -> Command:
    """What is given again must be as it was. Its paths then start from the current directory."""
    variant, texts = given.variant, {table.SEED.name: (str(seed),), **kept.options}
    if variant and not _stands_for([kept.variant], [variant]):
        raise UsageError(
            f"{folder} is a search of {kept.variant or 'a command'}, not of {variant}; start a new "
            "search, without --resume"
        )
    usual = {
        it.name: (it.default,) for it in table.options_of("compare") if isinstance(it, Defaulted)
    }
    for name, words in given.texts.items():
        if name not in may_change and not _stands_for((usual | texts).get(name, ()), words):
            raise OptionError(
                "{option} is not as the search began with it; leave it out, or start a new search "
                "without {resume}",
                option="the part after --" if name == table.ARGS.name else Named(name),
            )
    texts |= given.texts
    words = (variant or kept.variant, *(word for words in texts.values() for word in words))
    if secret := next(filter(None, map(PLACEHOLDER.search, words)), None):
        raise OptionError(
            "the secret {name} was not stored; give the whole command again, with {resume}",
            name=secret[1],
        )
    directory = "." if variant else os.path.relpath((folder / kept.directory).resolve())
    return Command(variant or kept.variant, texts, directory)


def _stands_for(kept: Sequence[str], given: Sequence[str]) -> bool:
    """A callable of the API is sent under a new name each time."""
    return len(kept) == len(given) and all(
        could_stand_for(old, new) or (is_sent(old) and is_sent(new))
        for old, new in zip(kept, given, strict=True)
    )

"""Finds the command that a command line names. Only an unknown word loads csperf 0.2.0's."""

import itertools
import re
from collections.abc import Sequence

import click

from csperf.cli.options import option_names
from csperf.cli.repeats import options_in, refuse_conflicting_repeats
from csperf.model.errors import UsageError


def dispatch(group: click.Group, arguments: list[str]) -> tuple[click.Group, list[str]]:
    """The group that has the command, and the arguments with each option spelt in full."""
    name, *words = (arguments[1:] if arguments[:1] == ["--"] else arguments) or [""]
    command = group.get_command(click.Context(group), name)
    if command and "--warmup" in option_names(command) and _may_be_hyperfines(command, words):
        from csperf.cli.hyperfine_words import in_our_words

        name, words = in_our_words(name, words, option_names(command), _valued(name, command))
        command = group.get_command(click.Context(group), name)
    if command is None or _has_other_options(command, words):
        from csperf.cli.old.commands import old_command, spelt_in_full

        command = old_command(name, command)
        if command is None:
            _refuse_a_bare_command(name)
            return group, arguments
        words = spelt_in_full(name, command, words)
        group = click.Group(commands={name: command}, context_settings=group.context_settings)
    refuse_conflicting_repeats(command, words)
    return group, [name, *words]


def _refuse_a_bare_command(first: str) -> None:
    """hyperfine has no commands of its own, so its users begin with theirs, or with a flag."""
    if " " in first.strip() or re.match(r"-[wrpscnLPN]|--(?:warmup|runs|prepare|export-)", first):
        raise UsageError(
            "begin with `csperf run` to measure one command, or with `csperf compare` for several"
        )


def _has_other_options(command: click.Command, words: Sequence[str]) -> bool:
    # `run --help` lists --input, but it brings 0.2.0's default files with it.
    known = (option_names(command) | {"--help"}) - {"--input"}
    return any(flag not in known for flag, _ in options_in(command, words))


def _may_be_hyperfines(command: click.Command, words: Sequence[str]) -> bool:
    own = itertools.takewhile(lambda word: word != "--", words)
    return _has_other_options(command, words) or any(
        re.match(r"-[wrpscnLPDmMSCuNi]|--shell|--output", word) for word in own
    )


def _valued(name: str, command: click.Command) -> set[str]:
    """With 0.2.0's options, and the starts of names that it took: a value may look like a flag."""
    from csperf.cli.old.commands import old_command, valued_spellings

    return valued_spellings(name, old_command(name, command) or command)

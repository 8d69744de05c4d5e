"""No value of an option is dropped for a later one."""

import click
import pytest

from csperf.cli.group import group
from csperf.cli.repeats import refuse_conflicting_repeats
from csperf.model.errors import UsageError

FEW = ("compare", "--warmup=0", "--repeat=6")


def test_every_single_valued_option_of_every_command():
    context, checked = click.Context(group), 0
    for command in (group.get_command(context, name) for name in group.list_commands(context)):
        for option in command.params:
            if isinstance(option, click.Option) and not (option.multiple or option.is_flag):
                first, last = option.opts[0], option.opts[-1]
                refuse_conflicting_repeats(command, [first, "a", last, "a", "--", first, "b"])
                with pytest.raises(UsageError, match="twice"):
                    refuse_conflicting_repeats(command, [first, "a", last, "b"])
                checked += 1
    assert checked > 100


@pytest.mark.parametrize(
    "arguments",
    [
        ("compare", "true", "--against=a", "--against", "b"),
        ("compare", "a", "b", "--check-output", "--no-check-output"),
        ("compare", "a", "b", "c", "--prepare=x", "--prepare=y"),
        ("compare", "true", "--vary=env.A=1,2", "--prepare=x", "--prepare=y"),
        ("run", "--env=A=1", "--env", "A=2", "--", "true"),
        ("run", "--backend-option=a=1", "--backend-option=a=2", "--", "true"),
        ("run", "--prepare=x", "--prepare=y", "--", "true"),
    ],
)
def test_a_conflict_is_wrong_usage(csperf, arguments):
    assert csperf(*arguments, code=2).folders == []


def test_each_variant_has_its_own_prepare(csperf):
    preparations = ("--prepare=echo 1 > n", "--prepare=echo 3 > n")
    done = csperf(*FEW, "cat n", "cat ./n", *preparations, "--metric=n=(.+)")
    assert done.pair["ratio"] == pytest.approx(3)

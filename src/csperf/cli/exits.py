"""The one place where errors become messages and exit codes."""

import contextlib
import itertools
import os
import re
import sys
from collections.abc import Callable

from csperf.cli import console
from csperf.model.errors import CsperfError, ExitCode, Interrupted, MissingError, UsageError
from csperf.model.record import Notice
from csperf.system import interrupts


def run_to_exit_code(arguments: list[str]) -> int:
    failure: CsperfError | Interrupted
    try:
        if sys.platform != "linux":
            raise MissingError("csperf runs on Linux only; on Windows, install it inside WSL 2")
        # This imports the command, and an exception raised inside an import can get lost.
        command, arguments = _load(arguments)
        interrupts.install()
        with interrupts.unblocked():
            return command()
    except (CsperfError, Interrupted) as error:
        failure = error
    except console.OutputError as error:
        # Python would otherwise try to flush it again, and fail aloud, on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        failure = CsperfError(f"cannot write to standard output: {error}; check where it leads")
    with interrupts.held(), contextlib.suppress(console.OutputError):
        message = _concealed(str(failure), arguments)
        console.error(message)
        if "--json" in itertools.takewhile(lambda word: word != "--", arguments):
            console.json_once({"status": "failed", "error": Notice(failure.code, message)})
    return failure.exit_code


def _load(arguments: list[str]) -> tuple[Callable[[], int], list[str]]:
    """The command, and the arguments with each option spelt in full."""
    if arguments[:1] == ["run"]:
        from csperf.system.machine import reading_lscpu

        with reading_lscpu():
            from csperf.cli.plain_run import plain_run
        if command := plain_run(arguments[1:]):
            return command, arguments
    import click

    from csperf.cli.dispatch import dispatch
    from csperf.cli.group import group

    found, spelt = dispatch(group, arguments)

    def through_click() -> int:
        try:
            return found.main(spelt, "csperf", standalone_mode=False) or ExitCode.DONE
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            return ExitCode.USAGE
        except click.UsageError as error:
            see = f" See `{error.ctx.command_path} --help`." if error.ctx else ""
            message = f"{error.format_message().rstrip('.')}.{see}".replace("?.", "?")
            raise UsageError(message) from None

    return through_click, spelt


def _concealed(message: str, arguments: list[str]) -> str:
    """A message may quote the command line or a suite's file, and logs get published too."""
    from csperf.system.environment import secrets_of  # only a failure needs it

    words = [re.sub(r"^--(?:env|vary)=", "", word) for word in arguments]
    assigned = (re.fullmatch(r"([\w.]+)=(.+)", word, re.DOTALL) for word in words)
    variables = [
        (match[1].rpartition(".")[2], value)
        for match in assigned
        if match
        for value in (match[2].split(",") if "." in match[1] else [match[2]])
    ]
    return secrets_of(variables=variables, commands=[arguments, [message]]).in_message(message)

"""Results go to standard output; warnings and errors to standard error."""

import contextlib
import os
import sys
from collections.abc import Iterable, Iterator

from csperf.model.record import Notice
from csperf.model.text import printable
from csperf.report.layout import styled, unstyled, wrapped
from csperf.store.json_text import to_json

_PLAIN = str.maketrans(dict(zip("▁▂▃▄▅▆▇█µ±×…", [*"..::||##u", "+-", "x", "~"], strict=True)))  # noqa: RUF001
_printed_json = False


class OutputError(Exception):
    """Standard output cannot be written."""


def show(lines: Iterable[str], err: bool = False) -> None:
    with _writing():
        _echo(lines, err)


def reports_written(paths: Iterable[object]) -> None:
    show(f"report_written={printable(str(path))}" for path in paths)


def json_once(document: object) -> None:
    """Standard output never holds more than one document. Takes a record, or JSON text."""
    global _printed_json
    if not _printed_json:
        _printed_json = True
        with _writing():
            if sys.stdout is not None:
                sys.stdout.buffer.write(
                    document if isinstance(document, bytes) else to_json(document)
                )
                sys.stdout.buffer.flush()


def warn(warnings: Iterable[Notice]) -> None:
    for warning in warnings:
        _tell(styled("warning: ", "yellow", "bold"), warning.message)


def error(message: str) -> None:
    _tell(styled("error: ", "red", "bold"), message)


def _tell(lead: str, message: str) -> None:
    """Only a terminal gets the first line wrapped, so that logs can be searched."""
    first, *quoted = message.split("\n")
    is_terminal = sys.stderr is not None and sys.stderr.isatty()
    lines = wrapped(first, lead, "  ", err=True) if is_terminal else [lead + printable(first)]
    with contextlib.suppress(OSError):
        _echo([*lines, *map(printable, quoted)], err=True)


@contextlib.contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # the reader has all that it wants, and the exit code still counts
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    except OSError as problem:
        raise OutputError(problem.strerror) from None


def _echo(lines: Iterable[str], err: bool) -> None:
    stream = sys.stderr if err else sys.stdout
    if stream is None:
        return
    text = "".join(f"{line}\n" for line in lines)
    encoding = stream.encoding or "ascii"
    if not encoding.lower().startswith("utf"):
        text = text.translate(_PLAIN).encode(encoding, "backslashreplace").decode(encoding)
    no_colour = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb"
    stream.write(text if stream.isatty() and not no_colour else unstyled(text))
    stream.flush()

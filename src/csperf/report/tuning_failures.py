"""A tuning's failures, grouped by their causes."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from csperf.model.text import counted
from csperf.model.tuning import Configuration, Tuning
from csperf.report.tuning_tables import tabled_axes
from csperf.report.tuning_words import configuration_name, varied_axes

_STATUS_WORDS = {
    "wrong_answer": "wrong answer",
    "build_failed": "did not build",
    "failed": "failed",
    "timeout": "timed out",
}
_NUMBER = re.compile(r"[-+]?(?:0x[0-9a-f]+|\d[\d,]*(?:\.\d+)?(?:e[-+]?\d+)?|\bnan\b|\binf\b)", re.I)
# Each build has a scratch directory of its own.
_PATH = re.compile(r"\S*/\S+")
_ERROR = re.compile(r"\b(?:error|fatal)\b|undefined reference", re.I)


@dataclass(frozen=True)
class FailureGroup:
    """`shared` names the values that all of them have. `message` is that of the first."""

    title: str
    shared: str
    cause: str
    message: str
    configurations: Sequence[Configuration]


def failure_groups(tuning: Tuning) -> list[FailureGroup]:
    """By their causes, which may differ in numbers and paths. The largest comes first."""
    groups: dict[tuple[str, str], list[Configuration]] = {}
    for one in tuning.configurations:
        if one.status in _STATUS_WORDS:
            cause = "" if one.status == "wrong_answer" else cause_of(one)
            groups.setdefault((one.status, _without_details(cause)), []).append(one)
    varied = tabled_axes(tuning)
    return [_group(members, varied) for members in sorted(groups.values(), key=len, reverse=True)]


def _group(members: Sequence[Configuration], varied: Sequence[str]) -> FailureGroup:
    first, differing = members[0], varied_axes([one.axes for one in members])
    shared = configuration_name(first.axes, [axis for axis in varied if axis not in differing])
    return FailureGroup(
        f"{counted(len(members), 'configuration')}: {_STATUS_WORDS[first.status]}",
        f"all with {shared}" if shared and len(members) > 1 else shared,
        cause_of(first),
        first.error.message if first.error else "",
        members,
    )


def cause_of(one: Configuration) -> str:
    """The compiler's first error; or the message's first line, with the last that it quotes."""
    first, *quoted = (one.error.message if one.error else "").split("\n")
    said = [line.strip() for line in quoted if line.strip(" .")]
    if one.status == "build_failed":
        return next(filter(_ERROR.search, said), first)
    return f"{first} ({said[-1]})" if said and one.status == "failed" else first


def _without_details(cause: str) -> str:
    """An exit code is part of the cause."""
    codes = "".join(re.findall(r"\bcode -?\d+", cause))
    return codes + _NUMBER.sub("", _PATH.sub("", cause.replace("warm-up", "trial")))

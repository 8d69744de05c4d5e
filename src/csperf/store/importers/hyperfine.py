"""hyperfine's --export-json, in the layouts of 1.x and of 2.0."""

import itertools
import os
import re
import shlex
import shutil
from collections import Counter
from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

from csperf.model.launch import Launch
from csperf.model.metrics import mean_of_all
from csperf.model.plan import StoredPlan
from csperf.store.importers.common import (
    Aggregates,
    Amount,
    Command,
    Imported,
    imported_run,
    machine,
    scaled,
)

NEWEST_VERSION = 2
_COUNTERS = {
    "cpu_cycles": "cpu_cycles",
    "instructions": "instruction_count",
    "cache_references": "cache_references",
    "cache_misses": "cache_misses",
    "branch_misses": "branch_mispredictions",
}
# A name like `sort (new)`, which no shell would take.
_REMARK = re.compile(r"[\w .+-]+\(")
# A path, an assignment, or a construct of the shell's own.
_SHELL_START = re.compile(
    r"(?:\.\.?|~)?/|\w+=\S*\s+\S|[({]\s*\S+\s|(?:cd|for|while|if|export|ulimit|\.)\s.*[;&\n]"
)


class _Seconds(msgspec.Struct):
    value: Amount
    unit: Literal["second"]


class _Bytes(msgspec.Struct):
    value: Amount
    unit: Literal["byte"] = "byte"


class _Quantity(msgspec.Struct):
    value: Amount


class _Sample(msgspec.Struct):
    """The exit code is null after a signal, and absent before 1.12."""

    time_wall_clock: _Seconds
    exit_code: int | UnsetType | None = UNSET
    time_user: _Seconds | None = None
    time_system: _Seconds | None = None
    memory_peak_resident: _Bytes | None = None
    cpu_cycles: _Quantity | None = None
    instructions: _Quantity | None = None
    cache_references: _Quantity | None = None
    cache_misses: _Quantity | None = None
    branch_misses: _Quantity | None = None


class _Parameter(msgspec.Struct):
    value: str | int | float


class _CommandResult(msgspec.Struct):
    """The memory figures of 1.x are left out: they carry over from earlier commands."""

    command: str
    name: str | None = None
    parameters: dict[str, str | int | float | _Parameter] = {}
    # Before 1.11 there was only one, and it had no name.
    parameter: str | None = None
    environment: dict[str, str] = {}
    times: list[Amount] | None = None
    exit_codes: list[int | None] = []
    measurements: list[_Sample] = []
    median: Any = None
    mean: Any = None
    stddev: Any = None
    min: Any = None
    max: Any = None
    user: Any = None
    system: Any = None

    def values(self) -> dict[str, str]:
        given = self.parameters or ({"parameter": self.parameter} if self.parameter else {})
        return {
            name: str(value.value if isinstance(value, _Parameter) else value)
            for name, value in sorted(given.items())
        }


class _Platform(msgspec.Struct):
    os: str = ""
    architecture: str = ""


class _Metadata(msgspec.Struct):
    hyperfine_version: str = "1.x"
    start_time: str = ""
    platform: _Platform = msgspec.field(default_factory=_Platform)


class _File(msgspec.Struct):
    results: list[_CommandResult]
    schema_version: int = 1
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


def read_hyperfine(content: Any) -> list[Imported]:
    file = msgspec.convert(content, _File, strict=False)
    names = Counter(found.name or found.command for found in file.results)
    return [
        _benchmark(found, file, names[found.name or found.command] > 1) for found in file.results
    ]


def _benchmark(found: _CommandResult, file: _File, shares_name: bool) -> Imported:
    name, parameters, metadata = found.name or found.command, found.values(), file.metadata
    unnamed = [
        f"{key} = {value}" for key, value in parameters.items() if shares_name or value not in name
    ]
    plan = StoredPlan(
        name=f"{name} ({', '.join(unnamed)})" if unnamed else name,
        backend="cpu",
        arguments=(found.command,),
        env=dict(found.environment),
    )
    codes = itertools.chain(found.exit_codes, itertools.repeat(UNSET))
    older = [
        _Sample(_Seconds(seconds, "second"), code)
        for seconds, code in zip(found.times or (), codes, strict=False)
    ]
    launches, warnings = list(map(_launch, found.measurements or older)), []
    if aggregates := None if launches else _aggregates(found):
        sample, warning = aggregates.as_sample()
        launches, warnings = [sample], [warning]
    is_failure_unlisted = not older and any(code != 0 for code in found.exit_codes)
    platform = f"{metadata.platform.os} {metadata.platform.architecture}".strip()
    run = imported_run(
        plan,
        launches,
        metadata.start_time,
        machine(platform=platform),
        "some of its launches failed" if is_failure_unlisted else None,
        warnings,
    )
    origin = f"hyperfine {metadata.hyperfine_version}"
    # A parameter that is not in the command went to --prepare or --setup, which the file lacks.
    is_whole = all(
        value in found.command or value in found.environment.values()
        for value in parameters.values()
    )
    is_command = file.schema_version > 1 or _is_plainly_a_command(found.command)
    return Imported(
        run,
        origin,
        facts={
            ("toolchain", "measured by"): origin,
            **{("workload", f"parameter {key}"): value for key, value in parameters.items()},
        },
        bare_name=name,
        parameters=parameters,
        aggregates=aggregates,
        mean_user_ms=_mean_ms(found.user, [x.user_time_ms for x in launches]),
        mean_system_ms=_mean_ms(found.system, [x.system_time_ms for x in launches]),
        command=Command(found.command) if is_command and is_whole else None,
    )


def _is_plainly_a_command(text: str) -> bool:
    """1.x writes what --command-name gave in the command's place, and does not say so."""
    try:
        words = shlex.split(text)
    except ValueError:
        return False
    if not words or _REMARK.match(text):
        return False
    if _SHELL_START.match(text.lstrip()):
        return True
    # `sort` and `sort before` start with a program too, but are more likely names.
    has_operand = any(not word.isalpha() or os.path.exists(word) for word in words[1:])
    return (has_operand or "/" in words[0]) and shutil.which(words[0]) is not None


def _aggregates(found: _CommandResult) -> Aggregates | None:
    figures = (found.median, found.mean, found.stddev, found.min, found.max)
    return Aggregates.of(len(found.exit_codes) or None, [scaled(s, 1e3) for s in figures])


def _mean_ms(given_seconds: object, each_ms: Sequence[float | None]) -> float | None:
    """1.x has only the mean of a CPU time, and 2.0 has it for each launch."""
    return mean_of_all(each_ms) if given_seconds is None else scaled(given_seconds, 1e3)


def _launch(found: _Sample) -> Launch:
    counts = {ours: getattr(found, theirs) for theirs, ours in _COUNTERS.items()}
    code = found.exit_code
    return Launch(
        role="trial",
        outcome="ok" if code in (0, UNSET) else "signal" if code is None else "exit",
        exit_code=None if code is UNSET else code,
        wall_time_ms=found.time_wall_clock.value * 1e3,
        user_time_ms=found.time_user.value * 1e3 if found.time_user else None,
        system_time_ms=found.time_system.value * 1e3 if found.time_system else None,
        peak_rss_bytes=round(found.memory_peak_resident.value)
        if found.memory_peak_resident
        else None,
        counters={name: round(count.value) for name, count in counts.items() if count} or None,
    )

"""The Python API. Options are those of the command line, and are checked by the same code."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import click

from csperf.cli import compare as compare_command
from csperf.cli import run as run_command
from csperf.cli.command_lines import command_line, parsed
from csperf.cli.repeats import refuse_conflicting_repeats
from csperf.model.comparison import Comparison
from csperf.model.errors import ExitCode, Interrupted, UsageError
from csperf.model.suite import Suite
from csperf.model.summary import TimingSummary
from csperf.store.saved import SavedRun
from csperf.system import interrupts
from csperf.workflows import loading
from csperf.workflows.compare.comparing import compare as compare_variants
from csperf.workflows.measurement import Failure
from csperf.workflows.run import exit_code_of, run_plan

Text = str | Path


class _SharedOptions(TypedDict, total=False):
    name: str
    artifacts_dir: Text
    device: int | str
    arch: str
    warmup: int | Literal["auto"]
    repeat: int
    max_time: float
    timeout: float
    compiler: Text
    compiler_flags: Sequence[str]
    stdin_file: Text
    cpu_affinity: str
    env: Mapping[str, str]
    cwd: Text
    shell: bool
    seed: int
    metrics: Sequence[str]
    higher_is_better: bool
    kernel_name: str
    global_size: int | str
    local_size: int | str
    kernel_args: Sequence[str]
    readback_args: Sequence[int]
    reset_buffers: bool
    expect: Text
    ignore_output: Sequence[str]
    rtol: float
    atol: float


class RunOptions(_SharedOptions, total=False):
    backend: str
    prepare: str
    precision: str
    trace: Literal["each", "once", "off"]
    allow_unverified: bool
    plan_only: bool
    build_only: bool


class CompareOptions(_SharedOptions, total=False):
    backend: str | Sequence[str]
    prepare: str | Sequence[str]
    vary: Mapping[str, Sequence[object]]
    against: str
    setup: str
    threshold: str
    confidence: str
    fail_above: str
    strict: bool
    max_rounds: int
    check_output: bool
    check_files: Sequence[Text]


@dataclass(frozen=True)
class Result:
    """`summaries` has one for each run. `exit_code` is what the command would give."""

    folder: Path | None
    summaries: tuple[TimingSummary, ...]
    comparison: Comparison | None
    exit_code: int
    suite: Suite | None = None

    @property
    def summary(self) -> TimingSummary:
        """That of the only run."""
        if len(self.summaries) != 1:
            raise ValueError(f"this result has {len(self.summaries)} runs; use `summaries`")
        return self.summaries[0]


def run(*sources: Text, args: Sequence[Text] = (), **options: Unpack[RunOptions]) -> Result:
    """With no sources, `args` is the command. A run that fails is returned, not raised."""
    values = _parsed(run_command.command, sources, args, options, RunOptions)
    plan = run_command.plan_from(values)[0]
    with interrupts.installed():
        outcome = run_plan(plan, values["artifacts_dir"])
    return _result([outcome.saved], None, outcome.exit_code, outcome.failures)


def compare(
    *variants: Text, args: Sequence[Text] = (), **options: Unpack[CompareOptions]
) -> Result:
    """The first variant is the baseline. An artifact folder among them is rebuilt and executed."""
    values = _parsed(compare_command.command, variants, args, options, CompareOptions)
    with interrupts.installed():
        done = compare_variants(compare_command.request_from(values), values["artifacts_dir"])
    return _result(done.runs, done.comparison, done.comparison.exit_code, done.failures)


def load(path: Text) -> Result:
    """Opens whatever `csperf profile` does. Nothing is executed."""
    loaded = loading.load(Path(path))
    if suite := loaded.suite:
        summaries = tuple(saved.summary for saved in loaded.runs)
        return Result(
            Path(suite.folder) if suite.folder else None, summaries, None, suite.exit_code, suite
        )
    code = next(filter(None, (exit_code_of(saved.run) for saved in loaded.runs)), ExitCode.DONE)
    return _result(
        loaded.runs, loaded.comparison, loaded.comparison.exit_code if loaded.comparison else code
    )


def _result(
    runs: Sequence[SavedRun],
    comparison: Comparison | None,
    code: int,
    failures: Sequence[Failure] = (),
) -> Result:
    if any(isinstance(failure, Interrupted) for failure in failures):
        raise KeyboardInterrupt  # the finished trials have been saved
    folder = (
        (Path(comparison.folder) if comparison.folder else None) if comparison else runs[0].folder
    )
    return Result(folder, tuple(saved.summary for saved in runs), comparison, int(code))


def _parsed(
    command: click.Command,
    operands: Sequence[Text],
    args: Sequence[Text],
    options: Mapping[str, Any],
    known: Any,
) -> Any:
    if unknown := options.keys() - known.__optional_keys__:
        raise TypeError(f"{command.name}() has no option {min(unknown)!r}")
    if isinstance(args, str):
        raise TypeError("args is a list of words")
    words = command_line(operands, args, options)
    refuse_conflicting_repeats(command, words)
    try:
        return parsed(command, words)
    except click.UsageError as error:
        raise UsageError(error.format_message()) from None

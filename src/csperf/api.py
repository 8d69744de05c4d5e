"""The Python API. Its keywords are the options of the command line, from the same table."""

import contextlib
import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, ParamSpec

import msgspec

from csperf.model.bisection import Bisection
from csperf.model.comparison import Comparison, Exclusion
from csperf.model.errors import ExitCode, Interrupted
from csperf.model.history import History
from csperf.model.suite import Suite
from csperf.model.summary import TimingSummary
from csperf.model.tuning import Tuning
from csperf.options import table
from csperf.options.errors import OptionError, as_flag
from csperf.options.option import Defaulted
from csperf.options.records import run_draft_from
from csperf.options.values import Values, path_word, texts_from
from csperf.report.markdown import comparison_markdown
from csperf.store.saved import SavedRun
from csperf.system import interrupts
from csperf.targets.function.sending import as_references
from csperf.workflows.compare.comparing import compare as compare_variants
from csperf.workflows.compare.from_options import request_from
from csperf.workflows.run.measurement import Failure
from csperf.workflows.run.planning import complete_plan
from csperf.workflows.run.running import exit_code_of, run_plan
from csperf.workflows.run.shaders import refuse_shaders
from csperf.workflows.saved import loading
from csperf.workflows.saved.exclusions import with_exclusions
from csperf.workflows.saved.markdown_file import MarkdownFile

Parameters = ParamSpec("Parameters")


@dataclass(frozen=True)
class Result:
    """`summaries` has one for each run. `exit_code` is what the command would give."""

    folder: Path | None
    summaries: tuple[TimingSummary, ...]
    comparison: Comparison | None
    exit_code: int
    suite: Suite | None = None
    # For each summary, why its times make no speed claim; None where they stand.
    exclusions: tuple[Exclusion | None, ...] = ()
    tuning: Tuning | None = None
    bisection: Bisection | None = None
    history: History | None = None

    @property
    def summary(self) -> TimingSummary:
        """That of the only run."""
        if len(self.summaries) != 1:
            raise ValueError(f"this result has {len(self.summaries)} runs; use `summaries`")
        return self.summaries[0]

    def _repr_html_(self) -> str:
        """A notebook shows this."""
        from csperf.report.html.bisection_view import bisection_html
        from csperf.report.html.notebook import notebook_html, tuning_html  # they load Jinja

        if self.history:
            from csperf.report.html.history_view import history_html

            return history_html(self.history)
        if self.bisection:
            return bisection_html(self.bisection)
        if self.tuning:
            return tuning_html(self.tuning)
        return notebook_html(self.comparison, self.summaries, self.exclusions, self.suite)


class _Given(str):
    """A text that the caller gave, though it may equal the keyword's default."""


def _command(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Takes each keyword in all of its spellings, and has errors name options as keywords."""
    name = function.__name__
    known = {key: option for option in table.taken_by("api", name) for key in option.spellings}

    def as_keyword(option: str) -> str:
        return f"`{known[option].spellings[0]}`" if option in known else as_flag(option)

    @functools.wraps(function)
    def called(*operands: Any, **keywords: Any) -> Result:
        if unknown := keywords.keys() - known.keys():
            raise TypeError(f"{name}() has no option {min(unknown)!r}")
        if isinstance(keywords.get("args"), str):
            raise TypeError("args is a list of words")
        renamed: dict[str, Any] = {}
        for spelling, value in keywords.items():
            keyword = known[spelling].spellings[0]
            if keyword in renamed:
                raise TypeError(f"{name}() got {keyword!r} twice, in two spellings")
            is_ambiguous = isinstance(known[spelling], Defaulted) and isinstance(value, str)
            meant = known[spelling].meaning(spelling, value)
            renamed[keyword] = _Given(meant) if is_ambiguous else meant
        try:
            sendable = [key for key in ("make_args", "reference") if key in renamed]
            with as_references([*operands, *map(renamed.get, sendable)]) as sent:
                renamed |= zip(sendable, sent[len(operands) :], strict=True)
                return function(*sent[: len(operands)], **renamed)
        except OptionError as error:
            error.args = (error.spelled(as_keyword),)
            raise

    return called


# `make generated` writes the keywords of the commands below, from the table of options.


@_command
def run(
    *sources: str | Path | Callable[..., object],
    args: Sequence[str | Path] | None = None,
    setup: str | None = None,
    from_working_tree: Sequence[str | Path] | None = None,
    backend: str | None = None,
    backend_options: Mapping[str, object] | None = None,
    warmup: int | Literal["auto"] | None = None,
    repeat: int | None = None,
    precision: str | None = None,
    max_time: float | str | None = None,
    metrics: Sequence[str] | None = None,
    higher_is_better: bool = False,
    no_perf: bool = False,
    no_energy: bool = False,
    device: int | str | None = None,
    arch: str | None = None,
    compiler: str | Path | None = None,
    compiler_flags: Sequence[str] | None = None,
    train: Sequence[str] | None = None,
    stdin_file: str | Path | None = None,
    timeout: float | str | None = None,
    cpu_affinity: int | str | Sequence[int] | None = None,
    env: Mapping[str, object] | None = None,
    cwd: str | Path | None = None,
    shell: bool = False,
    harness: Literal["auto", "none", "google-benchmark"] = "auto",
    seed: int | None = None,
    prepare: str | None = None,
    cleanup: str | None = None,
    ok_exit: int | str | Sequence[int] | None = None,
    trace: Literal["each", "once", "off"] | None = None,
    allow_unverified: bool = False,
    expect: str | Path | None = None,
    reference: str | Path | Callable[..., object] | None = None,
    ignore_output: Sequence[str] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    kernel_name: str | None = None,
    global_size: int | str | Sequence[int | str] | None = None,
    local_size: int | str | Sequence[int | str] | None = None,
    kernel_args: Sequence[str] | None = None,
    readback_args: Sequence[int] | None = None,
    reset_buffers: bool = False,
    flops: float | str | None = None,
    bytes: float | str | None = None,
    device_profile: str | Path | None = None,
    make_args: str | Callable[..., Sequence[object]] | None = None,
    params: Mapping[str, object] | None = None,
    python: str | Path | None = None,
    cache: Literal["warm", "cold"] | None = None,
    plan_only: bool = False,
    build_only: bool = False,
    output: str | Path | None = None,
    name: str | None = None,
    artifacts_dir: str | Path = "artifacts",
) -> Result:
    """With no sources, `args` is the command. A run that fails is returned, not raised."""
    values = _values("run", locals())
    draft = run_draft_from(values, list(map(path_word, sources)))
    destination = None
    if values[table.OUTPUT]:
        from csperf.compat.result import Destination  # only `output` loads that file's shape

        destination = Destination(values[table.OUTPUT])
    inputs = msgspec.structs.asdict(draft) | {"expect": values[table.EXPECT]}
    with destination.claiming(inputs) if destination else contextlib.nullcontext():
        refuse_shaders(draft)
        plan = complete_plan(draft, values[table.NAME])
    with interrupts.installed():
        outcome = run_plan(plan, values[table.ARTIFACTS_DIR])
    if destination:
        destination.write(destination.document(outcome.saved))
    return _result([outcome.saved], None, outcome.exit_code, outcome.failures)


@_command
def compare(
    *variants: str | Path | Callable[..., object],
    args: Sequence[str | Path] | None = None,
    vary: Mapping[str, Iterable[object]] | None = None,
    where: Sequence[str] | None = None,
    baseline: Sequence[str] | None = None,
    by: str | None = None,
    label: Sequence[str] | None = None,
    against: str | None = None,
    setup: str | None = None,
    from_working_tree: Sequence[str | Path] | None = None,
    backend: str | Sequence[str] | None = None,
    backend_options: Mapping[str, object] | None = None,
    warmup: int | Literal["auto"] | None = None,
    repeat: int | None = None,
    max_rounds: int | None = None,
    max_time: float | str | None = None,
    metrics: Sequence[str] | None = None,
    higher_is_better: bool = False,
    no_perf: bool = False,
    no_energy: bool = False,
    device: int | str | None = None,
    arch: str | None = None,
    compiler: str | Path | None = None,
    compiler_flags: Sequence[str] | None = None,
    train: Sequence[str] | None = None,
    stdin_file: str | Path | None = None,
    timeout: float | str | None = None,
    cpu_affinity: int | str | Sequence[int] | None = None,
    env: Mapping[str, object] | None = None,
    cwd: str | Path | None = None,
    shell: bool = False,
    harness: Literal["auto", "none", "google-benchmark"] = "auto",
    seed: int | None = None,
    prepare: str | Sequence[str] | None = None,
    cleanup: str | None = None,
    ok_exit: int | str | Sequence[int] | None = None,
    threshold: str = "1%",
    confidence: str = "95%",
    fail_above: str | None = None,
    strict: bool = False,
    explain: bool = False,
    placement: Literal["auto", "free", "same-core", "shared-core"] = "auto",
    layouts: int | Literal["auto"] = "auto",
    check_output: bool | None = None,
    expect: str | Path | None = None,
    reference: str | Path | Callable[..., object] | None = None,
    ignore_output: Sequence[str] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    check_files: Sequence[str | Path] | None = None,
    kernel_name: str | None = None,
    global_size: int | str | Sequence[int | str] | None = None,
    local_size: int | str | Sequence[int | str] | None = None,
    kernel_args: Sequence[str] | None = None,
    readback_args: Sequence[int] | None = None,
    reset_buffers: bool = False,
    flops: float | str | None = None,
    bytes: float | str | None = None,
    device_profile: str | Path | None = None,
    make_args: str | Callable[..., Sequence[object]] | None = None,
    params: Mapping[str, object] | None = None,
    python: str | Path | None = None,
    cache: Literal["warm", "cold"] | None = None,
    no_extra_inputs: bool = False,
    build_only: bool = False,
    markdown: str | Path | None = None,
    name: str | None = None,
    artifacts_dir: str | Path = "artifacts",
) -> Result:
    """The first variant is the baseline. An artifact folder among them is rebuilt and executed."""
    values = _values("compare", locals())
    request = request_from(values, list(map(path_word, variants)))
    summaries = MarkdownFile(values[table.MARKDOWN])
    with interrupts.installed():
        done = compare_variants(request, values[table.ARTIFACTS_DIR])
    if summaries.path:
        summaries.add(comparison_markdown(done.comparison))
    runs = with_exclusions(done.runs, done.comparison)
    return _result(runs, done.comparison, done.comparison.exit_code, done.failures)


@_command
def tune(
    *variant: str | Path | Callable[..., object],
    args: Sequence[str | Path] | None = None,
    vary: Mapping[str, Iterable[object]] | None = None,
    where: Sequence[str] | None = None,
    default: Mapping[str, object] | None = None,
    budget: int | str | None = None,
    setup: str | None = None,
    from_working_tree: Sequence[str | Path] | None = None,
    backend: str | None = None,
    backend_options: Mapping[str, object] | None = None,
    warmup: int | Literal["auto"] | None = None,
    repeat: int | None = None,
    max_rounds: int | None = None,
    max_time: float | str | None = None,
    metrics: Sequence[str] | None = None,
    higher_is_better: bool = False,
    no_perf: bool = False,
    no_energy: bool = False,
    device: int | str | None = None,
    arch: str | None = None,
    compiler: str | Path | None = None,
    compiler_flags: Sequence[str] | None = None,
    train: Sequence[str] | None = None,
    stdin_file: str | Path | None = None,
    timeout: float | str | None = None,
    cpu_affinity: int | str | Sequence[int] | None = None,
    env: Mapping[str, object] | None = None,
    cwd: str | Path | None = None,
    shell: bool = False,
    harness: Literal["auto", "none", "google-benchmark"] = "auto",
    seed: int | None = None,
    prepare: str | None = None,
    cleanup: str | None = None,
    ok_exit: int | str | Sequence[int] | None = None,
    threshold: str = "1%",
    confidence: str = "95%",
    strict: bool = False,
    placement: Literal["auto", "free", "same-core", "shared-core"] = "auto",
    layouts: int | Literal["auto"] = "auto",
    check_output: bool | None = None,
    expect: str | Path | None = None,
    reference: str | Path | Callable[..., object] | None = None,
    ignore_output: Sequence[str] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    check_files: Sequence[str | Path] | None = None,
    kernel_name: str | None = None,
    global_size: int | str | Sequence[int | str] | None = None,
    local_size: int | str | Sequence[int | str] | None = None,
    kernel_args: Sequence[str] | None = None,
    readback_args: Sequence[int] | None = None,
    reset_buffers: bool = False,
    flops: float | str | None = None,
    bytes: float | str | None = None,
    device_profile: str | Path | None = None,
    make_args: str | Callable[..., Sequence[object]] | None = None,
    params: Mapping[str, object] | None = None,
    python: str | Path | None = None,
    cache: Literal["warm", "cold"] | None = None,
    no_extra_inputs: bool = False,
    build_only: bool = False,
    resume: str | Path | None = None,
    executor: Literal["local", "slurm"] = "local",
    slurm: Mapping[str, object] | None = None,
    jobs: int | None = None,
    name: str | None = None,
    artifacts_dir: str | Path = "artifacts",
) -> Result:
    """Takes one variant, or none with `args` or `resume`. The result has the `tuning`."""
    values = _values("tune", keywords := dict(locals()))
    named = _named("tune", keywords)
    from csperf.workflows.tune.tuning import tune as search  # only this loads the search

    with interrupts.installed():
        done = search(values, named, list(map(path_word, variant)))
    runs = () if done.failure else loading.load(Path(done.tuning.folder or "")).runs
    return _result(runs, done.tuning, done.tuning.exit_code, [*filter(None, [done.failure])])


@_command
def bisect(
    *operands: str | Path | Callable[..., object],
    args: Sequence[str | Path] | None = None,
    setup: str | None = None,
    from_working_tree: Sequence[str | Path] | None = None,
    benchmark: str | None = None,
    improvement: bool = False,
    backend: str | None = None,
    backend_options: Mapping[str, object] | None = None,
    warmup: int | Literal["auto"] | None = None,
    repeat: int | None = None,
    max_rounds: int | None = None,
    max_time: float | str | None = None,
    metrics: Sequence[str] | None = None,
    higher_is_better: bool = False,
    no_perf: bool = False,
    no_energy: bool = False,
    device: int | str | None = None,
    arch: str | None = None,
    compiler: str | Path | None = None,
    compiler_flags: Sequence[str] | None = None,
    train: Sequence[str] | None = None,
    stdin_file: str | Path | None = None,
    timeout: float | str | None = None,
    cpu_affinity: int | str | Sequence[int] | None = None,
    env: Mapping[str, object] | None = None,
    cwd: str | Path | None = None,
    shell: bool = False,
    harness: Literal["auto", "none", "google-benchmark"] = "auto",
    seed: int | None = None,
    prepare: str | None = None,
    cleanup: str | None = None,
    ok_exit: int | str | Sequence[int] | None = None,
    threshold: str = "1%",
    confidence: str = "95%",
    strict: bool = False,
    explain: bool = False,
    no_explain: bool = False,
    placement: Literal["auto", "free", "same-core", "shared-core"] = "auto",
    layouts: int | Literal["auto"] = "auto",
    check_output: bool | None = None,
    expect: str | Path | None = None,
    reference: str | Path | Callable[..., object] | None = None,
    ignore_output: Sequence[str] | None = None,
    rtol: float | None = None,
    atol: float | None = None,
    check_files: Sequence[str | Path] | None = None,
    kernel_name: str | None = None,
    global_size: int | str | Sequence[int | str] | None = None,
    local_size: int | str | Sequence[int | str] | None = None,
    kernel_args: Sequence[str] | None = None,
    readback_args: Sequence[int] | None = None,
    reset_buffers: bool = False,
    flops: float | str | None = None,
    bytes: float | str | None = None,
    device_profile: str | Path | None = None,
    make_args: str | Callable[..., Sequence[object]] | None = None,
    params: Mapping[str, object] | None = None,
    python: str | Path | None = None,
    cache: Literal["warm", "cold"] | None = None,
    no_extra_inputs: bool = False,
    resume: str | Path | None = None,
    name: str | None = None,
    artifacts_dir: str | Path = "artifacts",
) -> Result:
    """Takes "GOOD..BAD" and a variant, or neither with `resume`. The result has the `bisection`."""
    values = _values("bisect", keywords := dict(locals()))
    from csperf.workflows.bisect.bisecting import bisect as search  # only this loads the search

    with interrupts.installed():
        done = search(values, _named("bisect", keywords), list(map(path_word, operands)))
    runs = () if done.failure else loading.load(Path(done.bisection.folder or "")).runs
    return _result(runs, done.bisection, done.bisection.exit_code, [*filter(None, [done.failure])])


@_command
def history(
    *results: str | Path,
    filter: Sequence[str] | None = None,
    branch: str | None = None,
    join_machines: bool = False,
    metrics: Sequence[str] | None = None,
    threshold: str = "1%",
    fail_above: str | None = None,
    recent: int | None = None,
    strict: bool = False,
    output: str | Path | None = None,
    markdown: str | Path | None = None,
) -> Result:
    """Takes folders, directories of them, and other tools' files. The result has the `history`."""
    values = _values("history", locals())
    from csperf.workflows.history.writing import track_and_write  # only this loads the search

    found = track_and_write(list(map(Path, results)), values)
    return Result(None, (), None, found.exit_code, history=found)


def load(path: str | Path) -> Result:
    """Opens whatever `csperf profile` does. Nothing is executed."""
    loaded = loading.load(Path(path))
    whole = loaded.bisection or loaded.tuning or loaded.suite or loaded.comparison
    codes = (exit_code_of(saved.run) for saved in loaded.runs)
    code = whole.exit_code if whole else next(filter(None, codes), ExitCode.DONE)
    return _result(loaded.runs, whole, code)


def _result(
    runs: Sequence[SavedRun],
    whole: Comparison | Suite | Tuning | Bisection | None,
    code: int,
    failures: Sequence[Failure] = (),
) -> Result:
    if any(isinstance(failure, Interrupted) for failure in failures):
        raise KeyboardInterrupt  # the finished trials have been saved
    folder = whole.folder if whole else runs[0].folder
    return Result(
        folder=Path(folder) if folder else None,
        summaries=tuple(saved.summary for saved in runs),
        comparison=whole if isinstance(whole, Comparison) else None,
        exit_code=int(code),
        suite=whole if isinstance(whole, Suite) else None,
        exclusions=tuple(saved.exclusion for saved in runs),
        tuning=whole if isinstance(whole, Tuning) else None,
        bisection=whole if isinstance(whole, Bisection) else None,
    )


def _named(command: str, keywords: dict[str, Any]) -> list[str]:
    """The options with a default that the caller gave."""
    return [
        option.name
        for option in table.taken_by("api", command)
        if isinstance(option, Defaulted)
        if isinstance(it := keywords[option.name], _Given) or it not in (option.default, None)
    ]


def _values(command: str, parameters: dict[str, Any]) -> Values:
    keywords = (option.spellings[0] for option in table.taken_by("api", command))
    return Values.read(command, texts_from({key: parameters[key] for key in keywords}, command))

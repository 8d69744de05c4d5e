"""The phrases and rows that every form of a tuning shares."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from csperf.model.metrics import is_exact
from csperf.model.plan import Schedule
from csperf.model.text import first_few, shown_value
from csperf.model.tuning import Axes, Configuration, Default, Finalist, Tuning
from csperf.options import table
from csperf.report.reproduce import reproducing_commands
from csperf.report.shell_words import shell_command
from csperf.report.throughput_words import brief_throughput
from csperf.store.saved import SavedRun

_MOST_AXES_OF_A_TIE = 4
_ENDINGS = {
    "whole_space": "the whole space",
    "budget": "until the budget was spent",
    "time": "until the time was spent",
}


def short_names(axes: Iterable[str]) -> dict[str, str]:
    """`TILE` for `define.TILE`, unless another axis would read the same."""
    short = {axis: axis.rpartition(".")[2] for axis in axes}
    counts = Counter(short.values())
    return {axis: name if counts[name] == 1 else axis for axis, name in short.items()}


def value_text(value: str) -> str:
    """Quoted where it could not be seen, or told from its neighbours."""
    return shlex.quote(value) if not value or re.search(r"[\s'\"]", value) else value


def configuration_name(axes: Axes, only: Iterable[str] | None = None) -> str:
    names = short_names(axes)
    return " ".join(f"{names[a]}={value_text(axes[a])}" for a in (axes if only is None else only))


def varied_axes(configurations: Sequence[Axes]) -> list[str]:
    """Those in which they differ."""
    first = configurations[0] if configurations else {}
    return [axis for axis in first if any(one[axis] != first[axis] for one in configurations)]


def flags_to_paste(axes: Axes) -> str:
    """For the compiler's command line. Empty if no axis is a flag or a define."""
    words: list[str] = []
    for axis, value in axes.items():
        kind, _, name = axis.partition(".")
        if kind in ("define", "flags"):
            words += [f"-D{name}={value}"] if kind == "define" else _split(value)
    return shell_command(words)


def _split(flags: str) -> list[str]:
    try:
        return shlex.split(flags)
    except ValueError:
        return [flags]


def settings_to_paste(tuning: Tuning, run: SavedRun | None) -> Iterator[tuple[str, str]]:
    """Of a winner other than the default, as shell words. `run` is its run on fresh rounds."""
    if tuning.best is None or tuning.best.axes == tuning.default.axes:
        return
    axes = tuning.best.axes

    def assignments(kind: str) -> str:
        named = ((axis.partition("."), value) for axis, value in axes.items())
        return " ".join(f"{n}={shell_command([v])}" for (k, _, n), v in named if k == kind)

    parameters = assignments("param")
    kernel = run.run.kernel if run else None
    sizes = (
        {"--global-size": kernel.global_size, "--local-size": kernel.local_size} if kernel else {}
    )
    commands = reproducing_commands(_as_asked(run, tuning), with_seed=False) if run else []
    lines = (
        ("compiler", shell_command([axes["compiler"]]) if "compiler" in axes else ""),
        ("flags", flags_to_paste(axes)),
        ("environment", assignments("env")),
        ("parameters", "" if parameters == configuration_name(axes) else parameters),
        ("sizes", " ".join(f"{k} {','.join(map(str, v))}" for k, v in sizes.items() if v)),
        ("to run it", commands[-1] if commands else ""),
    )
    yield from ((label, text) for label, text in lines if text)


def _as_asked(saved: SavedRun, tuning: Tuning) -> SavedRun:
    """Without what the tuning chose for its own rounds."""
    plan, given = saved.run.plan, tuning.invocation.options
    plan = replace(
        plan,
        schedule=Schedule(),
        timeout_s=plan.timeout_s if table.TIMEOUT.name in given else None,
        metrics=plan.metrics if table.METRIC.name in given else (),
    )
    return replace(saved, run=replace(saved.run, plan=plan))


def outcome_of(tuning: Tuning) -> str:
    """`faster` only for a confirmed gain with nothing held against it."""
    best = tuning.best
    if tuning.status == "built":
        return "built"
    if best is None or tuning.exit_code:
        return "interrupted" if tuning.status in ("interrupted", "unfinished") else "failed"
    if not tuning.answers.against or tuning.answers.caveat or best.caveats or best.layout_note:
        return "warning"
    if best.verdict == "faster":
        return "faster" if best.output_parity == "match" else "warning"
    is_open = tuning.challenger and tuning.challenger.verdict == "inconclusive"
    return "warning" if best.verdict == "invalid" else "inconclusive" if is_open else "kept"


def extent_text(tuning: Tuning) -> str:
    size = f"{tuning.space_size:,}" if tuning.space_size_exact else f"about {tuning.space_size:,}"
    tried = f"{len(tuning.configurations):,} of {size} configuration{'s' * (size != '1')}"
    return ", ".join(filter(None, (tried, _ENDINGS.get(tuning.search_ended_by or ""))))


def winner_facts(tuning: Tuning) -> Iterator[tuple[str, str]]:
    def named(one: Default | Finalist) -> str:
        figures = (shown_value(one.median, tuning.objective.unit), brief_throughput(one.throughput))
        shown = ", ".join(filter(None, figures)) if tuning.best else ""
        return f"{configuration_name(one.axes)}{shown and f', at {shown}'}"

    if tuning.best and tuning.best.axes != tuning.default.axes:
        yield "best", named(tuning.best)
    yield "default", named(tuning.default)
    if tuning.best and tuning.ties:
        varied = varied_axes([one.axes for one in (tuning.best, *tuning.ties)])
        is_long = len(tuning.best.axes) > max(len(varied), _MOST_AXES_OF_A_TIE)
        names = (configuration_name(one.axes, varied if is_long else None) for one in tuning.ties)
        is_size = is_exact(tuning.objective.name, tuning.objective.unit)
        why = "within the threshold" if is_size else "not shown to be worse"
        yield "ties", f"{'as the best, but ' * is_long}{'; '.join(names)} ({why})"


def evidence_facts(tuning: Tuning) -> Iterator[tuple[str, str]]:
    working = [one for one in tuning.configurations if one.status == "ok"]
    if answers := _answers_text(tuning, working):
        yield "answers", answers
    if early := sum(one.stopped_early for one in working):
        yield "stopped early", f"{early:,}, for being clearly worse than the best so far"
    if tuning.where:
        yield "where", "; ".join(tuning.where)
    nodes = list(dict.fromkeys(one.node for one in tuning.configurations if one.node))
    if nodes:
        scaled = "; estimates are scaled by a configuration that every task measured"
        yield "nodes", first_few(nodes) + scaled


def _answers_text(tuning: Tuning, working: Sequence[Configuration]) -> str:
    answers = tuning.answers
    against = "the default's"
    if answers.against == "reference":
        against = answers.detail or "the reference"
    else:
        working = [one for one in working if one.axes != tuning.default.axes]
    if not (answers.against and working):
        return ""
    if unchecked := sum(one.output_parity != "match" for one in working):
        return f"{unchecked:,} of {len(working):,} could not be checked against {against}"
    return f"each was checked against {against}"


def resuming_command(tuning: Tuning) -> str | None:
    lost_tasks = tuning.error is not None and tuning.error.code == "slurm"
    if not (tuning.folder and (lost_tasks or tuning.status in ("interrupted", "unfinished"))):
        return None
    return shell_command(["csperf", "tune", "--resume", tuning.folder])

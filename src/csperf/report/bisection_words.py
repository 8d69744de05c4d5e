"""What the terminal, Markdown and the page say of a bisection."""

from collections.abc import Iterator

from csperf.model.bisection import Bisection, Commit, Culprit, Race, Stage, Step, short
from csperf.model.comparison import Pair
from csperf.model.text import counted, shown_value
from csperf.report.comparison_words import interval_text, ratio_text
from csperf.report.layout import clipped
from csperf.report.shell_words import shell_command

MOST_CANDIDATES = 12
_REASON_LENGTH = 200
_STAGES: dict[Stage, str] = {
    "ends": "Ends",
    "step": "Step",
    "confirmation": "Confirmation",
    "recheck": "Recheck",
    "branch": "Merged branch",
}

Rows = list[list[str]]


def race_heading(stage: Stage, steps_before: int) -> str:
    return f"Step {steps_before + 1}" if stage == "step" else _STAGES[stage]


def race_line(bisection: Bisection) -> str:
    """Of its latest race, for the log."""
    race = bisection.races[-1]
    if race.stage == "step":
        step = bisection.steps[-1]
        detail = skip_reason(step) or f"after {counted(step.rounds, 'round')}"
        return f"step {len(bisection.steps)}: {short(step.commit)} is {step.outcome}, {detail}"
    return f"{_STAGES[race.stage].lower()}: {race_result(race)}"


def race_result(race: Race) -> str:
    if race.error:
        return _first_line(race.error.message)
    return " ".join(pair.statement for pair in race.comparisons)


def extent_text(bisection: Bisection) -> str:
    count = sum(not one.outside for one in bisection.commits)
    return f"{bisection.range}, {counted(count, 'commit')}, {counted(len(bisection.steps), 'step')}"


def commit_text(commit: Commit) -> str:
    return f"{short(commit.commit)} {commit.subject}"


def change_text(pair: Pair) -> str:
    before, after = (
        shown_value(value, pair.unit) for value in (pair.baseline_median, pair.candidate_median)
    )
    interval = f" ({interval_text(pair)})" if pair.ratio_ci else ""
    return f"{ratio_text(pair)}{interval}, from {before} to {after}"


def culprit_facts(bisection: Bisection) -> Iterator[tuple[str, str]]:
    """Of the culprit that the statement names."""
    if (culprit := bisection.leading) is None:
        return
    pair, commit = culprit.comparison, bisection.commit(culprit.commit)
    if culprit.candidates:
        for at, one in enumerate(culprit.candidates[:MOST_CANDIDATES]):
            yield "" if at else "candidates", commit_text(bisection.commit(one))
        if (rest := len(culprit.candidates) - MOST_CANDIDATES) > 0:
            yield "", f"and {rest:,} more in bisect.json"
    else:
        yield "commit", commit_text(commit)
        yield "author", f"{commit.author}, {commit.date}"
    if culprit.merged_by:
        yield "merged by", commit_text(bisection.commit(culprit.merged_by))
    if pair.benchmark:
        yield "benchmark", pair.benchmark


def ratio_facts(bisection: Bisection) -> Iterator[tuple[str, str]]:
    if bisection.leading:
        pair = bisection.leading.comparison
        yield "ratio", f"{change_text(pair)}, on {counted(pair.rounds, 'fresh round')}"


def function_facts(bisection: Bisection) -> Iterator[tuple[str, str]]:
    """For where there is no room for the table of functions."""
    if bisection.leading and (explanation := bisection.leading.comparison.explanation):
        yield "function", explanation.statement


def search_facts(bisection: Bisection) -> Iterator[tuple[str, str]]:
    if bisection.ends:
        yield "ends", change_text(bisection.ends)
    if bisection.merge_base:
        yield "start", f"{short(bisection.merge_base)}, the merge base of the two ends"
    for step in bisection.steps:
        if step.overturned:
            yield "overturned", f"{short(step.commit)} was wrongly judged {step.outcome}"
    for race in bisection.races[1:]:
        if race.error and race.stage != "step":
            yield "not measured", f"{_STAGES[race.stage].lower()}: {race_result(race)}"


def skip_reason(step: Step) -> str:
    if step.reason is None:
        return ""
    return _first_line(step.reason.message).removeprefix(f"{short(step.commit)}: ")


def step_rows(bisection: Bisection) -> Rows:
    """The heading comes first. The first two columns hold words."""
    rows = [
        [
            short(step.commit),
            step.outcome,
            *(f"{it:.3f}" if it else "" for it in (step.ratio, step.remaining_ratio)),
            f"{step.rounds:,}" if step.rounds else "",
        ]
        for step in bisection.steps
    ]
    return [["probed", "outcome", "up to it", "after it", "rounds"], *rows] if rows else []


def culprit_rows(bisection: Bisection) -> Rows:
    """Only if there are more than the statement names. The first two columns hold words."""

    def row(one: Culprit) -> list[str]:
        pair, name = one.comparison, commit_text(bisection.commit(one.commit))
        if one.candidates:
            name = f"one of {short(one.baseline)}..{short(one.commit)}"
        function = pair.functions[0].name if pair.functions else ""
        return [name, function, ratio_text(pair), interval_text(pair)]

    if len(bisection.culprits) <= bool(bisection.finding):
        return []
    return [["confirmed", "function", "ratio", "interval"], *map(row, bisection.culprits)]


def next_commands(bisection: Bisection) -> Iterator[tuple[str, str]]:
    if bisection.folder and bisection.status in ("interrupted", "unfinished"):
        yield "to finish it", shell_command(["csperf", "bisect", "--resume", bisection.folder])
    if bisection.first_bad:
        yield "to read it", shell_command(["git", "show", short(bisection.first_bad)])


def _first_line(message: str) -> str:
    """With the first error that it quotes."""
    first, *quoted = message.split("\n")
    cause = next((f": {line.strip()}" for line in quoted if "error" in line.lower()), "")
    return clipped(first + cause, _REASON_LENGTH)

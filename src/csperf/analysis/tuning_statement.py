"""The headline of a tuning. Only a confirmation can put a gain in it."""

from csperf.analysis.caveats import CAVEAT_WORDS
from csperf.model.metrics import change_word, is_exact
from csperf.model.text import counted
from csperf.model.tuning import Finalist, Tuning

_DEFAULT_FAILURES = {
    "wrong_answer": "gave a wrong answer",
    "build_failed": "did not build",
    "failed": "failed",
    "timeout": "ran past the time limit",
}
_STOPS = {
    "interrupted": "was interrupted",
    "unfinished": "was killed, or is still running,",
    "failed": "stopped",
}


def statement_of(tuning: Tuning) -> str:
    statuses = [one.status for one in tuning.configurations]
    if tuning.status == "built":
        built = f"{statuses.count('built'):,} of {counted(len(statuses), 'configuration')}"
        return f"{built} built. Nothing was run, so there is no winner."
    is_complete = tuning.status == "complete"
    finding = _finding(tuning) + _same_binaries(tuning) if is_complete else _stop(tuning)
    if tuning.answers.against is None and "ok" in statuses:
        why = f" ({tuning.answers.detail.rstrip('.')})" if tuning.answers.detail else ""
        return f"No answer was checked{why}, so a configuration may be wrong. {finding}"
    if tuning.answers.caveat and "ok" in statuses:
        return f"The answer check is weak: {tuning.answers.caveat.rstrip('.')}. {finding}"
    return finding


def _same_binaries(tuning: Tuning) -> str:
    """A gain carries its own caveats. Without one, the default would pass for well chosen."""
    challenger = tuning.challenger
    if challenger and challenger.verdict == "faster":
        return ""
    if challenger and "unchanged_binary" in challenger.caveats:
        return " But the race's winner ran the same binary as the default."
    same = sum("unchanged_binary" in one.caveats for one in tuning.finalists)
    return f" But {counted(same, 'finalist')} ran the same binary as the winner." if same else ""


def _stop(tuning: Tuning) -> str:
    failure = _DEFAULT_FAILURES.get(tuning.default.status or "")
    if tuning.status == "failed" and failure and tuning.answers.against != "reference":
        return f"No winner: the default {failure}, so there is nothing to check the others against."
    done = counted(len(tuning.configurations), "configuration")
    return f"No winner: the tuning {_STOPS[tuning.status]} after {done}, with no gain confirmed."


def _finding(tuning: Tuning) -> str:
    best, challenger = tuning.best, tuning.challenger
    working = sum(one.status == "ok" for one in tuning.configurations)
    if best is None:
        return (
            f"No winner: {'the race gave no result' if working else 'every configuration failed'}."
        )
    if tuning.default.status != "ok":
        failure = _DEFAULT_FAILURES.get(tuning.default.status or "", "was not measured")
        why = "won the race of the finalists" if working > 1 else "is the only one that worked"
        return (
            f"No gain can be measured, since the default {failure}. The best configuration {why}."
        )
    if challenger and challenger.verdict == "faster":
        return _gain(challenger, tuning)
    if challenger and challenger.verdict == "invalid":
        why = challenger.error.message.partition("\n")[0].rstrip(".") if challenger.error else ""
        return f"No gain is claimed: the race's winner could not be confirmed{why and f' ({why})'}."
    tried = f" among the {len(tuning.configurations):,} tried"
    lead = f"Nothing beats the default{tried * (tuning.search_ended_by != 'whole_space')}"
    if challenger:
        return _no_gain(lead, challenger, tuning)
    raced = [one for one in tuning.finalists if one.ratio is not None]
    if len(raced) > 1 and raced[0].axes == best.axes:
        return f"{lead}: it won the race of {len(raced)} finalists by {tuning.objective.label}."
    if working > 1:
        return "No gain is claimed: no finalist was judged against the default on fresh rounds."
    if len(tuning.configurations) == 1:
        return "No gain is claimed: only the default was tried."
    return f"{lead}: every other configuration failed."


def _gain(best: Finalist, tuning: Tuning) -> str:
    assert best.ratio
    assert best.ratio_ci
    objective, rises = tuning.objective, best.ratio > 1
    factor, *bounds = (value if rises else 1 / value for value in (best.ratio, *best.ratio_ci))
    word = change_word(objective.name, objective.unit, rises)
    is_unchecked = best.output_parity != "match" and tuning.answers.against is not None
    caveats = (CAVEAT_WORDS.get(c) for c in best.caveats if c != "unchecked_answer")
    doubts = ", and ".join(filter(None, (*caveats, best.layout_note)))
    rounds = counted(best.rounds, "fresh round")
    within = f"({min(bounds):.3f} to {max(bounds):.3f}), on {rounds}"
    if is_exact(objective.name, objective.unit):
        within = "(exact)"
    return (
        f"{'Its answer was not checked on the fresh rounds. ' * is_unchecked}"
        f"The best configuration is {factor:.3f}x {word} than the default by {objective.label} "
        f"{within}{doubts and f'; but {doubts}'}."
    )


def _no_gain(lead: str, challenger: Finalist, tuning: Tuning) -> str:
    rounds = f"by {tuning.objective.label}, on {counted(challenger.rounds, 'fresh round')}"
    if challenger.verdict == "same":
        limit, objective = f"{(tuning.threshold or 0) * 100:g}%", tuning.objective
        if is_exact(objective.name, objective.unit) and (challenger.ratio or 1) < 1:
            return (
                f"{lead} by more than {limit}: the race's winner is "
                f"{(1 - (challenger.ratio or 1)) * 100:.2g}% smaller by {objective.label} (exact), "
                "and --threshold 0% would choose it."
            )
        return f"{lead}: the race's winner is within {limit} of it {rounds}."
    if challenger.verdict == "slower":
        return f"{lead}: the race's winner is worse than it {rounds}."
    lead = lead.replace("Nothing beats", "Nothing was shown to beat")
    if challenger.ratio_ci is None:
        return f"{lead}: {counted(challenger.rounds, 'round')} are too few for a verdict."
    low, high = challenger.ratio_ci
    return (
        f"{lead}: the race's winner cannot be told from it {rounds} "
        f"({low - 1:+.1%} to {high - 1:+.1%})."
    )

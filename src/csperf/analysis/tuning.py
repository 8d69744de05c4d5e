"""From a tuning's race and confirmation to its winner, its ties and its statement."""

import math
from collections.abc import Iterator, Sequence
from statistics import fmean

from msgspec.structs import replace

from csperf.analysis.exclusions import exclusions
from csperf.analysis.tuning_search import ranking
from csperf.analysis.tuning_statement import statement_of
from csperf.model.comparison import Comparison, Pair, ParityOutcome, Variant, Verdict
from csperf.model.errors import ExitCode, SkippedError, WrongAnswerError, worst_exit_code
from csperf.model.record import Notice
from csperf.model.tuning import (
    Axes,
    Configuration,
    ConfigurationStatus,
    Default,
    Finalist,
    Objective,
    Tuning,
)

_MIRRORED: dict[Verdict, Verdict] = {"faster": "slower", "slower": "faster"}


class _FreshRounds:
    """A comparison of configurations, by the objective alone."""

    def __init__(self, comparison: Comparison, objective: Objective) -> None:
        self.comparison, self._objective = comparison, objective
        self._pairs = {
            (pair.baseline, pair.candidate): pair
            for pair in comparison.all_pairs()
            if pair.metric == objective.name
        }
        self._exclusions = exclusions(comparison)

    def variant(self, axes: Axes) -> Variant | None:
        return next((one for one in self.comparison.variants if one.axes == axes), None)

    def median(self, variant: Variant) -> float | None:
        return None if self.failure(variant) else variant.medians.get(self._objective.name)

    def failure(self, variant: Variant) -> tuple[ConfigurationStatus, Notice] | None:
        error = variant.error or Notice(variant.status, "it has no proof that it ran on a device")
        if exclusion := self._exclusions.get(variant.name):
            differs = any(
                pair.output_parity == "mismatch"
                for (_, candidate), pair in self._pairs.items()
                if candidate == variant.name
            )
            if differs:
                return "wrong_answer", Notice(WrongAnswerError.code, exclusion.message)
            return "failed", Notice(exclusion.code, exclusion.message)
        if variant.status in ("ok", "interrupted") or error.code == SkippedError.code:
            return None
        if error.code == WrongAnswerError.code:
            return "wrong_answer", error
        if variant.status == "build_failed" or variant.status == "timeout":
            return variant.status, error
        return "failed", error

    def standings(self) -> list[Variant]:
        """Those that ran well, best first by their paired ratios, or else by their medians."""
        medians = {one.name: self.median(one) for one in self.comparison.variants}
        sound = [one for one in self.comparison.variants if medians[one.name] is not None]
        logs = {(one.name, one.name): 0.0 for one in sound}
        for (baseline, candidate), pair in self._pairs.items():
            if pair.ratio:
                logs[candidate, baseline] = math.log(pair.ratio)
                logs[baseline, candidate] = -math.log(pair.ratio)
        common = [a.name for a in sound if all((one.name, a.name) in logs for one in sound)]

        def score(one: Variant) -> float:
            if not common:
                return medians[one.name] or 0
            return fmean(logs[one.name, other] for other in common)

        return sorted(sound, key=score, reverse=self._objective.higher_is_better)

    def pair(self, one: Variant, other: Variant) -> Pair | None:
        return self._pairs.get((other.name, one.name)) or self._pairs.get((one.name, other.name))

    def against(self, one: Variant, other: Variant, tuning: Tuning) -> Finalist:
        failure, pair = self.failure(one), self.pair(one, other)
        found = replace(
            _unjudged(one.axes, tuning),
            median=self.median(one),
            rounds=pair.rounds if pair else self.comparison.rounds,
        )
        if failure:
            status, error = failure
            parity: ParityOutcome = "mismatch" if status == "wrong_answer" else "unchecked"
            return replace(found, output_parity=parity, error=error)
        found = replace(found, throughput=one.throughput)
        if one is other:
            return _itself(found)
        if pair is None or pair.ratio is None or pair.has_different_answer:
            return replace(found, error=pair and Notice("invalid", pair.statement))
        if pair.output_parity == "match" or tuning.answers.against != "reference":
            found = replace(found, output_parity=pair.output_parity)
        ratio, interval, verdict = pair.ratio, pair.ratio_ci, pair.verdict
        if pair.baseline == one.name:
            ratio, verdict = 1 / ratio, _MIRRORED.get(verdict, verdict)
            interval = interval and (1 / interval[1], 1 / interval[0])
        is_checked = found.output_parity == "match"
        return replace(
            found,
            ratio=ratio,
            ratio_ci=interval,
            verdict=verdict,
            caveats=tuple(c for c in pair.caveats if not (is_checked and c == "unchecked_answer")),
            layout_note=pair.layouts.note if pair.layouts else None,
        )


def race_winner(race: Comparison, objective: Objective) -> Axes | None:
    return next((one.axes for one in _FreshRounds(race, objective).standings()), None)


def concluded(tuning: Tuning, race: Comparison | None, confirmation: Comparison | None) -> Tuning:
    """Fills all that follows from the two. Doing it again changes nothing."""
    raced, confirmed = (it and _FreshRounds(it, tuning.objective) for it in (race, confirmation))
    stages = [stage for stage in (raced, confirmed) if stage]
    configurations = tuple(_after(stages, one) for one in tuning.configurations)
    tuning = replace(tuning, configurations=configurations)
    criteria = stages[-1].comparison.criteria if stages else None
    tuning = replace(
        tuning,
        default=_default(tuning, stages),
        finalists=tuple(_finalists(raced, tuning)) if raced else (),
        challenger=_challenger(confirmed, tuning) if confirmed else None,
        confidence=criteria and criteria.confidence,
        threshold=criteria and criteria.threshold,
    )
    best = _best(tuning) if tuning.status == "complete" else None
    codes = [tuning.exit_code]
    if tuning.status == "complete":
        has_baseline = tuning.default.status == "ok" or tuning.answers.against == "reference"
        codes += [ExitCode.FAILED] * (best is None or not has_baseline)
        codes += [confirmation.exit_code] if confirmation else []
    tuning = replace(
        tuning,
        best=best,
        ties=tuple(_ties(raced, tuning, best)) if raced and best else (),
        exit_code=worst_exit_code(codes),
    )
    return replace(tuning, statement=statement_of(tuning))


def _after(stages: Sequence[_FreshRounds], one: Configuration) -> Configuration:
    """One that passed in the search may still fail on more launches."""
    for stage in stages:
        if (variant := stage.variant(one.axes)) and (failure := stage.failure(variant)):
            status, error = failure
            parity = "mismatch" if status == "wrong_answer" else one.output_parity
            return replace(one, status=status, error=error, median=None, output_parity=parity)
    return one


def _default(tuning: Tuning, stages: Sequence[_FreshRounds]) -> Default:
    axes = tuning.default.axes
    searched = tuning.configuration(axes)
    default = Default(axes=axes, status=searched.status if searched else None)
    for stage in stages if default.status == "ok" else ():
        if variant := stage.variant(axes):
            default = replace(default, median=stage.median(variant), throughput=variant.throughput)
    return default


def _finalists(race: _FreshRounds, tuning: Tuning) -> Iterator[Finalist]:
    standings = race.standings()
    rest = [one for one in race.comparison.variants if one not in standings]
    for one in (*standings, *(one for one in rest if race.failure(one))):
        yield race.against(one, standings[0] if standings else one, tuning)


def _challenger(confirmation: _FreshRounds, tuning: Tuning) -> Finalist | None:
    default = confirmation.variant(tuning.default.axes)
    other = next((one for one in confirmation.comparison.variants if one is not default), None)
    return confirmation.against(other, default, tuning) if default and other else None


def _best(tuning: Tuning) -> Finalist | None:
    default, challenger = tuning.default, tuning.challenger
    if default.status == "ok":
        if challenger and challenger.verdict == "faster":
            return challenger
        rounds = next((one.rounds for one in (challenger, *tuning.finalists) if one), 0)
        return _itself(_unjudged_at(default, rounds, tuning))
    # With no default to set it against, the winner has no ratio.
    working = [one.axes for one in ranking(tuning)]
    winner = next((one for one in tuning.finalists if one.axes in working), None)
    if winner:
        return _unjudged_at(winner, winner.rounds, tuning)
    return _unjudged(working[0], tuning) if len(working) == 1 else None


def _ties(race: _FreshRounds, tuning: Tuning, best: Finalist) -> Iterator[Finalist]:
    """The confirmation speaks for the default and the challenger, and the race for the others.

    One that only the race found better is no tie, and no gain either.
    """
    challenger, leader = tuning.challenger, race.variant(best.axes)
    confirmed = (challenger.axes, tuning.default.axes) if challenger else ()
    found = [challenger] if challenger else []
    if leader:
        others = (one for one in race.standings() if one.axes not in confirmed)
        found += (race.against(one, leader, tuning) for one in others)
    return (x for x in found if x.axes != best.axes and x.verdict in ("same", "inconclusive"))


def _unjudged(axes: Axes, tuning: Tuning) -> Finalist:
    searched = tuning.configuration(axes)
    return Finalist(
        axes=axes,
        median=None,
        ratio=None,
        ratio_ci=None,
        verdict="invalid",
        rounds=0,
        output_parity=searched.output_parity if searched else "unchecked",
    )


def _unjudged_at(fresh: Default | Finalist, rounds: int, tuning: Tuning) -> Finalist:
    bare = _unjudged(fresh.axes, tuning)
    return replace(bare, median=fresh.median, throughput=fresh.throughput, rounds=rounds)


def _itself(finalist: Finalist) -> Finalist:
    return replace(finalist, ratio=1.0, ratio_ci=(1.0, 1.0), verdict="same")

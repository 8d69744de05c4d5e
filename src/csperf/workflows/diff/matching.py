"""Finds, for each benchmark of one saved result, the same benchmark in another."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass

from msgspec.structs import replace

from csperf.model.errors import StorageError
from csperf.model.record import Notice
from csperf.report.exports import named_runs
from csperf.store.saved import Loaded, SavedRun
from csperf.workflows.saved.tunings import why_no_runs

_MOST_NAMED = 5


@dataclass(frozen=True)
class MatchedBenchmark:
    """`absence` says why there is no candidate."""

    name: str
    baseline: SavedRun
    candidate: SavedRun | None
    absence: str = ""

    @property
    def names(self) -> tuple[str, str]:
        """Of its baseline and its candidate, told apart."""
        if self.candidate is None or self.candidate.name == self.baseline.name:
            return f"{self.name} (baseline)", f"{self.name} (candidate)"
        return self.name, self.candidate.name

    @property
    def runs(self) -> tuple[SavedRun, ...]:
        return (self.baseline, self.candidate) if self.candidate else (self.baseline,)


@dataclass(frozen=True)
class Matching:
    """At least one of the matches has a candidate."""

    matches: Sequence[MatchedBenchmark]
    warnings: Sequence[Notice] = ()


def matched(baseline: Loaded, candidate: Loaded) -> Matching:
    """Two single runs go together whatever their names. Position never decides."""
    baseline, candidate = _comparable(baseline, candidate), _comparable(candidate, baseline)
    before, after = baseline.runs, candidate.runs
    if not before or not after:
        raise StorageError("one of the results holds no samples; name a folder with a finished run")
    if len(before) == len(after) == 1 and not (baseline.suite and candidate.suite):
        return Matching([MatchedBenchmark(before[0].name, before[0], after[0])])
    candidate_of: dict[int, int] = {}
    for key in (_name_and_command, _name, _parameters):
        taken = set(candidate_of.values())
        found = _unique_matches(before, after, key).items()
        candidate_of = {
            first: second for first, second in found if second not in taken
        } | candidate_of
    offered = set(map(_name, after))
    matches = [
        MatchedBenchmark(name, saved, after[candidate_of[at]])
        if at in candidate_of
        else MatchedBenchmark(name, saved, None, _absence(saved, _name(saved) in offered))
        for at, (name, saved) in enumerate(named_runs([baseline]))
    ]
    if not candidate_of:
        raise StorageError(
            "the two results have no benchmark of the same name and parameters, or only ones that "
            "occur twice; give each its match"
        )
    taken = set(candidate_of.values())
    added = [saved.name for at, saved in enumerate(after) if at not in taken]
    warnings = _listed("not_in_baseline", "Not judged, for want of a match in the baseline", added)
    kept = [benchmark for benchmark in matches if not _is_skipped_twice(benchmark)]
    if not any(
        benchmark.candidate for benchmark in kept
    ):  # a gate that judged nothing must not pass
        return Matching(matches, warnings)
    skipped = [benchmark.name for benchmark in matches if _is_skipped_twice(benchmark)]
    return Matching(kept, warnings + _listed("skipped", "Skipped on both sides", skipped))


def _comparable(loaded: Loaded, other: Loaded) -> Loaded:
    """Two tunings match by default and by best. Against anything else, a tuning is its best."""
    if (tuning := loaded.tuning) is None:
        return loaded
    if not loaded.runs:
        raise StorageError(f"{tuning.folder or tuning.name} {why_no_runs(tuning)}")
    roles = ("default", "best")[-len(loaded.runs) :]
    runs = tuple(replace(run, label=role) for run, role in zip(loaded.runs, roles, strict=True))
    return replace(loaded, runs=runs if other.tuning else loaded.runs[-1:])


def _unique_matches(
    before: Sequence[SavedRun], after: Sequence[SavedRun], key: Callable[[SavedRun], Hashable]
) -> dict[int, int]:
    """The positions of those whose key occurs once in each result."""

    def unique(runs: Sequence[SavedRun]) -> dict[Hashable, int]:
        keys = list(map(key, runs))
        counts = Counter(keys)
        return {found: at for at, found in enumerate(keys) if found and counts[found] == 1}

    offered = unique(after)
    return {at: offered[found] for found, at in unique(before).items() if found in offered}


def _parameters(saved: SavedRun) -> Hashable:
    return tuple(saved.imported.parameters.items()) if saved.imported else ()


def _name(saved: SavedRun) -> Hashable:
    return (saved.imported and saved.imported.bare_name) or saved.name, _parameters(saved)


def _name_and_command(saved: SavedRun) -> Hashable:
    plan = saved.run.plan
    return _name(saved), plan.arguments, tuple(sorted(plan.env.items()))


def _absence(saved: SavedRun, is_offered: bool) -> str:
    if is_offered:
        return f"{saved.name} names more than one benchmark; give each a name of its own"
    return f"{saved.name} is missing from the candidate"


def _is_skipped_twice(benchmark: MatchedBenchmark) -> bool:
    return sum(bool(saved.imported and saved.imported.is_skipped) for saved in benchmark.runs) == 2


def _listed(code: str, lead: str, names: Sequence[str]) -> list[Notice]:
    more = f" and {len(names) - _MOST_NAMED:,} more" if len(names) > _MOST_NAMED else ""
    return [Notice(code, f"{lead}: {', '.join(names[:_MOST_NAMED])}{more}.")] if names else []

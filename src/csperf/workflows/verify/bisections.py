"""Derives a bisection's races, steps, culprits and statement again."""

from collections.abc import Callable, Iterator
from pathlib import Path

from csperf.analysis.bisection.conclusion import concluded, replayed
from csperf.analysis.bisection.races import race_of
from csperf.analysis.bisection.search import RaceRequest
from csperf.model.bisection import Bisection, Race, short
from csperf.model.comparison import Comparison
from csperf.model.run_record import Run
from csperf.store import documents
from csperf.store.bisection_folder import BISECTION
from csperf.workflows.verify.comparisons import COMPARISON
from csperf.workflows.verify.faults import Fault, in_folder, mismatches, read_noting_faults
from csperf.workflows.verify.runs import RUN


def bisection_faults(folder: Path, faults_of: Callable[[Path], list[Fault]]) -> list[Fault]:
    """`faults_of` checks each race's comparison."""
    faults: list[Fault] = []
    bisection = read_noting_faults(folder, BISECTION, Bisection, faults)
    if bisection is None:
        return faults
    names = [Path(race.folder).name for race in bisection.races]
    for name in names:
        if read_noting_faults(folder, f"{name}/{COMPARISON}", Comparison, faults):
            faults += in_folder(name, faults_of(folder / name))
    if faults:
        return faults
    if len(set(names)) < len(names):
        return [Fault(BISECTION, "races", "names a folder twice, so its rounds are not fresh")]
    _, replay, has_ended = replayed(bisection)
    if len(replay.races) < len(names):
        field = f"races[{len(replay.races)}]"
        return [Fault(BISECTION, field, "is not the race that those before it call for")]
    if bisection.status == "complete" and (not has_ended or bisection.races[0].error):
        return [Fault(BISECTION, "status", "is complete, but its races did not come to an end")]
    for at, (race, request) in enumerate(zip(bisection.races, replay.requests, strict=True)):
        faults += _race_faults(f"races[{at}]", race, request, folder / names[at])
    return faults + list(mismatches(BISECTION, "", bisection, concluded(bisection)))


def _race_faults(field: str, race: Race, request: RaceRequest, folder: Path) -> Iterator[Fault]:
    comparison = documents.read(folder / COMPARISON, Comparison)
    derived = race_of(race.stage, race.commits, race.folder, comparison)
    yield from mismatches(BISECTION, field, race, derived)
    names = [variant.name for variant in comparison.variants]
    yield from mismatches(BISECTION, f"{field}.commits", list(map(short, race.commits)), names)
    runs = (
        documents.read(folder / Path(variant.folder).name / RUN, Run)
        for variant in comparison.variants
        if variant.folder
    )
    measured = [run.plan.tree and run.plan.tree.commit for run in runs]
    yield from mismatches(BISECTION, f"{field}.commits", race.commits, measured)
    criteria = comparison.criteria
    if (criteria.threshold, criteria.confidence) != (request.threshold, request.confidence):
        yield Fault(BISECTION, field, "was judged by another threshold or confidence than its own")

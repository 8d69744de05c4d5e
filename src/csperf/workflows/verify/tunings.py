"""Derives a tuning's medians, winner, ties and statement again."""

from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from csperf.analysis.tuning import concluded, race_winner
from csperf.model.comparison import Comparison
from csperf.model.errors import StorageError
from csperf.model.tuning import Tuning
from csperf.store import documents
from csperf.store.tuning_folder import TUNING, TuningFolder
from csperf.workflows.verify.comparisons import COMPARISON
from csperf.workflows.verify.faults import Fault, in_folder, mismatches, read_noting_faults


def tuning_faults(folder: Path, faults_of: Callable[[Path], list[Fault]]) -> list[Fault]:
    """`faults_of` checks the race and the confirmation."""
    faults: list[Fault] = []
    tuning = read_noting_faults(folder, TUNING, Tuning, faults)
    if tuning is None:
        return faults
    inner = [name and Path(name).name for name in (tuning.race, tuning.confirmation)]
    for name in filter(None, inner):
        if read_noting_faults(folder, f"{name}/{COMPARISON}", Comparison, faults):
            faults += in_folder(name, faults_of(folder / name))
    if faults:
        return faults
    race, confirmation = (
        documents.read(folder / name / COMPARISON, Comparison) if name else None for name in inner
    )
    return [
        *_search_faults(tuning),
        *_stage_faults(tuning, race, confirmation),
        *mismatches(TUNING, "", tuning, concluded(tuning, race, confirmation)),
    ]


def killed_tuning_faults(folder: Path) -> list[Fault]:
    try:
        return list(_search_faults(TuningFolder(folder).read()))
    except StorageError as error:
        return [Fault(TUNING, None, str(error))]


def _search_faults(tuning: Tuning) -> Iterator[Fault]:
    seen = set()
    for at, one in enumerate(tuning.configurations):
        field = f"configurations[{at}]"
        if (key := frozenset(one.axes.items())) in seen:
            yield Fault(TUNING, f"{field}.axes", "repeats an earlier configuration")
        seen.add(key)
        if one.status == "ok":
            derived = median(one.samples) if one.samples else None
            yield from mismatches(TUNING, f"{field}.median", one.median, derived)
            if one.output_parity == "mismatch" or one.error or not one.samples:
                yield Fault(TUNING, f"{field}.status", "is ok, but its own record says otherwise")
    count = len(tuning.configurations)
    is_whole = tuning.search_ended_by == "whole_space"
    if tuning.space_size_exact and (is_whole or count > tuning.space_size):
        yield from mismatches(TUNING, "space_size", tuning.space_size, count)


def _stage_faults(
    tuning: Tuning, race: Comparison | None, confirmation: Comparison | None
) -> Iterator[Fault]:
    if confirmation is None:
        return
    winner = race_winner(race, tuning.objective) if race else None
    if [variant.axes for variant in confirmation.variants] != [tuning.default.axes, winner]:
        yield Fault(TUNING, "confirmation", "is not of the default and the race's winner")
    if tuning.race == tuning.confirmation:
        yield Fault(TUNING, "confirmation", "has no fresh rounds: it is the race itself")

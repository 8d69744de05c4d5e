"""Opens a bisection's folder, sealed or not."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from csperf.store.bisection_folder import BisectionFolder
from csperf.store.saved import Loaded


def open_bisection(path: Path, open_folder: Callable[[Path], Loaded]) -> Loaded:
    """Its runs are those that its statement rests on: of the confirmation, or else of the ends."""
    bisection = replace(BisectionFolder(path).read(), folder=str(path))
    if not bisection.races:
        return Loaded((), bisection=bisection)
    name = bisection.leading.confirmation if bisection.leading else bisection.races[0].folder
    race = open_folder(path / Path(name).name)
    return Loaded(race.runs, bisection=bisection, members=(race,))

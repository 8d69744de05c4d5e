"""Opens a tuning's folder, sealed or not."""

from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from csperf.analysis.tuning import concluded
from csperf.model.errors import ExitCode
from csperf.model.tuning import Axes, Tuning
from csperf.store.saved import Loaded, SavedRun
from csperf.store.tuning_folder import TuningFolder


def open_tuning(path: Path, open_folder: Callable[[Path], Loaded]) -> Loaded:
    """One that was never sealed has its configurations, and no winner."""
    tuning = replace(TuningFolder(path).read(), folder=str(path))
    if tuning.status == "unfinished":
        unfinished = replace(tuning, exit_code=ExitCode.FAILED.value)
        return Loaded((), tuning=concluded(unfinished, None, None))
    last = tuning.confirmation or tuning.race
    if last is None or tuning.best is None:
        return Loaded((), tuning=tuning)
    fresh = open_folder(path / Path(last).name)
    roles = {"default": tuning.default.axes} if tuning.default.status == "ok" else {}
    runs = tuple(
        replace(saved, label=f"{tuning.name}: {role}")
        for role, axes in (roles | {"best": tuning.best.axes}).items()
        if (saved := _run_of(axes, fresh))
    )
    return Loaded(runs, tuning=tuning, members=(fresh,))


def _run_of(axes: Axes, fresh: Loaded) -> SavedRun | None:
    variants = fresh.comparison.variants if fresh.comparison else ()
    name = next((variant.name for variant in variants if variant.axes == axes), None)
    return next((saved for saved in fresh.runs if saved.name == name), None)


def why_no_runs(tuning: Tuning) -> str:
    """For a command that needs the winner's fresh rounds."""
    if tuning.status in ("interrupted", "unfinished"):
        return "has no winner yet; finish it with `csperf tune --resume`"
    if tuning.best and tuning.race:
        return "was given as a file, which holds no runs; name its folder"
    return "has no fresh rounds of a winner; `csperf profile` says why"

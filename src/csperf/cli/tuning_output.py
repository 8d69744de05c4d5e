"""How `tune` and `profile` show a tuning."""

import contextlib
from pathlib import Path

from csperf.cli import console
from csperf.model.errors import StorageError
from csperf.model.tuning import Tuning
from csperf.report.tuning_summary import tuning_summary
from csperf.store import documents
from csperf.store.saved import SavedRun
from csperf.workflows.saved.loading import load


def present_tuning(tuning: Tuning, as_json: bool) -> None:
    if as_json:
        console.json_once(documents.encode(tuning))
    else:
        show_tuning(tuning, _best_run(tuning))
    console.warn(tuning.warnings)
    if tuning.error:
        console.error(tuning.error.message)
    elif tuning.exit_code and as_json:  # otherwise the summary has said it
        console.error(tuning.statement)


def show_tuning(tuning: Tuning, best: SavedRun | None) -> None:
    console.show(tuning_summary(tuning, best))


def _best_run(tuning: Tuning) -> SavedRun | None:
    with contextlib.suppress(StorageError):  # the result is shown even if it could not be stored
        return load(Path(tuning.folder)).best_run if tuning.folder and tuning.best else None
    return None

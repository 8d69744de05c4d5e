"""Results in the layouts of hyperfine 1.x, which are the ones that other tools read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import msgspec

from csperf.model.launch import Launch
from csperf.model.metrics import PEAK_MEMORY, mean_of_all
from csperf.report.csv_text import csv_text
from csperf.report.export_figures import figures_of
from csperf.report.markdown import escaped, markdown_table
from csperf.store.json_text import to_json
from csperf.store.saved import SavedRun

_UNITS = (("s", 1.0, 3), ("ms", 1e-3, 1), ("µs", 1e-6, 1), ("ns", 1e-9, 1))


@dataclass(frozen=True)
class NamedRun:
    command: str
    saved: SavedRun
    parameters: Mapping[str, str]


class _Figures(msgspec.Struct):
    """In seconds. One that is not known is null."""

    mean: float | None
    stddev: float | None
    median: float | None
    user: float | None
    system: float | None
    min: float | None
    max: float | None


def hyperfine_json(runs: Sequence[NamedRun]) -> str:
    return to_json({"results": list(map(_entry, runs))}).decode()


def hyperfine_csv(runs: Sequence[NamedRun]) -> str:
    names = sorted({name for run in runs for name in run.parameters})
    heading = ["command", *_Figures.__struct_fields__, *(f"parameter_{name}" for name in names)]
    rows = (
        [
            run.command,
            *msgspec.structs.astuple(_figures(run.saved)),
            *map(run.parameters.get, names),
        ]
        for run in runs
    )
    return csv_text([heading, *rows])


def hyperfine_markdown(runs: Sequence[NamedRun], statements: Sequence[str]) -> str:
    """Times are set against each other only if the answers agree. The `statements` follow."""
    figures = [_figures(run.saved) for run in runs]
    fastest = min(figures, key=lambda found: found.mean or 0, default=None)
    least = fastest.mean or 0 if fastest else 0
    unit, length, digits = next((it for it in _UNITS if least >= it[1]), _UNITS[-1])
    are_comparable = not any(run.saved.exclusion for run in runs)

    def shown(seconds: float | None) -> str:
        return "" if seconds is None else f"{seconds / length:.{digits}f}"

    rows = [
        [
            run.command,
            " ± ".join(filter(None, map(shown, (found.mean, found.stddev)))),
            shown(found.min),
            shown(found.max),
            _relative(found, fastest) if fastest and are_comparable else "",
        ]
        for run, found in zip(runs, figures, strict=True)
    ]
    heading = ["Command", *(f"{name} [{unit}]" for name in ("Mean", "Min", "Max")), "Relative"]
    table = "\n".join(markdown_table(heading, rows, left=1))
    return "\n\n".join((table, *map(escaped, statements))) + "\n"


def _relative(found: _Figures, fastest: _Figures) -> str:
    if not (found.mean and fastest.mean):
        return ""
    ratio = found.mean / fastest.mean
    if found is fastest or found.stddev is None or fastest.stddev is None:
        return f"{ratio:.2f}"
    spread = math.hypot(found.stddev / found.mean, fastest.stddev / fastest.mean)
    return f"{ratio:.2f} ± {ratio * spread:.2f}"


def _figures(saved: SavedRun) -> _Figures:
    host, trials = next(figures_of(saved)), _trials(saved)
    if saved.imported:
        user, system = saved.imported.mean_user_ms, saved.imported.mean_system_ms
    else:
        user = mean_of_all([trial.user_time_ms for trial in trials])
        system = mean_of_all([trial.system_time_ms for trial in trials])
    in_ms = (host.mean, host.stdev, host.median, user, system, host.least, host.most)
    return _Figures(*(None if value is None else value / 1e3 for value in in_ms))


def _trials(saved: SavedRun) -> list[Launch]:
    if saved.imported and saved.imported.aggregates:
        return []
    return [launch for launch in saved.run.launches if launch.role == "trial" and launch.timed]


def _entry(run: NamedRun) -> dict[str, object]:
    """A list that is not known is left out."""
    trials = _trials(run.saved)
    has_codes = not run.saved.imported or all(trial.exit_code is not None for trial in trials)
    lists = {
        "times": [trial.wall_time_ms / 1e3 for trial in trials],
        "memory_usage_byte": PEAK_MEMORY.series(trials),
        "exit_codes": [trial.exit_code or 0 for trial in trials] * has_codes,
        "parameters": dict(run.parameters),
    }
    return {
        "command": run.command,
        **msgspec.structs.asdict(_figures(run.saved)),
        **{key: values for key, values in lists.items() if values},
    }
